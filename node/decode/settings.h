/* The `decoder:`, `defrag:` and `host-os-policy:` sections of the configuration. */
#pragma once

#include "node/base/instant.h"
#include "node/decode/host_policy.h"

enum { MAX_TUNNEL_PORTS = 4 };

/* A tunnel over UDP. */
typedef struct {
    bool enabled, any_port;
    uint16_t ports[MAX_TUNNEL_PORTS]; /* those left over are 0 */
} TunnelSettings;

typedef struct {
    bool verify_checksums;
    TunnelSettings vxlan, geneve, teredo;
    uint64_t defrag_memcap;
    uint32_t defrag_timeout_s;
    HostPolicy host_policy; /* for TCP as well as for fragments */
} DecodeSettings;

extern const DecodeSettings decode_defaults;
