/* The byte stream under a link: TLS on a TCP socket, or a Unix socket that can also pass descriptors. */
#pragma once

#include "net/identity.h"

typedef struct {
    int fd;
    SSL *tls;       /* NULL on a Unix socket */
    int descriptor; /* the one that was passed last and is not yet taken, or -1 */
} Transport;

typedef enum { IO_DONE, IO_WANTS_READ, IO_WANTS_WRITE, IO_LOST, IO_BAD_TLS } IoStatus;

typedef struct {
    IoStatus status;
    size_t count;       /* IO_DONE: the bytes that were moved */
    const char *reason; /* IO_LOST and IO_BAD_TLS: a static string */
} Io;

/* Takes over `fd` and `tls`. No call on a transport blocks. */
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
