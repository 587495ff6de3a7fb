/* Decryption gives the same on the CPU and on a stand-in GPU, be that sound, failing or stalled. */
#include <glib/gstdio.h>
#include <sys/mman.h>

#include "node/config/loading.h"
#include "node/decrypt/decryptor.h"
#include "tests/decrypt/trial.h"
#include "tests/gpu/stand_in/cipher_kernels.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/support/pinning.h"

enum { EXCHANGES = 12, CHUNK_SIZE = 4096 };

static const char *const suites[] = {
    TLS13_SUITE, "TLS_AES_256_GCM_SHA384",        "TLS_CHACHA20_POLY1305_SHA256",
    TLS12_SUITE, "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305",
};

typedef struct {
    char *folder, *capture, *keylog, *rules;
    Config *config;
    GArray *inputs;
} Files;

static void exchange(Tls *tls)
{
    g_autoptr(GString) response = g_string_new("HTTP/1.1 200 OK\r\nContent-Length: 30004\r\n\r\n");
    g_string_append_printf(response, "%30000sevil", "");
    tls_say(tls, TO_SERVER, BYTES(REQUEST("/evil")));
    tls_say(tls, TO_CLIENT, (Bytes){ (const uint8_t *)response->str, response->len });
}

static void send_forgery(Tls *tls)
{
    Bytes record = tls_seal(tls, TO_SERVER, BYTES(REQUEST("/forged")));
    g_autofree uint8_t *forged = g_memdup2(record.at, record.length);
    forged[record.length - 1] ^= 1;
    traffic_say(tls->tcp, TO_SERVER, (Bytes){ forged, record.length });
}

/* Packets that point beyond their own frame. */
static void send_bystanders(Traffic *traffic)
{
    traffic_udp(traffic, "10.9.0.1:5000", "10.9.0.2:6000",
                BYTES("evil, and long enough to be cut in pieces"));
    traffic_fragment(traffic, 16);
    traffic_udp(traffic, "10.9.0.1:5000", "10.9.0.2:6000", BYTES("evil"));
    traffic_unreachable(traffic, "10.9.0.2", "10.9.0.1");
    traffic_udp(traffic, "10.9.0.3:5000", "10.9.0.4:6000", BYTES("evil"));
    traffic_ip(traffic, "10.9.0.5", "10.9.0.6", IPPROTO_IPIP, traffic_take_ip(traffic));
}

/* Records follow each change of keys closely, so the GPU gets them with a key that no longer holds. */
static Trial *interleaved_connections(void)
{
    Trial *trial = trial_new();
    Tls *connections[G_N_ELEMENTS(suites)];
    for (size_t i = 0; i < G_N_ELEMENTS(suites); i++)
        connections[i] = trial_connect(trial, (TlsOptions){ suites[i] });
    for (unsigned turn = 0; turn < EXCHANGES * G_N_ELEMENTS(suites); turn++) {
        Tls *tls = connections[turn % G_N_ELEMENTS(suites)];
        if (turn % 7 == 6)
            tls_change_keys(tls, TO_SERVER);
        exchange(tls);
        send_bystanders(trial->traffic);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(suites); i++) {
        send_forgery(connections[i]);
        tls_close(connections[i]);
        tls_free(connections[i]);
    }
    return trial;
}

static void files_make(Files *files, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Trial) trial = interleaved_connections();
    files->folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    files->capture = g_build_filename(files->folder, "capture", NULL);
    files->keylog = g_build_filename(files->folder, "keys", NULL);
    files->rules = g_build_filename(files->folder, "rules", NULL);
    traffic_save(trial->traffic, files->capture);
    g_assert_true(g_file_set_contents(files->keylog, trial->site->keylog->str, -1, NULL));
    g_assert_true(g_file_set_contents(
        files->rules,
        URI_RULE(1, "/evil") BODY_RULE(2, "evil")
            URI_RULE(3, "/forged") "alert udp any any -> any any (content:\"evil\"; sid:4;)\n",
        -1, NULL));

    files->config = config_load(NULL, NULL, NULL);
    files->config->scan.capture.chunk_size = CHUNK_SIZE;
    files->config->scan.decrypt.keylog = files->keylog;
    g_ptr_array_set_size(files->config->rule_files, 0);
    g_ptr_array_add(files->config->rule_files, g_strdup(files->rules));
    files->inputs = inputs_open_all((char *[]){ files->capture, NULL }, false, NULL);
}

static void files_clear(Files *files, G_GNUC_UNUSED const void *unused)
{
    g_array_unref(files->inputs);
    config_free(files->config);
    char *paths[] = { files->capture, files->keylog, files->rules, files->folder };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_assert_no_errno(g_remove(paths[i]));
        g_free(paths[i]);
    }
}

static void digest_part(GChecksum *digest, const void *part, size_t size)
{
    if (part)
        g_checksum_update(digest, part, (gssize)size);
}

static void digest_ready_runs(GChecksum *digest, Decryptor *decryptor)
{
    for (PacketRun run; decryptor_next(decryptor, &run);) {
        for (size_t i = 0; i < run.count; i++) {
            const Packet *packet = run.packets[i];
            digest_part(digest, &packet->header.number, sizeof packet->header.number);
            digest_part(digest, &packet->header.tcp.sequence, sizeof packet->header.tcp.sequence);
            digest_part(digest, packet->payload, packet->header.payload_size);
            digest_part(digest, packet->frame, packet->frame_size);
            digest_part(digest, packet->network, packet->network_size);
            digest_part(digest, packet->transport, packet->transport_size);
            digest_part(digest, packet->tunnel ? &packet->tunnel->ends.source : NULL, sizeof(Address));
            digest_part(digest, packet->quoted ? &packet->quoted->source : NULL, sizeof(Address));
        }
    }
}

