/* Where keys come from, when they count, and where they must not go. */
#include <fcntl.h>

#include "tests/decrypt/trial.h"
#include "tests/support/nodes.h"
#include "tests/support/wire.h"

static bool has_wire;

/* Enough to get past what is looked into ahead, and to fill more than one chunk. */
static void add_filler(Trial *trial)
{
    g_autofree char *payload = g_strnfill(60000, 'x');
    for (unsigned i = 0; i < 20; i++)
        traffic_udp(trial->traffic, "10.9.9.9:9", "192.0.2.9:9", bytes_of_text(payload));
}

/* Adds a connection, and returns its lines of the key log. The traffic owns them. */
static const char *add_connection(Trial *trial, const char *suite)
{
    g_string_truncate(trial->site->keylog, 0);
    tls_exchange(trial_connect(trial, (TlsOptions){ suite }));
    char *lines = g_strdup(trial->site->keylog->str);
    g_ptr_array_add(trial->traffic->owned, lines);
    return lines;
}

static Embedding here(const Trial *trial, const char *text)
{
    return (Embedding){ trial->traffic->frames->len, text };
}

/* Returns the scan on one thread, having checked that others give the same. */
static Scanned *scan_embedded(const Trial *trial, const Embedding *embeddings)
{
    g_autoptr(GBytes) capture = trial_pcapng(trial, embeddings);
    Scanning scanning = { HTTP_RULES SUBJECT_RULE(3, TLS_SERVER_NAME), .flags = "--threads 1",
                          .capture = capture };
    Scanned *lone = trial_scan(trial, NULL, scanning);
    for (const char **flags = (const char *[]){ "--threads 2", "--threads 7", NULL }; *flags; flags++) {
        scanning.flags = *flags;
        g_autoptr(Scanned) shared = trial_scan(trial, NULL, scanning);
        g_assert_cmpstr(shared->eve, ==, lone->eve);
        g_assert_true(json_equal(json_object_get(shared->summary, "not_inspected"),
                                 json_object_get(lone->summary, "not_inspected")));
    }
    return lone;
}

static void a_block_may_be_longer_than_many_chunks(void)
{
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(GString) text = g_string_new(add_connection(trial, TLS12_SUITE));
    for (unsigned i = 0; i < 20000; i++)
        g_string_append_printf(text, "CLIENT_RANDOM %064x %096x\n", i, i);
    g_string_append_printf(text, "nonsense\n%s", add_connection(trial, TLS13_SUITE));
    g_autoptr(Scanned) scanned = scan_embedded(trial, (Embedding[]){ { 0, text->str }, { 0 } });
    assert_sids(scanned, "1 1 2 2 3", "3");
    g_assert_nonnull(strstr(scanned->messages, "secrets block 1: line 20002 is skipped"));
}

static void blocks_near_the_start_or_at_the_end_count_from_the_start(void)
{
    g_autoptr(Trial) trial = trial_new();
    const char *first = add_connection(trial, TLS13_SUITE), *second = add_connection(trial, TLS13_SUITE);
    trial->traffic->now += 100 * SECOND;
    Embedding early = here(trial, first);
    add_filler(trial);
    g_autoptr(Scanned) scanned = scan_embedded(trial, (Embedding[]){ early, here(trial, second), { 0 } });
    assert_sids(scanned, "1 1 2 2 3 3", "");
}

static void a_connection_waits_a_bounded_time_for_a_later_block(void)
{
    enum { PROMPT = 20 };
    g_autoptr(Trial) trial = trial_new();
    Embedding embeddings[PROMPT + 3] = { 0 };
    add_filler(trial);
    const char *too_early = add_connection(trial, TLS13_SUITE);
    embeddings[0] = here(trial, too_early);
    for (unsigned i = 1; i <= PROMPT; i++) {
        const char *lines = add_connection(trial, i % 2 ? TLS12_SUITE : TLS13_SUITE);
        trial->traffic->now += i * SECOND / 10;
        traffic_udp(trial->traffic, "10.9.9.9:9", "192.0.2.9:9", BYTES("time passes"));
        embeddings[i] = here(trial, lines);
    }
    const char *too_late = add_connection(trial, TLS13_SUITE);
    trial->traffic->now += 4 * SECOND;
    add_filler(trial);
    embeddings[PROMPT + 1] = here(trial, too_late);
    add_connection(trial, TLS13_SUITE); /* which still waits when the capture ends */

    g_autoptr(Scanned) scanned = scan_embedded(trial, embeddings);
    g_assert_cmpuint(json_array_size(scanned->alerts), ==, 3 * PROMPT);
    g_assert_cmpint(scanned_blind(scanned, "tls_missing_key"), ==, 2);
}

