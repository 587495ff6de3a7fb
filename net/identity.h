/* A node's private Ed25519 key, and the TLS 1.3 settings that prove it to the other end of a link. */
#pragma once

#include <glib.h>
#include <openssl/types.h>

#include "proto/key.h"

/* Read-only once it is made. */
typedef struct Identity Identity;

Identity *identity_generate(void);
/* From and to PKCS #8 in PEM. The bytes that identity_encode() returns are wiped when they are freed. */
Identity *identity_decode(Bytes pem, GError **error);
GBytes *identity_encode(const Identity *identity);
void identity_free(Identity *identity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Identity, identity_free)

const PublicKey *identity_key(const Identity *identity);
Signature identity_sign(const Identity *identity, Bytes message);
bool signature_verify(const PublicKey *signer, Bytes message, const Signature *signature);

/*
 * One end of a TLS connection, which may outlive the identity. Its handshake succeeds with any Ed25519 key
 * that the other end proves to hold: whether to trust that key is for the caller to decide.
 */
SSL *identity_new_tls(const Identity *identity);
/* After the handshake. */
PublicKey tls_peer_key(const SSL *tls);

/* For secrets. */
void random_fill(void *bytes, size_t length);
