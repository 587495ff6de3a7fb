/* The Internet checksum (RFC 1071). Sums are of words in host order, which gives the same verdict. */
#pragma once

#include "proto/bytes.h"

/* The sum of at most 64 KiB, not yet folded. Sums of runs that start at even offsets may be added. */
uint64_t checksum_add(Bytes bytes);

/* 0xffff if the sum covers a correct checksum. */
static inline uint16_t checksum_fold(uint64_t sum)
{
    sum = (sum >> 32) + (sum & UINT32_MAX);
    sum = (sum >> 16) + (sum & UINT16_MAX);
    sum = (sum >> 16) + (sum & UINT16_MAX);
    return (uint16_t)((sum >> 16) + sum);
}

/* The same sum for a header: a few whole words of 32 bits. */
static inline uint64_t checksum_add_words(const uint8_t *at, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, at + i, sizeof word);
        sum += word;
    }
    return sum;
}
