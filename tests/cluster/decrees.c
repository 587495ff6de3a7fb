/* Overrides, trials, recovery and older releases as short stories, in the simulated world. */
#include "node/cluster/machine.h"
#include "tests/cluster/stories.h"

static unsigned set_of(const Host *host)
{
    return world_find_set(host->world, &cluster_state(host->cluster)->active);
}

static unsigned overrides_at(const Host *host, uint64_t now_s)
{
    g_autoptr(GArray) overrides = ledger_overrides(cluster_ledger(host->cluster), now_s);
    return overrides->len;
}

static bool disable(Host *admin, uint64_t sid, uint64_t until)
{
    return cluster_override(admin->cluster, &(Override){ OVERRIDE_DISABLE, 1, sid, .until = until }, NULL);
}

static bool enable(Host *admin, uint64_t sid)
{
    return cluster_end_overrides(admin->cluster, &(Override){ .gid = 1, .sid = sid }, NULL);
}

static void restart(Host *host)
{
    host_crash(host, true);
    host_start(host);
}

static void test_ended_override_stays_ended(void)
{
    g_autoptr(World) world = settled("ass");
    Host *admin = &world->hosts[0], *absent = &world->hosts[1];
    g_assert_false(disable(absent, 7, 0));
    g_assert_true(disable(admin, 7, 0));
    world_run(world, SECONDS(1));
    host_crash(absent, true);
    g_assert_true(enable(admin, 7));
    g_assert_false(enable(admin, 7));
    host_start(absent);
    g_assert_cmpuint(overrides_at(absent, 0), ==, 1);
    world_run(world, SECONDS(5));
    for (unsigned i = 0; i < world->host_count; i++)
        g_assert_cmpuint(overrides_at(&world->hosts[i], 0), ==, 0);
}

static void test_overrides_of_both_sides_count(void)
{
    g_autoptr(World) world = settled("aa");
    world->hosts[1].side = 1;
    g_assert_true(disable(&world->hosts[0], 1, 0) && disable(&world->hosts[1], 2, 1000));
    world_run(world, SECONDS(10));
    world->hosts[1].side = 0;
    world_run(world, SECONDS(10));
    g_assert_cmpuint(overrides_at(&world->hosts[0], 999), ==, 2);
    g_assert_cmpuint(overrides_at(&world->hosts[1], 1000), ==, 1);
}

static void test_overrides_are_bounded(void)
{
    g_autoptr(World) world = settled("a");
    Host *admin = &world->hosts[0];
    for (unsigned sid = 1; sid <= MAX_OVERRIDES; sid++)
        g_assert_true(disable(admin, sid, 0));
    g_assert_false(disable(admin, 5000, 0));
    g_assert_true(enable(admin, 1) && disable(admin, 5000, 0));
    g_assert_cmpint(g_tree_nnodes(cluster_ledger(admin->cluster)->decrees), ==, MAX_OVERRIDES);
}

static void test_trial_outlasts_all_but_its_end(const void *promotes)
{
    g_autoptr(World) world = settled("ass");
    Host *admin = &world->hosts[0], *tried = &world->hosts[1], *other = &world->hosts[2];
    push(admin);
    world_run(world, SECONDS(5));
    host_crash(tried, true);
    unsigned trial = push_on_terms(admin, &(PushTerms){ .only = "n1" });
    world_run(world, SECONDS(10));
    g_assert_cmpint(phase(admin), ==, PUSH_PARTIAL);
    host_crash(admin, true);
    host_start(tried);
    world_run(world, SECONDS(10));
    g_assert_cmpuint(set_of(tried), ==, trial);
    host_start(admin);
    world_run(world, SECONDS(5));
    unsigned nightly = push(admin);
    world_run(world, SECONDS(5));
    g_assert_cmpint(phase(admin), ==, PUSH_PARTIAL);
    restart(tried);
    world_run(world, SECONDS(5));
    g_assert_cmpuint(set_of(tried), ==, trial);
    g_assert_cmpuint(set_of(other), ==, nightly);

    unsigned last = promotes ? trial : nightly;
    g_assert_true(cluster_push(admin->cluster, &world->set_hashes[last], NULL,
                               &(PushTerms){ .ends_trial = true }, NULL));
    world_run(world, SECONDS(5));
    g_assert_cmpint(phase(admin), ==, PUSH_COMPLETE);
    g_assert_null(ledger_trial(cluster_ledger(tried->cluster), &(Trial){ 0 }));
    assert_all_use(world, last);
}

