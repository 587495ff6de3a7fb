/* `picket -r`: scans captures and exits. */
#include <sys/stat.h>

#include "node/cli/commands.h"
#include "node/cli/profile.h"
#include "node/cli/progress.h"
#include "node/config/loading.h"
#include "node/config/summary.h"
#include "node/live/privileges.h"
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

static bool conclude(const Options *options, const ScanJob *job, double load_seconds,
                     const ScanResult *result, GError **error)
{
    summary_log_scan(result, options->verbose);
    if (result->counters.of[COUNT_ALERTS] && logs_alert_name(job->logs))
        log_notice("The alerts are in %s", logs_alert_name(job->logs));
    if (options->profile_rules)
        profile_print(job->ruleset, matcher_costs(job->matcher));

    json_auto_t *summary = summary_new(job->ruleset, load_seconds, result);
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

typedef struct {
    Scan *scan;
    Logs *logs;
    Service *service;
    GTimer *timer;
    bool has_drawn;
} Attended;

static void cancel(void *run)
{
    scan_cancel(((Attended *)run)->scan);
}

static void reopen_logs(void *data)
{
    const Attended *run = data;
    logs_reopen(run->logs);
    service_reopen_logs(run->service);
}

static void draw(void *data)
{
    Attended *run = data;
    progress_draw(scan_progress(run->scan), g_timer_elapsed(run->timer, NULL));
    run->has_drawn = true;
}

static bool run_job(const Invocation *invocation, const ScanJob *job, GError **error)
{
    g_autoptr(Scan) scan = scan_new(job, error);
    if (!scan)
        return false;
    g_autoptr(GTimer) timer = g_timer_new();
    Attended run = { scan, job->logs, invocation->service, timer };
    Signals *signals = signals_attend(
        (Reactions){ &run, cancel, .reopen = reopen_logs, .tick = progress_is_shown() ? draw : NULL });
    double load_seconds = g_timer_elapsed(invocation->timer, NULL);
    summary_log_rules(job->ruleset, load_seconds);
    service_ready(invocation->service);
    ScanResult result;
    bool done = scan_run(scan, &result, error);
    signals_leave(signals);
    if (run.has_drawn)
        progress_wipe();
    return done && conclude(invocation->options, job, load_seconds, &result, error);
}

bool command_scan(const Invocation *invocation, GError **error)
{
    const Options *options = invocation->options;
    const Config *config = invocation->config;
    if (config->live.watches_folder && !options->captures[1] &&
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
        !dispatcher_complete(dispatcher, rules.matcher, error))
        return false;

    g_autoptr(Logs) logs = logs_open(&config->scan.output, config->log_folder, LOGS_PATIENT, error);
    if (!logs)
        return false;
    ScanJob job = {
        .settings = &config->scan,
        .inputs = inputs,
        .keylog = invocation->keylog,
        .ruleset = rules.ruleset,
        .matcher = rules.matcher,
        .dispatcher = dispatcher,
        .logs = logs,
    };
    return run_job(invocation, &job, error);
}
