/* Membership and pushes as short stories, in a simulated world where nothing happens by chance. */
#include "tests/cluster/stories.h"

static Health health(const Host *observer, const Host *host)
{
    return cluster_sighting(observer->cluster, &host->self.key).health;
}

static void test_suspect_then_dead(void)
{
    g_autoptr(World) world = settled("aw");
    Host *admin = &world->hosts[0], *worker = &world->hosts[1];
    host_crash(worker, false);
    world_run(world, SECONDS(1.5));
    g_assert_cmpint(health(admin, worker), ==, HEALTH_ALIVE);
    world_run(world, SECONDS(1.5));
    g_assert_cmpint(health(admin, worker), ==, HEALTH_SUSPECT);
    world_run(world, SECONDS(1.6));
    g_assert_cmpint(health(admin, worker), ==, HEALTH_DEAD);
    host_start(worker);
    world_run(world, SECONDS(0.5));
    g_assert_cmpint(health(admin, worker), ==, HEALTH_ALIVE);
}

static void test_paused_node_accuses_nobody(void)
{
    g_autoptr(World) world = settled("aww");
    Host *sleeper = &world->hosts[2];
    sleeper->paused_until_ms = world->now_ms + SECONDS(30);
    for (int64_t end_ms = world->now_ms + SECONDS(40); world->now_ms < end_ms;) {
        world_run(world, CLUSTER_TICK_MS);
        g_assert_cmpint(health(sleeper, &world->hosts[0]), ==, HEALTH_ALIVE);
        g_assert_cmpint(health(&world->hosts[0], &world->hosts[1]), ==, HEALTH_ALIVE);
    }
}

static void test_token_is_bound_to_its_first_key(void)
{
    g_autoptr(World) world = settled("a--");
    Host *admin = &world->hosts[0], *first = &world->hosts[1], *second = &world->hosts[2];
    Token token;
    cluster_invite(admin->cluster, ROLE_WORKER, 60, 1, &token, NULL);
    g_assert_false(host_join(first, admin, &token, true, NULL));
    host_crash(admin, true);
    host_start(admin);
    g_assert_false(host_join(second, admin, &token, false, NULL));
    g_assert_true(host_join(first, admin, &token, false, NULL));
}

static void test_newcomer_proves_itself(void)
{
    g_autoptr(World) world = settled("as-");
    Host *admin = &world->hosts[0], *absent = &world->hosts[1], *newcomer = &world->hosts[2];
    host_crash(absent, true);
    enrol(admin, newcomer, ROLE_WORKER);
    host_crash(admin, true);
    host_start(absent);
    world_run(world, SECONDS(5));
    g_assert_cmpint(health(absent, newcomer), ==, HEALTH_ALIVE);
}

static void test_presences_are_rationed(void)
{
    g_autoptr(World) world = settled("as");
    Host *admin = &world->hosts[0], *sensor = &world->hosts[1];
    for (unsigned i = 0; i <= 200; i++)
        g_assert_true(cluster_set_draining(sensor->cluster, i % 2 == 0, NULL));
    world_run(world, SECONDS(1));
    g_assert_cmpuint(host_sees(admin, sensor)->presence->says.serial, <, 100);
    world_run(world, SECONDS(20));
    g_assert_cmpuint(host_sees(admin, sensor)->presence->says.serial, >, 200);
    g_assert_cmpint(member_standing(host_sees(admin, sensor)), ==, STANDING_DRAINING);
}

static void test_removed_admin(void)
{
    g_autoptr(World) world = settled("aas-");
    Host *founder = &world->hosts[0], *heir = &world->hosts[1], *sensor = &world->hosts[2],
         *crony = &world->hosts[3];
    unsigned before = push(founder);
    world_run(world, SECONDS(3));
    heir->side = 1;
    g_assert_true(cluster_remove(heir->cluster, &founder->self.key, NULL));
    enrol(founder, crony, ROLE_ADMIN);
    push(crony);
    world_run(world, SECONDS(10));
    g_assert_true(member_is_current(host_sees(sensor, crony)));

    heir->side = 0;
    world_run(world, SECONDS(15));
    g_assert_true(member_is_current(host_sees(heir, sensor)));
    g_assert_false(member_is_current(host_sees(sensor, founder)));
    g_assert_null(host_sees(sensor, crony));
    g_assert_nonnull(cluster_me(founder->cluster)->removal);
    g_assert_cmpuint(world_find_set(world, &cluster_state(sensor->cluster)->active), ==, before);
}

