#include "node/flow/settings.h"

const FlowSettings flow_defaults = {
    .flow_memcap = UINT64_C(1) << 30,
    .stream_memcap = UINT64_C(1) << 30,
    .reassembly_memcap = UINT64_C(2) << 30,
    .tcp_timeouts = { .new_s = 60, .established_s = 600, .closed_s = 60 },
    .udp_timeouts = { .new_s = 30, .established_s = 300 },
    .icmp_timeouts = { .new_s = 30, .established_s = 300 },
    .default_timeouts = { .new_s = 30, .established_s = 300 },
    .track_vlans = true,
    .depth = 1 << 20,
    .chunk_size = { 2560, 2560 },
    .randomize_chunk_size = true,
    .randomize_chunk_percent = 10,
    .urgent_policy = URGENT_OUT_OF_BAND,
};
