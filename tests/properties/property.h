/* A property is checked once for each seed, and each check is a test named for its seed: /engine/7. */
#pragma once

#include "tests/support/scanning.h"

/* Stands for g_test_init(), and takes --seeds, --keep and the program's own `options`, which may be NULL. */
void property_init(int *argc, char ***argv, const GOptionEntry *options);

/* GLib's g_random functions, and so those below, are seeded for each call of `check`. */
void property_add(const char *name, int usual_seeds, void (*check)(void));

/* From `low` to `high`, with both. */
static inline int pick(int low, int high)
{
    return g_random_int_range(low, high + 1);
}

static inline bool chance(int percent)
{
    return pick(1, 100) <= percent;
}

#define PICK(array) (array)[pick(0, G_N_ELEMENTS(array) - 1)]

/* `length` bytes of the alphabet's. */
void append_random(GString *out, Bytes alphabet, int length);

static inline Bytes bytes_of_string(const GString *string)
{
    return (Bytes){ (const uint8_t *)string->str, string->len };
}

/* As scan_traffic(), but --keep saves the capture and the rules. */
Scanned *property_scan(const Traffic *traffic, Scanning scanning);

/* Fails the test, and saves the case that shows it. */
void property_fail(const Traffic *traffic, const char *rules);

/* Flags that have every type of record written, with all that it can hold. */
extern const char every_record_flags[];

/* Fails the test unless there is a record of each of those types. */
void assert_has_every_record(const Scanned *scanned);
