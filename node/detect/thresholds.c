#include "node/detect/thresholds.h"

#include <string.h>

#include "proto/rule_header.h"

TallyKey tracking_key(Track track, const Finding *finding)
{
    TallyKey key = { 0 };
    if (track == TRACK_FLOW) {
        key.flow_id = finding->flow_id;
    } else if (track != TRACK_RULE) {
        bool is_pair = track == TRACK_BOTH;
        bool swapped = is_pair ? memcmp(&finding->source, &finding->destination, sizeof(Address)) > 0
                               : track == TRACK_DESTINATION;
        key.ipv6 = finding->ipv6;
        key.addresses[0] = swapped ? finding->destination : finding->source;
        if (is_pair)
            key.addresses[1] = swapped ? finding->source : finding->destination;
    }
    return key;
}

static bool is_suppressed(const Program *program, const Threshold *threshold, const Finding *finding)
{
    Unit unit = { .flags = finding->ipv6 ? UNIT_IPV6 : UNIT_IPV4 };
    return (threshold->track != TRACK_DESTINATION &&
            address_set_has(program, threshold->addresses, &unit, &finding->source)) ||
           (threshold->track != TRACK_SOURCE &&
            address_set_has(program, threshold->addresses, &unit, &finding->destination));
}

/* An entry lasts for one period, which its first match begins. */
static Outcome count_in_period(const Threshold *threshold, TallyEntry *entry, Instant now)
{
    if (entry->expires == 0)
        entry->expires = now + threshold->seconds * SECOND;
    entry->count++;
    switch (threshold->type) {
    case THRESHOLD_LIMIT:
        return entry->count <= threshold->count ? OUTCOME_ALERT : OUTCOME_QUIET;
    case THRESHOLD_EVERY:
        return entry->count % MAX(threshold->count, 1) == 0 ? OUTCOME_ALERT : OUTCOME_NOT_YET;
    case THRESHOLD_BOTH:
        return entry->count == threshold->count  ? OUTCOME_ALERT
               : entry->count > threshold->count ? OUTCOME_QUIET
                                                 : OUTCOME_NOT_YET;
    default:
        return entry->count > threshold->count ? OUTCOME_ALERT : OUTCOME_NOT_YET;
    }
}

static Outcome back_off(const Threshold *threshold, TallyEntry *entry)
{
    if (entry->expires == 0)
        *entry = (TallyEntry){ .expires = END_OF_TIME, .next = threshold->count };
    if (++entry->count != entry->next)
        return OUTCOME_QUIET;
    entry->next *= threshold->multiplier;
    return OUTCOME_ALERT;
}

/* Past the rate, the new action holds until the timeout. */
static void filter_rate(const Threshold *threshold, TallyEntry *entry, Instant now, Action *action)
{
    if (entry->expires == 0)
        entry->expires = now + threshold->seconds * SECOND;
    if (++entry->count == (uint64_t)threshold->count + 1)
        entry->expires = now + threshold->timeout_seconds * SECOND;
    if (entry->count > threshold->count)
        *action = threshold->new_action;
}

/* A count goes on under a later rule set, if the rule has the same kind of threshold in that place. */
static Outcome apply(Tally *tally, const Ruleset *ruleset, uint32_t place, const Finding *finding,
                     Action *action)
{
    const RuleInfo *rule = &ruleset->rules[finding->rule];
    const Threshold *threshold = &ruleset->thresholds[rule->thresholds.first + place];
    if (threshold->type == THRESHOLD_SUPPRESS)
        return is_suppressed(ruleset_program(ruleset), threshold, finding) ? OUTCOME_QUIET : OUTCOME_ALERT;
    if (threshold->track == TRACK_FLOW && !finding->has_flow)
        return OUTCOME_NOT_YET;

    TallyKey key = tracking_key(threshold->track, finding);
    key.kind = KEY_THRESHOLD;
    key.name = place << 8 | threshold->type << 4 | threshold->track;
    key.gid = rule->gid;
    key.sid = rule->sid;
    TallyEntry *entry = tally_obtain(tally, &key, finding->time);
    if (threshold->type == THRESHOLD_BACKOFF)
        return back_off(threshold, entry);
    if (threshold->type != THRESHOLD_RATE_FILTER)
        return count_in_period(threshold, entry, finding->time);
    filter_rate(threshold, entry, finding->time, action);
    return OUTCOME_ALERT;
}

Outcome thresholds_apply(Tally *tally, const Ruleset *ruleset, const Finding *finding, Action *action)
{
    uint32_t count = ruleset->rules[finding->rule].thresholds.count;
    Outcome outcome = OUTCOME_ALERT;
    for (uint32_t i = 0; i < count && outcome == OUTCOME_ALERT; i++)
        outcome = apply(tally, ruleset, i, finding, action);
    return outcome;
}
