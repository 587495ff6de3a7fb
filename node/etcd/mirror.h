/*
 * A copy of the keys under one prefix, as a state machine. It lists them at one revision, a page at a time,
 * and watches from the next. Whatever ends the watch, be it a lost member, a lost leader or a compaction, it
 * lists again: only what is new if etcd's history still leads up to the copy, and all if not, as after a
 * restore.
 */
#pragma once

#include "node/etcd/gateway.h"

typedef struct Mirror Mirror;

typedef struct {
    GBytes *value;
    int64_t revision; /* at which it was written */
} MirrorEntry;

/* A key has another value, or with a NULL `entry` is gone. `name` is what follows the prefix. */
typedef void MirrorChanged(void *context, const char *name, const MirrorEntry *entry);

/* `prefix` ends in a slash. */
Mirror *mirror_new(Gateway *gateway, const char *prefix, MirrorChanged *changed, void *context);
void mirror_free(Mirror *mirror);

/* Only this calls `changed`. Afterwards the copy is what etcd held at one revision. */
void mirror_step(Mirror *mirror, int64_t now_ms);
/* It is not current again until it has all that etcd has acknowledged to anyone so far. */
void mirror_refresh(Mirror *mirror);

/* NULL if there is no such key. */
const MirrorEntry *mirror_find(const Mirror *mirror, const char *name);
bool mirror_is_empty(const Mirror *mirror);
typedef bool MirrorTest(const MirrorEntry *entry, const void *context);
bool mirror_has_any(const Mirror *mirror, MirrorTest *test, const void *context);

typedef struct {
    bool is_current;
    int64_t revision;
    unsigned listings, full_listings, failures; /* so far */
    Retry retry;
} MirrorStatus;

const MirrorStatus *mirror_status(const Mirror *mirror);
