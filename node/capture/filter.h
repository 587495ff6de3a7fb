/* A BPF expression, compiled for each link type that is decoded. Any thread may use it. */
#pragma once

#include <glib.h>

#include "node/decode/decode.h"

typedef struct CaptureFilter CaptureFilter;

CaptureFilter *capture_filter_new(const char *expression, GError **error);
void capture_filter_free(CaptureFilter *filter);

/* A frame passes if the expression makes no sense for its link type, as `vlan` makes none for raw IP. */
bool capture_filter_passes(const CaptureFilter *filter, const Frame *frame);

/* Its instructions for a link type, as the kernel takes them; none if it makes no sense for that. */
Bytes capture_filter_program(const CaptureFilter *filter, uint32_t link_type);

/* Such as "IEEE802_11 (105)". The caller frees it. */
char *link_type_describe(uint32_t link_type);
