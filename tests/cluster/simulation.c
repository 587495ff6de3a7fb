/*
 * Random histories of a cluster, each checked for the same promises. `--seeds N` and `--first N` choose them,
 * and `--trace` prints what happens.
 *
 * Two things keep a history from ending in a split, which would be right but prove nothing. One host, the
 * anchor, stays a member at one address. And an admin gives or takes the rights of its juniors only. A split
 * can still come of a removal that a junior upholds. It passes if the nodes report it, and is counted.
 */
#include "tests/cluster/world.h"

enum { ANCHOR = 0, CHAOS_MS = 30000, HEALING_LIMIT_MS = 60000, CALM_MS = 1500 };

/* A grant, removal or decree that its signer acknowledged. */
typedef struct {
    Record *record;
    Host *host;
    PublicKey host_key; /* at the time */
    GHashTable *known;  /* the ids of the signer's rulings and overrides at the time */
} Promise;

typedef struct {
    World *world;
    GArray *promises;
    uint64_t attempts[MAX_HOSTS]; /* the last push of each host that was looked at */
    uint64_t failed_sets, signed_sets;
    uint64_t trial_sets, tried_sets[MAX_HOSTS]; /* all, and those that name each host */
    GHashTable *removed[MAX_HOSTS];             /* the removals that each host has held, by subject */
    bool has_full_disks;
} Story;

static int seed_count = 300, first_seed = 1;
static gboolean is_traced;
static int split_count;

static Host *any_host(const Story *story)
{
    return &story->world->hosts[world_below(story->world, story->world->host_count)];
}

static bool is_senior(const Host *host, const Host *other)
{
    return host->index < other->index;
}

static Host *any_admin(const Story *story)
{
    for (unsigned tries = 0; tries < 4 * story->world->host_count; tries++) {
        Host *host = any_host(story);
        if (host_is_awake(host) && member_has(cluster_me(host->cluster), RIGHT_GOVERN))
            return host;
    }
    return NULL;
}

static Role any_role_for(const Story *story, const Host *admin, const Host *host)
{
    Role role = ROLE_SENSOR + world_below(story->world, 4);
    return role == ROLE_ADMIN && !is_senior(admin, host) ? ROLE_WORKER : role;
}

static const Promise *find_promise(const Story *story, const Hash *id)
{
    for (guint i = 0; i < story->promises->len; i++)
        if (hash_equal(&g_array_index(story->promises, Promise, i).record->id, id))
            return &g_array_index(story->promises, Promise, i);
    return NULL;
}

static void promise_clear(void *promise)
{
    record_unref(((Promise *)promise)->record);
    g_hash_table_unref(((Promise *)promise)->known);
}

/* Notes the rulings and overrides that a host has just signed, with its own key or the recovery key. */
static void collect_promises(Story *story, Host *host)
{
    const GPtrArray *rulings = cluster_ledger(host->cluster)->rulings;
    g_autoptr(GPtrArray) records = g_ptr_array_copy((GPtrArray *)rulings, NULL, NULL);
    g_ptr_array_extend_and_steal(records, ledger_decrees(cluster_ledger(host->cluster), TOPIC_OVERRIDE));
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        bool is_own = key_equal(&record->says.signer, &host->self.key) ||
                      key_equal(&record->says.signer, &story->world->recovery_keys[0]);
        if (!is_own || find_promise(story, &record->id))
            continue;
        Promise promise = { record_ref(record), host, host->self.key,
                            digest_table_new((GDestroyNotify)record_unref) };
        for (guint j = 0; j < records->len; j++)
            if (j < i || j >= rulings->len)
                g_hash_table_insert(promise.known, &((Record *)records->pdata[j])->id,
                                    record_ref(records->pdata[j]));
        g_array_append_val(story->promises, promise);
    }
}

/* What people do */

static void enrol(Story *story, Host *admin, Host *host, Role role, bool is_flaky)
{
    Token token;
    if (!cluster_invite(admin->cluster, role, 60, 1, &token, NULL))
        return;
    if (is_flaky)
        host_join(host, admin, &token, true, NULL);
    host_join(host, admin, &token, false, NULL);
    collect_promises(story, admin);
}

