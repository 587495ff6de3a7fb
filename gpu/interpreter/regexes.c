#include "gpu/interpreter/regexes.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/*
 * For a regex that has no machine code. PCRE2's own limit is 20 GB, and a runner keeps what it has once
 * taken. Machine code has 32 KiB of stack instead, as in Suricata.
 */
enum { HEAP_LIMIT_KIB = 16 << 10 };

typedef struct {
    gsize once;
    pcre2_code *code; /* NULL if it does not compile */
    bool is_native;   /* it can take the JIT's fast path, which checks nothing */
} Compiled;

struct Regexes {
    const Program *program;
    pcre2_match_context *limits;
    Compiled compiled[];
};

struct RegexRunner {
    Regexes *regexes;
    pcre2_match_data *data;
};

Regexes *regexes_new(const Program *program, const MatcherSettings *settings)
{
    Regexes *regexes = g_malloc0(sizeof *regexes + program->tables[TABLE_REGEXES].count * sizeof(Compiled));
    regexes->program = program;
    regexes->limits = pcre2_match_context_create(NULL);
    if (!regexes->limits)
        g_error("out of memory for regular expressions");
    pcre2_set_heap_limit(regexes->limits, HEAP_LIMIT_KIB);
    if (settings->pcre_match_limit)
        pcre2_set_match_limit(regexes->limits, settings->pcre_match_limit);
    if (settings->pcre_depth_limit)
        pcre2_set_depth_limit(regexes->limits, settings->pcre_depth_limit);
    return regexes;
}

void regexes_free(Regexes *regexes)
{
    for (uint32_t i = 0; i < regexes->program->tables[TABLE_REGEXES].count; i++)
        pcre2_code_free(regexes->compiled[i].code);
    pcre2_match_context_free(regexes->limits);
    g_free(regexes);
}

RegexRunner *regex_runner_new(Regexes *regexes)
{
    RegexRunner *runner = g_new(RegexRunner, 1);
    *runner = (RegexRunner){ regexes, pcre2_match_data_create(2, NULL) };
    if (!runner->data)
        g_error("out of memory for regular expressions");
    return runner;
}

void regex_runner_free(RegexRunner *runner)
{
    pcre2_match_data_free(runner->data);
    g_free(runner);
}

/* Whether `rest` begins with a quantifier such as `{,5}`. */
static bool lacks_lower_bound(Bytes rest)
{
    if (!bytes_start_with(rest, BYTES("{,")))
        return false;
    size_t end = 2;
    while (end < rest.length && g_ascii_isdigit(rest.at[end]))
        end++;
    return end > 2 && end < rest.length && rest.at[end] == '}';
}

/* The length of `rest` up to and with `closer`, or all of it. */
static size_t length_through(Bytes rest, Bytes closer)
{
    const uint8_t *found = memmem(rest.at, rest.length, closer.at, closer.length);
    return found ? (size_t)(found - rest.at) + closer.length : rest.length;
}

/* How much of `rest` is an escape, a quotation, a comment, a class's start or a POSIX name; else 1. */
static size_t item_length(Bytes rest, bool in_class)
{
    if (bytes_start_with(rest, BYTES("\\Q")))
        return length_through(rest, BYTES("\\E"));
    if (rest.at[0] == '\\')
        return bytes_start_with(rest, BYTES("\\c")) ? 3 : 2;
    if (in_class) {
        Bytes name =
            bytes_head(rest, bytes_start_with(rest, BYTES("[:")) ? length_through(rest, BYTES("]")) : 0);
        return name.length > 3 && name.at[name.length - 2] == ':' ? name.length : 1;
    }
    if (bytes_start_with(rest, BYTES("(?#")))
        return length_through(rest, BYTES(")"));
    return bytes_start_with(rest, BYTES("[^]")) ? 3 : bytes_start_with(rest, BYTES("[]")) ? 2 : 1;
}

GString *regex_with_lower_bounds(Bytes pattern)
{
    GString *text = g_string_sized_new(pattern.length + 1);
    for (bool in_class = false; pattern.length > 0;) {
        Bytes item = bytes_head(pattern, item_length(pattern, in_class));
        g_string_append_len(text, (const char *)item.at, (gssize)item.length);
        if (!in_class && lacks_lower_bound(pattern))
            g_string_append_c(text, '0');
        in_class = in_class ? item.at[0] != ']' : item.at[0] == '[';
        pattern = bytes_after(pattern, item.length);
    }
    return text;
}

static void compile(const Program *program, const Regex *regex, Compiled *compiled)
{
    int error;
    PCRE2_SIZE error_offset;
    g_autoptr(GString) pattern = regex_with_lower_bounds(
        (Bytes){ program_bytes(program) + regex->pattern.first, regex->pattern.count });
    compiled->code =
        pcre2_compile((PCRE2_SPTR)pattern->str, pattern->len, regex->options, &error, &error_offset, NULL);
    bool has_machine_code = compiled->code && pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE) == 0;
    /* Only pcre2_match() heeds the settings that a pattern can begin with: (*NO_JIT), (*UTF), (*NOTEMPTY). */
    compiled->is_native = has_machine_code && !g_str_has_prefix(pattern->str, "(*");
}

static const Compiled *compiled_regex(Regexes *regexes, uint32_t regex)
{
    Compiled *compiled = &regexes->compiled[regex];
    if (g_once_init_enter(&compiled->once)) {
        compile(regexes->program, &program_regexes(regexes->program)[regex], compiled);
        g_once_init_leave(&compiled->once, 1);
    }
    return compiled;
}

static Bytes captured(Bytes text, const PCRE2_SIZE bounds[2])
{
    if (bounds[0] == PCRE2_UNSET)
        return (Bytes){ 0 };
    return (Bytes){ text.at + MIN(bounds[0], bounds[1]), bounds[1] - MIN(bounds[0], bounds[1]) };
}

RegexResult regex_run(RegexRunner *runner, uint32_t regex, Bytes text, size_t from)
{
    const Compiled *compiled = compiled_regex(runner->regexes, regex);
    if (!compiled->code)
        return (RegexResult){ REGEX_GAVE_UP };
    if (from > text.length)
        return (RegexResult){ REGEX_NO_MATCH };

    int groups = (compiled->is_native ? pcre2_jit_match : pcre2_match)(
        compiled->code, text.at, text.length, from, 0, runner->data, runner->regexes->limits);
    if (groups < 0)
        return (RegexResult){ groups == PCRE2_ERROR_NOMATCH ? REGEX_NO_MATCH : REGEX_GAVE_UP };
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(runner->data);
    return (RegexResult){ REGEX_MATCH, captured(text, bounds),
                          groups == 1 ? (Bytes){ 0 } : captured(text, bounds + 2) };
}
