/*
 * The settings under which a worker on a peer finds and writes exactly what one on the origin would. They are
 * plain data: nothing in them names a file or a program.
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
} ShardSettings;

/* NULL if it has a setting that the wire cannot carry. */
GBytes *shard_settings_encode(const ShardSettings *shard_settings);

/* NULL if it is malformed. */
ShardSettings *shard_settings_decode(Bytes encoded);
void shard_settings_free(ShardSettings *shard_settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShardSettings, shard_settings_free)

/*
 * Names how this build parses, counts and writes. Shards go only to a peer with the same dialect, since the
 * output would otherwise depend on who made it. Never 0.
 */
uint64_t shard_dialect(void);
