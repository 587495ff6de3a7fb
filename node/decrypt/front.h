/* What the front half of decryption works with. One worker's connections share it. */
#pragma once

#include "node/base/counters.h"
#include "node/decrypt/item.h"
#include "node/decrypt/keys.h"
#include "node/decrypt/revelation.h"

typedef struct {
    Keys *keys;
    KeySchedule *schedule;
    Pool *pool;
    Counters *counters;
    ItemSink *emit;
    void *context;

    Packet *packet;     /* the one in hand */
    bool keys_may_come; /* keys_may_grow(), or the capture has had a block of secrets */
    uint8_t text[LONGEST_RECORD];
    uint8_t revelation[REVELATION_MAX_SIZE];
} Front;
