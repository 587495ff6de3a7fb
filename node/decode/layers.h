/*
 * What the decoders of each layer share. Each takes the bytes from its header on, checks once that the fixed
 * part is there, fills in the packet, and calls the next. What is malformed follows Suricata's events.
 */
#pragma once

#include <net/ethernet.h>

#include "node/decode/decode.h"

enum { IPV4_HEADER_SIZE = 20, IPV6_HEADER_SIZE = 40 };
enum { IPV4_MORE_FRAGMENTS = 0x2000, IPV4_OFFSET_MASK = 0x1fff };

/* One packet in the making. */
typedef struct {
    Decoder *decoder;
    Packet *packet;
    uint8_t level;  /* see Fragment */
    uint8_t layers; /* link headers passed in the whole frame, which bounds the recursion */
    bool cut;       /* a snap length may be what is wrong with it */
    bool verifies;  /* checksums */
    bool vouched;   /* see Frame; never inside a tunnel */
} Decoding;

typedef void LayerDecoder(Decoding *d, Bytes bytes);

LayerDecoder decode_ethernet, decode_vlan, decode_ppp, decode_pppoe_session, decode_pppoe_discovery;
LayerDecoder decode_ipv4, decode_ipv6;
LayerDecoder decode_tcp, decode_udp, decode_sctp, decode_esp, decode_icmpv4, decode_icmpv6, decode_gre;

/* NULL for a type that is not decoded. */
LayerDecoder *link_layer(uint32_t link_type);

/* Decodes `bytes` as a packet of its own, which the present one carries. */
void decode_tunnelled(Decoding *d, TunnelKind kind, LayerDecoder *layer, Bytes bytes);
/* Does so for the payload of a UDP packet, if its ports are those of a tunnel. */
void decode_udp_tunnel(Decoding *d);

/* Marks the packet as a fragment, and queues a copy of `fragment` for reassembly. */
void note_fragment(Decoding *d, const Fragment *fragment);

/* Raises the event, marks the packet invalid, and counts the rest of it as not inspected. */
void reject(Decoding *d, Event event, Counter reason);

static inline void raise_event(Decoding *d, Event event)
{
    event_list_add(&d->packet->header.events, event);
}

static inline void count(Decoding *d, Counter counter)
{
    d->decoder->counters.of[counter]++;
}

/* Marks the transport header as whole, and what follows it as the payload. */
static inline void set_transport(Decoding *d, Bytes message, size_t header_size)
{
    Packet *packet = d->packet;
    packet->header.flags |= PACKET_HAS_TRANSPORT;
    packet->transport = message.at;
    packet->transport_size = (uint16_t)header_size;
    packet->payload = message.at + header_size;
    packet->header.payload_size = (uint16_t)(message.length - header_size);
}

/* Marks the packet if the checksum over the pseudo-header and the message is wrong. */
void verify_checksum(Decoding *d, Bytes message);

static inline uint16_t be16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint32_t be32(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}
