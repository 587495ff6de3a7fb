#include "node/command/backlog.h"

#include <errno.h>
#include <unistd.h>

#include "node/capture/folder.h"
#include "node/config/summary.h"
#include "proto/error.h"

enum { MAX_WAITING = 1000000 };

typedef struct {
    char *path, *log_folder;
    bool deletes, watches;
    bool is_cancelled;
    Scan *scan; /* while it runs, it has this and the next, or a sensor */
    Logs *logs;
    Sensor *sensor;
} Job;

struct Backlog {
    const Config *config;
    Service *service;
    Dispatcher *dispatcher;
    int64_t started_us;
    GMutex reloading; /* so that the last reload to read the files is the last to take effect */

    GMutex lock; /* of all that follows, and of the current job */
    GCond changed;
    Binding *rules;
    Instant rules_since, last_scanned;
    GQueue waiting; /* of Job */
    Job *current;
    Counters finished;
    bool is_closing;
};

#define LOCKED(backlog) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(backlog)->lock)

static void job_free(void *pointer)
{
    Job *job = pointer;
    g_free(job->path);
    g_free(job->log_folder);
    g_free(job);
}

static void cancel(Job *job)
{
    job->is_cancelled = true;
    if (job->scan)
        scan_cancel(job->scan);
    if (job->sensor)
        sensor_stop(job->sensor);
}

static Binding *share_rules(Backlog *backlog)
{
    LOCKED(backlog);
    return binding_ref(backlog->rules);
}

/* Lets other threads reach what the current job runs. */
static void begin_run(Backlog *backlog, Scan *scan, Logs *logs, Sensor *sensor)
{
    LOCKED(backlog);
    Job *job = backlog->current;
    job->scan = scan;
    job->logs = logs;
    job->sensor = sensor;
    if (sensor)
        sensor_use(sensor, backlog->rules);
    if (job->is_cancelled)
        cancel(job);
}

static void end_run(Backlog *backlog, const ScanResult *result)
{
    summary_log_scan(result, backlog->config->service.messages.verbose);
    LOCKED(backlog);
    backlog->current->scan = NULL;
    backlog->current->logs = NULL;
    backlog->current->sensor = NULL;
    counters_add(&backlog->finished, &result->counters);
}

static void note_scanned(Backlog *backlog, const GArray *inputs)
{
    LOCKED(backlog);
    for (unsigned i = 0; i < inputs->len; i++) {
        struct stat status;
        if (fstat(g_array_index(inputs, Input, i).fd, &status) == 0)
            backlog->last_scanned =
                MAX(backlog->last_scanned, status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000);
    }
}

static void delete_files(const GArray *inputs)
{
    for (unsigned i = 0; i < inputs->len; i++) {
        const char *path = g_array_index(inputs, Input, i).name;
        if (!g_file_test(path, G_FILE_TEST_IS_DIR) && unlink(path) != 0)
            log_warning("cannot delete %s: %s", path, g_strerror(errno));
    }
}

static bool scan_files(Backlog *backlog, const Job *job, GError **error)
{
    const Config *config = backlog->config;
    g_autoptr(Binding) rules = share_rules(backlog);
    g_autoptr(GArray) inputs =
        inputs_open_all((char *[]){ job->path, NULL }, config->live.folder.recursive, error);
    if (!inputs)
        return false;
    g_autoptr(Logs) logs = logs_open(&config->scan.output, job->log_folder, LOGS_PATIENT, error);
    ScanJob setup = { .settings = &config->scan,
                      .inputs = inputs,
                      .ruleset = rules->ruleset,
                      .matcher = rules->matcher,
                      .dispatcher = backlog->dispatcher,
                      .logs = logs };
    g_autoptr(Scan) scan = logs ? scan_new(&setup, error) : NULL;
    if (!scan)
        return false;

    ScanResult result;
    begin_run(backlog, scan, logs, NULL);
    bool done = scan_run(scan, &result, error);
    end_run(backlog, &result);
    note_scanned(backlog, inputs);
    if (done && job->deletes && !result.cancelled && result.faults->len == 0)
        delete_files(inputs);
    return done;
}

static bool watch_folder(Backlog *backlog, const Job *job, GError **error)
{
    Config config = *backlog->config;
    config.log_folder = job->log_folder;
    g_autoptr(Supply) supply = folder_watch(job->path, &config.live.folder, error);
    SensorSetup setup = {
        .config = &config, .service = backlog->service, .supply = supply, .dispatcher = backlog->dispatcher
    };
    g_autoptr(Sensor) sensor = supply ? sensor_new(&setup, error) : NULL;
    if (!sensor)
        return false;

    ScanResult result;
    begin_run(backlog, NULL, NULL, sensor);
    bool done = sensor_run(sensor, &result, error);
    end_run(backlog, &result);
    return done;
}

