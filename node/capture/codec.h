/*
 * The decompressors, each through its own library. libarchive has them all, but discards the last 64 KiB that
 * it has decoded when its input is cut short, and whole packets with them.
 */
#pragma once

#include "proto/bytes.h"

typedef enum { CODEC_GOES_ON, CODEC_ENDED, CODEC_DAMAGED } CodecOutcome;

/* What is left of the input, and of the room for output. */
typedef struct {
    Bytes in;
    uint8_t *out;
    size_t room;
} CodecWindow;

/* A state decodes one stream, of which a file may hold several. */
typedef struct {
    const char *name;
    void *(*open)(void); /* NULL without memory */
    CodecOutcome (*step)(void *state, CodecWindow *window);
    void (*close)(void *state);
} Codec;

/* The codec of a file that starts so, or NULL. */
const Codec *codec_recognise(Bytes head);
