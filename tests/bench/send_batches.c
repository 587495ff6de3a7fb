/* How fast an origin with no GPU has its batches matched by a peer, on that one's GPU if the host has one. */
#include <stdio.h>

#include "gpu/dispatch/engines.h"
#include "tests/bench/wire.h"

typedef struct {
    const Bench *bench;
    const WireOrigin *origin;
    unsigned first;
    double until, bytes;
    GThread *thread;
} Submitter;

/* As a worker does, but that a batch is copied where it would be built. */
static void *submit(void *data)
{
    Submitter *submitter = data;
    const Bench *bench = submitter->bench;
    Queue *queue = queue_new(submitter->origin->dispatcher, bench->rules.matcher, submitter->origin->binding);
    for (unsigned sent = submitter->first, answered = sent;
         answered < sent || seconds_now() < submitter->until;) {
        if (queue_is_full(queue) || seconds_now() >= submitter->until) {
            if (answered < sent)
                check_report(bench, answered++ % bench->batches->len, queue_collect(queue, true), "the peer");
            continue;
        }
        const BatchHeader *batch = bench->batches->pdata[sent++ % bench->batches->len];
        memcpy(queue_open(queue).buffer, batch, batch->size);
        queue_submit(queue);
        submitter->bytes += batch->size;
    }
    g_assert_cmpuint(queue_counts(queue).cpu, ==, 0);
    queue_free(queue);
    return NULL;
}

/* Returns the bytes that were matched. */
static double submit_for(const Bench *bench, const WireOrigin *origin, unsigned threads, double seconds)
{
    g_autofree Submitter *submitters = g_new(Submitter, threads);
    double until = seconds_now() + seconds, bytes = 0;
    for (unsigned i = 0; i < threads; i++) {
        submitters[i] = (Submitter){ bench, origin, i * bench->batches->len / threads, until };
        submitters[i].thread = g_thread_new("submitter", submit, &submitters[i]);
    }
    for (unsigned i = 0; i < threads; i++) {
        g_thread_join(submitters[i].thread);
        bytes += submitters[i].bytes;
    }
    return bytes;
}

static void serve(void *server, Link *link)
{
    peers_adopt(server, "origin", link, false);
}

void time_sending_batches(const Bench *bench)
{
    unsigned cores = g_get_num_processors(), submitters = MAX(cores / 2, 1);
    g_autoptr(Dispatcher) gpu = dispatcher_new(ENGINE_GPU, NULL);
    g_autoptr(Dispatcher) cpu = dispatcher_new(ENGINE_CPU, NULL);
    WireOrigin origin = wire_origin_new(bench, dispatcher_new_bare(ENGINE_PEERS), cores, 1);
    Peers *server = peers_new(gpu ? gpu : cpu, &(PeersSettings){ .threads = cores });
    peers_update(server, &(PeerInfo){ "origin" }, 1, true);
    peers_set_active(server, origin.binding);
    unsigned links = wire_connect(&origin, 0, serve, server);

    printf("\nBatches to a peer over loopback TLS, both ends on these %u cores\n", cores);
    submit_for(bench, &origin, submitters, 1); /* fills and pins the pools */
    double start = seconds_now(), bytes = submit_for(bench, &origin, submitters, 2);
    g_autofree char *what = g_strdup_printf("matched on its %s; links: %u", gpu ? "GPU" : "cores", links);
    print_rate(what, bytes, seconds_now() - start);
    wire_origin_clear(&origin);
    peers_free(server);
}
