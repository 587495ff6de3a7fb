#include "node/config/outputs.h"

#include <syslog.h>

#include "node/config/setting.h"
#include "node/session/protocols.h"
#include "proto/error.h"

/* Stands in LogSettings.types until the log turns out to list any. */
enum { NO_TYPES_YET = 1 << RECORD_TYPE_COUNT };

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY };

static const char *const format_names[] = {
    [FORMAT_EVE] = "eve-log", [FORMAT_FAST] = "fast", [FORMAT_STATS] = "stats", NULL
};

static const char *const type_names[] = {
    [RECORD_ALERT] = "alert", [RECORD_FLOW] = "flow",
    [RECORD_STATS] = "stats", [RECORD_HTTP] = "http",
    [RECORD_DNS] = "dns",     [RECORD_TLS] = "tls",
    [RECORD_SSH] = "ssh",     [RECORD_SMTP] = "smtp",
    [RECORD_FILE] = "files",  NULL,
};

/* clang-format off */
static const SettingChoice media[] = {
    { "regular", MEDIUM_FILE }, { "unix_stream", MEDIUM_UNIX_STREAM }, { "unix_dgram", MEDIUM_UNIX_DATAGRAM },
    { "syslog", MEDIUM_SYSLOG }, { NULL },
};
static const SettingChoice levels[] = {
    { "emergency", LOG_EMERG }, { "alert", LOG_ALERT }, { "critical", LOG_CRIT }, { "error", LOG_ERR },
    { "warning", LOG_WARNING }, { "notice", LOG_NOTICE }, { "info", LOG_INFO }, { "debug", LOG_DEBUG }, { NULL },
};
static const SettingChoice xff_modes[] = { { "extra-data", XFF_EXTRA_DATA }, { "overwrite", XFF_OVERWRITE }, { NULL } };
static const SettingChoice xff_deployments[] = { { "reverse", XFF_REVERSE }, { "forward", XFF_FORWARD }, { NULL } };
static const SettingChoice header_sides[] = {
    { "none", 0 }, { "request", 1 << TO_SERVER }, { "response", 1 << TO_CLIENT },
    { "both", 1 << TO_SERVER | 1 << TO_CLIENT }, { NULL },
};
/* clang-format on */

static bool read_rotation(Value *value, GError **error)
{
    static const SettingChoice periods[] = { { "minute", MINUTE }, { "hour", HOUR }, { "day", DAY } };
    static const SettingChoice units[] = {
        { "s", 1 }, { "m", MINUTE }, { "h", HOUR }, { "d", DAY }, { "w", WEEK }
    };
    Rotation *rotation = value->field;
    char *unit;
    uint64_t count = g_ascii_strtoull(value->text, &unit, 10);
    *rotation = (Rotation){ 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(periods); i++)
        if (g_ascii_strcasecmp(value->text, periods[i].name) == 0)
            *rotation = (Rotation){ periods[i].number, true };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i].name) == 0 && count <= UINT32_MAX / (uint32_t)units[i].number)
            rotation->seconds = (uint32_t)count * units[i].number;
    return rotation->seconds > 0 ||
           FAIL(error, "expected minute, hour, day, or a time such as 30s, 5m, 1h, 1d or 1w");
}

/* `metadata: no` turns off all that the mapping has switches for. */
static bool read_alert_metadata(Value *value, GError **error)
{
    AlertOptions *options = value->field;
    bool enabled;
    if (!read_bool(&(Value){ .field = &enabled, .text = value->text }, error))
        return false;
    options->app_layer = options->flow = options->rule_metadata = enabled;
    return true;
}

static bool read_name(Value *value, G_GNUC_UNUSED GError **error)
{
    const char **list = value->field;
    g_autofree char *longer = *list ? g_strconcat(*list, ",", value->text, NULL) : g_strdup(value->text);
    *list = config_keep(value->config, longer);
    return true;
}

/* The list names the formats that are wanted, so its first element turns the other off. */
static bool read_dns_format(Value *value, GError **error)
{
    RecordOptions *options = value->field;
    bool grouped = g_ascii_strcasecmp(value->text, "grouped") == 0;
    if (!grouped && g_ascii_strcasecmp(value->text, "detailed") != 0)
        return FAIL(error, "expected detailed or grouped");
    if (g_str_has_suffix(value->name, ".0"))
        options->dns_detailed = options->dns_grouped = false;
    *(grouped ? &options->dns_grouped : &options->dns_detailed) = true;
    return true;
}