static void test_admins_depose_each_other(const void *only_demoted)
{
    g_autoptr(World) world = settled("aa");
    Host *one = &world->hosts[0], *other = &world->hosts[1];
    other->side = 1;
    g_assert_true(only_demoted ? cluster_set_role(one->cluster, &other->self.key, ROLE_WORKER, NULL)
                               : cluster_remove(one->cluster, &other->self.key, NULL));
    g_assert_true(only_demoted ? cluster_set_role(other->cluster, &one->self.key, ROLE_WORKER, NULL)
                               : cluster_remove(other->cluster, &one->self.key, NULL));
    world_run(world, SECONDS(10));
    other->side = 0;
    world_run(world, SECONDS(10));
    g_assert_true(host_warns_of(one, "split") && host_warns_of(other, "split"));

    g_assert_true(cluster_leave(other->cluster, true, NULL));
    world_run(world, SECONDS(1));
    cluster_remove(one->cluster, &other->self.key, NULL);
    enrol(one, other, ROLE_WORKER);
    world_run(world, SECONDS(5));
    g_assert_cmpint(health(one, other), ==, HEALTH_ALIVE);
    g_assert_false(host_warns_of(other, "split"));
}

static void test_void_removal_is_upheld(void)
{
    g_autoptr(World) world = settled("aaas");
    Host *senior = &world->hosts[0], *junior = &world->hosts[1], *stolen = &world->hosts[3];
    senior->side = 1;
    g_assert_true(cluster_remove(junior->cluster, &stolen->self.key, NULL));
    g_assert_true(cluster_remove(senior->cluster, &junior->self.key, NULL));
    world_run(world, SECONDS(10));
    senior->side = 0;
    world_run(world, SECONDS(10));
    g_assert_false(member_is_current(host_sees(senior, stolen)));
}

static void test_new_key_is_no_escape(void)
{
    g_autoptr(World) world = settled("aas");
    Host *remover = &world->hosts[0], *other_admin = &world->hosts[1], *sensor = &world->hosts[2];
    remover->side = 1;
    g_assert_true(cluster_remove(remover->cluster, &sensor->self.key, NULL));
    while (host_rekey(sensor, other_admin)) /* until it has had too many */
        world_run(world, SECONDS(2));
    g_assert_true(member_is_current(host_sees(other_admin, sensor)));
    remover->side = 0;
    world_run(world, SECONDS(10));
    g_assert_false(member_is_current(host_sees(remover, sensor)) ||
                   member_is_current(host_sees(other_admin, sensor)));
}

static void test_returning_node_remembers(void)
{
    g_autoptr(World) world = settled("aas");
    Host *unaware = &world->hosts[1], *sensor = &world->hosts[2];
    unaware->side = 1;
    g_assert_true(cluster_remove(world->hosts[0].cluster, &unaware->self.key, NULL));
    world_run(world, SECONDS(1));
    g_assert_true(cluster_leave(sensor->cluster, false, NULL));
    Token token;
    g_assert_true(cluster_remove(unaware->cluster, &sensor->self.key, NULL));
    g_assert_true(cluster_invite(unaware->cluster, ROLE_SENSOR, 60, 1, &token, NULL));
    g_assert_false(host_join(sensor, unaware, &token, false, NULL));
}

static void test_last_admin_stays(void)
{
    g_autoptr(World) world = settled("aw");
    Cluster *admin = world->hosts[0].cluster;
    const PublicKey *key = &world->hosts[0].self.key;
    g_assert_false(cluster_leave(admin, false, NULL) || cluster_remove(admin, key, NULL) ||
                   cluster_set_role(admin, key, ROLE_WORKER, NULL));
    g_assert_true(cluster_set_role(admin, &world->hosts[1].self.key, ROLE_ADMIN, NULL));
    g_assert_true(cluster_leave(admin, false, NULL));
    world_run(world, SECONDS(1));
    g_assert_true(cluster_departure_is_known(admin));
    g_assert_false(member_is_current(host_sees(&world->hosts[1], &world->hosts[0])));
}

static void test_one_objection_stops_a_push(void)
{
    g_autoptr(World) world = settled("aws");
    unsigned good = push(&world->hosts[0]);
    world_run(world, SECONDS(3));
    g_assert_cmpint(phase(&world->hosts[0]), ==, PUSH_COMPLETE);
    world->hosts[2].indigestible = UINT64_C(1) << push(&world->hosts[0]);
    world_run(world, SECONDS(10));
    g_assert_cmpint(phase(&world->hosts[0]), ==, PUSH_FAILED);
    assert_all_use(world, good);
    g_assert_cmpuint(world->hosts[1].stored, ==, UINT64_C(1) << good);
}

