/*
 * The secrets of TLS connections, by the client's random. They lie in memory that is left out of core dumps
 * and wiped when they go. One thread at a time may use it.
 */
#pragma once

#include "node/app/tls/messages.h"
#include "node/base/position.h"

typedef enum {
    SECRET_MASTER, /* of TLS 1.2; the others are of TLS 1.3 */
    SECRET_CLIENT_EARLY,
    SECRET_CLIENT_HANDSHAKE,
    SECRET_SERVER_HANDSHAKE,
    SECRET_CLIENT_TRAFFIC,
    SECRET_SERVER_TRAFFIC,
} SecretKind;

enum { SHORT_SECRET_SIZE = 32, LONG_SECRET_SIZE = 48 };

typedef struct {
    uint8_t random[RANDOM_SIZE];
    uint8_t kind; /* SecretKind */
} SecretName;

typedef struct {
    uint8_t bytes[LONG_SECRET_SIZE];
    uint8_t length;
} TlsSecret;

typedef struct Keyring Keyring;

/* Once it has about `limit` secrets, the oldest make room. */
Keyring *keyring_new(size_t limit);
void keyring_free(Keyring *ring);

typedef enum { KEYRING_ADDED, KEYRING_REPEATED, KEYRING_CONTRADICTED, KEYRING_NO_MEMORY } KeyringAnswer;

/* The secret is not found at positions before `since`. The first of a name stays. */
KeyringAnswer keyring_add(Keyring *ring, const SecretName *name, const TlsSecret *secret, Position since);

/* Valid until the next keyring_add(). NULL if there is none. */
const TlsSecret *keyring_find(const Keyring *ring, const SecretName *name, Position now);

/* How many secrets have had to make room. */
uint64_t keyring_forgotten(const Keyring *ring);
