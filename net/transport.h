/* The byte stream under a link: TLS on a TCP socket, or a Unix socket that can also pass descriptors. */
#pragma once

#include "net/identity.h"

typedef struct {
    int fd;
    SSL *tls;                   /* NULL on a Unix socket */
    int descriptor;             /* the one that was passed last and is not yet taken, or -1 */
    unsigned records_under_key; /* that were written since the last key update */
    unsigned asides;            /* handshake messages that have come since the last data */
} Transport;

enum {
    /* RFC 8446, 5.5 allows AES-GCM 2^24.5, which a work link sends in minutes. OpenSSL does not count them.
     */
    TRANSPORT_RECORDS_PER_KEY = 1 << 22,
    /* OpenSSL reads these for as long as they come, without returning. */
    TRANSPORT_MAX_ASIDES = 8,
};

typedef enum { IO_DONE, IO_WANTS_READ, IO_WANTS_WRITE, IO_LOST, IO_BAD_TLS } IoStatus;

typedef struct {
    IoStatus status;
    size_t count;       /* IO_DONE: the bytes that were moved */
    const char *reason; /* IO_LOST and IO_BAD_TLS: a static string */
} Io;

/* Takes over `fd` and `tls`. No call on a transport blocks. It must not move after its handshake. */
Transport transport_open(int fd, SSL *tls);
void transport_close(Transport *transport);

Io transport_handshake(Transport *transport);
Io transport_read(Transport *transport, uint8_t *room, size_t size);
/* After IO_WANTS_*, repeat it with the same bytes. `descriptor` goes with the first byte, unless it is -1. */
Io transport_write(Transport *transport, Bytes bytes, int descriptor);

/* From now on TLS records gather, and reach the socket many to a call, or with transport_flush(). */
void transport_gather(Transport *transport);
Io transport_flush(Transport *transport);

void transport_drop_descriptor(Transport *transport);
