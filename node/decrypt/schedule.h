/* The cipher suites that can be decrypted, and how each version derives its keys from a secret. */
#pragma once

#include "gpu/cipher/kinds.h"
#include "node/decrypt/keyring.h"
#include "proto/buffers.h"

typedef struct {
    CipherKind cipher; /* which also gives the hash: SHA-384 with AES-256, else SHA-256 */
    bool is_tls13;
} Suite;

/* By its number in a ServerHello. Returns false for one that is not supported. */
bool suite_find(uint16_t number, Suite *suite);

/* RFC 5288, section 3: such a record carries 8 bytes of its nonce. */
static inline bool suite_sends_nonce(Suite suite)
{
    return !suite.is_tls13 && suite.cipher != CIPHER_CHACHA20_POLY1305;
}

/* That of the hash for TLS 1.3 (RFC 8446, section 7.1), and of any master secret. */
static inline size_t suite_secret_size(Suite suite)
{
    return suite.is_tls13 && suite.cipher != CIPHER_AES_256_GCM ? SHORT_SECRET_SIZE : LONG_SECRET_SIZE;
}

enum { SENT_NONCE_SIZE = 8 };

/* Of one side. It is the caller's to wipe. */
typedef struct {
    uint8_t key[CIPHER_MAX_KEY_SIZE];
    uint8_t iv[CIPHER_NONCE_SIZE]; /* zeros where the record's part of the nonce goes */
} KeyMaterial;

/* By Direction: the client's, then the server's. */
typedef struct {
    uint8_t of[2][RANDOM_SIZE];
} Randoms;

/* OpenSSL's key derivation. It belongs to one thread. Its functions fail only for lack of memory. */
typedef struct KeySchedule KeySchedule;

KeySchedule *schedule_new(void);
void schedule_free(KeySchedule *schedule);

/* RFC 5246, section 6.3. */
bool schedule_expand_master(KeySchedule *schedule, Suite suite, const TlsSecret *master,
                            const Randoms *randoms, Direction side, KeyMaterial *material);
/* RFC 8446, sections 7.3 and 7.2. */
bool schedule_expand_traffic(KeySchedule *schedule, Suite suite, const TlsSecret *secret,
                             KeyMaterial *material);
bool schedule_update(KeySchedule *schedule, Suite suite, const TlsSecret *secret, TlsSecret *next);
