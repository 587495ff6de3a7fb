#include "node/config/setting.h"

#include <inttypes.h>
#include <math.h>
#include <syslog.h>

#include "proto/error.h"

/* clang-format off */
const SettingChoice syslog_facilities[] = {
    { "auth", LOG_AUTH }, { "authpriv", LOG_AUTHPRIV }, { "cron", LOG_CRON }, { "daemon", LOG_DAEMON },
    { "ftp", LOG_FTP }, { "kern", LOG_KERN }, { "lpr", LOG_LPR }, { "mail", LOG_MAIL }, { "news", LOG_NEWS },
    { "security", LOG_AUTH }, { "syslog", LOG_SYSLOG }, { "user", LOG_USER }, { "uucp", LOG_UUCP },
    { "local0", LOG_LOCAL0 }, { "local1", LOG_LOCAL1 }, { "local2", LOG_LOCAL2 }, { "local3", LOG_LOCAL3 },
    { "local4", LOG_LOCAL4 }, { "local5", LOG_LOCAL5 }, { "local6", LOG_LOCAL6 }, { "local7", LOG_LOCAL7 }, { NULL },
};
/* clang-format on */

static const SettingChoice *find_choice(const SettingChoice *choices, const char *name)
{
    for (; choices->name; choices++)
        if (g_ascii_strcasecmp(choices->name, name) == 0)
            return choices;
    return NULL;
}

static uint64_t field_maximum(const Value *value)
{
    return UINT64_MAX >> (64 - 8 * value->setting->size);
}

static void store_number(const Value *value, uint64_t number)
{
    static_assert(G_BYTE_ORDER == G_LITTLE_ENDIAN, "a narrow field takes the number's first bytes");
    memcpy(value->field, &number, value->setting->size);
}

bool parse_bool(const char *text, bool *truth)
{
    static const SettingChoice words[] = {
        { "yes", true }, { "true", true },   { "on", true },   { "1", true }, { "no", false },
        { "0", false },  { "false", false }, { "off", false }, { NULL },
    };
    const SettingChoice *word = find_choice(words, text);
    if (word)
        *truth = word->number;
    return word != NULL;
}

bool read_bool(Value *value, GError **error)
{
    return parse_bool(value->text, value->field) || FAIL(error, "expected yes or no");
}

bool read_number(Value *value, GError **error)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(value->text, 10, 0, field_maximum(value), &number, NULL))
        return FAIL(error, "expected a whole number from 0 to %" PRIu64, field_maximum(value));
    store_number(value, number);
    return true;
}

bool read_size(Value *value, GError **error)
{
    /* As in Suricata, "kb" is 1,024 bytes too. */
    static const SettingChoice units[] = {
        { "", 1 },          { "b", 1 },        { "kb", 1 << 10 },  { "kib", 1 << 10 }, { "mb", 1 << 20 },
        { "mib", 1 << 20 }, { "gb", 1 << 30 }, { "gib", 1 << 30 }, { NULL },
    };
    char *rest;
    double count = g_ascii_strtod(value->text, &rest);
    const SettingChoice *unit = find_choice(units, rest + strspn(rest, " \t"));
    if (!g_ascii_isdigit(value->text[0]) || !unit)
        return FAIL(error, "expected a size, such as 4096, 100 KiB or 1 GiB");
    if (count * unit->number >= (double)field_maximum(value) + 1)
        return FAIL(error, "expected at most %" PRIu64 " bytes", field_maximum(value));
    store_number(value, (uint64_t)(count * unit->number));
    return true;
}

bool read_rate(Value *value, GError **error)
{
    static const SettingChoice bit_units[] = {
        { "kbit", 1000 }, { "mbit", 1000000 }, { "gbit", 1000000000 },
        { "kbps", 1000 }, { "mbps", 1000000 }, { "gbps", 1000000000 },
        { NULL },
    };
    g_autofree char *amount =
        g_strndup(value->text, strlen(value->text) - 2 * g_str_has_suffix(value->text, "/s"));
    char *rest;
    double count = g_ascii_strtod(amount, &rest);
    const SettingChoice *unit = find_choice(bit_units, rest + strspn(rest, " \t"));
    g_autofree char *size =
        unit && rest > amount ? g_strdup_printf("%.0f", ceil(count * unit->number / 8)) : NULL;
    Value per_second = *value;
    per_second.text = size ? size : amount;
    return read_size(&per_second, NULL) || FAIL(error, "expected a rate, such as 100 Mbit or 10 MiB/s");
}

bool read_choice(Value *value, GError **error)
{
    const SettingChoice *choice = find_choice(value->setting->choices, value->text);
    if (choice) {
        store_number(value, (uint64_t)choice->number);
        return true;
    }
    g_autoptr(GString) names = g_string_new(NULL);
    for (choice = value->setting->choices; choice->name; choice++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", choice->name);
    return FAIL(error, "expected one of: %s", names->str);
}

bool read_text(Value *value, G_GNUC_UNUSED GError **error)
{
    *(const char **)value->field = config_keep(value->config, value->text);
    return true;
}

bool read_list(Value *value, G_GNUC_UNUSED GError **error)
{
    g_ptr_array_add(*(GPtrArray **)value->field, g_strdup(value->text));
    return true;
}
