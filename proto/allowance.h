/*
 * Keeps another party from having something done too often, while a burst goes through. Each use costs a
 * stretch of time, which the clock pays off. It is handed its time, and starts zeroed.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t paid_off_ms;
} Allowance;

static inline bool allowance_remains(const Allowance *allowance, int64_t now_ms, int64_t most_debt_ms)
{
    return allowance->paid_off_ms - now_ms < most_debt_ms;
}

static inline void allowance_spend(Allowance *allowance, int64_t now_ms, int64_t cost_ms)
{
    allowance->paid_off_ms = MAX(allowance->paid_off_ms, now_ms) + cost_ms;
}
