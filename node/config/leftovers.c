#include "node/config/leftovers.h"

#include "node/base/spelling.h"
#include "node/config/setting.h"
#include "proto/error.h"

#define PROTOCOLS "app-layer.protocols."
#define HTTP PROTOCOLS "http.libhtp."

/* clang-format off */
/* Settings of Suricata's that change what it detects, enforces or deletes, and the values at which picket does the same. */
static const struct {
    const char *key;      /* a glob */
    const char *harmless; /* with bars between them */
} unsupported[] = {
    { "action-order.*" },
    { "app-layer.error-policy", "auto|ignore" },
    { PROTOCOLS "*.encryption-handling", "default|track-only" },
    { PROTOCOLS "*.stream-depth", "0" },
    { PROTOCOLS "*.tcp.enabled", "yes" },
    { PROTOCOLS "*.udp.enabled", "yes" },
    { PROTOCOLS "smtp.mime.decode-*", "yes" },
    { PROTOCOLS "smtp.raw-extraction", "no" },
    { PROTOCOLS "ssh.hassh", "yes|auto" },
    { PROTOCOLS "tls.ja?-fingerprints", "yes|auto" },
    { HTTP "default-config.lzma-enabled", "no" },
    { HTTP "default-config.path-*" },
    { HTTP "default-config.personality", "IDS" },
    { HTTP "default-config.query-plusspace-decode", "no" },
    { HTTP "default-config.swf-decompression.enabled", "no" },
    { HTTP "default-config.uri-include-all", "no" },
    { HTTP "server-config.*.address*" },
    { "datasets.*.load" },
    { "datasets.*.state" },
    { "decoder.erspan.typeI.enabled", "yes" },
    { "decoder.ipv?.ipip*.enabled", "yes" },
    { "decoder.recursion-level.use-for-tracking", "yes" },
    { "defrag.host-config.*.address*" },
    { "detect.guess-applayer-tx", "no" },
    { "firewall.enabled", "no" },
    { "firewall.rule-files.*" },
    { "flow.rate-tracking.bytes" },
    { "host-mode", "auto|sniffer-only" },
    { "*.memcap-policy", "auto|ignore" },
    { "multi-detect.enabled", "no" },
    { "pcap-file.delete-when-done", "no" },
    { "plugins.*" },
    { "reputation-files.*" },
    { "security.landlock.enabled", "no" },
    { "stream.bypass", "no" },
    { "stream.inline", "no|auto" },
    { "stream.liberal-timestamps", "no" },
    { "stream.reassembly.raw", "yes" },
    { "stream.reassembly.urgent.oob-limit-policy", "drop" },
};
/* clang-format on */

/* Keys that Suricata does not have, so that nothing but a slip explains one that is almost the same. */
static const char *const own_keys[] = { "cluster.*", "decryption.*",      "gpu.*", "monitoring.*",
                                        "engine",    "*.follow-auth-tls", NULL };

static bool is_own(const char *key)
{
    for (const char *const *own = own_keys; *own; own++)
        if (g_pattern_match_simple(*own, key))
            return true;
    return false;
}

static bool is_harmless(const char *text, const char *harmless)
{
    g_auto(GStrv) values = g_strsplit(harmless ? harmless : "", "|", -1);
    for (char **value = values; *value; value++) {
        bool given, usual;
        if (g_ascii_strcasecmp(text, *value) == 0 ||
            (parse_bool(text, &given) && parse_bool(*value, &usual) && given == usual))
            return true;
    }
    return false;
}

static bool is_unsupported(const DocumentEntry *entry)
{
    for (size_t i = 0; i < G_N_ELEMENTS(unsupported); i++)
        if (g_pattern_match_simple(unsupported[i].key, entry->key))
            return !is_harmless(entry->value, unsupported[i].harmless);
    return false;
}

/*
 * The key of a setting that is at most `slips` letters away, or NULL. A list's element counts as the list.
 * The first letter is seldom the wrong one, and `spm-algo` is no slip for `mpm-algo`.
 */
