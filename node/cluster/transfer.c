/* Fetching a rule set from a peer, in chunks small enough that a heartbeat never waits long behind them. */
#include "node/cluster/fabric.h"

enum { CHUNK_SIZE = 128 << 10, WINDOW = 8 * CHUNK_SIZE, STALL_MS = 4000 };

/* A source upstream is given a moment to learn of the set, and longer once it is getting it. */
enum { ASK_AGAIN_MS = 200, SHORTEST_WAIT_MS = 3000, LONGEST_WAIT_MS = 120 * 1000 };

bool was_asked(const Holding *holding, const Peer *peer)
{
    for (guint i = 0; i < holding->asked->len; i++)
        if (key_equal(&g_array_index(holding->asked, PublicKey, i), &peer->key))
            return true;
    return false;
}

static Peer *source_of(const Cluster *cluster, const Holding *holding)
{
    return find_peer(cluster, &g_array_index(holding->asked, PublicKey, holding->asked->len - 1));
}

/* A peer that says it has the set, or else any other. The search starts at random, to spread the load. */
Peer *linked_source(Cluster *cluster, const Holding *holding)
{
    Peer *fallback = NULL;
    guint start = (guint)random_number(cluster) / 2;
    for (guint i = 0; i < cluster->contacts->len; i++) {
        Peer *peer = cluster->contacts->pdata[(start + i) % cluster->contacts->len];
        if (!peer->is_linked || was_asked(holding, peer))
            continue;
        if (hash_equal(&peer->heard.active, &holding->hash) ||
            hash_equal(&peer->heard.proposal, &holding->hash))
            return peer;
        fallback = peer;
    }
    return fallback;
}

static void request_up_to(Cluster *cluster, Holding *holding, uint64_t end)
{
    for (; holding->requested < end; holding->requested += CHUNK_SIZE)
        send_message(cluster, source_of(cluster, holding), FRAME_FETCH, chunk_fields,
                     &(SetChunk){ .set = holding->hash, .offset = holding->requested });
    holding->due_ms = now_ms(cluster) + STALL_MS;
}

static GBytes *take_received(Holding *holding)
{
    GBytes *received = g_byte_array_free_to_bytes(holding->received);
    holding->received = g_byte_array_new();
    holding->requested = 0;
    return received;
}

void fetch_from_next_peer(Cluster *cluster, Holding *holding)
{
    holding->is_source_upstream = false;
    const Peer *source = cluster->fabric->choose_source(cluster, holding);
    g_bytes_unref(take_received(holding));
    if (!source) {
        holding_fail(cluster, holding, "no node that can be reached has the set");
        return;
    }
    holding->phase = SET_FETCHING;
    g_array_append_val(holding->asked, source->key);
    holding->asked_ms = holding->ask_due_ms = now_ms(cluster);
    if (cluster_reach(cluster, &source->key) == REACH_LINKED)
        request_up_to(cluster, holding, 1);
}

void fetch_tick(Cluster *cluster, Holding *holding)
{
    Reach reach = cluster_reach(cluster, &source_of(cluster, holding)->key);
    bool has_begun = holding->requested > 0;
    if (has_begun && reach != REACH_LINKED) {
        g_array_set_size(holding->asked, holding->asked->len - 1); /* it may be asked again over a new link */
        fetch_from_next_peer(cluster, holding);
    } else if (has_begun ? now_ms(cluster) >= holding->due_ms : reach == REACH_FAILED) {
        fetch_from_next_peer(cluster, holding);
    } else if (reach == REACH_LINKED && !has_begun && now_ms(cluster) >= holding->ask_due_ms) {
        request_up_to(cluster, holding, 1);
    }
}

bool receive_fetch(Cluster *cluster, Peer *peer, Bytes body)
{
    SetChunk chunk = { 0 };
    if (!fields_decode(chunk_fields, body, &chunk))
        return false;
    g_autoptr(GBytes) stored = cluster->host->read_set(cluster->context, &chunk.set);
    Bytes whole = stored ? bytes_of_block(stored) : BYTES("");
    const Holding *own = find_holding(cluster, &chunk.set);
    chunk.total = whole.length;
    chunk.is_coming = !stored && own && own->phase < SET_READY;
    chunk.data = bytes_head(bytes_after(whole, chunk.offset), CHUNK_SIZE);
    cluster->sets_sent += stored && chunk.offset == 0;
    send_message(cluster, peer, FRAME_CHUNK, chunk_fields, &chunk);
    return true;
}

static void wait_or_move_on(Cluster *cluster, Holding *holding, const SetChunk *refusal)
{
    int64_t patience_ms = refusal->is_coming ? LONGEST_WAIT_MS : SHORTEST_WAIT_MS;
    if (!holding->is_source_upstream || now_ms(cluster) - holding->asked_ms >= patience_ms) {
        fetch_from_next_peer(cluster, holding);
        return;
    }
    g_bytes_unref(take_received(holding));
    holding->ask_due_ms = now_ms(cluster) + ASK_AGAIN_MS;
}

bool receive_chunk(Cluster *cluster, Peer *peer, Bytes body)
{
    SetChunk chunk = { 0 };
    if (!fields_decode(chunk_fields, body, &chunk) || chunk.total > BUNDLE_MAX_SIZE)
        return false;
    Holding *holding = find_holding(cluster, &chunk.set);
    if (!holding || holding->phase != SET_FETCHING || source_of(cluster, holding) != peer ||
        chunk.offset != holding->received->len)
        return true;
    if (chunk.offset >= chunk.total) {
        wait_or_move_on(cluster, holding, &chunk);
        return true;
    }
    if (chunk.data.length != MIN(CHUNK_SIZE, chunk.total - chunk.offset))
        return false;
    g_byte_array_append(holding->received, chunk.data.at, chunk.data.length);
    if (holding->received->len < chunk.total) {
        request_up_to(cluster, holding, MIN(chunk.total, holding->received->len + WINDOW));
    } else {
        g_autoptr(GBytes) source = take_received(holding);
        holding_stage(cluster, holding, source);
    }
    return true;
}

uint64_t cluster_sets_sent(const Cluster *cluster)
{
    return cluster->sets_sent;
}
