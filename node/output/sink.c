#include "node/output/sink.h"

#include <errno.h>
#include <unistd.h>

#include "net/inputs.h"
#include "net/log.h"
#include "node/output/outlet.h"
#include "proto/error.h"

enum {
    WRITE_SIZE = 256 << 10, /* is gathered for one write */
    MAX_HELD = 8 << 20,     /* for a reader that is not waited for */
    PATIENCE_MS = 1000,     /* after which a reader counts as stalled */
};

struct Sink {
    const Destination *destination;
    const atomic_bool *waits;
    char *folder, *name;
    char *lead; /* of each line */
    Outlet outlet;
    bool is_borrowed;
    time_t turn_at; /* when to open it again, or 0 */

    GString *held;   /* lines, of which the first may be written in part */
    size_t begun;    /* bytes of the first that are */
    size_t flush_at; /* the size of `held` at which to try next */
    struct {
        _Atomic uint64_t taken, lost;
        atomic_int error;
    } tally;
    bool in_trouble;
    bool is_unturned; /* it could not be opened again, so the earlier outlet serves */
    bool ends_scan;   /* it has failed while it was waited for, and its owner says so */
};

static void report_trouble(Sink *sink, const char *cause, const char *outcome)
{
    if (!sink->in_trouble)
        log_warning("cannot write %s: %s; %s", sink->name, cause, outcome);
    sink->in_trouble = true;
}

static void report_recovery(Sink *sink)
{
    if (sink->is_unturned)
        return;
    if (sink->in_trouble)
        log_notice("%s is written again (records lost so far: %" G_GUINT64_FORMAT ")", sink->name,
                   sink->tally.lost);
    sink->in_trouble = false;
}

/* RFC 3164, section 4.1. The daemon adds the time and the host. */
static char *lead_of(const Destination *destination)
{
    const char *prefix = destination->prefix ? destination->prefix : "";
    if (destination->medium != MEDIUM_SYSLOG)
        return g_strdup(prefix);
    return g_strdup_printf("<%d>%s[%d]: %s", destination->facility | destination->level,
                           destination->identity, getpid(), prefix);
}

static Sink *sink_new(const Destination *destination, const atomic_bool *waits)
{
    Sink *sink = g_new(Sink, 1);
    *sink = (Sink){
        .destination = destination,
        .waits = waits,
        .lead = lead_of(destination),
        .outlet.fd = -1,
        .held = g_string_new(NULL),
        .flush_at = WRITE_SIZE,
    };
    return sink;
}

static void disconnect(Sink *sink)
{
    if (sink->outlet.fd >= 0 && !sink->is_borrowed)
        close(sink->outlet.fd);
    sink->outlet.fd = -1;
}

/* Returns 0, or an errno. After a failure the earlier outlet stays, and the next second brings a new try. */
static int connect_anew(Sink *sink)
{
    time_t now = time(NULL);
    g_autofree char *path = outlet_path(sink->destination, sink->folder, now);
    Outlet outlet = outlet_open(sink->destination->medium, path, *sink->waits);
    if (outlet.fd < 0) {
        sink->turn_at = now + 1;
        return errno;
    }
    disconnect(sink);
    sink->outlet = outlet;
    sink->turn_at = outlet_next_turn(sink->destination->rotation, now);
    return 0;
}

Sink *sink_open(const Destination *destination, const char *folder, const atomic_bool *waits, GError **error)
{
    Sink *sink = sink_new(destination, waits);
    sink->folder = g_strdup(folder);
    sink->name = outlet_path(destination, folder, time(NULL));
    if (*waits && !g_str_has_prefix(sink->name, "/dev/") && g_file_test(sink->name, G_FILE_TEST_IS_REGULAR))
        log_notice("%s exists; appending to it", sink->name);
    int cause = connect_anew(sink);
    if (cause && (*waits || (destination->medium == MEDIUM_FILE && cause != ENXIO))) {
        (void)FAIL(error, "cannot open %s: %s", sink->name, g_strerror(cause));
        sink_free(sink);
        return NULL;
    }
    if (cause)
        report_trouble(sink, g_strerror(cause), "trying again each second");
    return sink;
}

Sink *sink_on_descriptor(const Destination *destination, int fd, const char *name, const atomic_bool *waits)
{
    Sink *sink = sink_new(destination, waits);
    sink->name = g_strdup(name);
    sink->outlet = outlet_on(fd);
    sink->is_borrowed = true;
    return sink;
}

static Bytes held_after(const Sink *sink, size_t done)
{
    return (Bytes){ (const uint8_t *)sink->held->str + done, sink->held->len - done };
}

