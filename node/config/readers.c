#include "node/config/readers.h"

#include "proto/error.h"

bool read_variable(Value *value, G_GNUC_UNUSED GError **error)
{
    g_hash_table_insert(*(GHashTable **)value->field, g_strdup(value->name), g_strdup(value->text));
    return true;
}

/* Without quotes, `[a, b]` is a YAML list, whose elements come one by one. */
bool read_variable_element(Value *value, G_GNUC_UNUSED GError **error)
{
    GHashTable *variables = *(GHashTable **)value->field;
    const char *earlier = g_hash_table_lookup(variables, value->name);
    g_hash_table_insert(variables, g_strdup(value->name),
                        earlier ? g_strdup_printf("%.*s,%s]", (int)strlen(earlier) - 1, earlier, value->text)
                                : g_strdup_printf("[%s]", value->text));
    return true;
}

bool read_rule_file(Value *value, G_GNUC_UNUSED GError **error)
{
    const char *folder = value->config->rule_folder;
    bool relative = folder && !g_path_is_absolute(value->text);
    g_ptr_array_add(value->config->rule_files,
                    relative ? g_build_filename(folder, value->text, NULL) : g_strdup(value->text));
    return true;
}

/* Names with commas between them, or one element of a YAML list. */
bool read_names(Value *value, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(value->text, "[], ", -1);
    for (char **word = words; *word; word++)
        g_ptr_array_add(*(GPtrArray **)value->field, g_strdup(*word));
    return true;
}

/* Unlike a name, a URL may have brackets in it. */
bool read_urls(Value *value, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(value->text, ", \t\r\n", -1);
    for (char **word = words; *word; word++)
        g_ptr_array_add(*(GPtrArray **)value->field, g_strdup(*word));
    return true;
}

/* As `--set` gives a list: "[/a, /b]" or "/a,/b". A path may hold spaces. */
bool read_paths(Value *value, G_GNUC_UNUSED GError **error)
{
    g_auto(GStrv) paths = g_strsplit_set(value->text, value->text[0] == '[' ? "[]," : ",", -1);
    for (char **path = paths; *path; path++)
        if (*g_strstrip(*path))
            g_ptr_array_add(*(GPtrArray **)value->field, g_strdup(*path));
    return true;
}

/* The protocol that the key names, unless it sets `unused`. */
static AppProto protocol_of(Value *value)
{
    AppProto proto = APP_HTTP;
    while (proto < APP_PROTO_COUNT && !g_str_equal(app_proto_name(proto), value->name))
        proto++;
    value->unused = proto == APP_PROTO_COUNT;
    return proto;
}

/* The words of a list of ports, or of the variable that stands for one. Some may be empty. */
static GStrv split_ports(const Value *value, GError **error)
{
    const char *text = value->text;
    if (text[0] == '$')
        text = g_hash_table_lookup(value->config->rules.port_groups, text + 1);
    if (!text)
        (void)FAIL(error, "expected a variable that vars.port-groups defines");
    return text ? g_strsplit_set(text, "[], ", -1) : NULL;
}

static bool add_detection_ports(DetectionPorts *ports, const char *range)
{
    g_auto(GStrv) ends = g_strsplit(range, ":", 2);
    guint64 first, last;
    if (!g_ascii_string_to_unsigned(ends[0], 10, 1, UINT16_MAX, &first, NULL) ||
        !g_ascii_string_to_unsigned(ends[1] ? ends[1] : ends[0], 10, first, UINT16_MAX, &last, NULL) ||
        ports->count + last - first >= MAX_DETECTION_PORTS)
        return false;
    for (guint64 port = first; port <= last; port++)
        ports->of[ports->count++] = port;
    return true;
}

/* Ports and ranges of them. Those under `tcp` and `udp` make one list, which the protocol's own replaces. */
bool read_detection_ports(Value *value, GError **error)
{
    AppProto proto = protocol_of(value);
    if (value->unused)
        return true;
    g_auto(GStrv) words = split_ports(value, error);
    if (!words)
        return false;

    DetectionPorts *ports = (DetectionPorts *)value->field + proto;
    if (!strstr(value->setting->key, ".udp."))
        ports->count = 0;
    for (char **word = words; *word; word++)
        if (**word && !add_detection_ports(ports, *word))
            return FAIL(error, "expected at most %d ports, such as \"139, 445\"", MAX_DETECTION_PORTS);
    return true;
}

bool read_protocol_mode(Value *value, GError **error)
{
    AppProto proto = protocol_of(value);
    if (value->unused)
        return true;

    ProtocolMode *modes = value->field;
    bool enabled;
    if (parse_bool(value->text, &enabled))
        modes[proto] = enabled ? PROTOCOL_PARSED : PROTOCOL_OFF;
    else if (g_ascii_strcasecmp(value->text, "detection-only") == 0)
        modes[proto] = PROTOCOL_DETECTED;
    else
        return FAIL(error, "expected yes, no or detection-only");
    return true;
}

static bool add_tunnel_port(TunnelSettings *tunnel, const char *word)
{
    unsigned count = 0;
    while (count < MAX_TUNNEL_PORTS && tunnel->ports[count] != 0)
        count++;
    guint64 port;
    if (count == MAX_TUNNEL_PORTS || !g_ascii_string_to_unsigned(word, 10, 1, UINT16_MAX, &port, NULL))
        return false;
    tunnel->ports[count] = port;
    return true;
}

/* A port, "any", a list in brackets or a variable; or one element of a YAML list. */
bool read_tunnel_ports(Value *value, GError **error)
{
    g_auto(GStrv) words = split_ports(value, error);
    if (!words)
        return false;

    TunnelSettings *tunnel = value->field;
    if (!value->name || g_str_equal(value->name, "0"))
        *tunnel = (TunnelSettings){ .enabled = tunnel->enabled };
    for (char **word = words; *word; word++)
        if (g_ascii_strcasecmp(*word, "any") == 0)
            tunnel->any_port = true;
        else if (**word && !add_tunnel_port(tunnel, *word))
            return FAIL(error, "expected at most %d ports, or any", MAX_TUNNEL_PORTS);
    return true;
}

bool read_host_network(Value *value, GError **error)
{
    HostSystem system = host_system_named(value->name);
    value->unused = system == HOST_SYSTEM_COUNT;
    g_auto(GStrv) networks = g_strsplit_set(value->text, "[], ", -1);
    for (char **network = networks; *network && !value->unused; network++)
        if (**network && !host_policy_add(value->field, system, *network))
            return FAIL(error, "expected a network such as 10.0.0.0/8, and at most %d in all",
                        MAX_HOST_NETWORKS - 1);
    return true;
}
