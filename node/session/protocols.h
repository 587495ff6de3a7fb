/* The table of application protocols, which flows, rules and settings all consult, and their recognition. */
#pragma once

#include "node/parse/parser.h"

typedef enum {
    TRAIT_BUFFERS = 1 << 0,      /* some parser fills its buffers, so rules may read them */
    TRAIT_FILES = 1 << 1,        /* it carries files, so the keywords of files go with it */
    TRAIT_UNRECOGNISED = 1 << 2, /* only its name is known, so a rule for it is unsupported */
    TRAIT_CLIENT_FIRST = 1 << 3, /* its parser cannot start with the server's bytes */
    TRAIT_ANY_DEPTH = 1 << 4,    /* `stream.reassembly.depth` does not hold for it */
    TRAIT_ANNOUNCED = 1 << 5,    /* an upgrade to it is believed without a look at the bytes */
    TRAIT_FLUSH_AT_ENCRYPTION = 1 << 6,
    TRAIT_SHORT_MESSAGES = 1 << 7,  /* a raw window is cut at each acknowledgement */
    TRAIT_COUNT_DATAGRAMS = 1 << 8, /* it has no parser, but each datagram counts as a transaction */
} ProtocolTrait;

/* Buffers that Suricata fills and picket does not. If a rule reads one, each such flow is counted. */
typedef struct {
    Buffer first, last;
    Counter counter;
} BlindSpot;

typedef struct {
    const Parser *parser;        /* NULL for a protocol that is only recognised */
    unsigned traits;             /* TRAIT_* */
    const BlindSpot *blind_spot; /* or NULL */
} Protocol;

extern const Protocol protocol_table[APP_PROTO_COUNT];

static inline const Parser *protocol_parser(AppProto proto)
{
    return protocol_table[proto].parser;
}

static inline bool protocol_has(AppProto proto, ProtocolTrait trait)
{
    return protocol_table[proto].traits & trait;
}

/* A bit for each AppProto that has the trait. */
uint64_t protocols_with(ProtocolTrait trait);

/* The first bytes of one side of a TCP flow, or a datagram, and what else is known of the flow. */
typedef struct {
    const Endpoints *ends; /* from the client to the server */
    Direction direction;
    Bytes bytes;
    AppProto other_side; /* what the other side was recognised as, if anything */
    AppProto expected;   /* what an upgrade announced, or APP_NONE */
    bool midstream; /* `stream.midstream`, which also holds for UDP: the sides may be the other way round */
} Opening;

typedef struct {
    AppProto proto; /* APP_NONE: more bytes may tell. APP_FAILED: none will */
    bool reversed;  /* the bytes are typical of the other side, so client and server may be mistaken */
} Recognition;

Recognition protocol_recognise(const AppSettings *settings, const Opening *opening);

/*
 * The protocol that another flow announced for this new one, as FTP does for its data. APP_NONE for most.
 * It holds if recognition finds none in the flow's first bytes.
 */
AppProto protocol_expected(AppContext *context, const Endpoints *ends);
