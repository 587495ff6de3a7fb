#include "node/control/scans/hosted_scan.h"

#include "node/series/roots.h"
#include "proto/brief.h"

struct HostedScan {
    Keeper keeper;
    Request *request;
    GBytes *encoded;
    Brief brief;
    GPtrArray *paths;
    char host[NAME_SIZE];
    Spool *spool;
    Job *job;
    json_t *outcome;

    /* These are the job's thread's, until that has ended. */
    GArray *inputs;
    GPtrArray *skipped;
    GHashTable *finished; /* the keys in the brief */
    bool is_torn;

    GMutex lock; /* of `parts` */
    json_t *parts;
};

/* As a keeper, on the job's threads */

static void add_part(HostedScan *hosted, const Part *part, bool is_resumed)
{
    json_t *entry = json_pack("{ss so so* sI sb}", "key", hash_text(&part->key).text, "file",
                              json_text(part->name), "fault", part->fault ? json_text(part->fault) : NULL,
                              "end", (json_int_t)spool_extent(hosted->spool).end, "resumed", is_resumed);
    g_mutex_lock(&hosted->lock);
    json_array_append_new(hosted->parts, entry);
    g_mutex_unlock(&hosted->lock);
}

static bool has_part(Keeper *keeper, Part *part)
{
    HostedScan *hosted = (HostedScan *)keeper;
    bool is_finished = g_hash_table_contains(hosted->finished, &part->key);
    if (is_finished)
        add_part(hosted, part, true);
    return is_finished;
}

/* After a part that is only half in the spool, no later one could be told from it. */
static bool keep_part(Keeper *keeper, const Part *part, GError **error)
{
    HostedScan *hosted = (HostedScan *)keeper;
    const char *name = spool_name(hosted->spool);
    if (hosted->is_torn)
        return FAIL(error, "cannot write %s", name);
    hosted->is_torn = !file_append_extent(spool_extent(hosted->spool).fd, name, part->records, error);
    if (!hosted->is_torn)
        add_part(hosted, part, false);
    return !hosted->is_torn;
}

json_t *hosted_scan_parts(HostedScan *hosted, size_t first, size_t most)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&hosted->lock);
    json_t *parts = json_array();
    for (size_t i = first; i < json_array_size(hosted->parts) && i - first < most; i++)
        json_array_append_new(parts, json_deep_copy(json_array_get(hosted->parts, i)));
    return parts;
}

/* The scan */

static bool open_files(HostedScan *hosted, GError **error)
{
    const Config *config = hosted->request->node->config;
    RootedOpening opening = { config->cluster.scan_roots, config->live.folder.recursive, hosted->inputs,
                              hosted->skipped };
    for (guint i = 0; i < hosted->paths->len; i++)
        if (!roots_open(&opening, hosted->paths->pdata[i], error))
            return false;
    return hosted->inputs->len > 0 ||
           FAIL(error, "%s holds no file to scan", (const char *)hosted->paths->pdata[0]);
}

/* With no binding, no batch or shard goes to a peer. Stats would bear the time of the hunt, and not of its
 * traffic. */
static bool plan_scan(void *context, JobPlan *plan, GError **error)
{
    HostedScan *hosted = context;
    OutputSettings *output = &plan->settings.output;
    output->sensor_name = output->sensor_name ? output->sensor_name : hosted->host;
    output->redacts = !request_may_see_clear_text(hosted->request);
    output->stats_enabled = false;
    if (hosted->brief.checksums[0])
        plan->settings.capture.decode.verify_checksums = g_str_equal(hosted->brief.checksums, "all");
    plan->scan.binding = NULL;
    plan->scan.recent = NULL;
    plan->scan.inputs = hosted->inputs;
    plan->scan.output_fd = spool_extent(hosted->spool).fd;
    plan->scan.output_name = spool_name(hosted->spool);
    plan->keeper = hosted->brief.independent ? &hosted->keeper : NULL;
    return open_files(hosted, error);
}

