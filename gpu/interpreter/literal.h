/* A content as the interpreter searches for it. */
#pragma once

#include "gpu/base/words.h"

#define SEARCH_NONE UINT32_MAX

typedef struct {
    const uint8_t *bytes; /* in lower case with `nocase` */
    uint32_t length;      /* at least 1 */
    bool nocase;
} Literal;

/* The bit that may differ between `byte` of the literal and the text. */
PORTABLE uint8_t literal_case_bit(Literal literal, uint8_t byte)
{
    return literal.nocase && byte >= 'a' && byte <= 'z' ? 0x20 : 0;
}

PORTABLE bool literal_is_at(Literal literal, const uint8_t *text)
{
    for (uint32_t i = 0; i < literal.length; i++)
        if ((text[i] | literal_case_bit(literal, literal.bytes[i])) != literal.bytes[i])
            return false;
    return true;
}
