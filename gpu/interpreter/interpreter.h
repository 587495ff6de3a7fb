/*
 * The rule interpreter, for host and device alike: no recursion, and under a kilobyte of stack.
 *
 * A rule is evaluated in up to two passes. The first, which a device can run too, passes
 * over transforms, regular expressions and whatever depends on them. If it finds nothing wrong but passed
 * something over, a CPU runs the rule again whole (see host_interpreter.h). So verdicts, and the limits that
 * are reached, do not depend on the engine.
 *
 * It writes nothing but its own locals, so the lanes of a warp can run it together (see search.h).
 */
#pragma once

#include "gpu/interpreter/byte_ops.h"
#include "gpu/interpreter/conditions.h"
#include "gpu/interpreter/content.h"

/* The places to go back to: a stack that forgets its oldest entry when it is full. */
typedef struct {
    OpPlace places[MAX_RETRIES];
    uint32_t top, count; /* they differ by the entries that were forgotten */
} Retries;

PORTABLE void retries_clear(Retries *retries)
{
    retries->top = retries->count = 0;
}

PORTABLE TryResult machine_step(Machine *machine, const Subject *subject, OpPlace *place, uint32_t end)
{
    const Op *op = &program_ops(machine->program)[place->op];
    if (op->code == OP_CONTENT)
        return step_content(machine, subject, place, end);
    if (op_is_byte_op(op))
        return step_byte_op(machine, op, subject, place);
    if (machine_host(machine) && op_is_for_host(op))
        return machine_host(machine)->step(machine, subject, place, end);
    return step_if(condition_holds(machine, op, subject, place->cursor) != op_is_negated(op));
}

/* In the first pass: the next operation from `from` on that can be judged, or `end`. */
PORTABLE uint32_t machine_pass_over(Machine *machine, uint32_t from, uint32_t end, bool *cursor_known)
{
    for (; from < end; from++) {
        const Op *op = &program_ops(machine->program)[from];
        if (!op_is_for_host(op) && (*cursor_known || !(op->flags & OP_RELATIVE)) &&
            !(machine->unsure && op_reads_variable(op))) {
            *cursor_known |= op->code == OP_CONTENT && !op_is_negated(op);
            return from;
        }
        machine->unsure = true;
        *cursor_known = false;
        if (op->code == OP_BASE64_DECODE)
            break;
    }
    return end;
}

/* Whether the operations from `first` up to `end` hold on the subject, for some choice of their matches. */
PORTABLE bool machine_run_ops(Machine *machine, const Subject *subject, uint32_t first, uint32_t end)
{
    Retries retries;
    retries_clear(&retries);
    bool cursor_known = true;
    for (OpPlace place = { first, 0, 0 };;) {
        uint32_t next =
            machine_host(machine) ? place.op : machine_pass_over(machine, place.op, end, &cursor_known);
        if (next == end)
            return true;
        if (next != place.op)
            retries_clear(&retries);
        if (machine->steps_left == 0) {
            machine->failure = VERDICT_OUT_OF_STEPS;
            return false;
        }
        machine->steps_left--;

        place.op = next;
        OpPlace tried = place;
        TryResult step = machine_step(machine, subject, &place, end);
        if (step == TRY_FINISHED)
            return true;
        if (step == TRY_COMMITTED || step == TRY_HOPELESS)
            retries_clear(&retries);
        if (step == TRY_FAILED || step == TRY_HOPELESS) {
            if (machine_host(machine) && machine_host(machine)->failed)
                machine_host(machine)->failed(machine, subject, tried);
            if (retries.count == 0) {
                machine->failure = retries.top > 0 ? VERDICT_OUT_OF_STEPS : machine->failure;
                return false;
            }
            retries.count--;
            place = retries.places[--retries.top % MAX_RETRIES];
            continue;
        }
        if (place.resume) {
            tried.resume = place.resume;
            retries.places[retries.top++ % MAX_RETRIES] = tried;
            retries.count += retries.count < MAX_RETRIES;
        }
        place.op++;
        place.resume = 0;
    }
}

PORTABLE bool section_reads(const Section *section, const Span *span)
{
    return (uint8_t)(span->buffer - section->first_buffer) <=
           (uint8_t)(section->last_buffer - section->first_buffer);
}

