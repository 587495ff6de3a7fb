#include "proto/work.h"

const Field credit_schema[] = {
    FIELD(1, NUMBER, CreditMessage, credits),
    FIELD(2, NUMBER, CreditMessage, dialect),
    FIELD(3, NUMBER, CreditMessage, threads),
    FIELD(4, NUMBER, CreditMessage, gpus),
    { 0 },
};

const Field bind_schema[] = {
    FIELD(1, NUMBER, BindMessage, matcher_version),
    FIELD(2, FIXED, BindMessage, source),
    FIELD(3, FIXED, BindMessage, digest),
    FIELD(4, BYTES, BindMessage, terms),
    { 0 },
};

const Field terms_schema[] = {
    FIELD(1, BYTES, Terms, address_groups),      FIELD(2, BYTES, Terms, port_groups),
    FIELD(3, NUMBER, Terms, disabled_protocols), FIELD(4, NUMBER, Terms, pcre_match_limit),
    FIELD(5, NUMBER, Terms, pcre_depth_limit),   { 0 },
};

/* A report is big-endian words: one for each limit, then a unit and a rule for each match. */
GBytes *report_encode(const Report *report)
{
    size_t size = (LIMIT_COUNT + 2 * (size_t)report->count) * sizeof(uint32_t);
    uint32_t *words = g_malloc(size), *word = words;
    for (int i = 0; i < LIMIT_COUNT; i++)
        *word++ = GUINT32_TO_BE(report->limits[i]);
    for (uint32_t i = 0; i < report->count; i++) {
        *word++ = GUINT32_TO_BE(report->matches[i].unit);
        *word++ = GUINT32_TO_BE(report->matches[i].rule);
    }
    return g_bytes_new_take(words, size);
}

const char *report_decode(Bytes body, const Program *program, const BatchHeader *batch, Report *report)
{
    Cursor cursor = cursor_over(body);
    for (int i = 0; i < LIMIT_COUNT; i++)
        report->limits[i] = cursor_be(&cursor, 4);
    if (cursor.overrun || cursor.left % 8 != 0)
        return "it is cut short";

    for (uint64_t least = 0; cursor.left > 0;) {
        uint64_t pair = cursor_be(&cursor, 8);
        uint32_t unit = pair >> 32, rule = (uint32_t)pair;
        if (unit >= batch->unit_count)
            return "it names a unit that the batch does not have";
        if (rule >= program_rule_count(program) || program_rules(program)[rule].sections.count == 0)
            return "it names a rule that the matcher does not have";
        if (pair < least)
            return "its matches are out of order";
        least = pair + 1;
        report_add(report, unit, rule);
    }
    return NULL;
}
