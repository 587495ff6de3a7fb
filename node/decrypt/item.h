/*
 * Decryption has two halves. The front follows connections and their handshakes, and the back opens records
 * and makes packets of them. Items are all that goes from one to the other, in order. The front never asks
 * what became of one, so they may wait on the way while a GPU opens their records.
 */
#pragma once

#include "node/decode/packet.h"
#include "node/decrypt/traffic_key.h"

/* A connection's clear text, as the back keeps it. */
typedef struct ClearFlow ClearFlow;

typedef enum {
    ITEM_PACKET,     /* a captured packet, to pass on */
    ITEM_RECORD,     /* a sealed record, in `bytes` */
    ITEM_LOST,       /* a record that is not all there; `bytes` has only its length */
    ITEM_REVELATION, /* a message for Parser.reveal, in `bytes` */
    ITEM_TURN,       /* the side has sent a packet, so it may acknowledge */
    ITEM_FIN,
    ITEM_RESET,
    ITEM_RESTART, /* the clear text so far was a connection of its own, and another begins */
} ItemKind;

typedef enum { TAG_UNTRIED, TAG_GOOD, TAG_BAD } TagVerdict;

/* All is borrowed for the call. To keep an item, take references to `flow` and `key`, and copy the rest. */
typedef struct {
    ItemKind kind;
    Packet *packet;      /* the one in hand, which gives time and position to those that are made */
    uint64_t connection; /* what names the packet's connection, or 0 */
    ClearFlow *flow;     /* this and the rest are not set for ITEM_PACKET */
    Direction side;      /* TO_SERVER for that of the TLS client */
    Bytes bytes;
    TrafficKey *key; /* of a record; it holds unless an earlier item turns out to be a key update */
    uint64_t sequence;
    TagVerdict verdict;  /* of a record that was opened on the way, with that key and number */
    const uint8_t *text; /* with TAG_GOOD; it must last as long as the packets that are made of it */
} Item;

typedef void ItemSink(void *context, const Item *item);
