#include "node/control/jobs.h"

#include <inttypes.h>

#include "node/base/heap.h"
#include "node/config/loading.h"
#include "node/config/summary.h"
#include "node/control/desk.h"
#include "node/control/library.h"

enum { MAX_RUNNING = 4, RULES_PATIENCE_MS = 5000 };

struct Jobs {
    GQueue all; /* of Job, the oldest first */
    uint64_t last_id;
    ScanProgress ended;
    Counters counters;
};

typedef struct {
    Request *request;
    uint64_t id;
    char *name;
    bool is_started, is_cancelled, has_ended;

    /* From here on it is the job's thread's, until that has ended. */
    ScanSettings settings;
    CompiledSet *own_rules; /* of -S */
    Binding *binding;
    double load_seconds;
    ScanResult result;
    GError *error;
    _Atomic(Scan *) scan; /* set once */
} Job;

Jobs *jobs_new(void)
{
    return g_new0(Jobs, 1);
}

void jobs_free(Jobs *jobs)
{
    g_free(jobs);
}

unsigned jobs_count(const Jobs *jobs)
{
    return jobs->all.length;
}

static ScanProgress job_progress(const Job *job)
{
    const Scan *scan = job->scan;
    return scan ? scan_progress(scan) : (ScanProgress){ 0 };
}

static void add_progress(ScanProgress *sum, const Job *job)
{
    ScanProgress part = job_progress(job);
    sum->bytes_read += part.bytes_read;
    sum->alerts += part.alerts;
}

ScanProgress jobs_progress(const Jobs *jobs)
{
    ScanProgress sum = jobs->ended;
    for (const GList *item = jobs->all.head; item; item = item->next)
        add_progress(&sum, item->data);
    return sum;
}

static void add_counters(Counters *sum, const Job *job)
{
    const Scan *scan = job->scan;
    Counters part = scan ? scan_counters(scan) : (Counters){ 0 };
    counters_add(sum, &part);
}

Counters jobs_counters(const Jobs *jobs)
{
    Counters sum = jobs->counters;
    for (const GList *item = jobs->all.head; item; item = item->next)
        add_counters(&sum, item->data);
    return sum;
}

void jobs_cancel_all(Jobs *jobs)
{
    for (const GList *item = jobs->all.head; item; item = item->next)
        ((Job *)item->data)->is_cancelled = true;
}

static void job_free(void *data)
{
    Job *job = data;
    Jobs *jobs = job->request->node->jobs;
    add_progress(&jobs->ended, job);
    add_counters(&jobs->counters, job);
    g_queue_remove(&jobs->all, job);
    if (job->scan)
        scan_free(job->scan);
    g_clear_pointer(&job->binding, binding_unref);
    compiled_set_free(job->own_rules);
    g_clear_error(&job->error);
    if (job->is_started)
        heap_trim();
    g_free(job->name);
    g_free(job);
}

static json_t *describe(const Job *job)
{
    ScanProgress progress = job_progress(job);
    const char *state = job->is_cancelled ? "cancelling"
                        : job->scan       ? "running"
                        : job->is_started ? "loading"
                                          : "queued";
    json_t *total = progress.bytes_total ? json_integer((json_int_t)progress.bytes_total) : json_null();
    return json_pack("{sI ss so sI so sI sf}", "id", (json_int_t)job->id, "state", state, "input",
                     json_text(job->name), "bytes", (json_int_t)progress.bytes_read, "total_bytes", total,
                     "alerts", (json_int_t)progress.alerts, "seconds",
                     (double)(steady_ms() - job->request->received_ms) / 1000);
}

/* On the job's thread */

static bool load_own_rules(Job *job, GError **error)
{
    job->own_rules = compiled_set_new(job->request->node->config, job->request->attached.bundle, error);
    if (job->own_rules)
        job->binding = binding_ref(job->own_rules->binding);
    return job->own_rules != NULL;
}

static void run_job(void *data)
{
    Job *job = data;
    const Request *request = job->request;
    bool is_all_disabled = job->binding && job->binding->ruleset->count == 0;
    if ((!job->binding && !load_own_rules(job, &job->error)) ||
        !(is_all_disabled || rules_are_usable(job->binding->ruleset, request->node->config, &job->error)))
        return;
    const Input *log = &g_array_index(request->attached.logs, Input, 0);
    ScanJob plan = {
        .settings = &job->settings,
        .inputs = request->attached.captures,
        .ruleset = job->binding->ruleset,
        .matcher = job->binding->matcher,
        .dispatcher = request->node->dispatcher,
        .binding = job->binding,
        .helpers = peers_helpers(request->node->peers),
        .output_fd = log->fd,
        .output_name = log->name,
        .ranking = web_ranking(request->node->web),
    };
    job->scan = scan_new(&plan, &job->error);
    job->load_seconds = (double)(steady_ms() - request->received_ms) / 1000;
    if (job->scan)
        scan_run(job->scan, &job->result, &job->error);
}

