/* What a member's refusal gives away, and what its files may cost it. tests/cluster/hunts.c has the rest. */
#include "node/series/roots.h"

#include <glib/gstdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* Why the path is refused under the root `root`, or NULL. The caller frees it. */
static char *refusal_of(const char *path)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new(), skipped = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(roots, "absent");
    g_ptr_array_add(roots, "root");
    g_autoptr(GArray) inputs = inputs_new();
    g_autoptr(GError) error = NULL;
    bool is_open = roots_open(&(RootedOpening){ roots, false, inputs, skipped }, path, &error);
    g_assert_cmpuint(skipped->len, ==, 0);
    return is_open ? NULL : g_strdup(error->message);
}

static void assert_refused(const char *path, const char *says)
{
    g_autofree char *refusal = refusal_of(path);
    g_assert_true(refusal && strstr(refusal, says));
}

static void test_beyond_a_link(void)
{
    g_autofree char *root = g_canonicalize_filename("root", NULL);
    g_assert_true(g_file_set_contents("secret", "", 0, NULL));
    g_assert_no_errno(symlink("..", "root/up"));
    for (const char *const *path = (const char *[]){ "up/secret", "up/missing", "up/secret/a", NULL }; *path;
         path++) {
        g_autofree char *absolute = g_canonicalize_filename(*path, root);
        assert_refused(*path, "is not under a folder of cluster.scan-roots");
        assert_refused(absolute, "is not under a folder of cluster.scan-roots");
    }
    assert_refused("missing/too", "no folder of cluster.scan-roots has");
    g_assert_no_errno(g_unlink("root/up"));
    g_assert_no_errno(g_unlink("secret"));
}

static void add_files(int first, int end)
{
    for (int i = first; i < end; i++) {
        g_autofree char *path = g_strdup_printf("root/%d", i);
        g_assert_true(g_file_set_contents(path, "", 0, NULL));
    }
}

static void test_many_files(void)
{
    struct rlimit usual;
    g_assert_no_errno(getrlimit(RLIMIT_NOFILE, &usual));
    g_assert_no_errno(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, usual.rlim_max }));
    add_files(0, 50);
    g_assert_null(refusal_of("."));
    add_files(50, 80);
    assert_refused(".", "raise its `ulimit -n`");
    g_assert_no_errno(setrlimit(RLIMIT_NOFILE, &usual));
    g_autoptr(GPtrArray) paths = folder_list("root", false, NULL);
    for (guint i = 0; i < paths->len; i++)
        g_assert_no_errno(g_unlink(paths->pdata[i]));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *folder = g_dir_make_tmp("picket-roots-XXXXXX", NULL);
    g_assert_no_errno(g_chdir(folder));
    g_assert_no_errno(g_mkdir("root", 0700));
    g_test_add_func("/roots/tell-nothing-of-what-is-beyond-a-link", test_beyond_a_link);
    g_test_add_func("/roots/leave-the-node-some-descriptors", test_many_files);
    int status = g_test_run();
    g_rmdir("root");
    g_rmdir(folder);
    return status;
}
