/* Every version, suite and feature of TLS that is decrypted, in real connections of OpenSSL. */
#include "tests/decrypt/trial.h"

static void send_byte_by_byte(TrafficTcp *tcp, Direction direction, Bytes bytes)
{
    tcp->mss = bytes.length < 4096 ? 1 : 333;
    traffic_say(tcp, direction, bytes);
}

/* Each flight's segments come last to first, and twice. */
static void send_backwards(TrafficTcp *tcp, Direction direction, Bytes bytes)
{
    enum { SEGMENT = 100, FLIGHT = 20 * SEGMENT };
    for (; bytes.length > 0; bytes = bytes_after(bytes, FLIGHT)) {
        Bytes flight = bytes_head(bytes, FLIGHT);
        for (int32_t at = (int32_t)(flight.length - 1) / SEGMENT * SEGMENT; at >= 0; at -= SEGMENT / 2)
            traffic_segment(
                tcp, direction,
                (TrafficSegment){ .shift = at, .payload = bytes_head(bytes_after(flight, at), SEGMENT) });
        tcp->next[direction] += flight.length;
        traffic_ack(tcp, direction_opposite(direction));
    }
}

static void send_in_one_segment(TrafficTcp *tcp, Direction direction, Bytes bytes)
{
    tcp->mss = 60000;
    traffic_say(tcp, direction, bytes);
}

typedef enum { BOTH, ONLY_12, ONLY_13 } Versions;

typedef struct {
    const char *name;
    Versions versions;
    unsigned key_changes;
    TlsOptions options;
} Feature;

#define EARLY .resumes = true, .early_data = REQUEST("/hidden")
/* If this were read as the start of what follows, it would hide the next request in its body. */
#define REFUSED                                  \
    .resumes = true, .refuses_early_data = true, \
    .early_data = "POST /decoy HTTP/1.1\r\nContent-Length: 9999\r\n\r\n"

static const Feature features[] = {
    { "plain" },
    { "resumed", .options.resumes = true },
    { "resumed-by-id", ONLY_12, .options = { .resumes = true, .without_ticket = true } },
    { "client-certificate", .options.has_client_certificate = true },
    { "retry", ONLY_13, .options = { .retries = true } },
    { "early-data", ONLY_13, .options = { EARLY } },
    { "early-data-refused", ONLY_13, .options = { REFUSED } },
    { "early-data-and-retry", ONLY_13, .options = { REFUSED, .retries = true } },
    { "key-changes", .key_changes = 3 },
    { "padding", ONLY_13, .options = { .padding = 4096 }, .key_changes = 2 },
    { "split-records", .options.send = send_byte_by_byte },
    { "reordered", .options.send = send_backwards },
    { "many-records-in-a-segment", .options = { .fragment = 512, .send = send_in_one_segment } },
};

static const char *const suites[] = {
    "TLS_AES_128_GCM_SHA256",        "TLS_AES_256_GCM_SHA384",        "TLS_CHACHA20_POLY1305_SHA256",
    "ECDHE-ECDSA-AES128-GCM-SHA256", "ECDHE-ECDSA-AES256-GCM-SHA384", "ECDHE-ECDSA-CHACHA20-POLY1305",
};

typedef struct {
    const Feature *feature;
    const char *suite;
} Case;

/* Its packets are left out, so that only the resumed connection is in the capture. */
static void earn_session(Trial *trial, const TlsOptions *options)
{
    g_autoptr(Tls) first =
        trial_connect(trial, (TlsOptions){ options->suite, .without_ticket = options->without_ticket });
    tls_close(first);
    g_array_set_size(trial->traffic->frames, 0);
}

static Tls *converse(Trial *trial, const Case *test)
{
    TlsOptions options = test->feature->options;
    options.suite = test->suite;
    if (options.resumes)
        earn_session(trial, &options);
    Tls *tls = trial_connect(trial, options);
    for (unsigned i = 0; i < test->feature->key_changes; i++) {
        tls_say(tls, TO_SERVER, BYTES(REQUEST("/dull")));
        tls_say(tls, TO_CLIENT, BYTES(RESPONSE("dull")));
        tls_change_keys(tls, i % 2 ? TO_CLIENT : TO_SERVER);
    }
    if (!options.early_data || options.refuses_early_data)
        tls_say(tls, TO_SERVER, BYTES(REQUEST("/hidden")));
    g_autofree char *response =
        g_strdup_printf("HTTP/1.1 200 OK\r\nContent-Length: 40000\r\n\r\n%40000s", "loot");
    tls_say(tls, TO_CLIENT, bytes_of_text(response));
    tls_close(tls);
    return tls;
}

