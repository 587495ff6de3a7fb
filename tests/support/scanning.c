#include "tests/support/scanning.h"

#include <glib/gstdio.h>

static void write_file(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* NULL if there is none. */
static char *read_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    size_t length;
    if (g_file_get_contents(path, &text, &length, NULL))
        g_assert_cmpuint(strlen(text), ==, length);
    return text;
}

static void remove_folder(const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_assert_no_errno(g_remove(path));
    }
    g_assert_no_errno(g_rmdir(folder));
}

/* Returns its messages. */
static char *run_picket(const char *folder, const Scanning *scanning)
{
    g_autofree char *program = g_build_filename(g_getenv("PICKET_BUILD"), "picket", NULL);
    g_autofree char *quoted = g_shell_quote(program);
    g_autofree char *capture = g_shell_quote(scanning->capture_name);
    g_autofree char *command = g_strdup_printf("%s -r %s -S rules -l . --summary summary --init-errors-fatal "
                                               "--set threshold-file=thresholds %s %s",
                                               quoted, capture, scanning->keylog ? "--tls-keylog keys" : "",
                                               scanning->flags ? scanning->flags : "");
    g_auto(GStrv) argv = NULL;
    char *messages = NULL;
    int status;
    g_assert_true(g_shell_parse_argv(command, NULL, &argv, NULL));
    g_assert_true(
        g_spawn_sync(folder, argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, &messages, &status, NULL));
    if (status != 0)
        g_error("%s: picket failed in %s: %s", g_test_get_path(), folder, messages);
    return messages;
}

static json_t *parse_record(const char *folder, const char *line)
{
    json_error_t error;
    size_t length = strcspn(line, "\n");
    json_t *record = json_loadb(line, length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (!record || !line[length])
        g_error("%s: in %s/eve.json, %s: %.*s", g_test_get_path(), folder,
                record ? "the last line has no end" : error.text, (int)length, line);
    return record;
}

static void parse_alerts(Scanned *scanned, const char *folder)
{
    GString *sids = g_string_new(NULL);
    scanned->alerts = json_array();
    for (const char *line = scanned->eve; *line; line = strchr(line, '\n') + 1) {
        json_t *alert = parse_record(folder, line);
        json_array_append_new(scanned->alerts, alert);
        g_string_append_printf(
            sids, "%s%" JSON_INTEGER_FORMAT, sids->len ? " " : "",
            json_integer_value(json_object_get(json_object_get(alert, "alert"), "signature_id")));
    }
    scanned->sids = g_string_free(sids, false);
}

Scanned *scan_traffic(const Traffic *traffic, Scanning scanning)
{
    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    scanning.capture_name = scanning.capture_name ? scanning.capture_name : "capture";
    g_autofree char *capture = g_build_filename(folder, scanning.capture_name, NULL);
    if (scanning.capture)
        g_assert_true(g_file_set_contents(capture, g_bytes_get_data(scanning.capture, NULL),
                                          (gssize)g_bytes_get_size(scanning.capture), NULL));
    else
        traffic_save(traffic, capture);
    write_file(folder, "keys", scanning.keylog ? scanning.keylog : "");
    write_file(folder, "rules", scanning.rules);
    write_file(folder, "thresholds", scanning.thresholds ? scanning.thresholds : "");

    Scanned *scanned = g_new0(Scanned, 1);
    scanned->messages = run_picket(folder, &scanning);
    g_autofree char *summary = read_file(folder, "summary");
    scanned->summary = json_loads(summary, 0, NULL);
    scanned->eve = read_file(folder, "eve.json");
    scanned->fast = read_file(folder, "fast.log");
    g_assert_true(scanned->summary && scanned->eve);
    parse_alerts(scanned, folder);
    remove_folder(folder);
    return scanned;
}

void scanned_free(Scanned *scanned)
{
    g_free(scanned->eve);
    g_free(scanned->fast);
    g_free(scanned->sids);
    g_free(scanned->messages);
    json_decref(scanned->alerts);
    json_decref(scanned->summary);
    g_free(scanned);
}

json_int_t scanned_blind(const Scanned *scanned, const char *reason)
{
    return json_integer_value(json_object_get(json_object_get(scanned->summary, "not_inspected"), reason));
}
