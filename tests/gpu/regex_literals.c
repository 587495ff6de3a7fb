/* The literals that are read from a regular expression, by example and against PCRE2 on seeded random input.
 */
#include "gpu/filter/regex_literals.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static const struct {
    const char *pattern, *literals;
    uint32_t options;
} examples[] = {
    { "^/gate\\.php\\?id=\\d+&key$", "/gate.php?id= &key" },
    { "abc?de*f{2,3}gh+i", "ab d gh i" },
    { "one(two|three)?four[)|\\]]five", "one four five" },
    { "(?i)ab(?=cd)ef(?P<n>x)(?P=n)\\x41\\r", "ab ef A\r" },
    { "ab[^]c]de", "ab de" },
    { "abc|def", "" },
    { "abc(*ACCEPT)def", "" },
    { "abc(?#comment)?", "" },
    { "(?x)a b c", "" },
    { "a b c", "", PCRE2_EXTENDED },
    { "abc\\Q(\\E|d", "" },
    { "abc[[:alpha:]def]", "" },
    { "abc\\x4", "" },
    { "(a)bc\\1", "" },
};

static void test_examples(void)
{
    g_autoptr(GStringChunk) store = g_string_chunk_new(64);
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autoptr(GArray) literals =
            regex_literals(bytes_of_text(examples[i].pattern), examples[i].options, store);
        g_autoptr(GString) listed = g_string_new(NULL);
        for (guint n = 0; n < literals->len; n++) {
            Bytes literal = g_array_index(literals, Bytes, n);
            g_string_append_printf(listed, "%s%.*s", n ? " " : "", (int)literal.length, literal.at);
        }
        g_assert_cmpstr(listed->str, ==, examples[i].literals);
    }
}

static char *random_join(GRand *random, const char *const *parts, size_t part_count, int most)
{
    GString *text = g_string_new(NULL);
    for (int left = g_rand_int_range(random, 1, most + 1); left > 0; left--)
        g_string_append(text, parts[g_rand_int_range(random, 0, (gint32)part_count)]);
    return g_string_free(text, false);
}

/* Returns how many literals it found in texts that match. */
static unsigned check_pattern(GRand *random, const pcre2_code *code, const GArray *literals)
{
    static const char *const parts[] = {
        "a", "a", "a", "b", "b", "b", "A", "]", "{", "}", "0", "(", "|", " "
    };
    pcre2_match_data *data = pcre2_match_data_create(1, NULL);
    unsigned found = 0;
    for (int round = 0; round < 40; round++) {
        g_autofree char *text = random_join(random, parts, G_N_ELEMENTS(parts), 6);
        g_autofree char *folded = g_ascii_strdown(text, -1);
        if (pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, data, NULL) < 0)
            continue;
        for (guint i = 0; i < literals->len; i++, found++) {
            Bytes literal = g_array_index(literals, Bytes, i);
            g_assert_nonnull(memmem(folded, strlen(folded), literal.at, literal.length));
        }
    }
    pcre2_match_data_free(data);
    return found;
}

static void test_every_match_has_them(void)
{
    static const char *const parts[] = { "a",   "a",         "a",   "b",     "b",   "ab",   "?",
                                         "*",   "+",         "{0}", "{0,1}", "{2}", "{",    "}",
                                         "0",   "(",         ")",   "(?:",   "(?!", "(?i)", "(?x)",
                                         "(?#", "(*ACCEPT)", "|",   "[",     "[^",  "]",    "[:alpha:]",
                                         "\\",  "\\Q",       "\\E", "\\x61", "\\w", "\\b",  ".",
                                         "^",   " " };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GStringChunk) store = g_string_chunk_new(4096);
    unsigned found = 0;
    for (int round = 0; round < 200000; round++) {
        g_autofree char *pattern = random_join(random, parts, G_N_ELEMENTS(parts), 7);
        g_autoptr(GArray) literals = regex_literals(bytes_of_text(pattern), 0, store);
        int error;
        PCRE2_SIZE at;
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &error, &at, NULL);
        if (code && literals->len > 0)
            found += check_pattern(random, code, literals);
        pcre2_code_free(code);
    }
    g_assert_cmpuint(found, >, 10000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/regex-literals/examples", test_examples);
    g_test_add_func("/regex-literals/every-match-has-them", test_every_match_has_them);
    return g_test_run();
}
