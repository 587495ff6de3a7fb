/* The forms that a target gives its input, and checks on what comes out. */
#pragma once

#include "net/inputs.h"
#include "tests/support/seeds.h"

/* Set `rest`, and leave the others zero. */
typedef struct {
    Bytes rest;
    uint8_t kind; /* the first byte of the part in hand, */
    Bytes body;   /* and the others, in a block of their own so that a read past them is seen */
} Parts;

/* Passes over empty parts. It must be called until it returns false. */
bool parts_next(Parts *parts);

/* Takes the first part off, whole. */
Bytes part_take(Bytes *input);

/* Up to its first zero byte. The caller frees it. */
char *text_of(Bytes bytes);

/* An array of one Input: a file in memory. */
GArray *inputs_of(Bytes content);

/* Each line is one JSON object in UTF-8. */
void assert_json_lines(Bytes text);
