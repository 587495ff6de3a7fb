/* The open logs of a process or a scan. Every call is safe from any thread. */
#pragma once

#include "node/base/counters.h"
#include "node/output/lines.h"
#include "node/output/recent.h"
#include "node/output/settings.h"

typedef enum {
    LOGS_PATIENT, /* for captures: a slow reader is waited for, and a failed write ends the scan */
    LOGS_LIVE,    /* for live traffic: what a log cannot take is counted and dropped, and it is tried again */
} LogsPace;

typedef struct Logs Logs;

/* Opens each log, making `folder` if need be, which may be NULL. Copies `settings` but borrows its texts. */
Logs *logs_open(const OutputSettings *settings, const char *folder, LogsPace pace, GError **error);
/* Just the log of output_alert_log_only(), patient, on a descriptor that it borrows. */
Logs *logs_on_descriptor(const OutputSettings *settings, int fd, const char *name);
void logs_free(Logs *logs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Logs, logs_free)

/* Those by which lines for these logs are to be rendered. */
const OutputSettings *logs_settings(const Logs *logs);
/* For messages: where the alerts go, or NULL. */
const char *logs_alert_name(const Logs *logs);

/* Before the first write: `recent`, which may be NULL, gets the alerts of the first EVE log that has any. */
void logs_remember(Logs *logs, Recent *recent);

void logs_write(Logs *logs, LineRun run);
/* No more lines are at hand, so live logs pass on what they hold. Returns false once a patient one failed. */
bool logs_rest(Logs *logs);
/* Passes on all that is held. Fails if a patient log has ever failed. */
bool logs_flush(Logs *logs, GError **error);
/* The same after the last line, with the errors that closing would give. */
bool logs_finish(Logs *logs, GError **error);

/* Each log is opened by name again before it gets another line, as logrotate asks with SIGHUP. */
void logs_reopen(Logs *logs);
/* From now on, a reader that has stalled is not waited for. */
void logs_stop_waiting(Logs *logs);

/* Whether `stats.interval` has passed. It says so to one caller. */
bool logs_stats_are_due(Logs *logs);
void logs_write_stats(Logs *logs, const Counters *counters);
/* Adds COUNT_RECORDS and COUNT_RECORDS_LOST. Never waits. */
void logs_count(Logs *logs, Counters *counters);
