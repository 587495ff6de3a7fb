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
/* The same for a line, without its line feed. */
Bytes line_take(Bytes *text);

/*
 * For one input in many, the same with a piece of it repeated, up to a size past the parsers' limits. Else
 * NULL. The input's hash decides all, so a finding replays, while the corpus stays short and quick.
 */
GByteArray *input_stretch(Bytes input);

/* Up to its first zero byte. The caller frees it. */
char *text_of(Bytes bytes);

/* Adds a file in memory, and gives its descriptor. */
int inputs_add(GArray *inputs, Bytes content);
/* An array of one such Input. */
GArray *inputs_of(Bytes content);
/* A path to that file. The caller frees it. */
char *path_of(const GArray *inputs);

/* Each line is one JSON object in UTF-8. */
void assert_json_lines(Bytes text);
/* Each message to the user is UTF-8, and goes nowhere. */
void assert_messages_from_now(void);
