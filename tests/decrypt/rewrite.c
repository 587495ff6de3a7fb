/* `picket decrypt`: a scan of what it writes finds what a decrypting scan of the original does. */
#include <net/ethernet.h>

#include "node/app/tls/messages.h"
#include "tests/decrypt/trial.h"
#include "tests/support/nodes.h"
#include "tests/support/script.h"

#define RULES HTTP_RULES "alert http any any -> any any (http.method; content:\"CONNECT\"; sid:3;)\n"

static void plain(Trial *trial)
{
    tls_exchange(trial_connect(trial, (TlsOptions){ 0 }));
}

static void among_other_traffic(Trial *trial)
{
    tls_exchange(trial_connect(trial, (TlsOptions){ 0 }));
    g_string_truncate(trial->site->keylog, 0);
    TrafficTcp *tcp = trial_dial(trial);
    traffic_say(tcp, TO_SERVER, BYTES(REQUEST("/hidden")));
    traffic_close(tcp);
    tls_exchange(trial_connect(trial, (TlsOptions){ TLS12_SUITE }));
}

static void through_a_proxy(Trial *trial)
{
    trial->traffic->vlan = 5;
    TrafficTcp *tcp = traffic_connect(trial->traffic, "[2001:db8::1]:40000", "[2001:db8::2]:3128");
    traffic_say(tcp, TO_SERVER, BYTES("CONNECT secret.example:443 HTTP/1.1\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 Connection established\r\n\r\n"));
    tls_exchange(tls_connect(trial->site, tcp, (TlsOptions){ 0 }));
}

static void without_its_handshake(Trial *trial)
{
    tls_exchange(tls_connect(trial->site, traffic_tcp(trial->traffic, "10.0.0.1:40000", "192.0.2.1:443"),
                             (TlsOptions){ 0 }));
}

static void without_its_syn_ack(Trial *trial)
{
    plain(trial);
    g_array_remove_index(trial->traffic->frames, 1);
}

static bool is_hello(Bytes flight, uint8_t type)
{
    return flight.at[0] == HANDSHAKE && flight.at[RECORD_HEADER_SIZE] == type;
}

static void say_behind(TrafficTcp *tcp, Direction direction, Bytes preamble, Bytes flight)
{
    g_autoptr(GByteArray) both = g_byte_array_new();
    g_byte_array_append(both, preamble.at, preamble.length);
    g_byte_array_append(both, flight.at, flight.length);
    traffic_say(tcp, direction, (Bytes){ both->data, both->len });
}

static void say_with_connect(TrafficTcp *tcp, Direction direction, Bytes flight)
{
    say_behind(tcp, direction,
               is_hello(flight, CLIENT_HELLO)   ? BYTES("CONNECT secret.example:443 HTTP/1.1\r\n\r\n")
               : is_hello(flight, SERVER_HELLO) ? BYTES("HTTP/1.1 200 OK\r\n\r\n")
                                                : BYTES(""),
               flight);
}

static void with_hellos_in_the_middle_of_segments(Trial *trial)
{
    tls_exchange(trial_connect(trial, (TlsOptions){ .send = say_with_connect }));
}

static void say_with_warning(TrafficTcp *tcp, Direction direction, Bytes flight)
{
    say_behind(tcp, direction, is_hello(flight, SERVER_HELLO) ? BYTES("\x15\3\3\0\2\1\x70") : BYTES(""),
               flight);
}

static void with_a_warning_before_the_hello(Trial *trial)
{
    tls_exchange(trial_connect(trial, (TlsOptions){ TLS12_SUITE, .send = say_with_warning }));
}

static void in_a_tunnel(Trial *trial)
{
    plain(trial);
    g_autoptr(Traffic) inner = g_steal_pointer(&trial->traffic);
    trial->traffic = traffic_new();
    for (unsigned i = 0; i < inner->frames->len; i++) {
        const GByteArray *frame = g_array_index(inner->frames, TrafficFrame, i).bytes;
        traffic_ip(trial->traffic, "198.51.100.1", "198.51.100.2", IPPROTO_IPIP,
                   bytes_after((Bytes){ frame->data, frame->len }, ETH_HLEN));
    }
}

static void with_no_link_layer(Trial *trial)
{
    among_other_traffic(trial);
    trial->traffic->link_type = LINK_RAW;
    for (unsigned i = 0; i < trial->traffic->frames->len; i++)
        g_byte_array_remove_range(g_array_index(trial->traffic->frames, TrafficFrame, i).bytes, 0, ETH_HLEN);
}

