/* One decoded packet. A tunnel gives a packet for each layer, innermost first, as does reassembly. */
#pragma once

#include <netinet/in.h>

#include "node/base/events.h"
#include "node/base/position.h"
#include "proto/address.h"
#include "proto/bytes.h"

enum {
    PACKET_IPV4 = 1 << 0, /* neither family is set for a packet that is only there for its events */
    PACKET_IPV6 = 1 << 1,
    PACKET_HAS_TRANSPORT = 1 << 2, /* a whole TCP, UDP, SCTP, ESP or ICMP header was decoded */
    PACKET_HAS_PORTS = 1 << 3,
    PACKET_FRAGMENT = 1 << 4,
    PACKET_REASSEMBLED = 1 << 5,  /* made of fragments */
    PACKET_TUNNELLED = 1 << 6,    /* `tunnel` is set */
    PACKET_INVALID = 1 << 7,      /* malformed: it joins no flow */
    PACKET_BAD_CHECKSUM = 1 << 8, /* of the transport layer; never set with `-k none` */
    PACKET_BAD_IP_CHECKSUM = 1 << 9,
    PACKET_QUOTES = 1 << 10,      /* an ICMP "unreachable" about TCP or UDP: `quoted` is set */
    PACKET_HAS_ICMP_ID = 1 << 11, /* `icmp.id` and `icmp.sequence` are set */
    PACKET_CARRIER = 1 << 12,     /* its payload is a tunnelled packet, and is inspected only as that */
    PACKET_WRONG_SUM = 1 << 13,   /* this and the next are for rules to test; see checksum_faults() */
    PACKET_WRONG_IP_SUM = 1 << 14,
    PACKET_DECRYPTED = 1 << 15, /* made up to carry what TLS hid: it has no frame, and its size is 0 */
};

enum {
    TCP_FIN = 0x01,
    TCP_SYN = 0x02,
    TCP_RST = 0x04,
    TCP_PSH = 0x08,
    TCP_ACK = 0x10,
    TCP_URG = 0x20,
    TCP_ECE = 0x40,
    TCP_CWR = 0x80,
};

enum {
    TCP_HAS_MSS = 1 << 0,
    TCP_HAS_WINDOW_SCALE = 1 << 1,
    TCP_HAS_TIMESTAMP = 1 << 2,
    TCP_HAS_SACK_PERMITTED = 1 << 3,
    TCP_HAS_SACK = 1 << 4,
    TCP_HAS_FAST_OPEN = 1 << 5,
    TCP_HAS_MD5_OR_AO = 1 << 6,
};

/* The IPv4 options that `ipopts` names. */
enum {
    IP_OPTION_EOL = 1 << 0,
    IP_OPTION_NOP = 1 << 1,
    IP_OPTION_RR = 1 << 2,
    IP_OPTION_TS = 1 << 3,
    IP_OPTION_SEC = 1 << 4,
    IP_OPTION_ESEC = 1 << 5,
    IP_OPTION_LSRR = 1 << 6,
    IP_OPTION_SSRR = 1 << 7,
    IP_OPTION_SATID = 1 << 8,
    IP_OPTION_OTHER = 1 << 9,
};

typedef struct {
    uint32_t sequence, acknowledgement;
    uint32_t timestamp;
    uint16_t window, urgent_pointer, mss;
    uint8_t flags;   /* TCP_FIN and so on */
    uint8_t options; /* TCP_HAS_* */
    uint8_t window_scale;
} TcpFields;

typedef struct {
    uint8_t type, code;
    uint16_t id, sequence;
    uint32_t mtu; /* of an ICMPv6 "packet too big" */
} IcmpFields;

/* Who talks to whom. Ports are in host order, and 0 where there are none. */
typedef struct {
    Address source, destination;
    uint16_t source_port, destination_port;
    uint8_t ip_proto;
    bool ipv6;
} Endpoints;

enum { MAX_VLANS = 3 };

/* Holds no pointer, so that a copy outlives the packet's bytes. */
typedef struct {
    Endpoints ends;
    Position position;
    Instant time;
    uint64_t number; /* of the capture's record, from 1: EVE's pcap_cnt */
    uint32_t size;   /* what a flow's byte counters add */
    uint16_t flags;  /* PACKET_* */
    uint16_t payload_size;
    uint16_t vlans[MAX_VLANS];
    uint8_t vlan_count;
    uint8_t ttl, tos;
    uint8_t interface; /* as Frame.interface */
    uint16_t ip_id;
    uint16_t fragment;   /* IPv4's flags and offset field; for IPv6 the same bits, from its fragment header */
    uint16_t ip_options; /* IP_OPTION_* */
    union {
        TcpFields tcp;
        IcmpFields icmp;
    };
    EventList events;
} PacketHeader;

typedef enum { TUNNEL_IPV4, TUNNEL_IPV6, TUNNEL_GRE, TUNNEL_TEREDO, TUNNEL_VXLAN, TUNNEL_GENEVE } TunnelKind;

/* The packet that carried a tunnelled one. */
typedef struct {
    Endpoints ends; /* of the outermost layer */
    bool has_ports;
    uint8_t depth;
    uint8_t kind; /* the TunnelKind of the innermost */
} Tunnel;

typedef struct {
    PacketHeader header;
    const uint8_t *payload;   /* header.payload_size bytes */
    const uint8_t *network;   /* the IP header, with its options or extensions */
    const uint8_t *transport; /* the TCP, UDP or ICMP header, with its options */
    uint16_t network_size, transport_size;
    uint16_t link_type;
    uint32_t frame_size;
    const uint8_t
        *frame; /* as it was captured; of an inner or reassembled packet, from its first header on */
    const Tunnel *tunnel;
    const Endpoints *quoted; /* the packet that an ICMP error is about */
} Packet;

static inline Bytes packet_payload(const Packet *packet)
{
    return (Bytes){ packet->payload, packet->header.payload_size };
}

/*
 * With no TCP flag, a decrypted packet is no part of the clear text. Its payload is a message for
 * Parser.reveal, or with none it says that the clear text of a new connection follows.
 */
static inline bool packet_is_signal(const Packet *decrypted)
{
    return decrypted->header.tcp.flags == 0;
}
