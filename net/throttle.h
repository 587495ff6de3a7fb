/* Holds several links together to one rate. Safe from any thread. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The most to send at once, which is one TLS record. */
enum { THROTTLE_SLICE = 16 << 10 };

typedef struct {
    uint64_t bytes_per_second;
    _Atomic int64_t paid_off_ns; /* when all that was sent so far would have left at that rate */
} Throttle;

/* How long to wait before more is sent; 0 for not at all. */
unsigned throttle_delay_ms(const Throttle *throttle, int64_t now_us);
void throttle_charge(Throttle *throttle, size_t bytes, int64_t now_us);
