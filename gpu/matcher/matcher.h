/* Matching as a pure function: a rule set and a batch give a report. */
#pragma once

#include <glib.h>
#include <stdatomic.h>

#include "gpu/base/settings.h"
#include "proto/program.h"
#include "proto/report.h"

extern const MatcherSettings matcher_defaults;

/* A program with its literal tables and regular expressions. Read-only, shared between threads. */
typedef struct Matcher Matcher;

/* Keeps a reference to `program`, which holds one Program. */
Matcher *matcher_new(GBytes *program, const MatcherSettings *settings);
Matcher *matcher_ref(Matcher *matcher);
void matcher_unref(Matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matcher, matcher_unref)

const Program *matcher_program(const Matcher *matcher);
const struct Index *matcher_index(const Matcher *matcher);

/* What evaluating one rule has taken on this host's CPUs. The search for keys is shared, and is no rule's. */
typedef struct {
    uint64_t candidates, matches, time_ns;
} RuleCost;

/* By rule, for when no thread is matching. NULL without `profiles_rules`. */
const RuleCost *matcher_costs(const Matcher *matcher);

/* What one thread needs to run one matcher. It keeps a reference to the matcher. */
typedef struct MatcherScratch MatcherScratch;

MatcherScratch *matcher_scratch_new(Matcher *matcher);
void matcher_scratch_free(MatcherScratch *scratch);

/* When matching is given up. */
typedef struct {
    const atomic_bool *is_unwanted; /* another thread may set it */
    uint32_t most_found;            /* of matches, and of keys, in one batch */
} MatchBounds;

static inline bool match_bounds_hold(MatchBounds bounds, uint32_t found)
{
    return found <= bounds.most_found && !*bounds.is_unwanted;
}

/* For the runs that follow. A scratch starts with none. */
void matcher_scratch_bound(MatcherScratch *scratch, MatchBounds bounds);

/* Matches a valid batch on the calling thread, replacing what `report` held. False if it was given up. */
bool matcher_run(MatcherScratch *scratch, const BatchHeader *batch, Report *report);

/* Completes a device's report: decides the candidates that it left to a CPU, and sorts the matches. */
bool matcher_finish(MatcherScratch *scratch, const BatchHeader *batch, const Report *undecided,
                    Report *report);