static void test_catching_up_from_any_peer(void)
{
    g_autoptr(World) world = settled("ass");
    host_crash(&world->hosts[2], true);
    unsigned set = push(&world->hosts[0]);
    world_run(world, SECONDS(6));
    g_assert_cmpint(phase(&world->hosts[0]), ==, PUSH_PARTIAL);
    host_crash(&world->hosts[0], true);
    host_start(&world->hosts[2]);
    world_run(world, SECONDS(3));
    assert_all_use(world, set);
}

static void test_admin_dies_at_any_moment(void)
{
    for (int64_t moment_ms = 0; moment_ms < SECONDS(3); moment_ms += CLUSTER_TICK_MS) {
        g_autoptr(World) world = settled("aws");
        push(&world->hosts[0]);
        world_run(world, moment_ms);
        host_crash(&world->hosts[0], false);
        world_run(world, SECONDS(10));
        assert_all_use(world, world_find_set(world, &cluster_state(world->hosts[1].cluster)->active));
    }
}

static void test_two_pushes_at_once(void)
{
    for (int64_t gap_ms = 0; gap_ms < SECONDS(0.5); gap_ms += CLUSTER_TICK_MS) {
        g_autoptr(World) world = settled("aas");
        unsigned first = push(&world->hosts[0]);
        world_run(world, gap_ms);
        unsigned second = push(&world->hosts[1]);
        world_run(world, SECONDS(5));
        bool first_won = phase(&world->hosts[0]) == PUSH_COMPLETE;
        g_assert_cmpint(phase(&world->hosts[first_won]), ==, PUSH_LOST);
        g_assert_cmpint(phase(&world->hosts[!first_won]), ==, PUSH_COMPLETE);
        assert_all_use(world, first_won ? first : second);
    }
}

static void test_old_sets_are_pruned(void)
{
    g_autoptr(World) world = settled("as");
    for (unsigned i = 0; i < LEDGER_MAX_PUSHES + 2; i++) {
        push(&world->hosts[0]);
        world_run(world, SECONDS(3));
    }
    g_assert_cmpuint(world->hosts[1].stored, ==, UINT64_C(0x1f) << (world->set_count - 5));
    g_assert_cmpuint(cluster_ledger(world->hosts[1].cluster)->pushes->len, ==, LEDGER_MAX_PUSHES);
}

static void test_full_disk_changes_nothing(void)
{
    g_autoptr(World) world = settled("aws");
    Host *admin = &world->hosts[0], *worker = &world->hosts[1], *sensor = &world->hosts[2];
    admin->disk_is_full = true;
    g_assert_false(cluster_remove(admin->cluster, &sensor->self.key, NULL));
    g_assert_true(member_is_current(host_sees(admin, sensor)));

    admin->disk_is_full = false;
    worker->disk_is_full = true;
    g_assert_true(cluster_remove(admin->cluster, &sensor->self.key, NULL));
    world_run(world, SECONDS(1));
    g_assert_false(member_is_current(host_sees(worker, sensor)));
    g_assert_true(host_warns_of(worker, "not on disk"));
    worker->disk_is_full = false;
    world_run(world, SECONDS(3));
    g_assert_false(host_warns_of(worker, "not on disk"));
}

static void test_any_damage_to_the_state_shows(void)
{
    g_autoptr(World) world = settled("aw");
    Bytes saved = bytes_of_block(world->hosts[0].saved);
    g_autofree uint8_t *copy = g_memdup2(saved.at, saved.length);
    for (size_t i = 0; i < saved.length; i++) {
        g_assert_null(state_decode(bytes_head(saved, i), NULL));
        copy[i] ^= 1;
        g_assert_null(state_decode((Bytes){ copy, saved.length }, NULL));
        copy[i] ^= 1;
    }
}

/* Cuts a copy short or changes a few of its bytes. */
static GBytes *mangled(World *world, GBytes *sound)
{
    Bytes bytes = bytes_of_block(sound);
    size_t length = world_below(world, 4) ? bytes.length : 1 + world_below(world, bytes.length);
    uint8_t *copy = g_memdup2(bytes.at, length);
    for (unsigned count = world_below(world, 4); count > 0; count--)
        copy[world_below(world, length)] = world_below(world, 256);
    return g_bytes_new_take(copy, length);
}

