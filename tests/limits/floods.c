#include "tests/limits/floods.h"

#include <brotli/encode.h>
#include <zlib.h>

#define REQUEST "GET / HTTP/1.1\r\nHost: a\r\n"
#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

typedef struct {
    char text[32];
} Host;

static Host host_of(unsigned number, const char *port)
{
    Host host;
    g_snprintf(host.text, sizeof host.text, "11.%u.%u.%u%s", number >> 16 & 0xff, number >> 8 & 0xff,
               number & 0xff, port);
    return host;
}

static TrafficTcp *connect_as(Traffic *traffic, unsigned number)
{
    return traffic_connect(traffic, host_of(number, ":1000").text, VICTIM_SERVER ":80");
}

static void say_text(TrafficTcp *tcp, Direction direction, const GString *text)
{
    traffic_say(tcp, direction, (Bytes){ (const uint8_t *)text->str, text->len });
}

/* Flows */

static void send_syn(Traffic *traffic, const char *client, const char *server)
{
    traffic_segment(traffic_tcp(traffic, client, server), TO_SERVER, (TrafficSegment){ .flags = TCP_SYN });
}

static void syn(Traffic *traffic, unsigned number)
{
    send_syn(traffic, host_of(number, ":1000").text, VICTIM_SERVER ":80");
}

static void udp(Traffic *traffic, unsigned number)
{
    traffic_udp(traffic, host_of(number, ":1000").text, VICTIM_SERVER ":9", BYTES("flood"));
}

static void aimed(Traffic *traffic, unsigned number)
{
    g_autofree char *client = g_strdup_printf(VICTIM_CLIENT ":%u", 10000 + number % 50000);
    g_autofree char *server = g_strdup_printf(VICTIM_SERVER ":%u", 10000 + number / 50000);
    if (number % 2)
        send_syn(traffic, client, server);
    else
        traffic_udp(traffic, client, server, BYTES("flood"));
}

static void handshakes(Traffic *traffic, unsigned number)
{
    connect_as(traffic, number);
}

/* Reassembly and decoding */

static void wide_holes(Traffic *traffic, unsigned number)
{
    traffic_segment(connect_as(traffic, number), TO_SERVER,
                    (TrafficSegment){ .shift = 60000, .payload = BYTES("x") });
}

static void many_holes(Traffic *traffic, unsigned number)
{
    TrafficTcp *tcp = connect_as(traffic, number);
    for (int32_t shift = 1; shift < 4200; shift += 2)
        traffic_segment(tcp, TO_SERVER, (TrafficSegment){ .shift = shift, .payload = BYTES("x") });
}

static void send_first_fragment(Traffic *traffic, unsigned number)
{
    static const uint8_t payload[1400];
    traffic_udp(traffic, host_of(number, ":1000").text, VICTIM_SERVER ":9",
                (Bytes){ payload, sizeof payload });
    traffic_fragment(traffic, sizeof payload);
    traffic_take_frame(traffic);
}

static void repeated_fragment(Traffic *traffic, G_GNUC_UNUSED unsigned number)
{
    uint16_t ip_id = traffic->ip_id;
    traffic->ip_id = 0;
    send_first_fragment(traffic, 0);
    traffic->ip_id = ip_id;
}

static void tunnels(Traffic *traffic, unsigned number)
{
    udp(traffic, number);
    for (int layer = 0; layer < 20; layer++)
        traffic_ip(traffic, VICTIM_CLIENT, VICTIM_SERVER, IPPROTO_IPIP, traffic_take_ip(traffic));
}

/* HTTP */

static void send_fields(Traffic *traffic, unsigned number, unsigned count, int width, const char *end)
{
    g_autoptr(GString) text = g_string_new(REQUEST);
    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(text, "F%u: %0*d\r\n", i, width, 0);
    say_text(connect_as(traffic, number), TO_SERVER, g_string_append(text, end));
}

static void many_fields(Traffic *traffic, unsigned number)
{
    send_fields(traffic, number, 1100, 1, "\r\n");
}

static void endless_headers(Traffic *traffic, unsigned number)
{
    send_fields(traffic, number, 4, 10000, "");
}

static void transactions(Traffic *traffic, unsigned number)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < 1100; i++)
        g_string_append(text, REQUEST "\r\n");
    say_text(connect_as(traffic, number), TO_SERVER, text);
}

/* Each is a GET that never ends (RFC 9113 6.2). */
static void http2_streams(Traffic *traffic, unsigned number)
{
    g_autoptr(GString) text = g_string_new(PREFACE);
    for (unsigned id = 1; id < 1200; id += 2) {
        const uint8_t frame[] = { 0, 0, 2, 1, 4, 0, 0, (uint8_t)(id >> 8), (uint8_t)id, 0x82, 0x84 };
        g_string_append_len(text, (const char *)frame, sizeof frame);
    }
    say_text(connect_as(traffic, number), TO_SERVER, text);
}

/* Inflation */

enum { ZLIB_FORMAT = MAX_WBITS, GZIP_FORMAT = 16 + MAX_WBITS };

static GBytes *deflate_encode(Bytes text, int format)
{
    z_stream stream = { .next_in = (uint8_t *)text.at, .avail_in = (unsigned)text.length };
    g_assert_cmpint(deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, format, 9, Z_RLE), ==, Z_OK);
    stream.avail_out = (unsigned)deflateBound(&stream, text.length);
    uint8_t *out = stream.next_out = g_malloc(stream.avail_out);
    g_assert_cmpint(deflate(&stream, Z_FINISH), ==, Z_STREAM_END);
    deflateEnd(&stream);
    return g_bytes_new_take(out, stream.total_out);
}

