#include "net/link.h"

#include <openssl/ssl.h>

#include "net/log.h"
#include "net/loop.h"
#include "net/transport.h"
#include "proto/fields.h"

/* What one link may move before the others on its loop get their turn. */
enum { TURN_BYTES = 1 << 20, TURN_COST_OF_CALL = 1 << 10 };

enum { EFFORT_BYTES = 256 << 20 }; /* over about so many, the cost of writing is averaged */

/* A frame on its way out. */
typedef struct {
    Bytes unsent[2]; /* of `copy`, then of the borrowed tail */
    size_t cost;
    int descriptor;
    GDestroyNotify release;
    void *data;
    uint8_t copy[];
} Parcel;

/* A frame on its way in. The body is read straight to where it will be used. */
typedef struct {
    uint8_t prefix[FRAME_HEADER_SIZE];
    FrameHeader header;
    size_t received; /* of the prefix and the body together */
    bool is_skipped;
    uint8_t *body, *own_body;
} Arrival;

typedef struct {
    struct event_base *loop;
    const LinkHandlers *handlers;
    void *context;
} Owner;

struct Link {
    Transport transport;
    Channel channel;
    PublicKey peer_key;
    Owner owner, next_owner;
    struct event *readable, *writable, *deadline, *unthrottled;
    Throttle *throttle; /* or NULL */
    Arrival arrival;
    GQueue parcels;
    size_t backlog;
    struct {
        double bytes, cpu_us;
    } effort;          /* of writing lately */
    bool is_secured;   /* the handshake is done */
    bool is_announced; /* `ready` was called for this owner */
    bool is_mute;      /* a write failed. The input is still read to its end, which may say why */
    bool is_late;      /* the deadline has passed, but what has arrived meanwhile may still meet it */
    bool in_turn;      /* a handler may be running, so closing and handing over wait for the turn's end */
    bool is_closed;
    LinkEnd end;
    char *end_reason; /* set once the link is doomed */
};

static void on_event(evutil_socket_t fd, short what, void *data);

/* By way of a timer, which fires only after the loop has polled every other socket. */
static void wake(Link *link)
{
    timer_start(link->readable, 0);
}

G_GNUC_PRINTF(3, 4) static void doom(Link *link, LinkEnd end, const char *format, ...)
{
    if (link->end_reason)
        return;
    va_list arguments;
    va_start(arguments, format);
    link->end = end;
    link->end_reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    wake(link);
}

static bool goes_on(const Link *link)
{
    return !link->is_closed && !link->end_reason && !link->next_owner.loop;
}

/* Returns whether the operation was done. If not, the link waits for the socket or is doomed. */
static bool settle(Link *link, Io io)
{
    if (io.status == IO_WANTS_WRITE)
        event_add(link->writable, NULL);
    else if (io.status == IO_LOST)
        doom(link, LINK_LOST, "%s", io.reason);
    else if (io.status == IO_BAD_TLS)
        doom(link, LINK_BAD_TLS, "TLS failed: %s", io.reason);
    return io.status == IO_DONE;
}

/* Output */

static Parcel *enqueue(Link *link, FrameType type, uint64_t id, Bytes head, Bytes tail)
{
    size_t copied = FRAME_HEADER_SIZE + head.length;
    Parcel *parcel = g_malloc(sizeof *parcel + copied);
    *parcel = (Parcel){
        .unsent = { { parcel->copy, copied }, tail },
        .cost = sizeof *parcel + copied,
        .descriptor = -1,
    };
    FrameHeader header = { PROTOCOL_OLDEST, type, .length = head.length + tail.length, .id = id };
    frame_header_encode(&header, parcel->copy);
    if (head.length > 0)
        memcpy(parcel->copy + FRAME_HEADER_SIZE, head.at, head.length);
    g_queue_push_tail(&link->parcels, parcel);
    link->backlog += parcel->cost;
    wake(link);
    return parcel;
}

static void dequeue(Link *link)
{
    Parcel *parcel = g_queue_pop_head(&link->parcels);
    link->backlog -= parcel->cost;
    if (parcel->release)
        parcel->release(parcel->data);
    g_free(parcel);
}

