#include "node/cli/watch.h"

#include <glib-unix.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

enum { REDRAW_MS = 200, BAR_WIDTH = 24 };

#define WIPE_LINE "\r\033[K"

struct Watch {
    Scan *scan;
    GMainContext *context;
    GThread *thread;
    int64_t start_us;
    atomic_bool stopping;
    bool drawn;
};

static void append_bar(GString *line, double fraction)
{
    g_string_append_c(line, '[');
    for (int i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i < fraction * BAR_WIDTH ? '#' : '.');
    g_string_append_printf(line, "] %3.0f%%  ", 100 * fraction);
}

static gboolean draw(void *data)
{
    Watch *watch = data;
    ScanProgress progress = scan_progress(watch->scan);
    double seconds = (double)(g_get_monotonic_time() - watch->start_us) / G_USEC_PER_SEC;
    g_autofree char *size = g_format_size(progress.bytes_read);
    g_autofree char *rate = g_format_size((uint64_t)((double)progress.bytes_read / seconds));

    g_autoptr(GString) line = g_string_new(WIPE_LINE);
    if (progress.bytes_total)
        append_bar(line, MIN(1, (double)progress.bytes_read / (double)progress.bytes_total));
    g_string_append_printf(line, "%s  %s/s  %" PRIu64 " alerts", size, rate, progress.alerts);
    fputs(line->str, stderr);
    watch->drawn = true;
    return G_SOURCE_CONTINUE;
}

/* Removing the source gives the signal its default action back. */
static gboolean cancel(void *data)
{
    Watch *watch = data;
    scan_cancel(watch->scan);
    return G_SOURCE_REMOVE;
}

static void attach(Watch *watch, GSource *source, GSourceFunc callback)
{
    g_source_set_callback(source, callback, watch, NULL);
    g_source_attach(source, watch->context);
    g_source_unref(source);
}

static void *attend(void *data)
{
    Watch *watch = data;
    while (!watch->stopping)
        g_main_context_iteration(watch->context, true);
    return NULL;
}

Watch *watch_start(Scan *scan)
{
    Watch *watch = g_new0(Watch, 1);
    watch->scan = scan;
    watch->context = g_main_context_new();
    watch->start_us = g_get_monotonic_time();
    attach(watch, g_unix_signal_source_new(SIGINT), cancel);
    attach(watch, g_unix_signal_source_new(SIGTERM), cancel);
    if (isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0)
        attach(watch, g_timeout_source_new(REDRAW_MS), draw);
    watch->thread = g_thread_new("watch", attend, watch);
    return watch;
}

void watch_stop(Watch *watch)
{
    watch->stopping = true;
    g_main_context_wakeup(watch->context);
    g_thread_join(watch->thread);
    if (watch->drawn)
        fputs(WIPE_LINE, stderr);
    g_main_context_unref(watch->context);
    g_free(watch);
}
