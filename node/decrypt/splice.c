#include "node/decrypt/splice.h"

#include "node/decrypt/delivery.h"
#include "node/decrypt/opening.h"
#include "node/flow/flows.h"

enum {
    MAX_PREAMBLE = 4 << 10,   /* a hello that comes later than this has to start a segment */
    MAX_STRAY = 64 << 10,     /* how far a segment is kept ahead of a hole, for a hello that may fill that */
    MAX_UNANSWERED = 1 << 20, /* of bytes that wait for the other side's */
};

/* Negative for a byte before the first that was seen. */
static int64_t offset_of(SpliceSide *side, uint32_t sequence)
{
    if (!side->is_anchored)
        side->origin = sequence;
    side->is_anchored = true;
    return (int64_t)side->read + (int32_t)(sequence - side->origin - (uint32_t)side->read);
}

/* The bytes from `read` on, up to the first hole. */
static Bytes unread(const SpliceSide *side)
{
    Extent run = stream_run(&side->stream, side->read);
    return run.start == side->read && run.start < run.end ? stream_bytes(&side->stream, run) : BYTES("");
}

static void read_up_to(SpliceSide *side, Pool *pool, uint64_t offset)
{
    side->read = offset;
    stream_release(&side->stream, pool, offset);
}

/* Finding the hellos, which may follow STARTTLS, CONNECT or a proxy's header. */

static bool may_begin(const Splice *splice, Direction direction, Bytes bytes)
{
    return opening_may_be(bytes, splice->channel && direction == TO_CLIENT);
}

static void reverse(Splice *splice)
{
    SpliceSide first = splice->sides[TO_SERVER];
    splice->sides[TO_SERVER] = splice->sides[TO_CLIENT];
    splice->sides[TO_CLIENT] = first;
    splice->ends = ends_toward(&splice->ends, TO_CLIENT);
}

static void open_channel(Splice *splice, Front *front)
{
    splice->was_tls = true;
    splice->channel = pool_alloc(front->pool, sizeof *splice->channel);
    if (splice->channel)
        *splice->channel = (TlsChannel){ front, splice->name };
    else
        counters_raise(front->counters, COUNT_TLS_MEMCAP, 1);
}

static void open_clear_flow(Splice *splice, Front *front)
{
    const uint32_t starts[] = { splice->sides[TO_SERVER].start, splice->sides[TO_CLIENT].start };
    splice->channel->flow = clear_flow_new(front->pool, &splice->ends, starts);
    if (!splice->channel->flow)
        channel_abandon(splice->channel, COUNT_TLS_MEMCAP);
}

static void seek_hello(Splice *splice, Front *front, Direction direction)
{
    SpliceSide *side = &splice->sides[direction];
    Bytes bytes = unread(side);
    if (!may_begin(splice, direction, bytes)) {
        read_up_to(side, front->pool, side->read + bytes.length);
        return;
    }
    if (bytes.length < OPENING_SIZE)
        return;
    side->is_tls = true;
    side->start = side->origin + (uint32_t)side->read;
    if (splice->channel) {
        open_clear_flow(splice, front);
        return;
    }
    if ((bytes.at[RECORD_HEADER_SIZE] == CLIENT_HELLO) != (direction == TO_SERVER))
        reverse(splice);
    open_channel(splice, front);
}

/* Most connections never speak TLS, and their bytes are passed over where they lie. */
static void take_before_hello(Splice *splice, Front *front, Direction direction, uint64_t offset,
                              Bytes payload)
{
    SpliceSide *side = &splice->sides[direction];
    bool opens = may_begin(splice, direction, payload);
    if (offset + payload.length <= side->read)
        return;
    if (opens && payload.length >= OPENING_SIZE && offset > side->read + unread(side).length)
        read_up_to(side, front->pool, offset);
    bool is_next = offset <= side->read && stream_end(&side->stream) <= side->read;
    if ((is_next && !opens) || offset > side->read + MAX_STRAY ||
        stream_add(&side->stream, front->pool, offset, payload) > STREAM_CONFLICT)
        read_up_to(side, front->pool, offset + payload.length);
    seek_hello(splice, front, direction);
}

static size_t preamble_of(const Splice *splice, Direction direction, uint64_t offset, Bytes payload)
{
    return offset < MAX_PREAMBLE && !may_begin(splice, direction, payload) ? opening_preamble(payload) : 0;
}

/*
 * A SYN that is sent again may be answered with another number, and a stray segment may have led a side past
 * its hello.
 */
