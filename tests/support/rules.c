#include "tests/support/rules.h"

#include <string.h>

#include "tests/support/seeds.h"

static EntryKind kind_of(const char *name)
{
    return g_str_has_suffix(name, ".rules")           ? ENTRY_RULES
           : g_str_has_prefix(name, "classification") ? ENTRY_CLASSIFICATION
           : g_str_has_prefix(name, "reference")      ? ENTRY_REFERENCE
           : g_str_has_prefix(name, "threshold")      ? ENTRY_THRESHOLD
                                                      : ENTRY_LIST;
}

static void keep_seed(const char *const *names_and_texts)
{
    g_autoptr(GByteArray) seed = g_byte_array_new();
    for (const char *const *file = names_and_texts; *file; file += 2) {
        g_autofree char *text = g_strconcat(file[0], "\n", file[1], NULL);
        seed_add_part(seed, (Bytes){ &(uint8_t){ kind_of(file[0]) }, 1 });
        g_byte_array_append(seed, (const uint8_t *)text, strlen(text));
    }
    seed_keep("rules", bytes_of_array(seed));
}

Bundle *bundle_of_files(const char *const *names_and_texts)
{
    if (seeds_are_wanted())
        keep_seed(names_and_texts);
    g_autoptr(GArray) entries = bundle_entries_new();
    for (const char *const *file = names_and_texts; *file; file += 2) {
        BundleEntry entry = { kind_of(file[0]), g_strdup(file[0]), g_bytes_new(file[1], strlen(file[1])) };
        g_array_append_val(entries, entry);
    }
    g_autoptr(GError) error = NULL;
    Bundle *bundle = bundle_new(entries, &error);
    g_assert_no_error(error);
    return bundle;
}

Ruleset *ruleset_of_text(const char *rules)
{
    g_autoptr(Bundle) bundle = bundle_of_files((const char *[]){ "test.rules", rules, NULL });
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(GError) error = NULL;
    Ruleset *ruleset = ruleset_bind(bundle, &(RuleSettings){ 0 }, problems, &error);
    g_assert_no_error(error);
    for (unsigned i = 0; i < problems->len; i++)
        if (g_array_index(problems, Problem, i).kind != PROBLEM_WARNING)
            g_error("%s", g_array_index(problems, Problem, i).message);
    return ruleset;
}
