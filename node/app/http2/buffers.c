#include "node/app/http2/buffers.h"

#include "node/app/http/steps.h"
#include "node/app/http/uri.h"
#include "node/app/http2/doh.h"

#define PROTOCOL "HTTP/2"

/* What the texts that are made here have besides the bytes of fields, at most. */
enum { FIXED_TEXT_SIZE = 32 };

typedef struct {
    const Message *message;
    const HttpField *fields;
    size_t count;
    Direction direction;
    Step *step;
    Writer *scratch;
    uint8_t flags;
} Filling;

enum { REQUEST = 1 << TO_SERVER, RESPONSE = 1 << TO_CLIENT };

static const struct {
    Buffer buffer;
    unsigned sides;
    const char *name;
} field_buffers[] = {
    { BUF_HTTP_USER_AGENT, REQUEST, "user-agent" },
    { BUF_HTTP_COOKIE, REQUEST, "cookie" },
    { BUF_HTTP_COOKIE, RESPONSE, "set-cookie" },
    { BUF_HTTP_REFERER, REQUEST, "referer" },
    { BUF_HTTP_ACCEPT, REQUEST, "accept" },
    { BUF_HTTP_ACCEPT_ENC, REQUEST, "accept-encoding" },
    { BUF_HTTP_ACCEPT_LANG, REQUEST, "accept-language" },
    { BUF_HTTP_CONNECTION, REQUEST | RESPONSE, "connection" },
    { BUF_HTTP_CONTENT_TYPE, REQUEST | RESPONSE, "content-type" },
    { BUF_HTTP_CONTENT_LEN, REQUEST | RESPONSE, "content-length" },
    { BUF_HTTP_LOCATION, RESPONSE, "location" },
    { BUF_HTTP_SERVER, RESPONSE, "server" },
};

static Bytes name_at(const Filling *filling, size_t index)
{
    return message_bytes(filling->message, filling->fields[index].name);
}

static Bytes value_at(const Filling *filling, size_t index)
{
    return message_bytes(filling->message, filling->fields[index].value);
}

static Bytes last_value(const Filling *filling, Bytes name)
{
    return message_bytes(filling->message, message_last_value(filling->message, filling->count, name));
}

static void add(const Filling *filling, Buffer buffer, Bytes bytes)
{
    step_add_unless_empty(filling->step, buffer, bytes, filling->flags);
}

/* Adds what was written since the scratch had `start` bytes. */
static void add_written(const Filling *filling, Buffer buffer, size_t start)
{
    add(filling, buffer, written_since(filling->scratch, start));
}

static void add_host(const Filling *filling)
{
    Bytes raw = last_value(filling, BYTES(":authority"));
    if (raw.length == 0)
        raw = last_value(filling, BYTES("host"));
    add(filling, BUF_HTTP_HOST_RAW, raw);

    size_t user_length = find_byte(raw, '@'), start = filling->scratch->length;
    Bytes host = authority_split(user_length < raw.length ? bytes_after(raw, user_length + 1) : raw).host;
    for (size_t i = 0; i < host.length; i++)
        write_byte(filling->scratch, (uint8_t)g_ascii_tolower((char)host.at[i]));
    add_written(filling, BUF_HTTP_HOST, start);
}

/* Suricata does not normalise the path. */
static void add_request_line(const Filling *filling)
{
    Bytes method = last_value(filling, BYTES(":method")), path = last_value(filling, BYTES(":path"));
    add(filling, BUF_HTTP_METHOD, method);
    add(filling, BUF_HTTP_URI, path);
    add(filling, BUF_HTTP_URI_RAW, path);

    size_t start = filling->scratch->length;
    write_bytes(filling->scratch, method);
    write_byte(filling->scratch, ' ');
    write_bytes(filling->scratch, path);
    write_bytes(filling->scratch, BYTES(" " PROTOCOL "\r\n"));
    add_written(filling, BUF_HTTP_REQUEST_LINE, start);
}

