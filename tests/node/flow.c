/* Which packets make a flow, when it ends, and which protocol it is found to speak. */
#include "tests/node/flow_probe.h"

#define CLIENT "10.0.0.1:40000"
#define SERVER "192.0.2.1:9999"
#define REQUEST "GET / HTTP/1.1\r\nHost: a\r\n\r\n"
#define RESPONSE "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

typedef struct {
    Traffic *traffic;
    FlowProbe *probe;
} Fixture;

static void set_up(Fixture *f, G_GNUC_UNUSED const void *data)
{
    *f = (Fixture){ traffic_new(), flow_probe_new() };
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *data)
{
    traffic_free(f->traffic);
    flow_probe_free(f->probe);
}

static const char *run(Fixture *f)
{
    return flow_probe_run(f->probe, f->traffic);
}

static const Seen *seen(const Fixture *f, size_t index)
{
    return flow_probe_seen(f->probe, index);
}

static const FlowState *last_state(const Fixture *f)
{
    return &seen(f, f->probe->moments->len - 1)->state;
}

static uint64_t counted(const Fixture *f, Counter counter)
{
    return f->probe->counters.of[counter];
}

static void udp_is_established_by_a_reply(Fixture *f)
{
    traffic_udp(f->traffic, CLIENT, SERVER, BYTES("a"));
    traffic_udp(f->traffic, CLIENT, SERVER, BYTES("b"));
    traffic_udp(f->traffic, SERVER, CLIENT, BYTES("c"));
    g_assert_cmpstr(run(f), ==, "1>(a) 2>(b) 3<(c)");
    g_assert_false(seen(f, 1)->established);
    g_assert_true(seen(f, 2)->established);
    g_assert_cmpuint(seen(f, 2)->state.packets[TO_SERVER], ==, 2);
    g_assert_cmpuint(seen(f, 0)->flow_id, <, UINT64_C(1) << 51);
}

static void refused_connection_is_not_established(Fixture *f)
{
    TrafficTcp *tcp = traffic_tcp(f->traffic, CLIENT, SERVER);
    for (int attempt = 0; attempt < 2; attempt++) {
        traffic_segment(tcp, TO_SERVER, (TrafficSegment){ .flags = TCP_SYN });
        traffic_segment(tcp, TO_CLIENT, (TrafficSegment){ .flags = TCP_RST | TCP_ACK, .ack_shift = 1 });
    }
    run(f);
    g_assert_false(seen(f, 3)->established);
}

static void add_two_vlans(Fixture *f)
{
    for (f->traffic->vlan = 1; f->traffic->vlan <= 2; f->traffic->vlan++)
        traffic_udp(f->traffic, CLIENT, SERVER, BYTES("a"));
    run(f);
}

static void vlans_part_flows(Fixture *f)
{
    add_two_vlans(f);
    g_assert_cmpuint(counted(f, COUNT_FLOWS), ==, 2);
}

static void vlans_can_be_ignored(Fixture *f)
{
    f->probe->settings.track_vlans = false;
    add_two_vlans(f);
    g_assert_cmpuint(counted(f, COUNT_FLOWS), ==, 1);
}

static void icmp_error_joins_its_flow(Fixture *f)
{
    traffic_udp(f->traffic, CLIENT, SERVER, BYTES("a"));
    traffic_unreachable(f->traffic, "198.51.100.1", "10.0.0.1");
    run(f);
    g_assert_cmpuint(seen(f, 1)->flow_id, ==, seen(f, 0)->flow_id);
    g_assert_cmpint(seen(f, 1)->direction, ==, TO_CLIENT);
    g_assert_false(seen(f, 1)->established);
}

static void icmp_echo_meets_its_reply(Fixture *f)
{
    traffic_icmp(f->traffic, "10.0.0.1", "192.0.2.1", 8, 0, BYTES("ping"));
    traffic_icmp(f->traffic, "192.0.2.1", "10.0.0.1", 0, 0, BYTES("ping"));
    traffic_icmp(f->traffic, "192.0.2.1", "10.0.0.1", 8, 0, BYTES("ping"));
    run(f);
    g_assert_true(seen(f, 1)->established);
    g_assert_cmpuint(counted(f, COUNT_FLOWS), ==, 2);
}

static void timeout_is_exact(Fixture *f)
{
    f->traffic->tick = 0;
    static const Instant pauses[] = { 0, 30 * SECOND, 30 * SECOND + 1 };
    for (size_t i = 0; i < G_N_ELEMENTS(pauses); i++) {
        f->traffic->now += pauses[i];
        traffic_udp(f->traffic, CLIENT, SERVER, BYTES("a"));
    }
    run(f);
    g_assert_cmpuint(seen(f, 1)->flow_id, ==, seen(f, 0)->flow_id);
    g_assert_cmpuint(seen(f, 2)->flow_id, !=, seen(f, 0)->flow_id);
}

