/* Fetching a rule set from a peer, in chunks small enough that a heartbeat never waits long behind them. */
#include "node/cluster/fabric.h"

enum { CHUNK_SIZE = 128 << 10, WINDOW = 8 * CHUNK_SIZE, STALL_MS = 4000 };

/* A source upstream is given a moment to learn of the set, and longer once it is getting it. */
enum { ASK_AGAIN_MS = 200, SHORTEST_WAIT_MS = 3000, LONGEST_WAIT_MS = 120 * 1000 };

bool was_asked(const NeededSet *needed, const Peer *peer)
{
    for (guint i = 0; i < needed->asked->len; i++)
        if (key_equal(&g_array_index(needed->asked, PublicKey, i), &peer->key))
            return true;
    return false;
}

static Peer *source_of(const Cluster *cluster, const NeededSet *needed)
{
    return find_peer(cluster, &g_array_index(needed->asked, PublicKey, needed->asked->len - 1));
}

/* A peer that says it has the set, or else any other. The search starts at random, to spread the load. */
Peer *linked_source(Cluster *cluster, const NeededSet *needed)
{
    Peer *fallback = NULL;
    guint start = (guint)random_number(cluster) / 2;
    for (guint i = 0; i < cluster->contacts->len; i++) {
        Peer *peer = cluster->contacts->pdata[(start + i) % cluster->contacts->len];
        if (!peer->is_linked || was_asked(needed, peer))
            continue;
        if (hash_equal(&peer->heard.active, &needed->hash) ||
            hash_equal(&peer->heard.proposal, &needed->hash))
            return peer;
        fallback = peer;
    }
    return fallback;
}

static void request_up_to(Cluster *cluster, NeededSet *needed, uint64_t end)
{
    for (; needed->requested < end; needed->requested += CHUNK_SIZE)
        send_message(cluster, source_of(cluster, needed), FRAME_FETCH, chunk_fields,
                     &(SetChunk){ .set = needed->hash, .offset = needed->requested });
    needed->due_ms = now_ms(cluster) + STALL_MS;
}

static GBytes *take_received(NeededSet *needed)
{
    GBytes *received = g_byte_array_free_to_bytes(needed->received);
    needed->received = g_byte_array_new();
    needed->requested = 0;
    return received;
}

void fetch_from_next_peer(Cluster *cluster, NeededSet *needed)
{
    needed->is_source_upstream = false;
    const Peer *source = cluster->fabric->choose_source(cluster, needed);
    g_bytes_unref(take_received(needed));
    if (!source) {
        needed_set_fail(cluster, needed, "no node that can be reached has the set");
        return;
    }
    needed->phase = SET_FETCHING;
    g_array_append_val(needed->asked, source->key);
    needed->asked_ms = needed->ask_due_ms = now_ms(cluster);
    if (cluster_reach(cluster, &source->key) == REACH_LINKED)
        request_up_to(cluster, needed, 1);
}

void fetch_tick(Cluster *cluster, NeededSet *needed)
{
    Reach reach = cluster_reach(cluster, &source_of(cluster, needed)->key);
    bool has_begun = needed->requested > 0;
    if (has_begun && reach != REACH_LINKED) {
        g_array_set_size(needed->asked, needed->asked->len - 1); /* it may be asked again over a new link */
        fetch_from_next_peer(cluster, needed);
    } else if (has_begun ? now_ms(cluster) >= needed->due_ms : reach == REACH_FAILED) {
        fetch_from_next_peer(cluster, needed);
    } else if (reach == REACH_LINKED && !has_begun && now_ms(cluster) >= needed->ask_due_ms) {
        request_up_to(cluster, needed, 1);
    }
}

bool receive_fetch(Cluster *cluster, Peer *peer, Bytes body)
{
    SetChunk chunk = { 0 };
    if (!fields_decode(chunk_fields, body, &chunk))
        return false;
    g_autoptr(GBytes) stored = cluster->host->read_set(cluster->context, &chunk.set);
    Bytes whole = stored ? bytes_of_block(stored) : BYTES("");
    const NeededSet *own = find_needed_set(cluster, &chunk.set);
    chunk.total = whole.length;
    chunk.is_coming = !stored && own && own->phase < SET_READY;
    chunk.data = bytes_head(bytes_after(whole, chunk.offset), CHUNK_SIZE);
    cluster->sets_sent += stored && chunk.offset == 0;
    send_message(cluster, peer, FRAME_CHUNK, chunk_fields, &chunk);
    return true;
}

static void wait_or_move_on(Cluster *cluster, NeededSet *needed, const SetChunk *refusal)
{
    int64_t patience_ms = refusal->is_coming ? LONGEST_WAIT_MS : SHORTEST_WAIT_MS;
    if (!needed->is_source_upstream || now_ms(cluster) - needed->asked_ms >= patience_ms) {
        fetch_from_next_peer(cluster, needed);
        return;
    }
    g_bytes_unref(take_received(needed));
    needed->ask_due_ms = now_ms(cluster) + ASK_AGAIN_MS;
}

bool receive_chunk(Cluster *cluster, Peer *peer, Bytes body)
{
    SetChunk chunk = { 0 };
    if (!fields_decode(chunk_fields, body, &chunk) || chunk.total > BUNDLE_MAX_SIZE)
        return false;
    NeededSet *needed = find_needed_set(cluster, &chunk.set);
    if (!needed || needed->phase != SET_FETCHING || source_of(cluster, needed) != peer ||
        chunk.offset != needed->received->len)
        return true;
    if (chunk.offset >= chunk.total) {
        wait_or_move_on(cluster, needed, &chunk);
        return true;
    }
    if (chunk.data.length != MIN(CHUNK_SIZE, chunk.total - chunk.offset))
        return false;
    g_byte_array_append(needed->received, chunk.data.at, chunk.data.length);
    if (needed->received->len < chunk.total) {
        request_up_to(cluster, needed, MIN(chunk.total, needed->received->len + WINDOW));
    } else {
        g_autoptr(GBytes) source = take_received(needed);
        needed_set_stage(cluster, needed, source);
    }
    return true;
}

uint64_t cluster_sets_sent(const Cluster *cluster)
{
    return cluster->sets_sent;
}