static bool settle_write(Link *link, Io io)
{
    link->is_mute = io.status == IO_LOST;
    return !link->is_mute && settle(link, io);
}

static void on_unthrottled(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *link)
{
    wake(link);
}

static bool must_wait(Link *link)
{
    unsigned delay_ms = link->throttle ? throttle_delay_ms(link->throttle, g_get_monotonic_time()) : 0;
    if (delay_ms > 0)
        timer_start(link->unthrottled, delay_ms);
    return delay_ms > 0;
}

static Io write_some(Link *link, Bytes bytes, int descriptor)
{
    if (!link->throttle)
        return transport_write(&link->transport, bytes, descriptor);
    Io io = transport_write(&link->transport, bytes_head(bytes, THROTTLE_SLICE), descriptor);
    throttle_charge(link->throttle, io.count, g_get_monotonic_time());
    return io;
}

static void write_turn(Link *link)
{
    for (size_t moved = 0; link->parcels.length > 0 && !link->is_mute && !must_wait(link);) {
        Parcel *parcel = g_queue_peek_head(&link->parcels);
        Bytes *unsent = &parcel->unsent[parcel->unsent[0].length == 0];
        Io io = write_some(link, *unsent, parcel->descriptor);
        if (!settle_write(link, io))
            return;
        link->effort.bytes += (double)io.count;
        parcel->descriptor = -1;
        *unsent = bytes_after(*unsent, io.count);
        if (parcel->unsent[0].length + parcel->unsent[1].length == 0)
            dequeue(link);
        moved += io.count;
        if (moved >= TURN_BYTES) {
            event_add(link->writable, NULL);
            return;
        }
    }
    if (!link->is_mute)
        settle_write(link, transport_flush(&link->transport));
}

static double thread_time_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static void write_and_measure(Link *link)
{
    double start_us = thread_time_us();
    write_turn(link);
    link->effort.cpu_us += thread_time_us() - start_us;
    if (link->effort.bytes > EFFORT_BYTES) {
        link->effort.bytes /= 2;
        link->effort.cpu_us /= 2;
    }
}

static bool has_room(Link *link)
{
    if (link->backlog >= LINK_MAX_BACKLOG)
        doom(link, LINK_CLOGGED, "the other end does not read what it is sent");
    return !link->end_reason && !link->is_closed;
}

void link_send(Link *link, FrameType type, uint64_t id, Bytes body)
{
    if (has_room(link))
        enqueue(link, type, id, body, BYTES(""));
}

void link_send_borrowed(Link *link, FrameType type, uint64_t id, Bytes head, Bytes tail,
                        GDestroyNotify release, void *data)
{
    if (!has_room(link)) {
        release(data);
        return;
    }
    Parcel *parcel = enqueue(link, type, id, head, tail);
    parcel->release = release;
    parcel->data = data;
}

void link_send_descriptor(Link *link, uint64_t id, Bytes body, int fd)
{
    if (has_room(link))
        enqueue(link, FRAME_DESCRIPTOR, id, body, BYTES(""))->descriptor = fd;
}

/* Input */

static void find_room(Link *link)
{
    Arrival *arrival = &link->arrival;
    if (link->owner.handlers->place && arrival->header.type != FRAME_GOODBYE)
        arrival->body = link->owner.handlers->place(link, &arrival->header, link->owner.context);
    if (!arrival->body)
        arrival->body = arrival->own_body = g_try_malloc(arrival->header.length + 1);
    if (!arrival->body) {
        log_refusal("a link is closed, as there is no memory for a frame of %u bytes",
                    arrival->header.length);
        doom(link, LINK_LOST, "there is no memory for its frame");
    }
}

