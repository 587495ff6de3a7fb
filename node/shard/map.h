/*
 * Who has each of one lane's shards. A shard is a narrow slice of all address pairs. It is vacant until its
 * first packet, and again once it has been silent for so long that all its flows have timed out. A vacant
 * shard has no state anywhere, so it can go to any worker for nothing.
 */
#pragma once

#include "node/capture/feed.h"
#include "node/flow/settings.h"

enum { SHARD_BITS = 18, OWNER_VACANT = 0, OWNER_LIMIT = 64 };

typedef struct {
    uint32_t owner : 6;
    uint32_t seen : 26; /* when its latest packet came, in ticks of the capture's clock */
} ShardEntry;

typedef struct {
    ShardEntry *entries;
    unsigned lane, lane_count;
    uint64_t idle_ticks; /* after more than these, no flow is left */
} ShardMap;

ShardMap shard_map_new(const FlowSettings *settings, unsigned lane, unsigned lane_count);
void shard_map_clear(ShardMap *map);

/* The entry of the packet's shard, or NULL if that is another lane's. The caller fills a vacancy. */
ShardEntry *shard_map_touch(ShardMap *map, const Packet *packet);
/* Has the entry fetched for a shard_map_touch() that comes soon. */
void shard_map_prefetch(const ShardMap *map, const Packet *packet);
