/* Runs a test's traffic through a flow table, and writes down what its observer is told. */
#pragma once

#include "node/flow/flows.h"
#include "tests/support/traffic.h"

/* What is kept of one moment. */
typedef struct {
    Position position;
    Cause cause;
    Direction direction;
    bool established;
    uint64_t flow_id; /* 0 for no flow */
    FlowState state;
} Seen;

/*
 * The transcript has a word for each thing to inspect, after the number of its packet (or "end") and its
 * direction: `8>text` is a raw window, `8>(text)` a payload that went into no stream, and `8>[text]` a step's
 * HTTP request line or status.
 */
typedef struct {
    FlowSettings settings; /* these three may be changed before the run */
    HostPolicy hosts;
    size_t memcap;

    FlowTable *table; /* during the run */
    Counters counters;
    unsigned packets;
    GString *transcript;
    GString *windows; /* all their bytes, end to end */
    GArray *moments;  /* of Seen */
} FlowProbe;

FlowProbe *flow_probe_new(void);
void flow_probe_free(FlowProbe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlowProbe, flow_probe_free)

/* Returns the transcript. Fails the test if positions go back, or the table leaves memory in use. */
const char *flow_probe_run(FlowProbe *probe, Traffic *traffic);

static inline const Seen *flow_probe_seen(const FlowProbe *probe, size_t index)
{
    g_assert_cmpuint(index, <, probe->moments->len);
    return &g_array_index(probe->moments, Seen, index);
}
