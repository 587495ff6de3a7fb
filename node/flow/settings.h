/* The `flow:`, `flow-timeouts:`, `vlan:` and `stream:` sections of the configuration. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/buffers.h"

/* How long a flow may be silent in each state. */
typedef struct {
    uint32_t new_s, established_s, closed_s;
} FlowTimeouts;

/* What becomes of a TCP segment with the URG flag. */
typedef enum {
    URGENT_OUT_OF_BAND, /* the byte that the pointer marks is left out of the stream */
    URGENT_INLINE,      /* the flag is ignored */
    URGENT_DROP,        /* the segment is left out */
    URGENT_GAP,         /* the marked byte becomes a gap */
} UrgentPolicy;

/* What becomes of a TCP flow whose SYN was not seen. */
typedef enum { MIDSTREAM_INSPECT, MIDSTREAM_PASS } MidstreamPolicy;

typedef struct {
    uint64_t flow_memcap, stream_memcap, reassembly_memcap; /* their sum caps the pools of all workers */
    FlowTimeouts tcp_timeouts, udp_timeouts, icmp_timeouts, default_timeouts;
    bool track_vlans; /* packets in different VLANs are in different flows */
    bool midstream, async_oneside;
    MidstreamPolicy midstream_policy;
    uint32_t depth;            /* of each side's stream; 0 for no limit */
    uint32_t chunk_size[2];    /* by Direction: a raw window falls due at so many acknowledged bytes */
    bool randomize_chunk_size; /* see flow_chunk_size() */
    uint32_t randomize_chunk_percent;
    UrgentPolicy urgent_policy;
} FlowSettings;

extern const FlowSettings flow_defaults;

/* Where Suricata would draw a size at random, this is the lowest, which it takes with `--no-random`. */
static inline uint32_t flow_chunk_size(const FlowSettings *settings, Direction direction)
{
    uint64_t size = settings->chunk_size[direction];
    uint64_t spread = settings->randomize_chunk_size ? size * settings->randomize_chunk_percent / 200 : 0;
    return spread < size ? (uint32_t)(size - spread) : 0;
}
