/* The HTTP/2 parser. */
#include "tests/support/dialogue.h"
#include "tests/support/scanning.h"

/* clang-format off */
#define FRAME(type, flags, stream, payload) "3-6(#" type flags "000000" stream "#" payload ")"
#define DATA(flags, stream, payload) FRAME("00", flags, stream, payload)
#define HEADERS(flags, stream, payload) FRAME("01", flags, stream, payload)
#define RESET(stream) FRAME("03", "00", stream, "#00000008#")
#define PING FRAME("06", "00", "00", "12345678")
#define MORE "00"
#define LAST "01"
#define OPEN "04"  /* the header ends, and the stream goes on */
#define WHOLE_MESSAGE "05"

#define FIELD(name, value) "#00#1(" name ")1(" value ")"
#define REMEMBERED(name, value) "#40#1(" name ")1(" value ")"
#define NEWEST "#be#"
#define GET(path) "#82 04#1(" path ")"
#define POST "#83 84#"
#define STATUS_200 "#88#"
#define DNS_TYPE "application/dns-message"
#define PREFACE ">PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" FRAME("04", "00", "00", "")
#define ASK PREFACE HEADERS(WHOLE_MESSAGE, "01", GET("/a"))

static const Dialogue rows[] = {
    { "request/line", APP_HTTP2, { PREFACE HEADERS(WHOLE_MESSAGE, "01", GET("/a/../%62")) },
      { BUF_HTTP_METHOD, BUF_HTTP_URI, BUF_HTTP_PROTOCOL, BUF_HTTP_REQUEST_LINE, BUF_HTTP_START },
      "http.protocol=HTTP/2|http.method=GET|http.uri=/a/../%62|http.request_line=GET /a/../%62 HTTP/2\r\n|",
      "'url':'/a/../%62','http_method':'GET','http2':{'stream_id':1}" },
    { "request/authority-wins", APP_HTTP2,
      { ">" HEADERS(WHOLE_MESSAGE, "01", FIELD(":authority", "u:p@A.b:81") FIELD("host", "c")) },
      { BUF_HTTP_HOST, BUF_HTTP_HOST_RAW, BUF_APP_EVENT },
      "http.host.raw=u:p@A.b:81|http.host=a.b|app-layer-event=http2.authority_host_mismatch|" },
    { "request/cookies", APP_HTTP2,
      { ">" HEADERS(WHOLE_MESSAGE, "01", FIELD("cookie", "a") FIELD("x", " y ") FIELD("cookie", "b")) },
      { BUF_HTTP_COOKIE, BUF_HTTP_HEADER, BUF_HTTP_HEADER_RAW, BUF_HTTP_HEADER_NAMES },
      "http.cookie=a, b|http.header.raw=cookie: a\r\nx:  y \r\ncookie: b\r\n|"
      "http.header_names=\r\ncookie\r\nx\r\ncookie\r\n\r\n|http.header=x: y\r\n|" },
    { "request/table-size-update", APP_HTTP2, { ">" HEADERS(WHOLE_MESSAGE, "01", "#3fe11f 82#") },
      { BUF_HTTP_HEADER_NAMES }, "http.header_names=\r\n\r\n:method\r\n\r\n|", "'request_headers':[{'name':':method'" },
    { "request/body-and-trailer", APP_HTTP2,
      { ">" HEADERS(OPEN, "01", "#83#") DATA(MORE, "01", "hel") DATA("08", "01", "#02#lo#0000#"),
        ">" HEADERS(WHOLE_MESSAGE, "01", FIELD("t", "1")) },
      { BUF_HTTP_REQUEST_BODY, BUF_FILE_DATA, BUF_HTTP_REQUEST_HEADER },
      "http.request_header=:method: POST|"
      "http.request_body=hello|http.request_header=:method: POST|http.request_header=t: 1|" },
    { "response/line", APP_HTTP2, { ASK, "<" HEADERS(OPEN, "01", FIELD(":status", "103")),
                                    "<" HEADERS(WHOLE_MESSAGE, "01", STATUS_200) },
      { BUF_HTTP_STAT_CODE, BUF_HTTP_RESPONSE_LINE },
      "http.stat_code=103|http.response_line=HTTP/2 103\r\n|http.stat_code=200|http.response_line=HTTP/2 200\r\n|",
      "'status':200" },
    { "response/coding", APP_HTTP2,
      { ASK, "<" HEADERS(OPEN, "01", STATUS_200 FIELD("content-encoding", "br"))
             DATA(MORE, "01", "#0b0280#he") DATA(MORE, "01", "llo#03#") DATA(LAST, "01", "") },
      { BUF_FILE_DATA, BUF_FILE_SIZE }, "file.data=hello|filesize=5|",
      "'files':[{'gaps':false,'state':'CLOSED','stored':false,'size':5,'tx_id':0}]" },
    { "response/pushed", APP_HTTP2,
      { ASK, "<" FRAME("05", "0c", "01", "#01 00000002#" GET("/p") "#00#"),
        "<" HEADERS(OPEN, "02", STATUS_200) DATA(LAST, "02", "two") },
      { BUF_HTTP_HEADER, BUF_FILE_DATA },
      "http.header=:method: GET\r\n:path: /a\r\n|"
      "http.header=:method: GET\r\n:path: /p\r\n:status: 200\r\n|file.data=two|", "'stream_id':2" },
    { "frames/continued-with-priority-and-padding", APP_HTTP2,
      { ">" HEADERS("29", "01", "#02 0000000010 82 04 03#/#0000#") FRAME("09", "00", "01", "a")
        FRAME("09", "04", "01", "b") }, { BUF_HTTP_URI }, "http.uri=/ab|" },
    { "frames/unknown-are-skipped", APP_HTTP2,
      { ">" FRAME("77", "ff", "00", "abc") HEADERS(WHOLE_MESSAGE, "01", GET("/a")) }, { BUF_HTTP_URI }, "http.uri=/a|" },
    { "frames/too-much-padding-ends-parsing", APP_HTTP2,
      { ">" HEADERS(OPEN, "01", POST) DATA(MORE, "01", "a") DATA("08", "01", "#02#b") DATA(LAST, "01", "c") },
      { BUF_HTTP_REQUEST_BODY }, "http.request_body=a|" },
    { "frames/header-cut-by-the-close", APP_HTTP2, { ">" HEADERS(MORE, "01", GET("/a")), "." },
      { BUF_HTTP_URI }, "http.uri=/a|" },
    { "frames/gap-within-data", APP_HTTP2, { ASK, "<#000003 00 01 00000001#a", "{b", "<c" },
      { BUF_FILE_DATA }, "file.data=ac|", "'gaps':true" },
    { "frames/gap-elsewhere-ends-parsing", APP_HTTP2,
      { ASK, "<" DATA(MORE, "01", "a"), "{b", "<" DATA(LAST, "01", "c") }, { BUF_FILE_DATA }, "file.data=a|" },
    { "streams/interleaved", APP_HTTP2,
      { ">" HEADERS(OPEN, "01", POST) HEADERS(OPEN, "03", POST) DATA(MORE, "03", "x") DATA(MORE, "01", "a")
        PING DATA(LAST, "03", "y") DATA(LAST, "01", "b") },
      { BUF_HTTP_REQUEST_BODY }, "http.request_body=ab|http.request_body=xy|" },
    { "streams/reset", APP_HTTP2, { ASK, "<" DATA(MORE, "01", "a"), ">" RESET("01") },
      { BUF_FILE_DATA }, "file.data=a|", "'state':'TRUNCATED'" },
    { "fields/an-empty-block-is-no-news", APP_HTTP2,
      { PREFACE HEADERS(OPEN, "01", GET("/a")), ">" HEADERS(OPEN, "01", ""), ">" HEADERS(WHOLE_MESSAGE, "01", "") },
      { BUF_HTTP_URI }, "http.uri=/a|" },
    { "dns/in-the-path", APP_HTTP2,
      { ">" HEADERS(WHOLE_MESSAGE, "01", GET("/?x&dns=AAABAAABAAAAAAAAAWEAAAEAAQ") FIELD("accept", DNS_TYPE)) },
      { BUF_DNS_QUERY }, "dns.query=a|", "'rrname':'a'" },
    { "dns/first-in-the-query", APP_HTTP2,
      { ">" HEADERS(WHOLE_MESSAGE, "01", GET("/?dns=AAABAAABAAAAAAAAAWEAAAEAAQ&x") FIELD("accept", DNS_TYPE)) },
      { BUF_DNS_QUERY }, "dns.query=a|" },
    { "dns/in-a-body", APP_HTTP2,
      { ASK, "<" HEADERS(OPEN, "01", FIELD("content-type", DNS_TYPE))
             DATA(MORE, "01", "#0000 8183 0001 0000 0000 0000#") DATA(LAST, "01", "1(b)#00 0001 0001#") },
      { BUF_DNS_QUERIES_RRNAME, BUF_DNS_RCODE }, "dns.queries.rrname=b|dns.rcode=3|" },
    { "hpack/huffman", APP_HTTP2, { ">" HEADERS(WHOLE_MESSAGE, "01", "#41 8c f1e3c2e5f23a6ba0ab90f4ff#") },
      { BUF_HTTP_HOST }, "http.host=www.example.com|" },
    { "hpack/larger-table", APP_HTTP2,
      { ">" HEADERS(WHOLE_MESSAGE, "01", "#3f e1ff03#" REMEMBERED("referer", "r")) HEADERS(WHOLE_MESSAGE, "03", NEWEST) },
      { BUF_HTTP_REFERER }, "http.referer=r|http.referer=r|" },
    { "hpack/recovers-from-an-unknown-index", APP_HTTP2,
      { ">" HEADERS(WHOLE_MESSAGE, "01", GET("/a") NEWEST) HEADERS(WHOLE_MESSAGE, "03", REMEMBERED(":path", "/b"))
        HEADERS(WHOLE_MESSAGE, "05", NEWEST) }, { BUF_HTTP_URI }, "http.uri=/a|http.uri=/b|http.uri=/b|" },
};
/* clang-format on */

