/* This node's beacon: its heartbeat, signed, and kept in etcd under a lease. It is written when it changes.
 */
#include "node/cluster/fleet/parts.h"

enum {
    SHORTEST_VITALS_MS = 5000,
    VITALS_MS_PER_MEMBER = 50, /* a fleet of any size writes them 20 times a second at most */
    REWRITE_MS = 600 * 1000,   /* in case somebody has deleted it */
};

const Field beacon_fields[] = {
    FIELD(1, BYTES, BeaconBody, heartbeats),
    FIELD(2, BYTES, BeaconBody, calls),
    { 0 },
};

struct Beacon {
    Lease *lease;
    GBytes *body;  /* the last that was set, or NULL */
    Vitals vitals; /* as they are in it */
    bool is_notice, has_calls, is_put_out;
    int64_t vitals_due_ms, rewrite_due_ms;
    unsigned full_listings;
};

Beacon *beacon_new(const Fleet *fleet)
{
    Beacon *beacon = g_new(Beacon, 1);
    *beacon = (Beacon){ .lease = lease_new(fleet->gateway, fleet->settings.lease_s) };
    return beacon;
}

void beacon_free(Beacon *beacon)
{
    lease_free(beacon->lease);
    g_bytes_unref(beacon->body);
    g_free(beacon);
}

static void append_heartbeat(GByteArray *list, const Heartbeat *beat)
{
    g_autoptr(GBytes) encoded = fields_encode(heartbeat_fields, beat);
    list_append(list, bytes_of_block(encoded));
}

/* The digest is left out, or each new record would have every node write its beacon. */
static GBytes *compose(const Cluster *cluster, Beacon *beacon)
{
    g_autoptr(GByteArray) heartbeats = g_byte_array_new();
    g_autoptr(GByteArray) calls = g_byte_array_new();
    Heartbeat own = cluster->own;
    own.digest = (Hash){ 0 };
    own.vitals = beacon->vitals;
    append_heartbeat(heartbeats, &own);
    for (guint i = 0; i < cluster->peers->len; i++) {
        const Peer *peer = cluster->peers->pdata[i];
        if (peer->called_ms && cluster->ticked_ms - peer->called_ms < CALL_MS)
            g_byte_array_append(calls, peer->key.bytes, sizeof peer->key);
        if (!peer->heard.attempt)
            continue;
        Heartbeat answer = own;
        needed_sets_answer(cluster, peer, &answer);
        if (answer.answered)
            append_heartbeat(heartbeats, &answer);
    }
    beacon->has_calls = calls->len > 0;
    return fields_encode(beacon_fields, &(BeaconBody){ bytes_of_array(heartbeats), bytes_of_array(calls) });
}

static bool has_changed(const Cluster *cluster, Beacon *beacon)
{
    g_autoptr(GBytes) body = compose(cluster, beacon);
    return !beacon->body || !g_bytes_equal(body, beacon->body);
}

static void set_key(const Cluster *cluster, const char *folder, GBytes *value)
{
    g_autofree char *name = name_in(folder, cluster->self.key.bytes);
    g_autofree char *key = g_strconcat(cluster->fleet->prefix, name, NULL);
    lease_set(cluster->fleet->beacon->lease, key, value);
}

static void renew(const Cluster *cluster, Beacon *beacon)
{
    beacon->vitals = cluster->own.vitals;
    g_bytes_unref(beacon->body);
    beacon->body = compose(cluster, beacon);
    beacon->is_notice = cluster->own.attempt || beacon->has_calls;
    Claim claim = { .kind = RECORD_BEACON, .body = bytes_of_block(beacon->body) };
    g_autoptr(Record) record = sign_claim(cluster, cluster_ledger(cluster), claim);
    set_key(cluster, ALIVE, record->encoded);
    set_key(cluster, SHARED NOTICES, beacon->is_notice ? record->encoded : NULL);
}

/* Every node reads a notice, so that is not written for its vitals alone. */
static void keep_up_to_date(const Cluster *cluster, Beacon *beacon)
{
    bool vitals_are_due = cluster->ticked_ms >= beacon->vitals_due_ms;
    if (vitals_are_due) {
        int64_t period_ms = (int64_t)cluster->peers->len * VITALS_MS_PER_MEMBER;
        beacon->vitals_due_ms = cluster->ticked_ms + MAX(period_ms, SHORTEST_VITALS_MS);
    }
    if ((vitals_are_due && !beacon->is_notice) || !beacon->vitals.engine[0])
        beacon->vitals = cluster->own.vitals;
    if ((vitals_are_due || cluster->has_news || beacon->has_calls) && has_changed(cluster, beacon))
        renew(cluster, beacon);
}

/* A snapshot that was restored may hold this lease, with an older beacon. */
static void rewrite_if_due(const Cluster *cluster, Beacon *beacon)
{
    unsigned full_listings = mirror_status(cluster->fleet->shared)->full_listings;
    if (full_listings == beacon->full_listings && cluster->ticked_ms < beacon->rewrite_due_ms)
        return;
    beacon->full_listings = full_listings;
    beacon->rewrite_due_ms = cluster->ticked_ms + REWRITE_MS;
    lease_write_again(beacon->lease);
}

void beacon_step(Cluster *cluster)
{
    Beacon *beacon = cluster->fleet->beacon;
    if (member_is_current(cluster_me(cluster)) && !beacon->is_put_out && !intake_is_trespassing(cluster)) {
        keep_up_to_date(cluster, beacon);
        rewrite_if_due(cluster, beacon);
    } else {
        lease_give_up(beacon->lease);
        g_clear_pointer(&beacon->body, g_bytes_unref);
    }
    lease_step(beacon->lease, now_ms(cluster));
}

void beacon_write_again(Beacon *beacon)
{
    beacon->rewrite_due_ms = 0;
}

bool beacon_put_out(Beacon *beacon)
{
    beacon->is_put_out = true;
    return lease_give_up(beacon->lease);
}

const char *beacon_failure(const Beacon *beacon)
{
    return lease_failure(beacon->lease);
}
