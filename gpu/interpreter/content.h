/* `content` and its modifiers. */
#pragma once

#include "gpu/interpreter/machine.h"
#include "gpu/interpreter/search.h"

/* The bytes from `start` up to `end` that a match must lie in. */
typedef struct {
    int64_t start, end;
} MatchWindow;

/*
 * False if the content's limit ends before this window of a body begins. As in Suricata, the limit counts
 * from the start of the body, while the offset counts from the start of the subject; and a `within` that ends
 * before the subject is no limit.
 */
PORTABLE bool content_window(const Machine *machine, const Op *op, const Subject *subject, OpPlace place,
                             MatchWindow *window)
{
    uint32_t anchor = op->flags & OP_RELATIVE ? place.cursor : 0;
    int64_t start = anchor + operand_value(machine, op->content.start);
    int64_t end = subject->length;
    if (op->flags & OP_HAS_LIMIT) {
        int64_t limit = start + operand_value(machine, op->content.limit);
        if (subject->base > 0 && anchor == 0) {
            limit -= subject->base;
            if (limit <= 0)
                return false;
        }
        end = limit >= 0 && limit < end ? limit : end;
    }
    window->start = start > place.resume ? start : place.resume;
    window->end = end;
    return true;
}

PORTABLE uint32_t content_find(const Machine *machine, const Op *op, const Subject *subject,
                               MatchWindow window)
{
    Literal literal = { program_bytes(machine->program) + op->content.pattern.first,
                        op->content.pattern.count, (op->flags & OP_NOCASE) != 0 };
    int64_t last = window.end - literal.length;
    if (last < window.start || ((op->flags & OP_ENDS_WITH) && window.end < subject->length))
        return SEARCH_NONE;
    uint32_t first = (uint32_t)((op->flags & OP_ENDS_WITH) && !op_is_negated(op) ? last : window.start);
    uint32_t found = search_literal(literal, subject->at + first, (uint32_t)window.end - first);
    return found == SEARCH_NONE ? found : first + found;
}

/* A negated `endswith`, as Suricata has it: only the first match is judged, against the window's length. */
PORTABLE bool is_short_of_end(const Op *op, uint32_t found, MatchWindow window)
{
    return (op->flags & OP_ENDS_WITH) && found + op->content.pattern.count != window.end - window.start;
}

PORTABLE TryResult step_content(const Machine *machine, const Subject *subject, OpPlace *place, uint32_t end)
{
    const Op *ops = program_ops(machine->program), *op = &ops[place->op];
    MatchWindow window;
    if (!content_window(machine, op, subject, *place, &window))
        return TRY_FAILED;
    uint32_t found = content_find(machine, op, subject, window);
    place->resume = 0;
    if (op_is_negated(op))
        return step_if(found == SEARCH_NONE || is_short_of_end(op, found, window));
    if (found == SEARCH_NONE)
        return (op->flags & OP_RELATIVE) || window.start > window.end ? TRY_FAILED : TRY_HOPELESS;

    place->cursor = found + op->content.pattern.count;
    if (!op_is_retried(op, ops + end))
        return TRY_COMMITTED;
    if (place->cursor < window.end)
        place->resume = found + 1;
    return op->flags & OP_RELATIVE ? TRY_PASSED : TRY_COMMITTED;
}