PORTABLE bool machine_run_span(Machine *machine, const BatchHeader *batch, const Section *section,
                               const Span *span)
{
    if (span->flags & SPAN_ABSENT)
        return section->flags & (SECTION_IF_ABSENT | SECTION_ONLY_ABSENT);
    if (section->flags & SECTION_ONLY_ABSENT)
        return false;

    Subject subject = { batch_span_bytes(batch, span), span->length, span->base,
                        (span->flags & SPAN_UNFINISHED) != 0 };
    if (section->transforms.count > 0) {
        if (!machine_host(machine)) {
            machine->unsure = true;
            return true;
        }
        machine_host(machine)->transform(machine, section, &subject);
    }
    machine->steps_left = machine->step_budget;
    return machine_run_ops(machine, &subject, section->ops.first, section->ops.first + section->ops.count);
}

/* The first span from `span` on that the section reads, or `end`. A unit may have dozens. */
PORTABLE const Span *section_next_span(const Section *section, const Span *span, const Span *end)
{
#if defined(__CUDA_ARCH__) || defined(SEARCH_AS_A_WARP)
    for (uint32_t i = 0, count = (uint32_t)(end - span), readers; i < count; i += WARP_LANES) {
        WARP_VOTE(readers, lane, i + lane < count && section_reads(section, span + i + lane));
        if (readers)
            return span + i + lowest_bit(readers);
    }
    return end;
#else
    while (span < end && !section_reads(section, span))
        span++;
    return span;
#endif
}

/* Whether the section matches one of the unit's spans. */
PORTABLE bool machine_run_section(Machine *machine, const BatchHeader *batch, const Unit *unit,
                                  const Section *section)
{
    const Span *span = batch_spans(batch) + unit->first_span, *end = span + unit->span_count;
    for (; (span = section_next_span(section, span, end)) < end; span++) {
        if (machine_run_span(machine, batch, section, span))
            return true;
        if (section->first_buffer == section->last_buffer && span + 1 < end && span[1].buffer != span->buffer)
            break;
    }
    return false;
}

/* Whether each section has a span to read, and one of those spans is fresh. */
PORTABLE bool rule_is_due(const Program *program, const UnitBuffers *buffers, const Rule *rule)
{
    const Section *sections = program_sections(program) + rule->sections.first;
    bool is_fresh = false;
    for (const Section *section = sections; section < sections + rule->sections.count; section++) {
        bool present = false;
        for (uint32_t buffer = section->first_buffer; buffer <= section->last_buffer; buffer++) {
            present |= buffer_set_has(&buffers->present, (Buffer)buffer);
            is_fresh |= buffer_set_has(&buffers->fresh, (Buffer)buffer);
        }
        if (!present)
            return false;
    }
    return is_fresh;
}

PORTABLE void machine_start(Machine *machine, const Program *program, const Host *host)
{
    machine->program = program;
    machine->host = host;
    machine->step_budget = MAX_STEPS;
    machine->unsure = false;
    machine->failure = VERDICT_NO_MATCH;
    for (int i = 0; i <= MAX_VARIABLES; i++)
        machine->variables[i] = 0;
}

PORTABLE Verdict machine_run_rule(Machine *machine, const BatchHeader *batch, const Unit *unit,
                                  const Rule *rule)
{
    const Section *sections = program_sections(machine->program) + rule->sections.first;
    for (uint32_t i = 0; i < rule->sections.count; i++)
        if (!machine_run_section(machine, batch, unit, &sections[i]))
            return machine->failure;
    return machine->unsure ? VERDICT_NEEDS_HOST : VERDICT_MATCH;
}

/* The first pass. The caller has checked rule_header_matches() and rule_is_due(). */
PORTABLE Verdict interpret_rule(const Program *program, const BatchHeader *batch, const Unit *unit,
                                const Rule *rule)
{
    Machine machine;
    machine_start(&machine, program, NULL);
    return machine_run_rule(&machine, batch, unit, rule);
}

/* The same, but VERDICT_NEEDS_HOST wherever a span takes more than `step_budget` steps. */
PORTABLE Verdict interpret_rule_briefly(const Program *program, const BatchHeader *batch, const Unit *unit,
                                        const Rule *rule, uint32_t step_budget)
{
    Machine machine;
    machine_start(&machine, program, NULL);
    machine.step_budget = step_budget;
    Verdict verdict = machine_run_rule(&machine, batch, unit, rule);
    return machine.failure == VERDICT_OUT_OF_STEPS ? VERDICT_NEEDS_HOST : verdict;
}
