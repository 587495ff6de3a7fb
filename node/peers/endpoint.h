/*
 * This node's end of a work link, on one of a few threads that carry nothing else. Other threads never touch
 * the link: they change what the endpoint should do, and wake it.
 */
#pragma once

#include "node/peers/tally.h"

/* The threads. Each starts with its first link. */
typedef struct Switchboard Switchboard;

Switchboard *switchboard_new(unsigned threads);
/* Waits for every endpoint to end, so each must have been asked to close. */
void switchboard_free(Switchboard *board);

typedef struct Endpoint Endpoint;

/* All but `clear` run on the endpoint's thread. */
typedef struct {
    /* See LinkHandlers. It may reject a frame by its header alone. */
    uint8_t *(*place)(Endpoint *endpoint, const FrameHeader *header);
    void (*frame)(Endpoint *endpoint, const FrameHeader *header, Bytes body);
    /* Does whatever is due: when the link is ready, after each frame and wake, and once a second. */
    void (*pump)(Endpoint *endpoint);
    /* The link is gone, and reads no borrowed buffer. */
    void (*ended)(Endpoint *endpoint);
    /* With the last reference. */
    void (*clear)(Endpoint *endpoint);
} EndpointKind;

/* The first member of a counted structure. */
struct Endpoint {
    const EndpointKind *kind;
    Switchboard *board;
    PeerTally *tally;
    Link *link;  /* NULL until it is ready, and after its end */
    GMutex lock; /* of the next two */
    struct event *alarm;
    const char *farewell;
};

/*
 * Returns `size` zeroed bytes that begin with an Endpoint. The one reference is dropped when its link ends.
 */
void *endpoint_new(size_t size, const EndpointKind *kind, Switchboard *board, PeerTally *tally);
void endpoint_start(Endpoint *endpoint, Link *link);
void *endpoint_ref(Endpoint *endpoint);
void endpoint_unref(Endpoint *endpoint);

/* These two are safe from any thread, also after the end. `farewell` is a literal. */
void endpoint_wake(Endpoint *endpoint);
void endpoint_close(Endpoint *endpoint, const char *farewell);

/* On its own thread: ends the link at once for a fault of the other end, which is told and counted. */
G_GNUC_PRINTF(2, 3) void endpoint_reject(Endpoint *endpoint, const char *format, ...);
