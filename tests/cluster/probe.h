/*
 * A blocking TLS connection on which a test speaks frames to a node that it started. Any fault fails the
 * test.
 */
#pragma once

#include <openssl/ssl.h>

#include "net/identity.h"
#include "proto/frame.h"
#include "tests/support/nodes.h"

/* A plain socket. */
int probe_connect(const TestNode *node);

SSL *probe_open(const TestNode *node, const Identity *identity);
SSL *probe_accept(int listener, const Identity *identity);
void probe_close(SSL *probe);

void probe_send_header(SSL *probe, FrameHeader header);
void probe_send(SSL *probe, uint8_t type, uint64_t id, Bytes body);

/* The next frame's body, which has a terminator after its end. */
GBytes *probe_receive(SSL *probe, FrameHeader *header);
/* Reads up to a frame of that type, which must hold `words`, and returns its id. */
uint64_t probe_await(SSL *probe, FrameType type, const char *words);
