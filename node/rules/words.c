#include "node/rules/words.h"

#include <string.h>

static char *skip_blanks(char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

char *trim_until(char *text, char *end)
{
    while (end > text && g_ascii_isspace(end[-1]))
        end--;
    *end = '\0';
    return skip_blanks(text);
}

char *trim(char *text)
{
    return text ? trim_until(text, text + strlen(text)) : NULL;
}

char *next_item(char **rest, const char *separators)
{
    char *item = *rest;
    if (!item)
        return NULL;
    char *end = item + strcspn(item, separators);
    *rest = *end ? end + 1 : NULL;
    return trim_until(item, end);
}

char *next_word(char **rest)
{
    if (!*rest)
        return NULL;
    char *word = skip_blanks(*rest), *end = word;
    while (*end && !g_ascii_isspace(*end))
        end++;
    *rest = skip_blanks(end);
    *end = '\0';
    return *word ? word : NULL;
}

bool skip_prefix(char **text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!*text || strncmp(*text, prefix, length) != 0)
        return false;
    *text = skip_blanks(*text + length);
    return true;
}

bool is_word(const char *word, const char *expected)
{
    /* The first letter nearly always decides. */
    return word && (*word | 0x20) == (*expected | 0x20) && g_ascii_strcasecmp(word, expected) == 0;
}

bool parse_name(const char *word, const Name *names, uint32_t *value)
{
    for (; names->name; names++)
        if (is_word(word, names->name)) {
            *value = names->value;
            return true;
        }
    return false;
}

/* Returns what follows the number, or NULL if there is none or it overflows. */
static const char *scan_number(const char *at, unsigned base, uint64_t *value)
{
    if ((base == 0 || base == 16) && at[0] == '0' && (at[1] | 0x20) == 'x') {
        at += 2;
        base = 16;
    } else if (base == 0) {
        base = at[0] == '0' ? 8 : 10;
    }
    const char *start = at;
    *value = 0;
    for (unsigned digit; (digit = g_ascii_xdigit_value(*at)) < base; at++)
        if (__builtin_mul_overflow(*value, base, value) || __builtin_add_overflow(*value, digit, value))
            return NULL;
    return at > start ? at : NULL;
}

bool parse_u64(const char *word, unsigned base, uint64_t max, uint64_t *value)
{
    const char *end = word ? scan_number(word + (*word == '+'), base, value) : NULL;
    return end && !*end && *value <= max;
}

bool parse_u32(const char *word, unsigned base, uint32_t max, uint32_t *value)
{
    uint64_t wide;
    if (!parse_u64(word, base, max, &wide))
        return false;
    *value = (uint32_t)wide;
    return true;
}

bool parse_i32(const char *word, int32_t min, int32_t max, int32_t *value)
{
    bool negative = word && *word == '-';
    uint64_t magnitude;
    if (!parse_u64(negative ? word + 1 : word, 0, UINT32_MAX, &magnitude))
        return false;
    int64_t number = negative ? -(int64_t)magnitude : (int64_t)magnitude;
    *value = (int32_t)number;
    return number >= min && number <= max;
}

bool read_quantity(const char *word, uint64_t *value)
{
    static const Name units[] = {
        { "", 1 },          { "kb", 1 << 10 }, { "kib", 1 << 10 }, { "mb", 1 << 20 },
        { "mib", 1 << 20 }, { "gb", 1 << 30 }, { "gib", 1 << 30 }, { NULL },
    };
    const char *unit = word ? scan_number(word, g_str_has_prefix(word, "0x") ? 16 : 10, value) : NULL;
    uint32_t factor;
    return unit && parse_name(unit + strspn(unit, " \t"), units, &factor) &&
           !__builtin_mul_overflow(*value, factor, value);
}

static bool read_bounded(char *text, NumberReader *read, uint64_t max, uint64_t *value)
{
    return text && read(trim(text), value) && *value <= max;
}

static bool parse_masked(char *text, NumberReader *read, uint64_t max, Comparison *comparison)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return false;
    bool negated = equals[-1] == '!';
    equals[-negated] = '\0';
    uint64_t mask, bits;
    if (!read_bounded(text, read, max, &mask) || !read_bounded(equals + 1, read, max, &bits))
        return false;
    comparison_assign(comparison, comparison_of_bits(mask, bits, negated));
    return true;
}

/* A bound that no number passes, or that every number does, is a mistake. */
static bool parse_bound(char *text, NumberReader *read, uint64_t max, Comparison *comparison)
{
    bool below = *text++ == '<';
    bool inclusive = skip_prefix(&text, "=");
    uint64_t bound;
    if (!read_bounded(text, read, max, &bound) || bound == (below == inclusive ? max : 0))
        return false;
    comparison_assign(comparison, below ? comparison_within(0, bound - !inclusive, false)
                                        : comparison_within(bound + !inclusive, UINT64_MAX, false));
    return true;
}

static bool parse_range(char *text, NumberReader *read, uint64_t max, bool negated, Comparison *comparison)
{
    char *separator = strstr(text, "<>") ? strstr(text, "<>") : strchr(text, '-');
    if (!separator)
        return false;
    char *second = separator + (*separator == '<' ? 2 : 1);
    *separator = '\0';
    uint64_t low, high;
    if (!read_bounded(text, read, max, &low) || !read_bounded(second, read, max, &high) || low >= high ||
        high - low == 1)
        return false;
    comparison_assign(comparison, comparison_within(low + 1, high - 1, negated));
    return true;
}

bool parse_comparison(char *text, NumberReader *read, uint64_t max, Comparison *comparison)
{
    if (!text)
        return false;
    if (skip_prefix(&text, "&"))
        return parse_masked(text, read, max, comparison);
    if (*text == '<' || *text == '>')
        return parse_bound(text, read, max, comparison);

    bool negated = skip_prefix(&text, "!");
    bool exact = skip_prefix(&text, "=");
    uint64_t value;
    if (!read_bounded(text, read, max, &value))
        return !exact && parse_range(text, read, max, negated, comparison);
    comparison_assign(comparison, comparison_within(value, value, negated));
    return true;
}
