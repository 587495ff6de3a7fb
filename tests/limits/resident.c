/* Under a flood that would take several times the memory cap, resident memory stays near that cap. */
#include <glib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/support/folder.h"

enum {
    CAP_MIB = 32,
    THREAD_MIB = 16, /* for one batch, and the records of its matches */
};

/* Each match is rendered before the merge finds that its threshold holds it back. */
static const char rules[] =
    "alert udp any any -> any 9 (content:\"flood\"; threshold:type limit,track by_rule,count 1,seconds 600; "
    "sid:1;)\n"
    "alert http any any -> any any (file.data; content:\"needle\"; sid:2;)\n";

typedef struct {
    const char *flood;
    unsigned parts;
} Row;

static const Row rows[] = {
    { "udp", 400000 }, { "lopsided", 400000 }, { "wide-holes", 3000 }, { "endless-headers", 1500 },
    { "gzip", 2000 },  { "brotli", 500 },      { "nested", 2000 },
};

/* Returns the program's peak in MiB. That includes this one's, so another must make the traffic. */
G_GNUC_PRINTF(2, 3) static long run_built(const char *folder, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *command = g_strdup_vprintf(format, values);
    va_end(values);
    g_auto(GStrv) argv = g_strsplit(command, " ", -1);
    g_autofree char *name = argv[0];
    argv[0] = g_build_filename(g_getenv("PICKET_BUILD"), name, NULL);

    GPid child;
    g_assert_true(g_spawn_async(folder, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL,
                                NULL, NULL, &child, NULL));
    int status;
    struct rusage usage;
    g_assert_cmpint(wait4(child, &status, 0, &usage), ==, child);
    g_assert_cmpint(status, ==, 0);
    return usage.ru_maxrss >> 10;
}

static void make_flood(const char *folder, const char *flood, unsigned parts)
{
    run_built(folder, "tests/limits/picket-make-flood %s %u capture", flood, parts);
}

static long scan(const char *folder, int threads)
{
    return run_built(folder,
                     "picket -r capture -S rules -l . --engine cpu --threads %d --set flow.memcap=%dmb "
                     "--set stream.memcap=0 --set stream.reassembly.memcap=0",
                     threads, CAP_MIB);
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "rules", NULL);
    g_assert_true(g_file_set_contents(path, rules, -1, NULL));
    make_flood(folder, row->flood, 1);
    long idle = scan(folder, 1);

    make_flood(folder, row->flood, row->parts);
    for (int threads = 1; threads <= 4; threads *= 4) {
        long added = scan(folder, threads) - idle;
        g_test_message("%d threads: %ld MiB more than the %ld when idle", threads, added, idle);
        g_assert_cmpint(added, <, CAP_MIB * 3 / 2 + threads * THREAD_MIB);
    }
    folder_remove(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_unsetenv("MALLOC_PERTURB_"); /* Meson sets it, and it would touch memory that is only reserved */
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/resident/", rows[i].flood, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    return g_test_run();
}