/* On the loop */

static void note_end(void *data)
{
    Job *job = data;
    job->has_ended = true;
    node_wake(job->request->node);
}

static bool conclude(Request *request, Job *job, GError **error)
{
    if (job->own_rules)
        request_note_problems(request, job->own_rules);
    if (job->error) {
        g_propagate_error(error, g_steal_pointer(&job->error));
        return false;
    }
    const ScanResult *result = &job->result;
    g_autoptr(GString) report = g_string_new(NULL);
    summary_describe_scan(result, report);
    if (result->counters.of[COUNT_ALERTS])
        g_string_append_printf(report, "The alerts are in %s",
                               g_array_index(request->attached.logs, Input, 0).name);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(report->str), "\n", -1);
    for (char **line = lines; *line; line++)
        request_note(request, "%s", *line);
    request->result = summary_new(job->binding->ruleset, job->load_seconds, result);
    if (!result->cancelled && result->faults->len == 0)
        return true;
    g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: %s",
                result->cancelled ? "the scan was cancelled" : "not all of the input could be read");
    return false;
}

static void refresh(Request *request, Job *job)
{
    job->is_cancelled |= request->is_interrupted;
    json_decref(request->progress);
    request->progress = describe(job);
}

static bool attend(Request *request, GError **error)
{
    Job *job = request->data;
    if (job->has_ended)
        return conclude(request, job, error);
    refresh(request, job);
    if (job->is_cancelled && job->scan)
        scan_cancel(job->scan);
    return request_wait(request, attend);
}

static bool rules_are_coming(const Request *request)
{
    const Cluster *cluster = request->node->cluster;
    return cluster_is_loading(cluster) || (ledger_top_push(cluster_ledger(cluster)) &&
                                           steady_ms() < request->received_ms + RULES_PATIENCE_MS);
}

static bool start_when_ready(Request *request, GError **error)
{
    Job *job = request->data;
    const CompiledSet *active = library_active(request->node->library);
    bool lacks_rules = !request->attached.bundle && !active;
    refresh(request, job);
    if (job->is_cancelled) {
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "the scan was cancelled before it began");
        return false;
    }
    if (lacks_rules && !rules_are_coming(request))
        return FAIL(error,
                    "this node has no rules yet: push some with `picketctl rules push`, or give -S RULES");
    if (lacks_rules || g_queue_index(&request->node->jobs->all, job) >= MAX_RUNNING)
        return request_wait(request, start_when_ready);

    job->is_started = true;
    job->binding = request->attached.bundle ? NULL : binding_ref(active->binding);
    background_run(request->node->background, run_job, note_end, job);
    return request_wait(request, attend);
}

bool serve_scan(Request *request, GError **error)
{
    const GArray *captures = request->attached.captures;
    if (captures->len == 0 || request->attached.logs->len != 1)
        return FAIL(error, "a scan needs the descriptors of its captures and of one log");
    if (request->node->stopping_since_ms)
        return FAIL(error, "the node is stopping");

    Jobs *jobs = request->node->jobs;
    const char *first = g_array_index(captures, Input, 0).name,
               *checksums = request_option(request, "checksums");
    Job *job = request->data = g_new0(Job, 1);
    request->free_data = job_free;
    job->request = request;
    job->id = ++jobs->last_id;
    job->name =
        captures->len > 1 ? g_strdup_printf("%s and %u more", first, captures->len - 1) : g_strdup(first);
    job->settings = request->node->config->scan;
    if (checksums)
        job->settings.capture.decode.verify_checksums = g_str_equal(checksums, "all");
    g_queue_push_tail(&jobs->all, job);
    return request_wait(request, start_when_ready);
}

bool serve_jobs(Request *request, G_GNUC_UNUSED GError **error)
{
    request->result = json_array();
    for (const GList *item = request->node->jobs->all.head; item; item = item->next)
        json_array_append_new(request->result, describe(item->data));
    return true;
}

bool serve_cancel(Request *request, GError **error)
{
    guint64 id = 0;
    g_ascii_string_to_unsigned(request_argument(request, 0), 10, 1, G_MAXUINT64, &id, NULL);
    for (const GList *item = request->node->jobs->all.head; item; item = item->next) {
        Job *job = item->data;
        if (job->id == id) {
            job->is_cancelled = true;
            request_note(request, "Cancelled job %" PRIu64 ".", job->id);
            return true;
        }
    }
    return FAIL(error, "there is no job %s: see `picketctl jobs`", request_argument(request, 0));
}
