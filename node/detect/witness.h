/* A witness is told, step by step, how one rule fares in a scan on one thread. It changes nothing. */
#pragma once

#include "node/output/occasion.h"
#include "node/rules/ruleset.h"

/* What becomes of a rule whose header, facts and sections hold. Later ones are closer to an alert. */
typedef enum {
    RULING_NONE,
    RULING_PROPOSED, /* if none follows, a `pass` or `drop` came first */
    RULING_MARK_FAILED,
    RULING_SILENT,
    RULING_THRESHOLD,
    RULING_ALERT_LIMIT,
    RULING_ALERT,
} Ruling;

typedef struct {
    Ruling ruling;
    const MarkOp *mark; /* the test that failed */
    Position position;
    bool has_flow;
    uint64_t flow_id;
} Testimony;

typedef struct Witness Witness;
struct Witness {
    uint32_t rule;
    /* Each moment, with the header of its units, whether or not it has any. */
    void (*see_moment)(Witness *witness, const Moment *moment, const Occasion *occasion, const Unit *header);
    /* Each unit, before it is matched. */
    void (*see_unit)(Witness *witness, const Occasion *occasion, const BatchHeader *batch, uint32_t unit);
    void (*hear)(Witness *witness, Testimony testimony);
};

/* `witness` may be NULL. */
static inline bool witness_follows(const Witness *witness, uint32_t rule)
{
    return witness && witness->rule == rule;
}
