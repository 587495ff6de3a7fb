#include "node/service/signals.h"

#include <glib-unix.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { TICK_MS = 200 };

struct Signals {
    GMainContext *context;
    GThread *thread;
    atomic_bool leaving;
};

typedef struct {
    Reaction *react;
    void *subject;
    bool repeats; /* otherwise its source goes, which gives a signal its default action back */
} Call;

static gboolean make_call(void *data)
{
    const Call *call = data;
    call->react(call->subject);
    return call->repeats;
}

/* Takes over the source. */
static void attach(Signals *signals, GSource *source, Call call)
{
    g_source_set_callback(source, make_call, g_memdup2(&call, sizeof call), g_free);
    g_source_attach(source, signals->context);
    g_source_unref(source);
}

static void on_signal(Signals *signals, int number, Call call)
{
    if (call.react)
        attach(signals, g_unix_signal_source_new(number), call);
}

static void *attend(void *data)
{
    Signals *signals = data;
    while (!signals->leaving)
        g_main_context_iteration(signals->context, true);
    return NULL;
}

Signals *signals_attend(Reactions reactions)
{
    Signals *signals = g_new0(Signals, 1);
    signals->context = g_main_context_new();
    on_signal(signals, SIGINT, (Call){ reactions.stop, reactions.subject, false });
    on_signal(signals, SIGTERM, (Call){ reactions.stop, reactions.subject, false });
    on_signal(signals, SIGUSR2, (Call){ reactions.reload, reactions.subject, true });
    on_signal(signals, SIGHUP, (Call){ reactions.reopen, reactions.subject, true });
    if (reactions.tick)
        attach(signals, g_timeout_source_new(TICK_MS), (Call){ reactions.tick, reactions.subject, true });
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
