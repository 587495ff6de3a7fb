/* Rules and the files beside them, and the bundles that they travel in. */
#include <archive.h>
#include <archive_entry.h>

#include "net/gather.h"
#include "node/detect/plan.h"
#include "node/rules/overlay.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/targets.h"
#include "tests/support/rules.h"

static void compile_and_match(const Bundle *bundle, Bytes payload)
{
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(Ruleset) ruleset = ruleset_bind(bundle, &(RuleSettings){ 0 }, problems, NULL);
    for (unsigned i = 0; i < problems->len; i++)
        g_assert_true(g_utf8_validate(g_array_index(problems, Problem, i).message, -1, NULL));
    if (!ruleset || ruleset->count == 0)
        return;
    plan_unref(plan_new(ruleset));
    g_autoptr(Matcher) matcher = matcher_new(ruleset->program, &matcher_defaults);
    MatcherScratch *scratch = matcher_scratch_new(matcher);
    Report report = { 0 };
    matcher_run(scratch, sample_batch(payload), &report);
    report_clear(&report);
    matcher_scratch_free(scratch);
}

/* Each part is a file: its EntryKind, its name, a line feed, and its content. The rules run on the input. */
void fuzz_rules(Bytes input)
{
    g_autoptr(GArray) entries = bundle_entries_new();
    for (Parts parts = { input }; parts_next(&parts);) {
        BundleEntry entry = { parts.kind % (ENTRY_THRESHOLD + 1),
                              g_strdelimit(text_of(parts.body), "\n", 0) };
        Bytes content = bytes_after(parts.body, strlen(entry.name) + 1);
        entry.content = g_bytes_new(content.at, content.length);
        g_array_append_val(entries, entry);
    }
    g_autoptr(Bundle) bundle = bundle_new(entries, NULL);
    if (bundle)
        compile_and_match(bundle, input);
}

/* Inside an archive, so that no rule can name a file of this host as its list. */
static void gather(Bytes text)
{
    g_autoptr(GArray) file = inputs_of(BYTES(""));
    struct archive *tar = archive_write_new();
    archive_write_set_format_ustar(tar);
    archive_write_open_fd(tar, g_array_index(file, Input, 0).fd);
    for (const char *const *name = (const char *[]){ "a.rules", "names.lst", NULL }; *name; name++) {
        struct archive_entry *member = archive_entry_new();
        archive_entry_set_pathname(member, *name);
        archive_entry_set_filetype(member, AE_IFREG);
        archive_entry_set_size(member, (int64_t)text.length);
        archive_write_header(tar, member);
        archive_write_data(tar, text.at, text.length);
        archive_entry_free(member);
    }
    archive_write_free(tar);
    g_autofree char *path = path_of(file);
    g_autoptr(GError) error = NULL;
    g_autoptr(Bundle) bundle = bundle_gather(&(RulePaths){ (const char *[]){ path, NULL } }, &error);
    g_assert_true(!bundle != !error);
}

/* The input is a bundle, or else a rule file to be gathered into one. */
void fuzz_bundle(Bytes input)
{
    g_autoptr(GBytes) encoded = g_bytes_new(input.at, input.length);
    g_autoptr(Bundle) bundle = bundle_decode(encoded, NULL);
    if (!bundle) {
        gather(input);
        return;
    }
    g_autoptr(Overlay) overlay = overlay_new(bundle);
    overlay_disable(overlay, 1, 1);
    overlay_suppress(overlay, 1, 2, "10.0.0.0/8");
    uint32_t left_out;
    g_autoptr(GError) error = NULL;
    g_autoptr(Bundle) overlaid = overlay_apply(overlay, bundle, &left_out, &error);
    g_assert_true(!overlaid != !error);
}

void sow_bundle(void)
{
    g_autoptr(Bundle) bundle = bundle_of_files((const char *[]){
        "a.rules",
        "alert ip any any -> any any (sid:1;)\nalert ip any any -> any any \\\n(gid:1; sid:2; rev:3;)",
        "threshold.config", "suppress gen_id 1, sig_id 2", "names.lst", "YQ==\n", NULL });
    seed_keep("bundle", bytes_of_block(bundle->encoded));
    seed_keep("bundle",
              BYTES("alert ip any any -> any any (sid:1; dataset:isset,a, \\\n load names.lst;)\n"));
}
