/*
 * The back half of decryption: it makes a plain TCP connection of each one's clear text, and lists its
 * packets among the captured ones. Their sequence numbers go on from where TLS began. Each record is one
 * segment.
 */
#pragma once

#include "node/base/counters.h"
#include "node/decode/arena.h"
#include "node/decrypt/item.h"

/* `ends` go from the TLS client to its server. `starts` are by Direction. NULL at the memory cap. */
ClearFlow *clear_flow_new(Pool *pool, const Endpoints *ends, const uint32_t starts[2]);
ClearFlow *clear_flow_ref(ClearFlow *flow);
void clear_flow_unref(ClearFlow *flow);

typedef struct {
    KeySchedule *schedule;
    Counters *counters;
    GPtrArray *packets;  /* so far */
    GArray *connections; /* of uint64_t: Item.connection for each of them. NULL unless that is wanted */
    Arena arena;
} Delivery;

void delivery_init(Delivery *delivery, KeySchedule *schedule, Counters *counters, bool names_connections);
void delivery_clear(Delivery *delivery);

/* A captured packet is listed itself, not a copy. */
void delivery_take(Delivery *delivery, const Item *item);
/* Forgets the packets so far. */
void delivery_reset(Delivery *delivery);
