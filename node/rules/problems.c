#include "node/rules/problems.h"

enum { MAX_MESSAGE_LENGTH = 600, SIDS_NAMED = 5 };

static void problem_clear(void *problem)
{
    g_free(((Problem *)problem)->message);
}

GArray *problems_new(void)
{
    GArray *problems = g_array_new(FALSE, FALSE, sizeof(Problem));
    g_array_set_clear_func(problems, problem_clear);
    return problems;
}

static void append_escaped(GString *out, const char *text)
{
    while (*text && out->len < MAX_MESSAGE_LENGTH) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (uint8_t)*text++);
        }
    }
    if (*text)
        g_string_append(out, "...");
}

void problems_add(GArray *problems, ProblemKind kind, SourcePlace place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    GString *message = g_string_new(NULL);
    g_string_printf(message, "%s:%u: ", place.file, place.line);
    if (place.sid)
        g_string_append_printf(message, "sid %u: ", place.sid);
    append_escaped(message, cause);
    Problem problem = { .kind = kind, .message = g_string_free(message, FALSE) };
    g_array_append_val(problems, problem);
}

const char *lookalike_advice(Bytes text)
{
    static const struct {
        const char *character, *advice;
    } lookalikes[] = {
        { "\u201c", "curly quotes; write straight ones (\")" },
        { "\u201d", "curly quotes; write straight ones (\")" },
        { "\u201e", "curly quotes; write straight ones (\")" },
        { "\u2018", "curly quotes; write straight ones (\")" },
        { "\u00a0", "a no-break space; write a plain one" },
        { "\u2013", "a long dash; write a hyphen" },
        { "\u2014", "a long dash; write a hyphen" },
        { "\u2192", "an arrow sign; write ->" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lookalikes); i++)
        if (memmem(text.at, text.length, lookalikes[i].character, strlen(lookalikes[i].character)))
            return lookalikes[i].advice;
    return NULL;
}

void problems_add_malformed(GArray *problems, SourcePlace place, Bytes line, const char *cause)
{
    const char *advice = lookalike_advice(line);
    problems_add(problems, PROBLEM_INVALID, place, "%s%s%s", cause, advice ? "; the line has " : "",
                 advice ? advice : "");
}

typedef struct {
    ProblemKind kind;
    SourcePlace first;
    char *cause;
    uint32_t others;
    uint32_t sids[SIDS_NAMED];
} Subject;

struct ProblemTally {
    GHashTable *by_name;
    GPtrArray *subjects;
};

static void subject_free(void *subject)
{
    g_free(((Subject *)subject)->cause);
    g_free(subject);
}

ProblemTally *problem_tally_new(void)
{
    ProblemTally *tally = g_new(ProblemTally, 1);
    tally->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tally->subjects = g_ptr_array_new_with_free_func(subject_free);
    return tally;
}

void problem_tally_add(ProblemTally *tally, const char *subject, ProblemKind kind, SourcePlace place,
                       const char *cause)
{
    Subject *known = g_hash_table_lookup(tally->by_name, subject);
    if (known) {
        if (known->others < SIDS_NAMED)
            known->sids[known->others] = place.sid;
        known->others++;
        return;
    }
    known = g_new(Subject, 1);
    *known = (Subject){ .kind = kind, .first = place, .cause = g_strdup(cause) };
    g_ptr_array_add(tally->subjects, known);
    g_hash_table_insert(tally->by_name, g_strdup(subject), known);
}

void problem_tally_report(const ProblemTally *tally, GArray *problems)
{
    g_autoptr(GString) others = g_string_new(NULL);
    for (unsigned i = 0; i < tally->subjects->len; i++) {
        const Subject *subject = tally->subjects->pdata[i];
        g_string_truncate(others, 0);
        for (unsigned n = 0; n < MIN(subject->others, SIDS_NAMED); n++)
            g_string_append_printf(others, "%s%u", n == 0 ? "; likewise sid " : ", ", subject->sids[n]);
        if (subject->others > SIDS_NAMED)
            g_string_append_printf(others, " and %u more", subject->others - SIDS_NAMED);
        problems_add(problems, subject->kind, subject->first, "%s%s", subject->cause, others->str);
    }
}

void problem_tally_free(ProblemTally *tally)
{
    g_hash_table_unref(tally->by_name);
    g_ptr_array_unref(tally->subjects);
    g_free(tally);
}
