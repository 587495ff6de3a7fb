/* `picket -r`: scans captures and exits. */
#include <sys/stat.h>

#include "node/cli/commands.h"
#include "node/cli/profile.h"
#include "node/cli/progress.h"
#include "node/config/loading.h"
#include "node/config/summary.h"
#include "node/live/privileges.h"
#include "node/series/journal.h"
#include "node/service/signals.h"
#include "proto/error.h"

/* A pipe has no size, and counts for nothing. */
static uint64_t total_size(const GArray *inputs)
{
    uint64_t total = 0;
    for (unsigned i = 0; i < inputs->len; i++) {
        struct stat status;
        if (fstat(g_array_index(inputs, Input, i).fd, &status) == 0 && S_ISREG(status.st_mode))
            total += (uint64_t)status.st_size;
    }
    return total;
}

/* A scan, or with --independent a series, and what the signals need to reach it. */
typedef struct {
    const Invocation *invocation;
    const ScanJob *job;
    Scan *scan;
    Series *series;
    const char *alert_log; /* for messages; may be NULL */
    GTimer *timer;
    bool has_drawn;
} Attended;

static bool conclude(const Attended *run, double load_seconds, const ScanResult *result, GError **error)
{
    const Options *options = run->invocation->options;
    const ScanJob *job = run->job;
    json_auto_t *files = run->series ? series_describe_files(run->series) : NULL;
    g_autofree char *sentence = files ? files_sentence(files) : NULL;
    summary_log_scan(result, options->verbose);
    if (sentence)
        log_notice("%s", sentence);
    if (result->counters.of[COUNT_ALERTS] && run->alert_log)
        log_notice("The alerts are in %s", run->alert_log);
    if (options->profile_rules)
        profile_print(job->ruleset, matcher_costs(job->matcher));

    json_auto_t *summary = summary_new(job->ruleset, load_seconds, result);
    if (files)
        json_object_set(summary, "files", files);
    if (options->summary_file && !summary_write(summary, options->summary_file, error))
        return false;
    /* What wraps Suricata throws the alerts away unless it exits 0. */
    if ((result->cancelled || result->faults->len > 0) && !options->stands_in) {
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: %s",
                    result->cancelled ? "the scan was interrupted" : "not all of the input could be read");
        return false;
    }
    return true;
}

static void cancel(void *data)
{
    const Attended *run = data;
    if (run->series)
        series_cancel(run->series);
    else
        scan_cancel(run->scan);
}

static void reopen_logs(void *data)
{
    const Attended *run = data;
    if (run->job->logs)
        logs_reopen(run->job->logs);
    service_reopen_logs(run->invocation->service);
}

static void draw(void *data)
{
    Attended *run = data;
    progress_draw(run->series ? series_progress(run->series) : scan_progress(run->scan),
                  g_timer_elapsed(run->timer, NULL));
    run->has_drawn = true;
}

static bool attend(Attended run, GError **error)
{
    g_autoptr(GTimer) timer = g_timer_new();
    run.timer = timer;
    Signals *signals = signals_attend(
        (Reactions){ &run, cancel, .reopen = reopen_logs, .tick = progress_is_shown() ? draw : NULL });
    double load_seconds = g_timer_elapsed(run.invocation->timer, NULL);
    summary_log_rules(run.job->ruleset, load_seconds);
    service_ready(run.invocation->service);
    ScanResult result;
    bool done = run.series ? series_run(run.series, &result, error) : scan_run(run.scan, &result, error);
    signals_leave(signals);
    if (run.has_drawn)
        progress_wipe();
    return done && conclude(&run, load_seconds, &result, error);
}

static bool scan_as_one(const Invocation *invocation, ScanJob *job, GError **error)
{
    const Config *config = invocation->config;
    g_autoptr(Logs) logs = job->logs =
        logs_open(&config->scan.output, config->log_folder, LOGS_PATIENT, error);
    g_autoptr(Scan) scan = logs ? scan_new(job, error) : NULL;
    return scan && attend((Attended){ invocation, job, scan, .alert_log = logs_alert_name(logs) }, error);
}

static bool scan_one_by_one(const Invocation *invocation, const ScanJob *job, GError **error)
{
    const OutputSettings *output = &job->settings->output;
    const char *folder = invocation->config->log_folder;
    if (output->log_count != 1 || g_strcmp0(output->logs[0].destination.filename, "eve.json") != 0)
        log_warning("--independent writes eve.json alone, as the first EVE log with alerts is set up");
    g_autoptr(GArray) files = inputs_new();
    g_autoptr(Journal) journal =
        journal_files_open(files, folder, error) ? journal_open(files, NULL, error) : NULL;
    if (!journal)
        return false;
    g_autoptr(Series) series = series_new(job, journal_keeper(journal), folder ? folder : ".");
    const char *log = g_array_index(files, Input, JOURNAL_LOG).name;
    return attend((Attended){ invocation, job, .series = series, .alert_log = log }, error);
}

bool command_scan(const Invocation *invocation, GError **error)
{
    const Options *options = invocation->options;
    const Config *config = invocation->config;
    if (config->live.watches_folder && !options->independent && !options->captures[1] &&
        g_file_test(options->captures[0], G_FILE_TEST_IS_DIR))
        return command_live(invocation, error);
    g_autoptr(GArray) inputs = inputs_open_all(options->captures, config->live.folder.recursive, error);
    if (!inputs || !privileges_drop(&config->live, false, error))
        return false;

    /* A GPU starts in the background while the rules compile. */
    g_autoptr(Dispatcher) dispatcher = dispatcher_begin(config->engine);
    dispatcher_expect(dispatcher, total_size(inputs), config->scan.threads);
    g_auto(LoadedRules) rules = { 0 };
    if (!rules_load(config, &rules, error) || !rules_are_usable(rules.ruleset, config, error) ||
        !dispatcher_complete(dispatcher, error))
        return false;

    ScanJob job = {
        .settings = &config->scan,
        .inputs = inputs,
        .keylog = invocation->keylog,
        .ruleset = rules.ruleset,
        .matcher = rules.matcher,
        .dispatcher = dispatcher,
    };
    bool done = options->independent ? scan_one_by_one(invocation, &job, error)
                                     : scan_as_one(invocation, &job, error);
    g_clear_pointer(&dispatcher, dispatcher_leave);
    return done;
}