static void assert_clear_text(const Trial *trial, const Tls *tls, const TlsOptions *options)
{
    g_autoptr(Decrypted) decrypted = trial_decrypt(trial, trial->site->keylog->str, AMPLE_MEMORY);
    if (options->refuses_early_data)
        g_byte_array_prepend(tls->received[TO_SERVER], (const uint8_t *)options->early_data,
                             strlen(options->early_data));
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        g_assert_cmpmem(decrypted->text[side]->data, decrypted->text[side]->len, tls->received[side]->data,
                        tls->received[side]->len);
    for (Counter counter = COUNT_TLS_NO_KEY; counter <= COUNT_TLS_MEMCAP; counter++)
        g_assert_cmpint(decrypted->counters.of[counter], ==, 0);
}

static void http_rules_fire_only_with_the_keys(const void *data)
{
    const Case *test = data;
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(Tls) tls = converse(trial, test);
    assert_clear_text(trial, tls, &test->feature->options);

    const Scanning scanning = { HTTP_RULES SNI_RULE(3) URI_RULE(4, "/decoy") };
    g_autoptr(Scanned) with = trial_scan(trial, trial->site->keylog->str, scanning);
    g_autoptr(Scanned) without = trial_scan(trial, NULL, scanning);
    assert_sids(with, test->feature->options.refuses_early_data ? "1 2 4" : "1 2", "3");
    assert_sids(without, "", "3");
    g_assert_cmpint(scanned_blind(with, "encrypted_bytes"), <,
                    100); /* those of the first record to be opened */
    g_assert_cmpint(scanned_blind(without, "encrypted_bytes"), >, 40000);
}

static void expect(const Trial *trial, const char *rules, const char *inside, const char *outside)
{
    g_autoptr(Scanned) scanned = trial_scan(trial, trial->site->keylog->str, (Scanning){ rules });
    assert_sids(scanned, inside, outside);
}

static void certificate_rules_work_on_tls13(void)
{
    static const char rules[] = SUBJECT_RULE(1, TLS_SERVER_NAME) SUBJECT_RULE(
        2,
        TLS_CLIENT_NAME) "alert tls any any -> any any (flow:to_client; tls.cert_subject; absent; sid:3;)\n"
                         "alert tls any any -> any any (flow:to_client; tls.version:1.3; sid:4;)\n";
    g_autoptr(Trial) trial = trial_new();
    tls_exchange(trial_connect(trial, (TlsOptions){ .has_client_certificate = true }));
    g_autoptr(Scanned) with = trial_scan(trial, trial->site->keylog->str, (Scanning){ rules });
    g_autoptr(Scanned) without = trial_scan(trial, NULL, (Scanning){ rules });
    assert_sids(with, "1 2 4", "");
    assert_sids(without, "", "3 4");
    g_assert_nonnull(strstr(with->eve, "\"sni\":\"" TLS_SERVER_NAME "\""));
}

static void the_inside_is_part_of_its_flow(void)
{
    g_autoptr(Trial) trial = trial_new();
    tls_exchange(trial_connect(trial, (TlsOptions){ 0 }));
    g_autoptr(Scanned) scanned = trial_scan(
        trial, trial->site->keylog->str,
        (Scanning){ "alert tls any any -> any any (tls.sni; content:\"secret\"; flowbits:set,named; sid:1;)\n"
                    "alert http any any -> any any (flowbits:isset,named; http.uri; content:\"/hidden\"; "
                    "sid:2;)\n" });
    assert_sids(scanned, "2", "1");
    g_assert_true(json_equal(json_object_get(json_array_get(scanned->alerts, 0), "flow_id"),
                             json_object_get(json_array_get(scanned->alerts, 1), "flow_id")));
    expect(trial, "pass tls any any -> any any (tls.sni; content:\"secret\"; sid:3;)\n" HTTP_RULES, "", "");
}

static void raw_rules_see_the_clear_text_and_header_rules_alert_once(void)
{
    g_autoptr(Trial) trial = trial_new();
    tls_exchange(trial_connect(trial, (TlsOptions){ 0 }));
    expect(trial,
           "alert tcp any any -> any 443 (flow:established,to_server; content:\"/hidden HTTP\"; sid:1;)\n"
           "alert tcp any any -> any any (flow:to_server; app-layer-protocol:http; sid:2;)\n"
           "alert ip any any -> 192.0.2.1 any (sid:3;)\n"
           "alert tcp any any -> any 443 (flags:FA; sid:4;)\n",
           "1 2", "3 4");
}

