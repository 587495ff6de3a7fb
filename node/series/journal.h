/*
 * The journal lets a job of many files stop at any moment and go on later, with no file scanned twice and no
 * record logged twice. A finished file's records wait in the pending file until it is their turn in the log.
 * Each step is a line of JSON in the journal, and is on disk before anything depends on it:
 *
 *     {"format": 1}
 *     {"part": KEY, "host": …, "file": …, "fault": …, "at": N, "end": N}   its records are in the pending
 * file
 *     {"logging": [N, …], "at": N}   those parts, by their places in the journal, are being merged into the
 * log
 *     {"logged": N}                  they are all there, and the log has this size
 *
 * For one thread at a time.
 */
#pragma once

#include <stdatomic.h>

#include "net/inputs.h"
#include "node/series/series.h"

typedef struct Journal Journal;

/*
 * Borrows the files of journal_files_open(). Waits a while for another job that has them, unless `cancelled`
 * gets set. That may be NULL. Finishes what an earlier run was logging. A log that has shrunk since means a
 * new start.
 */
Journal *journal_open(const GArray *files, const atomic_bool *cancelled, GError **error);
void journal_close(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_close)

/* For a series on this host. Its parts are logged in the order of their files. */
Keeper *journal_keeper(Journal *journal);

/* For the parts of other hosts. The first two are as those of a Keeper. */
bool journal_has(const Journal *journal, const char *host, Part *part);
bool journal_keep(Journal *journal, const char *host, const Part *part, GError **error);
/* The keys of a host's parts, end to end. */
GBytes *journal_keys(const Journal *journal, const char *host);
/* Logs all parts that are pending, merged by time. */
bool journal_log_pending(Journal *journal, GError **error);
