/* The rule sets that this node needs: getting each one ready, and activating the right one. */
#include "node/cluster/machine.h"

enum { RETRY_FIRST_WAIT_MS = 500, RETRY_LONGEST_WAIT_MS = 16000, SETS_KEPT = 5 };

void holding_free(void *data)
{
    Holding *holding = data;
    g_array_unref(holding->asked);
    g_byte_array_unref(holding->received);
    g_free(holding);
}

Holding *find_holding(const Cluster *cluster, const Hash *set)
{
    for (guint i = 0; i < cluster->holdings->len; i++)
        if (hash_equal(&((const Holding *)cluster->holdings->pdata[i])->hash, set))
            return cluster->holdings->pdata[i];
    return NULL;
}

static bool is_ready(const Holding *holding)
{
    return holding && holding->phase == SET_READY;
}

static Holding *holding_for(Cluster *cluster, const Hash *set)
{
    Holding *holding = find_holding(cluster, set);
    if (!holding) {
        holding = g_new(Holding, 1);
        *holding = (Holding){
            .hash = *set,
            .asked = g_array_new(false, false, sizeof(PublicKey)),
            .received = g_byte_array_new(),
        };
        g_ptr_array_add(cluster->holdings, holding);
    }
    return holding;
}

void holding_stage(Cluster *cluster, Holding *holding, GBytes *source)
{
    holding->phase = SET_COMPILING;
    cluster->host->stage(cluster->context, &holding->hash, source);
}

void holding_fail(Cluster *cluster, Holding *holding, const char *objection)
{
    holding->phase = SET_FAILED;
    g_strlcpy(holding->objection, objection, sizeof holding->objection);
    holding->retry_wait_ms = CLAMP(2 * holding->retry_wait_ms, RETRY_FIRST_WAIT_MS, RETRY_LONGEST_WAIT_MS);
    holding->due_ms = now_ms(cluster) + holding->retry_wait_ms;
    cluster->has_news = true;
}

void holding_renew(Cluster *cluster, const Hash *set, GBytes *source)
{
    Holding *holding = holding_for(cluster, set);
    if (holding->phase == SET_FAILED)
        holding->phase = SET_WANTED;
    if (source && holding->phase < SET_COMPILING)
        holding_stage(cluster, holding, source);
}

void holdings_try_new_link(Cluster *cluster)
{
    for (guint i = 0; i < cluster->holdings->len; i++) {
        Holding *holding = cluster->holdings->pdata[i];
        if (holding->phase == SET_FAILED)
            holding->due_ms = 0;
    }
}

void cluster_staged(Cluster *cluster, const Hash *set, const Staging *staging)
{
    Holding *holding = find_holding(cluster, set);
    if (!holding || holding->phase != SET_COMPILING)
        return;
    if (!staging->is_usable) {
        holding_fail(cluster, holding, staging->objection);
        return;
    }
    holding->phase = SET_READY;
    holding->rule_count = staging->rule_count;
    g_strlcpy(holding->objection, staging->objection ? staging->objection : "", sizeof holding->objection);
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

void holdings_answer(const Cluster *cluster, const Peer *peer, Heartbeat *beat)
{
    const Holding *holding = peer->heard.attempt ? find_holding(cluster, &peer->heard.proposal) : NULL;
    if (holding && holding->phase >= SET_READY) {
        beat->answered = peer->heard.attempt;
        g_strlcpy(beat->objection, holding->objection, sizeof beat->objection);
    }
}

/* During a trial every node stores both sets, so that one which needs either can catch up from any. */
void holdings_review(Cluster *cluster)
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
           is_for_use(cluster, set) || find_holding(cluster, set);
}

bool cluster_is_loading(const Cluster *cluster)
{
    const Holding *holding = find_holding(cluster, goal(cluster));
    bool is_being_recorded =
        is_ready(holding) && !hash_equal(&cluster->running, goal(cluster)) && !cluster->saving.error;
    return hash_is_set(goal(cluster)) && (!holding || holding->phase < SET_READY || is_being_recorded);
}

static void advance(Cluster *cluster, Holding *holding)
{
    if (holding->phase == SET_FAILED && is_for_use(cluster, &holding->hash) &&
        now_ms(cluster) >= holding->due_ms)
        holding->phase = SET_WANTED;
    if (holding->phase == SET_FETCHING)
        fetch_tick(cluster, holding);
    if (holding->phase != SET_WANTED)
        return;
    g_autoptr(GBytes) stored = cluster->host->read_set(cluster->context, &holding->hash);
    g_array_set_size(holding->asked, 0);
    if (stored)
        holding_stage(cluster, holding, stored);
    else
        fetch_from_next_peer(cluster, holding);
}

/* A set is recorded before it runs, so that a restart never undoes what was reported. */
static void activate_recorded_set(Cluster *cluster)
{
    const Hash *recorded = &cluster->state->active;
    if (!hash_is_set(recorded) || hash_equal(&cluster->running, recorded) ||
        !is_ready(holding_for(cluster, recorded)))
        return;
    cluster->running = *recorded;
    cluster->host->activate(cluster->context, recorded);
}

static void report_active(Cluster *cluster)
{
    const Holding *recorded = find_holding(cluster, &cluster->state->active);
    if (hash_is_set(&cluster->running) || (recorded && recorded->phase == SET_FAILED)) {
        cluster->has_news |= !hash_equal(&cluster->own.active, &cluster->running);
        cluster->own.active = cluster->running;
    }
}

void holdings_tick(Cluster *cluster)
{
    Holding *wanted = hash_is_set(goal(cluster)) ? holding_for(cluster, goal(cluster)) : NULL;
    /* After a restart, the set that was in use serves until a newer one is ready. */
    activate_recorded_set(cluster);
    saving_tick(cluster, is_ready(wanted) ? &wanted->hash : &cluster->state->active);
    report_active(cluster);
    if (cluster->lacks_spare && is_ready(holding_for(cluster, &cluster->spare)))
        cluster->lacks_spare = false;

    for (guint i = cluster->holdings->len; i-- > 0;) {
        Holding *holding = cluster->holdings->pdata[i];
        Hash set = holding->hash;
        if (is_for_use(cluster, &set) || is_proposed(cluster, &set)) {
            advance(cluster, holding);
        } else if (holding->phase != SET_COMPILING) {
            g_ptr_array_remove_index(cluster->holdings, i);
            cluster->host->discard(cluster->context, &set);
        }
    }
}
