#include "node/explain/attempt.h"

#include "node/detect/facts.h"
#include "proto/rule_header.h"

enum { EXCERPT_ALIGNMENT = 16, EXCERPT_LEAD = 32 };

Likeness likeness_of(const Program *program, const Op *content, Bytes bytes)
{
    Bytes pattern = { program_bytes(program) + content->content.pattern.first,
                      content->content.pattern.count };
    Likeness best = { 0 };
    for (size_t start = 0; start + best.length <= bytes.length && !best.exact; start++) {
        uint32_t length = 0;
        while (length < pattern.length && start + length < bytes.length &&
               g_ascii_tolower((char)bytes.at[start + length]) == g_ascii_tolower((char)pattern.at[length]))
            length++;
        bool exact = length == pattern.length &&
                     (content->flags & OP_NOCASE || bytes_start_with(bytes_after(bytes, start), pattern));
        if (length > best.length || exact)
            best = (Likeness){ start, length, exact };
    }
    return best;
}

static unsigned unless(bool holds, Condition condition)
{
    return holds ? 0 : 1u << condition;
}

static unsigned failed_ends(const Program *program, const Rule *rule, const Unit *unit, bool swapped)
{
    uint32_t addresses[] = { rule->source, rule->destination };
    uint32_t ports[] = { rule->source_ports, rule->destination_ports };
    return unless(address_set_has(program, addresses[swapped], unit, &unit->source), CONDITION_SOURCE) |
           unless(address_set_has(program, addresses[!swapped], unit, &unit->destination),
                  CONDITION_DESTINATION) |
           unless(port_set_has(program, ports[swapped], unit, unit->source_port), CONDITION_SOURCE_PORT) |
           unless(port_set_has(program, ports[!swapped], unit, unit->destination_port),
                  CONDITION_DESTINATION_PORT);
}

static unsigned failed_header(const Program *program, const Rule *rule, const Unit *unit)
{
    unsigned failed = failed_ends(program, rule, unit, false);
    unsigned other_way = rule->flags & RULE_EITHER_WAY ? failed_ends(program, rule, unit, true) : failed;
    if (__builtin_popcount(other_way) < __builtin_popcount(failed))
        failed = other_way;

    unsigned missing = rule->required & ~unit->flags;
    bool is_its_protocol =
        rule_admits_ip_proto(rule, unit->ip_proto) && !(missing & (UNIT_IPV4 | UNIT_IPV6 | UNIT_HAS_PORTS));
    return failed | unless(is_its_protocol, CONDITION_PROTOCOL) |
           unless(!(missing & (UNIT_TO_SERVER | UNIT_TO_CLIENT)), CONDITION_DIRECTION) |
           unless(!(missing & (UNIT_ESTABLISHED | UNIT_NOT_ESTABLISHED)), CONDITION_STATE) |
           unless(rule->app_protos >> unit->app_proto & 1, CONDITION_APP_PROTO);
}

static const FactTest *failed_fact(const Ruleset *ruleset, const RuleInfo *rule, const Occasion *occasion)
{
    const FactTest *tests = ruleset->fact_tests;
    for (uint32_t i = 0; i < rule->fact_tests.count; i++)
        if (!fact_holds(&tests[rule->fact_tests.first + i], occasion))
            return &tests[rule->fact_tests.first + i];
    return NULL;
}

static Miss miss_of(const Program *program, const Rule *rule, const Explanation *explanation)
{
    Miss miss = { .section = &program_sections(program)[rule->sections.first + explanation->section],
                  .verdict = explanation->verdict };
    if (!explanation->has_op)
        return miss;
    miss.op = &program_ops(program)[miss.section->ops.first + explanation->op];
    miss.size = explanation->subject.length;
    miss.base = explanation->base;
    miss.cursor = explanation->cursor;
    if (miss.op->code == OP_CONTENT)
        miss.likeness = likeness_of(program, miss.op, explanation->subject);

    uint32_t focus = miss.likeness.length > 2 || miss.likeness.exact ? miss.likeness.offset : miss.cursor;
    if (miss.size > EXCERPT_SIZE && focus > EXCERPT_LEAD)
        miss.excerpt_offset = (focus - EXCERPT_LEAD) / EXCERPT_ALIGNMENT * EXCERPT_ALIGNMENT;
    Bytes excerpt = bytes_head(bytes_after(explanation->subject, miss.excerpt_offset), EXCERPT_SIZE);
    if (excerpt.length > 0)
        memcpy(miss.excerpt, excerpt.at, excerpt.length);
    return miss;
}

/* From 1 to 3. Contents weigh more than a header's conditions, which most flows pass or fail alike. */
static double miss_distance(const Program *program, const Rule *rule, const Miss *miss)
{
    double passed = 0, total = 0;
    const Section *sections = program_sections(program) + rule->sections.first;
    for (const Section *section = sections; section < sections + rule->sections.count; section++) {
        total += section->ops.count + 1;
        passed = section < miss->section ? total : passed;
    }
    if (miss->op)
        passed += 1 + (double)(miss->op - program_ops(program) - miss->section->ops.first);
    if (miss->op && miss->op->code == OP_CONTENT)
        passed += 0.9 * miss->likeness.length / miss->op->content.pattern.count;
    return 3 - 2 * passed / total;
}

RuleAttempt attempt_make(const Ruleset *ruleset, uint32_t rule, const Occasion *occasion, const Unit *unit,
                         const Explanation *explanation)
{
    const Program *program = ruleset_program(ruleset);
    const Rule *compiled = &program_rules(program)[rule];
    RuleAttempt attempt = {
        .unit = *unit,
        .position = occasion->packet.position,
        .fact = failed_fact(ruleset, &ruleset->rules[rule], occasion),
    };
    bool size_fits =
        unit->payload_size >= compiled->min_payload && unit->payload_size <= compiled->max_payload;
    attempt.failed =
        failed_header(program, compiled, unit) | unless(size_fits && !attempt.fact, CONDITION_FACT);
    attempt.distance = __builtin_popcount(attempt.failed);

    if (explanation->section < compiled->sections.count) {
        attempt.failed |= unless(false, CONDITION_SECTION);
        attempt.miss = miss_of(program, compiled, explanation);
        attempt.distance += miss_distance(program, compiled, &attempt.miss);
    }
    return attempt;
}