/* More than a window's worth comes before any acknowledgement. */
static void in_one_burst(Trial *trial)
{
    Tls *tls = trial_connect(trial, (TlsOptions){ 0 });
    g_autofree char *response =
        g_strdup_printf("HTTP/1.1 200 OK\r\nContent-Length: 90000\r\n\r\n%90000s", "");
    tls_say(tls, TO_SERVER, BYTES(REQUEST("/dull")));
    traffic_send(tls->tcp, TO_CLIENT, tls_seal(tls, TO_CLIENT, bytes_of_text(response)));
    tls_exchange(tls);
}

typedef struct {
    const char *name;
    void (*build)(Trial *trial);
    const char *sids; /* with a rule for the SNI, as sid 4 */
} Row;

static const Row rows[] = {
    { "plain", plain, "1 2" },
    { "among-other-traffic", among_other_traffic, "1 1 2 4" },
    { "through-a-proxy", through_a_proxy, "1 2 3" },
    { "without-its-handshake", without_its_handshake, "1 2" },
    { "without-its-syn-ack", without_its_syn_ack, "1 2" },
    { "with-hellos-in-the-middle-of-segments", with_hellos_in_the_middle_of_segments, "1 2 3" },
    { "with-a-warning-before-the-hello", with_a_warning_before_the_hello, "1 2" },
    { "in-a-tunnel", in_a_tunnel, "1 2" },
    { "with-no-link-layer", with_no_link_layer, "1 1 2 4" },
    { "in-one-burst", in_one_burst, "1 2" },
};

static GBytes *rewritten(const Trial *trial)
{
    g_autoptr(TestNode) files = test_node_new("files");
    traffic_save(trial->traffic, test_node_path(files, "sealed"));
    test_node_write(files, "keys", trial->site->keylog->str);
    g_autofree char *script = g_strdup_printf(
        "cd %s && picket decrypt -r sealed --tls-keylog keys -w clear && stat -c %%a clear", files->folder);
    g_autofree char *output = script_run(script, 0);
    g_assert_true(g_pattern_match_simple("Decrypted 1 TLS connection*\n600\n", output));
    char *bytes;
    size_t size;
    g_assert_true(g_file_get_contents(test_node_path(files, "clear"), &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

static void gives_the_same_alerts_at_the_same_times(const void *data)
{
    const Row *row = data;
    g_autoptr(Trial) trial = trial_new();
    row->build(trial);
    g_autoptr(GBytes) clear = rewritten(trial);
    g_autoptr(Scanned) after = trial_scan(trial, NULL, (Scanning){ RULES SNI_RULE(4), .capture = clear });
    assert_sids(after, "", row->sids);

    g_autoptr(Scanned) before = trial_scan(trial, trial->site->keylog->str, (Scanning){ HTTP_RULES });
    for (size_t i = 0; i < json_array_size(before->alerts); i++)
        g_assert_nonnull(strstr(
            after->eve, json_string_value(json_object_get(json_array_get(before->alerts, i), "timestamp"))));
    g_assert_cmpuint(json_array_size(before->alerts), >=, 2);
}

static const ScriptRow scripts[] = {
    { "needs-w", "picket decrypt -r capture", 2, "*decrypt and -w go together*" },
    { "w-needs-decrypt", "picket -r capture -S good.rules -w out", 2, "*decrypt and -w go together*" },
    { "spares-its-input", "picket decrypt -r capture -w ./capture", 1, "*would overwrite a capture*" },
    { "spares-the-keys", "touch k; picket decrypt -r capture --tls-keylog k -w k", 1,
      "*would overwrite the key log*" },
    { "spares-the-output", "echo kept >out; picket decrypt -r good.rules -w out; cat out", 0,
      "*not a capture*kept\n" },
    { "hides-a-file-that-was-there",
      "install -m 644 /dev/null out; picket decrypt -r capture -w out; stat -c %a out", 0, "*\n600\n" },
    { "refuses-a-pipe", "cat capture | picket decrypt -r - -w out", 1, "*must be a file and not a pipe*" },
    { "tells-of-a-full-disk", "picket decrypt -r capture -w /dev/full", 1,
      "*cannot write /dev/full: No space*" },
    { "writes-to-a-pipe", "picket decrypt -r capture -w - | picket -r - -S good.rules", 0, "*1 alert*" },
    { "no-such-key-log", "picket -r capture -S good.rules --tls-keylog absent", 1,
      "*cannot read the key log absent*" },
    { "no-key-in-the-log", "picket -r capture -S good.rules --tls-keylog good.rules", 0,
      "*good.rules: line 1 is skipped*holds no key*" },
};

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = g_strconcat("/rewrite/", rows[i].name, NULL);
        g_test_add_data_func(name, &rows[i], gives_the_same_alerts_at_the_same_times);
    }
    script_rows_add("rewrite", scripts, G_N_ELEMENTS(scripts));
    return g_test_run();
}
