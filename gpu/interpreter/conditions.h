/* The operations that test a subject and leave the cursor where it is. */
#pragma once

#include "gpu/interpreter/machine.h"
#include "gpu/interpreter/search.h"

/* A relative position counts bytes from the cursor, so `isdataat:!1,relative` means "at the end". */
PORTABLE bool has_data_at(const Machine *machine, const Op *op, const Subject *subject, uint32_t cursor)
{
    uint64_t position =
        op->position.variable ? machine->variables[op->position.variable] : (uint32_t)op->position.value;
    return op->flags & OP_RELATIVE ? position <= subject->length - cursor : position < subject->length;
}

/* A number that may still grow passes only a test that all larger numbers pass too. */
PORTABLE bool number_holds(const Comparison *comparison, const Subject *subject)
{
    if (subject->length != sizeof(uint64_t))
        return false;
    if (subject->unfinished && (comparison->inverted || comparison->high != UINT64_MAX))
        return false;
    uint64_t value = 0;
    for (uint32_t i = 0; i < sizeof value; i++)
        value |= (uint64_t)subject->at[i] << 8 * i;
    return comparison_holds(comparison, value);
}

PORTABLE bool list_holds(const Program *program, const ListOp *op, const Subject *subject)
{
    Run slots = program_lists(program)[op->list].slots;
    if (subject->length > UINT16_MAX)
        return false;
    for (uint32_t i = list_hash(subject->at, subject->length);; i++) {
        const ListSlot *slot = &program_list_slots(program)[slots.first + (i & (slots.count - 1))];
        if (slot->length == 0)
            return false;
        Literal entry = { program_bytes(program) + slot->offset, slot->length, false };
        if (slot->length == subject->length && literal_is_at(entry, subject->at))
            return !op->has_reputation || comparison_holds(&op->comparison, slot->reputation);
    }
}

/* Before OP_NEGATED is applied. */
PORTABLE bool condition_holds(const Machine *machine, const Op *op, const Subject *subject, uint32_t cursor)
{
    switch (op->code) {
    case OP_ISDATAAT:
        return has_data_at(machine, op, subject, cursor);
    case OP_SIZE:
        return comparison_holds(&op->comparison, (uint64_t)subject->base + subject->length);
    case OP_NUMBER:
        return number_holds(&op->comparison, subject);
    default:
        return list_holds(machine->program, &op->list, subject);
    }
}
