/*
 * A link carries frames, over mutual TLS or over the control socket. It belongs to the thread that runs its
 * event loop. Handlers run only from that loop, never from within a call made on the link.
 *
 * Nothing here blocks or fails on the spot: whatever ends a link is told once, through `closed`.
 */
#pragma once

#include <event2/event.h>

#include "net/identity.h"
#include "net/throttle.h"
#include "proto/frame.h"

typedef struct Link Link;

typedef enum {
    LINK_LOST,    /* the other end or the network went away */
    LINK_REFUSED, /* the other end said goodbye, and why */
    LINK_BAD_TLS, /* this and the rest are faults of the other end */
    LINK_STALLED,
    LINK_BAD_VERSION,
    LINK_MISPLACED_FRAME,
    LINK_OVERSIZED_FRAME,
    LINK_CLOGGED, /* it does not read what it is sent */
} LinkEnd;

typedef struct {
    /* Optional. The handshake is done, or the link has reached its new loop after link_hand_over(). */
    void (*ready)(Link *link, void *context);
    /*
     * Optional. Lends room for the body of a frame that has passed its size cap, until `frame` or `closed` is
     * called or the link is closed. NULL leaves it to the link.
     */
    uint8_t *(*place)(Link *link, const FrameHeader *header, void *context);
    /* A whole frame. Unless it was placed, the body is valid only during the call. */
    void (*frame)(Link *link, const FrameHeader *header, Bytes body, void *context);
    /* The link is freed when this returns. `reason` is safe to print. */
    void (*closed)(Link *link, LinkEnd end, const char *reason, void *context);
} LinkHandlers;

typedef enum { LINK_DIALLED, LINK_ACCEPTED } LinkSide;

/* Each takes over a connected socket. A TLS link starts as CHANNEL_GREETING. */
Link *link_new_tls(struct event_base *loop, int fd, const Identity *identity, LinkSide side,
                   const LinkHandlers *handlers, void *context);
Link *link_new_local(struct event_base *loop, int fd, const LinkHandlers *handlers, void *context);

/*
 * Sends what the socket will take at once, with a goodbye if there is a `reason`, and frees the link. Every
 * borrowed buffer is released before it returns, and no handler is called again. A handler may call it.
 */
void link_close(Link *link, const char *reason);

/* Gives the link to a new owner, on any thread's loop. Nobody may touch it until `ready` is called there. */
void link_hand_over(Link *link, struct event_base *loop, const LinkHandlers *handlers, void *context);

void link_set_channel(Link *link, Channel channel);
/* From now on it sends no faster than `throttle` allows, which must outlive it. */
void link_set_throttle(Link *link, Throttle *throttle);
/* Ends the link as LINK_STALLED after this long, unless 0 is set first. */
void link_set_deadline(Link *link, unsigned ms);
/* Of a TLS link that is ready. */
const PublicKey *link_peer_key(const Link *link);

/* Of a work link: the microseconds of this thread that it takes to encrypt and send a byte, or 0 so far. */
double link_write_pace(const Link *link);

/* Copied bytes that may wait on one link. A further frame ends it as LINK_CLOGGED. */
enum { LINK_MAX_BACKLOG = 32 << 20 };

void link_send(Link *link, FrameType type, uint64_t id, Bytes body);
/* The frame's body is a copy of `head`, then `tail` itself. `release(data)` is called exactly once. */
void link_send_borrowed(Link *link, FrameType type, uint64_t id, Bytes head, Bytes tail,
                        GDestroyNotify release, void *data);

/* On a local link: a FRAME_DESCRIPTOR with `fd`, which must stay open until the frame has been sent. */
void link_send_descriptor(Link *link, uint64_t id, Bytes body, int fd);
/* Within `frame`: the descriptor that came with it, now the caller's, or -1. */
int link_take_descriptor(Link *link);
