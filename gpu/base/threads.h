/*
 * What lets a kernel's body be plain C that a CPU can run too. On a device each thread runs these once. On a
 * CPU they are loops over the threads, last first, so whatever outlives one of them lives in memory.
 */
#pragma once

#include <stdalign.h>
#include <string.h>

#include "proto/portable.h"

enum { WARP_LANES = 32 };

/* Sixteen bytes, from an address that is a multiple of 16. */
typedef struct {
    uint32_t words[4];
} Wide;

#ifdef __CUDA_ARCH__

/* Before a loop over an array that is to stay in registers. */
#define UNROLLED _Pragma("unroll")

/* Runs a statement on each thread of the block, and then waits for them all. */
#define EACH_THREAD(thread, count, statement) \
    do {                                      \
        const uint32_t thread = threadIdx.x;  \
        statement;                            \
        __syncthreads();                      \
    } while (0)

/* Sets `votes` to a bit for each lane of the warp in which the condition holds. */
#define WARP_VOTE(votes, lane, condition)               \
    do {                                                \
        const uint32_t lane = threadIdx.x % WARP_LANES; \
        (votes) = __ballot_sync(~0U, condition);        \
    } while (0)

#else

#define UNROLLED

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a statement */
#define EACH_THREAD(thread, count, statement)        \
    do {                                             \
        for (uint32_t thread = count; thread-- > 0;) \
            statement;                               \
    } while (0)

#define WARP_VOTE(votes, lane, condition)                   \
    do {                                                    \
        (votes) = 0;                                        \
        for (uint32_t lane = WARP_LANES; lane-- > 0;)       \
            (votes) |= (uint32_t)(bool)(condition) << lane; \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

PORTABLE Wide load_wide(const void *at)
{
#ifdef __CUDA_ARCH__
    uint4 loaded = __ldg((const uint4 *)at);
    Wide wide = { { loaded.x, loaded.y, loaded.z, loaded.w } };
#else
    assert((uintptr_t)at % sizeof(Wide) == 0);
    Wide wide;
    memcpy(&wide, at, sizeof wide);
#endif
    return wide;
}

PORTABLE void store_wide(void *at, Wide wide)
{
#ifdef __CUDA_ARCH__
    *(uint4 *)at = make_uint4(wide.words[0], wide.words[1], wide.words[2], wide.words[3]);
#else
    assert((uintptr_t)at % sizeof(Wide) == 0);
    memcpy(at, &wide, sizeof wide);
#endif
}

/* The four bytes that begin `skip` bytes into `low`, where `high` follows it. `skip` is below 4. */
PORTABLE uint32_t bytes_across(uint32_t low, uint32_t high, uint32_t skip)
{
#ifdef __CUDA_ARCH__
    return __funnelshift_r(low, high, 8 * skip);
#else
    return (uint32_t)(((uint64_t)high << 32 | low) >> 8 * skip);
#endif
}

/* Four of eight bytes, each chosen by one of the four lowest nibbles of `choices`, which are below 8. */
PORTABLE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t choices)
{
    uint32_t picked = 0;
#ifdef __CUDA_ARCH__
    picked = __byte_perm(low, high, choices);
#else
    for (uint32_t i = 0; i < 4; i++)
        picked |= (uint32_t)(((uint64_t)high << 32 | low) >> 8 * (choices >> 4 * i & 7) & 0xff) << 8 * i;
#endif
    return picked;
}

/* Returns the value before. Like those of CUDA, these two order no other access. */
PORTABLE uint32_t atomic_add(uint32_t *counter, uint32_t amount)
{
#ifdef __CUDA_ARCH__
    return atomicAdd(counter, amount);
#else
    return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

/* Fills a slot if it is zero, and returns what it held. */
PORTABLE uint64_t atomic_claim(uint64_t *slot, uint64_t value)
{
#ifdef __CUDA_ARCH__
    return atomicCAS((unsigned long long *)slot, 0, value);
#else
    uint64_t held = 0;
    __atomic_compare_exchange_n(slot, &held, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return held;
#endif
}

PORTABLE uint32_t count_bits(uint32_t bits)
{
#ifdef __CUDA_ARCH__
    return (uint32_t)__popc(bits);
#else
    return (uint32_t)__builtin_popcount(bits);
#endif
}

PORTABLE uint32_t least(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

PORTABLE uint32_t parts_of(uint32_t whole, uint32_t part)
{
    return (whole + part - 1) / part;
}
