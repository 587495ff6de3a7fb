/* The HTTP parser. The buffers expected of malformed messages are those that Suricata 8 gives. */
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "node/app/http/coding.h"
#include "node/app/http/http.h"
#include "tests/support/dialogue.h"
#include "tests/support/scanning.h"

/* clang-format off */
#define GET ">GET /a HTTP/1.1\r\nHost: h\r\n\r\n"
#define POST ">POST /p HTTP/1.1\r\nHost: h\r\n"
#define OK "<HTTP/1.1 200 OK\r\n"
#define OK_WITH_HI OK "Content-Length: 2\r\n\r\nhi"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"
#define DEFLATED "#cb48cdc9c957c84022cbf38b725200#"
#define ZLIB "#789c#" DEFLATED "#687d08c5#"
#define INFLATED "file.data=hello hello hello world|"
#define PART(parameters, data) "--B\r\nContent-Disposition: form-data; " parameters "\r\n\r\n" data "\r\n"

static const Dialogue rows[] = {
    { "request/line", APP_HTTP, { ">\r\nGET  /a b?c HTTP/1.1\r\n\r\n" },
      { BUF_HTTP_METHOD, BUF_HTTP_URI_RAW, BUF_HTTP_PROTOCOL, BUF_HTTP_REQUEST_LINE },
      "http.protocol=HTTP/1.1|http.request_line=GET  /a b?c HTTP/1.1|http.method=GET|http.uri.raw=/a b?c|",
      "'url':'/a b?c','http_method':'GET'" },
    { "request/host", APP_HTTP, { ">GET / HTTP/1.1\r\nHost: A.Example:8080\r\n\r\n" },
      { BUF_HTTP_HOST, BUF_HTTP_HOST_RAW }, "http.host=a.example|http.host.raw=A.Example:8080|",
      "'hostname':'a.example','http_port':8080" },
    { "request/host-is-an-ipv6-address", APP_HTTP, { ">GET / HTTP/1.1\r\nHost: [2001:DB8::1]:81\r\n\r\n" },
      { BUF_HTTP_HOST, BUF_APP_EVENT }, "http.host=[2001:db8::1]|", "'http_port':81" },
    { "response/range", APP_HTTP, { GET, "<HTTP/1.1 206 Part\r\nContent-Range: bytes 4-5/9\r\nContent-Length: 2\r\n\r\nhi" },
      { BUF_FILE_DATA, BUF_APP_EVENT }, "file.data=hi|",
      "'content_range':{'raw':'bytes 4-5/9','start':4,'end':5,'size':9}" },
    { "request/host-in-target-wins", APP_HTTP, { ">GET http://u:p@A.b:81/c HTTP/1.1\r\nHost: d\r\n\r\n" },
      { BUF_HTTP_HOST, BUF_HTTP_URI, BUF_APP_EVENT },
      "http.uri=/c|http.host=a.b|app-layer-event=http.host_header_ambiguous|" },
    { "request/version-0.9", APP_HTTP, { ">GET /a\r\n", "<HTTP/1.1 is body\r\n", "." },
      { BUF_HTTP_URI, BUF_HTTP_STAT_CODE, BUF_FILE_DATA }, "http.uri=/a|file.data=HTTP/1.1 is body\r\n|",
      .uncut = "a line that comes alone is a whole request" },
    { "request/no-protocol", APP_HTTP, { ">GET /a\r\nHost: h\r\n\r\n" }, { BUF_HTTP_HOST, BUF_APP_EVENT },
      "http.host=h|app-layer-event=http.request_line_missing_protocol|",
      .uncut = "a line that comes alone is a whole request" },
    { "request/unknown-authorization", APP_HTTP, { POST "Authorization: NTLM x\r\n\r\n" }, { BUF_APP_EVENT },
      "app-layer-event=http.request_auth_unrecognized|" },
    { "request/bad-length-ends-parsing", APP_HTTP, { POST "Content-Length: x\r\n\r\n", GET },
      { BUF_HTTP_URI, BUF_HTTP_CONTENT_LEN, BUF_HTTP_HEADER }, "http.uri=/p|http.content_len=x|" },

    { "fields/regular", APP_HTTP, { ">GET / HTTP/1.0\r\nA: b\r\nCookie: c\r\nD: \r\n\r\n" },
      { BUF_HTTP_HEADER, BUF_HTTP_HEADER_NAMES, BUF_HTTP_COOKIE, BUF_HTTP_START },
      "http.cookie=c|http.start=GET / HTTP/1.0\r\nA: b\r\nCookie: c\r\nD: \r\n\r\n|"
      "http.header_names=\r\nA\r\nCookie\r\nD\r\n\r\n|http.header=A: b\r\nD: \r\n|" },
    { "fields/trimmed-joined-and-unfolded", APP_HTTP, { ">GET / HTTP/1.0\nA :1 \nB:\r\n 2\r\n 3\na: 4\nx\n\n" },
      { BUF_HTTP_HEADER, BUF_HTTP_HEADER_RAW, BUF_HTTP_REQUEST_HEADER },
      "http.request_header=A: 1, 4|http.request_header=B: 2 3|http.request_header=: x|"
      "http.header.raw=A :1 \nB:\r\n 2\r\n 3\na: 4\nx\n\n|http.header=A: 1, 4\r\nB: 2 3\r\n: x\r\n|" },
    { "fields/cut-short", APP_HTTP, { ">GET / HTTP/1.1\r\nHost: h\r\nA: b", "." },
      { BUF_HTTP_HEADER, BUF_HTTP_HOST }, "http.header=Host: h\r\n|" },
    { "fields/trailer", APP_HTTP, { POST CHUNKED, ">0\r\nT: v\r\n\r\n" }, { BUF_HTTP_HEADER },
      "http.header=Host: h\r\nTransfer-Encoding: chunked\r\n|"
      "http.header=Host: h\r\nTransfer-Encoding: chunked\r\nT: v\r\n|" },

    { "response/line-and-fields", APP_HTTP, { GET, "<HTTP/1.0 404 Not here\r\nSet-Cookie: s\r\nServer: z\r\n\r\n" },
      { BUF_HTTP_STAT_CODE, BUF_HTTP_STAT_MSG, BUF_HTTP_RESPONSE_LINE, BUF_HTTP_COOKIE, BUF_HTTP_SERVER },
      "http.response_line=HTTP/1.0 404 Not here\r\n|http.stat_code=404|http.stat_msg=Not here|"
      "http.cookie=s|http.server=z|", "'status':404" },
    { "response/pipelined", APP_HTTP,
      { GET "HEAD /b HTTP/1.0\r\n\r\nGET /c HTTP/1.0\r\n\r\n",
        OK_WITH_HI "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx" },
      { BUF_FILE_NAME, BUF_FILE_DATA }, "file.name=/a|file.data=hi|file.name=/c|file.data=x|", "'tx_id':2" },
    { "response/continue", APP_HTTP,
      { POST "Expect: 100-continue\r\nContent-Length: 2\r\n\r\n", "<HTTP/1.1 100 Go\r\n\r\n", ">ab", OK_WITH_HI },
      { BUF_HTTP_STAT_CODE, BUF_HTTP_REQUEST_BODY }, "http.stat_code=100|http.request_body=ab|http.stat_code=200|" },
    { "response/expectation-refused", APP_HTTP,
      { POST "Expect: 100-continue\r\nContent-Length: 9\r\n\r\n", "<HTTP/1.1 417 No\r\nContent-Length: 0\r\n\r\n", GET },
      { BUF_HTTP_URI }, "http.uri=/p|http.uri=/a|" },
    { "response/unasked", APP_HTTP, { OK_WITH_HI }, { BUF_HTTP_URI_RAW, BUF_FILE_DATA },
      "http.uri.raw=/libhtp::request_uri_not_seen|file.data=hi|" },
    { "response/tunnel", APP_HTTP, { ">CONNECT h:443 HTTP/1.1\r\n\r\n", OK "\r\n#160301#" }, { BUF_HTTP_HOST },
      "http.host=h|upgrade" },
    { "response/tunnel-refused", APP_HTTP,
      { ">CONNECT h:443 HTTP/1.1\r\n\r\n", "<HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n", GET },
      { BUF_HTTP_METHOD }, "http.method=CONNECT|http.method=GET|" },
    { "response/websocket", APP_HTTP, { GET, "<HTTP/1.1 101 Go\r\nUpgrade: WebSocket\r\n\r\n" },
      { BUF_HTTP_STAT_CODE }, "http.stat_code=101|upgrade" },

    { "body/chunked", APP_HTTP, { GET, OK CHUNKED "2;x=1\r\nab\r\n\r\n 0A\n0123456789\n0\r\n\r\n" },
      { BUF_FILE_DATA, BUF_FILE_SIZE }, "file.data=ab0123456789|filesize=12|", "'state':'CLOSED'" },
    { "body/not-chunked-after-all", APP_HTTP, { GET, OK CHUNKED "<p>\r\nx", "." }, { BUF_FILE_DATA },
      "file.data=<p>\r\nx|" },
    { "body/until-close", APP_HTTP, { GET, OK "\r\nab", "<cd", "." }, { BUF_FILE_DATA, BUF_FILE_HEAD },
      "file.data=abcd|file.magic=abcd|" },
    { "body/longer-than-announced", APP_HTTP, { POST "Content-Length: 2\r\n\r\nabcd\r\n", GET },
      { BUF_HTTP_REQUEST_BODY, BUF_HTTP_URI }, "http.uri=/p|http.request_body=abcd\r\n|http.uri=/a|",
      .uncut = "only what comes with a message is more of it" },
    { "body/gap", APP_HTTP, { GET, OK "Content-Length: 6\r\n\r\nab", "{cd", "<ef", GET, OK_WITH_HI },
      { BUF_FILE_DATA }, "file.data=abef|file.data=hi|" },
    { "body/named", APP_HTTP,
      { GET, OK "Content-Disposition: attachment; filename=\"a;b\"\r\nContent-Length: 1\r\n\r\nx" },
      { BUF_FILE_NAME }, "file.name=a;b|", "'files':[{'filename':'a;b'" },
    { "body/form", APP_HTTP,
      { POST "Content-Type: multipart/form-data; boundary=\"B\"\r\n" CHUNKED "b3\r\n"
        PART("name=a", "v") PART("filename=\"o\\\"ne\"", "1\r\n-\r\n") PART("filename=two", "--") "--B--\r\n",
        ">\r\n0\r\n\r\n" },
      { BUF_FILE_NAME, BUF_FILE_DATA }, "file.name=o\"ne|file.data=1\r\n-\r\n|file.name=two|file.data=--|" },

    { "coding/gzip", APP_HTTP,
      { GET, OK "Content-Encoding: gzip\r\n\r\n#1f8b081c 00000000 0003 0100#xname#00#comment#00#" DEFLATED, "." },
      { BUF_FILE_DATA }, INFLATED },
    { "coding/zlib", APP_HTTP, { GET, OK "Content-Encoding: deflate\r\n\r\n" ZLIB, "." }, { BUF_FILE_DATA }, INFLATED },
    { "coding/bare-and-mislabelled", APP_HTTP, { GET, OK "Content-Encoding: X-GZIP\r\n\r\n" DEFLATED, "." },
      { BUF_FILE_DATA }, INFLATED },
    { "coding/brotli", APP_HTTP, { GET, OK "Content-Encoding: br\r\n\r\n#0b0280#hello#03#", "." },
      { BUF_FILE_DATA }, "file.data=hello|" },
    { "coding/two-layers", APP_HTTP,
      { GET, OK "Content-Encoding: deflate, br\r\n\r\n#0b0a80#" ZLIB "#03#", "." }, { BUF_FILE_DATA }, INFLATED },
    { "coding/of-a-request", APP_HTTP, { POST "Content-Encoding: deflate\r\nContent-Length: 21\r\n\r\n" ZLIB },
      { BUF_FILE_DATA }, INFLATED },
    { "coding/none-after-all", APP_HTTP, { GET, OK "Content-Encoding: gzip\r\n\r\nordinary text", "." },
      { BUF_FILE_DATA }, "file.data=ordinary text|" },
    { "coding/damaged-after-its-text", APP_HTTP,
      { GET, OK "Content-Encoding: gzip\r\n\r\n#1f8b0800 00000000 0003 00 0200 fdff#hi#ff#", "." }, { BUF_FILE_SIZE },
      "filesize=20|", .uncut = "the piece that fails to decode follows as it was sent" },
    { "coding/text-that-ends-before-it-fails", APP_HTTP, { GET, OK "Content-Encoding: gzip\r\n\r\n<p>", "." },
      { BUF_FILE_DATA }, "file.data=<p>|" },
};
/* clang-format on */

