#include "tests/properties/property.h"

static int seeds;
static char *keep_folder;

void property_init(int *argc, char ***argv, const GOptionEntry *options)
{
    static const GOptionEntry common[] = {
        { "seeds", 0, 0, G_OPTION_ARG_INT, &seeds, "Try the seeds from 1 to N", "N" },
        { "keep", 0, 0, G_OPTION_ARG_FILENAME, &keep_folder, "Save each capture and its rules", "FOLDER" },
        { NULL },
    };
    g_test_init(argc, argv, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, common, NULL);
    if (options)
        g_option_context_add_main_entries(context, options, NULL);
    g_option_context_parse(context, argc, argv, &error);
    g_assert_no_error(error);
}

typedef struct {
    void (*check)(void);
    int seed;
} Trial;

static void run_trial(const void *data)
{
    const Trial *trial = data;
    g_random_set_seed(trial->seed);
    trial->check();
}

void property_add(const char *name, int usual_seeds, void (*check)(void))
{
    for (int seed = 1; seed <= (seeds ? seeds : usual_seeds); seed++) {
        g_autofree char *path = g_strdup_printf("/%s/%d", name, seed);
        g_test_add_data_func_full(path, g_memdup2(&(Trial){ check, seed }, sizeof(Trial)), run_trial, g_free);
    }
}

void append_random(GString *out, Bytes alphabet, int length)
{
    while (length-- > 0)
        g_string_append_c(out, (char)alphabet.at[pick(0, (int)alphabet.length - 1)]);
}

static void save_case(const char *folder, const Traffic *traffic, const char *rules)
{
    g_autofree char *name = g_strdelimit(g_strdup(g_test_get_path() + 1), "/", '-');
    g_autofree char *capture_path = g_strdup_printf("%s/%s.pcap", folder, name);
    g_autofree char *rules_path = g_strdup_printf("%s/%s.rules", folder, name);
    g_assert_no_errno(g_mkdir_with_parents(folder, 0777));
    traffic_save(traffic, capture_path);
    g_assert_true(g_file_set_contents(rules_path, rules, -1, NULL));
    g_test_message("saved for: picket -r %s -S %s", capture_path, rules_path);
}

Scanned *property_scan(const Traffic *traffic, Scanning scanning)
{
    if (keep_folder && !g_test_failed())
        save_case(keep_folder, traffic, scanning.rules);
    return scan_traffic(traffic, scanning);
}

void property_fail(const Traffic *traffic, const char *rules)
{
    g_autofree char *folder = g_dir_make_tmp("picket-failure-XXXXXX", NULL);
    save_case(folder, traffic, rules);
    g_test_fail();
}

#define EVE(setting) " --set outputs.0.eve-log." #setting

/* Bad checksums would keep damage from the parsers. */
/* clang-format off */
const char every_record_flags[] =
    "-k none --engine cpu" EVE(enabled=yes) EVE(community-id=yes) EVE(pcap-file=yes) EVE(xff.enabled=yes)
    EVE(types.0.alert.payload-printable=yes) EVE(types.0.alert.payload=yes) EVE(types.0.alert.packet=yes)
    EVE(types.0.alert.metadata.rule.raw=yes)
    EVE(types.1.http.extended=yes) EVE(types.1.http.dump-all-headers=both)
    EVE(types.2=dns) EVE(types.3.tls.extended=yes) EVE(types.4=ssh) EVE(types.5=smtp) EVE(types.6=files)
    EVE(types.7=flow) EVE(types.8.stats.deltas=yes)
    " --set outputs.1.fast.enabled=yes";
/* clang-format on */

void assert_has_every_record(const Scanned *scanned)
{
    static const char *const types[] = { "alert", "http",     "dns",  "tls",  "ssh",
                                         "smtp",  "fileinfo", "flow", "stats" };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_autofree char *member = g_strdup_printf("\"event_type\":\"%s\"", types[i]);
        if (!strstr(scanned->eve, member))
            g_test_fail_printf("there is no record of the type %s", types[i]);
    }
}
