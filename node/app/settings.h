/* The `app-layer:` section of the configuration. */
#pragma once

#include "proto/buffers.h"

typedef struct {
    uint32_t limit;        /* no byte past this is inspected; 0 for no limit */
    uint32_t minimal_size; /* the first window waits for so many bytes, or the end */
    uint32_t window;
} BodySettings;

typedef struct {
    BodySettings request_body, response_body;
    uint32_t layer_limit; /* how many content codings of one body are undone; 0 for no limit */
    bool double_decode_path, double_decode_query;
} HttpSettings;

typedef enum { PROTOCOL_OFF, PROTOCOL_DETECTED, PROTOCOL_PARSED } ProtocolMode;

typedef struct {
    ProtocolMode modes[APP_PROTO_COUNT];

    HttpSettings http;

    BodySettings smtp_files;
} AppSettings;

extern const AppSettings app_defaults;
