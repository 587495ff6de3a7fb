#include "node/config/config.h"

#include <syslog.h>

#include "node/config/cores.h"
#include "node/config/dump.h"
#include "node/config/leftovers.h"
#include "node/config/outputs.h"
#include "node/config/setting.h"
#include "proto/error.h"

const ServiceSettings service_defaults = {
    .messages = { .level = LEVEL_NOTICE,
                  .outputs = { [TO_CONSOLE] = { .level = LEVEL_DEFAULT },
                               [TO_FILE] = { .enabled = true, .level = LEVEL_DEFAULT },
                               [TO_SYSLOG] = { .level = LEVEL_DEFAULT, .facility = LOG_LOCAL0 } } },
    .runmode = "workers",
    .command_socket = "suricata-command.socket",
};

static GHashTable *variables_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static Config *config_new(Document *document)
{
    Config *config = g_new(Config, 1);
    *config = (Config){
        .scan = { .capture.decode = decode_defaults,
                  .flow = flow_defaults,
                  .app = app_defaults,
                  .decrypt = DECRYPT_DEFAULTS,
                  .detect = detect_defaults,
                  .output = output_defaults,
                  .threads = usable_cores() },
        .rules = { .address_groups = variables_new(), .port_groups = variables_new() },
        .matcher = matcher_defaults,
        .live = live_defaults,
        .cluster = { .send_to = g_ptr_array_new_null_terminated(1, g_free, true),
                     .scan_roots = g_ptr_array_new_with_free_func(g_free),
                     .recent_alerts = 10000,
                     .max_workers = 3,
                     .shard_memcap = UINT64_C(4) << 30,
                     .etcd = { .urls = g_ptr_array_new_with_free_func(g_free),
                               .prefix = "/picket",
                               .lease_s = 10 } },
        .monitoring.hosts = g_ptr_array_new_with_free_func(g_free),
        .rule_files = g_ptr_array_new_null_terminated(1, g_free, true),
        .unused = g_ptr_array_new_with_free_func(g_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .service = service_defaults,
        .document = document,
        .texts = g_string_chunk_new(256),
    };
    return config;
}

void config_free(Config *config)
{
    g_hash_table_unref(config->rules.address_groups);
    g_hash_table_unref(config->rules.port_groups);
    g_ptr_array_unref(config->cluster.send_to);
    g_ptr_array_unref(config->cluster.etcd.urls);
    g_ptr_array_unref(config->cluster.scan_roots);
    g_ptr_array_unref(config->monitoring.hosts);
    g_ptr_array_unref(config->rule_files);
    g_ptr_array_unref(config->unused);
    g_ptr_array_unref(config->warnings);
    document_free(config->document);
    g_string_chunk_free(config->texts);
    g_free(config);
}

const char *config_keep(Config *config, const char *text)
{
    return g_string_chunk_insert(config->texts, text);
}

/* `name` gets what the first `*` stood for. */
static bool key_matches(const char *pattern, const char *key, Bytes *name)
{
    *name = (Bytes){ 0 };
    for (; *pattern; pattern++) {
        if (*pattern == '*') {
            size_t length = strcspn(key, ".");
            if (!name->at)
                *name = (Bytes){ (const uint8_t *)key, length };
            key += length;
        } else if (*pattern != *key++) {
            return false;
        }
    }
    return !*key;
}

/* Applies `entry` if it is `setting`'s, and then sets `used`. */
static bool apply_entry(Config *config, const Setting *setting, const DocumentEntry *entry, bool *used,
                        GError **error)
{
    Bytes part;
    if (!key_matches(setting->key, entry->key, &part))
        return true;

    g_autofree char *name = g_strndup((const char *)part.at, part.length);
    Value value = { config, setting, (char *)config + setting->offset, name, entry->value };
    if (!setting->read(&value, error)) {
        g_autofree char *shown = g_strescape(entry->value, NULL);
        g_prefix_error(error, "%s: %s is \"%s\": ", entry->origin, entry->key, shown);
        return false;
    }
    *used |= !value.unused;
    return true;
}

/* An entry that no row took is harmless, unless it is a list where a row wants one value. */
static bool note_unused(Config *config, const DocumentEntry *entry, GError **error)
{
    for (const Setting *setting = config_settings; setting->key; setting++)
        if (g_str_has_prefix(entry->key, setting->key) &&
            g_str_equal(entry->key + strlen(setting->key), ".0"))
            return FAIL(error, "%s: %s takes one value, not a list", entry->origin, setting->key);
    return leftover_judge(config, entry, error);
}

static bool apply_document(Config *config, const Document *document, GError **error)
{
    const GPtrArray *entries = document->entries;
    g_autofree bool *used = g_new0(bool, entries->len + 1);
    for (const Setting *setting = config_settings; setting->key; setting++)
        for (unsigned i = 0; i < entries->len; i++) {
            const DocumentEntry *entry = entries->pdata[i];
            if (*entry->value && !apply_entry(config, setting, entry, &used[i], error))
                return false;
        }
    if (!outputs_apply(config, document, used, error))
        return false;

    for (unsigned i = 0; i < entries->len; i++) {
        const DocumentEntry *entry = entries->pdata[i];
        if (*entry->value && !used[i] && !note_unused(config, entry, error))
            return false;
    }
    return true;
}

static uint64_t disabled_protocols(const AppSettings *app)
{
    uint64_t set = 0;
    for (AppProto proto = APP_HTTP; proto < APP_PROTO_COUNT; proto++)
        if (app->modes[proto] == PROTOCOL_OFF)
            set |= UINT64_C(1) << proto;
    return set;
}

Config *config_load(const char *path, const char *const *assignments, GError **error)
{
    g_autoptr(Document) document = document_new();
    if (path && !document_read(document, path, error))
        return NULL;
    for (; assignments && *assignments; assignments++)
        if (!document_assign(document, *assignments, error))
            return NULL;
    return config_from_document(g_steal_pointer(&document), error);
}

Config *config_from_document(Document *document, GError **error)
{
    g_autoptr(Config) config = config_new(document);
    if (!apply_document(config, document, error))
        return NULL;
    if (document_value(document, "cluster.send-to"))
        g_ptr_array_add(config->cluster.send_to, g_strdup("")); /* so that an empty list means nobody */
    config->rules.disabled_protocols = disabled_protocols(&config->scan.app);
    variables_add_usual(&config->rules);
    leftovers_check_variables(config);
    dump_complete(config);
    return g_steal_pointer(&config);
}
