/* What travels between an origin and a remote worker: it arrives as it was, or is refused. */
#include "node/shard/packets.h"
#include "node/shard/results.h"
#include "node/shard/settings.h"
#include "proto/eve_line.h"
#include "proto/work.h"
#include "tests/support/rules.h"
#include "tests/support/traffic.h"

static ShardSettings *usual_settings(void)
{
    static ShardSettings shard_settings;
    shard_settings =
        (ShardSettings){ flow_defaults,   app_defaults, decode_defaults.host_policy,
                         output_defaults, "a.pcap",     .zone = { 2, { { 0, -3600 }, { 1000, 7200 } } } };
    return &shard_settings;
}

static void test_settings(void)
{
    ShardSettings *shard_settings = usual_settings();
    shard_settings->output.logs[0].records.dns_types = "a,mx";
    shard_settings->output.logs[0].destination.filename = "/etc/passwd";
    g_autoptr(GBytes) encoded = shard_settings_encode(shard_settings);
    Bytes bytes = bytes_of_block(encoded);
    g_assert_null(memmem(bytes.at, bytes.length, "passwd", 6));
    g_autoptr(ShardSettings) decoded = shard_settings_decode(bytes);
    g_assert_cmpstr(decoded->capture, ==, "a.pcap");
    g_assert_cmpstr(decoded->output.logs[0].records.dns_types, ==, "a,mx");
    g_assert_cmpint(zone_offset_s(&decoded->zone, 999), ==, -3600);
    g_assert_cmpint(zone_offset_s(&decoded->zone, 1000), ==, 7200);
    for (size_t length = 0; length < bytes.length; length++)
        g_assert_null(shard_settings_decode(bytes_head(bytes, length)));
}

static void test_settings_out_of_range(void)
{
    ShardSettings *shard_settings = usual_settings();
    shard_settings->app.http.http2_body.window++;
    g_assert_null(shard_settings_encode(shard_settings));
    usual_settings()->host_policy.networks[0].prefix = 33;
    g_assert_null(shard_settings_encode(shard_settings));
    usual_settings()->output.logs[0].xff.header = NULL;
    g_assert_null(shard_settings_encode(shard_settings));
    usual_settings()->zone.count = 0;
    g_assert_null(shard_settings_encode(shard_settings));
}

static Traffic *varied_traffic(void)
{
    Traffic *traffic = traffic_new();
    traffic->vlan = 7;
    traffic_say(traffic_connect(traffic, "[2001:db8::1]:1000", "[2001:db8::2]:80"), TO_SERVER,
                BYTES("hello"));
    traffic->now -= SECOND;
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES("in a tunnel"));
    g_autoptr(GByteArray) vxlan =
        g_byte_array_append(g_byte_array_new(), (const uint8_t *)"\10\0\0\0\0\0\1\0", 8);
    Bytes inner = traffic_take_frame(traffic);
    g_byte_array_append(vxlan, inner.at, inner.length);
    traffic_udp(traffic, "10.1.0.1:1", "10.1.0.2:4789", bytes_of_array(vxlan));
    traffic_fragment(traffic, 32);
    traffic->bad_checksums = true;
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES("spoilt"));
    traffic_unreachable(traffic, "10.0.0.3", "10.0.0.1");
    return traffic;
}

/* Adds those that may travel to `sent`. */
static Bytes frame_of(Traffic *traffic, GPtrArray *sent)
{
    static uint8_t body[1 << 16];
    size_t count;
    Packet *const *packets = traffic_packets(traffic, &count);
    uint8_t *end = body + PACKETS_HEAD_SIZE;
    for (size_t i = 0; i < count; i++) {
        if (packet_may_travel(packets[i])) {
            end = packets_put(end, packets[i]);
            g_ptr_array_add(sent, packets[i]);
        }
    }
    packets_put_head(body, (PacketsHead){ packets[count - 1]->header.position });
    return (Bytes){ body, end - body };
}

static const char *read_frame(PacketReader *reader, Bytes body, PacketRun *run)
{
    const char *fault = packet_reader_begin(reader, body);
    return fault ? fault : packet_reader_next(reader, run);
}

static void test_packets(void)
{
    g_autoptr(Traffic) traffic = varied_traffic();
    g_autoptr(GPtrArray) sent = g_ptr_array_new();
    Bytes body = frame_of(traffic, sent);
    PacketReader reader = { 0 };
    PacketRun run;
    g_assert_null(read_frame(&reader, body, &run));
    g_assert_cmpuint(run.count, ==, 9);
    for (size_t i = 0; i < run.count; i++) {
        const Packet *got = run.packets[i], *wanted = sent->pdata[i];
        g_assert_cmpmem(&got->header, sizeof got->header, &wanted->header, sizeof wanted->header);
        g_assert_true(bytes_equal(packet_payload(got), packet_payload(wanted)));
        g_assert_cmpmem(got->frame, got->frame_size, wanted->frame, wanted->frame_size);
        g_assert_true(!got->tunnel == !wanted->tunnel && !got->quoted == !wanted->quoted);
    }
    g_assert_cmpstr(read_frame(&reader, body, &run), ==, "its packets are out of order");
    packet_reader_clear(&reader);
}

static void assert_is_sound(const Packet *packet, Bytes body)
{
    const PacketHeader *header = &packet->header;
    g_assert_true(packet->frame >= body.at && packet->frame + packet->frame_size <= body.at + body.length);
    g_assert_true(header->vlan_count <= MAX_VLANS && header->time >= 0 && header->position.clock < ZONE_END);
    g_assert_true(!(header->flags & PACKET_TUNNELLED) || packet->tunnel->kind <= TUNNEL_GENEVE);
    g_assert_true(!(header->flags & PACKET_HAS_TRANSPORT) || packet->transport);
    g_assert_true(!(header->flags & PACKET_QUOTES) || packet->quoted);
    g_assert_false(header->flags & PACKET_DECRYPTED);
}

