/* docs/limits.md and the code name the same counters and memory caps, and agree on the settings' defaults. */
#include "node/base/counters.h"
#include "node/base/events.h"
#include "node/config/setting.h"

/* Of the table of limits, as a split at each bar gives them. */
enum { CELL_DEFAULT = 2, CELL_SETTINGS = 3, CELL_COUNTERS = 6, CELL_COUNT = 8 };

static char *read_page(void)
{
    g_autofree char *path = g_build_filename(g_getenv("PICKET_SOURCE"), "docs", "limits.md", NULL);
    char *page = NULL;
    g_assert_true(g_file_get_contents(path, &page, NULL, NULL));
    return page;
}

static void assert_names(const char *page, const char *name)
{
    g_autofree char *quoted = g_strdup_printf("`%s`", name);
    if (!strstr(page, quoted))
        g_test_fail_printf("docs/limits.md lacks %s", quoted);
}

static void test_every_counter(void)
{
    g_autofree char *page = read_page();
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (counter_info(counter)->kind == COUNTER_BLIND)
            assert_names(page, counter_info(counter)->name);
}

static void test_every_memory_cap(void)
{
    g_autofree char *page = read_page();
    for (const Setting *setting = config_settings; setting->key; setting++)
        if (g_str_has_suffix(setting->key, "memcap"))
            assert_names(page, setting->key);
}

/* `holds` must be true of each name that stands between backticks in a column of the table. */
static void check_column(unsigned column, bool (*holds)(const char *name, char **row))
{
    g_autofree char *page = read_page();
    g_auto(GStrv) lines = g_strsplit(page, "\n", -1);
    unsigned checked = 0;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "|", -1);
        g_auto(GStrv) parts = g_strsplit(g_strv_length(row) == CELL_COUNT ? row[column] : "", "`", -1);
        for (unsigned i = 1; i < g_strv_length(parts); i += 2, checked++)
            if (!holds(parts[i], row))
                g_test_fail_printf("docs/limits.md is wrong about %s", parts[i]);
    }
    g_assert_cmpuint(checked, >, 0);
}

static bool is_counter_or_event(const char *name, G_GNUC_UNUSED char **row)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (g_str_equal(counter_info(counter)->name, name))
            return true;
    for (Event event = 0; event < EVENT_COUNT; event++)
        if (g_str_equal(event_info(event)->name, name))
            return true;
    return false;
}

static void test_no_other_counter(void)
{
    check_column(CELL_COUNTERS, is_counter_or_event);
}

/* Whether the setting stays as it is when it is given `value`. */
static bool is_default(const Setting *setting, const char *value)
{
    g_autofree char *assignment = g_strconcat(setting->key, "=", value, NULL);
    g_autoptr(Config) usual = config_load(NULL, NULL, NULL);
    g_autoptr(Config) given = config_load(NULL, (const char *[]){ assignment, NULL }, NULL);
    return given &&
           memcmp((char *)usual + setting->offset, (char *)given + setting->offset, setting->size) == 0;
}

static bool has_its_default(const char *name, char **row)
{
    g_autoptr(GString) key = g_string_new(name);
    g_string_replace(key, "libhtp.", "app-layer.protocols.http.libhtp.default-config.", 1);
    const Setting *setting = config_settings;
    while (setting->key && !g_str_equal(setting->key, key->str))
        setting++;

    g_autoptr(GString) cell = g_string_new(row[CELL_DEFAULT]);
    g_string_replace(cell, ",", "", 0);
    g_auto(GStrv) parts = g_regex_split_simple("(\\d+(?: [KMG]iB)?)", cell->str, 0, 0);
    for (unsigned i = 1; setting->key && i < g_strv_length(parts); i += 2)
        if (is_default(setting, parts[i]))
            return true;
    return false;
}

static void test_defaults(void)
{
    check_column(CELL_SETTINGS, has_its_default);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/limits-page/names-every-counter", test_every_counter);
    g_test_add_func("/limits-page/names-no-other-counter", test_no_other_counter);
    g_test_add_func("/limits-page/names-every-memory-cap", test_every_memory_cap);
    g_test_add_func("/limits-page/gives-the-settings-defaults", test_defaults);
    return g_test_run();
}