static void do_join(Story *story, Host *host)
{
    Host *admin = any_admin(story);
    if (admin && host_is_awake(host) && host->side == admin->side &&
        !member_is_current(cluster_me(host->cluster)))
        enrol(story, admin, host, any_role_for(story, admin, host), world_below(story->world, 3) == 0);
}

static void do_remove(Story *story, Host *host)
{
    Host *admin = any_admin(story);
    if (admin && is_senior(admin, host) && cluster_remove(admin->cluster, &host->self.key, NULL))
        collect_promises(story, admin);
}

static void do_change_role(Story *story, Host *host)
{
    Host *admin = any_admin(story);
    if (admin && is_senior(admin, host) &&
        cluster_set_role(admin->cluster, &host->self.key, any_role_for(story, admin, host), NULL))
        collect_promises(story, admin);
}

static void do_rekey(Story *story, Host *host)
{
    Host *admin = any_admin(story);
    bool may = admin && (admin == host ||
                         (is_senior(admin, host) && !member_has(host_sees(admin, host), RIGHT_GOVERN)));
    if (may && host->index != ANCHOR && host_rekey(host, admin))
        collect_promises(story, admin);
}

static void do_leave(Story *story, Host *host)
{
    if (host->index != ANCHOR && host_is_awake(host) && cluster_leave(host->cluster, false, NULL))
        collect_promises(story, host);
}

static void do_drain(Story *story, Host *host)
{
    if (host_is_awake(host))
        cluster_set_draining(host->cluster, world_below(story->world, 2), NULL);
}

static void do_push(Story *story, Host *objector)
{
    World *world = story->world;
    Host *admin = any_admin(story);
    if (!admin || world->set_count == MAX_SETS)
        return;
    unsigned set = world_new_set(world, world_below(world, 16) == 0 ? 300000 : 100);
    if (world_below(world, 5) == 0)
        objector->indigestible |= UINT64_C(1) << set;
    host_trace(admin, "pushes set %u", set);
    PushTerms terms = { .allows_lagging = !admin->is_old && world_below(world, 4) == 0 };
    cluster_push(admin->cluster, &world->set_hashes[set], world->sets[set], &terms, NULL);
}

static Host *any_new_admin(const Story *story)
{
    Host *admin = any_admin(story);
    return admin && !admin->is_old ? admin : NULL;
}

static void do_begin_trial(Story *story, Host *host)
{
    World *world = story->world;
    Host *admin = any_new_admin(story), *other = any_host(story);
    if (!admin || world->set_count == MAX_SETS)
        return;
    unsigned set = world_new_set(world, 100);
    PushTerms terms = { .allows_lagging = world_below(world, 2) };
    g_snprintf(terms.only, sizeof terms.only, "%s,%s", host->self.name, other->self.name);
    story->trial_sets |= UINT64_C(1) << set;
    story->tried_sets[host->index] |= UINT64_C(1) << set;
    story->tried_sets[other->index] |= UINT64_C(1) << set;
    host_trace(admin, "tries set %u on %s", set, terms.only);
    cluster_push(admin->cluster, &world->set_hashes[set], world->sets[set], &terms, NULL);
}

static void do_end_trial(Story *story, G_GNUC_UNUSED Host *host)
{
    Host *admin = any_new_admin(story);
    const Record *top = admin ? ledger_top_push(cluster_ledger(admin->cluster)) : NULL;
    Trial trial;
    if (!top || !ledger_trial(cluster_ledger(admin->cluster), &trial))
        return;
    const Hash *set = world_below(story->world, 2) ? &trial.rules : &top->says.rules;
    story->signed_sets |= UINT64_C(1) << world_find_set(story->world, set);
    cluster_push(admin->cluster, set, NULL, &(PushTerms){ .ends_trial = true }, NULL);
}

