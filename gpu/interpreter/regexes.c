#include "gpu/interpreter/regexes.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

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

/* Suricata's PCRE2 reads `{,5}` as `{0,5}`, and one before 10.43 as plain text. So the 0 is written out. */
static GString *with_lower_bounds(Bytes pattern)
{
    GString *text = g_string_sized_new(pattern.length + 1);
    bool in_class = false, in_quote = false, escaped = false;
    for (size_t i = 0; i < pattern.length; i++) {
        char letter = (char)pattern.at[i];
        g_string_append_c(text, letter);
        if (escaped && (letter == 'Q' || letter == 'E'))
            in_quote = letter == 'Q';
        else if (!escaped && !in_quote && (letter == '[' || letter == ']'))
            in_class = letter == '[';
        else if (!escaped && !in_quote && !in_class && lacks_lower_bound(bytes_after(pattern, i)))
            g_string_append_c(text, '0');
        escaped = !escaped && letter == '\\';
    }
    return text;
}

static void compile(const Program *program, const Regex *regex, Compiled *compiled)
{
    int error;
    PCRE2_SIZE error_offset;
    g_autoptr(GString) pattern =
        with_lower_bounds((Bytes){ program_bytes(program) + regex->pattern.first, regex->pattern.count });
    compiled->code =
        pcre2_compile((PCRE2_SPTR)pattern->str, pattern->len, regex->options, &error, &error_offset, NULL);
    if (!compiled->code || pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE) != 0)
        return;

    /* A pattern can turn the JIT off, or ask for UTF, which traffic must then be checked to be. */
    size_t native_size = 0;
    uint32_t options = 0;
    pcre2_pattern_info(compiled->code, PCRE2_INFO_JITSIZE, &native_size);
    pcre2_pattern_info(compiled->code, PCRE2_INFO_ALLOPTIONS, &options);
    compiled->is_native = native_size > 0 && !(options & PCRE2_UTF);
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