static void test_full_disk_may_lag(void)
{
    g_autoptr(World) world = settled("ass");
    Host *admin = &world->hosts[0], *full = &world->hosts[1];
    full->disk_is_full = true;
    unsigned set = push_on_terms(admin, &(PushTerms){ .allows_lagging = true });
    world_run(world, SECONDS(5));
    g_assert_cmpint(phase(admin), ==, PUSH_PARTIAL);
    g_assert_cmpuint(set_of(&world->hosts[2]), ==, set);
    g_assert_cmpuint(set_of(full), !=, set);

    g_assert_true(cluster_push(admin->cluster, &world->set_hashes[set], NULL, &(PushTerms){ 0 }, NULL));
    g_assert_cmpint(phase(admin), ==, PUSH_UNCHANGED);
    full->disk_is_full = false;
    world_run(world, SECONDS(20));
    assert_all_use(world, set);
    g_assert_cmpuint(cluster_ledger(full->cluster)->pushes->len, ==, 1);
}

static void test_recovery(void)
{
    g_autoptr(World) world = settled("ass");
    Host *lost = &world->hosts[0], *heir = &world->hosts[1], *sensor = &world->hosts[2];
    Signer first = world_recovery_key(world, 0), second = world_recovery_key(world, 1);
    g_assert_true(host_warns_of(sensor, "no recovery key"));
    g_assert_false(cluster_set_recovery_key(heir->cluster, &first, NULL));
    g_assert_true(cluster_set_recovery_key(lost->cluster, &first, NULL) && disable(lost, 7, 0));
    world_run(world, SECONDS(1));
    g_assert_false(host_warns_of(sensor, "no recovery key"));

    PublicKey lost_key = lost->self.key;
    host_wipe(lost);
    g_assert_false(cluster_recover(heir->cluster, &second, NULL));
    g_assert_true(cluster_recover(heir->cluster, &first, NULL) &&
                  cluster_remove(heir->cluster, &lost_key, NULL));
    g_assert_true(cluster_set_recovery_key(heir->cluster, &second, NULL));
    enrol(heir, lost, ROLE_WORKER);
    unsigned set = push(heir);
    world_run(world, SECONDS(5));
    g_assert_cmpint(phase(heir), ==, PUSH_COMPLETE);
    assert_all_use(world, set);
    g_assert_cmpuint(overrides_at(lost, 0), ==, 1);
    g_assert_false(cluster_recover(sensor->cluster, &first, NULL));
    g_assert_true(cluster_recover(sensor->cluster, &second, NULL));
}

static void test_old_release_leaves_the_cluster_quiet(void)
{
    g_autoptr(World) world = settled("as-");
    Host *admin = &world->hosts[0], *old = &world->hosts[2];
    old->is_old = true;
    enrol(admin, old, ROLE_SENSOR);
    g_assert_true(disable(admin, 7, 0));
    unsigned set = push(admin);
    world_run(world, SECONDS(10));
    g_assert_cmpint(phase(admin), ==, PUSH_COMPLETE);
    push_on_terms(admin, &(PushTerms){ .only = "n2" });
    world_run(world, SECONDS(5));
    g_assert_nonnull(
        strstr(cluster_last_push(admin->cluster)->reason, "n2 cannot use the set: it runs picket"));

    world->record_frames = 0;
    world_run(world, SECONDS(60));
    g_assert_cmpuint(world->record_frames, ==, 0);
    assert_all_use(world, set);
    g_assert_cmpuint(overrides_at(old, 0), ==, 0);
    old->is_old = false;
    restart(old);
    world_run(world, SECONDS(2));
    g_assert_cmpuint(overrides_at(old, 0), ==, 1);
}

