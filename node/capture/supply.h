/* Where a feed's chunks come from: capture files, a watched folder, or network interfaces. */
#pragma once

#include "node/capture/feed.h"

struct Chunk;

/* What a scan has to say about its inputs: see feed_faults() and feed_notices(). */
typedef struct {
    GPtrArray *faults, *notices;
} Remarks;

enum { SUPPLY_TICK_MS = 200 }; /* one that has no end gives a chunk this often, be it empty */

/* The first member of each kind's own structure. Its first four functions are for one thread at a time. */
struct Supply {
    /* Optional. Whether the next cut takes no reading. */
    bool (*is_quick)(const Supply *supply);
    /*
     * Whether the next cut would not wait. If it would, it comes only once all earlier chunks are accepted.
     */
    bool (*is_ready)(Supply *supply);
    /* Makes `chunk` the next `size` bytes or so. After the last comes one chunk that has no input. */
    void (*cut)(Supply *supply, struct Chunk *chunk, size_t size);
    /* Optional. Improves the next guesses by a chunk that the sequencer has accepted. */
    void (*learn)(Supply *supply, const struct Chunk *chunk);

    /* Optional. Sees every such chunk, while another thread may be cutting. */
    void (*tally)(Supply *supply, const struct Chunk *chunk);
    /* Optional. Adds what was lost before it could be read. From any thread. */
    void (*count)(Supply *supply, Counters *counters);
    void (*free)(Supply *supply);

    Remarks remarks;
    uint64_t size;                      /* of all its files, or 0 if that is unknown */
    const char *const *interface_names; /* by Frame.interface; NULL unless its packets are live */
    int stop_fd;                        /* readable after supply_stop() */
    _Atomic Instant stopped_at;         /* by the wall clock; END_OF_TIME until then */
};

/* For each kind, once its functions are set. Even after a failure, the supply is for supply_free(). */
bool supply_init(Supply *supply, GError **error);
void supply_free(Supply *supply);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supply, supply_free)

/* Nothing is waited for any more, so the supply ends with what has arrived. From any thread. */
void supply_stop(Supply *supply);
