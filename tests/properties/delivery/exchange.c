#include "tests/properties/delivery/exchange.h"

#include <brotli/encode.h>
#include <nghttp2/nghttp2.h>
#include <zlib.h>

#define WORDS BYTES("abcdefghijklmnopqrstuvwxyzABC0123456789")

enum { MAX_FIELDS = 16, SYNC_MARK_SIZE = 6 };

/* A request or a response, before it is put in either version's form. */
typedef struct {
    const char *method, *target, *status;
    struct {
        const char *name, *value;
    } fields[MAX_FIELDS];
    int field_count;
    GString *body; /* with its content coding; NULL if there is none */
} Message;

typedef struct {
    Exchange exchange;
    GStringChunk *texts;
    nghttp2_hd_deflater *deflaters[2]; /* by Direction; NULL for HTTP/1 */
} Author;

static const char *invent_text(Author *author, const char *start, Bytes alphabet)
{
    g_autoptr(GString) text = g_string_new(start);
    append_random(text, alphabet, pick(1, chance(5) ? 2000 : 20));
    return g_string_chunk_insert(author->texts, text->str);
}

static void add_field(Message *message, const char *name, const char *value)
{
    message->fields[message->field_count].name = name;
    message->fields[message->field_count++].value = value;
}

/* A damaged stream goes on, after all of the text, with a block of the reserved type. */
static void deflate_body(GString *body, int window_bits, bool is_damaged)
{
    g_autofree uint8_t *plain = g_memdup2(body->str, body->len);
    z_stream stream = { .next_in = plain, .avail_in = body->len };
    g_assert_cmpint(deflateInit2(&stream, pick(0, 9), Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY), ==,
                    Z_OK);
    g_string_set_size(body, deflateBound(&stream, body->len) + SYNC_MARK_SIZE);
    stream.next_out = (uint8_t *)body->str;
    stream.avail_out = body->len;
    g_assert_cmpint(deflate(&stream, is_damaged ? Z_SYNC_FLUSH : Z_FINISH), ==,
                    is_damaged ? Z_OK : Z_STREAM_END);
    g_string_append(g_string_truncate(body, stream.total_out), is_damaged ? "\xff\xff" : "");
    deflateEnd(&stream);
}

static void brotli_body(GString *body)
{
    size_t length = body->len, size = BrotliEncoderMaxCompressedSize(length);
    g_autofree uint8_t *plain = g_memdup2(body->str, length);
    g_string_set_size(body, size);
    g_assert_true(BrotliEncoderCompress(pick(0, 5), 16, BROTLI_MODE_GENERIC, length, plain, &size,
                                        (uint8_t *)body->str));
    g_string_truncate(body, size);
}

static void encode_body(Message *message, bool is_damaged)
{
    enum { GZIP_BITS = 16 + MAX_WBITS, ZLIB_BITS = MAX_WBITS, BARE_BITS = -MAX_WBITS };
    static const struct {
        const char *name;
        int window_bits;
        bool is_brotli;
    } codings[] = {
        { "gzip", GZIP_BITS },
        { "deflate", ZLIB_BITS },
        { "deflate", BARE_BITS },
        { "br", .is_brotli = true },
        { "gzip" }, /* a label that is wrong */
    };
    int coding = pick(0, G_N_ELEMENTS(codings) - 1);
    add_field(message, "content-encoding", codings[coding].name);
    if (codings[coding].is_brotli)
        brotli_body(message->body);
    else if (codings[coding].window_bits)
        deflate_body(message->body, codings[coding].window_bits, is_damaged);
}

