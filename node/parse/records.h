/* How a parser tells the logs of its transactions, whether or not a rule has matched them. */
#pragma once

#include <glib.h>

#include "proto/buffers.h"
#include "proto/bytes.h"

typedef enum {
    RECORD_ALERT,
    RECORD_FLOW,
    RECORD_STATS,
    RECORD_HTTP, /* from here on they are the parsers' */
    RECORD_DNS,
    RECORD_TLS,
    RECORD_SSH,
    RECORD_SMTP,
    RECORD_FILE,
    RECORD_TYPE_COUNT
} RecordType;

/* What one log wants of them. A list is of names with commas between them, or NULL. */
typedef struct {
    bool http_extended;
    uint8_t http_all_fields; /* a bit for each Direction */
    const char *http_fields;
    bool dns_requests, dns_responses, dns_detailed, dns_grouped;
    const char *dns_types;
    bool tls_extended, tls_resumption;
} RecordOptions;

typedef struct AppRecord AppRecord;
struct AppRecord {
    RecordType type;
    Direction direction; /* in which its addresses are given */
    const struct Transaction *transaction;
    const void *part; /* the parser's own, such as a file */
    /* Appends the members that follow the common ones. Returns false, having added none, to leave it out. */
    bool (*write)(const AppRecord *record, const RecordOptions *options, GString *out);
};

typedef struct Scribe Scribe;
struct Scribe {
    void (*take)(Scribe *scribe, AppRecord record); /* writes it at once, for each log that wants it */
};

/* Whether a list of RecordOptions has the name, in either case. */
bool record_list_has(const char *list, Bytes name);
