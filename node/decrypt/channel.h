/*
 * The TLS of one connection: it is handed each side's records in order, follows the handshake, and finds the
 * keys. It opens the handshake's records itself, and passes the others on as items.
 */
#pragma once

#include "node/decrypt/front.h"

typedef enum {
    EPOCH_HELLO, /* nothing is encrypted yet */
    EPOCH_EARLY, /* this and the next are only of TLS 1.3 */
    EPOCH_HANDSHAKE,
    EPOCH_DATA,
    EPOCH_LOST, /* the side's records are no longer wanted */
} Epoch;

typedef struct {
    Epoch epoch;
    bool has_hello;
    bool revealing;               /* the TLS parser expects more of its handshake */
    uint32_t revealed;            /* a bit for each type of message that it was told of */
    TrafficKey *keys[EPOCH_LOST]; /* each is made when it is first needed */
    uint64_t sequence;            /* of its next record */
    Store message;                /* the start of a handshake message */
} ChannelSide;

typedef enum { EARLY_NONE, EARLY_OFFERED, EARLY_ACCEPTED, EARLY_REFUSED } EarlyData;

/* It starts as all zeros but the first two members. */
typedef struct {
    Front *front;
    uint64_t connection; /* as in Item */
    ClearFlow *flow;     /* the owner sets it before the server's first record, and the channel releases it */
    bool impatient;      /* the owner sets it once it will wait for no more keys */
    bool proven;         /* a record has been opened, so the keys are this connection's */

    Suite suite;
    Randoms randoms;
    EarlyData early_data;
    unsigned doubts;  /* records that failed before any was opened */
    uint32_t counted; /* a bit for each reason that was counted, from COUNT_TLS_NO_KEY on */
    ChannelSide sides[2];
} TlsChannel;

/* Wipes the keys. It emits items only with `has_packet`: the one in hand is this connection's. */
void channel_clear(TlsChannel *channel, bool has_packet);

/* Unless the record was taken, it is to be offered again. */
typedef enum { RECORD_TAKEN, RECORD_AWAITS_PEER, RECORD_AWAITS_KEY } Uptake;

Uptake channel_take(TlsChannel *channel, Direction side, Bytes record);

/* The side's next record is not all there. The side is lost unless it can go on behind that. */
void channel_skip(TlsChannel *channel, Direction side, RecordHeader header);

/* Gives up on one side, or on both. Before the server's hello there is no going on with one alone. */
void channel_lose(TlsChannel *channel, Direction side, Counter reason);
void channel_abandon(TlsChannel *channel, Counter reason);

/* Counts, if that has not been done for this connection. */
void channel_count(TlsChannel *channel, Counter reason);

/* Tells the back of a side's turn, FIN, RST or restart, if there is clear text for that to be part of. */
void channel_signal(TlsChannel *channel, Direction side, ItemKind kind);

static inline bool channel_is_lost(const TlsChannel *channel, Direction side)
{
    return channel->sides[side].epoch == EPOCH_LOST;
}
