#include "node/output/settings.h"

#include <syslog.h>

/* clang-format off */
#define EVE_DEFAULTS { \
    .destination = { .filename = "eve.json", .identity = "suricata", .syslog_socket = "/dev/log", \
                     .facility = LOG_LOCAL0, .level = LOG_INFO }, \
    .types = 1 << RECORD_ALERT, \
    .metadata = true, \
    .xff.header = "X-Forwarded-For", \
    .alert = { .payload_limit = 4096, .app_layer = true, .flow = true, .rule_metadata = true }, \
    .records = { .dns_requests = true, .dns_responses = true, .dns_detailed = true, .dns_grouped = true, \
                 .tls_resumption = true }, \
    .stats_zeros = true }
/* clang-format on */

const OutputSettings output_defaults = {
    .logs = { EVE_DEFAULTS },
    .log_count = 1,
    .stats_enabled = true,
    .stats_interval_s = 8,
};

LogSettings log_defaults(LogFormat format)
{
    LogSettings log = output_defaults.logs[0];
    log.format = format;
    if (format == FORMAT_FAST)
        log.destination.filename = "fast.log";
    if (format == FORMAT_STATS) {
        log.destination.filename = "stats.log";
        log.types = 1 << RECORD_STATS;
        log.stats_zeros = false;
    }
    return log;
}

unsigned output_first_alert_log(const OutputSettings *settings)
{
    const LogSettings *log = settings->logs, *end = log + settings->log_count;
    while (log < end && (log->format != FORMAT_EVE || !log_has(log, RECORD_ALERT)))
        log++;
    return (unsigned)(log - settings->logs);
}

OutputSettings output_alert_log_only(const OutputSettings *settings)
{
    unsigned first = output_first_alert_log(settings);
    OutputSettings only = *settings;
    only.logs[0] = first < settings->log_count ? settings->logs[first] : log_defaults(FORMAT_EVE);
    only.logs[0].destination = log_defaults(FORMAT_EVE).destination;
    only.log_count = 1;
    return only;
}
