#include "node/peers/peers.h"

#include "node/peers/roster.h"
#include "node/peers/serving_end.h"
#include "node/shard/settings.h"

/* One TLS link moves what a core can encrypt and send, which is about what two cores can read and copy. */
enum { CORES_PER_LINK = 2, MAX_LINKS = 8, MAX_LINK_THREADS = 16, MIN_CREDITS = 4, MAX_CREDITS = 16 };

typedef struct {
    PeerTally *tally;
    Origin *origin;
    Sender *sender; /* while our work may go there */
    Roster *roster;
} Peer;

struct Peers {
    PeerService service;
    PeerTotals totals;
    Switchboard *board;
    Roster roster;
    bool sends_shards;
    GTree *by_name; /* of Peer */
    char **send_to;
    char *magic_file;
    unsigned links_per_peer;
};

static Peer *peer_new(Peers *peers, const char *name)
{
    Peer *peer = g_new0(Peer, 1);
    peer->tally = peer_tally_new(name, &peers->totals);
    peer->roster = &peers->roster;
    peer->origin = origin_new(&peers->service, peer->tally);
    return peer;
}

static void start_sending(Peers *peers, Peer *peer)
{
    peer->sender = sender_new(peers->service.dispatcher, peer->tally);
    roster_add(peer->roster, peer->sender);
}

static void stop_sending(Peer *peer)
{
    roster_remove(peer->roster, peer->sender);
    g_clear_pointer(&peer->sender, sender_retire);
}

static void peer_free(void *data)
{
    Peer *peer = data;
    stop_sending(peer);
    origin_close_ends(peer->origin);
    origin_unref(peer->origin);
    tally_unref(peer->tally);
    g_free(peer);
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

static GTree *peer_table_new(void)
{
    return g_tree_new_full(compare_names, NULL, NULL, peer_free);
}

Peers *peers_new(Dispatcher *dispatcher, const PeersSettings *settings)
{
    unsigned threads = MAX(settings->threads, 1);
    Peers *peers = g_new0(Peers, 1);
    peers->service.dispatcher = dispatcher;
    peers->service.crew = crew_new(dispatcher, threads);
    peers->service.threads = threads;
    peers->service.shard_memcap = settings->shard_memcap;
    peers->service.dialect = shard_dialect();
    peers->service.matcher = settings->matcher;
    peers->service.matcher.magic_file = peers->magic_file = g_strdup(settings->matcher.magic_file);
    g_mutex_init(&peers->service.lock);
    peers->board = switchboard_new(MIN(threads, MAX_LINK_THREADS));
    roster_init(&peers->roster);
    peers->sends_shards = settings->sends_shards;
    peers->by_name = peer_table_new();
    peers->send_to = g_strdupv((char **)settings->send_to);
    peers->links_per_peer = CLAMP(threads / CORES_PER_LINK, 1, MAX_LINKS);
    return peers;
}

void peers_free(Peers *peers)
{
    g_tree_unref(peers->by_name);
    roster_clear(&peers->roster);
    switchboard_free(peers->board);
    crew_free(peers->service.crew);
    peers_set_active(peers, NULL);
    g_mutex_clear(&peers->service.lock);
    g_strfreev(peers->send_to);
    g_free(peers->magic_file);
    g_free(peers);
}

Helpers *peers_helpers(Peers *peers)
{
    return &peers->roster.helpers;
}

static bool may_send_to(const Peers *peers, const PeerInfo *member)
{
    return member->serves && (peers->sends_shards || dispatcher_uses_peers(peers->service.dispatcher)) &&
           (!peers->send_to || g_strv_contains((const char *const *)peers->send_to, member->name));
}

void peers_update(Peers *peers, const PeerInfo *members, size_t count, bool serving)
{
    unsigned credits = serving ? CLAMP(peers->service.threads + 2, MIN_CREDITS, MAX_CREDITS) : 0;
    bool credits_change = atomic_exchange(&peers->service.credits, credits) != credits;

    g_autoptr(GTree) former = g_steal_pointer(&peers->by_name);
    peers->by_name = peer_table_new();
    for (const PeerInfo *member = members; member < members + count; member++) {
        if (g_tree_lookup(peers->by_name, member->name))
            continue;
        Peer *peer = g_tree_lookup(former, member->name);
        g_tree_steal(former, member->name);
        peer = peer ? peer : peer_new(peers, member->name);
        g_tree_insert(peers->by_name, peer->tally->name, peer);

        if (!may_send_to(peers, member))
            stop_sending(peer);
        else if (!peer->sender)
            start_sending(peers, peer);
        if (credits_change)
            origin_wake_ends(peer->origin);
    }
}

unsigned peers_links_missing(Peers *peers, const char *name)
{
    const Peer *peer = g_tree_lookup(peers->by_name, name);
    unsigned count = peer && peer->sender ? sender_link_count(peer->sender) : peers->links_per_peer;
    return count < peers->links_per_peer ? peers->links_per_peer - count : 0;
}

void peers_dial_failed(Peers *peers, const char *name, const char *reason)
{
    const Peer *peer = g_tree_lookup(peers->by_name, name);
    if (peer)
        tally_note_error(peer->tally, reason);
}

void peers_adopt(Peers *peers, const char *name, Link *link, bool dialled)
{
    const Peer *peer = g_tree_lookup(peers->by_name, name);
    if (peer && dialled)
        peer->tally->is_incompatible = false; /* it may be back with another release */
    if (peer && !dialled)
        serving_end_start(peer->origin, peers->board, link);
    else if (peer && peer->sender)
        sender_adopt(peer->sender, peers->board, link);
    else
        link_close(link, "no work link is wanted now");
}

void peers_set_active(Peers *peers, Binding *binding)
{
    g_mutex_lock(&peers->service.lock);
    g_autoptr(Binding) former G_GNUC_UNUSED = peers->service.active;
    peers->service.active = binding ? binding_ref(binding) : NULL;
    g_mutex_unlock(&peers->service.lock);
}

PeersStatus peers_status(Peers *peers)
{
    PeersStatus status = {
        .batches_served = peers->totals.batches_served,
        .bytes_served = peers->totals.bytes_served,
        .refused = peers->totals.refused,
        .queued = peers->totals.queued,
        .peers = g_array_new(FALSE, FALSE, sizeof(PeerStatus)),
    };
    for (GTreeNode *node = g_tree_node_first(peers->by_name); node; node = g_tree_node_next(node)) {
        const Peer *peer = g_tree_node_value(node);
        PeerStatus entry = tally_status(peer->tally);
        if (peer->sender)
            sender_describe(peer->sender, &entry);
        g_array_append_val(status.peers, entry);
    }
    return status;
}
