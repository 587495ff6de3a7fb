/*
 * Records are put together once their moment is judged, since they show its flowbits. By then its bytes are
 * gone and its transactions have moved on, so what the logs need of those is set down first, in an annex.
 */
#pragma once

#include "node/output/lines.h"
#include "node/output/occasion.h"
#include "node/output/settings.h"

/* A LogLine's kind is one of these, or a RecordType for the members of a record that is due. */
enum { EXHIBIT_FRAME = RECORD_TYPE_COUNT, EXHIBIT_PAYLOAD, EXHIBIT_STREAM, EXHIBIT_XFF };

/* What any log asks for. */
typedef struct {
    const OutputSettings *settings;
    uint32_t types;         /* a bit for each RecordType that traffic gives, but alerts */
    uint32_t payload_limit; /* 0 if none wants payloads */
    bool frames, xff;
} AnnexNeeds;

AnnexNeeds annex_needs(const OutputSettings *settings);

static inline bool annex_is_needed(const AnnexNeeds *needs)
{
    return needs->types || needs->payload_limit || needs->frames || needs->xff;
}

/*
 * For each moment, after its steps were taken. Returns whether a record is due. Without one, and unless
 * `may_alert` is set, it adds nothing.
 */
bool annex_add(LogLines *annex, const AnnexNeeds *needs, const Moment *moment, bool may_alert);

bool annex_has_records(LineRun annex);

/* The first exhibit of that kind, or nothing. */
Bytes annex_find(LineRun annex, unsigned kind);

/* The client that a proxy names in that transaction, or with NULL in any; or nothing. */
Bytes annex_find_xff(LineRun annex, unsigned log, const Transaction *transaction);
