/* An IPv4 or IPv6 address in network byte order. The family is kept beside it. */
#pragma once

#include "proto/portable.h"

/* An IPv4 address fills words[0], and the rest is zero. */
typedef union {
    uint8_t bytes[16];
    uint32_t words[4];
} Address;

PORTABLE bool address_equal(const Address *a, const Address *b)
{
    return ((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) | (a->words[2] ^ b->words[2]) |
            (a->words[3] ^ b->words[3])) == 0;
}
