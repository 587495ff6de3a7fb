/* The state that spans flows: counts for thresholds, and xbits. Entries expire by the traffic's clock. */
#pragma once

#include "node/base/counters.h"
#include "node/base/instant.h"
#include "proto/address.h"

/* Compared byte by byte, so it has no padding. */
typedef struct {
    Address addresses[2];
    uint64_t flow_id;
    uint32_t name; /* the mark's key, or which of its rule's thresholds it is */
    uint32_t gid, sid;
    uint16_t kind;
    uint16_t ipv6;
} TallyKey;

typedef struct {
    Instant expires; /* after this, the entry is as good as gone */
    uint64_t count, next;
} TallyEntry;

typedef struct Tally Tally;

/* At `memcap` bytes, the rules and names that have the most entries forget idle ones, which is counted. */
Tally *tally_new(uint64_t memcap, Counters *counters);
void tally_free(Tally *tally);

/* NULL if there is none, or it has expired. */
TallyEntry *tally_find(Tally *tally, const TallyKey *key, Instant now);

/*
 * A new entry, or one that had expired, is all zeros, and the caller sets `expires`. Valid until the next
 * call.
 */
TallyEntry *tally_obtain(Tally *tally, const TallyKey *key, Instant now);
