/* Puts a decrypted handshake message of TLS 1.3 in the form in which the TLS parser is told of it. */
#pragma once

#include "proto/bytes.h"

enum { REVELATION_MAX_SIZE = UINT16_MAX }; /* a chain's certificates that go past it are left out */

/* Returns bytes in `out`, or none for a message that rules have no use for, or that cannot be read. */
Bytes revelation_of(uint8_t type, Bytes body, uint8_t out[REVELATION_MAX_SIZE]);
