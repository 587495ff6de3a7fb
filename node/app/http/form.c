#include "node/app/http/form.h"

/* A longer line in a part's header is taken in pieces. */
enum { MAX_PART_LINE = 16 << 10 };

static Bytes unread(const Body *body)
{
    return body_bytes(body, body->scanned, body_size(body));
}

/* Keeps a file name without the backslashes that quote its characters. */
static Slice keep_name(InHand hand, Bytes name)
{
    Message *request = &hand_side(hand)->message;
    uint32_t start = request->derived.length;
    while (name.length > 0) {
        conversation_keep(hand.conversation, &request->derived, text_split(&name, '\\'));
        conversation_keep(hand.conversation, &request->derived, take_bytes(&name, 1));
    }
    return message_derived_since(request, start);
}

static void read_part_field(InHand hand, Bytes line)
{
    if (find_byte(line, ':') == line.length) {
        hand_raise(hand, EVENT_HTTP_MULTIPART_INVALID_HEADER);
        return;
    }
    Bytes field = text_split(&line, ':'), name;
    if (bytes_equal_nocase(field, BYTES("content-disposition")) &&
        find_parameter(line, BYTES("filename="), &name))
        hand_side(hand)->body.part_name = keep_name(hand, name);
}

static bool is_delimiter(Bytes line, Bytes boundary)
{
    return bytes_start_with(line, BYTES("--")) && bytes_start_with(bytes_after(line, 2), boundary);
}

/* Each of these two returns false when it needs more bytes. */
static bool read_part_header(InHand hand, Body *body, Bytes boundary)
{
    Bytes rest = bytes_head(unread(body), MAX_PART_LINE), line = take_line(&rest);
    if (!ends_line(line) && line.length < MAX_PART_LINE)
        return false;
    app_count(hand.conversation->context, COUNT_FIELD_LIMIT, !ends_line(line));
    body->scanned += (uint32_t)line.length;
    line = without_line_break(line);
    if (line.length > 0) {
        if (!is_delimiter(line, boundary))
            read_part_field(hand, line);
        return true;
    }
    if (body->part_name.length > 0)
        body_add_file(hand_body(hand), (HttpFile){ .name = body->part_name, .start = body->scanned });
    body->part_name = (Slice){ 0 };
    body->in_part_header = false;
    return true;
}

/* The place of the first line in `text` that is a delimiter, or may yet become one; else the length. */
static size_t find_delimiter(Bytes text, bool at_line_start, Bytes boundary)
{
    for (size_t at = 0;; at_line_start = true) {
        Bytes rest = bytes_after(text, at);
        if (at_line_start && (is_delimiter(rest, boundary) || rest.length < boundary.length + 2))
            return at;
        const uint8_t *next = rest.length ? memmem(rest.at, rest.length, "\n-", 2) : NULL;
        if (!next)
            return text.length;
        at = (size_t)(next - text.at) + 1;
    }
}

/* The line break before a delimiter belongs to that (RFC 2046 5.1.1). */
static size_t before_line_break(Bytes text)
{
    size_t length = text.length - ends_line(text);
    return length - (length > 0 && text.at[length - 1] == '\r');
}

static bool read_part_data(Body *body, Bytes boundary)
{
    HttpFile *file = body_open_file(body);
    Bytes text = unread(body);
    bool at_line_start = body->scanned == 0 || ends_line(body_bytes(body, body->scanned - 1, body->scanned));
    size_t place = find_delimiter(text, at_line_start, boundary);
    bool found = is_delimiter(bytes_after(text, place), boundary);
    if (!found && body->complete)
        place = text.length;

    uint32_t data_end = body->scanned + (uint32_t)before_line_break(bytes_head(text, place));
    body->scanned = found ? body->scanned + (uint32_t)place : data_end;
    body->in_part_header = found;
    if (file) {
        file->size = data_end - file->start;
        file->state = found ? FILE_CLOSED : FILE_OPEN;
    }
    return found;
}

void form_read(InHand hand)
{
    Body *body = &hand_side(hand)->body;
    for (bool more = true; more;) {
        Bytes boundary = message_bytes(&hand_side(hand)->message, body->boundary);
        more = body->in_part_header ? read_part_header(hand, body, boundary) : read_part_data(body, boundary);
    }
}
