#include "ctl/views.h"

#include <glib.h>
#include <stdbool.h>

#include "ctl/table.h"

void view_nothing(G_GNUC_UNUSED const json_t *result)
{
}

void view_token(const json_t *result)
{
    g_autofree char *token = format_value(json_object_get(result, "token"), AS_TEXT);
    puts(token);
}

/* The last column is there only when it has something to say. */
void view_members(const json_t *result)
{
    bool has_mismatch = false;
    for (size_t i = 0; i < json_array_size(result); i++)
        has_mismatch |=
            json_integer_value(json_object_get(json_array_get(result, i), "version_mismatches")) > 0;
    const Column columns[] = {
        { "NAME", "name" },
        { "ADDRESS", "address" },
        { "ROLE", "role" },
        { "STATE", "state" },
        { "ENGINE", "engine" },
        { "RULES", "rules", AS_HASH },
        { "VERSION", "version" },
        { has_mismatch ? "MISMATCHES" : NULL, "version_mismatches" },
        { NULL },
    };
    print_table(columns, result);
}

static void print_lines(const char *label, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++) {
        g_autofree char *line = format_value(json_array_get(lines, i), AS_TEXT);
        printf("%s%s\n", label, line);
    }
}

void view_status(const json_t *result)
{
    static const Column details[] = {
        { "Name", "name" },
        { "Role", "role" },
        { "Zone", "zone" },
        { "State", "state" },
        { "Address", "address" },
        { "Key", "key" },
        { "Cluster", "cluster", AS_HASH },
        { "Version", "version" },
        { "Up for", "uptime_seconds", AS_SECONDS },
        { "Rule set", "rules" },
        { "Layer", "layer" },
        { "Rules loaded", "rules_loaded" },
        { "Rules skipped", "rules_skipped" },
        { "Engine", "engine" },
        { "Threads", "threads" },
        { "GPU", "gpu" },
        { "GPU errors", "gpu_errors" },
        { "Throughput", "bytes_per_second", AS_RATE },
        { "Jobs", "jobs" },
        { "Scanned", "bytes_scanned", AS_SIZE },
        { "Alerts", "alerts" },
        { "Not inspected", "not_inspected", AS_COUNTS },
        { "Own batches", "batches", AS_COUNTS },
        { "Batches in flight", "batches_in_flight" },
        { "Served for peers", "batches_served" },
        { "Queued for peers", "batches_queued" },
        { "Refused", "refused", AS_COUNTS },
        { "Last refusal", "last_refusal" },
        { NULL },
    };
    static const Column links[] = {
        { "PEER", "name" },
        { "STATE", "state" },
        { "LINKED", "connected" },
        { "WORK LINKS", "work_links" },
        { "SENT", "batches_sent" },
        { "SERVED", "batches_served" },
        { "SHARDS SENT", "shard_bytes_sent", AS_SIZE },
        { "SHARDS SERVED", "shard_bytes_served", AS_SIZE },
        { "LATENCY", "latency_ms", AS_MILLISECONDS },
        { "LAST ERROR", "last_error" },
        { "LAST WORK ERROR", "last_work_error" },
        { NULL },
    };
    print_details(details, result);
    if (json_array_size(json_object_get(result, "links")) > 0) {
        putchar('\n');
        print_table(links, json_object_get(result, "links"));
    }
    print_lines("\nWarning: ", json_object_get(result, "warnings"));
}

void view_load(const json_t *result)
{
    static const Column columns[] = {
        { "NAME", "name" },
        { "STATE", "state" },
        { "ENGINE", "engine" },
        { "JOBS", "jobs" },
        { "SCANNING", "bytes_scanned_per_second", AS_RATE },
        { "SERVING", "bytes_served_per_second", AS_RATE },
        { "QUEUED", "batches_queued" },
        { "SERVED", "batches_served" },
        { "ALERTS", "alerts" },
        { NULL },
    };
    print_table(columns, result);
}

void view_jobs(const json_t *result)
{
    static const Column columns[] = {
        { "ID", "id" },
        { "STATE", "state" },
        { "READ", "bytes", AS_SIZE },
        { "OF", "total_bytes", AS_SIZE },
        { "ALERTS", "alerts" },
        { "TIME", "seconds", AS_SECONDS },
        { "INPUT", "input" },
        { NULL },
    };
    print_table(columns, result);
}

void view_scan(const json_t *result)
{
    static const Column columns[] = {
        { "NODE", "name" },
        { "RESULT", "result" },
        { "READ", "bytes", AS_SIZE },
        { "ALERTS", "alerts" },
        { "TIME", "scan_seconds", AS_SECONDS },
        { "RULES", "rules", AS_HASH },
        { NULL },
    };
    if (json_object_get(result, "nodes"))
        print_table(columns, json_object_get(result, "nodes"));
}

void view_push(const json_t *result)
{
    static const Column columns[] = {
        { "NODE", "name" },
        { "RESULT", "result" },
        { "RULES", "rules", AS_HASH },
        { "TIME", "seconds", AS_SECONDS },
        { NULL },
    };
    if (json_array_size(json_object_get(result, "nodes")) > 0)
        print_table(columns, json_object_get(result, "nodes"));
}

void view_diff(const json_t *result)
{
    print_lines("added    ", json_object_get(result, "added"));
    print_lines("changed  ", json_object_get(result, "changed"));
    print_lines("removed  ", json_object_get(result, "removed"));
}

void view_rollout(const json_t *result)
{
    static const Column details[] = {
        { "Rule set", "hash" },
        { "Generation", "generation" },
        { "Rules", "loaded" },
        { "Pushed by", "by" },
        { "Pushed at", "time" },
        { "Overrides", "overrides" },
        { NULL },
    };
    static const Column trial[] = {
        { "On trial", "hash" },
        { "Tried on", "nodes" },
        { "Begun by", "by" },
        { "Begun at", "time" },
        { NULL },
    };
    static const Column nodes[] = {
        { "NODE", "name" },
        { "STATE", "state" },
        { "RULES", "rules", AS_HASH },
        { "CURRENT", "current" },
        { "TRIAL", "trial" },
        { "LAYER", "layer", AS_HASH },
        { "OVERRIDES MISSING", "overrides_missing" },
        { NULL },
    };
    print_details(details, result);
    putchar('\n');
    if (json_is_object(json_object_get(result, "trial"))) {
        print_details(trial, json_object_get(result, "trial"));
        putchar('\n');
    }
    print_table(nodes, json_object_get(result, "nodes"));
}

void view_overrides(const json_t *result)
{
    static const Column columns[] = {
        { "SID", "sid" }, { "GID", "gid" },    { "ACTION", "action" },
        { "IP", "ip" },   { "ONLY ON", "on" }, { "UNTIL", "until" },
        { "BY", "by" },   { "SINCE", "time" }, { "REASON", "reason" },
        { NULL },
    };
    print_table(columns, result);
}

void view_tokens(const json_t *result)
{
    static const Column columns[] = {
        { "ID", "id", AS_HASH },  { "ROLE", "role" },   { "USED", "used" }, { "USES", "uses" },
        { "EXPIRES", "expires" }, { "STATE", "state" }, { NULL },
    };
    print_table(columns, result);
}

void view_history(const json_t *result)
{
    static const Column columns[] = {
        { "GENERATION", "generation" },
        { "HASH", "hash", AS_HASH },
        { "RULES", "loaded" },
        { "BY", "by" },
        { "TIME", "time" },
        { "ACTIVE", "active" },
        { "LOST", "lost" },
        { "STORED", "stored" },
        { NULL },
    };
    print_table(columns, result);
}
