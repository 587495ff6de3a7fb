/* The state of one rule's evaluation, which the operations share. */
#pragma once

#include "gpu/interpreter/verdict.h"
#include "proto/program.h"

enum {
    MAX_STEPS = 3000, /* operations tried on one span: Suricata's inspection-recursion-limit */
    MAX_RETRIES = 32, /* places to go back to; one more pushes the oldest out */
};

/* What a section reads: a span, after its transforms. BATCH_PADDING readable bytes follow. */
typedef struct {
    const uint8_t *at;
    uint32_t length;
    uint32_t base;   /* see Span */
    bool unfinished; /* see SPAN_UNFINISHED */
} Subject;

/* Where an operation is tried. */
typedef struct {
    uint32_t op;     /* in TABLE_OPS */
    uint32_t cursor; /* the end of the previous match */
    uint32_t resume; /* on a retry, the first place where the next match may begin; else 0 */
} OpPlace;

/* What an operation gives. It moves its OpPlace's cursor, and sets `resume` if it may match again later. */
typedef enum {
    TRY_FAILED,    /* go back to the latest retry */
    TRY_HOPELESS,  /* no retry can help */
    TRY_PASSED,    /* go on */
    TRY_COMMITTED, /* go on, and never back to an earlier operation */
    TRY_FINISHED,  /* the rest of the section holds too */
} TryResult;

typedef struct Machine Machine;

/* What only a CPU does. */
typedef struct {
    /* Replaces `subject`, which is a span, with the result of the section's transforms. */
    void (*transform)(Machine *machine, const Section *section, Subject *subject);
    /* Runs an operation for which op_is_for_host() holds. The section ends before operation `end`. */
    TryResult (*step)(Machine *machine, const Subject *subject, OpPlace *place, uint32_t end);
    /* Optional. Told of each operation that fails. */
    void (*failed)(Machine *machine, const Subject *subject, OpPlace place);
} Host;

struct Machine {
    const Program *program;
    const Host *host;                 /* NULL to pass over whatever depends on one */
    uint32_t step_budget, steps_left; /* on one span */
    bool unsure;                      /* something was passed over, so no variable can be trusted */
    Verdict failure;                  /* the verdict if the rule does not match */
    uint64_t variables[MAX_VARIABLES + 1];
};

/* A device has none. Saying so spares its code the indirect calls, and keeps the machine in registers. */
PORTABLE const Host *machine_host(const Machine *machine)
{
#ifdef __CUDA_ARCH__
    return NULL;
#else
    return machine->host;
#endif
}

/* A variable is never negative, and a large one reaches past any subject. */
PORTABLE int64_t operand_value(const Machine *machine, Operand operand)
{
    if (!operand.variable)
        return operand.value;
    uint64_t value = machine->variables[operand.variable];
    return value < INT32_MAX ? (int64_t)value : INT32_MAX;
}

PORTABLE TryResult step_if(bool holds)
{
    return holds ? TRY_PASSED : TRY_FAILED;
}

PORTABLE bool op_is_negated(const Op *op)
{
    return op->flags & OP_NEGATED;
}

/* Entropy is here because floating point may round differently on a device. */
PORTABLE bool op_is_for_host(const Op *op)
{
    return op->code == OP_PCRE || op->code == OP_BASE64_DECODE || op->code == OP_ENTROPY ||
           op->code == OP_ASN1;
}

PORTABLE bool op_is_byte_op(const Op *op)
{
    return op->code >= OP_BYTE_TEST && op->code <= OP_BYTE_MATH;
}

PORTABLE bool op_reads_variable(const Op *op)
{
    if (op->code == OP_CONTENT)
        return op->content.start.variable || op->content.limit.variable;
    if (op_is_byte_op(op))
        return op->byte.field.offset.variable || op->byte.field.width.variable || op->byte.value_variable;
    return op->code == OP_ISDATAAT && op->position.variable;
}

/*
 * Whether a content or pcre looks for its next match when what follows fails. As in Suricata, it does so if
 * the next content or pcre is relative, or the very next test of bytes. A content does not for a mere
 * `distance`, where a later match could not help.
 */
PORTABLE bool op_is_retried(const Op *op, const Op *end)
{
    bool is_adjacent = true;
    for (const Op *next = op + 1; next < end && next->code != OP_BASE64_DECODE; next++) {
        bool relative = next->flags & OP_RELATIVE;
        if (next->code == OP_CONTENT)
            return relative && (op->code == OP_PCRE || (next->flags & (OP_HAS_LIMIT | OP_NEGATED)));
        if (next->code == OP_PCRE)
            return relative;
        if (op_is_byte_op(next) || next->code == OP_ISDATAAT) {
            if (relative && is_adjacent)
                return true;
            is_adjacent = false;
        }
    }
    return false;
}
