#include "node/control/scans/hunt.h"

#include "node/control/scans/hunt_report.h"
#include "node/control/scans/jobs.h"
#include "node/output/sink.h"
#include "node/series/journal.h"
#include "node/series/time_merge.h"
#include "proto/brief.h"

/*
 * The loop moves the remote scans on. A thread does the writing: it merges their spools as those grow, or
 * with
 * --independent puts each file that is finished into the journal, and merges them all at the end.
 */
typedef struct {
    Request *request;
    Job *job;
    GPtrArray *remotes;
    GAsyncQueue *arrivals; /* of Arrival, for the journal */
    atomic_bool waits;     /* for a log whose reader has stalled */
    bool is_written;

    /* These are the thread's, while one runs. */
    Journal *journal;
    GPtrArray *faults;
    GError *error;
} Hunt;

typedef struct {
    const RemoteScan *remote; /* NULL after the last */
    Part part;
    bool is_resumed;
} Arrival;

static void hunt_free(void *data)
{
    Hunt *hunt = data;
    journal_close(hunt->journal);
    job_free(hunt->job);
    g_ptr_array_unref(hunt->remotes);
    g_async_queue_unref(hunt->arrivals);
    g_ptr_array_unref(hunt->faults);
    g_clear_error(&hunt->error);
    g_free(hunt);
}

/* On the thread */

static bool put_line(void *sink, Bytes line)
{
    sink_put(sink, line);
    return sink_tally(sink).error == 0;
}

static void merge_spools(void *data)
{
    Hunt *hunt = data;
    const Input *log = &g_array_index(hunt->request->attached.logs, Input, 0);
    RemoteScan **remotes = (RemoteScan **)hunt->remotes->pdata;
    g_autofree MergeInput *inputs = g_new(MergeInput, hunt->remotes->len);
    for (guint i = 0; i < hunt->remotes->len; i++)
        inputs[i] = (MergeInput){ spool_extent(remotes[i]->spool), remotes[i]->spool };

    Sink *sink = sink_on_descriptor(&output_defaults.logs[0].destination, log->fd, log->name, &hunt->waits);
    bool is_read = merge_by_time(inputs, hunt->remotes->len, put_line, sink, &hunt->error);
    sink_finish(sink);
    if (is_read && sink_tally(sink).error)
        (void)FAIL(&hunt->error, "cannot write %s: %s", log->name, g_strerror(sink_tally(sink).error));
    sink_free(sink);
    for (guint i = 0; i < hunt->remotes->len; i++)
        if (inputs[i].bad_lines > 0)
            g_ptr_array_add(
                hunt->faults,
                g_strdup_printf(
                    "%s: records that were cut short or no JSON, and are left out: %" G_GUINT64_FORMAT,
                    remotes[i]->name, inputs[i].bad_lines));
}

static bool keep_arrival(Hunt *hunt, Arrival *arrival)
{
    const char *host = arrival->remote->name;
    Part *part = &arrival->part;
    if (!arrival->is_resumed && !journal_keep(hunt->journal, host, part, &hunt->error))
        return false;
    if (arrival->is_resumed && journal_has(hunt->journal, host, part) && part->fault)
        g_ptr_array_add(hunt->faults, g_strdup_printf("%s: %s", host, part->fault));
    spool_discard(arrival->remote->spool, part->records.end);
    return true;
}

/* A job that is cancelled logs nothing yet, so that all is merged by time once it has been resumed. */
static void keep_arrivals(void *data)
{
    Hunt *hunt = data;
    for (;;) {
        g_autofree Arrival *arrival = g_async_queue_pop(hunt->arrivals);
        if (!arrival->remote)
            break;
        if (!keep_arrival(hunt, arrival))
            return;
    }
    if (!*job_cancelled(hunt->job))
        journal_log_pending(hunt->journal, &hunt->error);
}

static bool open_journal(Request *request, GError **error)
{
    Hunt *hunt = request->data;
    hunt->journal = journal_open(request->attached.logs, job_cancelled(hunt->job), error);
    return hunt->journal != NULL;
}

/* On the loop */

static void note_written(void *data)
{
    Hunt *hunt = data;
    hunt->is_written = true;
    node_wake(hunt->request->node);
}

static void hand_on_parts(Hunt *hunt, RemoteScan *remote)
{
    for (Arrival arrival = { remote }; remote_scan_next_part(remote, &arrival.part, &arrival.is_resumed);)
        g_async_queue_push(hunt->arrivals, g_memdup2(&arrival, sizeof arrival));
}

