/* Undoes a content coding (RFC 9110 8.4.1) as its bytes arrive. */
#pragma once

#include "node/base/memory.h"

/* Servers mislabel gzip, zlib and bare DEFLATE, so the first bytes decide between those. */
typedef enum { CODING_DEFLATE, CODING_BROTLI } Coding;

typedef enum {
    DECODER_HUNGRY, /* all of the input was taken, and all that it gives was written */
    DECODER_FULL,   /* there is more to write */
    DECODER_ENDED,
    DECODER_FAILED,
} DecoderStatus;

typedef struct BodyDecoder BodyDecoder;

/* Its output may be wrong past the first `reach` bytes. NULL at the memory cap. */
BodyDecoder *decoder_new(Coding coding, uint64_t reach, Pool *pool);
void decoder_free(BodyDecoder *decoder);

/*
 * Takes from `input` and adds to `out`, which has room for `*size` bytes; `size` becomes the number written.
 * That holds for a failure too.
 */
DecoderStatus decoder_run(BodyDecoder *decoder, Bytes *input, uint8_t *out, size_t *size);
