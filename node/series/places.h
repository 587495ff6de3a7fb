/* Where each file of a series is scanned: on how many of this host's threads, or whole on a peer. */
#pragma once

#include "node/scan/scan.h"

typedef struct {
    uint64_t size; /* of the file */
    unsigned threads;
    bool is_away; /* all of its shards go to peers, so it takes none of this host's threads */
    int64_t taken_us;
} ScanPlace;

typedef struct Places Places;

/* For files of so many bytes in all. Borrows `job`. */
Places *places_new(const ScanJob *job, uint64_t total_size);
void places_free(Places *places);

/* The most files that may have a place at once. */
unsigned places_most(const Places *places);

/* Waits until the next file has a place. For one thread at a time. */
ScanPlace places_take(Places *places, uint64_t size);
/* From any thread. */
void places_give_back(Places *places, ScanPlace place);