static void do_override(Story *story, Host *host)
{
    World *world = story->world;
    Host *admin = any_new_admin(story);
    Override override = { .action = OVERRIDE_DISABLE + world_below(world, 2),
                          .gid = 1,
                          .sid = 1 + world_below(world, 2) };
    if (world_below(world, 4) == 0)
        g_strlcpy(override.nodes, host->self.name, sizeof override.nodes);
    if (admin &&
        (world_below(world, 3) ? cluster_override : cluster_end_overrides)(admin->cluster, &override, NULL))
        collect_promises(story, admin);
}

static void do_recover(Story *story, Host *host)
{
    unsigned number = world_below(story->world, 2);
    Signer key = world_recovery_key(story->world, number);
    if (!host_is_awake(host) || host->is_old || !cluster_recover(host->cluster, &key, NULL))
        return;
    if (number != 0 || !member_has(cluster_me(host->cluster), RIGHT_GOVERN))
        world_fault(story->world, "%s recovered with the wrong key, or in vain", host->self.name);
    collect_promises(story, host);
}

static void do_upgrade(G_GNUC_UNUSED Story *story, Host *host)
{
    if (!host->is_old || !host->cluster)
        return;
    host_crash(host, true);
    host->is_old = false;
    host_start(host);
}

static void do_rollback(Story *story, G_GNUC_UNUSED Host *host)
{
    Host *admin = any_admin(story);
    const Record *top = admin ? ledger_top_push(cluster_ledger(admin->cluster)) : NULL;
    if (top && hash_is_set(&top->says.parent)) {
        story->signed_sets |= UINT64_C(1) << world_find_set(story->world, &top->says.parent);
        cluster_push(admin->cluster, &top->says.parent, NULL, &(PushTerms){ 0 }, NULL);
    }
}

/* What goes wrong */

static void do_crash_or_start(Story *story, Host *host)
{
    if (host->cluster)
        host_crash(host, world_below(story->world, 2));
    else
        host_start(host);
}

static void do_restart(Story *story, Host *host)
{
    if (host->cluster)
        host_crash(host, true);
    unsigned port = host->index == ANCHOR ? 1 : world_below(story->world, 5);
    g_snprintf(host->self.address, ADDRESS_SIZE, "n%u:%u", host->index, port);
    if (port == 0) /* it only dials out */
        host->self.address[0] = '\0';
    host_start(host);
}

static void do_pause(Story *story, Host *host)
{
    host->paused_until_ms = story->world->now_ms + world_below(story->world, 8000);
}

static void do_partition(Story *story, G_GNUC_UNUSED Host *host)
{
    unsigned sides = 1 + world_below(story->world, 3);
    for (unsigned i = 0; i < story->world->host_count; i++)
        story->world->hosts[i].side = world_below(story->world, sides);
}

static void do_change_weather(Story *story, G_GNUC_UNUSED Host *host)
{
    story->world->loss_percent = world_below(story->world, 2) * world_below(story->world, 30);
    story->world->max_delay_ms = world_below(story->world, 2) * world_below(story->world, 1500);
}

static void do_jump_clock(Story *story, Host *host)
{
    host->wall_shift_s = (int64_t)world_below(story->world, 4 * 86400) - 2 * 86400;
}

static void do_fill_or_clear_disk(Story *story, Host *host)
{
    host->disk_is_full = story->has_full_disks && !host->disk_is_full;
}

static const struct {
    const char *name;
    unsigned weight;
    void (*happen)(Story *story, Host *host);
} happenings[] = {
    { "join", 20, do_join },          { "remove", 6, do_remove },
    { "role", 6, do_change_role },    { "rekey", 2, do_rekey },
    { "leave", 2, do_leave },         { "drain", 3, do_drain },
    { "push", 16, do_push },          { "rollback", 3, do_rollback },
    { "trial", 6, do_begin_trial },   { "end of trial", 4, do_end_trial },
    { "override", 10, do_override },  { "recover", 3, do_recover },
    { "upgrade", 3, do_upgrade },     { "crash or start", 8, do_crash_or_start },
    { "restart", 8, do_restart },     { "pause", 4, do_pause },
    { "partition", 8, do_partition }, { "weather", 6, do_change_weather },
    { "clock", 4, do_jump_clock },    { "disk", 4, do_fill_or_clear_disk },
};

