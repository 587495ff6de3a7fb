/* The rule sets that this node needs: getting each one ready, and activating the right one. */
#include "node/cluster/machine.h"

enum { RETRY_FIRST_WAIT_MS = 500, RETRY_LONGEST_WAIT_MS = 16000, SETS_KEPT = 5 };

void needed_set_free(void *data)
{
    NeededSet *needed = data;
    g_array_unref(needed->asked);
    g_byte_array_unref(needed->received);
    g_free(needed);
}

NeededSet *find_needed_set(const Cluster *cluster, const Hash *set)
{
    for (guint i = 0; i < cluster->needed_sets->len; i++)
        if (hash_equal(&((const NeededSet *)cluster->needed_sets->pdata[i])->hash, set))
            return cluster->needed_sets->pdata[i];
    return NULL;
}

static bool is_ready(const NeededSet *needed)
{
    return needed && needed->phase == SET_READY;
}

static NeededSet *needed_set_for(Cluster *cluster, const Hash *set)
{
    NeededSet *needed = find_needed_set(cluster, set);
    if (!needed) {
        needed = g_new(NeededSet, 1);
        *needed = (NeededSet){
            .hash = *set,
            .asked = g_array_new(false, false, sizeof(PublicKey)),
            .received = g_byte_array_new(),
        };
        g_ptr_array_add(cluster->needed_sets, needed);
    }
    return needed;
}

void needed_set_stage(Cluster *cluster, NeededSet *needed, GBytes *source)
{
    needed->phase = SET_COMPILING;
    cluster->host->stage(cluster->context, &needed->hash, source);
}

void needed_set_fail(Cluster *cluster, NeededSet *needed, const char *objection)
{
    needed->phase = SET_FAILED;
    g_strlcpy(needed->objection, objection, sizeof needed->objection);
    needed->retry_wait_ms = CLAMP(2 * needed->retry_wait_ms, RETRY_FIRST_WAIT_MS, RETRY_LONGEST_WAIT_MS);
    needed->due_ms = now_ms(cluster) + needed->retry_wait_ms;
    cluster->has_news = true;
}

void needed_set_renew(Cluster *cluster, const Hash *set, GBytes *source)
{
    NeededSet *needed = needed_set_for(cluster, set);
    if (needed->phase == SET_FAILED)
        needed->phase = SET_WANTED;
    if (source && needed->phase < SET_COMPILING)
        needed_set_stage(cluster, needed, source);
}

void needed_sets_try_new_link(Cluster *cluster)
{
    for (guint i = 0; i < cluster->needed_sets->len; i++) {
        NeededSet *needed = cluster->needed_sets->pdata[i];
        if (needed->phase == SET_FAILED)
            needed->due_ms = 0;
    }
}

void cluster_staged(Cluster *cluster, const Hash *set, const Staging *staging)
{
    NeededSet *needed = find_needed_set(cluster, set);
    if (!needed || needed->phase != SET_COMPILING)
        return;
    if (!staging->is_usable) {
        needed_set_fail(cluster, needed, staging->objection);
        return;
    }
    needed->phase = SET_READY;
    needed->rule_count = staging->rule_count;
    g_strlcpy(needed->objection, staging->objection ? staging->objection : "", sizeof needed->objection);
    cluster->has_news = true;
}

/* Not before the overrides are on disk, if they can be, since the others take it as the proof that they last.
 */
void cluster_set_rule_use(Cluster *cluster, const RuleUse *use)
{
    if (saving_is_behind(cluster) && !hash_equal(&use->overrides, &cluster->own.use.overrides))
        return;
    cluster->has_news |= !rule_use_equal(&cluster->own.use, use);
    cluster->own.use = *use;
}

bool heartbeat_ignores(const Heartbeat *heard, Topic topic)
{
    return heard->version[0] && !(heard->topics >> topic & 1);
}

void needed_sets_answer(const Cluster *cluster, const Peer *peer, Heartbeat *beat)
{
    const NeededSet *needed = peer->heard.attempt ? find_needed_set(cluster, &peer->heard.proposal) : NULL;
    if (needed && needed->phase >= SET_READY) {
        beat->answered = peer->heard.attempt;
        g_strlcpy(beat->objection, needed->objection, sizeof beat->objection);
    }
}

/* During a trial every node stores both sets, so that one which needs either can catch up from any. */
void needed_sets_review(Cluster *cluster)
{
    const Ledger *ledger = cluster_ledger(cluster);
    const Record *top = ledger_top_push(ledger);
    Trial trial;
    const Record *decree = ledger_trial(ledger, &trial);
    bool is_on_trial = ledger_assignment(ledger, cluster_me(cluster), &cluster->assigned) == decree;
    const Hash *spare = is_on_trial && top ? &top->says.rules : &trial.rules;
    if (!hash_equal(&cluster->spare, spare))
        cluster->lacks_spare = hash_is_set(spare);
    cluster->spare = *spare;
}

