/*
 * The beacons of others. If every node watched every beacon, etcd's work would grow with the square of the
 * fleet. So only those that may push do so all the time, and any other while somebody is asking it.
 */
#include "node/cluster/fleet/parts.h"

enum { LINGER_MS = 30000 };

struct Census {
    Mirror *alive; /* NULL while it is not wanted */
    int64_t wanted_until_ms;
    GHashTable *noted;     /* the keys, in hex, whose beacon or notice has changed */
    GHashTable *strangers; /* those of them that the ledger did not know */
};

Census *census_new(void)
{
    Census *census = g_new(Census, 1);
    *census = (Census){
        .noted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .strangers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return census;
}

void census_free(Census *census)
{
    g_clear_pointer(&census->alive, mirror_free);
    g_hash_table_unref(census->noted);
    g_hash_table_unref(census->strangers);
    g_free(census);
}

void census_note(Census *census, const char *key)
{
    g_hash_table_add(census->noted, g_strdup(key));
}

static gboolean note_again(void *key, G_GNUC_UNUSED void *same, void *census)
{
    census_note(census, key);
    return true;
}

void census_ledger_changed(Census *census)
{
    g_hash_table_foreach_remove(census->strangers, note_again, census);
}

/* Reading a beacon */

static void answer_call(Cluster *cluster, Peer *peer, Bytes calls)
{
    for (; calls.length > 0; calls = bytes_after(calls, sizeof(PublicKey))) {
        if (bytes_start_with(calls, BYTES_OF(&cluster->self.key))) {
            peer_keep(cluster, peer);
            peer->dial_due_ms = 0;
        }
    }
}

/* The one that answers this node's proposal, or else the first. */
static Heartbeat heartbeat_for(const Cluster *cluster, Bytes list)
{
    Heartbeat chosen = { 0 };
    for (Cursor cursor = cursor_over(list); cursor.left > 0;) {
        bool is_first = cursor.left == list.length;
        Heartbeat beat = { 0 };
        if (fields_decode(heartbeat_fields, cursor_counted(&cursor, 4), &beat) &&
            (is_first || beat.answered == cluster->own.attempt))
            chosen = beat;
    }
    return chosen;
}

/* Fails unless the peer has signed it, for this cluster. A link's heartbeats are fresher, and go first. */
static bool read_beacon(Cluster *cluster, Peer *peer, GBytes *value)
{
    g_autoptr(Record) record = record_decode(bytes_of_block(value));
    BeaconBody body = { 0 };
    if (!record || record->says.kind != RECORD_BEACON || !key_equal(&record->says.signer, &peer->key) ||
        !hash_equal(&record->says.cluster, &cluster_ledger(cluster)->cluster) ||
        !record_is_genuine(record, cluster->host->verify) ||
        !fields_decode(beacon_fields, record->says.body, &body))
        return false;
    answer_call(cluster, peer, body.calls);
    if (!peer->is_linked)
        peer_hear(cluster, peer, heartbeat_for(cluster, body.heartbeats));
    return true;
}

static const MirrorEntry *find_beacon(const Fleet *fleet, const char *key)
{
    g_autofree char *notice = g_strconcat(NOTICES, key, NULL);
    const MirrorEntry *entry = mirror_find(fleet->shared, notice);
    return entry || !fleet->census->alive ? entry : mirror_find(fleet->census->alive, key);
}

static void look_at(Cluster *cluster, Peer *peer)
{
    g_autofree char *key = name_in("", peer->key.bytes);
    const MirrorEntry *entry = find_beacon(cluster->fleet, key);
    const Member *member = ledger_member(cluster_ledger(cluster), &peer->key);
    peer->has_lost_link = false;
    peer->has_beacon = entry && member_is_current(member) && read_beacon(cluster, peer, entry->value);
    if (entry && member_is_current(member) && !peer->has_beacon) {
        cluster_count(cluster, REFUSED_FORGED_RECORD);
        audit(cluster, "ignored a forged beacon of %s in etcd", member_name(member));
    }
    if (!peer->has_beacon && !peer->is_linked && peer->heard.attempt) {
        peer->heard.attempt = 0;
        cluster->has_news = true;
    }
}

static gboolean look_at_noted(void *key, G_GNUC_UNUSED void *same, void *context)
{
    Cluster *cluster = context;
    Hash digits;
    Peer *peer = hash_parse(key, &digits) ? g_hash_table_lookup(cluster->peers_by_key, &digits) : NULL;
    if (peer)
        look_at(cluster, peer);
    else if (find_beacon(cluster->fleet, key))
        g_hash_table_add(cluster->fleet->census->strangers, g_strdup(key));
    else
        g_hash_table_remove(cluster->fleet->census->strangers, key);
    return true;
}

/* Following the members */

static void on_alive_changed(void *census, const char *key, G_GNUC_UNUSED const MirrorEntry *entry)
{
    census_note(census, key);
}

static void follow(Cluster *cluster, bool is_wanted)
{
    Fleet *fleet = cluster->fleet;
    if (is_wanted && !fleet->census->alive) {
        g_autofree char *prefix = g_strconcat(fleet->prefix, ALIVE, NULL);
        fleet->census->alive = mirror_new(fleet->gateway, prefix, on_alive_changed, fleet->census);
    } else if (!is_wanted && fleet->census->alive) {
        g_clear_pointer(&fleet->census->alive, mirror_free);
        for (guint i = 0; i < cluster->peers->len; i++)
            ((Peer *)cluster->peers->pdata[i])->has_beacon = false;
    }
}

void census_take(Cluster *cluster)
{
    Census *census = cluster->fleet->census;
    census->wanted_until_ms = now_ms(cluster) + LINGER_MS;
    follow(cluster, true);
    if (!mirror_status(census->alive)->is_current)
        mirror_refresh(census->alive);
}

void census_step(Cluster *cluster)
{
    Census *census = cluster->fleet->census;
    follow(cluster, member_has(cluster_me(cluster), RIGHT_PUSH) || now_ms(cluster) < census->wanted_until_ms);
    if (census->alive)
        mirror_step(census->alive, now_ms(cluster));
    g_hash_table_foreach_remove(census->noted, look_at_noted, cluster);
    for (guint i = 0; i < cluster->contacts->len; i++)
        if (((const Peer *)cluster->contacts->pdata[i])->has_lost_link)
            look_at(cluster, cluster->contacts->pdata[i]);
}

bool census_is_behind(const Census *census)
{
    return census->alive && !mirror_status(census->alive)->is_current;
}

/* Whether what it says of a lease can still be gone by. A short break in the watch changes nothing. */
static bool is_fresh(const Cluster *cluster)
{
    const Mirror *alive = cluster->fleet->census->alive;
    const MirrorStatus *status = alive ? mirror_status(alive) : NULL;
    int64_t lease_ms = (int64_t)cluster->fleet->settings.lease_s * 1000;
    return status && status->full_listings > 0 && !intake_is_trespassing(cluster) &&
           (!status->retry.failure[0] || cluster->ticked_ms - status->retry.since_ms < lease_ms);
}

/* With no link and no census, only a dial that fails tells that a member is down. */
Sighting census_sight(const Cluster *cluster, const Peer *peer)
{
    Sighting seen = sighting_by_link(cluster, peer);
    seen.is_helper = cluster->ticked_ms < peer->helper_until_ms && !peer->is_unreachable;
    if (peer->is_linked && peer->was_heard)
        return seen;
    if (!is_fresh(cluster)) {
        seen.is_out_of_sight = !peer->is_linked;
        if (seen.health == HEALTH_DEAD && !(peer->is_contact && peer->is_unreachable))
            seen.health = HEALTH_SUSPECT;
    } else if (peer->has_beacon) {
        seen.is_heard = true;
        seen.health = HEALTH_ALIVE;
    }
    return seen;
}
