/*
 * A charter holds the settings under which a worker on a peer finds and writes exactly what one on the origin
 * would. It is plain data: nothing in it names a file or a program.
 */
#pragma once

#include "node/base/zone.h"
#include "node/decode/host_policy.h"
#include "node/flow/settings.h"
#include "node/output/settings.h"
#include "node/parse/settings.h"

typedef struct {
    FlowSettings flow;
    AppSettings app;
    HostPolicy host_policy;
    OutputSettings output; /* with one EVE log, whose destination does not travel */
    const char *capture;   /* EVE's "pcap_filename", or NULL */
    uint64_t memcap;       /* of the worker's pool */
    Zone zone;
    GStringChunk *texts; /* what a decoded one points to */
} Charter;

/* NULL if it has a setting that the wire cannot carry. */
GBytes *charter_encode(const Charter *charter);

/* NULL if it is malformed. */
Charter *charter_decode(Bytes encoded);
void charter_free(Charter *charter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Charter, charter_free)

/*
 * Names how this build parses, counts and writes. Shards go only to a peer with the same dialect, since the
 * output would otherwise depend on who made it. Never 0.
 */
uint64_t shard_dialect(void);
