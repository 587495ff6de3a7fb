/*
 * The sieve: a filter for a few keys that needs no table look-up, only byte shuffles. It is the host's alone.
 *
 * Keys are dealt into eight buckets. Each half of each of three bytes in a row selects the buckets that have
 * a key with that half there, and a place is followed for the buckets that all six select.
 */
#pragma once

#include "gpu/filter/scan.h"

enum {
    SIEVE_WIDTH = 3,
    SIEVE_BUCKETS = 8,
    SIEVE_MAX_KEYS = 40, /* with more, too many places in text pass */
};

/* A bit for each bucket. */
typedef struct {
    uint8_t by_low[SIEVE_WIDTH][16], by_high[SIEVE_WIDTH][16];
} SieveMasks;

static inline bool plan_has_sieve(const KeyPlan *plan)
{
    return plan->sieve.clues.starts != 0;
}

/* Finds each of the sieve's keys that is in the span. It needs avx2_is_usable(). */
void sieve_scan(const SpanScan *scan, const Filter *sieve);
