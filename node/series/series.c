#include "node/series/series.h"

#include <unistd.h>

#include "node/series/places.h"
#include "proto/error.h"

typedef enum { FILE_TO_SCAN, FILE_SCANNED, FILE_RESUMED, FILE_PASSED_OVER } FileState;

typedef struct {
    const Input *input;
    Hash key;
    uint64_t size;
    FileState state;
    ScanPlace place;
    GPtrArray *faults, *notices;
} File;

struct Series {
    ScanJob job;
    Keeper *keeper;
    const char *spool_folder;
    File *files;
    unsigned count;
    GPtrArray *faults, *notices; /* of all files, in their order */

    Places *places; /* during the run */

    /* The locks, in the order in which they are taken. */
    GMutex taking; /* for `next`; held while that file waits for its place */
    unsigned next;
    GMutex keeping; /* for the keeper, `released`, and the state of a file that was taken */
    unsigned released;
    GMutex lock; /* for the rest; never held for long */
    uint64_t bytes_total, bytes_ended;
    GPtrArray *running; /* of Scan */
    ScanResult ended;
    GError *error;
};

Series *series_new(const ScanJob *job, Keeper *keeper, const char *spool_folder)
{
    Series *series = g_new(Series, 1);
    *series = (Series){
        .job = *job,
        .keeper = keeper,
        .spool_folder = spool_folder,
        .files = g_new(File, job->inputs->len),
        .count = job->inputs->len,
        .faults = g_ptr_array_new(),
        .notices = g_ptr_array_new(),
        .running = g_ptr_array_new(),
    };
    for (unsigned i = 0; i < series->count; i++)
        series->files[i] =
            (File){ &g_array_index(job->inputs, Input, i), .faults = g_ptr_array_new_with_free_func(g_free),
                    .notices = g_ptr_array_new_with_free_func(g_free) };
    g_mutex_init(&series->keeping);
    g_mutex_init(&series->lock);
    g_mutex_init(&series->taking);
    return series;
}

void series_free(Series *series)
{
    if (!series)
        return;
    for (unsigned i = 0; i < series->count; i++) {
        g_ptr_array_unref(series->files[i].faults);
        g_ptr_array_unref(series->files[i].notices);
    }
    g_free(series->files);
    g_ptr_array_unref(series->faults);
    g_ptr_array_unref(series->notices);
    g_ptr_array_unref(series->running);
    g_mutex_clear(&series->keeping);
    g_mutex_clear(&series->lock);
    g_mutex_clear(&series->taking);
    g_free(series);
}

/* Which files are left to do */

static char *describe_version(const struct stat *status)
{
    return g_strdup_printf("%ju %jd %jd.%ld", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                           (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

/* Another log, or one that has grown, may open what the last could not. */
static char *describe_keylog(const ScanJob *job)
{
    const char *path = job->settings->decrypt.keylog;
    struct stat status;
    bool is_there = job->keylog ? fstat(job->keylog->fd, &status) == 0 : path && stat(path, &status) == 0;
    return is_there ? describe_version(&status) : g_strdup("0");
}

/*
 * The same file under the same rules has the same key, by whatever path it is reached. A pipe never has. A
 * file that is given twice is scanned twice, so `seen` counts each.
 */
static Hash key_of(const ScanJob *job, const Input *input, const struct stat *status, GHashTable *seen)
{
    const CaptureSettings *capture = &job->settings->capture;
    g_autofree char *base =
        S_ISREG(status->st_mode) ? g_path_get_basename(input->name) : g_uuid_string_random();
    g_autofree char *version = describe_version(status), *keylog = describe_keylog(job);
    char *file = g_strjoin(" ", version, base, NULL);
    unsigned repeats = GPOINTER_TO_UINT(g_hash_table_lookup(seen, file));
    g_autofree char *text =
        g_strdup_printf("%s/%u/%s %s %d %s %s", file, repeats, hash_text(&job->ruleset->source_hash).text,
                        hash_text(&job->ruleset->digest).text, capture->decode.verify_checksums, keylog,
                        capture->filter ? capture->filter : "");
    g_hash_table_replace(seen, file, GUINT_TO_POINTER(repeats + 1));
    return hash_of(text, strlen(text));
}

static void survey_file(Series *series, File *file, GHashTable *seen)
{
    struct stat status = { 0 };
    if (fstat(file->input->fd, &status) == 0 && S_ISDIR(status.st_mode)) {
        g_ptr_array_add(file->notices,
                        g_strdup_printf("%s is a folder, and was not entered", file->input->name));
        file->state = FILE_PASSED_OVER;
        return;
    }
    file->key = key_of(&series->job, file->input, &status, seen);
    Part part = { file->key, file->input->name };
    file->state = series->keeper->has(series->keeper, &part) ? FILE_RESUMED : FILE_TO_SCAN;
    file->size = file->state == FILE_TO_SCAN ? file_size(file->input->fd) : 0;
    if (part.fault)
        g_ptr_array_add(file->faults, g_strdup(part.fault));
}

/* Returns the size of the files that are to be scanned. */
static uint64_t survey(Series *series)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t total = 0;
    for (unsigned i = 0; i < series->count; i++) {
        survey_file(series, &series->files[i], seen);
        total += series->files[i].size;
    }
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    return series->bytes_total = total;
}

/* One file */

static void enrol(Series *series, Scan *scan)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    g_ptr_array_add(series->running, scan);
    if (series->ended.cancelled)
        scan_cancel(scan);
}

static void discharge(Series *series, Scan *scan, const ScanResult *result)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    g_ptr_array_remove(series->running, scan);
    series->bytes_ended += scan_progress(scan).bytes_read;
    if (!result->cancelled)
        scan_result_add(&series->ended, result);
}

