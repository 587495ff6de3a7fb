#include "node/control/scans/jobs.h"

#include <inttypes.h>

#include "node/base/heap.h"
#include "node/config/loading.h"
#include "node/config/summary.h"
#include "node/control/rules/rules.h"
#include "node/control/work_links.h"

enum { MAX_RUNNING = 4, RULES_PATIENCE_MS = 5000 };

struct Jobs {
    GQueue all; /* of Job, the oldest first */
    uint64_t last_id;
    ScanProgress ended;
    Counters counters;
};

struct Job {
    Request *request;
    uint64_t id;
    char *name;
    JobPlanner *planner;
    void *context;
    ScanProgress reported; /* if it has no planner */
    bool is_started, has_ended;
    atomic_bool is_cancelled;

    /* From here on it is the job's thread's, until that has ended. */
    JobPlan plan;
    CompiledSet *own_rules; /* of -S */
    Binding *binding;
    double load_seconds;
    ScanResult result;
    GError *error;
    _Atomic(Scan *) scan; /* this or the next is set once */
    _Atomic(Series *) series;
};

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

/* Of what is scanned on this node. */
static ScanProgress job_progress(const Job *job)
{
    if (job->series)
        return series_progress(job->series);
    return job->scan ? scan_progress(job->scan) : (ScanProgress){ 0 };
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
    Counters part = job->series ? series_counters(job->series)
                    : job->scan ? scan_counters(job->scan)
                                : (Counters){ 0 };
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

char *job_name_for(const char *first, size_t count)
{
    return count > 1 ? g_strdup_printf("%s and %zu more", first, count - 1) : g_strdup(first);
}

Job *job_new(Request *request, const char *name, JobPlanner *planner, void *context)
{
    Jobs *jobs = request->node->jobs;
    Job *job = g_new(Job, 1);
    *job = (Job){ request, ++jobs->last_id, g_strdup(name), planner, context };
    g_queue_push_tail(&jobs->all, job);
    work_links_seek(request->node->work_links, true);
    work_links_step(request->node->work_links);
    return job;
}

void job_free(Job *job)
{
    Jobs *jobs = job->request->node->jobs;
    add_progress(&jobs->ended, job);
    add_counters(&jobs->counters, job);
    g_queue_remove(&jobs->all, job);
    scan_free(job->scan);
    series_free(job->series);
    g_clear_pointer(&job->binding, binding_unref);
    compiled_set_free(job->own_rules);
    g_clear_error(&job->error);
    if (job->is_started) {
        dispatcher_trim(job->request->node->dispatcher);
        heap_trim();
    }
    g_free(job->name);
    g_free(job);
}

static json_t *describe(const Job *job)
{
    ScanProgress progress = job->planner ? job_progress(job) : job->reported;
    const char *state = job->is_cancelled                           ? "cancelling"
                        : job->scan || job->series || !job->planner ? "running"
                        : job->is_started                           ? "loading"
                                                                    : "queued";
    json_t *total = progress.bytes_total ? json_integer((json_int_t)progress.bytes_total) : json_null();
    return json_pack("{sI ss so sI so sI sf}", "id", (json_int_t)job->id, "state", state, "input",
                     json_text(job->name), "bytes", (json_int_t)progress.bytes_read, "total_bytes", total,
                     "alerts", (json_int_t)progress.alerts, "seconds",
                     (double)(steady_ms() - job->request->received_ms) / 1000);
}

/* On the job's thread */

/* As with `picket -r`, -S takes the place of the rules, and not of the classification or the thresholds. */
static bool load_own_rules(Job *job, GError **error)
{
    const Config *config = job->request->node->config;
    g_autoptr(Bundle) set = bundle_decode(job->request->attached.bundle, error);
    g_autoptr(Bundle) local = set ? rules_gather(config, (const char *[]){ NULL }, error) : NULL;
    if (!local)
        return false;
    g_autoptr(Overlay) overlay = overlay_new(local->entries->len > 0 ? local : NULL);
    job->own_rules = compiled_set_overlaid(config, set, overlay, error);
    if (job->own_rules)
        job->binding = binding_ref(job->own_rules->binding);
    return job->own_rules != NULL;
}

static bool make_plan(Job *job, GError **error)
{
    const Request *request = job->request;
    const Node *node = request->node;
    const char *checksums = request_option(request, "checksums");
    JobPlan *plan = &job->plan;
    plan->settings = node->config->scan;
    if (checksums)
        plan->settings.capture.decode.verify_checksums = g_str_equal(checksums, "all");
    plan->scan = (ScanJob){
        .settings = &plan->settings,
        .ruleset = job->binding->ruleset,
        .matcher = job->binding->matcher,
        .dispatcher = node->dispatcher,
        .binding = job->binding,
        .helpers = peers_helpers(node->peers),
        .ranking = web_ranking(node->web),
        .recent = node->recent,
    };
    return job->planner(job->context, plan, error);
}

static void run_job(void *data)
{
    Job *job = data;
    const Request *request = job->request;
    bool is_all_disabled = job->binding && job->binding->ruleset->count == 0;
    if ((!job->binding && !load_own_rules(job, &job->error)) ||
        !(is_all_disabled || rules_are_usable(job->binding->ruleset, request->node->config, &job->error)))
        return;
    if (!make_plan(job, &job->error))
        return;
    if (job->plan.keeper)
        job->series = series_new(&job->plan.scan, job->plan.keeper, request->node->state_folder);
    else
        job->scan = scan_new(&job->plan.scan, &job->error);
    job->load_seconds = (double)(steady_ms() - request->received_ms) / 1000;
    if (job->series)
        series_run(job->series, &job->result, &job->error);
    else if (job->scan)
        scan_run(job->scan, &job->result, &job->error);
}

/* On the loop */

static void note_end(void *data)
{
    Job *job = data;
    job->has_ended = true;
    node_wake(job->request->node);
}

void request_note_output(Request *request)
{
    const json_t *files = json_object_get(request->result, "files");
    g_autofree char *sentence = files ? files_sentence(files) : NULL;
    if (sentence)
        request_note(request, "%s", sentence);
    if (json_integer_value(json_object_get(request->result, "alerts")) > 0)
        request_note(request, "The alerts are in %s", g_array_index(request->attached.logs, Input, 0).name);
}

bool job_conclude(Job *job, GError **error)
{
    Request *request = job->request;
    if (job->own_rules) {
        request_note_problems(request, job->own_rules->problems);
        request_note_problems(request, job->own_rules->overlay_problems);
    }
    if (job->error) {
        g_propagate_error(error, g_steal_pointer(&job->error));
        return false;
    }
    const ScanResult *result = &job->result;
    g_autoptr(GString) report = g_string_new(NULL);
    if (!request->is_remote)
        summary_describe_counts(result, report);
    summary_describe_inputs(result, report);
    request_note_lines(request, report->str);
    request->result = summary_new(job->binding->ruleset, job->load_seconds, result);
    if (job->series)
        json_object_set_new(request->result, "files", series_describe_files(job->series));
    if (!result->cancelled && result->faults->len == 0)
        return true;
    g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: %s",
                result->cancelled ? "the scan was cancelled" : "not all of the input could be read");
    return false;
}