static bool needs_new_anchor(SpliceSide *side, const Packet *packet)
{
    const TcpFields *fields = &packet->header.tcp;
    Bytes payload = packet_payload(packet);
    if (fields->flags & TCP_SYN)
        return stream_end(&side->stream) == 0;
    return !side->is_tls && payload.length >= OPENING_SIZE && opening_may_be(payload, false) &&
           offset_of(side, fields->sequence) < (int64_t)side->read;
}

/* Records */

static void take_payload(Splice *splice, Front *front, Direction direction, uint64_t offset, Bytes payload)
{
    SpliceSide *side = &splice->sides[direction];
    TlsChannel *channel = splice->channel;
    if (channel && channel_is_lost(channel, direction)) {
        counters_raise(front->counters, COUNT_ENCRYPTED_BYTES, channel->proven ? payload.length : 0);
        read_up_to(side, front->pool, MAX(side->read, offset + payload.length));
    } else if (!channel || !side->is_tls) {
        size_t preamble = preamble_of(splice, direction, offset, payload);
        take_before_hello(splice, front, direction, offset + preamble, bytes_after(payload, preamble));
    } else if (stream_add(&side->stream, front->pool, offset, payload) == STREAM_NO_MEMORY) {
        channel_lose(channel, direction, COUNT_TLS_MEMCAP);
    }
}

static void take_segment(Splice *splice, Front *front)
{
    const PacketHeader *header = &front->packet->header;
    Direction direction = ends_direction(&splice->ends, &header->ends);
    SpliceSide *side = &splice->sides[direction], *peer = &splice->sides[direction_opposite(direction)];
    if (needs_new_anchor(side, front->packet)) {
        stream_release(&side->stream, front->pool, UINT64_MAX);
        *side = (SpliceSide){ 0 };
    }
    int64_t offset = offset_of(side, header->tcp.sequence + (header->tcp.flags & TCP_SYN ? 1 : 0));
    if (header->tcp.flags & TCP_ACK) {
        int64_t acked = offset_of(peer, header->tcp.acknowledgement);
        peer->acked = (uint64_t)MAX(acked, (int64_t)peer->acked);
    }
    int64_t end = offset + header->payload_size;
    if (header->tcp.flags & TCP_RST || end < (int64_t)side->read)
        return;
    if (header->tcp.flags & TCP_FIN) {
        side->has_fin = true;
        side->fin = (uint64_t)end;
    }
    if (header->payload_size > 0)
        take_payload(splice, front, direction, (uint64_t)MAX(offset, 0),
                     bytes_after(packet_payload(front->packet), (size_t)MAX(-offset, 0)));
}

static uint64_t known_end(const SpliceSide *side)
{
    return MAX(stream_end(&side->stream), side->has_fin ? side->fin : 0);
}

/* Bytes behind the hole have come, and the peer has what the capture lacks. */
static bool hole_stays(const SpliceSide *side, uint64_t hole)
{
    return hole < known_end(side) && hole < side->acked;
}

static bool is_sound(RecordHeader header)
{
    return header.type >= CHANGE_CIPHER_SPEC && header.type <= HEARTBEAT && header.length <= LONGEST_RECORD;
}

/* Returns whether the side has got further. `uptake` is set if a record was offered. */
static bool read_record(Splice *splice, Direction direction, Uptake *uptake)
{
    SpliceSide *side = &splice->sides[direction];
    TlsChannel *channel = splice->channel;
    Bytes bytes = unread(side);
    bool is_cut = hole_stays(side, side->read + bytes.length);
    if (bytes.length < RECORD_HEADER_SIZE) {
        if (is_cut)
            channel_lose(channel, direction, COUNT_TLS_GAP);
        return is_cut;
    }
    RecordHeader header = record_header(bytes);
    size_t size = RECORD_HEADER_SIZE + header.length;
    if (!is_sound(header))
        channel_lose(channel, direction, COUNT_TLS_MALFORMED);
    else if (size <= bytes.length)
        *uptake = channel_take(channel, direction, bytes_head(bytes, size));
    else if (is_cut)
        channel_skip(channel, direction, header);
    else
        return false;
    if (*uptake == RECORD_AWAITS_PEER && bytes.length > MAX_UNANSWERED)
        channel_lose(channel, direction, COUNT_TLS_GAP);
    side->read += *uptake == RECORD_TAKEN ? size : 0;
    return *uptake == RECORD_TAKEN;
}