static void let_something_happen(Story *story)
{
    unsigned total = 0, row = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(happenings); i++)
        total += happenings[i].weight;
    for (unsigned draw = world_below(story->world, total); draw >= happenings[row].weight; row++)
        draw -= happenings[row].weight;
    Host *host = any_host(story);
    host_trace(host, "draws: %s", happenings[row].name);
    happenings[row].happen(story, host);
}

/* The promises */

/* Whether `ruling` took away the rights of the record's signer without knowing of the record. */
static bool overrules(const Promise *ruling, const Record *record)
{
    const Claim *says = &ruling->record->says;
    return ruling->record != record && key_equal(&says->subject, &record->says.signer) &&
           (says->kind == RECORD_REMOVAL || (says->serial > 0 && says->role != ROLE_ADMIN)) &&
           !g_hash_table_contains(ruling->known, &record->id);
}

/* Whether the record, or a warrant that it rests on, may rightly be void. */
static bool is_excused(const Story *story, const Record *record)
{
    for (guint i = 0; i < story->promises->len; i++)
        if (hash_is_set(&record->says.warrant) &&
            overrules(&g_array_index(story->promises, Promise, i), record))
            return true;
    const Promise *warrant = find_promise(story, &record->says.warrant);
    return warrant && is_excused(story, warrant->record);
}

static void check_removals(Story *story, Host *host)
{
    const Ledger *ledger = cluster_ledger(host->cluster);
    GHashTableIter all;
    Record *removal;
    g_hash_table_iter_init(&all, story->removed[host->index]);
    while (g_hash_table_iter_next(&all, NULL, (void **)&removal))
        if (member_is_current(ledger_member(ledger, &removal->says.subject)) && !is_excused(story, removal))
            world_fault(story->world, "the removed key of %s came back at %s", removal->says.name,
                        host->self.name);
    for (guint i = 0; i < ledger->rulings->len; i++) {
        Record *ruling = ledger->rulings->pdata[i];
        if (ruling->says.kind == RECORD_REMOVAL && !story->has_full_disks)
            g_hash_table_replace(story->removed[host->index], &ruling->says.subject, record_ref(ruling));
    }
}

static void check_push(Story *story, Host *host)
{
    const Push *push = cluster_last_push(host->cluster);
    if (!push || push->phase < PUSH_COMPLETE || story->attempts[host->index] == push->attempt)
        return;
    story->attempts[host->index] = push->attempt;
    uint64_t bit = UINT64_C(1) << world_find_set(story->world, &push->set);
    host_trace(host, "push of set %u ends in phase %d %s", world_find_set(story->world, &push->set),
               push->phase, push->reason);
    story->failed_sets |= push->phase == PUSH_FAILED ? bit : 0;
    for (guint i = 0; i < push->nodes->len && push->phase == PUSH_COMPLETE; i++) {
        const Host *other = &story->world->hosts[g_array_index(push->nodes, PushedNode, i).key.bytes[0]];
        if (!(other->ever_active & bit))
            world_fault(story->world, "a push was called complete before %s had the set", other->self.name);
    }
}

static void check_each_step(Story *story)
{
    for (unsigned i = 0; i < story->world->host_count; i++) {
        Host *host = &story->world->hosts[i];
        if (host->ever_active & story->failed_sets & ~story->signed_sets)
            world_fault(story->world, "%s activated a set whose push had failed", host->self.name);
        if (host->ever_active & story->trial_sets & ~story->tried_sets[i] & ~story->signed_sets)
            world_fault(story->world, "%s activated the set of a trial that it was not in", host->self.name);
        if (!host->cluster)
            continue;
        check_removals(story, host);
        check_push(story, host);
    }
}

static bool is_with_anchor(const Host *host)
{
    return member_is_current(cluster_me(host->cluster)) &&
           member_is_current(host_sees(&host->world->hosts[ANCHOR], host));
}

