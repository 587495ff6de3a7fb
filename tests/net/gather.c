/* Rule files on disk become a bundle, and a bundle survives its encoding. */
#include "net/gather.h"

#include <archive.h>
#include <archive_entry.h>
#include <glib/gstdio.h>

#include "tests/support/folder.h"
#include "tests/support/rules.h"

#define LIST(...) ((const char *[]){ __VA_ARGS__, NULL })

static const char *const rule_set[] = {
    "rules/a.rules",
    "(dns.query; dataset:isset,bad, \\\n load lists/bad.lst ,type string; sid:1;)\n",
    "rules/b.rules",
    "# (dns.query; dataset:isset,old,load old.lst;)\nalert ip any any -> any any (msg:\"a, load old.lst;\";)",
    "rules/classification.config",
    "config classification: ours,Ours,1\n",
    "rules/lists/bad.lst",
    "YQ==\n",
    "rules/old.lst",
    "Yg==\n",
    "rules/sid-msg.map",
    "1 || a\n",
    NULL,
};

/* Each test works in an empty folder of its own, within one that main() removes. */
static void enter_folder(void)
{
    char name[] = "../XXXXXX";
    g_assert_nonnull(g_mkdtemp(name));
    g_assert_cmpint(g_chdir(name), ==, 0);
}

static void write_files(const char *const *names_and_texts)
{
    for (const char *const *file = names_and_texts; *file; file += 2) {
        g_autofree char *folder = g_path_get_dirname(file[0]);
        g_mkdir_with_parents(folder, 0700);
        g_assert_true(g_file_set_contents(file[0], file[1], -1, NULL));
    }
}

/* The format follows from the name. */
static void write_archive(const char *path, const char *const *names_and_texts)
{
    struct archive *archive = archive_write_new();
    g_assert_cmpint(archive_write_set_format_filter_by_ext(archive, path), ==, ARCHIVE_OK);
    g_assert_cmpint(archive_write_open_filename(archive, path), ==, ARCHIVE_OK);
    for (const char *const *file = names_and_texts; *file; file += 2) {
        struct archive_entry *member = archive_entry_new();
        archive_entry_set_pathname(member, file[0]);
        archive_entry_set_mode(member, AE_IFREG | 0644);
        archive_entry_set_size(member, (int64_t)strlen(file[1]));
        archive_write_header(archive, member);
        archive_write_data(archive, file[1], strlen(file[1]));
        archive_entry_free(member);
    }
    g_assert_cmpint(archive_write_free(archive), ==, ARCHIVE_OK);
}

/* The names of the entries, or the error's message, must fit the pattern. */
static Bundle *gather(const char *const *paths, const char *pattern)
{
    g_autoptr(GError) error = NULL;
    Bundle *bundle = bundle_gather(&(RulePaths){ .paths = paths }, &error);
    g_autoptr(GString) outcome = g_string_new(error ? error->message : NULL);
    for (unsigned i = 0; bundle && i < bundle->entries->len; i++)
        g_string_append_printf(outcome, "%s%s", i ? " " : "",
                               g_array_index(bundle->entries, BundleEntry, i).name);
    if (!g_pattern_match_simple(pattern, outcome->str))
        g_error("expected %s, got %s", pattern, outcome->str);
    return bundle;
}

static void expect(const char *const *paths, const char *pattern)
{
    Bundle *bundle = gather(paths, pattern);
    if (bundle)
        bundle_unref(bundle);
}

