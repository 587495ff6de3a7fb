/*
 * Where one log's lines go: a file, a pipe, a Unix socket or syslog. A line arrives whole or is counted as
 * lost. Trouble is told on standard error as it starts and as it ends. For one thread at a time.
 */
#pragma once

#include <stdatomic.h>

#include "node/output/settings.h"

typedef struct Sink Sink;

/*
 * Both borrow `destination` and `waits`. While that is set, a slow reader is waited for; otherwise lines are
 * held for it up to a limit, and a socket that nobody listens on yet is no error.
 */
Sink *sink_open(const Destination *destination, const char *folder, const atomic_bool *waits, GError **error);
Sink *sink_on_descriptor(const Destination *destination, int fd, const char *name, const atomic_bool *waits);
void sink_free(Sink *sink);

/* `line` lacks its line break. It may be held until sink_flush(). */
void sink_put(Sink *sink, Bytes line);
void sink_flush(Sink *sink);
/* The same, and it learns of the errors that a file would give when it is closed. */
void sink_finish(Sink *sink);
void sink_reopen(Sink *sink);

typedef struct {
    uint64_t taken, lost; /* lines */
    int error;            /* the errno of the latest failure, or 0 */
} SinkTally;

/* These two are safe from any thread. */
SinkTally sink_tally(const Sink *sink);
const char *sink_name(const Sink *sink);
