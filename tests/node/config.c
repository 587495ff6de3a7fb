/* Reading the configuration. */
#include <glib/gstdio.h>

#include "node/config/config.h"

/* `main.yaml` may include `other.yaml`. */
static Config *load(const char *main_text, const char *other_text, const char *assignment, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "main.yaml", NULL);
    g_autofree char *other = g_build_filename(folder, "other.yaml", NULL);
    g_assert_true(g_file_set_contents_full(path, main_text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_assert_true(g_file_set_contents_full(other, other_text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    Config *config = config_load(path, (const char *[]){ assignment, NULL }, error);
    g_assert_no_errno(g_remove(path) | g_remove(other) | g_rmdir(folder));
    return config;
}

static void test_values(void)
{
    g_autoptr(Config) config =
        load("\xef\xbb\xbf%YAML 1.1\r\n---\r\n"
             "stream: {midstream: Yes, reassembly: {depth: 1.5 KiB, memcap: 8gb}}\r\n"
             "packet_alert_max: 7\r\n"
             "mpm-algo: hs\r\n"
             "app-layer.protocols: {smb: {enabled: no}, tls: {enabled: detection-only}}\r\n"
             "flow:\r\n  memcap:\r\n  prealloc: 10",
             "", NULL, NULL);
    g_assert_true(config->scan.flow.midstream);
    g_assert_cmpuint(config->scan.flow.depth, ==, 1536);
    g_assert_cmpuint(config->scan.flow.reassembly_memcap, ==, UINT64_C(8) << 30);
    g_assert_cmpuint(config->scan.flow.flow_memcap, ==, flow_defaults.flow_memcap);
    g_assert_cmpuint(config->scan.detect.packet_alert_max, ==, 7);
    g_assert_cmpint(config->matcher.filter, ==, FILTER_AUTO);
    g_assert_cmpint(config->scan.app.modes[APP_TLS], ==, PROTOCOL_DETECTED);
    g_assert_true(config->rules.disabled_protocols >> APP_SMB & 1);
    g_assert_cmpuint(config->unused->len, ==, 1);
    g_assert_true(g_str_has_suffix(config->unused->pdata[0], "main.yaml:9: flow.prealloc"));
}

static void test_later_values_win(void)
{
    g_autoptr(Config) config = load("packet-alert-max: wrong\nstream: {midstream: no}\ninclude: other.yaml\n",
                                    "stream: {midstream: yes}", "packet-alert-max=3", NULL);
    g_assert_true(config->scan.flow.midstream);
    g_assert_cmpuint(config->scan.detect.packet_alert_max, ==, 3);
}

static void test_section_written_again_is_replaced(void)
{
    g_autoptr(Config) config =
        load("rule-files: [a, b]\nstream: {midstream: yes}\nflow: {memcap: 5}\ninclude: other.yaml",
             "rule-files: [c]\nstream: {memcap: 1}\nflow.prealloc: 1", NULL, NULL);
    g_assert_cmpstrv(config->rule_files->pdata, ((const char *[]){ "c", NULL }));
    g_assert_false(config->scan.flow.midstream);
    g_assert_cmpuint(config->scan.flow.flow_memcap, ==, 5);
}

static void test_warnings(void)
{
    static const char *const cases[][2] = {
        { "stream: {inline: yes}", "*:1: stream.inline is \"yes\", which picket does not support" },
        { "stream: {inline: auto, bypass: False}", NULL },
        { "app-layer.protocols.tls.encryption-handling: full", "*encryption-handling*not support" },
        { "app-layer.protocols.http.libhtp.server-config: [{apache: {address: [10.0.0.1]}}]",
          "*server-config*" },
        { "stream: {midstraem: yes}", "*has no effect in picket; did you mean stream.midstream?" },
        { "rule-files: a.rules", "*takes a section or a list*" },
        { "vars.address-groups.home_net: [10.0.0.0/8, '::1']", "*:1: home_net does not set $HOME_NET*" },
        { "vars.port-groups: {Http_Ports: 8080}", "*Http_Ports does not set $HTTP_PORTS*" },
        { "vars.port-groups: {HTTP_PORTS: $web, web: 8080}", NULL },
        { "spm-algo: auto\nengine-analysis: {rules: yes}", NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Config) config = load(cases[i][0], "", NULL, NULL);
        g_assert_cmpuint(config->warnings->len, ==, cases[i][1] != NULL);
        if (cases[i][1] && !g_pattern_match_simple(cases[i][1], config->warnings->pdata[0]))
            g_assert_cmpstr(config->warnings->pdata[0], ==, cases[i][1]);
    }
}

static void test_rules(void)
{
    g_autoptr(Config) config =
        load("rule-files: [a.rules, /b.rules]\ndefault-rule-path: /r\nvars: !include other.yaml",
             "address-groups: {HOME_NET: [10.0.0.0/8, '::1']}\nport-groups: {MY_PORTS: 1}", NULL, NULL);
    g_assert_cmpstrv(config->rule_files->pdata, ((const char *[]){ "/r/a.rules", "/b.rules", NULL }));
    g_assert_cmpstr(g_hash_table_lookup(config->rules.address_groups, "HOME_NET"), ==, "[10.0.0.0/8,::1]");
    g_assert_cmpstr(g_hash_table_lookup(config->rules.port_groups, "MY_PORTS"), ==, "1");
}

static void test_alert_log_is_chosen(void)
{
    g_autoptr(Config) config =
        load("outputs:\n"
             "  - eve-log: {enabled: no, filename: off.json, types: [alert]}\n"
             "  - eve-log: {enabled: yes, filename: alerts.json, types: [{alert: {payload: no}}]}\n",
             "", NULL, NULL);
    g_assert_cmpstr(config->scan.output.logs[0].destination.filename, ==, "alerts.json");
}

/* To load it would take libyaml hours. */
static void test_deep_nesting(void)
{
    g_autofree char *brackets = g_strnfill(1 << 21, '[');
    g_autoptr(GError) error = NULL;
    g_assert_null(load(brackets, "", NULL, &error));
    g_assert_true(g_str_has_suffix(error->message, "main.yaml:1: nested too deeply"));
}

static void test_faults(void)
{
    static const char *const cases[][2] = {
        { "stream:\n  midstream: perhaps",
          "*main.yaml:2: stream.midstream is \"perhaps\": expected yes or no" },
        { "stream.reassembly.depth: 1 mile", "*:1: *expected a size*" },
        { "stream.reassembly.depth: 4 GiB", "*:1: *expected at most 4294967295 bytes" },
        { "packet-alert-max: -1", "*:1: *expected a whole number*" },
        { "packet-alert-max: [1, 2]", "*:1: packet-alert-max takes one value, not a list" },
        { "mpm-algo: fast", "*expected one of: auto, qgram, ac, b2g*" },
        { "a: 1\n\tb: 2", "*main.yaml:2: not valid YAML*not tabs" },
        { "stream:\n  midstream:\xc2\xa0yes", "*:2: a no-break space*" },
        { "vars.address-groups.X: !$HOME_NET", "*needs quotes" },
        { "alert tcp any any -> any any", "*not a configuration*" },
        { "include: main.yaml", "*nested too deeply*" },
        { "a: &a [*a]", "*nested too deeply*" },
        { "cluster: {lisen: ':1'}", "*:1: cluster.lisen is not a setting; did you mean cluster.listen?" },
        { "clustre: {name: a}", "*did you mean cluster.name?" },
        { "cluster: {sendto: [a]}", "*did you mean cluster.send-to?" },
        { "engin: cpu", "*did you mean engine?" },
        { "gpu: {colour: red}", "*:1: gpu.colour is not a setting" },
        { "include: missing.yaml", "*missing.yaml*" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(load(cases[i][0], "", NULL, &error));
        if (!g_pattern_match_simple(cases[i][1], error->message))
            g_assert_cmpstr(error->message, ==, cases[i][1]);
    }
}

static void test_sample_has_the_defaults(void)
{
    g_autofree char *path = g_build_filename(g_getenv("PICKET_SOURCE"), "conf", "picket.yaml", NULL);
    g_autoptr(Config) sample = config_load(path, NULL, NULL);
    g_autoptr(Config) plain = config_load(NULL, NULL, NULL);
    g_assert_cmpuint(sample->unused->len, ==, 0);
    g_assert_cmpmem(&sample->scan.flow, sizeof(FlowSettings), &plain->scan.flow, sizeof(FlowSettings));
    g_assert_cmpmem(&sample->scan.app, sizeof(AppSettings), &plain->scan.app, sizeof(AppSettings));
    g_assert_cmpmem(&sample->scan.detect, sizeof(DetectSettings), &plain->scan.detect,
                    sizeof(DetectSettings));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/config/values-of-each-kind", test_values);
    g_test_add_func("/config/later-values-win", test_later_values_win);
    g_test_add_func("/config/rule-files-and-variables", test_rules);
    g_test_add_func("/config/alert-log-is-chosen", test_alert_log_is_chosen);
    g_test_add_func("/config/section-written-again-is-replaced", test_section_written_again_is_replaced);
    g_test_add_func("/config/warns-by-name", test_warnings);
    g_test_add_func("/config/faults-are-located", test_faults);
    g_test_add_func("/config/sample-has-the-defaults", test_sample_has_the_defaults);
    g_test_add_func("/config/deep-nesting-is-refused-at-once", test_deep_nesting);
    return g_test_run();
}
