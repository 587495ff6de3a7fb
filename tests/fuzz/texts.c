/* What people write: settings, and key logs. And lines of EVE. */
#include <jansson.h>

#include "node/config/config.h"
#include "node/config/dump.h"
#include "node/config/setting.h"
#include "node/decrypt/keylog.h"
#include "node/output/redaction.h"
#include "proto/eve_line.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

void fuzz_config(Bytes input)
{
    if (input.length == 0 || memmem(input.at, input.length, "include", strlen("include")))
        return; /* it would read any file of this host */
    g_autoptr(GArray) inputs = inputs_of(input);
    g_autofree char *path = path_of(inputs);
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(path, NULL, &error);
    g_autoptr(GString) dump = g_string_new(NULL);
    if (config)
        dump_print(config->document, dump);
    g_assert_true(!config != !error);
}

/* One seed for each setting, and one for the logs, which have no rows. */
void sow_config(void)
{
    for (const Setting *setting = config_settings; setting->key; setting++) {
        g_autofree char *line = g_strconcat(setting->key, ": 1\n", NULL);
        seed_keep("config", bytes_of_text(g_strdelimit(line, "*", 'a')));
    }
    seed_keep("config", BYTES("outputs:\n- fast: &f {enabled: yes, filename: a}\n- stats: *f\n"
                              "- eve-log:\n    enabled: yes\n    filetype: syslog\n    rotate-interval: 5m\n"
                              "    xff: {enabled: yes, mode: overwrite}\n"
                              "    types:\n    - alert: {payload-buffer-size: 4kb}\n"
                              "    - http: {custom: [Accept]}\n    - dns: {types: [a]}\n    - flow\n"
                              "host-os-policy: {linux: [10.0.0.0/8, '::1']}\n"
                              "af-packet:\n- {interface: eth0, threads: 2}\n"));
}

static void ignore_complaint(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint64_t line,
                             G_GNUC_UNUSED const char *reason)
{
}

static uint64_t count_secrets(Bytes text, size_t piece_size)
{
    KeyLog log = { keyring_new(4), .complain = ignore_complaint };
    for (; text.length > 0; text = bytes_after(text, piece_size))
        keylog_read(&log, bytes_head(text, piece_size));
    keylog_end(&log);
    keyring_free(log.ring);
    return log.secret_count;
}

void fuzz_keylog(Bytes input)
{
    g_assert_cmpuint(count_secrets(input, 7), ==, count_secrets(input, SIZE_MAX));
}

void sow_keylog(void)
{
    g_autofree char *hex = g_strnfill(96, 'a');
    g_autofree char *text = g_strdup_printf(
        "\xef\xbb\xbf# a\r\nCLIENT_RANDOM %.64s %s\nSERVER_TRAFFIC_SECRET_0 %.64s %.64s", hex, hex, hex, hex);
    seed_keep("keylog", bytes_of_text(text));
}

/* A line from a peer is written as it is, if one of two checks lets it pass. */
void fuzz_eve_line(Bytes input)
{
    int64_t time_us;
    eve_line_time(input, &time_us);
    g_autofree char *redacted = record_redact(input);
    if (redacted)
        assert_json_lines(bytes_of_text(redacted));
    if (eve_line_is_sound(input)) {
        g_assert_true(g_utf8_validate_len((const char *)input.at, input.length, NULL));
        json_error_t error = { 0 };
        json_auto_t *record = json_loadb((const char *)input.at, input.length, JSON_ALLOW_NUL, &error);
        /* Jansson is stricter than RFC 8259 about large numbers, and about what an escape may stand for. */
        g_assert_true(record || json_error_code(&error) == json_error_numeric_overflow ||
                      memmem(input.at, input.length, "\\u", 2));
    }
}

void sow_eve_line(void)
{
    seed_keep("eve-line",
              BYTES("{\"timestamp\":\"2023-11-14T22:13:20.000000+0000\","
                    "\"decrypted\":true,\"a\":[1,-0.5e+3,true,false,null,{\"\":\"\\n\\\\ é\"}]}"));
}
