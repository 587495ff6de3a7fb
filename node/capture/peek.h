/*
 * Finds the secrets blocks that some tools write after the packets that need them: in the first mebibyte of a
 * pcapng file, or behind its last packet. A pipe and a compressed file cannot be looked into.
 */
#pragma once

#include "net/inputs.h"
#include "proto/bytes.h"

/* Gets a block's key log in parts, of which the last is empty. */
typedef void SecretsReader(void *context, Bytes text);

void peek_at_secrets(const Input *input, SecretsReader *read, void *context);
