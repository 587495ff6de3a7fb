/*
 * Builds captures for tests: Ethernet frames with valid lengths and checksums, one tick apart.
 * A host is written "10.0.0.1" or "2001:db8::1", and with a port "10.0.0.1:80" or "[2001:db8::1]:80".
 *
 *     g_autoptr(Traffic) traffic = traffic_new();
 *     TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:80");
 *     traffic_say(tcp, TO_SERVER, BYTES("GET / HTTP/1.0\r\n\r\n"));
 *     traffic_close(tcp);
 *     traffic_save(traffic, path);
 */
#pragma once

#include <glib.h>

#include "node/decode/decode.h"
#include "proto/buffers.h"

#define TRAFFIC_START (1700000000 * SECOND)

typedef struct {
    Instant time;
    GByteArray *bytes;
    uint32_t missing; /* bytes that a snap length cut off */
} TrafficFrame;

/* Set any field between calls: `traffic->now += 61 * SECOND`. */
typedef struct {
    Instant now;        /* of the next frame; TRAFFIC_START at first */
    Instant tick;       /* added after each frame; a millisecond */
    uint32_t link_type; /* in the file's header; Ethernet, which is all that the builders make */
    uint16_t vlan;      /* 0 for no tag */
    uint16_t ip_id;     /* rises with each packet */
    uint8_t ttl;        /* 64 */
    bool bad_checksums; /* spoils those of TCP, UDP and ICMP */
    GArray *frames;     /* of TrafficFrame; they may be edited, moved or removed */
    Decoder decoder;    /* of traffic_packets(), with the default settings */
    GPtrArray *owned;   /* whatever is freed with the traffic */
} Traffic;

Traffic *traffic_new(void);
void traffic_free(Traffic *traffic);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Traffic, traffic_free)

/* Each of these adds one frame. */
void traffic_frame(Traffic *traffic, Bytes frame);
void traffic_ip(Traffic *traffic, const char *from, const char *to, uint8_t ip_proto, Bytes payload);
void traffic_udp(Traffic *traffic, const char *from, const char *to, Bytes payload);
/* ICMPv6 between IPv6 hosts. `body` follows the checksum: an echo's id, sequence and data, for one. */
void traffic_icmp(Traffic *traffic, const char *from, const char *to, uint8_t type, uint8_t code, Bytes body);
/* A "port unreachable" that quotes the latest frame. */
void traffic_unreachable(Traffic *traffic, const char *from, const char *to);

TrafficFrame *traffic_last(Traffic *traffic);
/* Removes the latest frame and returns it, to be the payload of a tunnel. The traffic owns the bytes. */
Bytes traffic_take_frame(Traffic *traffic);
/* The same, from the IP header on. */
Bytes traffic_take_ip(Traffic *traffic);
/* Replaces the latest frame by fragments that each carry `size` bytes, a multiple of 8. */
void traffic_fragment(Traffic *traffic, size_t size);

/* One TCP connection, which its traffic owns. Arrays are by the Direction in which a side sends. */
typedef struct {
    Traffic *traffic;
    Endpoints ends;   /* from the client to the server */
    uint32_t next[2]; /* sequence numbers */
    uint16_t window;  /* 65535 */
    uint16_t mss;     /* the most that traffic_send() puts in a segment; 1460 */
} TrafficTcp;

/* Sends nothing: for a flow that is met in midstream, or to set `next` before the handshake. */
TrafficTcp *traffic_tcp(Traffic *traffic, const char *client, const char *server);
void traffic_handshake(TrafficTcp *tcp);
/* Both of the above. */
TrafficTcp *traffic_connect(Traffic *traffic, const char *client, const char *server);

/* Data in order, in as many segments as it takes. */
void traffic_send(TrafficTcp *tcp, Direction direction, Bytes data);
/* A bare ACK that travels in `direction`. */
void traffic_ack(TrafficTcp *tcp, Direction direction);
/* Sends, and has the other side acknowledge. */
void traffic_say(TrafficTcp *tcp, Direction direction, Bytes data);
/* The client's FIN, the server's FIN, and the last ACK. */
void traffic_close(TrafficTcp *tcp);

typedef struct {
    uint8_t flags;     /* 0 means TCP_ACK, with TCP_PSH if there is a payload */
    int32_t shift;     /* added to the sender's `next` */
    int32_t ack_shift; /* added to the receiver's `next` */
    uint16_t urgent_pointer;
    Bytes options; /* padded to whole words with zeros */
    Bytes payload;
} TrafficSegment;

/* Any segment at all. It does not move `next`. */
void traffic_segment(TrafficTcp *tcp, Direction direction, TrafficSegment segment);

/* Decodes and reassembles all the frames. The packets last until the next call, and the frames must too. */
Packet *const *traffic_packets(Traffic *traffic, size_t *count);

/* The frames as a pcap file. */
GBytes *traffic_pcap(const Traffic *traffic);
void traffic_save(const Traffic *traffic, const char *path);
