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
    BodySettings http2_body; /* of either side; as in Suricata, it cannot be configured */
    uint32_t layer_limit;    /* how many content codings of one body are undone; 0 for no limit */
    bool double_decode_path, double_decode_query;
} HttpSettings;

typedef enum { PROTOCOL_OFF, PROTOCOL_DETECTED, PROTOCOL_PARSED } ProtocolMode;

enum { MAX_DETECTION_PORTS = 31 };

typedef struct {
    uint16_t count;
    uint16_t of[MAX_DETECTION_PORTS];
} DetectionPorts;

typedef struct {
    ProtocolMode modes[APP_PROTO_COUNT];
    DetectionPorts ports[APP_PROTO_COUNT]; /* the server's ports on which a protocol is probed for */

    HttpSettings http;

    BodySettings smtp_files;
    bool ftp_follow_auth_tls; /* Suricata 8 goes on reading such a connection as FTP */
} AppSettings;

extern const AppSettings app_defaults;