static void admit_header(Link *link)
{
    FrameHeader header = link->arrival.header = frame_header_decode(link->arrival.prefix);
    switch (frame_check(&header, link->channel)) {
    case FRAME_IS_GOOD:
        find_room(link);
        break;
    case FRAME_IS_UNKNOWN:
        link->arrival.is_skipped = true;
        break;
    case FRAME_HAS_BAD_VERSION:
        doom(link, LINK_BAD_VERSION, "protocol version %u is unknown to picket %s, which speaks %d to %d",
             header.version, PICKET_VERSION, PROTOCOL_OLDEST, PROTOCOL_NEWEST);
        break;
    case FRAME_IS_MISPLACED:
        doom(link, LINK_MISPLACED_FRAME, "a frame of type %u (%s) has no place on this link", header.type,
             frame_type_name(header.type));
        break;
    case FRAME_IS_OVERSIZED:
        doom(link, LINK_OVERSIZED_FRAME, "a %s frame of %u bytes is too large", frame_type_name(header.type),
             header.length);
        break;
    }
}

static void deliver(Link *link)
{
    Arrival arrival = link->arrival;
    Bytes body = { arrival.body, arrival.header.length };
    link->arrival = (Arrival){ 0 };
    if (arrival.is_skipped) {
        link_send(link, FRAME_REFUSAL, arrival.header.id,
                  BYTES("this release does not know that frame type"));
    } else if (arrival.header.type == FRAME_GOODBYE) {
        char reason[FRAME_MAX_TEXT];
        text_copy_printable(reason, sizeof reason, body);
        doom(link, LINK_REFUSED, "%s", reason);
    } else {
        link->owner.handlers->frame(link, &arrival.header, body, link->owner.context);
    }
    transport_drop_descriptor(&link->transport);
    g_free(arrival.own_body);
}

/*
 * Never reads past the frame's end, so a descriptor stays with its frame and the channel can change after it.
 */
static Io read_more(Link *link)
{
    Arrival *arrival = &link->arrival;
    if (arrival->received < FRAME_HEADER_SIZE)
        return transport_read(&link->transport, arrival->prefix + arrival->received,
                              FRAME_HEADER_SIZE - arrival->received);
    size_t filled = arrival->received - FRAME_HEADER_SIZE, missing = arrival->header.length - filled;
    if (!arrival->is_skipped)
        return transport_read(&link->transport, arrival->body + filled, missing);
    uint8_t waste[4096];
    return transport_read(&link->transport, waste, MIN(missing, sizeof waste));
}

static void read_turn(Link *link)
{
    Arrival *arrival = &link->arrival;
    for (size_t moved = 0; goes_on(link);) {
        if (moved >= TURN_BYTES) {
            wake(link); /* TLS may hold what the socket no longer shows */
            return;
        }
        Io io = read_more(link);
        if (!settle(link, io))
            return;
        moved += io.count + TURN_COST_OF_CALL;
        arrival->received += io.count;
        if (arrival->received == FRAME_HEADER_SIZE)
            admit_header(link);
        if (goes_on(link) && arrival->received == FRAME_HEADER_SIZE + (size_t)arrival->header.length)
            deliver(link);
    }
}

int link_take_descriptor(Link *link)
{
    int descriptor = link->transport.descriptor;
    link->transport.descriptor = -1;
    return descriptor;
}

/* Life */

static void attach(Link *link, Owner owner)
{
    link->owner = owner;
    link->next_owner = (Owner){ 0 };
    link->is_announced = false;
    link->readable = event_new(owner.loop, link->transport.fd, EV_READ, on_event, link);
    link->writable = event_new(owner.loop, link->transport.fd, EV_WRITE, on_event, link);
    link->deadline = evtimer_new(owner.loop, on_event, link);
    link->unthrottled = evtimer_new(owner.loop, on_unthrottled, link);
    wake(link); /* last, because another thread may take the link from here on */
}

static void detach(Link *link)
{
    event_free(link->readable);
    event_free(link->writable);
    event_free(link->deadline);
    event_free(link->unthrottled);
}

/* Sends what it can, and lets go of every borrowed buffer. */
static void shut(Link *link, const char *reason)
{
    link->is_closed = true;
    if (link->is_secured && link->end != LINK_BAD_TLS) { /* SSL_get_error(3) forbids any call after that */
        if (reason)
            enqueue(link, FRAME_GOODBYE, 0, bytes_head(bytes_of_text(reason), FRAME_MAX_TEXT), BYTES(""));
        write_turn(link);
    }
    while (link->parcels.length > 0)
        dequeue(link);
}

