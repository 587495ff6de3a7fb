/*
 * FRAME_PACKETS: the next packets of a remote worker. Each travels as its bytes and what its surroundings
 * told the origin, and the peer decodes it again from the IP header on. So whatever an origin sends, a worker
 * sees only what the decoder makes.
 */
#pragma once

#include "node/capture/feed.h"

typedef struct {
    Position reached; /* no later frame has a packet before this */
    bool paused;      /* the origin waits for all findings so far */
    bool is_last;     /* the input ends */
    bool is_ballast;  /* the rest of the frame only measures the link */
} PacketsHead;

enum { PACKETS_HEAD_SIZE = 17, PACKET_MAX_OVERHEAD = 128 };

/* Whether it may belong to a flow. Any other is inspected by itself, and so by any worker. */
static inline bool packet_may_travel(const Packet *packet)
{
    uint16_t flags = packet->header.flags;
    return flags & (PACKET_IPV4 | PACKET_IPV6) && !(flags & (PACKET_INVALID | PACKET_FRAGMENT));
}

void packets_put_head(uint8_t out[PACKETS_HEAD_SIZE], PacketsHead head);
/* Needs room for the packet's frame and PACKET_MAX_OVERHEAD. Returns the end of what it wrote. */
uint8_t *packets_put(uint8_t *out, const Packet *packet);

enum { PACKETS_PER_RUN = 128 };

/* Reads the frames of one worker, in order. It starts zeroed. */
typedef struct {
    PacketsHead head; /* of the frame in hand */
    Cursor cursor;
    Position latest;
    Decoder decoder;
    Packet *packets[PACKETS_PER_RUN];
    Tunnel tunnels[PACKETS_PER_RUN];
} PacketReader;

void packet_reader_clear(PacketReader *reader);

/* These two return what is wrong with the frame, or NULL. The body is borrowed until its last run is taken.
 */
const char *packet_reader_begin(PacketReader *reader, Bytes body);
/* The run is valid until the next call. Each frame has one at least. */
const char *packet_reader_next(PacketReader *reader, PacketRun *run);

static inline bool packet_reader_has_more(const PacketReader *reader)
{
    return reader->cursor.left > 0;
}
