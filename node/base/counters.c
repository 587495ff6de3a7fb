#include "node/base/counters.h"

#define AS_INFO(id, kind, name, meaning) { COUNTER_##kind, name, meaning },

const CounterInfo *counter_info(Counter counter)
{
    static const CounterInfo rows[] = { COUNTERS(AS_INFO) };
    return &rows[counter];
}

void counters_add(Counters *sum, const Counters *part)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        counters_raise(sum, counter, __atomic_load_n(&part->of[counter], __ATOMIC_RELAXED));
}