static void add_response_line(const Filling *filling)
{
    Bytes status = last_value(filling, BYTES(":status"));
    add(filling, BUF_HTTP_STAT_CODE, status);
    step_add(filling->step, BUF_HTTP_STAT_MSG, BYTES(""), filling->flags);

    size_t start = filling->scratch->length;
    write_bytes(filling->scratch, BYTES(PROTOCOL " "));
    write_bytes(filling->scratch, status);
    write_bytes(filling->scratch, BYTES("\r\n"));
    add_written(filling, BUF_HTTP_RESPONSE_LINE, start);
}

/* The values of a repeated field are joined by commas. */
static void add_field(const Filling *filling, Buffer buffer, Bytes name)
{
    size_t found = 0, start = filling->scratch->length;
    for (size_t i = 0; i < filling->count; i++)
        if (bytes_equal(name_at(filling, i), name)) {
            write_bytes(filling->scratch, found++ ? BYTES(", ") : BYTES(""));
            write_bytes(filling->scratch, value_at(filling, i));
        }
    if (found)
        step_add(filling->step, buffer, written_since(filling->scratch, start), filling->flags);
    else
        step_add_absent(filling->step, buffer, filling->flags);
}

static void add_normal_header(const Filling *filling)
{
    Bytes cookie = filling->direction == TO_SERVER ? BYTES("cookie") : BYTES("set-cookie");
    size_t start = filling->scratch->length;
    for (size_t i = 0; i < filling->count; i++) {
        if (bytes_equal_nocase(name_at(filling, i), cookie))
            continue;
        write_bytes(filling->scratch, name_at(filling, i));
        write_bytes(filling->scratch, BYTES(": "));
        write_bytes(filling->scratch, text_trim(value_at(filling, i)));
        write_bytes(filling->scratch, BYTES("\r\n"));
    }
    add_written(filling, BUF_HTTP_HEADER, start);
}

static void add_header(const Filling *filling)
{
    add(filling, BUF_HTTP_PROTOCOL, BYTES(PROTOCOL));
    if (filling->direction == TO_SERVER) {
        add_request_line(filling);
        add_host(filling);
    } else {
        add_response_line(filling);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(field_buffers); i++)
        if (field_buffers[i].sides >> filling->direction & 1 &&
            step_wants(filling->step, field_buffers[i].buffer))
            add_field(filling, field_buffers[i].buffer, bytes_of_text(field_buffers[i].name));
    add(filling, BUF_HTTP_HEADER_RAW, store_bytes(&filling->message->text));
    if (step_wants(filling->step, BUF_HTTP_HEADER_NAMES))
        add(filling, BUF_HTTP_HEADER_NAMES, message_field_names(filling->message, filling->scratch));
    if (step_wants(filling->step, BUF_HTTP_HEADER))
        add_normal_header(filling);
}

static void add_each_field(const Filling *filling)
{
    Buffer buffer = filling->direction == TO_SERVER ? BUF_HTTP_REQUEST_HEADER : BUF_HTTP_RESPONSE_HEADER;
    for (size_t i = 0; i < filling->count; i++) {
        Slice line = filling->fields[i].name;
        line.length += 2 + filling->fields[i].value.length;
        add(filling, buffer, message_bytes(filling->message, line));
    }
    if (filling->count == 0)
        step_add_absent(filling->step, buffer, filling->flags);
}

/* The single fields come last, since they alone can be more than a step holds. */
void http2_take_step(Conversation *conversation, Direction direction, bool recall, Step *step)
{
    InHand hand = { conversation, (HttpTransaction *)step->transaction, direction };
    HttpSide *side = hand_side(hand);
    Writer scratch =
        steps_scratch(hand, side->message.text.length + FIXED_TEXT_SIZE + doh_scratch_size(side));
    Filling filling = {
        .message = &side->message, .direction = direction, .step = step, .scratch = &scratch
    };
    filling.fields = message_fields(&side->message, &filling.count);
    filling.flags = fresh_if(!recall && side->fresh & NEWS_FIELDS);
    step->progress = steps_take_snapshot(hand);
    if (side->known & NEWS_HEADER)
        add_header(&filling);
    if (!recall) {
        steps_add_content(hand, step);
        doh_add_buffers(hand, step, &scratch);
        side->fresh = 0;
    }
    if (side->known & NEWS_FIELDS)
        add_each_field(&filling);
}