static Record *signed_by(const Host *host, Claim claim)
{
    claim.cluster = cluster_ledger(host->cluster)->cluster;
    claim.signer = host->self.key;
    claim.warrant = cluster_me(host->cluster)->grant->id;
    return record_sign(&claim, world_recovery_key(host->world, 0).sign, (void *)&host->self.key);
}

static Record *decree_by(const Host *host, uint64_t topic, uint8_t matter)
{
    return signed_by(host, (Claim){ RECORD_DECREE, .serial = 1, .topic = topic, .matter = { { matter } },
                                    .body = BYTES("?") });
}

/* `kind` points to that of a record which no other could outrank. */
static void test_publisher_cannot_have_the_last_word(const void *kind)
{
    g_autoptr(World) world = settled("a-s");
    Host *admin = &world->hosts[0], *publisher = &world->hosts[1];
    enrol(admin, publisher, ROLE_PUBLISHER);
    unsigned first = push(admin);
    world_run(world, SECONDS(5));
    g_autoptr(Record) last =
        signed_by(publisher, (Claim){ *(const RecordKind *)kind, .serial = UINT64_MAX,
                                      .rules = world->set_hashes[first], .topic = TOPIC_TRIAL });
    g_autoptr(GByteArray) list = g_byte_array_new();
    list_append(list, bytes_of_block(last->encoded));
    g_assert_true(merge_records(admin->cluster, bytes_of_array(list)));
    PushTerms terms = { 0 };
    g_strlcpy(terms.only, last->says.kind == RECORD_DECREE ? "n0,n2" : "", sizeof terms.only);
    push_on_terms(admin, &terms);
    world_run(world, SECONDS(5));
    g_assert_nonnull(strstr(cluster_last_push(admin->cluster)->reason, "n1 has signed a record"));

    g_assert_true(cluster_remove(admin->cluster, &publisher->self.key, NULL));
    unsigned next = push_on_terms(admin, &terms);
    world_run(world, SECONDS(5));
    g_assert_cmpint(phase(admin), ==, PUSH_COMPLETE);
    g_assert_cmpuint(set_of(&world->hosts[2]), ==, next);
}

static void test_who_may_decree(void)
{
    static const struct {
        unsigned signer, topic, matter;
        bool counts;
    } cases[] = {
        { 0, 99, 1, true }, /* a later release's */
        { 1, TOPIC_TRIAL, 0, true },  { 1, TOPIC_TRIAL, 1, false }, { 1, TOPIC_OVERRIDE, 0, false },
        { 2, TOPIC_TRIAL, 0, false },
    };
    g_autoptr(World) world = settled("a-s");
    enrol(&world->hosts[0], &world->hosts[1], ROLE_PUBLISHER);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Record) decree = decree_by(&world->hosts[cases[i].signer], cases[i].topic, cases[i].matter);
        g_assert_cmpint(ledger_accepts(cluster_ledger(world->hosts[0].cluster), decree), ==, cases[i].counts);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/decrees/who-may-sign", test_who_may_decree);
    g_test_add_data_func("/publisher/has-not-the-last-push", &(RecordKind){ RECORD_PUSH },
                         test_publisher_cannot_have_the_last_word);
    g_test_add_data_func("/publisher/has-not-the-last-trial", &(RecordKind){ RECORD_DECREE },
                         test_publisher_cannot_have_the_last_word);
    g_test_add_func("/overrides/ended-stays-ended", test_ended_override_stays_ended);
    g_test_add_func("/overrides/both-sides-count", test_overrides_of_both_sides_count);
    g_test_add_func("/overrides/are-bounded", test_overrides_are_bounded);
    g_test_add_data_func("/trial/lasts-until-promoted", "", test_trial_outlasts_all_but_its_end);
    g_test_add_data_func("/trial/lasts-until-rolled-back", NULL, test_trial_outlasts_all_but_its_end);
    g_test_add_func("/rollout/full-disk-may-lag", test_full_disk_may_lag);
    g_test_add_func("/recovery/outlives-the-only-admin", test_recovery);
    g_test_add_func("/upgrade/old-release-leaves-the-cluster-quiet",
                    test_old_release_leaves_the_cluster_quiet);
    return g_test_run();
}