static void test_damaged_packets(void)
{
    g_autoptr(Traffic) traffic = varied_traffic();
    g_autoptr(GPtrArray) sent = g_ptr_array_new();
    Bytes body = frame_of(traffic, sent);
    for (size_t bit = 0; bit < 8 * body.length; bit++) {
        g_autofree uint8_t *damaged = g_memdup2(body.at, body.length);
        damaged[bit / 8] ^= 1 << bit % 8;
        PacketReader reader = { 0 };
        PacketRun run = { 0 };
        read_frame(&reader, (Bytes){ damaged, body.length }, &run);
        for (size_t i = 0; i < run.count; i++)
            assert_is_sound(run.packets[i], (Bytes){ damaged, body.length });
        packet_reader_clear(&reader);
    }
}

typedef struct {
    const char *fault; /* or NULL */
    ResultHead head;
    Finding findings[2]; /* the second is left out unless it has a position */
    bool is_last;
    size_t cut;
} ResultRow;

static void check_result(const ResultRow *row, Plan *plan)
{
    Findings *findings = findings_new(plan), *decoded;
    g_string_append(findings->lines.text, "{\"a\":1}");
    log_lines_close(&findings->lines, (LogLine){ 0 });
    g_autoptr(GByteArray) body = g_byte_array_new();
    result_put_head(body, &row->head);
    for (int i = 0; i < 2 && row->findings[i].position.clock; i++)
        result_put_finding(body, findings, &row->findings[i]);

    ResultBounds bounds = { plan, false, .first_serial = 16, { 10, 0 }, { 20, 160 }, row->is_last };
    ResultHead head;
    g_assert_cmpstr(result_decode((Bytes){ body->data, body->len - row->cut }, &bounds, &head, &decoded), ==,
                    row->fault);
    if (!row->fault)
        g_assert_cmpstr(decoded->lines.text->str, ==, "{\"a\":1}\n");
    findings_free(decoded);
    findings_free(findings);
}

static void test_results(void)
{
    const Position end = { 20, 160 }, within = { 15, 32 };
    const ResultRow rows[] = {
        { NULL, { end }, { { within, .lines_end = 1 }, { { 15, SERIAL_FLOW_END + 16 } } } },
        { NULL,
          { POSITION_LAST, true },
          { { { END_OF_TIME, SERIAL_FLOW_END + 16 }, .lines_end = 1 } },
          true },
        { "it is cut short", { end }, .cut = 1 },
        { "it is cut short", { end }, { { within, .lines_end = 1 } }, .cut = 1 },
        { "it goes back on an earlier one", { { 9, 0 } } },
        { "it is ahead of the packets that were sent", { { 20, 161 } } },
        { "it ends before the input", { end, true }, .is_last = true },
        { "it counts what only the origin can", { end, .counters.of[COUNT_ALERTS] = 1 } },
        { "it names a packet that was not sent", { end }, { { { 15, 160 } } } },
        { "it names a packet that was not sent", { end }, { { { 15, 15 } } } },
        { "it names a time that the input has not reached", { end }, { { within, END_OF_TIME } } },
        { "it names a rule that the set does not have", { end }, { { within, .rule = 1 } } },
        { "it has a finding of a kind that was not asked for",
          { end },
          { { within, .kind = FINDING_END_IF_QUIET } } },
        { "its findings are out of order", { end }, { { { 9, 32 } } } },
        { "its findings are out of order", { end }, { { within }, { { 15, 31 } } } },
        { "its findings are out of order", { within }, { { { 15, 33 } } } },
    };
    g_autoptr(Ruleset) ruleset = ruleset_of_text("alert udp any any -> any any (sid:1;)");
    Plan *plan = plan_new(ruleset);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        check_result(&rows[i], plan);
    plan_unref(plan);
}

static void test_json(void)
{
    static const char *const good[] = { "{}",
                                        "{\"a\":[1,-0.5e+3,true,false,null,[],{\"\":\"\\u001b\\\\ é\"}]}" };
    static const char *const bad[] = {
        "",
        "[]",
        "{",
        "{}{}",
        "{}\n{}",
        "{\"a\"}",
        "{\"a\":}",
        "{\"a\":1,}",
        "{\"a\":01}",
        "{\"a\":1.}",
        "{\"a\":tru}",
        "{\"a\":[1}",
        "{\"a\":\"\n\"}",
        "{\"a\":\"\x1b\"}",
        "{\"a\":\"\xff\"}",
        "{\"a\":\"\\x\"}",
        "{\"a\":\"\\u12\"}",
        "{\"a\":\"\\",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        g_assert_true(eve_line_is_sound(bytes_of_text(good[i])));
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(eve_line_is_sound(bytes_of_text(bad[i])));
    g_autofree char *brackets = g_strnfill(1 << 20, '['), *deep = g_strconcat("{\"a\":", brackets, NULL);
    g_assert_false(eve_line_is_sound(bytes_of_text(deep)));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/settings/arrive-whole-and-name-no-file", test_settings);
    g_test_add_func("/settings/are-not-sent-if-they-would-arrive-otherwise", test_settings_out_of_range);
    g_test_add_func("/packets/arrive-as-they-were-decoded", test_packets);
    g_test_add_func("/packets/are-sound-or-refused-with-any-bit-flipped", test_damaged_packets);
    g_test_add_func("/result/is-checked", test_results);
    g_test_add_func("/result/holds-only-lines-of-json", test_json);
    return g_test_run();
}
