/* Decryption gives the same on the CPU and on a stand-in GPU, be that sound, failing or stalled. */
#include "node/decrypt/decryptor.h"
#include "tests/decrypt/scene.h"
#include "tests/gpu/injector.h"
#include "tests/gpu/stand_in/cipher_kernels.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/support/pinning.h"

enum { EXCHANGES = 12 };

static const char *const suites[] = {
    TLS13_SUITE, "TLS_AES_256_GCM_SHA384",        "TLS_CHACHA20_POLY1305_SHA256",
    TLS12_SUITE, "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305",
};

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

static void set_up(Scene *scene, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Trial) trial = interleaved_connections();
    scene_init(scene, trial,
               URI_RULE(1, "/evil") BODY_RULE(2, "evil")
                   URI_RULE(3, "/forged") "alert udp any any -> any any (content:\"evil\"; sid:4;)\n");
}

static void tear_down(Scene *scene, G_GNUC_UNUSED const void *unused)
{
    scene_clear(scene);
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
static char *decrypt(const Scene *scene, Dispatcher *dispatcher, Pace pace, Counters *counters)
{
    const ScanSettings *settings = &scene->config->scan;
    g_autoptr(Keys) keys = keys_new(&settings->decrypt, NULL, false, NULL);
    g_autoptr(Feed) feed = feed_new(scene->inputs, &settings->capture, 1, NULL);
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
static uint64_t assert_same_as_cpu(const Scene *scene, Dispatcher *dispatcher, Pace pace)
{
    Counters alone = { 0 }, helped = { 0 };
    g_autofree char *right = decrypt(scene, NULL, GPU_MAY_LAG, &alone);
    g_autofree char *found = decrypt(scene, dispatcher, pace, &helped);
    g_assert_cmpstr(found, ==, right);
    return helped.of[COUNT_TLS_GPU_RECORDS];
}

static void test_gpu_opens_the_records(Scene *scene, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    g_assert_cmpuint(assert_same_as_cpu(scene, dispatcher, GPU_KEEPS_UP), >,
                     2 * EXCHANGES * G_N_ELEMENTS(suites));
}

static void test_cpu_takes_over_from_a_failed_gpu(Scene *scene, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    pin_buffers_ahead(dispatcher, 12);
    inject((CudaFault){ .after = 30, .error = cudaErrorLaunchFailure });
    g_assert_cmpuint(assert_same_as_cpu(scene, dispatcher, GPU_KEEPS_UP), >, 0);
    g_assert_cmpuint(dispatcher_status(dispatcher).gpu_errors, ==, 1);
}

static void test_stalled_gpu_holds_up_nothing(Scene *scene, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    stand_in_hold(true);
    g_assert_cmpuint(assert_same_as_cpu(scene, dispatcher, GPU_MAY_LAG), ==, 0);
    g_assert_cmpuint(dispatcher_status(dispatcher).in_flight, ==, 4);
    stand_in_hold(false);
}

static GBytes *eve_of(const Scene *scene, EngineChoice engine, unsigned threads)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(engine, NULL);
    ScanResult result;
    GBytes *eve = scene_scan(scene, dispatcher, threads, &result);
    g_assert_cmpuint(result.counters.of[COUNT_ALERTS], ==, (2 + 3) * EXCHANGES * G_N_ELEMENTS(suites));
    return eve;
}

static void test_eve_is_the_same(Scene *scene, G_GNUC_UNUSED const void *unused)
{
    g_autoptr(GBytes) right = eve_of(scene, ENGINE_CPU, 1);
    g_assert_cmpuint(stand_in_last_cipher_job().stream_count, ==, 0);
    for (unsigned threads = 1; threads <= 3; threads += 2) {
        g_autoptr(GBytes) found = eve_of(scene, ENGINE_GPU, threads);
        g_assert_true(g_bytes_equal(found, right));
    }
    g_assert_cmpuint(stand_in_last_cipher_job().stream_count, >, 0);
}

static void add(const char *path, void (*test)(Scene *, const void *))
{
    g_test_add(path, Scene, NULL, set_up, test, tear_down);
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