static void destroy(Link *link)
{
    detach(link);
    transport_close(&link->transport);
    g_free(link->arrival.own_body);
    g_free(link->end_reason);
    g_free(link);
}

static void take_turn(Link *link)
{
    if (!link->is_secured) {
        if (!goes_on(link) || !settle(link, transport_handshake(&link->transport)))
            return;
        link->is_secured = true;
        if (link->transport.tls)
            link->peer_key = tls_peer_key(link->transport.tls);
    }
    if (!link->is_announced) {
        link->is_announced = true;
        if (link->owner.handlers->ready)
            link->owner.handlers->ready(link, link->owner.context);
    }
    read_turn(link);
    if (goes_on(link) && link->channel == CHANNEL_WORK && link->parcels.length > 0)
        write_and_measure(link);
    else if (goes_on(link))
        write_turn(link);
}

static void on_event(evutil_socket_t fd, short what, void *data)
{
    Link *link = data;
    link->is_late = fd < 0 && what == EV_TIMEOUT;
    link->in_turn = true;
    event_remove_timer(link->readable);
    event_add(link->readable, NULL);
    take_turn(link);
    if (link->is_late && goes_on(link))
        doom(link, LINK_STALLED, "the other end did not finish its greeting in time");
    if (link->end_reason && !link->is_closed && !link->next_owner.loop) {
        shut(link, link->end >= LINK_STALLED ? link->end_reason : NULL);
        link->owner.handlers->closed(link, link->end, link->end_reason, link->owner.context);
    }
    link->in_turn = false;
    if (link->is_closed) {
        destroy(link);
    } else if (link->next_owner.loop) {
        detach(link);
        attach(link, link->next_owner);
    }
}

static Link *link_new(Transport transport, Channel channel, Owner owner)
{
    Link *link = g_new(Link, 1);
    *link = (Link){ .transport = transport, .channel = channel };
    attach(link, owner);
    return link;
}

Link *link_new_tls(struct event_base *loop, int fd, const Identity *identity, LinkSide side,
                   const LinkHandlers *handlers, void *context)
{
    SSL *tls = identity_new_tls(identity);
    (side == LINK_DIALLED ? SSL_set_connect_state : SSL_set_accept_state)(tls);
    return link_new(transport_open(fd, tls), CHANNEL_GREETING, (Owner){ loop, handlers, context });
}

Link *link_new_local(struct event_base *loop, int fd, const LinkHandlers *handlers, void *context)
{
    return link_new(transport_open(fd, NULL), CHANNEL_LOCAL, (Owner){ loop, handlers, context });
}

void link_close(Link *link, const char *reason)
{
    if (link->is_closed)
        return;
    shut(link, reason);
    if (!link->in_turn)
        destroy(link);
}

void link_hand_over(Link *link, struct event_base *loop, const LinkHandlers *handlers, void *context)
{
    link->next_owner = (Owner){ loop, handlers, context };
    if (!link->in_turn) {
        detach(link);
        attach(link, link->next_owner);
    }
}

void link_set_channel(Link *link, Channel channel)
{
    if (channel == CHANNEL_WORK && link->channel != CHANNEL_WORK)
        transport_gather(&link->transport);
    link->channel = channel;
}

void link_set_throttle(Link *link, Throttle *throttle)
{
    link->throttle = throttle;
}

void link_set_deadline(Link *link, unsigned ms)
{
    link->is_late = false;
    if (ms > 0)
        timer_start(link->deadline, ms);
    else
        evtimer_del(link->deadline);
}

const PublicKey *link_peer_key(const Link *link)
{
    return &link->peer_key;
}

double link_write_pace(const Link *link)
{
    return link->effort.bytes >= EFFORT_BYTES / 4.0 ? link->effort.cpu_us / link->effort.bytes : 0;
}
