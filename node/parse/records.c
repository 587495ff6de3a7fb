#include "node/parse/records.h"

bool record_list_has(const char *list, Bytes name)
{
    while (list && *list) {
        size_t length = strcspn(list, ",");
        if (length == name.length && g_ascii_strncasecmp(list, (const char *)name.at, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}