#define OF_LOG(key_, reader, member)                                          \
    .key = (key_), .read = (reader), .offset = offsetof(LogSettings, member), \
    .size = sizeof(((LogSettings *)0)->member)

/* Keys start after the output's name, and lack the numbers of lists' elements. */
/* clang-format off */
static const Setting log_settings[] = {
    { OF_LOG("filetype", read_choice, destination.medium), .choices = media },
    { OF_LOG("filename", read_text, destination.filename) },
    { OF_LOG("prefix", read_text, destination.prefix) },
    { OF_LOG("rotate-interval", read_rotation, destination.rotation) },
    { OF_LOG("identity", read_text, destination.identity) },
    { OF_LOG("facility", read_choice, destination.facility), .choices = syslog_facilities },
    { OF_LOG("level", read_choice, destination.level), .choices = levels },
    { OF_LOG("syslog-socket", read_text, destination.syslog_socket) },
    { OF_LOG("metadata", read_bool, metadata) },
    { OF_LOG("pcap-file", read_bool, capture_name) },
    { OF_LOG("community-id", read_bool, community_id) },
    { OF_LOG("community-id-seed", read_number, community_id_seed) },
    { OF_LOG("null-values", read_bool, stats_zeros) },
    { OF_LOG("xff.enabled", read_bool, xff.enabled) },
    { OF_LOG("xff.mode", read_choice, xff.mode), .choices = xff_modes },
    { OF_LOG("xff.deployment", read_choice, xff.deployment), .choices = xff_deployments },
    { OF_LOG("xff.header", read_text, xff.header) },
    { OF_LOG("types.alert.xff.enabled", read_bool, xff.enabled) },
    { OF_LOG("types.alert.xff.mode", read_choice, xff.mode), .choices = xff_modes },
    { OF_LOG("types.alert.xff.deployment", read_choice, xff.deployment), .choices = xff_deployments },
    { OF_LOG("types.alert.xff.header", read_text, xff.header) },
    { OF_LOG("types.alert.payload", read_bool, alert.payload) },
    { OF_LOG("types.alert.payload-printable", read_bool, alert.payload_printable) },
    { OF_LOG("types.alert.payload-length", read_bool, alert.payload_length) },
    { OF_LOG("types.alert.payload-buffer-size", read_size, alert.payload_limit) },
    { OF_LOG("types.alert.packet", read_bool, alert.packet) },
    { OF_LOG("types.alert.metadata", read_alert_metadata, alert) },
    { OF_LOG("types.alert.metadata.app-layer", read_bool, alert.app_layer) },
    { OF_LOG("types.alert.metadata.flow", read_bool, alert.flow) },
    { OF_LOG("types.alert.metadata.rule.metadata", read_bool, alert.rule_metadata) },
    { OF_LOG("types.alert.metadata.rule.raw", read_bool, alert.rule_text) },
    { OF_LOG("types.http.extended", read_bool, records.http_extended) },
    { OF_LOG("types.http.custom", read_name, records.http_fields) },
    { OF_LOG("types.http.dump-all-headers", read_choice, records.http_all_fields), .choices = header_sides },
    { OF_LOG("types.dns.requests", read_bool, records.dns_requests) },
    { OF_LOG("types.dns.responses", read_bool, records.dns_responses) },
    { OF_LOG("types.dns.formats", read_dns_format, records) },
    { OF_LOG("types.dns.types", read_name, records.dns_types) },
    { OF_LOG("types.tls.extended", read_bool, records.tls_extended) },
    { OF_LOG("types.tls.session-resumption", read_bool, records.tls_resumption) },
    { OF_LOG("types.stats.deltas", read_bool, stats_deltas) },
    { OF_LOG("types.stats.null-values", read_bool, stats_zeros) },
};

