#include "node/config/interfaces.h"

#include "proto/error.h"

enum { USUAL_MAX_RINGS = 4, MAX_RINGS = 64 };

const LiveSettings live_defaults = { .folder.delay_s = 30 };

static bool read_listed(Value *value, SettingReader *read, GError **error)
{
    guint64 index;
    if (!g_ascii_string_to_unsigned(value->name, 10, 0, MAX_LIVE_INTERFACES - 1, &index, NULL))
        return FAIL(error, "expected a list of at most %d interfaces", MAX_LIVE_INTERFACES);
    value->field = (char *)value->field + index * sizeof(InterfaceSettings);
    return read(value, error);
}

bool read_listed_bool(Value *value, GError **error)
{
    return read_listed(value, read_bool, error);
}

bool read_listed_number(Value *value, GError **error)
{
    return read_listed(value, read_number, error);
}

bool read_listed_size(Value *value, GError **error)
{
    return read_listed(value, read_size, error);
}

bool read_listed_choice(Value *value, GError **error)
{
    return read_listed(value, read_choice, error);
}

bool read_listed_text(Value *value, GError **error)
{
    return read_listed(value, read_text, error);
}

bool read_listed_opposite(Value *value, GError **error)
{
    if (!read_listed_bool(value, error))
        return false;
    *(bool *)value->field ^= true;
    return true;
}

bool read_listed_count(Value *value, GError **error)
{
    if (g_ascii_strcasecmp(value->text, "auto") == 0)
        value->text = "0";
    return read_listed_number(value, error);
}

#define INHERIT(member) settings->member = settings->member ? settings->member : from->member

static void inherit(InterfaceSettings *settings, const InterfaceSettings *from)
{
    INHERIT(filter);
    INHERIT(copy_mode);
    INHERIT(spares_promiscuity);
    INHERIT(verification);
    INHERIT(rings);
    INHERIT(spread);
    INHERIT(ring_packets);
    INHERIT(buffer_size);
    INHERIT(block_size);
    INHERIT(block_timeout_ms);
}

static void inherit_listed(InterfaceSettings *settings, const InterfaceSettings *list, const char *name)
{
    for (unsigned i = 0; i < MAX_LIVE_INTERFACES; i++)
        if (g_strcmp0(list[i].name, name) == 0)
            inherit(settings, &list[i]);
}

static bool choose(const Config *config, InterfaceSettings settings, GArray *chosen, GError **error)
{
    for (unsigned i = 0; i < chosen->len; i++)
        if (g_str_equal(g_array_index(chosen, InterfaceSettings, i).name, settings.name))
            return true;
    const InterfaceSettings *list = settings.uses_libpcap ? config->live.pcap : config->live.af_packet;
    settings.filter = config->scan.capture.filter;
    inherit_listed(&settings, list, settings.name);
    inherit_listed(&settings, list, "default");
    inherit(&settings, &(InterfaceSettings){ .verification = VERIFY_UNLESS_OFFLOADED,
                                             .rings = MIN(config->scan.threads, USUAL_MAX_RINGS),
                                             .spread = SPREAD_BY_FLOW,
                                             .buffer_size = 64 << 20,
                                             .block_timeout_ms = 10 });
    settings.rings = CLAMP(settings.rings, 1, MAX_RINGS);
    if (settings.copy_mode && !g_str_equal(settings.copy_mode, "none"))
        return FAIL(error, "%s has a copy-mode, but picket only listens and would forward nothing",
                    settings.name);
    g_array_append_val(chosen, settings);
    return chosen->len <= MAX_LIVE_INTERFACES ||
           FAIL(error, "at most %d interfaces can be read", MAX_LIVE_INTERFACES);
}

static bool choose_listed(const Config *config, bool uses_libpcap, GArray *chosen, GError **error)
{
    const InterfaceSettings *list = uses_libpcap ? config->live.pcap : config->live.af_packet;
    for (unsigned i = 0; i < MAX_LIVE_INTERFACES; i++)
        if (list[i].name && !g_str_equal(list[i].name, "default") &&
            !choose(config, (InterfaceSettings){ list[i].name, .uses_libpcap = uses_libpcap }, chosen, error))
            return false;
    return chosen->len > 0 ||
           FAIL(error, "the configuration lists no interface under `%s:`; name one with -i",
                uses_libpcap ? "pcap" : "af-packet");
}

bool interfaces_choose(const Config *config, char *const *names, bool uses_libpcap, GArray *chosen,
                       GError **error)
{
    bool is_sound = true;
    for (; names && *names && is_sound; names++)
        is_sound = **names ? choose(config, (InterfaceSettings){ *names, .uses_libpcap = uses_libpcap },
                                    chosen, error)
                           : choose_listed(config, uses_libpcap, chosen, error);
    return is_sound;
}
