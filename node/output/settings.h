/* The `outputs:` and `stats:` sections of the configuration. */
#pragma once

#include "node/parse/records.h"

typedef enum { FORMAT_EVE, FORMAT_FAST, FORMAT_STATS } LogFormat;
typedef enum { MEDIUM_FILE, MEDIUM_UNIX_STREAM, MEDIUM_UNIX_DATAGRAM, MEDIUM_SYSLOG } Medium;

/* A log turns over every so many seconds, or as the local clock starts a minute, an hour or a day. */
typedef struct {
    uint32_t seconds; /* 0 for never */
    bool on_the_clock;
} Rotation;

typedef struct {
    Medium medium;
    const char *filename; /* a pattern for strftime(), within the log folder unless it is absolute */
    const char *prefix;   /* of each line, or NULL */
    Rotation rotation;
    const char *identity, *syslog_socket; /* this and the next line are for syslog */
    int facility, level;
} Destination;

typedef struct {
    bool payload, payload_printable, payload_length, packet;
    uint32_t payload_limit;
    bool app_layer, flow, rule_metadata, rule_text;
} AlertOptions;

typedef enum { XFF_EXTRA_DATA, XFF_OVERWRITE } XffMode;
typedef enum { XFF_REVERSE, XFF_FORWARD } XffDeployment;

typedef struct {
    bool enabled;
    XffMode mode;
    XffDeployment deployment;
    const char *header;
} XffOptions;

typedef struct {
    LogFormat format;
    Destination destination;
    uint32_t types; /* a bit for each RecordType */
    bool metadata;  /* flowbits and flowints */
    bool capture_name;
    bool community_id;
    uint16_t community_id_seed;
    XffOptions xff;
    AlertOptions alert;
    RecordOptions records;
    bool stats_zeros, stats_deltas;
} LogSettings;

enum { MAX_LOGS = 16 };

typedef struct {
    LogSettings logs[MAX_LOGS]; /* those that are enabled */
    unsigned log_count;
    const char *sensor_name; /* EVE's "host", or NULL */
    bool redacts;            /* see redaction.h */
    bool stats_enabled;
    uint32_t stats_interval_s;
    const char
        *unwritten; /* names the enabled outputs, record types and options that picket lacks; or NULL */
} OutputSettings;

/* One eve.json, with alerts only. */
extern const OutputSettings output_defaults;

LogSettings log_defaults(LogFormat format);

static inline bool log_has(const LogSettings *log, RecordType type)
{
    return log->types >> type & 1;
}

/* The place of the first EVE log that has alerts, or `log_count`. */
unsigned output_first_alert_log(const OutputSettings *settings);
/* The same settings, with only that log. */
OutputSettings output_alert_log_only(const OutputSettings *settings);
