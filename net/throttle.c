#include "net/throttle.h"

#include <glib.h>

/* A sender that was woken late may make up for so much time. */
enum { BURST_NS = 50 * 1000 * 1000 };

unsigned throttle_delay_ms(const Throttle *throttle, int64_t now_us)
{
    int64_t ahead_ns = throttle->paid_off_ns - now_us * 1000;
    return ahead_ns > 0 ? (unsigned)(ahead_ns / 1000000 + 1) : 0;
}

void throttle_charge(Throttle *throttle, size_t bytes, int64_t now_us)
{
    int64_t cost_ns = (int64_t)(bytes * UINT64_C(1000000000) / throttle->bytes_per_second);
    int64_t before = throttle->paid_off_ns;
    while (!atomic_compare_exchange_weak(&throttle->paid_off_ns, &before,
                                         MAX(before, now_us * 1000 - BURST_NS) + cost_ns))
        ;
}
