#include "tests/bench/wire.h"

#include <sys/socket.h>
#include <unistd.h>

#include "net/loop.h"
#include "net/socket.h"

enum { NAME_SIZE = 16, MAX_PEERS = 8, CONNECT_LIMIT_MS = 5000 };

WireOrigin wire_origin_new(const Bench *bench, Dispatcher *dispatcher, unsigned threads, unsigned peer_count)
{
    const Config *config = bench->config;
    const LoadedRules *rules = &bench->rules;
    Peers *peers = peers_new(dispatcher, &(PeersSettings){ .threads = threads, .sends_shards = true });
    char names[MAX_PEERS][NAME_SIZE];
    PeerInfo members[MAX_PEERS];
    for (unsigned i = 0; i < peer_count; i++) {
        g_snprintf(names[i], NAME_SIZE, "%u", i);
        members[i] = (PeerInfo){ names[i], .serves = true };
    }
    peers_update(peers, members, peer_count, false);
    return (WireOrigin){ dispatcher, peers,
                         binding_new(rules->source, &config->rules, &config->matcher, rules->ruleset,
                                     rules->matcher) };
}

void wire_origin_clear(WireOrigin *origin)
{
    peers_free(origin->peers);
    dispatcher_free(origin->dispatcher);
    binding_unref(origin->binding);
}

static void on_ready(Link *link, void *ready)
{
    link_set_channel(link, CHANNEL_WORK);
    *(Link **)ready = link;
}

static void on_closed(G_GNUC_UNUSED Link *link, G_GNUC_UNUSED LinkEnd end, const char *reason,
                      G_GNUC_UNUSED void *context)
{
    g_error("a link ended in its handshake: %s", reason);
}

/* Indexed by LinkSide. */
static void shake_hands(struct event_base *loop, Link *ends[2])
{
    static const LinkHandlers handlers = { .ready = on_ready, .closed = on_closed };
    GError *error = NULL;
    g_autoptr(Identity) identity = identity_generate();
    int listener = socket_listen("127.0.0.1:0", &error);
    require(listener >= 0, &error);
    g_autofree char *address = socket_reachable_address(listener, "127.0.0.1:0");
    int dialled = socket_connect(address, CONNECT_LIMIT_MS, -1, &error);
    require(dialled >= 0, &error);
    int fds[] = { [LINK_DIALLED] = dialled, [LINK_ACCEPTED] = accept4(listener, NULL, NULL, SOCK_CLOEXEC) };
    close(listener);
    for (LinkSide side = LINK_DIALLED; side <= LINK_ACCEPTED; side++) {
        socket_tune(fds[side]);
        link_new_tls(loop, fds[side], identity, side, &handlers, (void *)&ends[side]);
    }
    while (!ends[LINK_DIALLED] || !ends[LINK_ACCEPTED])
        event_base_loop(loop, EVLOOP_ONCE);
}

unsigned wire_connect(WireOrigin *origin, unsigned peer, WireServer *serve, void *context)
{
    g_autofree char *name = g_strdup_printf("%u", peer);
    struct event_base *loop = loop_new();
    unsigned count = peers_links_missing(origin->peers, name);
    for (unsigned i = 0; i < count; i++) {
        Link *ends[2] = { NULL };
        shake_hands(loop, ends);
        peers_adopt(origin->peers, name, ends[LINK_DIALLED], true);
        serve(context, ends[LINK_ACCEPTED]);
    }
    event_base_free(loop);
    return count;
}