static json_t *conclude(HostedScan *hosted)
{
    Request *request = hosted->request;
    g_autoptr(GError) error = NULL;
    bool is_whole = job_conclude(hosted->job, &error);
    for (guint i = 0; i < hosted->skipped->len; i++) {
        request_note(request, "Warning: %s", (const char *)hosted->skipped->pdata[i]);
        json_array_append_new(json_object_get(request->result, "faults"),
                              json_text(hosted->skipped->pdata[i]));
    }
    if (is_whole && hosted->skipped->len > 0)
        g_set_error(&error, PICKET_ERROR, ERROR_PARTIAL,
                    "done in part: not all of the files could be opened");
    g_clear_pointer(&hosted->job, job_free);
    g_array_set_size(hosted->inputs, 0);
    return request_reply(request, error);
}

json_t *hosted_scan_step(HostedScan *hosted)
{
    if (hosted->job && job_has_ended(hosted->job))
        hosted->outcome = conclude(hosted);
    return hosted->outcome;
}

const Spool *hosted_scan_spool(const HostedScan *hosted)
{
    return hosted->spool;
}

/* Life */

static bool read_brief(HostedScan *hosted, GError **error)
{
    Brief *brief = &hosted->brief;
    bool is_sound = fields_decode(brief_schema, bytes_of_block(hosted->encoded), brief);
    for (Cursor list = cursor_over(brief->paths); is_sound && list.left > 0;) {
        Bytes path = cursor_counted(&list, 4);
        is_sound = path.length > 0 && !memchr(path.at, '\0', path.length);
        g_ptr_array_add(hosted->paths, g_strndup((const char *)path.at, path.length));
    }
    for (Cursor keys = cursor_over(brief->finished); keys.left >= sizeof(Hash);)
        g_hash_table_add(hosted->finished, (void *)cursor_take(&keys, sizeof(Hash)).at);
    return (is_sound && hosted->paths->len > 0) || FAIL(error, "the request names no file, or is malformed");
}

static void begin(HostedScan *hosted)
{
    Request *request = hosted->request;
    const Cluster *cluster = request->node->cluster;
    g_strlcpy(hosted->host, member_name(cluster_me(cluster)), sizeof hosted->host);
    if (hosted->brief.rules.length > 0)
        request->attached.bundle =
            g_bytes_new_with_free_func(hosted->brief.rules.at, hosted->brief.rules.length,
                                       (GDestroyNotify)g_bytes_unref, g_bytes_ref(hosted->encoded));
    char paths[REASON_SIZE];
    g_autofree char *raw_paths = job_name_for(hosted->paths->pdata[0], hosted->paths->len);
    text_copy_printable(paths, sizeof paths, bytes_of_text(raw_paths));
    const char *asker = member_name(ledger_member(cluster_ledger(cluster), &request->asker));
    g_autofree char *name = g_strdup_printf("%s, for %s", paths, asker);
    g_autofree char *sentence = g_strdup_printf("%s asked for a scan of %s", asker, paths);
    node_audit(request->node, sentence);
    hosted->job = job_new(request, name, plan_scan, hosted);
}

HostedScan *hosted_scan_new(Request *request, GBytes *brief, GError **error)
{
    HostedScan *hosted = g_new(HostedScan, 1);
    *hosted = (HostedScan){
        .keeper = { has_part, keep_part },
        .request = request,
        .encoded = brief,
        .paths = g_ptr_array_new_with_free_func(g_free),
        .inputs = inputs_new(),
        .skipped = g_ptr_array_new_with_free_func(g_free),
        .finished = digest_table_new(NULL),
        .parts = json_array(),
    };
    g_mutex_init(&hosted->lock);
    if (read_brief(hosted, error))
        hosted->spool = spool_new(request->node->state_folder, error);
    if (hosted->spool)
        begin(hosted);
    else
        g_clear_pointer(&hosted, hosted_scan_free);
    return hosted;
}

void hosted_scan_free(HostedScan *hosted)
{
    g_clear_pointer(&hosted->job, job_free);
    json_decref(hosted->outcome);
    json_decref(hosted->parts);
    g_mutex_clear(&hosted->lock);
    g_hash_table_unref(hosted->finished);
    g_ptr_array_unref(hosted->skipped);
    g_array_unref(hosted->inputs);
    g_ptr_array_unref(hosted->paths);
    spool_free(hosted->spool);
    g_bytes_unref(hosted->encoded);
    g_free(hosted);
}