static void *copy_text(const void *text, G_GNUC_UNUSED void *context)
{
    return g_strdup(text);
}

/* `state` gets FILE_TO_SCAN if it was cancelled. */
static bool scan_file(Series *series, File *file, const Spool *spool, FileState *state, GError **error)
{
    ScanSettings settings = *series->job.settings;
    settings.threads = file->place.threads;
    settings.shards = file->place.is_away ? SHARDS_ALL : settings.shards;
    Input input = *file->input;
    input.size = file->size; /* which its key names */
    g_autoptr(GArray) inputs = g_array_append_vals(g_array_new(false, false, sizeof(Input)), &input, 1);
    ScanJob job = series->job;
    job.settings = &settings;
    job.inputs = inputs;
    job.output_fd = spool_extent(spool).fd;
    job.output_name = spool_name(spool);

    g_autoptr(GError) cause = NULL;
    g_autoptr(Scan) scan = scan_new(&job, &cause);
    if (!scan) {
        g_ptr_array_add(file->faults, g_strdup_printf("%s; it was skipped", cause->message));
        *state = FILE_PASSED_OVER;
        return true;
    }
    ScanResult result;
    enrol(series, scan);
    bool ran = scan_run(scan, &result, error);
    discharge(series, scan, &result);
    g_ptr_array_extend(file->faults, (GPtrArray *)result.faults, copy_text, NULL);
    g_ptr_array_extend(file->notices, (GPtrArray *)result.notices, copy_text, NULL);
    *state = result.cancelled ? FILE_TO_SCAN : FILE_SCANNED;
    return ran;
}

static bool release_in_order(Series *series, GError **error)
{
    Keeper *keeper = series->keeper;
    for (; keeper->release && series->released < series->count; series->released++) {
        const File *file = &series->files[series->released];
        if (file->state == FILE_TO_SCAN)
            return true;
        if (file->state != FILE_PASSED_OVER && !keeper->release(keeper, &file->key, error))
            return false;
    }
    return !keeper->release || keeper->release(keeper, NULL, error);
}

static bool do_file(Series *series, File *file, GError **error)
{
    FileState state;
    g_autoptr(Spool) spool = spool_new(series->spool_folder, error);
    if (!spool || !scan_file(series, file, spool, &state, error))
        return false;
    Part part = { file->key, file->input->name, file->faults->len > 0 ? file->faults->pdata[0] : NULL,
                  spool_extent(spool) };
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->keeping);
    if (state == FILE_SCANNED && !series->keeper->keep(series->keeper, &part, error))
        return false;
    file->state = state;
    return release_in_order(series, error);
}

/* All files */

static bool is_cancelled(Series *series)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    return series->ended.cancelled;
}