/* The reset shortens the life of the third flow. The first two tie, and go by their first packets. */
static void timeouts_come_in_order(Fixture *f)
{
    f->traffic->tick = 0;
    TrafficTcp *first = traffic_connect(f->traffic, "10.0.0.1:1", SERVER);
    TrafficTcp *second = traffic_connect(f->traffic, "10.0.0.1:2", SERVER);
    TrafficTcp *third = traffic_connect(f->traffic, "10.0.0.1:3", SERVER);
    traffic_send(second, TO_SERVER, BYTES("second"));
    traffic_send(first, TO_SERVER, BYTES("first"));
    traffic_send(third, TO_SERVER, BYTES("third"));
    f->traffic->now += 100 * SECOND;
    traffic_segment(third, TO_CLIENT, (TrafficSegment){ .flags = TCP_RST });
    f->traffic->now += 1000 * SECOND;
    traffic_udp(f->traffic, CLIENT, SERVER, BYTES("late"));
    g_assert_cmpstr(run(f), ==, "end>third end>first end>second 14>(late)");
    g_assert_cmpint(seen(f, 13)->position.clock, ==, TRAFFIC_START + 160 * SECOND);
    g_assert_cmpint(seen(f, 14)->position.clock, ==, TRAFFIC_START + 600 * SECOND);
}

static void flood_spares_established_flows(Fixture *f)
{
    TrafficTcp *tcp = traffic_connect(f->traffic, CLIENT, SERVER);
    traffic_send(tcp, TO_SERVER, BYTES("be"));
    for (int port = 1; port <= 5000; port++) {
        g_autofree char *client = g_strdup_printf("10.0.0.2:%d", port);
        traffic_segment(traffic_tcp(f->traffic, client, SERVER), TO_SERVER,
                        (TrafficSegment){ .flags = TCP_SYN });
    }
    traffic_send(tcp, TO_SERVER, BYTES("fore"));
    f->probe->memcap = 256 << 10;
    g_assert_cmpstr(run(f), ==, "end>before");
    g_assert_cmpuint(counted(f, COUNT_FLOW_EVICTED), >, 0);
}

static void hoarders_go_first(Fixture *f)
{
    TrafficTcp *tcp = traffic_connect(f->traffic, CLIENT, SERVER);
    traffic_send(tcp, TO_SERVER, BYTES("be"));
    for (int port = 1; port <= 200; port++) {
        g_autofree char *client = g_strdup_printf("10.0.0.2:%d", port);
        traffic_segment(traffic_connect(f->traffic, client, SERVER), TO_SERVER,
                        (TrafficSegment){ .shift = 10000, .payload = BYTES("x") });
    }
    traffic_send(tcp, TO_SERVER, BYTES("fore"));
    f->probe->memcap = 2 << 20;
    g_assert_nonnull(strstr(run(f), "end>before"));
    g_assert_cmpuint(counted(f, COUNT_FLOW_EVICTED), >, 0);
}

/* Whatever the segments and however little the memory, positions rise and all memory comes back. */
static void survives_noise(Fixture *f)
{
    static const char text[] = REQUEST RESPONSE "CONNECT a:1 HTTP/1.1\r\n\r\n" RESPONSE "SSH-2.0-a\r\n";
    static const uint8_t flags[] = { TCP_SYN, TCP_SYN | TCP_ACK, TCP_FIN | TCP_ACK, TCP_RST,
                                     TCP_URG | TCP_ACK };
    TrafficTcp *connections[200];
    for (size_t i = 0; i < G_N_ELEMENTS(connections); i++) {
        g_autofree char *client = g_strdup_printf("10.0.0.2:%zu", i + 1);
        connections[i] = traffic_tcp(f->traffic, client, SERVER);
    }
    for (int i = 0; i < 100000; i++) {
        TrafficTcp *tcp = connections[g_test_rand_int_range(0, G_N_ELEMENTS(connections))];
        Direction direction = g_test_rand_bit();
        size_t kind = g_test_rand_int_range(0, 10 * G_N_ELEMENTS(flags));
        TrafficSegment segment = {
            .flags = kind < G_N_ELEMENTS(flags) ? flags[kind] : TCP_ACK,
            .shift = g_test_rand_int_range(0, 4) ? 0 : g_test_rand_int_range(-100, 300),
            .ack_shift = g_test_rand_int_range(0, 4) ? 0 : g_test_rand_int_range(-100, 100),
            .urgent_pointer = g_test_rand_int_range(0, 50),
            .payload = bytes_after(bytes_of_text(text),
                                   g_test_rand_bit() ? 0 : g_test_rand_int_range(0, sizeof text)),
        };
        traffic_segment(tcp, direction, segment);
        tcp->next[direction] += segment.payload.length;
        f->traffic->now += g_test_rand_int_range(0, 1000) ? 0 : 100 * SECOND;
    }
    f->probe->settings.midstream = true;
    f->probe->memcap = g_test_rand_int_range(100 << 10, 1 << 20);
    run(f);
}

static void untracked_flows_are_counted(Fixture *f)
{
    traffic_say(traffic_tcp(f->traffic, "10.0.0.1:1", SERVER), TO_SERVER, BYTES("no handshake"));
    TrafficTcp *one_sided = traffic_tcp(f->traffic, "10.0.0.1:2", SERVER);
    traffic_segment(one_sided, TO_SERVER, (TrafficSegment){ .flags = TCP_SYN, .shift = -1 });
    traffic_send(one_sided, TO_SERVER, BYTES("no answer"));
    run(f);
    g_assert_cmpuint(counted(f, COUNT_TCP_NO_HANDSHAKE), ==, 1);
    g_assert_cmpuint(counted(f, COUNT_TCP_ONE_SIDED), ==, 1);
}

