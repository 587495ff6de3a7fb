/* The machine's life, its inputs, and what it shows. */
#include "node/cluster/fabric.h"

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
        .needed_sets = g_ptr_array_new_with_free_func(needed_set_free),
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
    g_ptr_array_unref(cluster->needed_sets);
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
    needed_sets_tick(cluster);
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
