/* What makes packets one flow: addresses, ports or their like, protocol, VLANs and depth of tunnelling. */
#pragma once

#include "node/decode/packet.h"

typedef enum {
    KEY_NONE,  /* the packet belongs to no flow */
    KEY_OWN,   /* it opens a flow if there is none */
    KEY_QUOTED /* it is an ICMP error, which joins the flow that it is about if there is one */
} KeyKind;

typedef struct {
    KeyKind kind;
    uint16_t ports[2]; /* of source and destination; for ICMP, the types of a message and its counterpart */
    const Endpoints *ends; /* only the addresses count; borrowed from the packet */
    uint64_t scope;        /* all that is the same in both directions */
    uint64_t hash;         /* the same in both directions */
} FlowKey;

typedef struct {
    uint64_t words[4];
} HashSeed;

HashSeed hash_seed_random(void);

void flow_key_fill(FlowKey *key, const Packet *packet, bool with_vlans, const HashSeed *seed);

/* EVE's flow_id for a flow that this packet opens. It depends on no seed, and is below 2^51. */
uint64_t flow_id_of(const FlowKey *key, Instant time);
