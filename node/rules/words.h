/*
 * Takes the text of rules apart. Splitting works in place, on a copy that the caller owns.
 * Each function that reads a word also takes NULL, for one that is missing, and then fails.
 */
#pragma once

#include <glib.h>

#include "proto/comparison.h"

char *trim(char *text);
/* The same for text whose end is known. It is terminated there or sooner. */
char *trim_until(char *text, char *end);

/* The trimmed text up to the next of `separators`, or NULL if `*rest` is, as after the last item. */
char *next_item(char **rest, const char *separators);

/* The text up to the next blank, or NULL if there is none. `*rest` moves past the blanks that follow. */
char *next_word(char **rest);

/* Moves `*text` past `prefix` and the blanks after it, if it starts so. */
bool skip_prefix(char **text, const char *prefix);

/* Letter case does not count here or in a table of names. */
bool is_word(const char *word, const char *expected);

/* A table of these ends with a NULL name. */
typedef struct {
    const char *name;
    uint32_t value;
} Name;

bool parse_name(const char *word, const Name *names, uint32_t *value);

/* `base` is as for strtoul(). */
bool parse_u64(const char *word, unsigned base, uint64_t max, uint64_t *value);
bool parse_u32(const char *word, unsigned base, uint32_t max, uint32_t *value);
bool parse_i32(const char *word, int32_t min, int32_t max, int32_t *value);

typedef bool NumberReader(const char *word, uint64_t *value);

/* Decimal or 0x hexadecimal, with an optional unit such as kb or MiB. */
NumberReader read_quantity;

/* N, =N, !N, !=N, <N, <=N, >N, >=N, the open ranges A-B and A<>B, !A-B, &MASK=N and &MASK!=N. */
bool parse_comparison(char *text, NumberReader *read, uint64_t max, Comparison *comparison);

/* Sets the members one by one, so that the padding of a compiled rule stays zero. */
static inline void comparison_assign(Comparison *to, Comparison from)
{
    to->low = from.low;
    to->high = from.high;
    to->mask = from.mask;
    to->inverted = from.inverted;
}

static inline Comparison comparison_within(uint64_t low, uint64_t high, bool inverted)
{
    return (Comparison){ .low = low, .high = high, .mask = UINT64_MAX, .inverted = inverted };
}

static inline Comparison comparison_of_bits(uint64_t mask, uint64_t bits, bool inverted)
{
    return (Comparison){ .low = bits, .high = bits, .mask = mask, .inverted = inverted };
}
