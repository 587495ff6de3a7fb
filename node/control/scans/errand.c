#include "node/control/scans/errand.h"

#include "node/series/roots.h"
#include "proto/errand.h"

struct Errand {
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

static void add_part(Errand *errand, const Part *part, bool is_resumed)
{
    json_t *entry = json_pack("{ss so so* sI sb}", "key", hash_text(&part->key).text, "file",
                              json_text(part->name), "fault", part->fault ? json_text(part->fault) : NULL,
                              "end", (json_int_t)spool_extent(errand->spool).end, "resumed", is_resumed);
    g_mutex_lock(&errand->lock);
    json_array_append_new(errand->parts, entry);
    g_mutex_unlock(&errand->lock);
}

static bool has_part(Keeper *keeper, Part *part)
{
    Errand *errand = (Errand *)keeper;
    bool is_finished = g_hash_table_contains(errand->finished, &part->key);
    if (is_finished)
        add_part(errand, part, true);
    return is_finished;
}

/* After a part that is only half in the spool, no later one could be told from it. */
static bool keep_part(Keeper *keeper, const Part *part, GError **error)
{
    Errand *errand = (Errand *)keeper;
    const char *name = spool_name(errand->spool);
    if (errand->is_torn)
        return FAIL(error, "cannot write %s", name);
    errand->is_torn = !file_append_extent(spool_extent(errand->spool).fd, name, part->records, error);
    if (!errand->is_torn)
        add_part(errand, part, false);
    return !errand->is_torn;
}

json_t *errand_parts(Errand *errand, size_t first, size_t most)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&errand->lock);
    json_t *parts = json_array();
    for (size_t i = first; i < json_array_size(errand->parts) && i - first < most; i++)
        json_array_append_new(parts, json_deep_copy(json_array_get(errand->parts, i)));
    return parts;
}

/* The scan */

static bool open_files(Errand *errand, GError **error)
{
    const Config *config = errand->request->node->config;
    RootedOpening opening = { config->cluster.scan_roots, config->live.folder.recursive, errand->inputs,
                              errand->skipped };
    for (guint i = 0; i < errand->paths->len; i++)
        if (!roots_open(&opening, errand->paths->pdata[i], error))
            return false;
    return errand->inputs->len > 0 ||
           FAIL(error, "%s holds no file to scan", (const char *)errand->paths->pdata[0]);
}

/* With no binding, no batch or shard goes to a peer. Stats would bear the time of the hunt, and not of its
 * traffic. */
static bool plan_scan(void *context, JobPlan *plan, GError **error)
{
    Errand *errand = context;
    OutputSettings *output = &plan->settings.output;
    output->sensor_name = output->sensor_name ? output->sensor_name : errand->host;
    output->redacts = !request_may_see_clear_text(errand->request);
    output->stats_enabled = false;
    if (errand->brief.checksums[0])
        plan->settings.capture.decode.verify_checksums = g_str_equal(errand->brief.checksums, "all");
    plan->scan.binding = NULL;
    plan->scan.recent = NULL;
    plan->scan.inputs = errand->inputs;
    plan->scan.output_fd = spool_extent(errand->spool).fd;
    plan->scan.output_name = spool_name(errand->spool);
    plan->keeper = errand->brief.independent ? &errand->keeper : NULL;
    return open_files(errand, error);
}

static json_t *conclude(Errand *errand)
{
    Request *request = errand->request;
    g_autoptr(GError) error = NULL;
    bool is_whole = job_conclude(errand->job, &error);
    for (guint i = 0; i < errand->skipped->len; i++) {
        request_note(request, "Warning: %s", (const char *)errand->skipped->pdata[i]);
        json_array_append_new(json_object_get(request->result, "faults"),
                              json_text(errand->skipped->pdata[i]));
    }
    if (is_whole && errand->skipped->len > 0)
        g_set_error(&error, PICKET_ERROR, ERROR_PARTIAL,
                    "done in part: not all of the files could be opened");
    g_clear_pointer(&errand->job, job_free);
    g_array_set_size(errand->inputs, 0);
    return request_reply(request, error);
}

json_t *errand_step(Errand *errand)
{
    if (errand->job && job_has_ended(errand->job))
        errand->outcome = conclude(errand);
    return errand->outcome;
}

const Spool *errand_spool(const Errand *errand)
{
    return errand->spool;
}

/* Life */

static bool read_brief(Errand *errand, GError **error)
{
    Brief *brief = &errand->brief;
    bool is_sound = fields_decode(brief_schema, bytes_of_block(errand->encoded), brief);
    for (Cursor list = cursor_over(brief->paths); is_sound && list.left > 0;) {
        Bytes path = cursor_counted(&list, 4);
        is_sound = path.length > 0 && !memchr(path.at, '\0', path.length);
        g_ptr_array_add(errand->paths, g_strndup((const char *)path.at, path.length));
    }
    for (Cursor keys = cursor_over(brief->finished); keys.left >= sizeof(Hash);)
        g_hash_table_add(errand->finished, (void *)cursor_take(&keys, sizeof(Hash)).at);
    return (is_sound && errand->paths->len > 0) || FAIL(error, "the request names no file, or is malformed");
}

static void begin(Errand *errand)
{
    Request *request = errand->request;
    const Cluster *cluster = request->node->cluster;
    g_strlcpy(errand->host, member_name(cluster_me(cluster)), sizeof errand->host);
    if (errand->brief.rules.length > 0)
        request->attached.bundle =
            g_bytes_new_with_free_func(errand->brief.rules.at, errand->brief.rules.length,
                                       (GDestroyNotify)g_bytes_unref, g_bytes_ref(errand->encoded));
    char paths[REASON_SIZE];
    g_autofree char *raw_paths = job_name_for(errand->paths->pdata[0], errand->paths->len);
    text_copy_printable(paths, sizeof paths, bytes_of_text(raw_paths));
    const char *asker = member_name(ledger_member(cluster_ledger(cluster), &request->asker));
    g_autofree char *name = g_strdup_printf("%s, for %s", paths, asker);
    g_autofree char *sentence = g_strdup_printf("%s asked for a scan of %s", asker, paths);
    node_audit(request->node, sentence);
    errand->job = job_new(request, name, plan_scan, errand);
}

Errand *errand_new(Request *request, GBytes *brief, GError **error)
{
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){
        .keeper = { has_part, keep_part },
        .request = request,
        .encoded = brief,
        .paths = g_ptr_array_new_with_free_func(g_free),
        .inputs = inputs_new(),
        .skipped = g_ptr_array_new_with_free_func(g_free),
        .finished = digest_table_new(NULL),
        .parts = json_array(),
    };
    g_mutex_init(&errand->lock);
    if (read_brief(errand, error))
        errand->spool = spool_new(request->node->state_folder, error);
    if (errand->spool)
        begin(errand);
    else
        g_clear_pointer(&errand, errand_free);
    return errand;
}

void errand_free(Errand *errand)
{
    g_clear_pointer(&errand->job, job_free);
    json_decref(errand->outcome);
    json_decref(errand->parts);
    g_mutex_clear(&errand->lock);
    g_hash_table_unref(errand->finished);
    g_ptr_array_unref(errand->skipped);
    g_array_unref(errand->inputs);
    g_ptr_array_unref(errand->paths);
    spool_free(errand->spool);
    g_bytes_unref(errand->encoded);
    g_free(errand);
}
