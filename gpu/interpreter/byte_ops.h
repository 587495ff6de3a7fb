/* byte_test, byte_jump, byte_extract and byte_math. */
#pragma once

#include "gpu/interpreter/machine.h"

enum { MAX_BINARY_WIDTH = 8, MAX_TEXT_WIDTH = 23 };

/* A number that was read from a subject, and the place after it. */
typedef struct {
    uint64_t value;
    uint32_t end;
} NumberRead;

/* 16 for a byte that is no digit. */
PORTABLE uint32_t digit_value(uint8_t byte)
{
    if ((uint8_t)(byte - '0') < 10)
        return byte - '0';
    return (uint8_t)((byte | 0x20) - 'a') < 6 ? (byte | 0x20) - 'a' + 10 : 16;
}

PORTABLE bool ascii_is_space(uint8_t byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Reads as strtoull() does, with its blanks, sign and prefix. False without a digit, and on overflow. */
PORTABLE bool read_text_number(const uint8_t *text, uint32_t at, uint32_t end, uint32_t base,
                               NumberRead *reading)
{
    while (at < end && ascii_is_space(text[at]))
        at++;
    bool negative = at < end && text[at] == '-';
    at += negative || (at < end && text[at] == '+');

    bool leading_zero = at < end && text[at] == '0';
    bool hex_prefix =
        leading_zero && at + 2 < end && (text[at + 1] | 0x20) == 'x' && digit_value(text[at + 2]) < 16;
    if (base == BASE_FROM_PREFIX)
        base = hex_prefix ? 16 : leading_zero ? 8 : 10;
    at += base == 16 && hex_prefix ? 2 : 0;

    uint32_t first_digit = at;
    uint64_t value = 0;
    for (; at < end && digit_value(text[at]) < base; at++) {
        if (value >> 59 && value > (UINT64_MAX - digit_value(text[at])) / base)
            return false;
        value = value * base + digit_value(text[at]);
    }
    reading->value = negative ? 0 - value : value;
    reading->end = at;
    return at > first_digit;
}

PORTABLE bool read_field(const Machine *machine, const Op *op, const Subject *subject, uint32_t cursor,
                         NumberRead *reading)
{
    const NumberField *field = &op->byte.field;
    bool relative = op->flags & OP_RELATIVE;
    int64_t start = (relative ? cursor : 0) + operand_value(machine, field->offset);
    int64_t width = operand_value(machine, field->width);
    if (subject->length == 0 || start < 0 || width < 0 || start + width > subject->length ||
        width > (field->base ? MAX_TEXT_WIDTH : MAX_BINARY_WIDTH))
        return false;
    if (relative && start == subject->length && op->code != OP_BYTE_JUMP)
        return false;

    uint32_t at = (uint32_t)start, end = (uint32_t)(start + width);
    if (field->base)
        return read_text_number(subject->at, at, width ? end : subject->length, field->base, reading);
    reading->value = 0;
    reading->end = end;
    for (uint32_t i = 0; i < width; i++)
        reading->value =
            reading->value << 8 | subject->at[op->flags & OP_LITTLE_ENDIAN ? end - 1 - i : at + i];
    return true;
}

/* The bits under the mask, moved down past the mask's trailing zeros. */
PORTABLE uint64_t apply_bitmask(uint64_t value, uint32_t mask)
{
    if (mask == 0)
        return value;
    for (value &= mask; !(mask & 1); mask >>= 1)
        value >>= 1;
    return value;
}

PORTABLE uint64_t round_up_to(uint64_t value, uint32_t multiple)
{
    return multiple > 1 && value % multiple ? value + multiple - value % multiple : value;
}

PORTABLE bool byte_test_holds(uint8_t operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case TEST_LT:
        return left < right;
    case TEST_LE:
        return left <= right;
    case TEST_EQ:
        return left == right;
    case TEST_GE:
        return left >= right;
    case TEST_GT:
        return left > right;
    case TEST_AND:
        return (left & right) != 0;
    default:
        return (left ^ right) != 0;
    }
}

PORTABLE uint64_t byte_math_result(uint8_t operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case MATH_ADD:
        return left + right;
    case MATH_SUBTRACT:
        return left - right;
    case MATH_MULTIPLY:
        return left * right;
    case MATH_DIVIDE:
        return left / right;
    case MATH_LEFT:
        return right < 64 ? left << right : 0;
    default:
        return right < 64 ? left >> right : 0;
    }
}

/* A jump to before the subject lands on its first byte. */
PORTABLE TryResult byte_jump(const Op *op, const Subject *subject, NumberRead reading, OpPlace *place)
{
    uint64_t length = apply_bitmask(reading.value, op->byte.field.bitmask) * op->byte.multiplier;
    length = round_up_to(length, op->flags & OP_ALIGN ? 4 : 1);
    uint32_t origin = op->flags & OP_FROM_BEGINNING ? 0
                      : op->flags & OP_FROM_END     ? subject->length
                                                    : reading.end;
    int64_t target = (int64_t)(origin + length + (uint64_t)(int64_t)op->byte.post_offset);
    if (target > subject->length)
        return TRY_FAILED;
    place->cursor = target > 0 ? (uint32_t)target : 0;
    return TRY_PASSED;
}

PORTABLE TryResult step_byte_op(Machine *machine, const Op *op, const Subject *subject, OpPlace *place)
{
    const ByteOp *byte = &op->byte;
    NumberRead reading;
    if (!read_field(machine, op, subject, place->cursor, &reading))
        return TRY_FAILED;
    if (op->code == OP_BYTE_JUMP)
        return byte_jump(op, subject, reading, place);

    uint64_t right = byte->value_variable ? machine->variables[byte->value_variable] : byte->value;
    uint32_t mask = byte->field.bitmask;
    if (op->code == OP_BYTE_TEST)
        return step_if(byte_test_holds(byte->operation, apply_bitmask(reading.value, mask), right) !=
                       op_is_negated(op));
    if (op->code == OP_BYTE_MATH && byte->operation == MATH_DIVIDE && right == 0)
        return TRY_FAILED;
    machine->variables[byte->result] =
        op->code == OP_BYTE_MATH
            ? apply_bitmask(byte_math_result(byte->operation, reading.value, right), mask)
            : round_up_to(apply_bitmask(reading.value, mask) * byte->multiplier, byte->alignment);
    place->cursor = reading.end;
    return TRY_PASSED;
}