static void steps_follow_acknowledgement(Fixture *f)
{
    TrafficTcp *tcp = traffic_connect(f->traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_SERVER, BYTES(REQUEST));
    traffic_say(tcp, TO_CLIENT, BYTES(RESPONSE));
    traffic_close(tcp);
    g_assert_cmpstr(run(f), ==, "7>" REQUEST " 7>[GET / HTTP/1.1] 9<" RESPONSE " 9<[200]");
}

static void recognition_waits_for_bytes(Fixture *f)
{
    TrafficTcp *tcp = traffic_connect(f->traffic, CLIENT, SERVER);
    for (const char *at = REQUEST; *at; at++)
        traffic_say(tcp, TO_SERVER, bytes_head(bytes_of_text(at), 1));
    g_assert_nonnull(strstr(run(f), ">[GET / HTTP/1.1]"));
}

static void server_can_name_the_protocol(Fixture *f)
{
    TrafficTcp *tcp = traffic_connect(f->traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_SERVER, BYTES("BREW /pot HTTP/1.1\r\nHost: a-long-name.example\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES(RESPONSE));
    g_assert_nonnull(strstr(run(f), ">[BREW /pot HTTP/1.1]"));
    g_assert_cmpint(last_state(f)->app_proto, ==, APP_HTTP);
}

static void recognition_fails_on_both_sides(Fixture *f)
{
    g_autofree char *noise = g_strnfill(200, '~');
    TrafficTcp *tcp = traffic_connect(f->traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_SERVER, bytes_of_text(noise));
    traffic_say(tcp, TO_CLIENT, bytes_of_text(noise));
    run(f);
    g_assert_cmpint(seen(f, 5)->state.app_proto, ==, APP_NONE);
    g_assert_cmpint(seen(f, 6)->state.app_proto, ==, APP_FAILED);
}

static void midstream_flow_is_turned_round(Fixture *f)
{
    f->probe->settings.midstream = true;
    TrafficTcp *tcp = traffic_tcp(f->traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_CLIENT, BYTES(RESPONSE));
    traffic_say(tcp, TO_SERVER, BYTES(REQUEST));
    g_assert_nonnull(strstr(run(f), ">[GET / HTTP/1.1]"));
    g_assert_true(last_state(f)->reversed);
}

static void tunnel_is_recognised_anew(Fixture *f)
{
    TrafficTcp *tcp = traffic_connect(f->traffic, CLIENT, SERVER);
    traffic_say(tcp, TO_SERVER, BYTES("CONNECT a:22 HTTP/1.1\r\nHost: a:22\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\n\r\n"));
    traffic_say(tcp, TO_SERVER, BYTES("SSH-2.0-client\r\n"));
    g_assert_nonnull(strstr(run(f), "7<[200]"));
    g_assert_cmpint(last_state(f)->app_proto, ==, APP_SSH);
    g_assert_cmpint(last_state(f)->original_proto, ==, APP_HTTP);
}

static const struct Case {
    const char *path;
    void (*test)(Fixture *f);
} cases[] = {
    { "/flow/udp/is-established-by-a-reply", udp_is_established_by_a_reply },
    { "/flow/tcp/refused-is-not-established", refused_connection_is_not_established },
    { "/flow/vlans/part-flows", vlans_part_flows },
    { "/flow/vlans/can-be-ignored", vlans_can_be_ignored },
    { "/flow/icmp/error-joins-its-flow", icmp_error_joins_its_flow },
    { "/flow/icmp/echo-meets-its-reply", icmp_echo_meets_its_reply },
    { "/flow/timeout/is-exact", timeout_is_exact },
    { "/flow/timeout/comes-in-order", timeouts_come_in_order },
    { "/flow/memcap/flood-spares-established-flows", flood_spares_established_flows },
    { "/flow/memcap/hoarders-go-first", hoarders_go_first },
    { "/flow/memcap/survives-noise", survives_noise },
    { "/flow/untracked/is-counted", untracked_flows_are_counted },
    { "/flow/protocol/steps-follow-acknowledgement", steps_follow_acknowledgement },
    { "/flow/protocol/recognition-waits-for-bytes", recognition_waits_for_bytes },
    { "/flow/protocol/server-can-name-it", server_can_name_the_protocol },
    { "/flow/protocol/fails-on-both-sides", recognition_fails_on_both_sides },
    { "/flow/protocol/turns-a-midstream-flow-round", midstream_flow_is_turned_round },
    { "/flow/protocol/tunnel-is-recognised-anew", tunnel_is_recognised_anew },
};

static void test_case(Fixture *f, const void *data)
{
    ((const struct Case *)data)->test(f);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add(cases[i].path, Fixture, &cases[i], set_up, test_case, tear_down);
    return g_test_run();
}
