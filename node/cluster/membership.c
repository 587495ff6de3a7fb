/* The links: whom to dial and to admit, who is alive, and keeping ledgers alike. */
#include "node/cluster/fabric.h"

enum {
    HEARTBEAT_MS = 500,
    SUSPECT_AFTER_MS = 2500,
    DEAD_AFTER_MS = 4300,
    DIAL_FIRST_WAIT_MS = 100,
    DIAL_LONGEST_WAIT_MS = 3000,
    LINGER_MS = 15000, /* how long a link outlasts the need for it */
    SYNC_LONGEST_WAIT_FACTOR = 32,
    TELL_FOR_S = 7 * 24 * 3600,
    HELLO_MAX_PROOF = FRAME_MAX_GREETING - 128,
};

Peer *find_peer(const Cluster *cluster, const PublicKey *key)
{
    return g_hash_table_lookup(cluster->peers_by_key, key);
}

/* As of the last tick, which has allowed for any pause of this node's own. */
static Health peer_health(const Cluster *cluster, const Peer *peer)
{
    int64_t silence = cluster->ticked_ms - peer->heard_ms;
    if (silence >= DEAD_AFTER_MS)
        return HEALTH_DEAD;
    return silence >= SUSPECT_AFTER_MS || !peer->was_heard ? HEALTH_SUSPECT : HEALTH_ALIVE;
}

Sighting sighting_by_link(const Cluster *cluster, const Peer *peer)
{
    return (Sighting){ peer_health(cluster, peer),
                       peer->is_linked,
                       &peer->heard,
                       peer->last_error,
                       .is_heard = peer->is_linked,
                       .is_contact = peer->is_contact };
}

/* Greetings */

GBytes *cluster_hello(const Cluster *cluster, Purpose purpose)
{
    const Member *me = cluster_me(cluster);
    g_autoptr(GByteArray) proof = g_byte_array_new();
    if (me) {
        ledger_append_proof(cluster_ledger(cluster), me->grant, proof);
        ledger_append_proof(cluster_ledger(cluster), me->presence, proof);
    }
    Hello hello = { PROTOCOL_NEWEST, cluster_ledger(cluster)->cluster, purpose };
    if (proof->len <= HELLO_MAX_PROOF)
        hello.proof = bytes_of_array(proof);
    return fields_encode(hello_fields, &hello);
}

static bool refuse(Cluster *cluster, Refusal refusal, GError **error, const char *reason)
{
    cluster_count(cluster, refusal);
    return FAIL(error, "%s", reason);
}

bool cluster_admit(Cluster *cluster, const PublicKey *key, Bytes body, Purpose *purpose, GError **error)
{
    Hello hello = { 0 };
    if (!fields_decode(hello_fields, body, &hello) || hello.purpose > PURPOSE_WORK)
        return refuse(cluster, REFUSED_MALFORMED, error, "the hello is malformed");
    if (!member_is_current(cluster_me(cluster)))
        return refuse(cluster, REFUSED_STRANGER, error, "the node there is in no cluster");
    if (!hash_equal(&hello.cluster, &cluster_ledger(cluster)->cluster))
        return refuse(cluster, REFUSED_OTHER_CLUSTER, error, "the two nodes are in different clusters");
    if (!merge_records(cluster, hello.proof))
        return refuse(cluster, REFUSED_MALFORMED, error, "the hello has a malformed or forged record");

    const Member *member = ledger_member(cluster_ledger(cluster), key);
    if (!member || key_equal(key, &cluster->self.key) || !member_is_current(cluster_me(cluster)))
        return refuse(cluster, REFUSED_STRANGER, error, "the key is not a member's");
    if (!member_is_current(member))
        return refuse(cluster, REFUSED_FORMER_MEMBER, error,
                      member->removal ? "the key was removed from the cluster"
                                      : "the key has left the cluster");
    *purpose = hello.purpose;
    return true;
}

GBytes *cluster_dismissal(const Cluster *cluster, const PublicKey *key)
{
    const Ledger *ledger = cluster_ledger(cluster);
    const Member *member = ledger_member(ledger, key);
    if (!member || !member->removal)
        return NULL;
    g_autoptr(GByteArray) proof = g_byte_array_new();
    const Member *successor = ledger_member(ledger, &member->removal->says.successor);
    ledger_append_proof(ledger, successor ? successor->grant : NULL, proof);
    ledger_append_proof(ledger, member->removal, proof);
    return proof->len <= FRAME_MAX_GREETING ? g_bytes_new(proof->data, proof->len) : NULL;
}

/* Links */

#define NOT_NEEDED "the link was no longer needed"

/* What was known of a peer's reachability when it was last needed is too old to go by. */
static void add_contact(Cluster *cluster, Peer *peer)
{
    if (peer->is_contact)
        return;
    peer->is_contact = true;
    peer->is_unreachable = false;
    peer->dial_due_ms = peer->dial_wait_ms = 0;
    g_ptr_array_add(cluster->contacts, peer);
}