/* A set is lost if every host that had it has gone from the cluster. */
static bool set_survives(const World *world, const Hash *set)
{
    for (unsigned i = 0; i < world->host_count && hash_is_set(set); i++)
        if (is_with_anchor(&world->hosts[i]) && world->hosts[i].stored >> world_find_set(world, set) & 1)
            return true;
    return false;
}

/* How a member differs from the anchor, or NULL. */
static const char *difference(const Host *host)
{
    const Cluster *anchor = host->world->hosts[ANCHOR].cluster;
    const Heartbeat *ours = cluster_sighting(host->cluster, &host->self.key).heard;
    const Heartbeat *theirs = cluster_sighting(anchor, &cluster_self(anchor)->key).heard;
    Hash assigned;
    ledger_assignment(cluster_ledger(anchor),
                      host->is_old ? NULL : host_sees(&host->world->hosts[ANCHOR], host), &assigned);
    if (!hash_equal(&ours->digest, &theirs->digest))
        return "members";
    if (!host->is_old && !hash_equal(&ours->decrees, &theirs->decrees))
        return "overrides and trial";
    if (!hash_equal(&ours->push, &theirs->push) ||
        (set_survives(host->world, &assigned) && !hash_equal(&ours->active, &assigned)))
        return "rule set";
    if (!g_str_equal(member_address(cluster_me(host->cluster)), host->self.address))
        return "address";
    return cluster_sighting(anchor, &host->self.key).health != HEALTH_ALIVE ? "health" : NULL;
}

static char *find_disagreement(const World *world)
{
    for (unsigned i = 0; i < world->host_count; i++) {
        const char *matter = is_with_anchor(&world->hosts[i]) ? difference(&world->hosts[i]) : NULL;
        if (matter)
            return g_strdup_printf("%s does not converge on the %s", world->hosts[i].self.name, matter);
    }
    return NULL;
}

/* By a later decree on its matter, which counts or may rightly be void. */
static bool is_superseded(const Story *story, const Ledger *ledger, const Record *decree)
{
    for (guint i = 0; i < story->promises->len; i++) {
        const Record *other = g_array_index(story->promises, Promise, i).record;
        if (hash_equal(&other->says.matter, &decree->says.matter) && record_outranks(other, decree) &&
            (ledger_record(ledger, &other->id) || is_excused(story, other)))
            return true;
    }
    return false;
}

static void check_promises(const Story *story)
{
    const Ledger *ledger = cluster_ledger(story->world->hosts[ANCHOR].cluster);
    for (guint i = 0; i < story->promises->len; i++) {
        const Promise *promise = &g_array_index(story->promises, Promise, i);
        const Record *record = promise->record;
        bool counts = ledger_record(ledger, &record->id);
        bool is_lost =
            !counts && !(record->says.kind == RECORD_DECREE && is_superseded(story, ledger, record));
        bool signer_stayed =
            is_with_anchor(promise->host) && key_equal(&promise->host->self.key, &promise->host_key);
        if (is_lost && signer_stayed && !is_excused(story, record))
            world_fault(story->world, "%s lost its acknowledged record about %s", promise->host->self.name,
                        record->says.kind == RECORD_DECREE ? "a rule" : record->says.name);
        for (guint j = 0; j < story->promises->len && counts && hash_is_set(&record->says.warrant); j++) {
            const Promise *other = &g_array_index(story->promises, Promise, j);
            if (other->record->says.kind == RECORD_REMOVAL && ledger_record(ledger, &other->record->id) &&
                overrules(other, record))
                world_fault(story->world, "a record that %s signed behind its removal counts",
                            other->record->says.name);
        }
    }
}

/* One history */

static void pass(Story *story, int64_t duration_ms)
{
    for (; duration_ms > 0; duration_ms -= CLUSTER_TICK_MS) {
        world_run(story->world, CLUSTER_TICK_MS);
        check_each_step(story);
    }
}

