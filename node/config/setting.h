/* A row of the table of settings, and the readers of the common kinds of value. */
#pragma once

#include "node/config/config.h"

typedef struct Setting Setting;

/* One value on its way into the configuration. */
typedef struct {
    Config *config;
    const Setting *setting;
    void *field;      /* the setting's member of `config` */
    const char *name; /* what the first `*` of the setting's key stands for, or NULL */
    const char *text; /* never empty */
    bool unused;      /* a reader sets this if `name` means nothing to picket */
} Value;

/* Its error says only what was expected. The caller adds the key, the value and where they were. */
typedef bool SettingReader(Value *value, GError **error);

typedef struct {
    const char *name;
    int number;
} SettingChoice;

struct Setting {
    const char *key; /* a `*` stands for any one part, such as the number of a list's element */
    SettingReader *read;
    size_t offset, size;          /* of its member of Config */
    const SettingChoice *choices; /* for read_choice(); ends with a NULL name */
};

#define SETTING(key_, reader, member) \
    .key = (key_), .read = (reader), .offset = offsetof(Config, member), .size = sizeof(((Config *)0)->member)

/* The table, in which the variables come first so that other readers can use them. Ends with a NULL key. */
extern const Setting config_settings[];

extern const SettingChoice syslog_facilities[];

SettingReader read_bool;   /* yes, no, true, false, on, off, 1 or 0 */
SettingReader read_number; /* an unsigned integer of any width */
SettingReader read_size;   /* the same with a unit: "100 KiB", "1.5mb" */
SettingReader read_rate;   /* bytes a second, from a size or from bits: "10 MiB/s", "100 Mbit" */
SettingReader read_choice; /* an enumeration */
SettingReader read_text;   /* a `const char *` */
SettingReader read_list;   /* adds a copy to a GPtrArray of texts */

/* For readers of other kinds. */
bool parse_bool(const char *text, bool *truth);