static void test_uri(void)
{
    static const char *const cases[][2] = {
        { "/a//b/./c/../d", "/a/b/d" },
        { "/a/%2e%2E/b%2fc%5cd\\e", "/b/c/d/e" },
        { "/a+b?c+d=%41%zz%4&e=//../", "/a+b?c+d=A%zz%4&e=//../" },
        { "/%2541%%41", "/%41%A" },
        { "/%u0041%uff21%u0100%u1234%u12", "/AAA?%u12" },
        { "/%c3%a9%ff%e2%82z/%c0%ae%c0%ae/b", "/b" },
        { "/%c3%a9%ff%e2%82z", "/\xe9??z" },
        { "/a/.", "/a" },
        { "/a/..?x", "?x" },
        { "../a/.b/c../", "a/.b/c../" },
        { "http://h?x", "?x" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *request = g_strdup_printf(">GET %s HTTP/1.0\r\n\r\n", cases[i][0]);
        g_autofree char *transcript = g_strdup_printf("http.uri=%s|", cases[i][1]);
        dialogue_test(&(Dialogue){ "", APP_HTTP, { request }, { BUF_HTTP_URI }, transcript });
    }
}

static void test_absent(void)
{
    static const Dialogue row = { "",
                                  APP_HTTP,
                                  { ">GET / HTTP/1.0\r\nUser-Agent:\r\n", ">\r\n" },
                                  { BUF_HTTP_USER_AGENT, BUF_HTTP_REFERER, BUF_HTTP_REQUEST_BODY } };
    g_autoptr(Player) player = player_new(&row);
    player->wanted_absent = player->context.wanted;
    player_play(player, &row, (Manner){ WHOLE });
    g_assert_cmpstr(player->transcript->str, ==,
                    "http.user_agent=|http.referer=absent|http.request_body=absent|");
}

static void test_windows(void)
{
    static const Dialogue row = { "",
                                  APP_HTTP,
                                  { GET, "<HTTP/1.1 200 OK\r\n\r\nabcdefg", "<hij", "<k", "<lmnopqrstuv",
                                    "<wxyz0123" },
                                  { BUF_FILE_DATA } };
    AppSettings settings = app_defaults;
    settings.http.response_body = (BodySettings){ .limit = 26, .minimal_size = 9, .window = 8 };
    g_autoptr(Player) player = player_new(&row);
    player->context.settings = &settings;
    player_play(player, &row, (Manner){ WHOLE });
    g_assert_cmpstr(player->transcript->str, ==,
                    "file.data=abcdefghij|file.data=defghijk|file.data=jklmnopqrstuv|file.data=stuvwxyz|");
    g_assert_cmpuint(player->counters.of[COUNT_HTTP_BODY_LIMIT], ==, 1);
}

/* The player's memory is capped far below the body's size. */
static void test_unlimited_body(void)
{
    static const Dialogue row = {
        "",
        APP_HTTP,
        { POST "Content-Type: multipart/form-data; boundary=B\r\nContent-Length: 99999999\r\n\r\n" PART(
            "filename=a", "") },
        { BUF_FILE_SIZE },
    };
    AppSettings settings = app_defaults;
    settings.http.request_body.limit = 0;
    g_autoptr(Player) player = player_new(&row);
    player->context.settings = &settings;
    player_play(player, &row, (Manner){ WHOLE });
    static const uint8_t zeros[10000];
    for (int i = 0; i < 1000; i++) {
        dialogue_feed(&player->session, TO_SERVER, (Bytes){ zeros, sizeof zeros });
        player_take_steps(player, &player->session, TO_SERVER);
    }
    dialogue_feed(&player->session, TO_SERVER, BYTES("\r\n--B--\r\n"));
    player_take_steps(player, &player->session, TO_SERVER);
    g_assert_cmpstr(player->transcript->str, ==, "filesize=10000002|");
}

static GBytes *deflated(GBytes *plain)
{
    size_t size, room = g_bytes_get_size(plain) + 1024;
    g_autofree struct isal_zstream *stream = g_new(struct isal_zstream, 1);
    uint8_t *out = g_malloc(room);
    isal_deflate_stateless_init(stream);
    stream->next_in = (uint8_t *)g_bytes_get_data(plain, &size);
    stream->avail_in = size;
    stream->next_out = out;
    stream->avail_out = room;
    g_assert_cmpint(isal_deflate_stateless(stream), ==, COMP_OK);
    return g_bytes_new_take(out, stream->total_out);
}

static void test_bomb(void)
{
    enum { SIZE = 64 << 20 };
    static const Dialogue row = {
        "", APP_HTTP, { GET, OK "Content-Encoding: gzip, gzip\r\n\r\n" }, { BUF_FILE_SIZE, BUF_APP_EVENT }
    };
    g_autoptr(GBytes) zeros = g_bytes_new_take(g_malloc0(SIZE), SIZE);
    g_autoptr(GBytes) once = deflated(zeros);
    g_autoptr(GBytes) twice = deflated(once);
    for (int limited = 0; limited <= 1; limited++) {
        AppSettings settings = app_defaults;
        settings.http.response_body.limit *= limited;
        g_autoptr(Player) player = player_new(&row);
        player->context.settings = &settings;
        player_play(player, &row, (Manner){ WHOLE });
        dialogue_feed(&player->session, TO_CLIENT,
                      (Bytes){ g_bytes_get_data(twice, NULL), g_bytes_get_size(twice) });
        session_close(&player->session, TO_CLIENT);
        player_take_steps(player, &player->session, TO_CLIENT);
        g_assert_nonnull(strstr(player->transcript->str, limited ? "filesize=102400|" : "compression_bomb"));
    }
}

enum { TEXT_SIZE = 80000, TEXT_ROOM = 8 * TEXT_SIZE };

/* Returns the length of all that a decoder writes, a little at a time. */
static size_t decode_all(Bytes stream, uint8_t out[TEXT_ROOM])
{
    Pool *pool = pool_new(PLAYER_MEMORY_CAP);
    BodyDecoder *decoder = decoder_new(CODING_DEFLATE, TEXT_ROOM, pool);
    size_t length = 0;
    for (DecoderStatus status = DECODER_FULL; status == DECODER_FULL && length < TEXT_ROOM;) {
        size_t size = MIN(20000, TEXT_ROOM - length);
        status = decoder_run(decoder, &stream, out + length, &size);
        length += size;
    }
    decoder_free(decoder);
    pool_free(pool);
    return length;
}

/* With any byte changed, a stream gives what zlib makes of it, less at most one copy's length. */
static void test_damaged_streams(void)
{
    static uint8_t text[TEXT_SIZE], packed[TEXT_SIZE], wanted[TEXT_ROOM], got[TEXT_ROOM];
    for (size_t i = 0; i < TEXT_SIZE; i++)
        text[i] = (uint8_t)(i % 300 + i / 10000);
    z_stream packer = { .next_in = text, .avail_in = TEXT_SIZE, .next_out = packed, .avail_out = TEXT_SIZE };
    g_assert_cmpint(deflateInit2(&packer, 6, Z_DEFLATED, MAX_WBITS, 8, Z_FIXED), ==, Z_OK);
    g_assert_cmpint(deflate(&packer, Z_FINISH), ==, Z_STREAM_END);
    deflateEnd(&packer);

    unsigned cut_short = 0;
    for (size_t place = 3; place < packer.total_out; place++) {
        packed[place] ^= 0x5a;
        uLongf wanted_length = TEXT_ROOM;
        uncompress(wanted, &wanted_length, packed, packer.total_out);
        size_t length = decode_all((Bytes){ packed, packer.total_out }, got);
        g_assert_cmpmem(got, length, wanted, MIN(length, wanted_length));
        g_assert_cmpuint(length + 258, >=, wanted_length);
        cut_short += length < wanted_length;
        packed[place] ^= 0x5a;
    }
    g_assert_cmpuint(cut_short, >, 0);
}

static void test_surplus(void)
{
    for (unsigned has_more = 0; has_more <= 1; has_more++) {
        const Dialogue row = { "",
                               APP_HTTP,
                               { GET, OK "Content-Encoding: deflate\r\n\r\n" ZLIB, has_more ? "<" ZLIB : "<",
                                 "." },
                               { BUF_FILE_DATA } };
        g_autoptr(Player) player = player_new(&row);
        player_play(player, &row, (Manner){ WHOLE });
        g_assert_cmpstr(player->transcript->str, ==, INFLATED);
        g_assert_cmpuint(player->counters.of[COUNT_HTTP_UNDECODED], ==, has_more);
    }
}

/* An alert is written long after its step, when the parser may have gone on. */
static void test_describes_the_past(void)
{
    static const Dialogue row = { "", APP_HTTP, { 0 }, { BUF_HTTP_URI, BUF_FILE_DATA } };
    static Step step;
    g_autoptr(Player) player = player_new(&row);
    step.wanted = step.wanted_absent = &player->context.wanted;
    dialogue_feed(&player->session, TO_SERVER, BYTES("GET /a HTTP/1.1\r\n"));
    g_assert_true(session_find_steps(&player->session, TO_SERVER) &&
                  session_next_step(&player->session, TO_SERVER, &step));

    g_autoptr(GString) before = g_string_new("{");
    g_autoptr(GString) after = g_string_new("{");
    http_parser.describe(step.transaction, TO_SERVER, step.progress, before);
    dialogue_feed(&player->session, TO_SERVER, BYTES("Host: h\r\n\r\n"));
    dialogue_feed(&player->session, TO_CLIENT, bytes_after(BYTES(OK_WITH_HI), 1));
    http_parser.describe(step.transaction, TO_SERVER, step.progress, after);
    g_assert_cmpstr(before->str, ==, after->str);
}

/*
 * The body falls due long after the raw window that had the header, and only the first rule sees that again.
 */
static void test_raw_content_beside_body(void)
{
    static const char rules[] =
        "alert http any any -> any any (content:\"X: mark\"; file.data; content:\"end\"; sid:1;)\n"
        "alert tcp any any -> any any (content:\"X: mark\"; sid:2;)\n"
        "alert http any any -> any any (http.header.raw; to_lowercase; content:\"x: mark\"; noalert; sid:3;)";
    g_autofree char *filler = g_strnfill(1000, '.');
    for (int pieces = 0; pieces <= 9; pieces += 9) {
        g_autoptr(Traffic) traffic = traffic_new();
        TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:80");
        traffic_say(tcp, TO_SERVER, BYTES("GET / HTTP/1.0\r\n\r\n"));
        traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.0 200 OK\r\nX: mark\r\n\r\n"));
        for (int i = 0; i < pieces; i++)
            traffic_say(tcp, TO_CLIENT, bytes_of_text(filler));
        traffic_say(tcp, TO_CLIENT, BYTES("end"));
        traffic_close(tcp);
        g_autoptr(Scanned) scanned = scan_traffic(traffic, (Scanning){ rules });
        g_assert_cmpstr(scanned->sids, ==, "2 1");
    }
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
        g_autofree char *path = g_strconcat("/http/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], dialogue_test);
    }
    g_test_add_func("/http/uri/is-normalised", test_uri);
    g_test_add_func("/http/fields/absent-differs-from-empty", test_absent);
    g_test_add_func("/http/body/is-cut-into-windows", test_windows);
    g_test_add_func("/http/body/without-a-limit-takes-bounded-memory", test_unlimited_body);
    g_test_add_func("/http/body/matches-beside-an-earlier-raw-content", test_raw_content_beside_body);
    g_test_add_func("/http/coding/what-follows-a-stream-is-counted", test_surplus);
    g_test_add_func("/http/coding/damage-leaves-only-true-bytes", test_damaged_streams);
    g_test_add_func("/http/coding/bomb-is-stopped", test_bomb);
    g_test_add_func("/http/eve/describes-the-past", test_describes_the_past);
    g_test_add_func("/http/memory/may-run-out-anywhere", test_memory_cap);
    return g_test_run();
}
