#include "node/config/dump.h"

static void put_variables(Document *document, const char *section, GHashTable *variables)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(variables), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        g_autofree char *key = g_strconcat(section, name->data, NULL);
        document_put(document, key, g_hash_table_lookup(variables, name->data), "default");
    }
}

void dump_complete(Config *config)
{
    static const char *const modes[] = {
        [PROTOCOL_OFF] = "no",
        [PROTOCOL_DETECTED] = "detection-only",
        [PROTOCOL_PARSED] = "yes",
    };
    put_variables(config->document, "vars.address-groups.", config->rules.address_groups);
    put_variables(config->document, "vars.port-groups.", config->rules.port_groups);
    for (AppProto proto = APP_HTTP; proto < APP_PROTO_COUNT; proto++) {
        g_autofree char *key = g_strdup_printf("app-layer.protocols.%s.enabled", app_proto_name(proto));
        document_put(config->document, key, modes[config->scan.app.modes[proto]], "default");
    }
}

/* An element of a list shows the name of its first key, as in `outputs.1 = eve-log`. */
static char *shown_value(const Document *document, char *const *parts, const char *key)
{
    const char *value = document_value(document, key);
    if (!value && g_ascii_isdigit(parts[0][0]))
        value = parts[1];
    return g_strdelimit(g_strdup(value && *value ? value : "(null)"), "\r\n", ' ');
}

void dump_print(const Document *document, GString *out)
{
    g_autoptr(GHashTable) printed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < document->entries->len; i++) {
        const DocumentEntry *entry = document->entries->pdata[i];
        g_auto(GStrv) parts = g_strsplit(entry->key, ".", -1);
        g_autoptr(GString) key = g_string_new(NULL);
        for (char **part = parts; *part; part++) {
            g_string_append_printf(key, "%s%s", part == parts ? "" : ".", *part);
            if (g_hash_table_add(printed, g_strdup(key->str))) {
                g_autofree char *value = shown_value(document, part, key->str);
                g_string_append_printf(out, "%s = %s\n", key->str, value);
            }
        }
    }
}