/* Returns whether all have ended. */
static bool step_remotes(Hunt *hunt, bool is_cancelled)
{
    bool have_ended = true;
    ScanProgress sum = { 0 };
    for (guint i = 0; i < hunt->remotes->len; i++) {
        RemoteScan *remote = hunt->remotes->pdata[i];
        remote_scan_step(remote, is_cancelled);
        if (hunt->journal)
            hand_on_parts(hunt, remote);
        have_ended &= remote->has_ended;
        sum.bytes_read += remote->progress.bytes_read;
        sum.bytes_total += remote->progress.bytes_total;
        sum.alerts += remote->progress.alerts;
    }
    job_report(hunt->job, sum);
    return have_ended;
}

static bool await_writing(Request *request, GError **error)
{
    Hunt *hunt = request->data;
    step_remotes(hunt, true);
    hunt->waits = !*job_cancelled(hunt->job);
    if (!hunt->is_written)
        return request_wait(request, await_writing);
    if (!hunt->error)
        return hunt_report(request, hunt->remotes, hunt->faults, *job_cancelled(hunt->job), error);
    g_propagate_error(error, g_steal_pointer(&hunt->error));
    return false;
}

/* The writing ends early only if it has failed. */
static bool attend(Request *request, GError **error)
{
    Hunt *hunt = request->data;
    if (!step_remotes(hunt, *job_cancelled(hunt->job) || hunt->is_written))
        return request_wait(request, attend);
    g_async_queue_push(hunt->arrivals, g_new0(Arrival, 1));
    return await_writing(request, error);
}

static GBytes *shared_brief(const Request *request)
{
    const char *checksums = request_option(request, "checksums");
    g_autoptr(GByteArray) paths = g_byte_array_new();
    for (size_t i = 0; request_argument(request, i); i++)
        list_append(paths, bytes_of_text(request_argument(request, i)));
    Brief brief = {
        .paths = bytes_of_array(paths),
        .rules = request->attached.bundle ? bytes_of_block(request->attached.bundle) : BYTES(""),
        .independent = request_option(request, "independent") != NULL,
    };
    g_strlcpy(brief.checksums, checksums ? checksums : "", sizeof brief.checksums);
    return fields_encode(brief_schema, &brief);
}

static bool set_out(Request *request, GError **error)
{
    Hunt *hunt = request->data;
    g_autoptr(GBytes) shared = shared_brief(request);
    for (guint i = 0; i < hunt->remotes->len; i++) {
        RemoteScan *remote = hunt->remotes->pdata[i];
        g_autoptr(GBytes) finished =
            hunt->journal ? journal_keys(hunt->journal, remote->name) : g_bytes_new(NULL, 0);
        g_autoptr(GBytes) own = fields_encode(brief_schema, &(Brief){ .finished = bytes_of_block(finished) });
        remote_scan_brief(remote, shared, own);
    }
    background_run(request->node->background, hunt->journal ? keep_arrivals : merge_spools, note_written,
                   hunt);
    return attend(request, error);
}

static GPtrArray *gather_remotes(const Request *request, GError **error)
{
    Node *node = request->node;
    g_autoptr(GPtrArray) members = members_named(node->cluster, request_option(request, "on"), error);
    g_autoptr(GPtrArray) remotes = g_ptr_array_new_with_free_func((GDestroyNotify)remote_scan_free);
    for (guint i = 0; members && i < members->len; i++) {
        Spool *spool = spool_new(node->state_folder, error);
        if (!spool)
            return NULL;
        g_ptr_array_add(remotes, remote_scan_new(node, members->pdata[i], spool));
    }
    return members ? g_steal_pointer(&remotes) : NULL;
}

bool serve_hunt(Request *request, GError **error)
{
    const Cluster *cluster = request->node->cluster;
    if (!cluster_may(cluster, 0, error))
        return false;
    if (!cluster_may(cluster, RIGHT_GOVERN, NULL))
        return FAIL(error, "only an admin may have nodes scan their files");
    GPtrArray *remotes = gather_remotes(request, error);
    if (!remotes)
        return false;
    g_autofree char *paths = job_name_for(request_argument(request, 0),
                                          json_array_size(json_object_get(request->body, "arguments")));
    g_autofree char *name = g_strdup_printf("%s, on %s", paths, request_option(request, "on"));
    Hunt *hunt = request->data = g_new(Hunt, 1);
    request->free_data = hunt_free;
    *hunt = (Hunt){
        .request = request,
        .job = job_new(request, name, NULL, NULL),
        .remotes = remotes,
        .arrivals = g_async_queue_new_full(g_free),
        .waits = true,
        .faults = g_ptr_array_new_with_free_func(g_free),
    };
    return request_option(request, "independent") ? request_work(request, open_journal, set_out)
                                                  : set_out(request, error);
}
