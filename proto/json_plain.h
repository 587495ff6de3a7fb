/* The bytes that are written as they are in a JSON string: printable ASCII, but for `"` and `\`. */
#pragma once

#include <endian.h>

#include "proto/bytes.h"

/* How many of them `bytes` begins with. */
static inline size_t json_plain_length(Bytes bytes)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    size_t length = 0;
    /* Each term sets the top bit of the first byte of its kind, and of none before that. */
    for (uint64_t word; length + sizeof word <= bytes.length; length += sizeof word) {
        memcpy(&word, bytes.at + length, sizeof word);
        word = le64toh(word);
        uint64_t control = word - ones * ' ', quote = (word ^ ones * '"') - ones;
        uint64_t special =
            (word | (word + ones) | control | quote | ((word ^ ones * '\\') - ones)) & ones * 0x80;
        if (special)
            return length + (size_t)__builtin_ctzll(special) / 8;
    }
    while (length < bytes.length && bytes.at[length] >= ' ' && bytes.at[length] < 0x7f &&
           bytes.at[length] != '"' && bytes.at[length] != '\\')
        length++;
    return length;
}