static void smtp_is_read_after_starttls(const void *suite)
{
    static const char *const before[] = { "220 mx ESMTP\r\n", "EHLO a\r\n", "250-mx\r\n250 STARTTLS\r\n",
                                          "STARTTLS\r\n", "220 go\r\n" };
    static const char *const after[] = { "EHLO a\r\n",
                                         "250 mx\r\n",
                                         "MAIL FROM:<thief@a.example>\r\n",
                                         "250 ok\r\n",
                                         "RCPT TO:<fence@b.example>\r\n",
                                         "250 ok\r\n",
                                         "DATA\r\n",
                                         "354 go\r\n",
                                         "Subject: x\r\n\r\nloot\r\n.\r\n",
                                         "250 ok\r\n",
                                         "QUIT\r\n",
                                         "221 bye\r\n" };
    g_autoptr(Trial) trial = trial_new();
    TrafficTcp *tcp = traffic_connect(trial->traffic, "10.0.0.1:40000", "192.0.2.1:587");
    for (size_t i = 0; i < G_N_ELEMENTS(before); i++)
        traffic_say(tcp, i % 2 ? TO_SERVER : TO_CLIENT, bytes_of_text(before[i]));
    g_autoptr(Tls) tls = tls_connect(trial->site, tcp, (TlsOptions){ suite });
    for (size_t i = 0; i < G_N_ELEMENTS(after); i++)
        tls_say(tls, i % 2 ? TO_CLIENT : TO_SERVER, bytes_of_text(after[i]));
    tls_close(tls);
    expect(trial,
           "alert smtp any any -> any any (smtp.mail_from; content:\"thief\"; sid:1;)\n"
           "alert smtp any any -> any any (smtp.rcpt_to; content:\"fence\"; sid:2;)\n" SNI_RULE(3),
           "1 2", "3");
}

static void http_is_read_through_connect(const void *suite)
{
    g_autoptr(Trial) trial = trial_new();
    TrafficTcp *tcp = traffic_connect(trial->traffic, "[2001:db8::1]:40000", "[2001:db8::2]:3128");
    traffic_say(tcp, TO_SERVER,
                BYTES("CONNECT secret.example:443 HTTP/1.1\r\nHost: secret.example:443\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 Connection established\r\n\r\n"));
    tls_exchange(tls_connect(trial->site, tcp, (TlsOptions){ suite }));
    expect(
        trial,
        HTTP_RULES SNI_RULE(3) "alert http any any -> any any (http.method; content:\"CONNECT\"; sid:4;)\n",
        "1 2", "3 4");
}

