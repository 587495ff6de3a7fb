#include "node/web/metrics.h"

#include <stdbool.h>

enum { MAX_LABELS = 6 };

/* A metric is a counter if its name ends in _total, and otherwise a gauge. */
typedef struct {
    const char *name;
    const char *path;  /* to an object of the reading, or to a list of them. Each gives one sample */
    const char *value; /* its key there; NULL for 1; "*" for a sample of each key, which is the label */
    const char *help;
    const char *labels[MAX_LABELS]; /* LABEL=KEY, or KEY where the two are the same */
} Metric;

/* clang-format off */
static const Metric metrics[] = {
    { "info", "", NULL, "The process's name and version", { "name", "version" } },
    { "ready", "", "ready", "Whether /readyz answers 200" },
    { "uptime_seconds", "", "uptime", "Time since the process began to serve" },
    { "not_inspected_total", "not_inspected", "count",
      "What was left out; the reason says whether it counts packets, bytes or flows", { "reason=name" } },

    { "rules_info", "rules.active", NULL, "The rule set in use", { "hash" } },
    { "rules_loaded", "rules", "loaded", "Rules in use" },
    { "rules_skipped", "rules", "skipped", "Rules that are invalid or unsupported" },
    { "rules_timestamp_seconds", "rules.active", "since", "When the rule set was pushed, or read from files" },
    { "rule_alerts_total", "top_rules", "alerts", "Alerts of the ten rules that have most", { "gid", "sid" } },

    { "interface_up", "interfaces", "up", "Whether it is being read", { "interface=name" } },
    { "interface_packets_total", "interfaces", "packets", "Packets read", { "interface=name" } },
    { "interface_bytes_total", "interfaces", "bytes", "Bytes read", { "interface=name" } },
    { "interface_drops_total", "interfaces", "drops", "Packets that found no room", { "interface=name" } },

    { "batches_total", "matching.batches", "*", "Batches, by the engine whose report was used", { "engine" } },
    { "batches_retried_total", "matching", "retried", "Batches that had to be matched a second time" },
    { "batches_in_flight", "matching", "in_flight", "Batches that are at a GPU or a peer" },
    { "gpus", "matching", "gpus", "GPUs in use" },
    { "gpu_errors_total", "matching", "gpu_errors", "GPUs that failed, and are no longer used" },
    { "gpu_busy_seconds_total", "matching", "gpu_busy_seconds", "Time for which each GPU had a batch, summed" },

    { "jobs", "node", "jobs", "Scans that run or wait" },
    { "warnings", "node", "warning_count", "Warnings in `picketctl status`" },
    { "etcd_connected", "node.etcd", "connected", "Whether this node of a fleet can use etcd" },
    { "served_batches_total", "node", "batches_served", "Batches matched for peers" },
    { "served_bytes_total", "node", "bytes_served", "Bytes matched for peers" },
    { "queued_batches", "node", "batches_queued", "Batches of peers that are not yet answered" },
    { "refused_total", "node.refused", "*", "Connections and messages that were turned away", { "reason" } },
    { "last_push_succeeded", "node.last_push", "succeeded",
      "Whether this node's last push reached every member", { "result" } },
    { "overrides", "node", "overrides", "Overrides that have not ended" },
    { "trial", "node", "trial", "Whether a trial is under way" },
    { "version_mismatches", "node", "version_mismatches",
      "Members that refuse this node's batches because they run another release" },

    { "member_info", "node.members", NULL, "Each member, as this node sees it",
      { "member=name", "role", "state", "engine", "version", "rules" } },
    { "member_up", "node.members", "up", "Whether it is not known to be dead", { "member=name" } },
    { "member_lagging", "node.members", "lagging", "Whether it lacks the last set pushed", { "member=name" } },
    { "member_overrides_missing", "node.members", "overrides_missing",
      "Whether it has not confirmed the overrides", { "member=name" } },

    { "peer_work_links", "node.links", "work_links", "Links that carry our batches to it", { "peer=name" } },
    { "peer_sent_batches_total", "node.links", "batches_sent", "Our batches sent to it", { "peer=name" } },
    { "peer_sent_bytes_total", "node.links", "bytes_sent", "Our bytes sent to it", { "peer=name" } },
};
/* clang-format on */

static const json_t *follow(const json_t *json, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    for (char **key = keys; *key; key++)
        json = json_object_get(json, *key);
    return json;
}

static void write_heading(GString *out, const Metric *metric)
{
    g_string_append_printf(out, "# HELP picket_%s %c%s.\n# TYPE picket_%s %s\n", metric->name,
                           g_ascii_toupper(metric->help[0]), metric->help + 1, metric->name,
                           g_str_has_suffix(metric->name, "_total") ? "counter" : "gauge");
}

/* Anything but a number or a truth value gives 0. */
static void write_number(GString *out, const json_t *value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (json_is_real(value))
        g_string_append(out, g_ascii_formatd(digits, sizeof digits, "%.6f", json_real_value(value)));
    else
        g_string_append_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value) + json_is_true(value));
}

static void write_escaped(GString *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\\"\n", *text))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *text == '\n' ? 'n' : *text);
    }
}

static void write_label(GString *out, const char *label, const json_t *row)
{
    size_t length = strcspn(label, "=");
    const json_t *value = json_object_get(row, label[length] ? label + length + 1 : label);
    g_string_append_printf(out, "%.*s=\"", (int)length, label);
    if (json_is_string(value))
        write_escaped(out, json_string_value(value));
    else if (json_is_number(value))
        write_number(out, value);
    g_string_append_c(out, '"');
}

static void write_sample(GString *out, const Metric *metric, const json_t *row, const json_t *value)
{
    g_string_append_printf(out, "picket_%s", metric->name);
    for (size_t i = 0; i < MAX_LABELS && metric->labels[i]; i++) {
        g_string_append_c(out, i == 0 ? '{' : ',');
        write_label(out, metric->labels[i], row);
    }
    g_string_append(out, metric->labels[0] ? "} " : " ");
    write_number(out, value);
    g_string_append_c(out, '\n');
}

static void write_row(GString *out, const Metric *metric, const json_t *row)
{
    if (g_strcmp0(metric->value, "*") != 0) {
        write_sample(out, metric, row, metric->value ? json_object_get(row, metric->value) : json_true());
        return;
    }
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)row, key, value) {
        json_auto_t *labelled = json_pack("{ss}", metric->labels[0], key);
        write_sample(out, metric, labelled, value);
    }
}

static void write_metric(GString *out, const Metric *metric, const json_t *source)
{
    if (!json_is_object(source) && json_array_size(source) == 0)
        return;
    write_heading(out, metric);
    if (json_is_object(source))
        write_row(out, metric, source);
    for (size_t i = 0; i < json_array_size(source); i++)
        write_row(out, metric, json_array_get(source, i));
}

void metrics_write(GString *out, const json_t *status)
{
    const json_t *counters = json_object_get(status, "counters");
    for (size_t i = 0; i < json_array_size(counters); i++) {
        const json_t *counter = json_array_get(counters, i);
        g_autofree char *name = g_strconcat(json_string_value(follow(counter, "name")), "_total", NULL);
        Metric metric = { .name = name,
                          .value = "count",
                          .help = json_string_value(follow(counter, "meaning")) };
        write_metric(out, &metric, counter);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++)
        write_metric(out, &metrics[i], follow(status, metrics[i].path));
}
