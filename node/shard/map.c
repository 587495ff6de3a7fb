#include "node/shard/map.h"

enum { TICK_SHIFT = 26, LAST_TICK = (1 << 26) - 1 }; /* a tick is 67 s, and time stops in the year 2112 */

static uint32_t longest_timeout_s(const FlowSettings *settings)
{
    const FlowTimeouts all[] = { settings->tcp_timeouts, settings->udp_timeouts, settings->icmp_timeouts,
                                 settings->default_timeouts };
    uint32_t longest_s = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        uint32_t open_s = MAX(all[i].new_s, all[i].established_s);
        longest_s = MAX(longest_s, MAX(open_s, all[i].closed_s));
    }
    return longest_s;
}

ShardMap shard_map_new(const FlowSettings *settings, unsigned lane, unsigned lane_count)
{
    uint64_t idle_ticks = (longest_timeout_s(settings) * SECOND >> TICK_SHIFT) + 1;
    return (ShardMap){ g_new0(ShardEntry, 1 << SHARD_BITS), lane, lane_count, idle_ticks };
}

void shard_map_clear(ShardMap *map)
{
    g_free(map->entries);
}

/* Among those of all lanes. */
static uint32_t shard_of(const ShardMap *map, const Packet *packet)
{
    return packet_shard(packet, map->lane_count << SHARD_BITS);
}

static ShardEntry *entry_of(const ShardMap *map, uint32_t shard)
{
    return &map->entries[shard % (1 << SHARD_BITS)];
}

void shard_map_prefetch(const ShardMap *map, const Packet *packet)
{
    __builtin_prefetch(entry_of(map, shard_of(map, packet)), 1);
}

ShardEntry *shard_map_touch(ShardMap *map, const Packet *packet)
{
    uint32_t shard = shard_of(map, packet);
    if (shard >> SHARD_BITS != map->lane)
        return NULL;
    ShardEntry *entry = entry_of(map, shard);
    uint32_t now = MIN(packet->header.position.clock >> TICK_SHIFT, LAST_TICK);
    if (now - entry->seen > map->idle_ticks)
        entry->owner = OWNER_VACANT;
    entry->seen = now;
    return entry;
}
