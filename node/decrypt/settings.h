/* The `decryption:` section of the configuration. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *keylog;   /* the path of a key log, or NULL */
    uint16_t key_wait_ms; /* for a key that may yet come, by the packets' clock */
    uint32_t max_keys;    /* past so many the oldest are forgotten */
    uint64_t memcap;      /* for the connections of all workers */
    bool send_to_peers;   /* batches with clear text may be matched on other nodes */
} DecryptSettings;

#define DECRYPT_DEFAULTS                                              \
    {                                                                 \
        .key_wait_ms = 3000, .max_keys = 1 << 22, .memcap = 512 << 20 \
    }