/* Counts the lines from `done` on as lost, and returns the size of all. */
static size_t lose_rest(Sink *sink, size_t done)
{
    for (; done < sink->held->len; done++)
        if (sink->held->str[done] == '\n')
            sink->tally.lost++;
    sink->begun = 0;
    return done;
}

/* Returns how far the held lines are dealt with. A file stays open, since room may come back. */
static size_t fail(Sink *sink, size_t done, int cause)
{
    sink->tally.error = cause;
    sink->ends_scan |= *sink->waits;
    if (!sink->ends_scan)
        report_trouble(sink, g_strerror(cause), "its records are dropped and counted");
    if (cause == EMSGSIZE) {
        sink->tally.lost++;
        return done + strcspn(sink->held->str + done, "\n") + 1;
    }
    outlet_take_back(sink->outlet, sink->begun);
    if (sink->outlet.kind != OUTLET_FILE && sink->destination->medium != MEDIUM_FILE) {
        disconnect(sink);
        sink->turn_at = time(NULL);
    }
    return lose_rest(sink, done);
}

static void note_written(Sink *sink, Bytes written)
{
    const uint8_t *last = memrchr(written.at, '\n', written.length);
    sink->begun = last ? (size_t)(written.at + written.length - (last + 1)) : sink->begun + written.length;
}

/* A reader that is not waited for gets `grace_ms` to make room. */
static void drain(Sink *sink, int grace_ms)
{
    size_t done = sink->outlet.fd < 0 ? lose_rest(sink, 0) : 0;
    uint64_t lost_before = sink->tally.lost;
    while (done < sink->held->len) {
        ssize_t written =
            outlet_write(sink->outlet, held_after(sink, done), *sink->waits ? PATIENCE_MS : grace_ms);
        if (written >= 0) {
            note_written(sink, bytes_head(held_after(sink, done), (size_t)written));
            done += (size_t)written;
        } else if (errno != EAGAIN) {
            done = fail(sink, done, errno);
        } else if (*sink->waits) {
            report_trouble(sink, "its reader has stalled", "waiting for it");
        } else {
            break;
        }
    }
    g_string_erase(sink->held, 0, (gssize)done);
    sink->flush_at = sink->held->len + WRITE_SIZE;
    if (done > 0 && sink->held->len == 0 && sink->outlet.fd >= 0 && sink->tally.lost == lost_before)
        report_recovery(sink);
}

/* A line that is begun must end where it began, so the turn then waits. */
static void turn_if_due(Sink *sink)
{
    if (sink->turn_at == 0 || sink->begun > 0 || time(NULL) < sink->turn_at)
        return;
    int cause = connect_anew(sink);
    sink->is_unturned = cause != 0;
    if (cause)
        report_trouble(sink, g_strerror(cause), "trying again each second");
}

void sink_flush(Sink *sink)
{
    turn_if_due(sink);
    if (sink->held->len > 0)
        drain(sink, 0);
}

/* What a file has lost in this way cannot be counted. */
void sink_finish(Sink *sink)
{
    sink_flush(sink);
    if (sink->outlet.fd >= 0 && sink->outlet.kind == OUTLET_FILE && !writes_have_arrived(sink->outlet.fd)) {
        sink->tally.error = errno;
        report_trouble(sink, g_strerror(errno), "its last records may be missing");
    }
}

void sink_put(Sink *sink, Bytes line)
{
    sink->tally.taken++;
    if (sink->held->len >= MAX_HELD) {
        report_trouble(sink, "its reader has stalled", "its records are dropped and counted");
        sink->tally.lost++;
        return;
    }
    if (*sink->lead)
        g_string_append(sink->held, sink->lead);
    g_string_append_len(sink->held, (const char *)line.at, (gssize)line.length);
    g_string_append_c(sink->held, '\n');
    if (sink->held->len >= sink->flush_at)
        sink_flush(sink);
}

void sink_reopen(Sink *sink)
{
    if (sink->is_borrowed)
        return;
    sink_finish(sink);
    sink->turn_at = time(NULL);
    turn_if_due(sink);
}

void sink_free(Sink *sink)
{
    if (!sink)
        return;
    drain(sink, PATIENCE_MS);
    lose_rest(sink, 0);
    if (sink->tally.lost > 0 && !sink->ends_scan)
        log_warning("records lost from %s: %" G_GUINT64_FORMAT, sink->name, sink->tally.lost);
    disconnect(sink);
    g_string_free(sink->held, true);
    g_free(sink->folder);
    g_free(sink->name);
    g_free(sink->lead);
    g_free(sink);
}

SinkTally sink_tally(const Sink *sink)
{
    uint64_t lost = sink->tally.lost; /* first, so that it is never above what was taken */
    return (SinkTally){ sink->tally.taken, lost, sink->tally.error };
}

const char *sink_name(const Sink *sink)
{
    return sink->name;
}
