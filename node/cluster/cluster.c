/* The machine's life, its inputs, and what it shows. */
#include "node/cluster/fabric.h"
#include "node/cluster/recovery.h"

static const char *const refusal_names[REFUSAL_COUNT] = {
    [REFUSED_TOKEN] = "bad_token",
    [REFUSED_STRANGER] = "stranger",
    [REFUSED_FORMER_MEMBER] = "former_member",
    [REFUSED_OTHER_CLUSTER] = "other_cluster",
    [REFUSED_FORGED_RECORD] = "forged_record",
    [REFUSED_ROLLBACK] = "rolled_back_record",
    [REFUSED_MALFORMED] = "malformed_frame",
    [REFUSED_ROLE] = "beyond_role",
    [REFUSED_VERSION] = "unknown_version",
    [REFUSED_OVERSIZED] = "oversized_frame",
    [REFUSED_TLS] = "bad_tls",
    [REFUSED_STALLED] = "stalled_handshake",
    [REFUSED_CLOGGED] = "never_reads",
    [REFUSED_CROWDED] = "too_many_handshakes",
};

int64_t now_ms(const Cluster *cluster)
{
    return cluster->host->now(cluster->context).steady_ms;
}

uint64_t wall_s(const Cluster *cluster)
{
    return cluster->host->now(cluster->context).wall_s;
}

uint64_t random_number(const Cluster *cluster)
{
    uint64_t number;
    cluster->host->random(cluster->context, &number, sizeof number);
    return number;
}

void send_message(const Cluster *cluster, const Peer *peer, FrameType type, const Field *schema,
                  const void *body)
{
    g_autoptr(GBytes) encoded = fields_encode(schema, body);
    cluster->host->send(cluster->context, &peer->key, type, bytes_of_block(encoded));
}

Cluster *cluster_new(const Self *self, State *state, const ClusterHost *host, void *context)
{
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){
        .host = host,
        .context = context,
        .fabric = &full_mesh,
        .self = *self,
        .state = state,
        .own = { .active = state->active,
                 .topics = 1 << TOPIC_TRIAL | 1 << TOPIC_OVERRIDE,
                 .version = PICKET_VERSION },
        .peers = g_ptr_array_new_with_free_func(g_free),
        .peers_by_key = digest_table_new(NULL),
        .contacts = g_ptr_array_new(),
        .holdings = g_ptr_array_new_with_free_func(holding_free),
    };
    cluster->ticked_ms = cluster->chores_due_ms = now_ms(cluster);
    membership_review(cluster);
    return cluster;
}

void cluster_free(Cluster *cluster)
{
    if (!cluster)
        return;
    cluster->fabric->free(cluster);
    push_free(cluster->push);
    g_ptr_array_unref(cluster->contacts);
    g_hash_table_unref(cluster->peers_by_key);
    g_ptr_array_unref(cluster->holdings);
    g_ptr_array_unref(cluster->peers);
    state_free(cluster->state);
    g_free(cluster->saving.error);
    g_free(cluster);
}

void cluster_set_vitals(Cluster *cluster, const Vitals *vitals)
{
    cluster->own.vitals = *vitals;
}

void cluster_set_mismatches(Cluster *cluster, unsigned count)
{
    cluster->own.mismatches = count;
}

/* While this node was paused or starved it could not listen, so that silence is held against nobody. */
static void excuse_own_pause(Cluster *cluster)
{
    enum { PAUSE_MS = 1000 };
    int64_t now = now_ms(cluster), last_tick = cluster->ticked_ms;
    cluster->ticked_ms = now;
    if (now - last_tick < PAUSE_MS)
        return;
    for (guint i = 0; i < cluster->contacts->len; i++) {
        Peer *peer = cluster->contacts->pdata[i];
        peer->heard_ms = MIN(now, peer->heard_ms + now - last_tick);
    }
    if (push_is_running(cluster))
        cluster->push->started_ms += now - last_tick;
}

void cluster_tick(Cluster *cluster)
{
    excuse_own_pause(cluster);
    cluster->fabric->receive(cluster);
    do_chores(cluster);
    take_roll_call(cluster);
    push_tick(cluster);
    holdings_tick(cluster);
    cluster->fabric->transmit(cluster);
    membership_tick(cluster);
}

Reach cluster_reach(Cluster *cluster, const PublicKey *key)
{
    Peer *peer = find_peer(cluster, key);
    return peer ? cluster->fabric->reach(cluster, peer) : REACH_FAILED;
}

void cluster_seek_workers(Cluster *cluster)
{
    cluster->fabric->seek_workers(cluster);
}

GArray *cluster_contacts(const Cluster *cluster)
{
    GArray *keys = g_array_sized_new(false, false, sizeof(PublicKey), cluster->contacts->len);
    for (guint i = 0; i < cluster->contacts->len; i++)
        g_array_append_val(keys, ((const Peer *)cluster->contacts->pdata[i])->key);
    return keys;
}