static void feed_frame(Player *player, uint8_t type, uint8_t flags, uint16_t stream, Bytes payload)
{
    uint8_t header[9] = { [3] = type, flags };
    bytes_put_be(header, payload.length, 3);
    bytes_put_be(header + 5, stream, 4);
    dialogue_feed(&player->session, TO_SERVER, (Bytes){ header, sizeof header });
    dialogue_feed(&player->session, TO_SERVER, payload);
}

static void assert_next_request_is_seen(Player *player)
{
    feed_frame(player, 1, 5, 9999, BYTES("\x04\x05/last"));
    player_take_steps(player, &player->session, TO_SERVER);
    g_assert_true(g_str_has_suffix(player->transcript->str, "http.uri=/last|"));
}

static const Dialogue only_uri = { "", APP_HTTP2, { 0 }, { BUF_HTTP_URI } };

static void test_stream_limit(void)
{
    g_autoptr(Player) player = player_new(&only_uri);
    for (uint16_t i = 0; i < 1100; i++) {
        feed_frame(player, 1, 4, 2 * i + 1, BYTES("\x84"));
        player_take_steps(player, &player->session, TO_SERVER);
    }
    g_assert_cmpuint(player->counters.of[COUNT_HTTP2_STREAM_LIMIT], ==, 1100 - 512);
    assert_next_request_is_seen(player);
}

