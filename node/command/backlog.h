/* The captures that were named on the command socket, scanned in turn. */
#pragma once

#include "node/live/sensor.h"

typedef struct {
    const char *path, *log_folder;
    bool deletes; /* each file, once all of them were read whole */
    bool watches; /* a folder, for new files, until it is interrupted */
} Order;

typedef struct Backlog Backlog;

/* Loads the rules. Borrows both. Until backlog_free(), every function is safe from any thread. */
Backlog *backlog_new(const Config *config, Service *service, GError **error);
void backlog_free(Backlog *backlog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Backlog, backlog_free)

/* Scans until backlog_stop(), which cancels the scan under way and leaves the rest unscanned. */
void backlog_run(Backlog *backlog);
void backlog_stop(Backlog *backlog);

/* Copies the order. Fails unless it names a file or a folder. What goes wrong later is logged. */
bool backlog_add(Backlog *backlog, Order order, GError **error);
/* Cancels the scan under way. */
void backlog_interrupt(Backlog *backlog);

/* Reads the rule files again, for a watched folder and later scans. A failure changes nothing. */
bool backlog_reload(Backlog *backlog, GError **error);
void backlog_reopen_logs(Backlog *backlog);

/* With the counters of all scans so far. */
SensorStatus backlog_status(Backlog *backlog);

/* The caller owns these. A path is current from when it stops waiting until its logs are complete. */
GStrv backlog_waiting(Backlog *backlog);
char *backlog_current(Backlog *backlog); /* or NULL */
/* When the newest capture that has been scanned was last changed, or 0. */
Instant backlog_last_scanned(Backlog *backlog);
