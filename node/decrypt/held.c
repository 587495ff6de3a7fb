#include "node/decrypt/held.h"

typedef struct HeldSegment {
    struct HeldSegment *next;
    Packet packet;
    Tunnel tunnel;
    uint8_t payload[];
} HeldSegment;

static size_t size_of(const Packet *packet)
{
    return sizeof(HeldSegment) + packet->header.payload_size;
}

bool held_segments_add(HeldSegments *held, Pool *pool, const Packet *packet)
{
    HeldSegment *segment = pool_alloc(pool, size_of(packet));
    if (!segment)
        return false;
    *segment = (HeldSegment){ .packet = { packet->header, segment->payload, .tunnel = &segment->tunnel } };
    if (packet->header.flags & PACKET_TUNNELLED)
        segment->tunnel = *packet->tunnel;
    memcpy(segment->payload, packet->payload, packet->header.payload_size);
    *(held->first ? &held->last->next : &held->first) = segment;
    held->last = segment;
    held->size += size_of(packet);
    return true;
}

Packet *held_segments_first(const HeldSegments *held)
{
    return held->first ? &held->first->packet : NULL;
}

void held_segments_drop_first(HeldSegments *held, Pool *pool)
{
    HeldSegment *segment = held->first;
    held->first = segment->next;
    held->size -= size_of(&segment->packet);
    pool_release(pool, segment, size_of(&segment->packet));
}