static void test_mangled_frames_change_nothing(void)
{
    g_autoptr(World) world = settled("aa-");
    Cluster *target = world->hosts[0].cluster, *sender = world->hosts[1].cluster;
    const PublicKey *key = &world->hosts[1].self.key;
    unsigned set = push(&world->hosts[0]);
    world_run(world, SECONDS(3));
    Hash digest = ledger_digest(cluster_ledger(target));
    GByteArray *records = g_byte_array_new();
    ledger_append_all(cluster_ledger(sender), records);
    GBytes *samples[] = {
        g_byte_array_free_to_bytes(records),
        cluster_hello(sender, PURPOSE_WORK),
        cluster_join_request(sender, &(Token){ .secret = { { 1 } } }),
        fields_encode(heartbeat_fields, cluster_sighting(sender, key).heard),
        fields_encode(chunk_fields, &(SetChunk){ world->set_hashes[set], 999999, 7, BYTES("data") }),
    };
    for (unsigned round = 0; round < 20000; round++) {
        g_autoptr(GBytes) body = mangled(world, samples[round % G_N_ELEMENTS(samples)]);
        Purpose purpose;
        cluster_admit(target, key, bytes_of_block(body), &purpose, NULL);
        g_assert_null(cluster_redeem(target, key, bytes_of_block(body), NULL));
        g_assert_false(cluster_enter(world->hosts[2].cluster, bytes_of_block(body), NULL));
        for (FrameType type = FRAME_HEARTBEAT; type <= FRAME_CHUNK; type++)
            cluster_receive(target, key, type, bytes_of_block(body));
    }
    g_assert_true(hash_equal(&cluster_sighting(target, &cluster_self(target)->key).heard->digest, &digest));
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        g_bytes_unref(samples[i]);
}

static void test_token_text(void)
{
    Token token = { .inviter = { { 0xfb, 0xff } }, .secret = { { 2 } }, .address = "[::1]:7400" }, parsed;
    g_autofree char *text = token_format(&token);
    g_autofree char *pasted = g_strdup_printf("\xef\xbb\xbf %.20s\r\n%s\r\n", text, text + 20);
    g_assert_true(token_parse(pasted, &parsed, NULL));
    g_assert_cmpmem(&parsed, sizeof parsed, &token, sizeof token);
    for (size_t i = strlen(text); i-- > 0;) {
        text[i] = text[i] == 'A' ? 'B' : 'A';
        g_assert_false(token_parse(text, &parsed, NULL));
        text[i] = '\0';
        g_assert_false(token_parse(text, &parsed, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/membership/suspect-then-dead", test_suspect_then_dead);
    g_test_add_func("/membership/paused-node-accuses-nobody", test_paused_node_accuses_nobody);
    g_test_add_func("/membership/token-is-bound-to-its-first-key", test_token_is_bound_to_its_first_key);
    g_test_add_func("/membership/newcomer-proves-itself", test_newcomer_proves_itself);
    g_test_add_func("/membership/presences-are-rationed", test_presences_are_rationed);
    g_test_add_func("/membership/removed-admin-signs-in-vain", test_removed_admin);
    g_test_add_data_func("/membership/admins-remove-each-other", NULL, test_admins_depose_each_other);
    g_test_add_data_func("/membership/admins-demote-each-other", "", test_admins_depose_each_other);
    g_test_add_func("/membership/void-removal-is-upheld", test_void_removal_is_upheld);
    g_test_add_func("/membership/new-key-is-no-escape", test_new_key_is_no_escape);
    g_test_add_func("/membership/mangled-frames-change-nothing", test_mangled_frames_change_nothing);
    g_test_add_func("/membership/returning-node-remembers", test_returning_node_remembers);
    g_test_add_func("/membership/last-admin-stays", test_last_admin_stays);
    g_test_add_func("/rollout/one-objection-stops-a-push", test_one_objection_stops_a_push);
    g_test_add_func("/rollout/catching-up-from-any-peer", test_catching_up_from_any_peer);
    g_test_add_func("/rollout/admin-dies-at-any-moment", test_admin_dies_at_any_moment);
    g_test_add_func("/rollout/two-pushes-at-once", test_two_pushes_at_once);
    g_test_add_func("/rollout/old-sets-are-pruned", test_old_sets_are_pruned);
    g_test_add_func("/state/full-disk-changes-nothing", test_full_disk_changes_nothing);
    g_test_add_func("/state/any-damage-shows", test_any_damage_to_the_state_shows);
    g_test_add_func("/token/text", test_token_text);
    return g_test_run();
}
