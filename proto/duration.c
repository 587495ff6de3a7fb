#include "proto/duration.h"

#include "proto/error.h"

enum { LONGEST_S = 366 * 24 * 3600 };

bool duration_parse(const char *flag, const char *text, uint64_t *seconds, GError **error)
{
    static const uint64_t units[UINT8_MAX + 1] = {
        [0] = 1, ['s'] = 1, ['m'] = 60, ['h'] = 3600, ['d'] = 24 * 3600
    };
    char *unit;
    uint64_t count = g_ascii_strtoull(text, &unit, 10);
    *seconds = count <= LONGEST_S && strlen(unit) <= 1 ? count * units[(uint8_t)g_ascii_tolower(*unit)] : 0;
    if (*seconds > 0 && *seconds <= LONGEST_S)
        return true;
    g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                "%s takes a time of up to a year, such as 90s, 15m, 8h or 7d", flag);
    return false;
}

char *time_text(uint64_t seconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)MIN(seconds, UINT32_MAX));
    return g_date_time_format(time, "%FT%TZ");
}
