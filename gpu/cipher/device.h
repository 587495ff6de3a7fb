/* A batch's way through a device. */
#pragma once

#include "gpu/cipher/layout.h"
#include "gpu/engine/chore.h"

/* A batch that is laid out, as layout.h has it. */
typedef struct {
    Block *in, *out;
    uint32_t streams_at, keys_at, end;
    uint32_t stream_count;
    unsigned kinds; /* a bit for each CipherKind that it has */
} CipherShipment;

/* Queues the copy in, the kernels, the copy out and the wiping of the device's memory, as Chore.enqueue. */
int shipment_enqueue(const CipherShipment *shipment, const ChorePlace *place);
