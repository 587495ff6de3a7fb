/*
 * Follows one TCP connection from between its ends (RFC 9293), and judges each segment as its receiver would.
 * It holds no payload. An offset counts a side's bytes from 0, and does not wrap.
 */
#pragma once

#include "node/decode/host_policy.h"
#include "node/decode/packet.h"
#include "node/flow/settings.h"
#include "proto/buffers.h"

/* A connection passes them in this order, but for one of the two ways to close. */
typedef enum {
    PHASE_NONE,
    PHASE_SYN_SENT,
    PHASE_SYN_RECEIVED,
    PHASE_ESTABLISHED,
    PHASE_FIN_WAIT,   /* the server has sent its FIN */
    PHASE_TIME_WAIT,  /* and then the client */
    PHASE_CLOSE_WAIT, /* the client has sent its FIN */
    PHASE_LAST_ACK,   /* and then the server */
    PHASE_RESET,
    PHASE_CLOSED,
} TcpPhase;

/* One host, and the bytes that it sends. */
typedef struct {
    uint64_t acked;      /* the offset up to which its peer has acknowledged */
    uint32_t initial;    /* the sequence number of its SYN */
    uint32_t next;       /* the sequence number after all that it has sent */
    uint32_t window;     /* what its peer last offered */
    uint32_t window_end; /* the furthest sequence number that its peer has allowed */
    uint32_t timestamp;  /* its latest, or 0 */
    uint8_t scale;       /* of the windows that it offers */
    bool seen;
    bool ambiguous; /* it has sent SYNs that differ: its peer's answer tells which one counts */
    bool reset;     /* it has sent a valid RST */
} TcpSide;

/* All zeros is a connection of which nothing is known. */
typedef struct {
    TcpSide sides[2];           /* by Direction */
    uint8_t phase, reset_phase; /* TcpPhase: now, and before the RST */
    uint8_t offers[2];          /* TCP_HAS_* of each side's SYN */
    bool split;                 /* the server has answered with a bare SYN */
    bool joined;                /* it was picked up after its SYN, so its windows are not known */
    bool guessed;               /* and after its SYN-ACK, so the client may be the server */
    bool lossy;                 /* the capture has missed some of its bytes */
} Tcp;

typedef struct {
    const FlowSettings *settings;
    const HostPolicy *hosts;
    PacketHeader *header; /* events are raised on it */
    Direction direction;
    uint64_t settled; /* the sender's bytes before this offset were inspected and are gone */
} TcpArrival;

typedef enum {
    SEGMENT_REJECTED, /* its receiver would drop it, or it belongs to no known connection */
    SEGMENT_IDLE,     /* valid, but with nothing for the streams: a keep-alive, an old retransmission */
    SEGMENT_ACCEPTED,
} TcpVerdict;

TcpVerdict tcp_track(Tcp *tcp, const TcpArrival *arrival);

/* Whether the packet is a SYN-ACK at which a connection may be picked up. */
bool tcp_joins_at_answer(const FlowSettings *settings, const PacketHeader *header);

/* Whether the packet opens another connection on the same ports. */
bool tcp_is_superseded(const Tcp *tcp, const FlowSettings *settings, const PacketHeader *header,
                       Direction direction);

/* Makes the client the server. */
void tcp_reverse(Tcp *tcp);

/* Whether the connection has ever been open. One whose SYN was refused has not. */
static inline bool tcp_was_established(const Tcp *tcp)
{
    return tcp->phase >= PHASE_ESTABLISHED &&
           !(tcp->phase == PHASE_RESET && tcp->reset_phase == PHASE_SYN_SENT);
}

static inline bool tcp_is_over(const Tcp *tcp)
{
    return tcp->phase == PHASE_TIME_WAIT || tcp->phase >= PHASE_LAST_ACK;
}

/* The sequence number up to which the side's peer has acknowledged. */
static inline uint32_t tcp_acked_sequence(const TcpSide *side)
{
    return side->initial + 1 + (uint32_t)side->acked;
}

/* Negative for a sequence number before the side's first byte. */
static inline int64_t tcp_offset(const TcpSide *side, uint32_t sequence)
{
    return (int64_t)side->acked + (int32_t)(sequence - tcp_acked_sequence(side));
}
