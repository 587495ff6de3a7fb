#include "node/command/requests.h"

#include "node/base/json.h"
#include "node/base/json_text.h"
#include "node/base/version.h"
#include "node/output/stats.h"
#include "proto/error.h"

typedef struct {
    const CommandTarget *target;
    const json_t *arguments; /* or NULL */
    GError **error;
} Call;

/* Gives the reply's message, or NULL and an error. */
typedef json_t *Handler(Call call);

#define REFUSE(call, ...) (g_set_error((call).error, PICKET_ERROR, ERROR_FAILED, __VA_ARGS__), (json_t *)NULL)

static const char *text_argument(Call call, const char *name)
{
    const char *text = json_string_value(json_object_get(call.arguments, name));
    if (!text && !*call.error)
        g_set_error(call.error, PICKET_ERROR, ERROR_FAILED, "%s is not a string", name);
    return text;
}

static json_t *counted_list(const char *name, json_t *list)
{
    return json_pack("{sI so}", "count", (json_int_t)json_array_size(list), name, list);
}

/* The process */

static json_t *uptime(Call call)
{
    return json_integer(target_status(call.target).uptime_s);
}

static json_t *running_mode(Call call)
{
    return json_text(call.target->config->service.runmode);
}

static json_t *capture_mode(Call call)
{
    if (call.target->backlog)
        return json_string("UNIX_SOCKET");
    return json_string(target_status(call.target).interface_count > 0 ? "AF_PACKET_DEV" : "PCAP_FILE");
}

static json_t *conf_get(Call call)
{
    const char *key = text_argument(call, "variable");
    if (!key)
        return NULL;
    const char *value = document_value(call.target->config->document, key);
    return value && *value ? json_text(value) : REFUSE(call, "Unable to get value");
}

static json_t *dump_counters(Call call)
{
    SensorStatus status = target_status(call.target);
    g_autoptr(GString) text = g_string_new(NULL);
    json_open_object(text, NULL);
    json_put_number(text, "uptime", status.uptime_s);
    stats_put_members(text, &status.counters, NULL, true);
    json_close_object(text);
    json_t *counters = json_loads(text->str, 0, NULL);
    return counters ? counters : REFUSE(call, "a counter is too large for JSON");
}

static json_t *reopen_log_files(Call call)
{
    target_reopen_logs(call.target);
    return json_string("done");
}

/* Rules. Suricata lists them by tenant, and picket has the one. */

static json_t *reload_rules(Call call)
{
    return target_reload(call.target, call.error) ? json_string("done") : NULL;
}

static json_t *ruleset_stats(Call call)
{
    SensorStatus status = target_status(call.target);
    return json_pack("[{si sI sI sI}]", "id", 0, "rules_loaded", (json_int_t)status.rules_loaded,
                     "rules_failed", (json_int_t)status.rules_invalid, "rules_skipped",
                     (json_int_t)status.rules_unsupported);
}

static json_t *ruleset_reload_time(Call call)
{
    g_autoptr(GString) time = g_string_new(NULL);
    json_put_time(time, NULL, target_status(call.target).rules_since);
    return json_pack("[{si so}]", "id", 0, "last_reload", json_loads(time->str, JSON_DECODE_ANY, NULL));
}

/* Interfaces */

static json_t *iface_list(Call call)
{
    SensorStatus status = target_status(call.target);
    json_t *names = json_array();
    for (unsigned i = 0; i < status.interface_count; i++)
        json_array_append_new(names, json_text(status.interfaces[i].name));
    return counted_list("ifaces", names);
}

/* As in Suricata, `pkts` includes the dropped ones. No packet bypasses picket. */
static json_t *iface_stat(Call call)
{
    const char *name = text_argument(call, "iface");
    if (!name)
        return NULL;
    SensorStatus status = target_status(call.target);
    for (const InterfaceStatus *at = status.interfaces; at < status.interfaces + status.interface_count; at++)
        if (g_str_equal(at->name, name))
            return json_pack("{sI sI sI si}", "pkts", (json_int_t)at->packets + (json_int_t)at->drops, "drop",
                             (json_int_t)at->drops, "invalid-checksums", (json_int_t)at->bad_checksums,
                             "bypassed", 0);
    return REFUSE(call, "Iface does not exist");
}

/* Captures */

