/*
 * The numbers and sizes of TLS's records and handshake messages (RFC 8446, sections 4 and 5).
 *
 * Decryption tells the parser of a TLS 1.3 handshake through Parser.reveal, in whole messages. An empty
 * SERVER_HELLO says that more is coming from both sides. A CERTIFICATE has the layout of TLS 1.2. FINISHED is
 * a side's last, also when decryption gives up.
 */
#pragma once

#include "proto/bytes.h"

enum { CHANGE_CIPHER_SPEC = 20, ALERT, HANDSHAKE, APPLICATION_DATA, HEARTBEAT };

enum {
    CLIENT_HELLO = 1,
    SERVER_HELLO = 2,
    END_OF_EARLY_DATA = 5,
    ENCRYPTED_EXTENSIONS = 8,
    CERTIFICATE = 11,
    SERVER_KEY_EXCHANGE = 12,
    CERTIFICATE_REQUEST = 13,
    SERVER_HELLO_DONE = 14,
    CLIENT_KEY_EXCHANGE = 16,
    FINISHED = 20,
    KEY_UPDATE = 24,
    COMPRESSED_CERTIFICATE = 25,
};

enum { EXTENSION_EARLY_DATA = 42 };

enum {
    RECORD_HEADER_SIZE = 5,
    LONGEST_RECORD = (1 << 14) + 2048,
    MESSAGE_HEADER_SIZE = 4,
    LONGEST_MESSAGE = 1 << 18,
    RANDOM_SIZE = 32,
};

typedef struct {
    uint8_t type;
    uint16_t version, length;
} RecordHeader;

/* `record` has at least RECORD_HEADER_SIZE bytes. */
static inline RecordHeader record_header(Bytes record)
{
    return (RecordHeader){ record.at[0], (uint16_t)(record.at[1] << 8 | record.at[2]),
                           (uint16_t)(record.at[3] << 8 | record.at[4]) };
}