typedef enum { GPU_KEEPS_UP, GPU_MAY_LAG } Pace;

/* A digest of all that the decryptor gives. The feed reads each run over the one before. */
static char *decrypt(const Files *files, Dispatcher *dispatcher, Pace pace, Counters *counters)
{
    const ScanSettings *settings = &files->config->scan;
    g_autoptr(Keys) keys = keys_new(&settings->decrypt, NULL, false, NULL);
    g_autoptr(Feed) feed = feed_new(files->inputs, &settings->capture, 1, NULL);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    Decryptor *decryptor = decryptor_new(&(DecryptorSetup){ .keys = keys,
                                                            .dispatcher = dispatcher,
                                                            .settings = &settings->decrypt,
                                                            .flow_settings = &settings->flow,
                                                            .memcap = AMPLE_MEMORY,
                                                            .counters = counters });
    for (PacketRun run; feed_next(feed, 0, counters, &run);) {
        decryptor_take(decryptor, &run);
        while (pace == GPU_KEEPS_UP && dispatcher_status(dispatcher).in_flight > 0)
            g_usleep(100);
        digest_ready_runs(digest, decryptor);
    }
    decryptor_finish(decryptor);
    digest_ready_runs(digest, decryptor);
    decryptor_free(decryptor);
    g_assert_cmpuint(counters->of[COUNT_TLS_BAD_TAG], ==, G_N_ELEMENTS(suites));
    return g_strdup(g_checksum_get_string(digest));
}

/* Returns how many records the GPU opened. */
static uint64_t assert_same_as_cpu(const Files *files, Dispatcher *dispatcher, Pace pace)
{
    Counters alone = { 0 }, helped = { 0 };
    g_autofree char *right = decrypt(files, NULL, GPU_MAY_LAG, &alone);
    g_autofree char *found = decrypt(files, dispatcher, pace, &helped);
    g_assert_cmpstr(found, ==, right);
    return helped.of[COUNT_TLS_GPU_RECORDS];
}

static void test_gpu_opens_the_records(Files *files, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    g_assert_cmpuint(assert_same_as_cpu(files, dispatcher, GPU_KEEPS_UP), >,
                     2 * EXCHANGES * G_N_ELEMENTS(suites));
}

static void test_cpu_takes_over_from_a_failed_gpu(Files *files, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    pin_buffers_ahead(dispatcher, 12);
    stand_in_fail_after(30, cudaErrorLaunchFailure);
    g_assert_cmpuint(assert_same_as_cpu(files, dispatcher, GPU_KEEPS_UP), >, 0);
    g_assert_cmpuint(dispatcher_status(dispatcher).gpu_errors, ==, 1);
}

static void test_stalled_gpu_holds_up_nothing(Files *files, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    stand_in_hold(true);
    g_assert_cmpuint(assert_same_as_cpu(files, dispatcher, GPU_MAY_LAG), ==, 0);
    g_assert_cmpuint(dispatcher_status(dispatcher).in_flight, ==, 4);
    stand_in_hold(false);
}

static GBytes *eve_of(const Files *files, EngineChoice engine, unsigned threads)
{
    g_auto(LoadedRules) rules = { 0 };
    g_assert_true(rules_load(files->config, &rules, NULL));
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(engine, NULL);
    files->config->scan.threads = threads;
    const ScanJob job = { &files->config->scan,     files->inputs,
                          .ruleset = rules.ruleset, .matcher = rules.matcher,
                          .dispatcher = dispatcher, .output_fd = memfd_create("eve", 0),
                          .output_name = "eve" };
    g_autoptr(Scan) scan = scan_new(&job, NULL);
    ScanResult result;
    g_assert_true(scan_run(scan, &result, NULL));
    g_assert_cmpuint(result.counters.of[COUNT_ALERTS], ==, (2 + 3) * EXCHANGES * G_N_ELEMENTS(suites));

    g_autoptr(GMappedFile) eve = g_mapped_file_new_from_fd(job.output_fd, false, NULL);
    close(job.output_fd);
    return g_mapped_file_get_bytes(eve);
}

static void test_eve_is_the_same(Files *files, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(GBytes) right = eve_of(files, ENGINE_CPU, 1);
    g_assert_cmpuint(stand_in_last_cipher_job().stream_count, ==, 0);
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        g_autoptr(GBytes) found = eve_of(files, ENGINE_GPU, threads);
        g_assert_true(g_bytes_equal(found, right));
    }
    g_assert_cmpuint(stand_in_last_cipher_job().stream_count, >, 0);
}

static void add(const char *path, void (*test)(Files *, const void *))
{
    g_test_add(path, Files, NULL, files_make, test, files_clear);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/tls-engines/eve-is-the-same", test_eve_is_the_same);
    add("/tls-engines/gpu-opens-the-records", test_gpu_opens_the_records);
    add("/tls-engines/cpu-takes-over-from-a-failed-gpu", test_cpu_takes_over_from_a_failed_gpu);
    add("/tls-engines/stalled-gpu-holds-up-nothing", test_stalled_gpu_holds_up_nothing);
    return g_test_run();
}
