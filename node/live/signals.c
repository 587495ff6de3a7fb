#include "node/live/signals.h"

#include <glib-unix.h>
#include <stdatomic.h>

#include "net/log.h"

struct Signals {
    GMainContext *context;
    GThread *thread;
    atomic_bool leaving;
};

static gboolean reload(void *sensor)
{
    g_autoptr(GError) error = NULL;
    if (!sensor_reload(sensor, &error))
        log_error("%s", error->message);
    return G_SOURCE_CONTINUE;
}

static gboolean reopen(void *sensor)
{
    sensor_reopen_logs(sensor);
    return G_SOURCE_CONTINUE;
}

/* Removing the source gives the signal its default action back. */
static gboolean stop(void *sensor)
{
    sensor_stop(sensor);
    return G_SOURCE_REMOVE;
}

static void on_signal(Signals *signals, int number, GSourceFunc callback, Sensor *sensor)
{
    g_autoptr(GSource) source = g_unix_signal_source_new(number);
    g_source_set_callback(source, callback, sensor, NULL);
    g_source_attach(source, signals->context);
}

static void *attend(void *data)
{
    Signals *signals = data;
    while (!signals->leaving)
        g_main_context_iteration(signals->context, true);
    return NULL;
}

Signals *signals_attend(Sensor *sensor, bool stops)
{
    Signals *signals = g_new0(Signals, 1);
    signals->context = g_main_context_new();
    on_signal(signals, SIGUSR2, reload, sensor);
    on_signal(signals, SIGHUP, reopen, sensor);
    if (stops) {
        on_signal(signals, SIGINT, stop, sensor);
        on_signal(signals, SIGTERM, stop, sensor);
    }
    signals->thread = g_thread_new("signals", attend, signals);
    return signals;
}

void signals_leave(Signals *signals)
{
    signals->leaving = true;
    g_main_context_wakeup(signals->context);
    g_thread_join(signals->thread);
    g_main_context_unref(signals->context);
    g_free(signals);
}
