/*
 * The cluster's own links, as a mirror port may show them. A sensor that inspected them would send their
 * bytes to a peer, see those pass, and send them again. They are TLS, so they are counted and left out. Safe
 * from any thread.
 */
#pragma once

#include "node/capture/feed.h"

/* Where a member listens. */
typedef struct {
    Address address;
    uint16_t port;
    bool ipv6;
} MemberPort;

typedef struct OwnLinks OwnLinks;

OwnLinks *own_links_new(void);
void own_links_free(OwnLinks *links);

/* Takes over an array of MemberPort, in place of the last. */
void own_links_set(OwnLinks *links, GArray *ports);

/* The run without the TCP packets to or from those ports. `kept` holds its packets, and is used again. */
PacketRun own_links_sift(OwnLinks *links, const PacketRun *run, GPtrArray *kept, Counters *counters);