/* Options that ask for something which picket does not write, unless they have the value beside them. */
static const struct {
    const char *key, *harmless;
} lacking[] = {
    { "ethernet" }, { "threaded" }, { "threads" }, { "suricata-version" }, { "append", "yes" },
    { "types.alert.http-body" }, { "types.alert.http-body-printable" }, { "types.alert.verdict" },
    { "types.alert.websocket-payload" }, { "types.alert.websocket-payload-printable" },
    { "types.alert.metadata.rule.reference" }, { "types.dns.version", "3" }, { "types.tls.custom" },
    { "types.files.force-magic" }, { "types.files.force-hash" }, { "types.smtp.extended" },
    { "types.smtp.custom" }, { "types.smtp.md5" }, { "types.stats.threads" },
};
/* clang-format on */

typedef struct {
    Config *config;
    const Document *document;
    GPtrArray *unwritten; /* of names */
    GHashTable *logs;     /* from an element's key to its LogSettings, or to NULL if it is not written */
} Reading;

static int index_of(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (g_str_equal(names[i], name))
            return i;
    return -1;
}

static void note_unwritten(Reading *reading, const char *name)
{
    g_autofree char *shown = g_strescape(name, NULL);
    if (!g_ptr_array_find_with_equal_func(reading->unwritten, shown, g_str_equal, NULL))
        g_ptr_array_add(reading->unwritten, g_steal_pointer(&shown));
}

/* The first `count` parts of a key. */
static char *key_start(char *const *parts, unsigned count)
{
    GString *key = g_string_new(parts[0]);
    for (unsigned i = 1; i < count && parts[i]; i++)
        g_string_append_printf(key, ".%s", parts[i]);
    return g_string_free(key, false);
}

static const char *value_under(const Reading *reading, const char *key, const char *name)
{
    g_autofree char *whole = g_strconcat(key, ".", name, NULL);
    const char *value = document_value(reading->document, whole);
    return value ? value : "";
}

static bool is_enabled(const Reading *reading, const char *key, bool *enabled, GError **error)
{
    const char *text = value_under(reading, key, "enabled");
    *enabled = true;
    return !*text || parse_bool(text, enabled) || FAIL(error, "%s.enabled: expected yes or no", key);
}

/* Leaves NULL in `log` for an output that is not written. */
static bool add_log(Reading *reading, const char *key, const char *name, LogSettings **log, GError **error)
{
    OutputSettings *output = &reading->config->scan.output;
    int format = index_of(format_names, name);
    bool enabled, to_redis = g_str_equal(value_under(reading, key, "filetype"), "redis");
    if (!is_enabled(reading, key, &enabled, error))
        return false;
    if (enabled && (format < 0 || to_redis)) {
        note_unwritten(reading, to_redis ? "redis" : name);
    } else if (enabled) {
        if (output->log_count == MAX_LOGS)
            return FAIL(error, "more than %d outputs are enabled", MAX_LOGS);
        *log = &output->logs[output->log_count++];
        **log = log_defaults(format);
        if (format == FORMAT_EVE)
            (*log)->types = NO_TYPES_YET;
    }
    g_hash_table_insert(reading->logs, g_strdup(key), *log);
    return true;
}

enum { PART_OUTPUT = 2, PART_OPTION, PART_TYPE = 5 }; /* outputs.0.eve-log.types.0.alert */

/* An element of `types` is a name, or a mapping with that one key. Sets `written` if its options count. */
static bool add_type(Reading *reading, LogSettings *log, char **parts, const DocumentEntry *entry,
                     bool *written, GError **error)
{
    const char *name = parts[PART_TYPE] ? parts[PART_TYPE] : entry->value;
    g_autofree char *key = key_start(parts, PART_TYPE + 1);
    int type = index_of(type_names, name);
    log->types &= ~(uint32_t)NO_TYPES_YET;
    if (!is_enabled(reading, key, written, error))
        return false;
    if (*written && type >= 0)
        log->types |= 1U << type;
    else if (*written)
        note_unwritten(reading, name);
    *written &= type >= 0;
    return true;
}

static char *option_of(char *const *parts)
{
    GString *option = g_string_new(NULL);
    for (parts += PART_OPTION; *parts; parts++)
        if (!g_ascii_isdigit(**parts))
            g_string_append_printf(option, "%s%s", option->len ? "." : "", *parts);
    return g_string_free(option, false);
}

