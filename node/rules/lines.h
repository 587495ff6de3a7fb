/*
 * The logical lines of a file as people save it: any kind of line end, byte-order marks, comments, blank
 * lines, and lines that a backslash continues.
 */
#pragma once

#include "proto/bundle.h"
#include "proto/bytes.h"

typedef struct {
    GString *text;    /* the line in hand, trimmed; the caller may change it */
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

/* No fewer than the lines that are left. */
size_t lines_bound(const Lines *lines);