static void append_to(const char *path, const char *text)
{
    FILE *file = fopen(path, "a");
    g_assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static bool has(TestNode *node, const char *file, const char *text)
{
    return strstr(test_node_read(node, file), text) != NULL;
}

static void a_live_connection_waits_for_its_key(void)
{
    if (!has_wire) {
        g_test_skip("cannot make a network namespace with veth pairs");
        return;
    }
    g_autoptr(TestNode) sensor = test_node_new("sensor");
    const char *keylog = test_node_write(sensor, "keys", "");
    g_autofree char *flags = g_strdup_printf(
        "-i a --engine cpu --threads 2 -l %s -S %s --tls-keylog %s --set decryption.key-wait-ms=60000 "
        "--summary %s/summary",
        sensor->folder, test_node_write(sensor, "rules", HTTP_RULES SNI_RULE(3)), keylog, sensor->folder);
    g_assert_true(test_node_start_alone(sensor, flags));
    g_autoptr(Trial) trial = trial_new();
    add_connection(trial, TLS12_SUITE); /* whose key never comes */
    wire_send("a", trial->traffic);
    const char *lines = add_connection(trial, TLS13_SUITE);
    wire_send("a", trial->traffic);
    WAIT_UNTIL(has(sensor, "eve.json", "\"src_ip\":\"10.0.0.2\""));

    append_to(keylog, "nonsense\n");
    append_to(keylog, lines);
    WAIT_UNTIL(has(sensor, "eve.json", "\"signature_id\":1,") &&
               has(sensor, "eve.json", "\"signature_id\":2,"));
    g_assert_true(has(sensor, "log", "keys: line 1 is skipped"));
    g_assert_cmpint(test_node_stop(sensor, SIGTERM), ==, 0);
    g_assert_true(has(sensor, "summary", "\"tls_missing_key\": 1"));
}

static json_int_t sent_to_peers(TestNode *origin, const char *arguments)
{
    g_autoptr(CtlRun) run = ctl(origin, "--json scan %s -l %s -S %s", arguments, origin->folder,
                                test_node_write(origin, "own.rules", HTTP_RULES));
    json_int_t batches, bytes;
    g_assert_cmpint(run->status, ==, 0);
    g_assert_cmpint(
        json_unpack(run->json, "{s{sI} s{sI}}", "batches", "peers", &batches, "shards", "bytes_sent", &bytes),
        ==, 0);
    g_assert_true(has(origin, "eve.json", "\"decrypted\":true"));
    g_assert_no_errno(truncate(test_node_path(origin, "eve.json"), 0));
    return batches + bytes;
}

static void peers_get_clear_text_only_if_a_setting_allows_it(const void *setting)
{
    g_autofree char *flags =
        g_strconcat("--engine peers --set cluster.shards=all --set decryption.send-to-peers=", setting, NULL);
    g_autoptr(TestNode) origin = test_node_found("origin", flags);
    g_autoptr(TestNode) worker = test_node_join(origin, "worker", "worker", "--engine cpu");
    WAIT_UNTIL(test_node_sees(origin, "worker", "state", "alive"));
    g_autoptr(Trial) trial = trial_new();
    const char *lines = add_connection(trial, TLS13_SUITE), *pcapng = test_node_path(origin, "with-keys");
    g_autoptr(GBytes) embedded = trial_pcapng(trial, (Embedding[]){ { 0, lines }, { 0 } });
    g_assert_true(g_file_set_contents(pcapng, g_bytes_get_data(embedded, NULL),
                                      (gssize)g_bytes_get_size(embedded), NULL));
    traffic_save(trial->traffic, test_node_path(origin, "capture"));
    g_autofree char *with_log =
        g_strdup_printf("%s/capture --tls-keylog %s", origin->folder, test_node_write(origin, "keys", lines));

    bool allowed = g_str_equal(setting, "yes");
    g_assert_cmpint(sent_to_peers(origin, with_log) > 0, ==, allowed);
    g_assert_cmpint(sent_to_peers(origin, pcapng) > 0, ==, allowed);
    g_assert_cmpint(test_node_count(worker, "batches_served") > 0, ==, allowed);
    ctl_expect(ctl(origin, "scan --on all %s -l %s", with_log, origin->folder), 2,
               "keys do not leave this host");
}

/* All that a process can write to, but for a sanitizer's vast shadow. NULL if it may not be read. */
static GByteArray *memory_of(GPid pid)
{
    g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", pid),
                    *path = g_strdup_printf("/proc/%d/mem", pid), *maps = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_assert_true(g_file_get_contents(maps_path, &maps, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    GByteArray *memory = g_byte_array_new();
    for (char **line = lines, *rest; **line; line++) {
        uint64_t start = g_ascii_strtoull(*line, &rest, 16),
                 size = g_ascii_strtoull(rest + 1, &rest, 16) - start;
        unsigned before = memory->len;
        if (!g_str_has_prefix(rest, " rw") || size > 32 << 20)
            continue;
        g_byte_array_set_size(memory, before + (unsigned)size);
        ssize_t got = pread(fd, memory->data + before, size, (off_t)start);
        g_byte_array_set_size(memory, before + (unsigned)MAX(got, 0));
    }
    close(fd);
    return memory;
}

static void assert_no_secret_in(const void *at, size_t size, const char *keylog)
{
    g_auto(GStrv) lines = g_strsplit(keylog, "\n", -1);
    for (char **line = lines; **line; line++) {
        const char *hex = strrchr(*line, ' ') + 1;
        long length;
        uint8_t *secret = OPENSSL_hexstr2buf(hex, &length);
        g_assert_null(memmem(at, size, hex, 32));
        g_assert_null(memmem(at, size, secret, (size_t)length));
        OPENSSL_free(secret);
    }
}

static void a_node_keeps_no_trace_of_the_keys(void)
{
    g_autoptr(TestNode) node = test_node_found("node", "--engine cpu -v");
    g_autoptr(Trial) trial = trial_new();
    const char *older = add_connection(trial, TLS12_SUITE), *newer = add_connection(trial, TLS13_SUITE);
    g_autofree char *all = g_strconcat(older, newer, NULL), *faulty = g_strconcat("x", older, older, NULL);
    g_autoptr(GBytes) capture = trial_pcapng(trial, (Embedding[]){ { 0, newer }, { 0 } });
    const char *path = test_node_path(node, "capture");
    g_assert_true(
        g_file_set_contents(path, g_bytes_get_data(capture, NULL), (gssize)g_bytes_get_size(capture), NULL));
    g_autoptr(CtlRun) scan =
        ctl(node, "--json scan %s -l %s -S %s --tls-keylog %s", path, node->folder,
            test_node_write(node, "own.rules", HTTP_RULES), test_node_write(node, "keys", faulty));
    g_assert_true(strstr(scan->err, "Decrypted 2 TLS connections") &&
                  strstr(scan->err, "keys: line 1 is skipped"));

    g_autoptr(CtlRun) status = ctl(node, "--json status");
    g_autofree char *said = g_strconcat(scan->out, scan->err, status->out, test_node_read(node, "log"),
                                        test_node_read(node, "eve.json"), NULL);
    assert_no_secret_in(said, strlen(said), all);
    g_autoptr(GByteArray) memory = memory_of(node->pid);
    if (!memory) {
        g_test_skip("cannot read a child's memory");
        return;
    }
    g_assert_nonnull(memmem(memory->data, memory->len, node->state_folder, strlen(node->state_folder)));
    assert_no_secret_in(memory->data, memory->len, all);
}

int main(int argc, char **argv)
{
    has_wire = wire_isolate() && wire_add("a");
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/keys/a-block-may-be-longer-than-many-chunks", a_block_may_be_longer_than_many_chunks);
    g_test_add_func("/keys/blocks-near-the-start-or-at-the-end-count-from-the-start",
                    blocks_near_the_start_or_at_the_end_count_from_the_start);
    g_test_add_func("/keys/a-connection-waits-a-bounded-time-for-a-later-block",
                    a_connection_waits_a_bounded_time_for_a_later_block);
    g_test_add_func("/keys/a-live-connection-waits-for-its-key", a_live_connection_waits_for_its_key);
    g_test_add_data_func("/keys/peers-get-no-clear-text", "no",
                         peers_get_clear_text_only_if_a_setting_allows_it);
    g_test_add_data_func("/keys/peers-get-clear-text-if-allowed", "yes",
                         peers_get_clear_text_only_if_a_setting_allows_it);
    g_test_add_func("/keys/a-node-keeps-no-trace-of-them", a_node_keeps_no_trace_of_the_keys);
    return g_test_run();
}