static void invent_body(Author *author, Message *message, Direction direction)
{
    static const char *const starts[] = { "<html>", "{\"key\":", "name=value&" };
    bool is_long = chance(8);
    message->body = g_string_new(PICK(starts));
    append_random(message->body, WORDS, is_long ? pick(0, 70000) : pick(0, 100));
    append_random(g_string_append(message->body, NEEDLE), WORDS,
                  pick(0, is_long      ? 20000
                          : chance(20) ? 5000
                                       : 100));
    bool is_damaged = chance(is_long ? 50 : 10);
    add_field(message, "content-type", is_long || is_damaged ? "text/other" : STEADY_TYPE);
    if (chance(60))
        encode_body(message, is_damaged);
    author->exchange.bodies[direction]++;
}

static void invent_fields(Author *author, Message *message)
{
    static const char *const names[] = {
        "user-agent", "cookie", "set-cookie", "accept",  "accept-language",
        "referer",    "server", "location",   "x-other",
    };
    for (int left = pick(0, 8); left > 0; left--) {
        const char *name = PICK(names);
        add_field(message, name, invent_text(author, "", WORDS));
    }
}

static Message invent_request(Author *author)
{
    static const char *const methods[] = { "GET", "GET", "HEAD", "POST", "POST", "PUT", "DELETE", "OPTIONS" };
    Message request = { .method = PICK(methods) };
    request.target = invent_text(author, "/", BYTES("abc12/./%41?=&+"));
    add_field(&request, author->deflaters[TO_SERVER] ? ":authority" : "host", invent_text(author, "", WORDS));
    invent_fields(author, &request);
    if (request.method[0] == 'P')
        invent_body(author, &request, TO_SERVER);
    return request;
}

static Message invent_response(Author *author, bool is_to_head)
{
    static const char *const statuses[] = { "200", "200", "200", "404", "302", "304" };
    Message response = { .status = PICK(statuses) };
    invent_fields(author, &response);
    if (!is_to_head && !g_str_equal(response.status, "304"))
        invent_body(author, &response, TO_CLIENT);
    return response;
}

static Bytes take_piece(Bytes *rest)
{
    Bytes piece = bytes_head(*rest, pick(1, MIN((int)rest->length, 16384)));
    *rest = bytes_after(*rest, piece.length);
    return piece;
}

static void put_chunks(GString *out, Bytes rest)
{
    g_string_append(out, "Transfer-Encoding: chunked\r\n\r\n");
    while (rest.length > 0) {
        Bytes piece = take_piece(&rest);
        g_string_append_printf(out, "%zx%s\r\n", piece.length, chance(10) ? ";a=b" : "");
        g_string_append(g_string_append_len(out, (const char *)piece.at, (gssize)piece.length), "\r\n");
    }
    g_string_append(out, "0\r\n\r\n");
}

static void put_http1(GString *out, const Message *message, bool is_last)
{
    if (message->method)
        g_string_append_printf(out, "%s %s HTTP/1.1\r\n", message->method, message->target);
    else
        g_string_append_printf(out, "%sHTTP/1.1 %s Words\r\n",
                               chance(10) ? "HTTP/1.1 100 Continue\r\n\r\n" : "", message->status);
    for (int i = 0; i < message->field_count; i++)
        g_string_append_printf(out, "%s: %s%s\r\n", message->fields[i].name, message->fields[i].value,
                               message->fields[i].name[0] == 'x' && chance(30) ? "\r\n folded" : "");
    if (message->body && chance(40)) {
        put_chunks(out, bytes_of_string(message->body));
        return;
    }
    if (message->body && !(is_last && chance(30)))
        g_string_append_printf(out, "Content-Length: %zu\r\n", message->body->len);
    g_string_append(out, "\r\n");
    if (message->body)
        g_string_append_len(out, message->body->str, (gssize)message->body->len);
}

/* RFC 9113 4.1 */
static void put_frame(GString *out, uint8_t type, uint8_t flags, int stream, Bytes payload)
{
    uint8_t header[9];
    bytes_put_be(bytes_put_be(bytes_put_be(header, payload.length, 3), type << 8 | flags, 2), stream, 4);
    g_string_append_len(out, (const char *)header, sizeof header);
    g_string_append_len(out, (const char *)payload.at, (gssize)payload.length);
}

