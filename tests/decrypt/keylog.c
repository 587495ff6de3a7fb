/* Key logs as users save them, cut anywhere, and followed as they grow. */
#include "node/decrypt/keylog.h"

#include <glib/gstdio.h>
#include <inttypes.h>

#include "node/decrypt/keys.h"

#define HEX32(pair) pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair pair
#define RANDOM HEX32("ab") HEX32("ab")
#define SECRET HEX32("cd") HEX32("cd") HEX32("cd")
#define LINE "CLIENT_RANDOM " RANDOM " " SECRET

typedef struct {
    const char *name, *text;
    bool has_key;
    const char *skipped; /* the numbers of the lines */
} Row;

static const Row rows[] = {
    { "plain", LINE "\n", true, "" },
    { "no-last-newline", LINE, true, "" },
    { "crlf", "# made by a browser\r\n\r\n" LINE "\r\n", true, "" },
    { "cr", "# made by a browser\r\n\rnonsense\r" LINE "\r", true, "3 " },
    { "bom", "\xef\xbb\xbf" LINE "\n", true, "" },
    { "capitals", "client_random " HEX32("AB") HEX32("aB") " " HEX32("CD") HEX32("Cd") HEX32("cd") "\n", true,
      "" },
    { "blanks", " \t\n  CLIENT_RANDOM\t" RANDOM "  " SECRET " # mine\n", true, "" },
    { "repeated", LINE "\n" LINE "\n", true, "" },
    { "half-written", LINE "\nCLIENT_RANDOM " RANDOM " cdc", true, "" },
    { "half-a-label", LINE "\nCLIENT_RAN", true, "" },
    { "malformed-last", LINE "\nnonsense", true, "2 " },
    { "other-secrets", "EXPORTER_SECRET " RANDOM " " SECRET "\nRSA 0011 " SECRET "\n", false, "" },
    { "malformed", "nonsense\n" LINE "\nCLIENT_RANDOM ab " SECRET "\nCLIENT_RANDOM\n" LINE " more\n", true,
      "1 3 4 5 " },
    { "not-hex", "CLIENT_RANDOM " RANDOM " " HEX32("cd") HEX32("cg") HEX32("cd") "\n", false, "1 " },
    { "short-master", "\nCLIENT_RANDOM " RANDOM " " RANDOM "\n", false, "2 " },
    { "contradicted", LINE "\nCLIENT_RANDOM " RANDOM " " HEX32("00") RANDOM "\n", true, "2 " },
    { "long", "#" HEX32(SECRET) "\n" HEX32(SECRET) "\n" LINE, true, "2 " },
};

static SecretName name_of(uint8_t filler)
{
    SecretName name = { .kind = SECRET_MASTER };
    memset(name.random, filler, sizeof name.random);
    return name;
}

static void note_line(void *skipped, uint64_t line_number, G_GNUC_UNUSED const char *reason)
{
    g_string_append_printf(skipped, "%" PRIu64 " ", line_number);
}

static void is_read_wherever_it_is_cut(const void *data)
{
    const Row *row = data;
    Bytes text = bytes_of_text(row->text);
    SecretName name = name_of(0xab);
    for (size_t cut = 0; cut <= text.length; cut++) {
        g_autoptr(GString) skipped = g_string_new(NULL);
        KeyLog log = { keyring_new(1), .complain = note_line, .context = skipped };
        keylog_read(&log, bytes_head(text, cut));
        keylog_read(&log, bytes_after(text, cut));
        keylog_end(&log);
        const TlsSecret *secret = keyring_find(log.ring, &name, POSITION_LAST);
        g_assert_cmpstr(skipped->str, ==, row->skipped);
        g_assert_cmpint(secret != NULL, ==, row->has_key);
        for (size_t i = 0; secret && i < LONG_SECRET_SIZE; i++)
            g_assert_cmpint(secret->bytes[i], ==, 0xcd);
        keyring_free(log.ring);
    }
}

static void the_oldest_keys_make_room(void)
{
    enum { LIMIT = 3000, ADDED = 10000 };
    Keyring *ring = keyring_new(LIMIT);
    SecretName name = { 0 };
    for (uint32_t i = 0; i < ADDED; i++) {
        memcpy(name.random, &i, sizeof i);
        g_assert_cmpint(keyring_add(ring, &name, &(TlsSecret){ 0 }, (Position){ 0 }), ==, KEYRING_ADDED);
    }
    g_assert_cmpuint(keyring_forgotten(ring), <=, ADDED - LIMIT);
    g_assert_cmpuint(keyring_forgotten(ring), >=, ADDED - 2 * LIMIT);
    for (uint32_t i = 0; i < ADDED; i++) {
        memcpy(name.random, &i, sizeof i);
        g_assert_cmpint(keyring_find(ring, &name, POSITION_LAST) != NULL, ==, i >= keyring_forgotten(ring));
    }
    keyring_free(ring);
}

static void write_text(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    g_assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool knows(Keys *keys, uint8_t filler)
{
    SecretName name = name_of(filler);
    keys_refresh(keys);
    return keys_find(keys, &name, POSITION_LAST, &(TlsSecret){ 0 });
}

#define LINE_OF(pair) "CLIENT_RANDOM " HEX32(pair) HEX32(pair) " " SECRET "\n"

static void a_followed_log_may_appear_grow_shrink_and_be_replaced(void)
{
    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL),
                    *path = g_build_filename(folder, "keys", NULL);
    g_autoptr(Keys) keys = keys_new(&(DecryptSettings){ path, .max_keys = 100 }, NULL, true, NULL);
    g_assert_false(knows(keys, 0xab));
    write_text(path, "w", LINE_OF("01") LINE);
    g_assert_true(knows(keys, 0x01) && !knows(keys, 0xab));
    write_text(path, "a", "\n");
    g_assert_true(knows(keys, 0xab));
    write_text(path, "w", LINE_OF("02"));
    g_assert_true(knows(keys, 0x02));
    write_text(path, "w", LINE_OF("07"));
    g_assert_true(knows(keys, 0x07));
    write_text(path, "w", LINE_OF("08") LINE_OF("09"));
    g_assert_true(knows(keys, 0x08));
    write_text(path, "a", LINE_OF("03"));
    g_assert_no_errno(g_remove(path));
    write_text(path, "w", LINE_OF("04") LINE_OF("05") LINE_OF("06"));
    g_assert_true(knows(keys, 0x04) && knows(keys, 0x03) && knows(keys, 0x01));
    g_assert_no_errno(g_remove(path));
    g_assert_no_errno(g_rmdir(folder));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = g_strconcat("/keylog/", rows[i].name, NULL);
        g_test_add_data_func(name, &rows[i], is_read_wherever_it_is_cut);
    }
    g_test_add_func("/keylog/the-oldest-keys-make-room", the_oldest_keys_make_room);
    g_test_add_func("/keylog/a-followed-log-may-appear-grow-shrink-and-be-replaced",
                    a_followed_log_may_appear_grow_shrink_and_be_replaced);
    return g_test_run();
}
