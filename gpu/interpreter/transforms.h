/* Transforms, applied when a rule first asks for them and kept for the next rules on that span. */
#pragma once

#include "gpu/interpreter/regexes.h"

/* A buffer that only grows, with BATCH_PADDING readable bytes after whatever is asked for. */
typedef struct {
    uint8_t *at;
    size_t capacity;
} Room;

/* Forgets what it held. */
uint8_t *room_for(Room *room, size_t length);

/* One thread's. It borrows all that it is given. */
typedef struct Transformer Transformer;

Transformer *transformer_new(const Program *program, RegexRunner *runner, const char *magic_file);
void transformer_free(Transformer *transformer);

/* Drops all results, because the bytes that they came from have changed. */
void transformer_forget(Transformer *transformer);

typedef struct {
    Bytes bytes;  /* padded as a span is, and valid until the next call */
    bool gave_up; /* a pcrexform reached a limit, and so changed nothing */
} Transformed;

Transformed transformer_apply(Transformer *transformer, Run chain, Bytes input);
