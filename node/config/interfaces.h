/* The `af-packet:` and `pcap:` lists: how they are read, and what they say of an interface. */
#pragma once

#include "node/config/setting.h"

/* As the plain readers. Their rows name a member of the list's first element. */
SettingReader read_listed_bool, read_listed_number, read_listed_size, read_listed_choice, read_listed_text;
SettingReader read_listed_opposite; /* of a bool */
SettingReader read_listed_count;    /* a number, or "auto" for 0 */

/*
 * Adds to `chosen`, an array of InterfaceSettings, the interfaces that `names` has, with every setting filled
 * in. `names` ends with NULL, or is NULL. An empty name stands for all those of the configuration's list.
 */
bool interfaces_choose(const Config *config, char *const *names, bool uses_libpcap, GArray *chosen,
                       GError **error);
