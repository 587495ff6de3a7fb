#include "node/output/logs.h"

#include <errno.h>

#include "net/log.h"
#include "node/output/redaction.h"
#include "node/output/sink.h"
#include "node/output/stats.h"
#include "proto/error.h"

struct Logs {
    OutputSettings settings;
    LogsPace pace;
    Recent *recent; /* or NULL */
    unsigned remembered_log;
    int64_t opened_us;
    _Atomic int64_t stats_due_us;
    atomic_bool waits, is_to_reopen;

    GMutex lock; /* for the rest */
    Sink *sinks[MAX_LOGS];
    Counters last_stats;
};

static bool has_stats(const OutputSettings *settings)
{
    bool wanted = false;
    for (unsigned i = 0; i < settings->log_count; i++)
        wanted |= log_has(&settings->logs[i], RECORD_STATS);
    return wanted && settings->stats_enabled;
}

static int64_t stats_interval_us(const Logs *logs)
{
    return (int64_t)MAX(logs->settings.stats_interval_s, 1) * G_USEC_PER_SEC;
}

static Logs *logs_new(const OutputSettings *settings, LogsPace pace)
{
    Logs *logs = g_new0(Logs, 1);
    logs->settings = *settings;
    logs->pace = pace;
    logs->opened_us = g_get_monotonic_time();
    logs->stats_due_us = has_stats(settings) ? logs->opened_us + stats_interval_us(logs) : INT64_MAX;
    logs->waits = pace == LOGS_PATIENT;
    g_mutex_init(&logs->lock);
    return logs;
}

Logs *logs_open(const OutputSettings *settings, const char *folder, LogsPace pace, GError **error)
{
    if (settings->unwritten)
        log_warning("enabled under outputs, but not written: %s", settings->unwritten);
    if (settings->log_count == 0)
        log_warning("no output is enabled");
    if (folder && g_mkdir_with_parents(folder, 0777) != 0) {
        (void)FAIL(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    g_autoptr(Logs) logs = logs_new(settings, pace);
    for (unsigned i = 0; i < settings->log_count; i++) {
        logs->sinks[i] = sink_open(&logs->settings.logs[i].destination, folder, &logs->waits, error);
        if (!logs->sinks[i])
            return NULL;
    }
    return g_steal_pointer(&logs);
}

Logs *logs_on_descriptor(const OutputSettings *settings, int fd, const char *name)
{
    OutputSettings only = output_alert_log_only(settings);
    Logs *logs = logs_new(&only, LOGS_PATIENT);
    logs->sinks[0] = sink_on_descriptor(&logs->settings.logs[0].destination, fd, name, &logs->waits);
    return logs;
}

void logs_free(Logs *logs)
{
    if (!logs)
        return;
    for (unsigned i = 0; i < logs->settings.log_count; i++)
        sink_free(logs->sinks[i]);
    g_mutex_clear(&logs->lock);
    g_free(logs);
}

const OutputSettings *logs_settings(const Logs *logs)
{
    return &logs->settings;
}

const char *logs_alert_name(const Logs *logs)
{
    const char *name = NULL;
    for (unsigned i = logs->settings.log_count; i-- > 0;) {
        const LogSettings *log = &logs->settings.logs[i];
        if (log_has(log, RECORD_ALERT) && (!name || log->format == FORMAT_EVE))
            name = sink_name(logs->sinks[i]);
    }
    return name;
}

static void reopen_if_asked(Logs *logs)
{
    if (logs->is_to_reopen && atomic_exchange(&logs->is_to_reopen, false))
        for (unsigned i = 0; i < logs->settings.log_count; i++)
            sink_reopen(logs->sinks[i]);
}

static GMutexLocker *lock(Logs *logs)
{
    GMutexLocker *locker = g_mutex_locker_new(&logs->lock);
    reopen_if_asked(logs);
    return locker;
}

void logs_remember(Logs *logs, Recent *recent)
{
    logs->recent = recent;
    logs->remembered_log = output_first_alert_log(&logs->settings);
}

void logs_write(Logs *logs, LineRun run)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = lock(logs);
    for (uint32_t i = run.first; i < run.end; i++) {
        const LogLine *line = log_lines_at(run.lines, i);
        Bytes text = line_bytes(run.lines, line);
        g_autofree char *redacted = logs->settings.redacts ? record_redact(text) : NULL;
        sink_put(logs->sinks[line->log], redacted ? bytes_of_text(redacted) : text);
        if (logs->recent && line->log == logs->remembered_log)
            recent_offer(logs->recent, logs->pace == LOGS_LIVE ? RECENT_LIVE : RECENT_SCANNED, text,
                         logs->settings.sensor_name != NULL);
    }
}

/* `flush` may be NULL. */
static bool pass_on(Logs *logs, void (*flush)(Sink *), GError **error)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = lock(logs);
    const Sink *failed = NULL;
    for (unsigned i = 0; i < logs->settings.log_count; i++) {
        if (flush)
            flush(logs->sinks[i]);
        if (logs->pace == LOGS_PATIENT && sink_tally(logs->sinks[i]).error)
            failed = logs->sinks[i];
    }
    if (!failed)
        return true;
    SinkTally tally = sink_tally(failed);
    return FAIL(error, "cannot write %s: %s (records lost: %" G_GUINT64_FORMAT ")", sink_name(failed),
                g_strerror(tally.error), tally.lost);
}

bool logs_rest(Logs *logs)
{
    return pass_on(logs, logs->pace == LOGS_LIVE ? sink_flush : NULL, NULL);
}

bool logs_flush(Logs *logs, GError **error)
{
    return pass_on(logs, sink_flush, error);
}

bool logs_finish(Logs *logs, GError **error)
{
    return pass_on(logs, sink_finish, error);
}

/* Whoever holds the lock may be waiting for a reader, so the next to take it then does the work. */
void logs_reopen(Logs *logs)
{
    logs->is_to_reopen = true;
    if (g_mutex_trylock(&logs->lock)) {
        reopen_if_asked(logs);
        g_mutex_unlock(&logs->lock);
    }
}

void logs_stop_waiting(Logs *logs)
{
    logs->waits = false;
}

bool logs_stats_are_due(Logs *logs)
{
    int64_t due_us = logs->stats_due_us, now_us = g_get_monotonic_time();
    return now_us >= due_us &&
           atomic_compare_exchange_strong(&logs->stats_due_us, &due_us, now_us + stats_interval_us(logs));
}

void logs_count(Logs *logs, Counters *counters)
{
    for (unsigned i = 0; i < logs->settings.log_count; i++) {
        SinkTally tally = sink_tally(logs->sinks[i]);
        counters->of[COUNT_RECORDS] += tally.taken - tally.lost;
        counters->of[COUNT_RECORDS_LOST] += tally.lost;
    }
}

void logs_write_stats(Logs *logs, const Counters *counters)
{
    if (!has_stats(&logs->settings))
        return;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = lock(logs);
    Stats stats = {
        .now = g_get_real_time(),
        .uptime_s = (uint64_t)(g_get_monotonic_time() - logs->opened_us) / G_USEC_PER_SEC,
        .counters = counters,
        .earlier = &logs->last_stats,
        .host = logs->settings.sensor_name,
    };
    for (unsigned i = 0; i < logs->settings.log_count; i++) {
        if (!log_has(&logs->settings.logs[i], RECORD_STATS))
            continue;
        g_autofree char *text = stats_render(&stats, &logs->settings.logs[i]);
        sink_put(logs->sinks[i], bytes_of_text(text));
        sink_flush(logs->sinks[i]);
    }
    logs->last_stats = *counters;
}