/* Waits until the next file has a place. NULL if there is none. */
static File *take_file(Series *series)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->taking);
    while (series->next < series->count && !is_cancelled(series)) {
        File *file = &series->files[series->next++];
        if (file->state == FILE_TO_SCAN) {
            file->place = places_take(series->places, file->size);
            return file;
        }
    }
    return NULL;
}

/* Takes over `error`. */
static void give_up(Series *series, GError *error)
{
    g_mutex_lock(&series->lock);
    g_propagate_error(series->error ? NULL : &series->error, error);
    g_mutex_unlock(&series->lock);
    series_cancel(series);
}

static void *work_through_files(void *context)
{
    Series *series = context;
    for (File *file; (file = take_file(series)); places_give_back(series->places, file->place)) {
        GError *error = NULL;
        if (!is_cancelled(series) && !do_file(series, file, &error))
            give_up(series, error);
    }
    return NULL;
}

static void run_side_by_side(Series *series)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    for (unsigned more = MIN(places_most(series->places), series->count); more > 1; more--) {
        GThread *thread = g_thread_try_new("worker", work_through_files, series, NULL);
        if (thread)
            g_ptr_array_add(threads, thread);
    }
    work_through_files(series);
    for (guint i = 0; i < threads->len; i++)
        g_thread_join(threads->pdata[i]);
}

static unsigned count_files(const Series *series, FileState state)
{
    unsigned count = 0;
    for (unsigned i = 0; i < series->count; i++)
        count += series->files[i].state == state;
    return count;
}

static void sum_up(Series *series, ScanResult *result)
{
    for (unsigned i = 0; i < series->count; i++) {
        g_ptr_array_extend(series->faults, series->files[i].faults, NULL, NULL);
        g_ptr_array_extend(series->notices, series->files[i].notices, NULL, NULL);
    }
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    *result = series->ended;
    result->cancelled = count_files(series, FILE_TO_SCAN) > 0;
    result->faults = series->faults;
    result->notices = series->notices;
}

bool series_run(Series *series, ScanResult *result, GError **error)
{
    const Input *keylog = series->job.keylog;
    if (keylog && series->count > 1 && lseek(keylog->fd, 0, SEEK_CUR) < 0)
        return FAIL(error, "the key log is read for each file, so %s cannot be a pipe", keylog->name);
    g_autoptr(GTimer) timer = g_timer_new();
    series->places = places_new(&series->job, survey(series));
    if (release_in_order(series, &series->error))
        run_side_by_side(series);
    g_clear_pointer(&series->places, places_free);
    sum_up(series, result);
    result->seconds = g_timer_elapsed(timer, NULL);
    if (series->error) {
        g_propagate_error(error, g_steal_pointer(&series->error));
        return false;
    }
    return count_files(series, FILE_PASSED_OVER) < series->count ||
           FAIL(error, "no input is a capture%s%s", series->faults->len > 0 ? ": " : "",
                series->faults->len > 0 ? (const char *)series->faults->pdata[0] : "");
}

void series_cancel(Series *series)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    series->ended.cancelled = true;
    for (guint i = 0; i < series->running->len; i++)
        scan_cancel(series->running->pdata[i]);
}

ScanProgress series_progress(Series *series)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    ScanProgress sum = { series->bytes_ended, series->bytes_total, series->ended.counters.of[COUNT_ALERTS] };
    for (guint i = 0; i < series->running->len; i++) {
        ScanProgress part = scan_progress(series->running->pdata[i]);
        sum.bytes_read += part.bytes_read;
        sum.alerts += part.alerts;
    }
    return sum;
}

Counters series_counters(Series *series)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&series->lock);
    return series->ended.counters;
}

json_t *series_describe_files(const Series *series)
{
    return json_pack("{si si si}", "scanned", count_files(series, FILE_SCANNED), "resumed",
                     count_files(series, FILE_RESUMED), "left", count_files(series, FILE_TO_SCAN));
}

char *files_sentence(const json_t *files)
{
    json_int_t resumed = json_integer_value(json_object_get(files, "resumed"));
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Files: %lld scanned", json_integer_value(json_object_get(files, "scanned")));
    if (resumed > 0)
        g_string_append_printf(text, ", and %lld that an earlier run had finished", resumed);
    g_string_append(text, json_integer_value(json_object_get(files, "left")) > 0
                              ? ". The same command goes on from here."
                              : ".");
    return g_string_free(text, false);
}
