/* What protects one side's records, and how a record is opened with it. It belongs to one thread. */
#pragma once

#include "gpu/cipher/cipher.h"
#include "node/base/memory.h"
#include "node/decrypt/schedule.h"

typedef struct TrafficKey TrafficKey;
struct TrafficKey {
    Suite suite;
    CipherKey *cipher;
    uint8_t iv[CIPHER_NONCE_SIZE];
    TlsSecret secret;      /* of TLS 1.3, until the successor has been made of it */
    TrafficKey *successor; /* after a key update; it has the records from `end` on, counted from 0 again */
    uint64_t end;
    unsigned references;
    Pool *pool;
};

/* `secret` is a master secret for TLS 1.2, which also needs the last two. NULL at the memory cap. */
TrafficKey *traffic_key_new(Pool *pool, KeySchedule *schedule, Suite suite, const TlsSecret *secret,
                            const Randoms *randoms, Direction side);
TrafficKey *traffic_key_ref(TrafficKey *key);
/* The last reference wipes it. NULL is ignored. */
void traffic_key_unref(TrafficKey *key);

/* The record of that number was the key's last (RFC 8446, section 4.6.3). Returns false at the memory cap. */
bool traffic_key_update(TrafficKey *key, KeySchedule *schedule, uint64_t sequence);

/* The key that has a record, as far as updates are known by now. `sequence` becomes its number under that. */
TrafficKey *traffic_key_in_force(TrafficKey *key, uint64_t *sequence);

/* How many bytes of a record with `size` in all are encrypted. Negative if it is too short to be sound. */
ptrdiff_t traffic_key_text_size(const TrafficKey *key, size_t size);

enum { TLS12_ASSOCIATED_SIZE = 13 };

/* For a whole record of sound size. The message borrows from that and from `associated`. */
CipherMessage traffic_key_message(const TrafficKey *key, uint64_t sequence, Bytes record,
                                  uint8_t associated[TLS12_ASSOCIATED_SIZE]);

/* Writes traffic_key_text_size() bytes. Returns whether the tag holds. */
bool traffic_key_open(TrafficKey *key, uint64_t sequence, Bytes record, uint8_t *text);

typedef struct {
    uint8_t type; /* 0 if there is nothing but padding */
    Bytes bytes;
} RecordContent;

/* Takes the padding and the true type off a record's opened text (RFC 8446, section 5.4). */
RecordContent traffic_key_content(const TrafficKey *key, Bytes record, const uint8_t *text);
