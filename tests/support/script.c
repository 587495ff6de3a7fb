#include "tests/support/script.h"

#include "tests/support/traffic.h"

enum { EXIT_SKIPPED = 77 };

static void save_capture(const char *folder, const char *name, bool bad_checksums)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->bad_checksums = bad_checksums;
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:80");
    traffic_say(tcp, TO_SERVER, BYTES("GET /x HTTP/1.0\r\n\r\n"));
    traffic_close(tcp);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    traffic_save(traffic, path);
}

char *script_run(const char *script, int expected_status)
{
    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    save_capture(folder, "capture", false);
    save_capture(folder, "offloaded", true);
    g_autofree char *whole = g_strconcat(". \"$PICKET_SOURCE/tests/support/prelude.sh\"\n", script, NULL);
    char *argv[] = { "/bin/sh", "-c", whole, NULL };
    g_autofree char *output = NULL;
    int status;
    g_assert_true(
        g_spawn_sync(folder, argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, NULL, &status, NULL));
    if (status == EXIT_SKIPPED << 8) {
        g_test_skip("this machine lacks a program or a right that the script needs");
        return NULL;
    }
    if (status != expected_status << 8)
        g_error("wait status %#x, not exit %d: %s", status, expected_status, output);
    return g_steal_pointer(&output);
}

static void test_row(const void *data)
{
    const ScriptRow *row = data;
    g_autofree char *output = script_run(row->script, row->status);
    if (output && !g_pattern_match_simple(row->output, output))
        g_assert_cmpstr(output, ==, row->output);
}

void script_rows_add(const char *suite, const ScriptRow *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_strconcat("/", suite, "/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
}
