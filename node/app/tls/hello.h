/* The ClientHello and ServerHello (RFC 8446, section 4.1), and the fingerprints that are made of them. */
#pragma once

#include "node/parse/writer.h"
#include "proto/buffers.h"

enum { SSL_2 = 0x0002, SSL_3 = 0x0300, TLS_1_0, TLS_1_1, TLS_1_2, TLS_1_3 };

typedef enum {
    HELLO_SOUND,
    HELLO_BAD_LENGTH,
    HELLO_BAD_SNI_TYPE,
    HELLO_BAD_SNI_LENGTH,
    HELLO_REPEATED_SNI, /* the only fault after which the rest is still read */
} HelloFault;

/* Borrows the message. A part that is not there is empty, and lists come without their length. */
typedef struct {
    uint16_t legacy_version;
    uint16_t version; /* the preferred one of supported_versions, or else `legacy_version` */
    bool early_data, takes_tickets;
    Bytes random, session_id, ciphers, compressions, extensions;
    Bytes server_name, protocols, groups, point_formats, signature_algorithms;
} TlsHello;

/* Fills a zeroed `hello` up to the first fault. */
HelloFault hello_read(TlsHello *hello, Direction direction, Bytes body);

/* The string of JA3, or for a server's hello of JA3S. Each returns what it wrote. */
Bytes hello_write_ja3(const TlsHello *hello, Direction direction, Writer *writer);
Bytes hello_write_ja4(const TlsHello *hello, Writer *writer);
