/*
 * The logical lines of a file as people save it: any kind of line end, byte-order marks, comments, blank
 * lines, and lines that a backslash continues.
 */
#pragma once

#include "proto/bundle.h"
#include "proto/bytes.h"

typedef struct {
    Bytes text; /* the line in hand, trimmed: a part of the entry, or else of `own` */
    GString *own;
    const char *file; /* borrowed from the entry */
    uint32_t number;  /* where that line starts, from 1 */
    uint32_t taken;
    Bytes rest;
    char line_end;
} Lines;

Lines lines_of(const BundleEntry *entry);
void lines_clear(Lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_clear)

/* Moves on to the next line that says something. Returns false at the end. */
bool lines_next(Lines *lines);

/* Whether the line in hand is a part of the entry, and so lasts as long. */
static inline bool lines_in_entry(const Lines *lines)
{
    return lines->text.at != (const uint8_t *)lines->own->str;
}

/* The line in hand as a string that the caller may cut up. */
char *lines_edit(Lines *lines);

/* No fewer than the lines that are left. */
size_t lines_bound(const Lines *lines);