void peer_keep(Cluster *cluster, Peer *peer)
{
    peer->needed_until_ms = now_ms(cluster) + LINGER_MS;
    add_contact(cluster, peer);
}

static void back_off(const Cluster *cluster, Peer *peer)
{
    peer->dial_wait_ms = CLAMP(2 * peer->dial_wait_ms, DIAL_FIRST_WAIT_MS, DIAL_LONGEST_WAIT_MS);
    int64_t jitter = (int64_t)(random_number(cluster) % (peer->dial_wait_ms / 2));
    peer->dial_due_ms = now_ms(cluster) + peer->dial_wait_ms - jitter;
}

static void lose_link(const Cluster *cluster, Peer *peer, const char *reason)
{
    if (peer->is_linked) {
        peer->has_lost_link = true;
        peer->heard.attempt = 0; /* a proposal lasts only as long as the link that made it */
    }
    peer->is_linked = false;
    if (!strstr(reason, NOT_NEEDED))
        g_strlcpy(peer->last_error, reason, sizeof peer->last_error);
    back_off(cluster, peer);
}

void peer_hang_up(Cluster *cluster, Peer *peer, const char *reason)
{
    if (!peer->is_linked)
        return;
    lose_link(cluster, peer, reason);
    cluster->host->hang_up(cluster->context, &peer->key, reason);
}

void cluster_link_up(Cluster *cluster, const PublicKey *key)
{
    Peer *peer = find_peer(cluster, key);
    add_contact(cluster, peer);
    peer->is_linked = true;
    peer->heard.is_link_spare = false;
    peer->called_ms = 0;
    peer->is_dialling = peer->is_unreachable = false;
    peer->heard_ms = peer->beat_due_ms = peer->sync_due_ms = now_ms(cluster);
    peer->sync_wait_ms = 0;
    needed_sets_try_new_link(cluster);
}

void cluster_link_down(Cluster *cluster, const PublicKey *key, const char *reason)
{
    Peer *peer = find_peer(cluster, key);
    if (peer)
        lose_link(cluster, peer, reason);
}

void cluster_dial_failed(Cluster *cluster, const PublicKey *key, const char *reason, bool was_heard)
{
    Peer *peer = find_peer(cluster, key);
    if (!peer || !peer->is_dialling)
        return;
    peer->is_dialling = false;
    peer->is_unreachable = !peer->is_linked;
    peer->was_told |= was_heard;
    lose_link(cluster, peer, reason);
}

static void dismiss(Cluster *cluster, Peer *peer)
{
    g_autoptr(GBytes) dismissal = cluster_dismissal(cluster, &peer->key);
    if (dismissal)
        cluster->host->send(cluster->context, &peer->key, FRAME_DISMISSAL, bytes_of_block(dismissal));
    peer_hang_up(cluster, peer, "one of the two nodes is no longer a member");
}

/* A Peer is never freed before its Cluster, so a merge cannot pull one from under its caller. */
static void add_new_peers(Cluster *cluster)
{
    const Ledger *ledger = cluster_ledger(cluster);
    for (guint i = 0; i < ledger->members->len; i++) {
        const Member *member = ledger->members->pdata[i];
        if (!key_equal(&member->key, &cluster->self.key) && !find_peer(cluster, &member->key)) {
            Peer *peer = g_new(Peer, 1);
            *peer = (Peer){ .key = member->key, .heard_ms = now_ms(cluster), .not_dead_ms = now_ms(cluster) };
            g_ptr_array_add(cluster->peers, peer);
            g_hash_table_insert(cluster->peers_by_key, &peer->key, peer);
        }
    }
}

void membership_review(Cluster *cluster)
{
    const Ledger *ledger = cluster_ledger(cluster);
    cluster->own.digest = ledger_digest(ledger);
    cluster->own.decrees = ledger_decree_digest(ledger);
    needed_sets_review(cluster);
    cluster->own.push = ledger_top_push(ledger) ? ledger_top_push(ledger)->id : (Hash){ 0 };
    cluster->has_news = true;
    add_new_peers(cluster);
    for (guint i = 0; i < cluster->peers->len; i++) {
        Peer *peer = cluster->peers->pdata[i];
        bool both_are_members =
            member_is_current(cluster_me(cluster)) && member_is_current(ledger_member(ledger, &peer->key));
        if (both_are_members)
            peer->was_told = false;
        else if (peer->is_linked)
            dismiss(cluster, peer);
    }
}

static bool is_recent(const Cluster *cluster, const Record *record)
{
    return wall_s(cluster) < record->says.time + TELL_FOR_S;
}

/*
 * Besides members, a node dials those that it has yet to tell something: that it left, or that it removed
 * them. Two admins that removed each other would otherwise never find out.
 */
static bool wants_link(const Cluster *cluster, const Peer *peer, const Member *member)
{
    const Member *me = cluster_me(cluster);
    if (!me || me->removal || !member_address(member)[0])
        return false;
    if (!member_is_current(me))
        return member_is_current(member) && !peer->was_told && is_recent(cluster, me->presence);
    if (!member->removal)
        return member_is_current(member);
    const Claim *removal = &member->removal->says;
    return !peer->was_told && role_has(removal->role, RIGHT_GOVERN) &&
           key_equal(&removal->signer, &me->key) && bytes_are_zero(BYTES_OF(&removal->successor)) &&
           is_recent(cluster, member->removal);
}

