/* How often each rule has alerted, by gid and sid, so across scans and rule sets. Safe from any thread. */
#pragma once

#include "node/rules/ruleset.h"

typedef struct Ranking Ranking;

Ranking *ranking_new(void);
void ranking_free(Ranking *ranking);

void ranking_count(Ranking *ranking, const RuleInfo *rule);

typedef struct {
    uint32_t gid, sid, priority;
    uint64_t alerts;
    char message[200]; /* the latest; it may be cut inside a character */
} RankedRule;

/* Fills `top` with the `most` rules that alerted most, in that order, and returns how many there are. */
unsigned ranking_top(Ranking *ranking, RankedRule *top, unsigned most);
