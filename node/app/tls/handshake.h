/* What is known of one connection's handshake, and how rules are shown it. */
#pragma once

#include "node/app/tls/certificate.h"
#include "node/app/tls/hello.h"
#include "node/parse/parser.h"

typedef enum {
    STAGE_OPENING,
    STAGE_HELLO,
    STAGE_CERTIFICATES,
    STAGE_HELLO_DONE, /* only a server has it */
    STAGE_HANDSHAKE_DONE,
    STAGE_FINISHED,
} TlsStage;

enum {
    TLS_HAS_HELLO = 1 << 0,
    TLS_HAS_CERTIFICATE = 1 << 1,
    TLS_HAS_NO_CERTIFICATE = 1 << 2, /* and none will come */
};

enum { TLS_CHAIN_LENGTH_SIZE = 3 };

/* The hello and the certificates are the first that this side sent, and never change once they are there. */
typedef struct {
    TlsStage stage;
    uint16_t version;
    uint8_t has;   /* TLS_HAS_* */
    uint8_t shown; /* what it had at the last step */
    /* Suricata judges ssl_state until it has once inspected the side after its hello, and then no more. */
    bool settled;
    uint8_t state_shown;
    bool decrypted; /* its certificates were sent encrypted */
    Store hello_bytes, chain;
    TlsHello hello;          /* in `hello_bytes` */
    Certificate certificate; /* the first in `chain` */
} TlsSide;

typedef struct {
    Transaction base;
    uint8_t state; /* TLS_STATE_* of the last message that has one, among the latest bytes */
    bool with_ja3; /* alerts show JA3 only if some rule reads it */
    AppProto upgraded_from;
    TlsSide sides[2];
} Handshake;

/* Step.progress. */
typedef union {
    struct {
        uint16_t version;
        struct {
            uint8_t stage : 4, has : 4;
        } sides[2];
    };
    uint32_t word;
} TlsProgress;

static_assert(sizeof(TlsProgress) == sizeof(uint32_t), "Step.progress holds it");

uint32_t handshake_progress(const Handshake *handshake);

/* As Parser has it. */
void handshake_take_step(Conversation *conversation, Direction direction, bool recall, Step *step);