bool cluster_departure_is_known(const Cluster *cluster)
{
    if (cluster_arrears(cluster).has_store)
        return cluster_arrears(cluster).unstored == 0;
    for (guint i = 0; i < cluster->peers->len; i++) {
        const Peer *peer = cluster->peers->pdata[i];
        if (peer->was_told && member_is_current(ledger_member(cluster_ledger(cluster), &peer->key)))
            return true;
    }
    return false;
}

static void dial_if_due(Cluster *cluster, Peer *peer)
{
    if (peer->is_dialling || cluster->ticked_ms < peer->dial_due_ms)
        return;
    const Member *member = ledger_member(cluster_ledger(cluster), &peer->key);
    peer->is_dialling = wants_link(cluster, peer, member);
    if (peer->is_dialling)
        cluster->host->dial(cluster->context, &peer->key, member_address(member));
}

/* Heartbeats */

/* A peer that keeps no decrees would be sent them for ever. */
static bool has_same_records(const Heartbeat *own, const Heartbeat *heard)
{
    return hash_equal(&heard->digest, &own->digest) &&
           (!hash_is_set(&heard->decrees) || hash_equal(&heard->decrees, &own->decrees));
}

static void sync_if_due(Cluster *cluster, Peer *peer)
{
    int64_t first_wait_ms = cluster->fabric->sync_wait_ms;
    if (has_same_records(&cluster->own, &peer->heard)) {
        peer->sync_wait_ms = first_wait_ms;
        peer->sync_due_ms = 0;
    } else if (peer->sync_due_ms == 0) {
        peer->sync_due_ms = now_ms(cluster) + peer->sync_wait_ms;
    } else if (now_ms(cluster) >= peer->sync_due_ms) {
        g_autoptr(GByteArray) list = g_byte_array_new();
        ledger_append_all(cluster_ledger(cluster), list);
        cluster->host->send(cluster->context, &peer->key, FRAME_RECORDS, bytes_of_array(list));
        peer->sync_wait_ms =
            CLAMP(2 * peer->sync_wait_ms, first_wait_ms, SYNC_LONGEST_WAIT_FACTOR * first_wait_ms);
        peer->sync_due_ms = now_ms(cluster) + peer->sync_wait_ms;
    }
}

void peer_hear(Cluster *cluster, Peer *peer, Heartbeat beat)
{
    if (beat.attempt && !member_has(ledger_member(cluster_ledger(cluster), &peer->key), RIGHT_PUSH)) {
        cluster_count(cluster, REFUSED_ROLE);
        beat.attempt = 0;
    }
    bool is_new_proposal = beat.attempt && beat.attempt != peer->heard.attempt;
    peer->heard = beat;
    if (is_new_proposal) {
        needed_set_renew(cluster, &beat.proposal, NULL);
        cluster->has_news = true;
    }
}

bool receive_heartbeat(Cluster *cluster, Peer *peer, Bytes body)
{
    Heartbeat beat = { 0 };
    if (!fields_decode(heartbeat_fields, body, &beat))
        return false;
    peer_hear(cluster, peer, beat);
    peer->dial_wait_ms = 0;
    sync_if_due(cluster, peer);
    return true;
}

static void beat_if_due(Cluster *cluster, Peer *peer)
{
    if (!cluster->has_news && cluster->ticked_ms < peer->beat_due_ms)
        return;
    Heartbeat beat = cluster->own;
    beat.is_link_spare = cluster->ticked_ms >= peer->needed_until_ms;
    needed_sets_answer(cluster, peer, &beat);
    send_message(cluster, peer, FRAME_HEARTBEAT, heartbeat_fields, &beat);
    peer->beat_due_ms = cluster->ticked_ms + HEARTBEAT_MS;
}

static void tend(Cluster *cluster, Peer *peer)
{
    bool is_needed = cluster->ticked_ms < peer->needed_until_ms;
    if (!peer->is_linked) {
        if (is_needed)
            dial_if_due(cluster, peer);
        peer->is_contact = is_needed || peer->is_dialling;
    } else if (peer_health(cluster, peer) == HEALTH_DEAD) {
        peer->is_unreachable = true;
        peer_hang_up(cluster, peer, "the heartbeats stopped");
    } else if (!is_needed && peer->heard.is_link_spare) {
        peer_hang_up(cluster, peer, NOT_NEEDED);
    } else {
        beat_if_due(cluster, peer);
    }
}

void membership_tick(Cluster *cluster)
{
    for (guint i = 0; i < cluster->contacts->len;) {
        Peer *peer = cluster->contacts->pdata[i];
        tend(cluster, peer);
        if (peer->is_contact)
            i++;
        else
            g_ptr_array_remove_index(cluster->contacts, i);
    }
    cluster->has_news = false;
}
