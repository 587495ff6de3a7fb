/* Hashes and keys as they stand in replies: in hex, or null if they are not set. */
#pragma once

#include <jansson.h>

#include "proto/bundle.h"
#include "proto/key.h"

json_t *json_hash(const Hash *hash);
json_t *json_key(const PublicKey *key);
