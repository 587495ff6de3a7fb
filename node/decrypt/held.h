/* Copies of the segments of a connection that waits for a key, in order. */
#pragma once

#include "node/base/memory.h"
#include "node/decode/packet.h"

/* All zeros is empty. */
typedef struct {
    struct HeldSegment *first, *last;
    size_t size;
} HeldSegments;

/* Returns false at the memory cap. */
bool held_segments_add(HeldSegments *held, Pool *pool, const Packet *packet);
/* NULL if there is none. It has a header, a payload and any tunnel. */
Packet *held_segments_first(const HeldSegments *held);
void held_segments_drop_first(HeldSegments *held, Pool *pool);