static void http2_is_read(const void *suite)
{
#define SETTINGS "\0\0\0\4\0\0\0\0\0"
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(Tls) tls = trial_connect(trial, (TlsOptions){ suite });
    tls_say(tls, TO_SERVER,
            BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" SETTINGS "\0\0\x0b\1\5\0\0\0\1\x82\x87\4\7/hidden"));
    tls_say(tls, TO_CLIENT, BYTES(SETTINGS "\0\0\1\1\4\0\0\0\1\x88\0\0\4\0\1\0\0\0\1loot"));
    tls_close(tls);
    expect(trial, HTTP_RULES SNI_RULE(3), "1 2", "3");
}

static void a_port_may_be_used_again(const void *suite)
{
    g_autoptr(Trial) trial = trial_new();
    trial->traffic->vlan = 9;
    for (uint32_t round = 0; round < 2; round++) {
        TrafficTcp *tcp = traffic_tcp(trial->traffic, "10.0.0.1:40000", "192.0.2.1:443");
        tcp->next[TO_SERVER] = tcp->next[TO_CLIENT] = UINT32_MAX - 300 - round * 400; /* so that they wrap */
        traffic_handshake(tcp);
        tls_exchange(tls_connect(trial->site, tcp, (TlsOptions){ suite }));
    }
    expect(trial, HTTP_RULES, "1 1 2 2", "");
}

static void a_port_may_be_used_again_with_no_close_between(const void *suite)
{
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(Tls) first = trial_connect(trial, (TlsOptions){ suite });
    tls_say(first, TO_SERVER, BYTES(REQUEST("/hidden")));
    tls_say(first, TO_CLIENT, BYTES(RESPONSE("loot")));
    first->tcp->next[TO_SERVER] += 1 << 30;
    first->tcp->next[TO_CLIENT] -= 1 << 30;
    traffic_handshake(first->tcp);
    tls_exchange(tls_connect(trial->site, first->tcp, (TlsOptions){ suite }));
    expect(trial, HTTP_RULES, "1 1 2 2", "");
}

static void send_strays(TrafficTcp *tcp)
{
    traffic_segment(tcp, TO_SERVER, (TrafficSegment){ TCP_RST, .shift = 1 << 30 });
    traffic_segment(tcp, TO_SERVER, (TrafficSegment){ TCP_SYN, .shift = 1 << 29 });
    traffic_segment(tcp, TO_SERVER, (TrafficSegment){ .shift = 1 << 30, .payload = BYTES("stray") });
}

static void stray_segments_do_not_stop_decryption(const void *suite)
{
    g_autoptr(Trial) trial = trial_new();
    TrafficTcp *tcp = trial_dial(trial);
    send_strays(tcp);
    Tls *tls = tls_connect(trial->site, tcp, (TlsOptions){ suite });
    send_strays(tcp);
    tls_exchange(tls);
    expect(trial, HTTP_RULES, "1 2", "");
}

static void a_syn_may_be_answered_twice(void)
{
    g_autoptr(Trial) trial = trial_new();
    TrafficTcp *tcp = traffic_tcp(trial->traffic, "10.0.0.1:40000", "192.0.2.1:443");
    traffic_segment(tcp, TO_SERVER, (TrafficSegment){ TCP_SYN });
    traffic_segment(tcp, TO_CLIENT, (TrafficSegment){ TCP_SYN | TCP_ACK, .shift = 1 << 20, .ack_shift = 1 });
    traffic_handshake(tcp);
    tls_exchange(tls_connect(trial->site, tcp, (TlsOptions){ 0 }));
    expect(trial, HTTP_RULES, "1 2", "");
}

static void records_of_the_inside_are_marked(void)
{
    g_autoptr(Trial) trial = trial_new();
    tls_exchange(trial_connect(trial, (TlsOptions){ 0 }));
    g_autoptr(Scanned) scanned = trial_scan(
        trial, trial->site->keylog->str,
        (Scanning){ HTTP_RULES, .flags = "--set outputs.0.eve-log.enabled=yes --set "
                                         "outputs.0.eve-log.types.0=tls --set outputs.0.eve-log.types.1=http "
                                         "--set outputs.0.eve-log.types.2=flow" });
    g_assert_true(
        g_pattern_match_simple("*\"tls\",*\"decrypted\":true*CN=" TLS_SERVER_NAME "*\n"
                               "*\"http\",*\"decrypted\":true*/hidden*\n*\"flow\",*\"app_proto\":\"tls\"*\n",
                               scanned->eve));
    g_assert_cmpuint(json_array_size(scanned->alerts), ==, 3);
}

static void add_for_both_versions(const char *name, GTestDataFunc test)
{
    g_autofree char *older = g_strconcat("/decrypt/tls12/", name, NULL),
                    *newer = g_strconcat("/decrypt/tls13/", name, NULL);
    g_test_add_data_func(older, TLS12_SUITE, test);
    g_test_add_data_func(newer, TLS13_SUITE, test);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const Feature *feature = features; feature < features + G_N_ELEMENTS(features); feature++) {
        for (size_t i = 0; i < G_N_ELEMENTS(suites); i++) {
            g_autofree char *name = g_strdup_printf("/decrypt/%s/%s", feature->name, suites[i]);
            if (feature->versions != (g_str_has_prefix(suites[i], "TLS_") ? ONLY_12 : ONLY_13))
                g_test_add_data_func_full(name, g_memdup2(&(Case){ feature, suites[i] }, sizeof(Case)),
                                          http_rules_fire_only_with_the_keys, g_free);
        }
    }
    g_test_add_func("/decrypt/certificate-rules-work-on-tls13", certificate_rules_work_on_tls13);
    g_test_add_func("/decrypt/the-inside-is-part-of-its-flow", the_inside_is_part_of_its_flow);
    g_test_add_func("/decrypt/raw-rules-see-the-clear-text",
                    raw_rules_see_the_clear_text_and_header_rules_alert_once);
    g_test_add_func("/decrypt/a-syn-may-be-answered-twice", a_syn_may_be_answered_twice);
    g_test_add_func("/decrypt/records-of-the-inside-are-marked", records_of_the_inside_are_marked);
    add_for_both_versions("smtp-is-read-after-starttls", smtp_is_read_after_starttls);
    add_for_both_versions("http-is-read-through-connect", http_is_read_through_connect);
    add_for_both_versions("http2-is-read", http2_is_read);
    add_for_both_versions("a-port-may-be-used-again", a_port_may_be_used_again);
    add_for_both_versions("a-port-may-be-used-again-with-no-close-between",
                          a_port_may_be_used_again_with_no_close_between);
    add_for_both_versions("stray-segments-do-not-stop-decryption", stray_segments_do_not_stop_decryption);
    return g_test_run();
}