static void refresh(Job *job)
{
    Request *request = job->request;
    if (request->is_interrupted)
        job->is_cancelled = true;
    json_decref(request->progress);
    request->progress = describe(job);
}

void job_report(Job *job, ScanProgress progress)
{
    job->reported = progress;
    refresh(job);
}

const atomic_bool *job_cancelled(const Job *job)
{
    return &job->is_cancelled;
}

static bool rules_are_coming(const Request *request)
{
    const Cluster *cluster = request->node->cluster;
    return cluster_is_loading(cluster) || (ledger_top_push(cluster_ledger(cluster)) &&
                                           steady_ms() < request->received_ms + RULES_PATIENCE_MS);
}

static bool has_its_turn(const Job *job)
{
    unsigned ahead = 0;
    for (const GList *item = job->request->node->jobs->all.head; item->data != job; item = item->next)
        ahead += ((const Job *)item->data)->planner != NULL;
    return ahead < MAX_RUNNING;
}

/* Fails if the job will never start. */
static bool start_if_ready(Job *job, GError **error)
{
    const Request *request = job->request;
    const CompiledSet *active = library_active(request->node->library);
    bool lacks_rules = !request->attached.bundle && !active;
    if (job->is_cancelled) {
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "the scan was cancelled before it began");
        return false;
    }
    if (lacks_rules && !rules_are_coming(request))
        return FAIL(error,
                    "this node has no rules yet: push some with `picketctl rules push`, or give -S RULES");
    if (lacks_rules || !has_its_turn(job))
        return true;

    job->is_started = true;
    job->binding = request->attached.bundle ? NULL : binding_ref(active->binding);
    background_run(request->node->background, run_job, note_end, job);
    return true;
}

bool job_has_ended(Job *job)
{
    refresh(job);
    if (!job->is_started && !job->has_ended)
        job->has_ended = !start_if_ready(job, &job->error);
    if (job->is_cancelled && job->series)
        series_cancel(job->series);
    if (job->is_cancelled && job->scan)
        scan_cancel(job->scan);
    return job->has_ended;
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
