/* Lines of EVE from other nodes: which are sound, and how they are merged. */
#include "node/series/time_merge.h"

#include <jansson.h>

#include "proto/eve_line.h"

/* Every change of one byte of a record, and every cut, gets jansson's verdict. */
static void test_soundness(void)
{
    static const char record[] =
        "{\"a\":[1,-0.5e+3,true,false,null,{}],\"b\":{\"c\":\"x\\n\\u00e9\xe2\x82\xac\"},\"\":[]}";
    for (size_t at = 0; at < strlen(record); at++) {
        for (int byte = 0; byte <= UINT8_MAX; byte++) {
            char text[sizeof record];
            memcpy(text, record, sizeof text);
            text[at] = (char)byte;
            json_error_t why;
            json_auto_t *tree = json_loadb(text, strlen(record), JSON_ALLOW_NUL, &why);
            bool is_sound = eve_line_is_sound((Bytes){ (const uint8_t *)text, strlen(record) });
            bool is_json = tree || json_error_code(&why) == json_error_numeric_overflow;
            if (byte != 0 && !strchr(" \t\r\n", byte))
                g_assert_cmpint(is_sound, ==, is_json);
        }
        g_assert_false(eve_line_is_sound((Bytes){ (const uint8_t *)record, at }));
    }
    g_autofree char *opening = g_strnfill(100000, '['), *deep = g_strconcat("{\"a\":", opening, NULL);
    g_assert_false(eve_line_is_sound(bytes_of_text(deep)));
    g_assert_false(eve_line_is_sound(BYTES("{\"a\":\"\0\"}")));
}

static bool take_letter(void *letters, Bytes line)
{
    g_string_append_c(letters, (char)line.at[line.length - 3]);
    return true;
}

#define RECORD(time, letter) "{\"timestamp\":\"2026-01-01T" time "\",\"n\":\"" letter "\"}\n"

static void test_merge(void)
{
    g_autofree char *endless = g_strdup_printf("%*s" RECORD("00:00:00.000000+0000", "x"), 40 << 20, "");
    const struct {
        const char *lines;
        uint64_t bad_lines;
    } rows[] = {
        { RECORD("10:00:00.000001+0000", "b") RECORD("09:00:00.000000+0000", "c") "{\"n\":\"d\"}\n", 0 },
        { RECORD("12:00:00.000000+0200", "a") "}{\n" RECORD("05:00:00.000001-0500", "e") "{\"timesta", 2 },
        { "", 0 },
        { endless, 1 },
    };
    MergeInput inputs[G_N_ELEMENTS(rows)];
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Spool *spool = spool_new(g_get_tmp_dir(), NULL);
        inputs[i] = (MergeInput){ spool_extent(spool), spool };
        g_assert_true(spool_append(spool, bytes_of_text(rows[i].lines), NULL));
        spool_seal(spool);
    }
    g_autoptr(GString) letters = g_string_new(NULL);
    g_assert_true(merge_by_time(inputs, G_N_ELEMENTS(inputs), take_letter, letters, NULL));
    g_assert_cmpstr(letters->str, ==, "abcde");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_assert_cmpuint(inputs[i].bad_lines, ==, rows[i].bad_lines);
        spool_free(inputs[i].spool);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/time-merge/tells-sound-records", test_soundness);
    g_test_add_func("/time-merge/merges-across-zones-and-bad-lines", test_merge);
    return g_test_run();
}