/* Ends the current job and waits for the next. NULL once the backlog closes. */
static Job *next_job(Backlog *backlog)
{
    LOCKED(backlog);
    g_clear_pointer(&backlog->current, job_free);
    while (!backlog->is_closing && g_queue_is_empty(&backlog->waiting))
        g_cond_wait(&backlog->changed, &backlog->lock);
    if (!backlog->is_closing)
        backlog->current = g_queue_pop_head(&backlog->waiting);
    return backlog->current;
}

void backlog_run(Backlog *backlog)
{
    for (const Job *job; (job = next_job(backlog));) {
        g_autoptr(GError) error = NULL;
        log_notice("Scanning %s", job->path);
        if (!(job->watches ? watch_folder : scan_files)(backlog, job, &error))
            log_error("%s", error->message);
    }
}

void backlog_stop(Backlog *backlog)
{
    LOCKED(backlog);
    backlog->is_closing = true;
    g_cond_signal(&backlog->changed);
    if (backlog->current)
        cancel(backlog->current);
}

Backlog *backlog_new(const Config *config, Service *service, GError **error)
{
    g_autoptr(Backlog) backlog = g_new0(Backlog, 1);
    backlog->config = config;
    backlog->service = service;
    backlog->started_us = g_get_monotonic_time();
    g_mutex_init(&backlog->reloading);
    g_mutex_init(&backlog->lock);
    g_cond_init(&backlog->changed);
    backlog->dispatcher = dispatcher_new(config->engine, error);
    return backlog->dispatcher && backlog_reload(backlog, error) ? g_steal_pointer(&backlog) : NULL;
}

void backlog_free(Backlog *backlog)
{
    if (backlog->waiting.length > 0)
        log_warning("captures left unscanned: %u", backlog->waiting.length);
    g_queue_clear_full(&backlog->waiting, job_free);
    g_clear_pointer(&backlog->rules, binding_unref);
    g_clear_pointer(&backlog->dispatcher, dispatcher_leave);
    g_cond_clear(&backlog->changed);
    g_mutex_clear(&backlog->lock);
    g_mutex_clear(&backlog->reloading);
    g_free(backlog);
}

bool backlog_add(Backlog *backlog, Order order, GError **error)
{
    if (!g_file_test(order.path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
        return FAIL(error, "filename does not exist, or is neither a file nor a folder");
    order.watches &= g_file_test(order.path, G_FILE_TEST_IS_DIR);
    if (order.watches && order.deletes)
        return FAIL(error, "picket does not delete the files of a folder that it watches");
    LOCKED(backlog);
    if (backlog->waiting.length >= MAX_WAITING)
        return FAIL(error, "%d captures are waiting already", MAX_WAITING);
    Job *job = g_new(Job, 1);
    *job = (Job){ g_strdup(order.path), g_strdup(order.log_folder), order.deletes, order.watches };
    g_queue_push_tail(&backlog->waiting, job);
    g_cond_signal(&backlog->changed);
    return true;
}

void backlog_interrupt(Backlog *backlog)
{
    LOCKED(backlog);
    if (backlog->current)
        cancel(backlog->current);
}

bool backlog_reload(Backlog *backlog, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&backlog->reloading);
    g_autoptr(GTimer) timer = g_timer_new();
    Binding *rules = sensor_load_rules(backlog->config, error);
    if (!rules)
        return false;
    summary_log_rules(rules->ruleset, g_timer_elapsed(timer, NULL));

    LOCKED(backlog);
    g_clear_pointer(&backlog->rules, binding_unref);
    backlog->rules = rules;
    backlog->rules_since = g_get_real_time();
    if (backlog->current && backlog->current->sensor)
        sensor_use(backlog->current->sensor, rules);
    return true;
}

void backlog_reopen_logs(Backlog *backlog)
{
    LOCKED(backlog);
    const Job *job = backlog->current;
    if (job && job->logs)
        logs_reopen(job->logs);
    if (job && job->sensor)
        sensor_reopen_logs(job->sensor);
    else
        service_reopen_logs(backlog->service);
}

SensorStatus backlog_status(Backlog *backlog)
{
    LOCKED(backlog);
    SensorStatus status = sensor_status_of_rules(backlog->rules, backlog->rules_since, backlog->started_us);
    status.counters = backlog->finished;
    const Job *job = backlog->current;
    if (job && (job->scan || job->sensor)) {
        Counters running = job->scan ? scan_counters(job->scan) : sensor_status(job->sensor).counters;
        counters_add(&status.counters, &running);
    }
    return status;
}

GStrv backlog_waiting(Backlog *backlog)
{
    LOCKED(backlog);
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    for (const GList *link = backlog->waiting.head; link; link = link->next)
        g_strv_builder_add(paths, ((const Job *)link->data)->path);
    return g_strv_builder_end(paths);
}

char *backlog_current(Backlog *backlog)
{
    LOCKED(backlog);
    return backlog->current ? g_strdup(backlog->current->path) : NULL;
}

Instant backlog_last_scanned(Backlog *backlog)
{
    LOCKED(backlog);
    return backlog->last_scanned;
}