/* Returns whether the side has got further. */
static bool read_records(Splice *splice, Direction direction, Uptake *uptake)
{
    SpliceSide *side = &splice->sides[direction];
    bool moved = false;
    *uptake = RECORD_TAKEN;
    while (side->is_tls && !channel_is_lost(splice->channel, direction) &&
           read_record(splice, direction, uptake))
        moved = true;
    if (channel_is_lost(splice->channel, direction))
        side->read = MAX(side->read, stream_end(&side->stream));
    if (side->read > side->stream.kept)
        read_up_to(side, splice->channel->front->pool, side->read);
    return moved;
}

/* What one side says may let the other go on. Returns false if a key is awaited. */
static bool read_both_sides(Splice *splice, Direction direction)
{
    for (unsigned round = 0;; round++, direction = direction_opposite(direction)) {
        Uptake uptake;
        bool moved = read_records(splice, direction, &uptake);
        if (uptake == RECORD_AWAITS_KEY)
            return false;
        if (!moved && round > 0)
            return true;
    }
}

/* Closing */

static bool reaches_fin(const Splice *splice, Direction direction)
{
    const SpliceSide *side = &splice->sides[direction];
    return side->has_fin && (side->read >= side->fin || channel_is_lost(splice->channel, direction));
}

/* RFC 5961, section 3.2: only a reset at the very next byte counts. */
static bool is_reset(Splice *splice, Direction direction, const TcpFields *fields)
{
    SpliceSide *side = &splice->sides[direction];
    int64_t beyond = offset_of(side, fields->sequence) - (int64_t)known_end(side);
    return fields->flags & TCP_RST && (beyond == 0 || (beyond == 1 && side->has_fin));
}

/* Returns whether this packet is the connection's last. */
static bool signal_turn(Splice *splice, const PacketHeader *header, Direction direction)
{
    bool was_closed = splice->sides[TO_SERVER].is_closed && splice->sides[TO_CLIENT].is_closed;
    for (Direction each = TO_SERVER; each <= TO_CLIENT; each++) {
        if (splice->sides[each].is_closed || !reaches_fin(splice, each))
            continue;
        splice->sides[each].is_closed = true;
        channel_signal(splice->channel, each, ITEM_FIN);
    }
    bool resets = header->tcp.flags & TCP_RST && is_reset(splice, direction, &header->tcp);
    if (!resets || !splice->was_reset)
        channel_signal(splice->channel, direction, resets ? ITEM_RESET : ITEM_TURN);
    splice->was_reset |= resets;
    return was_closed && splice->sides[TO_SERVER].acked > splice->sides[TO_SERVER].fin &&
           splice->sides[TO_CLIENT].acked > splice->sides[TO_CLIENT].fin;
}

static bool is_hopeless(const TlsChannel *channel)
{
    return !channel->proven && channel_is_lost(channel, TO_SERVER) && channel_is_lost(channel, TO_CLIENT);
}

bool splice_take(Splice *splice, Front *front)
{
    if (splice->was_tls && !splice->channel)
        return true;
    take_segment(splice, front);
    if (!splice->channel)
        return true;
    const PacketHeader *header = &front->packet->header;
    Direction direction = ends_direction(&splice->ends, &header->ends);
    if (!read_both_sides(splice, direction))
        return false;
    if (signal_turn(splice, header, direction) || is_hopeless(splice->channel))
        splice_clear(splice, front, true);
    return true;
}

/* A side that waited for its peer in vain is no news if the connection has failed in another way. */
static bool leaves_bytes_unread(const Splice *splice, Direction direction)
{
    const SpliceSide *side = &splice->sides[direction];
    const TlsChannel *channel = splice->channel;
    return side->is_tls && side->read < known_end(side) && !channel_is_lost(channel, direction) &&
           (channel->proven || (channel->doubts == 0 && channel->counted == 0));
}

void splice_clear(Splice *splice, Front *front, bool has_packet)
{
    if (splice->channel) {
        if (leaves_bytes_unread(splice, TO_SERVER) || leaves_bytes_unread(splice, TO_CLIENT))
            channel_count(splice->channel, COUNT_TLS_GAP);
        channel_clear(splice->channel, has_packet);
        pool_release(front->pool, g_steal_pointer(&splice->channel), sizeof(TlsChannel));
    }
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        stream_release(&splice->sides[side].stream, front->pool, UINT64_MAX);
}
