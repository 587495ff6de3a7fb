#include "node/rules/keywords.h"

#include <string.h>

#include "node/base/spelling.h"
#include "node/rules/keyword_table.h"

enum { MAX_EDITS = 3 };

/* Made once, and kept for the life of the process. */
typedef struct {
    GArray *spellings; /* of Spelling, the supported ones first */
    GHashTable *by_name;
    const Keyword *by_pcre_flag[UINT8_MAX + 1];
} Index;

static void add_spelling(Index *index, const char *name, const Keyword *keyword, bool is_modifier)
{
    Spelling spelling = { name, keyword, is_modifier };
    if (name)
        g_array_append_val(index->spellings, spelling);
}

static void *make_index(G_GNUC_UNUSED void *unused)
{
    Index *index = g_new0(Index, 1);
    index->spellings = g_array_new(FALSE, FALSE, sizeof(Spelling));
    for (const KeywordGroup *group = keyword_groups; group->title; group++)
        for (const Keyword *keyword = group->keywords; keyword->name; keyword++) {
            add_spelling(index, keyword->name, keyword, false);
            add_spelling(index, keyword->alias, keyword, false);
            add_spelling(index, keyword->modifier, keyword, true);
            if (keyword->pcre_flag)
                index->by_pcre_flag[(uint8_t)keyword->pcre_flag] = keyword;
        }
    for (const char *const *name = unsupported_keywords; *name; name++)
        add_spelling(index, *name, NULL, false);

    index->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < index->spellings->len; i++) {
        Spelling *spelling = &g_array_index(index->spellings, Spelling, i);
        if (!g_hash_table_insert(index->by_name, (char *)spelling->name, spelling))
            g_error("keyword_table.c names %s twice", spelling->name);
    }
    return index;
}

static const Index *the_index(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, make_index, NULL);
}

const Spelling *keyword_find(const char *name)
{
    return g_hash_table_lookup(the_index()->by_name, name);
}

const Keyword *keyword_of_pcre_flag(char flag)
{
    return the_index()->by_pcre_flag[(uint8_t)flag];
}

const char *keyword_nearest(const char *name)
{
    size_t length = strlen(name);
    const GArray *spellings = the_index()->spellings;
    const char *nearest = NULL;
    unsigned least = MIN(length / 3, MAX_EDITS) + 1;
    for (unsigned i = 0; i < spellings->len; i++) {
        const char *known = g_array_index(spellings, Spelling, i).name;
        unsigned distance = spelling_distance(name, known, least);
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    return nearest;
}

void keywords_print(GString *out)
{
    for (const KeywordGroup *group = keyword_groups; group->title; group++) {
        g_string_append_printf(out, "%s%s\n", group == keyword_groups ? "" : "\n", group->title);
        for (const Keyword *keyword = group->keywords; keyword->name; keyword++) {
            g_string_append_printf(out, "  %-25s %s", keyword->name, keyword->summary);
            if (keyword->alias || keyword->modifier)
                g_string_append_printf(out, " (also %s)",
                                       keyword->alias ? keyword->alias : keyword->modifier);
            g_string_append_c(out, '\n');
        }
    }
}

static void append_row(GString *out, const Keyword *keyword)
{
    g_autoptr(GString) syntax = g_string_new(keyword->syntax);
    g_string_replace(syntax, "|", "\\|", 0);
    g_string_append_printf(out, "| `%s` | ", keyword->name);
    if (keyword->syntax)
        g_string_append_printf(out, "%s`%s` ", keyword->traits & KEYWORD_OPTIONAL ? "none, or " : "",
                               syntax->str);
    g_string_append_printf(out, "| %s.", keyword->summary);
    if (keyword->traits & KEYWORD_MANY)
        g_string_append(out, " Many values.");
    if (keyword->alias)
        g_string_append_printf(out, " Also `%s`.", keyword->alias);
    if (keyword->modifier)
        g_string_append_printf(out, " After a content `%s`, and in a `pcre` the flag `%c`.",
                               keyword->modifier, keyword->pcre_flag);
    g_string_append(out, " |\n");
}

static void append_unsupported(GString *out)
{
    enum { WIDTH = 110 };
    size_t line_start = out->len;
    for (const char *const *name = unsupported_keywords; *name; name++) {
        if (out->len - line_start + strlen(*name) + 4 > WIDTH)
            line_start = g_string_append_c(out, '\n')->len;
        g_string_append_printf(out, "%s`%s`%s", out->len > line_start ? " " : "", *name,
                               name[1] ? "," : ".\n");
    }
}

void keywords_markdown(GString *out)
{
    g_string_append(
        out,
        "# Keywords\n\n"
        "This page is made from the table that the parser uses, in `node/rules/keyword_table.c`.\n"
        "`picket --list-keywords` prints a short form, and [rules.md](rules.md) describes rule files.\n\n"
        "Keywords mean what they do in Suricata 8, and their names ignore letter case.\n\n"
        "- A `COMPARISON` is `N`, `!N`, `<N`, `<=N`, `>N`, `>=N`, `&MASK=N`, or a range `A-B` or `A<>B` that "
        "leaves\n"
        "  out both ends. A number may be hexadecimal (`0x1f`) or have a unit (`2kb`, `1MiB`).\n"
        "- `VAR` is a name that an earlier `byte_extract` or `byte_math` sets.\n"
        "- Where a buffer has *many values*, each use of its keyword may match another of them.\n");
    for (const KeywordGroup *group = keyword_groups; group->title; group++) {
        g_string_append_printf(out, "\n## %s\n\n| Keyword | Value | Meaning |\n|---|---|---|\n",
                               group->title);
        for (const Keyword *keyword = group->keywords; keyword->name; keyword++)
            append_row(out, keyword);
    }
    g_string_append(out, "\n## Unsupported\n\n"
                         "Suricata 8 has these keywords too. A rule with one is skipped, with one warning "
                         "for each keyword.\n\n");
    append_unsupported(out);
}