static void test_same_hash_from_anywhere(void)
{
    const char *names = "a.rules lists/bad.lst b.rules classification.config";
    enter_folder();
    write_files(rule_set);
    write_archive("set.tar.gz", rule_set);
    write_archive("set.zip", rule_set);
    g_autoptr(Bundle) folder = gather(LIST("rules"), names);
    const char *const *ways[] = {
        LIST("set.tar.gz"),
        LIST("set.zip"),
        LIST("."),
        LIST("rules/*.rules", "rules/classification.config"),
        LIST("rules/a.rules", "rules/"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        g_autoptr(Bundle) bundle = gather(ways[i], names);
        g_assert_cmpstr(hash_text(&bundle->hash).text, ==, hash_text(&folder->hash).text);
    }
}

static void test_names(void)
{
    enter_folder();
    write_files(LIST("one/local.rules", "1", "two/local.rules", "2", "empty", "", "x\033y", "3"));
    expect(LIST("one", "two", "empty", "x\033y"), "local.rules 2/local.rules empty x_y");
}

static void test_utf16(void)
{
    enter_folder();
    g_assert_true(g_file_set_contents("a.rules", "\xff\xfe#\0\xe9\0", 6, NULL));
    g_autoptr(Bundle) bundle = gather(LIST("a.rules"), "a.rules");
    GBytes *content = g_array_index(bundle->entries, BundleEntry, 0).content;
    g_assert_cmpmem(g_bytes_get_data(content, NULL), g_bytes_get_size(content), "#é", 3);
}

static void test_lists_however_typed(void)
{
    const char *const texts[] = {
        "# a\r(a; dataset:isset,s,load s.lst;)\r# (a; dataset:isset,t,load t.lst;)\r",
        "# a\r\n(a; dataset:isset,s, \\\r\n\tload s.lst;)\r\n# (a; dataset:isset,t,load t.lst;)",
        "(a; DataSet:ISSET,s, LOAD s.lst;)",
    };
    enter_folder();
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        write_files(LIST("a.rules", texts[i], "s.lst", "1", "t.lst", "2"));
        expect(LIST("a.rules"), "a.rules s.lst");
    }
}

/* To look back from each comma for the start of its option would take an hour. */
static void test_lists_in_a_long_line(void)
{
    g_autoptr(GString) text = g_string_new("(a");
    while (text->len < 32 << 20)
        g_string_append(text, ",load t.lst");
    enter_folder();
    write_files(LIST("a.rules", g_string_append(text, "; dataset:isset,s,load s.lst;)")->str, "s.lst", "1",
                     "t.lst", "2"));
    expect(LIST("a.rules"), "a.rules s.lst");
}

static void test_archive_sees_no_other_file(void)
{
    enter_folder();
    write_files(LIST("secret", "YQ=="));
    g_autofree char *here = g_get_current_dir();
    g_autofree char *rule =
        g_strdup_printf("(a; dataset:isset,s,load secret; datarep:t,>,1,load %s/secret;)", here);
    write_archive("set.tar", LIST("../a.rules", rule));
    expect(LIST("set.tar"), "a.rules");
}

/* As from `-S <(command)`, which has no size to go by. */
static void test_pipe(void)
{
    g_autofree char *text = g_strnfill(PIPE_BUF, '#');
    int ends[2];
    g_assert_no_errno(pipe(ends));
    g_assert_cmpint(write(ends[1], text, PIPE_BUF), ==, PIPE_BUF);
    close(ends[1]);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", ends[0]);
    g_autoptr(Bundle) bundle = gather(LIST(path), strrchr(path, '/') + 1);
    GBytes *content = g_array_index(bundle->entries, BundleEntry, 0).content;
    g_assert_cmpmem(g_bytes_get_data(content, NULL), g_bytes_get_size(content), text, PIPE_BUF);
    close(ends[0]);
}

/* The files before the cut must not pass for the whole set. A tar file is made of blocks of 512 bytes. */
static void test_archive_cut_after_its_first_file(void)
{
    enum { IN_SECOND_HEADER = 2 * 512 + 100, IN_SECOND_FILE = 3 * 512 + 1 };
    enter_folder();
    write_archive("set.tar", LIST("a.rules", "# a", "b.rules", "# b"));
    expect(LIST("set.tar"), "a.rules b.rules");
    g_assert_no_errno(truncate("set.tar", IN_SECOND_FILE));
    expect(LIST("set.tar"), "set.tar: the archive is damaged: *");
    g_assert_no_errno(truncate("set.tar", IN_SECOND_HEADER));
    expect(LIST("set.tar"), "set.tar: the archive is damaged: *");
}

