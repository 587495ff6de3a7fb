/* Renders what traffic gives the logs: Suricata's EVE JSON, and the lines of fast.log. */
#pragma once

#include "node/output/annex.h"
#include "node/rules/ruleset.h"

/* A moment once it is judged. */
typedef struct {
    const Occasion *occasion;
    LineRun annex;
    const char *marks; /* the members of "metadata", as JSON; may be empty */
} Judged;

/* Where the packets come from. Either may be NULL. */
typedef struct {
    const char *const *interfaces; /* EVE's "in_iface", by PacketHeader.interface */
    const char *capture;           /* EVE's "pcap_filename" */
} EveSource;

/* Borrows all that it is given. It may be shared between threads. */
typedef struct Eve Eve;

Eve *eve_new(const Ruleset *ruleset, const OutputSettings *settings, EveSource source);
void eve_free(Eve *eve);

const AnnexNeeds *eve_needs(const Eve *eve);

/* Each adds a line for each log that wants one. */
void eve_put_alert(Eve *eve, const Judged *judged, uint32_t rule, StepNote step, LogLines *out);
/* Those of the parsers that the annex has. */
void eve_put_records(const Eve *eve, const Judged *judged, LogLines *out);
/* For a flow's last moment. */
void eve_put_flow(const Eve *eve, const Judged *judged, bool alerted, LogLines *out);
