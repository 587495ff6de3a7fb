/* An element of the configuration's `af-packet:` or `pcap:` list. A member that is zero was not set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_LIVE_INTERFACES = 32 };

typedef enum { SPREAD_BY_FLOW = 1, SPREAD_BY_CPU, SPREAD_BY_QUEUE } Spread;

/* Which checksums are verified. The kernel says of each packet whether its checksum is left to the card. */
typedef enum { VERIFY_UNLESS_OFFLOADED = 1, VERIFY_ALL, VERIFY_NONE } Verification;

typedef struct {
    const char *name;
    const char *filter;    /* a BPF expression */
    const char *copy_mode; /* asks for forwarding, which is refused */
    bool uses_libpcap;
    bool spares_promiscuity;
    Verification verification;

    uint32_t rings;
    Spread spread;
    uint32_t ring_packets; /* of each ring, if all are as large as the interface allows */
    uint32_t buffer_size;  /* of all rings together, unless `ring_packets` is set */
    uint32_t block_size, block_timeout_ms;
} InterfaceSettings;