static nghttp2_nv pair_of(const char *name, const char *value)
{
    return (nghttp2_nv){ (uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value) };
}

static void put_http2(GString *out, const Message *message, nghttp2_hd_deflater *deflater, int stream)
{
    nghttp2_nv pairs[2 + MAX_FIELDS];
    size_t count = 0;
    pairs[count++] =
        message->method ? pair_of(":method", message->method) : pair_of(":status", message->status);
    if (message->method)
        pairs[count++] = pair_of(":path", message->target);
    for (int i = 0; i < message->field_count; i++)
        pairs[count++] = pair_of(message->fields[i].name, message->fields[i].value);
    size_t room = nghttp2_hd_deflate_bound(deflater, pairs, count);
    g_autofree uint8_t *block = g_malloc(room);
    Bytes rest = { block, nghttp2_hd_deflate_hd(deflater, block, room, pairs, count) };

    uint8_t flags = message->body ? 0 : NGHTTP2_FLAG_END_STREAM;
    for (uint8_t type = NGHTTP2_HEADERS; rest.length > 0; type = NGHTTP2_CONTINUATION, flags = 0) {
        Bytes piece = take_piece(&rest);
        put_frame(out, type, flags | (rest.length ? 0 : NGHTTP2_FLAG_END_HEADERS), stream, piece);
    }
    for (rest = message->body ? bytes_of_string(message->body) : rest; rest.length > 0;) {
        Bytes piece = take_piece(&rest);
        put_frame(out, NGHTTP2_DATA, rest.length ? 0 : NGHTTP2_FLAG_END_STREAM, stream, piece);
    }
}

static GString *begin_turn(Author *author, Direction direction)
{
    Exchange *exchange = &author->exchange;
    GString *out = g_string_new(NULL);
    if (author->deflaters[direction] && exchange->turn_count < 2) {
        g_string_append(out, direction == TO_SERVER ? NGHTTP2_CLIENT_MAGIC : "");
        put_frame(out, NGHTTP2_SETTINGS, 0, 0, BYTES(""));
    }
    exchange->turns[exchange->turn_count++] = (Turn){ direction, out };
    return out;
}

/* Frees the message's body. */
static void put_message(Author *author, GString *out, Message message, int number)
{
    nghttp2_hd_deflater *deflater = author->deflaters[message.method ? TO_SERVER : TO_CLIENT];
    if (deflater)
        put_http2(out, &message, deflater, 2 * number + 1);
    else
        put_http1(out, &message, !message.method && number + 1 == author->exchange.requests);
    if (message.body)
        g_string_free(message.body, true);
}

Exchange exchange_invent(void)
{
    Author author = { .exchange.requests = pick(1, MAX_REQUESTS), .texts = g_string_chunk_new(4096) };
    bool is_http2 = chance(30);
    for (int side = 0; side < 2 && is_http2; side++)
        g_assert_cmpint(nghttp2_hd_deflate_new(&author.deflaters[side], 4096), ==, 0);

    GString *requests = NULL, *responses = NULL;
    for (int number = 0; number < author.exchange.requests; number++) {
        bool is_pipelined = number > 0 && chance(50);
        if (!is_pipelined) {
            requests = begin_turn(&author, TO_SERVER);
            responses = begin_turn(&author, TO_CLIENT);
        }
        Message request = invent_request(&author);
        put_message(&author, requests, request, number);
        put_message(&author, responses, invent_response(&author, g_str_equal(request.method, "HEAD")),
                    number);
    }
    for (int side = 0; side < 2 && is_http2; side++)
        nghttp2_hd_deflate_del(author.deflaters[side]);
    g_string_chunk_free(author.texts);
    return author.exchange;
}

void exchange_clear(Exchange *exchange)
{
    for (int i = 0; i < exchange->turn_count; i++)
        g_string_free(exchange->turns[i].bytes, true);
}
