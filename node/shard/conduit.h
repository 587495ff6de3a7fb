/*
 * The two queues between a lane of a scan and one worker on a peer: frames of packets out, results in. The
 * lane holds one end, and a link's thread the other. Counted, and safe to use from any thread.
 */
#pragma once

#include "gpu/dispatch/dispatcher.h"

/* What a lane waits on. Each of its conduits rings it when there is news. Counted. */
typedef struct Bell Bell;

Bell *bell_new(void);
void bell_unref(Bell *bell);
void bell_ring(Bell *bell);
/* Returns at once if it was rung since the last wait. */
void bell_wait(Bell *bell, int64_t limit_us);

typedef struct Conduit Conduit;

/* A frame of packets. Whoever takes it calls conduit_free_load() when it is written or dropped. */
typedef struct {
    PoolBuffer *buffer;
    size_t size;
    Conduit *conduit;
} PacketFrame;

typedef struct {
    GBytes *body;
    int64_t arrived_us;
} Arrived;

/* The link's end. `wake` says that there is a load or the conduit has closed. */
typedef struct {
    void (*wake)(void *context);
    GDestroyNotify release;
    void *context;
} Courier;

Conduit *conduit_new(Bell *bell, Courier courier);
Conduit *conduit_ref(Conduit *conduit);
void conduit_unref(Conduit *conduit);

/* From either end. The first call counts. `fault` is a literal that says what the peer did wrong, or NULL. */
void conduit_close(Conduit *conduit, const char *fault);
bool conduit_is_closed(const Conduit *conduit);
const char *conduit_fault(const Conduit *conduit);

/* For the lane. A load starts empty, with room for PACKETS_MAX_SIZE. */
PacketFrame *conduit_new_load(Conduit *conduit);
void conduit_send(Conduit *conduit, PacketFrame *load);
/* The oldest result, or NULL. */
Arrived *conduit_take_result(Conduit *conduit);
void arrived_free(Arrived *arrived);

/* For the link. The oldest load, or NULL. */
PacketFrame *conduit_take_load(Conduit *conduit);
void conduit_free_load(PacketFrame *load);
/* Takes the body. A conduit whose results pile up closes. */
void conduit_put_result(Conduit *conduit, GBytes *body);