static void test_control_flood(void)
{
    g_autoptr(Player) player = player_new(&only_uri);
    for (int i = 0; i < 2000; i++)
        feed_frame(player, 6, 0, 0, BYTES("12345678"));
    assert_next_request_is_seen(player);
}

static void test_field_limit(void)
{
    g_autoptr(Player) player = player_new(&only_uri);
    for (int i = 0; i <= 2000; i++)
        feed_frame(player, i == 0 ? 1 : 9, i == 2000 ? 4 : 0, 1, BYTES("\x82"));
    g_assert_cmpuint(player->counters.of[COUNT_HTTP2_FIELD_LIMIT], ==, 1);
    assert_next_request_is_seen(player);
}

/* The 82 bytes of each stream decode to 240,000. The first frame has earned enough for 129 of them. */
static void test_field_bomb(void)
{
    g_autoptr(Player) player = player_new(&only_uri);
    g_autofree char *value = g_strnfill(4000, 'v'), *repeats = g_strnfill(60, '\xbe');
    g_autofree char *remembered = g_strconcat("\x40\x01n\x7f\xa1\x1e", value, NULL);
    feed_frame(player, 1, 5, 1, bytes_of_text(remembered));
    for (uint16_t i = 1; i <= 150; i++) {
        feed_frame(player, 1, 5, 2 * i + 1, bytes_of_text(repeats));
        feed_frame(player, 3, 0, 2 * i + 1, BYTES("\0\0\0\0"));
        player_take_steps(player, &player->session, TO_SERVER);
        transactions_free(g_steal_pointer(&player->context.retired), player->context.pool);
        if (i == 120)
            g_assert_cmpuint(player->counters.of[COUNT_FIELD_LIMIT], ==, 0);
    }
    g_assert_cmpuint(player->counters.of[COUNT_FIELD_LIMIT], >, 0);
    assert_next_request_is_seen(player);
}

static void test_upgrade(void)
{
    static const char rules[] =
        "alert http1 any any -> any any (http.uri; content:\"/a\"; sid:1;)\n"
        "alert http2 any any -> any any (http.uri; content:\"/a\"; http.host; content:\"h\"; sid:2;)\n"
        "alert http any any -> any any (file.data; content:\"body\"; sid:3;)";
    g_autoptr(Traffic) traffic = traffic_new();
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:80");
    traffic_say(tcp, TO_SERVER, BYTES("GET /a HTTP/1.1\r\nHost: h\r\nUpgrade: h2c\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 101 Switching\r\nUpgrade: h2c\r\n\r\n"));
    traffic_say(tcp, TO_SERVER, BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES("\0\0\1\1\4\0\0\0\1\x88\0\0\4\0\1\0\0\0\1body"));
    traffic_close(tcp);
    g_autoptr(Scanned) scanned = scan_traffic(traffic, (Scanning){ rules });
    g_assert_cmpstr(scanned->sids, ==, "1 2 3");
}

static void test_memory_cap(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        dialogue_starve(&rows[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/http2/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], dialogue_test);
    }
    g_test_add_func("/http2/streams/oldest-gives-way", test_stream_limit);
    g_test_add_func("/http2/streams/outlast-a-flood-of-pings", test_control_flood);
    g_test_add_func("/http2/fields/are-limited", test_field_limit);
    g_test_add_func("/http2/fields/grow-no-more-than-a-body", test_field_bomb);
    g_test_add_func("/http2/upgrade/request-is-stream-1", test_upgrade);
    g_test_add_func("/http2/memory/may-run-out-anywhere", test_memory_cap);
    return g_test_run();
}