/* The founder is no senior of the anchor, so that it too can be removed. */
static void begin(Story *story)
{
    World *world = story->world;
    Host *founder = &world->hosts[1 + world_below(world, world->host_count - 1)];
    Signer recovery_key = world_recovery_key(world, 0);
    g_assert_true(cluster_found(founder->cluster, NULL) &&
                  cluster_set_recovery_key(founder->cluster, &recovery_key, NULL));
    enrol(story, founder, &world->hosts[ANCHOR], world_below(world, 2) ? ROLE_ADMIN : ROLE_SENSOR, false);
    for (unsigned i = 1; i < world->host_count; i++)
        if (&world->hosts[i] != founder && world_below(world, 4) > 0)
            enrol(story, founder, &world->hosts[i], world_below(world, 2) ? ROLE_ADMIN : ROLE_WORKER, false);
    pass(story, CALM_MS);
}

static bool is_split(const World *world)
{
    for (unsigned i = 0; i < world->host_count; i++)
        if (host_warns_of(&world->hosts[i], "split"))
            return true;
    return false;
}

/* Returns whether the hosts came to agree. */
static bool heal(Story *story)
{
    World *world = story->world;
    world->loss_percent = world->max_delay_ms = 0;
    for (unsigned i = 0; i < world->host_count; i++) {
        Host *host = &world->hosts[i];
        host->side = 0;
        host->disk_is_full = false;
        if (!host->cluster)
            host_start(host);
    }
    int64_t limit_ms = world->now_ms + HEALING_LIMIT_MS;
    for (int64_t agreed_ms = 0; agreed_ms < 4 * CALM_MS && !world->fault;) {
        pass(story, CALM_MS);
        g_autofree char *disagreement = find_disagreement(world);
        agreed_ms = disagreement ? 0 : agreed_ms + CALM_MS;
        if (!disagreement || world->now_ms <= limit_ms)
            continue;
        if (!is_split(world))
            world_fault(world, "%s", disagreement);
        return false;
    }
    return true;
}

/* Returns the promise that was broken, or NULL. Most clusters are small, where collisions are likeliest. */
static char *tell_story(uint32_t seed)
{
    g_autoptr(World) world = world_new(seed, seed % 16 == 0 ? 9 + seed / 16 % (MAX_HOSTS - 8) : 3 + seed % 6);
    world->is_traced = is_traced;
    g_autoptr(GArray) promises = g_array_new(false, false, sizeof(Promise));
    g_array_set_clear_func(promises, promise_clear);
    Story story = { .world = world, .promises = promises, .has_full_disks = seed % 5 == 0 };
    for (unsigned i = 0; i < world->host_count; i++) {
        story.removed[i] = digest_table_new((GDestroyNotify)record_unref);
        world->hosts[i].is_old = seed % 3 == 0 && i != ANCHOR && world_below(world, 2);
    }

    begin(&story);
    while (world->now_ms < CHAOS_MS && !world->fault) {
        let_something_happen(&story);
        pass(&story, world_below(world, 2) * world_below(world, 1500));
    }
    if (heal(&story))
        check_promises(&story);
    else if (!world->fault)
        split_count++;

    for (unsigned i = 0; i < world->host_count; i++)
        g_hash_table_unref(story.removed[i]);
    return g_steal_pointer(&world->fault);
}

static void test_histories(void)
{
    for (int seed = first_seed; seed < first_seed + seed_count; seed++) {
        g_autofree char *fault = tell_story(seed);
        if (fault) {
            g_test_message("seed %d: %s", seed, fault);
            g_test_fail();
        }
    }
    g_test_message("%d of %d histories ended in a split", split_count, seed_count);
    g_assert_cmpint(split_count, <=, 1 + seed_count / 1000);
}

int main(int argc, char **argv)
{
    const GOptionEntry entries[] = {
        { "seeds", 0, 0, G_OPTION_ARG_INT, &seed_count, "How many histories to try", "N" },
        { "first", 0, 0, G_OPTION_ARG_INT, &first_seed, "The seed of the first", "N" },
        { "trace", 0, 0, G_OPTION_ARG_NONE, &is_traced, "Print what happens", NULL },
        G_OPTION_ENTRY_NULL,
    };
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    g_assert_true(g_option_context_parse(context, &argc, &argv, NULL));
    g_test_add_func("/simulation/keeps-its-promises", test_histories);
    return g_test_run();
}
