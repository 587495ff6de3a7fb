/*
 * A node's latest alerts, as lines of EVE, for `picketctl alerts`. Safe from any thread. A reader holds the
 * lock only to take references, so it never keeps a worker waiting.
 */
#pragma once

#include <glib.h>

#include "proto/bytes.h"

typedef struct Recent Recent;

/* Each is bounded by itself, so that no scan crowds out what was seen live. */
typedef enum { RECENT_LIVE, RECENT_SCANNED, RECENT_KIND_COUNT } RecentKind;

/* Keeps `most` of each kind, in 16 MiB at most. */
Recent *recent_new(unsigned most);
void recent_free(Recent *recent);

/* Passes over a line that is no alert. */
void recent_offer(Recent *recent, RecentKind kind, Bytes line, bool has_host);

typedef struct {
    uint64_t cursor; /* of an earlier page, also of an earlier process; 0 for the oldest alerts */
    int64_t since_us;
    uint32_t sid;     /* 0 for all */
    const char *host; /* for the records that have none */
    bool redacts;     /* see redaction.h */
    size_t most_bytes;
} RecentQuery;

typedef struct {
    GString *lines; /* the caller's */
    uint64_t cursor;
    bool has_more;
    bool has_gap; /* alerts after the query's cursor or time are gone, or were too large */
} RecentPage;

RecentPage recent_read(Recent *recent, const RecentQuery *query);