static json_t *order_scan(Call call, bool watches)
{
    Order order = { .path = text_argument(call, "filename"), .watches = watches };
    order.log_folder = text_argument(call, "output-dir");
    order.deletes = json_is_true(json_object_get(call.arguments, "delete-when-done"));
    if (json_integer_value(json_object_get(call.arguments, "tenant")) != 0 && !*call.error)
        return REFUSE(call, "picket has no tenants");
    if (*call.error || !backlog_add(call.target->backlog, order, call.error))
        return NULL;
    return json_string("Successfully added file to list");
}

static json_t *pcap_file(Call call)
{
    return order_scan(call, json_is_true(json_object_get(call.arguments, "continuous")));
}

static json_t *pcap_file_continuous(Call call)
{
    return order_scan(call, true);
}

static json_t *pcap_file_number(Call call)
{
    g_auto(GStrv) paths = backlog_waiting(call.target->backlog);
    return json_integer(g_strv_length(paths));
}

static json_t *pcap_file_list(Call call)
{
    g_auto(GStrv) paths = backlog_waiting(call.target->backlog);
    json_t *list = json_array();
    for (char **path = paths; *path; path++)
        json_array_append_new(list, json_text(*path));
    return counted_list("files", list);
}

static json_t *pcap_current(Call call)
{
    g_autofree char *path = backlog_current(call.target->backlog);
    return json_text(path ? path : "None");
}

static json_t *pcap_last_processed(Call call)
{
    return json_integer(backlog_last_scanned(call.target->backlog) / (SECOND / 1000));
}

static json_t *pcap_interrupt(Call call)
{
    backlog_interrupt(call.target->backlog);
    return json_string("Interrupted");
}

static Handler command_list;

typedef enum { FOR_ALL, FOR_SENSOR, FOR_BACKLOG } Scope;

typedef struct {
    const char *name;
    Handler *handle;
    Scope scope;
    Sequel sequel;
    const char *message; /* in place of a handler */
} Row;

static const Row commands[] = {
    { "shutdown", .message = "Closing Suricata", .sequel = SEQUEL_SHUTDOWN },
    { "command-list", command_list },
    { "help", command_list },
    { "version", .message = BOTH_VERSIONS },
    { "uptime", uptime },
    { "running-mode", running_mode },
    { "capture-mode", capture_mode },
    { "conf-get", conf_get },
    { "dump-counters", dump_counters },
    { "reopen-log-files", reopen_log_files },
    { "reload-rules", reload_rules },
    { "ruleset-reload-rules", reload_rules },
    { "ruleset-reload-nonblocking", .message = "done", .sequel = SEQUEL_RELOAD },
    { "ruleset-reload-time", ruleset_reload_time },
    { "ruleset-stats", ruleset_stats },
    { "iface-list", iface_list, FOR_SENSOR },
    { "iface-stat", iface_stat, FOR_SENSOR },
    { "pcap-file", pcap_file, FOR_BACKLOG },
    { "pcap-file-continuous", pcap_file_continuous, FOR_BACKLOG },
    { "pcap-file-number", pcap_file_number, FOR_BACKLOG },
    { "pcap-file-list", pcap_file_list, FOR_BACKLOG },
    { "pcap-current", pcap_current, FOR_BACKLOG },
    { "pcap-last-processed", pcap_last_processed, FOR_BACKLOG },
    { "pcap-interrupt", pcap_interrupt, FOR_BACKLOG },
    { NULL },
};

static bool applies(const Row *command, const CommandTarget *target)
{
    return command->scope != (target->sensor ? FOR_BACKLOG : FOR_SENSOR);
}

static json_t *command_list(Call call)
{
    json_t *names = json_array();
    for (const Row *command = commands; command->name; command++)
        if (applies(command, call.target))
            json_array_append_new(names, json_string(command->name));
    return counted_list("commands", names);
}

static json_t *carry_out(Call call, const char *name, Sequel *sequel)
{
    for (const Row *command = commands; command->name; command++)
        if (g_strcmp0(command->name, name) == 0 && applies(command, call.target)) {
            *sequel = command->sequel;
            return command->handle ? command->handle(call) : json_string(command->message);
        }
    return REFUSE(call, "Unknown command");
}

json_t *request_answer(const CommandTarget *target, const json_t *request, Sequel *sequel)
{
    g_autoptr(GError) error = NULL;
    *sequel = SEQUEL_NONE;
    Call call = { target, json_object_get(request, "arguments"), &error };
    json_t *message = carry_out(call, json_string_value(json_object_get(request, "command")), sequel);
    return json_pack("{so ss}", "message", error ? json_text(error->message) : message, "return",
                     error ? "NOK" : "OK");
}
