/*
 * The rate at which an origin can read and send: a scan that hands all its shards to peers that take no time
 * over them. The origin has a quarter of the cores, as one of four nodes would, and the peers have the
 * others.
 */
#include <sched.h>
#include <stdio.h>

#include "gpu/dispatch/engines.h"
#include "node/peers/endpoint.h"
#include "node/shard/packets.h"
#include "node/shard/results.h"
#include "node/shard/settings.h"
#include "proto/work.h"
#include "tests/bench/wire.h"

enum { NODES = 4 };

typedef struct {
    Switchboard *board;
    PeerTally *tally;
    unsigned threads;
    cpu_set_t near, far; /* the origin's cores, and theirs */
} Sinks;

typedef struct {
    Endpoint endpoint;
    CreditMessage credit; /* zeroed once it is sent */
    uint8_t *body;
} Sink;

static uint8_t *place(Endpoint *endpoint, const FrameHeader *header)
{
    return header->type == FRAME_PACKETS ? ((Sink *)endpoint)->body : NULL;
}

static void frame(Endpoint *endpoint, const FrameHeader *header, Bytes body)
{
    if (header->type == FRAME_BIND)
        link_send(endpoint->link, FRAME_BOUND, header->id, BYTES(""));
    if (header->type != FRAME_PACKETS)
        return;
    PacketReader reader = { 0 };
    g_assert_null(packet_reader_begin(&reader, body));
    g_autoptr(GByteArray) result = g_byte_array_new();
    result_put_head(result, &(ResultHead){ reader.head.is_last ? POSITION_LAST : reader.head.reached, true });
    link_send(endpoint->link, FRAME_RESULT, header->id, bytes_of_array(result));
}

static void pump(Endpoint *endpoint)
{
    Sink *sink = (Sink *)endpoint;
    if (sink->credit.credits == 0)
        return;
    g_autoptr(GBytes) body = fields_encode(credit_schema, &sink->credit);
    link_send(endpoint->link, FRAME_CREDIT, 0, bytes_of_block(body));
    sink->credit.credits = 0;
}

static void ended(G_GNUC_UNUSED Endpoint *endpoint)
{
}

static void clear(Endpoint *endpoint)
{
    g_free(((Sink *)endpoint)->body);
}

/* A thread keeps the cores of the one that starts it. */
static void move_to(const cpu_set_t *cores)
{
    sched_setaffinity(0, sizeof *cores, cores);
}

static void serve(void *context, Link *link)
{
    static const EndpointKind kind = { place, frame, pump, ended, clear };
    Sinks *sinks = context;
    move_to(&sinks->far);
    Sink *sink = endpoint_new(sizeof *sink, &kind, sinks->board, sinks->tally);
    move_to(&sinks->near);
    sink->credit = (CreditMessage){ 1, shard_dialect(), sinks->threads };
    sink->body = g_malloc(PACKETS_MAX_SIZE);
    endpoint_start(&sink->endpoint, link);
}

static void divide_cores(const cpu_set_t *all, Sinks *sinks)
{
    sinks->threads = MAX(CPU_COUNT(all) / NODES, 1);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, all))
            CPU_SET(core, (unsigned)CPU_COUNT(&sinks->near) < sinks->threads ? &sinks->near : &sinks->far);
}

void time_sending_shards(Bench *bench)
{
    cpu_set_t all;
    sched_getaffinity(0, sizeof all, &all);
    PeerTotals totals = { 0 };
    Sinks sinks = { switchboard_new(CPU_COUNT(&all)), peer_tally_new("origin", &totals) };
    divide_cores(&all, &sinks);
    move_to(&sinks.near);
    WireOrigin origin = wire_origin_new(bench, dispatcher_new_bare(ENGINE_CPU), sinks.threads, NODES - 1);
    for (unsigned peer = 0; peer < NODES - 1; peer++)
        wire_connect(&origin, peer, serve, &sinks);

    g_autofree ScanSettings *settings = g_memdup2(&bench->config->scan, sizeof *settings);
    settings->threads = sinks.threads;
    settings->shards = SHARDS_ALL;
    ScanJob job = { settings, .dispatcher = origin.dispatcher, .binding = origin.binding,
                    .helpers = peers_helpers(origin.peers) };
    time_scan(bench, job); /* brings the file into the page cache, and opens TCP's windows */
    ScanResult result = time_scan(bench, job);
    g_assert_cmpuint(result.shards.local, ==, 0);
    printf("\nShards to three peers that only decrypt them, over loopback TLS\n");
    g_autofree char *what = g_strdup_printf("read, deal and send; cores: %u", sinks.threads);
    print_rate(what, (double)result.counters.of[COUNT_BYTES], result.seconds);

    wire_origin_clear(&origin);
    switchboard_free(sinks.board);
    tally_unref(sinks.tally);
    move_to(&all);
}