static const char *nearest_key(const char *key, unsigned slips)
{
    g_autofree char *list = g_strndup(key, strlen(key) - (g_str_has_suffix(key, ".0") ? 2 : 0));
    const char *nearest = NULL;
    for (const Setting *setting = config_settings; setting->key; setting++) {
        unsigned distance = *key == *setting->key ? spelling_distance(list, setting->key, slips + 1) : 0;
        if (distance > 0 && distance <= slips && !strchr(setting->key, '*')) {
            nearest = setting->key;
            slips = distance - 1;
        }
    }
    return nearest;
}

static char *suggestion(const char *key)
{
    return key ? g_strdup_printf("; did you mean %s?", key) : g_strdup("");
}

static bool refuse_own(const DocumentEntry *entry, GError **error)
{
    g_autofree char *advice = suggestion(nearest_key(entry->key, 4));
    return FAIL(error, "%s: %s is not a setting%s", entry->origin, entry->key, advice);
}

static bool is_section(const char *key)
{
    size_t length = strlen(key);
    for (const Setting *setting = config_settings; setting->key; setting++)
        if (g_str_has_prefix(setting->key, key) && setting->key[length] == '.')
            return true;
    return false;
}

/* Why the entry deserves a warning, or NULL. */
static char *complaint(const DocumentEntry *entry)
{
    if (is_unsupported(entry))
        return g_strdup_printf("is \"%s\", which picket does not support", entry->value);
    if (is_section(entry->key))
        return g_strdup_printf("is \"%s\", but takes a section or a list; it has no effect", entry->value);

    /* A file is usually Suricata's and has hundreds of such keys, but one that was typed is meant to act. */
    bool was_typed = g_str_equal(entry->origin, ORIGIN_SET);
    g_autofree char *advice = suggestion(nearest_key(entry->key, was_typed ? 2 : 1));
    return was_typed || *advice ? g_strconcat("has no effect in picket", advice, NULL) : NULL;
}

bool leftover_judge(Config *config, const DocumentEntry *entry, GError **error)
{
    const char *similar = nearest_key(entry->key, 2);
    if (is_own(entry->key) || (similar && is_own(similar)))
        return refuse_own(entry, error);

    g_autofree char *cause = complaint(entry);
    if (cause)
        g_ptr_array_add(config->warnings, g_strdup_printf("%s: %s %s", entry->origin, entry->key, cause));
    else
        g_ptr_array_add(config->unused, g_strdup_printf("%s: %s", entry->origin, entry->key));
    return true;
}

void leftovers_check_variables(Config *config)
{
    for (unsigned i = 0; i < config->document->entries->len; i++) {
        const DocumentEntry *entry = config->document->entries->pdata[i];
        if (!g_pattern_match_simple("vars.*-groups.*", entry->key))
            continue;
        g_auto(GStrv) parts = g_strsplit(entry->key, ".", 4);
        const char *name = parts[2], *element = parts[3];
        g_autofree char *usual = g_ascii_strup(name, -1);
        bool has_twin =
            !g_str_equal(name, usual) && (g_hash_table_contains(config->rules.address_groups, usual) ||
                                          g_hash_table_contains(config->rules.port_groups, usual));
        if (has_twin && (!element || g_str_equal(element, "0")))
            g_ptr_array_add(config->warnings,
                            g_strdup_printf("%s: %s does not set $%s: letter case counts in variables",
                                            entry->origin, name, usual));
    }
}

void leftovers_report(const Config *config)
{
    for (unsigned i = 0; i < config->warnings->len; i++)
        log_warning("%s", (const char *)config->warnings->pdata[i]);

    bool verbose = config->service.messages.verbose;
    if (config->unused->len > 0)
        log_notice("picket does not use %u of the configuration's settings%s", config->unused->len,
                   verbose ? ":" : "; -v lists them.");
    for (unsigned i = 0; verbose && i < config->unused->len; i++)
        log_info("  %s", (const char *)config->unused->pdata[i]);
}