static bool asks_for(const char *text, const char *harmless)
{
    bool truth, usual;
    if (parse_bool(text, &truth) && parse_bool(harmless ? harmless : "no", &usual))
        return truth != usual;
    return g_strcmp0(text, harmless) != 0;
}

static bool apply_option(Reading *reading, LogSettings *log, const char *option, const DocumentEntry *entry,
                         bool *used, GError **error)
{
    *used |= g_str_has_suffix(option, "enabled") || g_str_equal(option, "types");
    for (size_t i = 0; i < G_N_ELEMENTS(lacking); i++)
        if (g_str_equal(lacking[i].key, option) && asks_for(entry->value, lacking[i].harmless))
            note_unwritten(reading, option + (g_str_has_prefix(option, "types.") ? strlen("types.") : 0));
    for (const Setting *row = log_settings; row < log_settings + G_N_ELEMENTS(log_settings); row++) {
        if (g_str_equal(row->key, option)) {
            *used = true;
            Value value = { reading->config, row, (char *)log + row->offset, entry->key, entry->value };
            g_autofree char *shown = g_strescape(entry->value, NULL);
            if (row->read(&value, error))
                return true;
            g_prefix_error(error, "%s is \"%s\": ", entry->key, shown);
            return false;
        }
    }
    return true;
}

static bool apply_entry(Reading *reading, const DocumentEntry *entry, bool *used, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(entry->key, ".", -1);
    unsigned count = g_strv_length(parts);
    if (count < PART_OUTPUT)
        return true;
    g_autofree char *key = key_start(parts, PART_OUTPUT + 1);
    LogSettings *log = NULL;
    if (!g_hash_table_lookup_extended(reading->logs, key, NULL, (void **)&log) &&
        !add_log(reading, key, count > PART_OUTPUT ? parts[PART_OUTPUT] : entry->value, &log, error))
        return false;
    bool written = log && count > PART_OPTION;
    if (written && count >= PART_TYPE && g_str_equal(parts[PART_OPTION], "types") &&
        !add_type(reading, log, parts, entry, &written, error))
        return false;
    if (!written || !*entry->value)
        return true;
    g_autofree char *option = option_of(parts);
    return apply_option(reading, log, option, entry, used, error);
}

/* What Suricata writes under a type that picket has. */
static void note_omissions(Reading *reading, const LogSettings *log)
{
    const AppSettings *app = &reading->config->scan.app;
    for (AppProto proto = 0; proto < APP_PROTO_COUNT && log_has(log, RECORD_FILE); proto++) {
        g_autofree char *name = g_strconcat("files of ", app_proto_name(proto), NULL);
        if (protocol_has(proto, TRAIT_FILES) && !protocol_has(proto, TRAIT_BUFFERS) &&
            app->modes[proto] != PROTOCOL_OFF)
            note_unwritten(reading, name);
    }
    const char *extracts = value_under(reading, "app-layer.protocols.smtp.mime", "extract-urls");
    if (log_has(log, RECORD_SMTP) && *extracts && asks_for(extracts, "no"))
        note_unwritten(reading, "email.url");
}

bool outputs_apply(Config *config, const Document *document, bool *used, GError **error)
{
    OutputSettings *output = &config->scan.output;
    g_autoptr(GPtrArray) unwritten = g_ptr_array_new_null_terminated(1, g_free, true);
    g_autoptr(GHashTable) logs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Reading reading = { config, document, unwritten, logs };
    for (unsigned i = 0; i < document->entries->len; i++) {
        const DocumentEntry *entry = document->entries->pdata[i];
        if (!g_str_has_prefix(entry->key, "outputs."))
            continue;
        if (g_hash_table_size(logs) == 0)
            output->log_count = 0;
        if (!apply_entry(&reading, entry, &used[i], error)) {
            g_prefix_error(error, "%s: ", entry->origin);
            return false;
        }
    }
    for (LogSettings *log = output->logs; log < output->logs + output->log_count; log++) {
        if (log->types == NO_TYPES_YET)
            log->types = 1U << RECORD_ALERT;
        note_omissions(&reading, log);
    }
    g_autofree char *names = g_strjoinv(", ", (char **)unwritten->pdata);
    output->unwritten = *names ? config_keep(config, names) : NULL;
    return true;
}
