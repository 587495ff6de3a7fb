/* A test on an unsigned number. Every numeric keyword compiles to one. */
#pragma once

#include "proto/portable.h"

/*
 * Holds if `value & mask` is within [low, high], or outside it when `inverted`. With low > high none is
 * within.
 */
typedef struct {
    uint64_t low, high, mask;
    bool inverted;
} Comparison;

PORTABLE bool comparison_holds(const Comparison *comparison, uint64_t value)
{
    value &= comparison->mask;
    return (value >= comparison->low && value <= comparison->high) != comparison->inverted;
}