GBytes *brotli_encode(Bytes text)
{
    size_t size = BrotliEncoderMaxCompressedSize(text.length);
    uint8_t *out = g_malloc(size);
    g_assert_true(
        BrotliEncoderCompress(5, BROTLI_MAX_WINDOW_BITS, BROTLI_MODE_TEXT, text.length, text.at, &size, out));
    return g_bytes_new_take(out, size);
}

/* The codings are applied in the order of the list. */
static GBytes *bomb_new(const char *codings, size_t size)
{
    GBytes *body = g_bytes_new_take(g_strnfill(size, 'z'), size);
    g_auto(GStrv) names = g_strsplit(codings, ", ", -1);
    for (char **name = names; *name; name++) {
        g_autoptr(GBytes) inner = body;
        Bytes text = { g_bytes_get_data(inner, NULL), g_bytes_get_size(inner) };
        body = g_str_equal(*name, "br")
                   ? brotli_encode(text)
                   : deflate_encode(text, g_str_equal(*name, "gzip") ? GZIP_FORMAT : ZLIB_FORMAT);
    }
    return body;
}

/* Every other one is never acknowledged, so that it inflates only as its flow ends. */
static void send_bomb(Traffic *traffic, unsigned number, const char *codings, size_t size, GBytes **body)
{
    *body = *body ? *body : bomb_new(codings, size);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "HTTP/1.1 200 OK\r\nContent-Encoding: %s\r\nContent-Length: %zu\r\n\r\n", codings,
                    g_bytes_get_size(*body));
    g_string_append_len(text, g_bytes_get_data(*body, NULL), (gssize)g_bytes_get_size(*body));
    TrafficTcp *tcp = connect_as(traffic, number);
    traffic_say(tcp, TO_SERVER, BYTES(REQUEST "\r\n"));
    (number % 2 ? traffic_send : traffic_say)(tcp, TO_CLIENT, (Bytes){ (uint8_t *)text->str, text->len });
}

#define BOMB(name, codings, size)                         \
    static void name(Traffic *traffic, unsigned number)   \
    {                                                     \
        static GBytes *body;                              \
        send_bomb(traffic, number, codings, size, &body); \
    }

BOMB(gzip_bombs, "gzip", 4 << 20)
BOMB(gigabyte_bombs, "gzip", 1 << 30)
BOMB(deflate_bombs, "deflate", 4 << 20)
BOMB(brotli_bombs, "br", 16 << 20)
BOMB(nested_bombs, "gzip, gzip", 16 << 20)

/* Detection and decryption */

static void backtracking(Traffic *traffic, unsigned number)
{
    g_autofree char *text = g_strnfill(1000, 'a');
    text[0] = 'b';
    traffic_udp(traffic, host_of(number, ":1000").text, VICTIM_SERVER ":7", bytes_of_text(text));
}

/* The least ClientHello, which nobody answers (RFC 5246 7.4.1.2). */
static void hellos(Traffic *traffic, unsigned number)
{
    traffic_say(connect_as(traffic, number), TO_SERVER,
                BYTES("\x16\3\1\0\x2d"
                      "\1\0\0\x29\3\3"
                      "a random of thirty-two bytes ..."
                      "\0\0\2\xc0\x2b\1\0"));
}

/* A million small flows, and then ever larger ones, to which the spare memory of the last is of no use. */
static void drift(Traffic *traffic, unsigned number)
{
    enum { SMALL_FLOWS = 1000000 };
    if (number < SMALL_FLOWS)
        syn(traffic, number);
    else
        traffic_segment(connect_as(traffic, number), TO_SERVER,
                        (TrafficSegment){ .shift = (int32_t)(number - SMALL_FLOWS), .payload = BYTES("x") });
}

/* Now and then each other shard has a packet too, and holds on to its batch while that is far from full. */
static void lopsided(Traffic *traffic, unsigned number)
{
    if (number % 1000 == 0)
        udp(traffic, number);
    else
        traffic_udp(traffic, VICTIM_CLIENT ":1000", VICTIM_SERVER ":9", BYTES("flood"));
}

const Flood floods[] = {
    { "syn", syn },
    { "udp", udp },
    { "aimed", aimed },
    { "handshakes", handshakes },
    { "wide-holes", wide_holes },
    { "many-holes", many_holes },
    { "fragments", send_first_fragment },
    { "repeated-fragment", repeated_fragment },
    { "tunnels", tunnels },
    { "many-fields", many_fields },
    { "endless-headers", endless_headers },
    { "transactions", transactions },
    { "http2-streams", http2_streams },
    { "gzip", gzip_bombs },
    { "gigabyte", gigabyte_bombs },
    { "deflate", deflate_bombs },
    { "brotli", brotli_bombs },
    { "nested", nested_bombs },
    { "backtracking", backtracking },
    { "hellos", hellos },
    { "drift", drift },
    { "lopsided", lopsided },
    { NULL },
};

const Flood *flood_named(const char *name)
{
    const Flood *flood = floods;
    while (flood->name && !g_str_equal(flood->name, name))
        flood++;
    return flood->name ? flood : NULL;
}