static void test_faults(void)
{
    enter_folder();
    const char *rule = "(a; dataset:isset,s,load s.lst;)";
    write_files(LIST("none/README", "", "one/a.rules", rule, "one/s.lst", "1", "two/b.rules", rule,
                     "two/s.lst", "2"));
    write_archive("cut.tar.gz", rule_set);
    g_assert_cmpint(truncate("cut.tar.gz", 150), ==, 0);
    expect(LIST("gone.rules"), "gone.rules: No such file or directory");
    expect(LIST("*.rules"), "*.rules: matches no file");
    expect(LIST("none"), "none: has no file named *.rules");
    expect(LIST("cut.tar.gz"), "cut.tar.gz: the archive is damaged: *");
    expect(LIST("one", "two"), "two/b.rules: another file of the rule set is also called s.lst; rename one");
}

static void assert_refused(const void *bytes, size_t length, const char *cause)
{
    g_autoptr(GBytes) encoded = g_bytes_new(bytes, length);
    g_autoptr(GError) error = NULL;
    g_assert_null(bundle_decode(encoded, &error));
    g_assert_nonnull(strstr(error->message, cause));
}

static void test_encoding(void)
{
    static const char encoded[] = "PKRS\0\1\0\0\0\2"
                                  "\0\0\7a.rules\0\0\0\2hi"
                                  "\1\0\7b/c.lst\0\0\0\0";
    g_autoptr(Bundle) bundle = bundle_of_files(LIST("a.rules", "hi", "b/c.lst", ""));
    size_t size = sizeof encoded - 1;
    g_assert_cmpmem(g_bytes_get_data(bundle->encoded, NULL), g_bytes_get_size(bundle->encoded), encoded,
                    size);
    for (size_t cut = 0; cut < size; cut++)
        assert_refused(encoded, cut, "rule set");
    assert_refused(encoded, size + 1, "after its last file");

    static const struct {
        size_t offset;
        const char *bytes, *cause;
    } damages[] = {
        { 0, "X", "not a rule set" },        { 5, "\2", "version 2" },
        { 6, "\xff", "more than" },          { 10, "\x09", "unknown kind" },
        { 13, "/", "plain relative path" },  { 13, "../", "plain relative path" },
        { 14, "\n", "plain relative path" }, { 29, "a.rules", "two files named" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        g_autofree char *copy = g_memdup2(encoded, size);
        for (size_t n = 0; damages[i].bytes[n]; n++)
            copy[damages[i].offset + n] = damages[i].bytes[n];
        assert_refused(copy, size, damages[i].cause);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    g_autofree char *start = g_build_filename(folder, "start", NULL);
    g_assert_true(g_mkdir(start, 0700) == 0 && g_chdir(start) == 0);

    g_test_add_func("/gather/same-hash-from-anywhere", test_same_hash_from_anywhere);
    g_test_add_func("/gather/names", test_names);
    g_test_add_func("/gather/utf16", test_utf16);
    g_test_add_func("/gather/lists-however-typed", test_lists_however_typed);
    g_test_add_func("/gather/lists-in-a-long-line", test_lists_in_a_long_line);
    g_test_add_func("/gather/archive-sees-no-other-file", test_archive_sees_no_other_file);
    g_test_add_func("/gather/pipe", test_pipe);
    g_test_add_func("/gather/archive-cut-after-its-first-file", test_archive_cut_after_its_first_file);
    g_test_add_func("/gather/faults", test_faults);
    g_test_add_func("/bundle/encoding", test_encoding);
    int status = g_test_run();
    folder_remove(folder);
    return status;
}
