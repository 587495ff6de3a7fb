/* Chooses each rule's key: the content that should make it a candidate least often, at least cost. */
#pragma once

#include "gpu/filter/rarity.h"
#include "gpu/filter/scan.h"

typedef enum { FIND_IN_HEAD = FILTER_HEAD, FIND_IN_WHOLE = FILTER_WHOLE, FIND_BY_PROBE, FIND_BY_GATE } Finder;

typedef struct {
    Key key;
    uint32_t rule;
    Finder finder;
    bool is_dormant; /* the rule also has a choice with KEY_WAKES, which a span that it matches must have */
} KeyChoice;

/*
 * Appends each rule's choices to the array of their buffer. A rule that matches a unit has its key in a span
 * of one of those buffers.
 */
void keys_choose(const Program *program, const Rarity *rarity, GArray *choices[BUFFER_COUNT]);

/* Whether a buffer's spans tend to run to kilobytes. */
bool buffer_is_long(Buffer buffer);