/* The set that this node should be using. */
static const Hash *goal(const Cluster *cluster)
{
    return hash_is_set(&cluster->assigned) ? &cluster->assigned : &cluster->state->active;
}

static bool is_for_use(const Cluster *cluster, const Hash *set)
{
    return (cluster->lacks_spare && hash_equal(set, &cluster->spare)) || hash_equal(set, goal(cluster)) ||
           hash_equal(set, &cluster->state->active) || hash_equal(set, &cluster->running) ||
           (cluster->saving.is_under_way && hash_equal(set, &cluster->saving.active));
}

static bool is_proposed(const Cluster *cluster, const Hash *set)
{
    for (guint i = 0; i < cluster->peers->len; i++) {
        const Peer *peer = cluster->peers->pdata[i];
        if (peer->heard.attempt && hash_equal(&peer->heard.proposal, set))
            return true;
    }
    return push_is_running(cluster) && hash_equal(&cluster->push->set, set);
}

bool cluster_needs_set(const Cluster *cluster, const Hash *set)
{
    const GPtrArray *pushes = cluster_ledger(cluster)->pushes;
    g_autoptr(GHashTable) recent = digest_table_new(NULL);
    for (guint i = 0; i < pushes->len && g_hash_table_size(recent) < SETS_KEPT; i++)
        g_hash_table_add(recent, &((Record *)pushes->pdata[i])->says.rules);
    return g_hash_table_contains(recent, set) || hash_equal(set, &cluster->spare) ||
           is_for_use(cluster, set) || find_needed_set(cluster, set);
}

bool cluster_is_loading(const Cluster *cluster)
{
    const NeededSet *needed = find_needed_set(cluster, goal(cluster));
    bool is_being_recorded =
        is_ready(needed) && !hash_equal(&cluster->running, goal(cluster)) && !cluster->saving.error;
    return hash_is_set(goal(cluster)) && (!needed || needed->phase < SET_READY || is_being_recorded);
}

static void advance(Cluster *cluster, NeededSet *needed)
{
    if (needed->phase == SET_FAILED && is_for_use(cluster, &needed->hash) &&
        now_ms(cluster) >= needed->due_ms)
        needed->phase = SET_WANTED;
    if (needed->phase == SET_FETCHING)
        fetch_tick(cluster, needed);
    if (needed->phase != SET_WANTED)
        return;
    g_autoptr(GBytes) stored = cluster->host->read_set(cluster->context, &needed->hash);
    g_array_set_size(needed->asked, 0);
    if (stored)
        needed_set_stage(cluster, needed, stored);
    else
        fetch_from_next_peer(cluster, needed);
}

/* A set is recorded before it runs, so that a restart never undoes what was reported. */
static void activate_recorded_set(Cluster *cluster)
{
    const Hash *recorded = &cluster->state->active;
    if (!hash_is_set(recorded) || hash_equal(&cluster->running, recorded) ||
        !is_ready(needed_set_for(cluster, recorded)))
        return;
    cluster->running = *recorded;
    cluster->host->activate(cluster->context, recorded);
}

static void report_active(Cluster *cluster)
{
    const NeededSet *recorded = find_needed_set(cluster, &cluster->state->active);
    if (hash_is_set(&cluster->running) || (recorded && recorded->phase == SET_FAILED)) {
        cluster->has_news |= !hash_equal(&cluster->own.active, &cluster->running);
        cluster->own.active = cluster->running;
    }
}

void needed_sets_tick(Cluster *cluster)
{
    NeededSet *wanted = hash_is_set(goal(cluster)) ? needed_set_for(cluster, goal(cluster)) : NULL;
    /* After a restart, the set that was in use serves until a newer one is ready. */
    activate_recorded_set(cluster);
    saving_tick(cluster, is_ready(wanted) ? &wanted->hash : &cluster->state->active);
    report_active(cluster);
    if (cluster->lacks_spare && is_ready(needed_set_for(cluster, &cluster->spare)))
        cluster->lacks_spare = false;

    for (guint i = cluster->needed_sets->len; i-- > 0;) {
        NeededSet *needed = cluster->needed_sets->pdata[i];
        Hash set = needed->hash;
        if (is_for_use(cluster, &set) || is_proposed(cluster, &set)) {
            advance(cluster, needed);
        } else if (needed->phase != SET_COMPILING) {
            g_ptr_array_remove_index(cluster->needed_sets, i);
            cluster->host->discard(cluster->context, &set);
        }
    }
}
