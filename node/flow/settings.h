/* The `flow:`, `flow-timeouts:`, `stream:` and `host-os-policy:` sections of the configuration. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t flow_memcap, stream_memcap, reassembly_memcap; /* their sum caps the pools of all workers */
    bool midstream, async_oneside;
    uint32_t depth;
} FlowSettings;

extern const FlowSettings flow_defaults;