void cluster_catch_up(Cluster *cluster, bool on_members)
{
    cluster->fabric->catch_up(cluster, on_members);
}

bool cluster_takes_changes(const Cluster *cluster, GError **error)
{
    return cluster->fabric->takes_changes(cluster, error);
}

Arrears cluster_arrears(const Cluster *cluster)
{
    return cluster->fabric->arrears(cluster);
}

static bool receive_records(Cluster *cluster, G_GNUC_UNUSED Peer *peer, Bytes body)
{
    return merge_records(cluster, body);
}

bool cluster_receive(Cluster *cluster, const PublicKey *key, FrameType type, Bytes body)
{
    static bool (*const receivers[UINT8_MAX + 1])(Cluster *, Peer *, Bytes) = {
        [FRAME_DISMISSAL] = receive_records, [FRAME_HEARTBEAT] = receive_heartbeat,
        [FRAME_RECORDS] = receive_records,   [FRAME_FETCH] = receive_fetch,
        [FRAME_CHUNK] = receive_chunk,
    };
    Peer *peer = find_peer(cluster, key);
    if (!peer || !receivers[type])
        return true;
    if (peer->is_linked) {
        peer->heard_ms = now_ms(cluster);
        peer->was_heard = true;
    }
    if (receivers[type](cluster, peer, body))
        return true;
    cluster_count(cluster, REFUSED_MALFORMED);
    g_autofree char *reason = g_strdup_printf("a %s frame was malformed or forged", frame_type_name(type));
    peer_hang_up(cluster, peer, reason);
    return false;
}

void cluster_count(Cluster *cluster, Refusal refusal)
{
    cluster->refusals[refusal]++;
}

uint64_t cluster_refusals(const Cluster *cluster, Refusal refusal)
{
    return cluster->refusals[refusal];
}

const char *refusal_name(Refusal refusal)
{
    return refusal_names[refusal];
}

const Self *cluster_self(const Cluster *cluster)
{
    return &cluster->self;
}

const State *cluster_state(const Cluster *cluster)
{
    return cluster->state;
}

const Ledger *cluster_ledger(const Cluster *cluster)
{
    return cluster->state->ledger;
}

const Member *cluster_me(const Cluster *cluster)
{
    return ledger_member(cluster_ledger(cluster), &cluster->self.key);
}

Sighting cluster_sighting(const Cluster *cluster, const PublicKey *key)
{
    static const Heartbeat silence;
    const Peer *peer = find_peer(cluster, key);
    if (peer)
        return cluster->fabric->sight(cluster, peer);
    if (key_equal(key, &cluster->self.key))
        return (Sighting){ HEALTH_ALIVE, true, &cluster->own, "", .is_heard = true };
    return (Sighting){ HEALTH_DEAD, false, &silence, "" };
}

static void warn_about_admins(const Cluster *cluster, unsigned count, GPtrArray *warnings)
{
    bool can_recover = ledger_has_recovery_key(cluster_ledger(cluster));
    if (count == 0)
        g_ptr_array_add(warnings,
                        g_strconcat("no admin is left, so nothing can change: ",
                                    can_recover ? "run `picketctl recover FILE`" : "found a new cluster",
                                    NULL));
    else if (count == 1 && !can_recover)
        g_ptr_array_add(warnings, g_strdup("there is one admin and no recovery key: run `picketctl "
                                           "recovery-key FILE` on it, or make a second admin"));
}

static void warn_about_members(const Cluster *cluster, GPtrArray *warnings)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned admins = 0;
    for (guint i = 0; i < members->len; i++) {
        const Member *member = members->pdata[i];
        admins += member_has(member, RIGHT_GOVERN);
        if (member_is_current(member) && !g_hash_table_add(names, (char *)member_name(member)))
            g_ptr_array_add(warnings,
                            g_strdup_printf("two members are called %s: remove one by its key, which "
                                            "`picketctl --json members` shows",
                                            member_name(member)));
    }
    warn_about_admins(cluster, admins, warnings);
    if (cluster->is_split)
        g_ptr_array_add(
            warnings, g_strdup("the cluster has split in two, because admins removed or demoted each other: "
                               "choose one side, and have the nodes of the other leave and join it"));
}

GPtrArray *cluster_warnings(const Cluster *cluster)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    if (member_is_current(cluster_me(cluster)))
        warn_about_members(cluster, warnings);
    cluster->fabric->warn(cluster, warnings);
    if (cluster->saving.error)
        g_ptr_array_add(warnings, g_strdup_printf("changes are not on disk yet: %s", cluster->saving.error));
    const Holding *wanted = find_holding(cluster, &cluster->assigned);
    if (wanted && wanted->objection[0])
        g_ptr_array_add(warnings, g_strdup_printf("rule set %.12s: %s", hash_text(&wanted->hash).text,
                                                  wanted->objection));
    return warnings;
}
