/*
 * One TCP connection on its way through decryption: it finds where TLS begins on each side, puts the segments
 * together, and hands the records to a channel. Unlike a flow it waits for no acknowledgement and believes
 * every segment, since a record's tag tells whether its bytes were the true ones.
 */
#pragma once

#include "node/decrypt/channel.h"
#include "node/flow/stream.h"

/* Offsets count from the first sequence number that was seen. */
typedef struct {
    Stream stream;
    uint64_t read, acked;
    uint64_t fin;    /* its offset, with `has_fin` */
    uint32_t origin; /* the sequence number of offset 0 */
    uint32_t start;  /* and that of the first record, with `is_tls` */
    bool is_anchored, is_tls, has_fin, is_closed;
} SpliceSide;

/* It starts as all zeros but the first two members. */
typedef struct {
    Endpoints ends; /* as its first packet has them, and from the TLS client once there is a channel */
    uint64_t name;  /* Item.connection */
    TlsChannel *channel;
    bool was_tls, was_reset;
    SpliceSide sides[2];
} Splice;

/* Takes the packet in hand. Returns false if a key is awaited: the same packet is then to come again. */
bool splice_take(Splice *splice, Front *front);

/* Counts what is left unread, and frees all. For `has_packet` see channel_clear(). */
void splice_clear(Splice *splice, Front *front, bool has_packet);
