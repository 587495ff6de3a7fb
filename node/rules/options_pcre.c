/* The keywords that take a regular expression. It is compiled here only to learn that it is valid. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "gpu/interpreter/regexes.h"
#include "node/rules/options.h"

/* Returns 0 or PCRE2's error code. The optimisations are left out: they take time and find no error. */
static int try_regex(const char *regex, uint32_t options, size_t *offset, uint32_t *captures)
{
    int error;
    g_autoptr(GString) pattern = regex_with_lower_bounds(bytes_of_text(regex));
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern->str, pattern->len,
                      options | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE, &error, offset, NULL);
    if (!code)
        return error;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, captures);
    pcre2_code_free(code);
    return 0;
}

/* As in Suricata, groups capture only if the regex turns out to refer to one by number. */
static bool check_regex(Draft *draft, const char *regex, uint32_t *options, uint32_t *captures)
{
    size_t offset;
    int error = try_regex(regex, *options, &offset, captures);
    if (error == PCRE2_ERROR_BAD_SUBPATTERN_REFERENCE && *options & PCRE2_NO_AUTO_CAPTURE) {
        *options &= ~PCRE2_NO_AUTO_CAPTURE;
        error = try_regex(regex, *options, &offset, captures);
    }
    if (!error)
        return true;
    if (error == PCRE2_ERROR_HEAP_FAILED)
        g_error("out of memory for regular expressions");
    /* PCRE2 has these from 10.43 on. */
    if (error == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH)
        return draft_lack(draft, "lookbehind", "a lookbehind of varying length");
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(error, message, sizeof message);
    return draft_refuse(draft, "%s, at character %zu of the regex", (const char *)message, offset);
}

typedef struct {
    uint32_t options;
    bool relative, raw;
    const Keyword *buffer;
} Flags;

static bool parse_flags(Draft *draft, const char *letters, Flags *flags)
{
    static const uint32_t options[128] = {
        ['i'] = PCRE2_CASELESS, ['m'] = PCRE2_MULTILINE,      ['s'] = PCRE2_DOTALL,   ['x'] = PCRE2_EXTENDED,
        ['A'] = PCRE2_ANCHORED, ['E'] = PCRE2_DOLLAR_ENDONLY, ['G'] = PCRE2_UNGREEDY,
    };
    for (; *letters; letters++) {
        uint32_t option = (uint8_t)*letters < G_N_ELEMENTS(options) ? options[(uint8_t)*letters] : 0;
        flags->options |= option;
        flags->relative |= *letters == 'R';
        flags->raw |= *letters == 'B';
        /* O asks for the configured match limit, which every regex has. */
        if (option || strchr("RBO", *letters))
            continue;
        const Keyword *buffer = keyword_of_pcre_flag(*letters);
        if (!buffer)
            return draft_refuse(draft, "'%c' is not a flag", *letters);
        if (flags->buffer && flags->buffer != buffer)
            return draft_refuse(draft, "the flags name two buffers");
        flags->buffer = buffer;
    }
    return !(flags->raw && flags->buffer) ||
           draft_refuse(draft, "the flag B does not go with a buffer's flag");
}

/* Capitals after a backslash are classes such as \S, and the digits of \xNN may be capitals too. */
static bool has_literal_capital(const char *regex)
{
    for (; *regex; regex++)
        if (regex[0] == '\\' && regex[1])
            regex += regex[1] == 'x' && regex[2] && regex[3] ? 3 : 1;
        else if (g_ascii_isupper(*regex))
            return true;
    return false;
}

static unsigned section_for(Draft *draft, const char *regex, const Flags *flags)
{
    const Keyword *sticky = draft->parsed.sticky, *buffer = flags->buffer;
    if (!buffer || (sticky && sticky->buffer == buffer->buffer))
        return draft_current_section(draft);
    if (sticky)
        draft_refuse(draft, "the flag %c is for %s, but %s is set; write %s before the pcre instead",
                     buffer->pcre_flag, buffer->name, sticky->name, buffer->name);
    else if (buffer->buffer == BUF_HTTP_HOST && !(flags->options & PCRE2_CASELESS) &&
             has_literal_capital(regex))
        draft_refuse(draft, "%s has no capitals; write the regex in lower case", buffer->name);
    else if (draft_use_buffer(draft, buffer))
        return draft_shared_section(draft, buffer);
    return NO_SECTION;
}

/* Cuts off what follows the flags in "/REGEX/FLAGS, flow:NAME, pkt:NAME". Returns whether there was any. */
static bool cut_capture_names(char *value)
{
    for (char *slash = strchr(value, '/'); slash && (slash = strchr(slash + 1, '/'));) {
        char *comma = slash + 1;
        while (g_ascii_isalpha(*comma))
            comma++;
        char *name = comma + strspn(comma, " ");
        if (skip_prefix(&name, ",") &&
            (skip_prefix(&name, "flow:") || skip_prefix(&name, "pkt:") || skip_prefix(&name, "alert:"))) {
            *comma = '\0';
            return true;
        }
    }
    return false;
}

bool compile_pcre(Draft *draft, char *value)
{
    bool names_captures = cut_capture_names(value);
    char *regex = strchr(value, '/'), *letters = strrchr(value, '/');
    if (regex == letters)
        return false;
    regex++;
    *letters++ = '\0';
    if (names_captures)
        draft_warn(draft, "the rule matches as written, but its alerts do not show what the pcre captures");

    Flags flags = { .options = names_captures ? 0 : PCRE2_NO_AUTO_CAPTURE };
    uint32_t captures;
    if (!parse_flags(draft, letters, &flags) || !check_regex(draft, regex, &flags.options, &captures))
        return false;
    unsigned section = section_for(draft, regex, &flags);
    if (section == NO_SECTION)
        return false;
    if (flags.relative && !draft->parsed.sticky &&
        !draft_find_op(draft, draft->ops->len, section, 1 << OP_CONTENT | 1 << OP_PCRE))
        return draft_refuse(draft, "the flag R needs a content or pcre before it in the same buffer");

    DraftOp *op = draft_add_op(draft, section, OP_PCRE);
    op->op.flags |= flags.relative ? OP_RELATIVE : 0;
    op->pattern = (uint8_t *)regex;
    op->length = (uint32_t)strlen(regex);
    op->regex_options = flags.options;
    return true;
}

bool compile_pcrexform(Draft *draft, char *value)
{
    uint32_t options = 0, captures = 0;
    if (!check_regex(draft, value, &options, &captures) || !compile_transform(draft, NULL))
        return false;
    draft_transform(draft, draft->transforms->len - 1)->argument = bytes_of_text(value);
    return captures == 1 || draft_refuse(draft, "the regex must have exactly one capturing group");
}
