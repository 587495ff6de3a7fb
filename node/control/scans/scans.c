/* `picketctl scan`, of files that the caller opened. */
#include "node/control/scans/hunt.h"
#include "node/control/scans/jobs.h"
#include "node/series/journal.h"

typedef struct {
    Job *job;
    Journal *journal; /* of --independent */
} CallerScan;

static void caller_scan_free(void *data)
{
    CallerScan *scan = data;
    job_free(scan->job);
    journal_close(scan->journal);
    g_free(scan);
}

static bool plan_scan(void *context, JobPlan *plan, GError **error)
{
    const Request *request = context;
    CallerScan *scan = request->data;
    const Input *log = &g_array_index(request->attached.logs, Input, 0);
    plan->scan.inputs = request->attached.captures;
    if (request->attached.keylogs->len > 0)
        plan->scan.keylog = &g_array_index(request->attached.keylogs, Input, 0);
    plan->scan.output_fd = log->fd;
    plan->scan.output_name = log->name;
    if (!request_option(request, "independent"))
        return true;
    scan->journal = journal_open(request->attached.logs, job_cancelled(scan->job), error);
    plan->keeper = scan->journal ? journal_keeper(scan->journal) : NULL;
    return scan->journal != NULL;
}

static bool attend(Request *request, GError **error)
{
    const CallerScan *scan = request->data;
    if (!job_has_ended(scan->job))
        return request_wait(request, attend);
    bool is_whole = job_conclude(scan->job, error);
    request_note_output(request);
    return is_whole;
}

bool serve_scan(Request *request, GError **error)
{
    const GArray *captures = request->attached.captures;
    bool is_hunt = request_option(request, "on");
    if ((captures->len == 0) != is_hunt ||
        request->attached.logs->len != (request_option(request, "independent") ? JOURNAL_FILE_COUNT : 1))
        return FAIL(error, "a scan needs the descriptors of its captures and of one log");
    if (request->node->stopping_since_ms)
        return FAIL(error, "the node is stopping");
    if (is_hunt)
        return serve_hunt(request, error);

    g_autofree char *name = job_name_for(g_array_index(captures, Input, 0).name, captures->len);
    CallerScan *scan = request->data = g_new0(CallerScan, 1);
    request->free_data = caller_scan_free;
    scan->job = job_new(request, name, plan_scan, request);
    return attend(request, error);
}
