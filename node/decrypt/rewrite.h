/*
 * Writes captures again, with the clear text of each TLS connection in the place of its records. It reads
 * them twice, since a connection's first packets do not show whether it can be decrypted.
 */
#pragma once

#include "node/decrypt/decryptor.h"
#include "node/decrypt/frames.h"

typedef struct {
    GArray *inputs; /* of Input; none may be a pipe */
    const CaptureSettings *capture;
    DecryptorSetup decryption;
    FrameWriter *writer;
} Rewrite;

/* Returns the feed that was read, for its faults and notices. NULL if no input is a capture. */
Feed *rewrite_run(const Rewrite *rewrite, GError **error);
