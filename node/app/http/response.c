/* The status line and what the fields of a response mean. */
#include "node/app/http/head.h"

bool starts_response(Bytes line)
{
    while (line.length > 0 && (is_space(line.at[0]) || line.at[0] == '\0'))
        take_bytes(&line, 1);
    return text_starts_with(line, BYTES("http"));
}

static Message *response_of(InHand hand)
{
    return &hand.transaction->sides[TO_CLIENT].message;
}

static uint16_t status_number(Bytes text)
{
    uint64_t number;
    return take_number(&text, 10, &number) && text.length == 0 && number >= 100 && number <= 999
               ? (uint16_t)number
               : 0;
}

/* For Suricata 8 the line break is part of a status line, and `http.start` has a CRLF after it as well. */
void response_read_line(InHand hand, Bytes line)
{
    HttpTransaction *transaction = hand.transaction;
    Message *response = response_of(hand);
    uint32_t start = response->text.length;
    if (!conversation_keep(hand.conversation, &response->text, line) ||
        !conversation_keep(hand.conversation, &response->text, BYTES("\r\n")))
        return;
    line = bytes_head(bytes_after(store_bytes(&response->text), start), line.length);
    response->line = message_slice(response, line);
    response->fields_at = response->text.length;

    Bytes rest = without_line_break(line);
    hand_side(hand)->protocol = message_slice(response, take_word(&rest));
    Bytes status = take_word(&rest);
    transaction->status = status_number(status);
    transaction->status_text = status.length ? message_slice(response, status) : (Slice){ 0 };
    transaction->reason = status.length ? message_slice(response, trim_start(rest)) : (Slice){ 0 };
    hand_announce(hand, NEWS_LINE);
}

static bool take_bound(Bytes *text, int64_t *bound)
{
    uint64_t number = 0;
    bool found = take_number(text, 10, &number);
    *bound = (int64_t)number;
    return found;
}

static bool take_mark(Bytes *text, uint8_t mark)
{
    bool found = text->length > 0 && text->at[0] == mark;
    take_bytes(text, found);
    return found;
}

bool response_range(const Message *response, ContentRange *range)
{
    Bytes value = message_value(response, FIELD_CONTENT_RANGE);
    *range = (ContentRange){ -1, -1, -1 };
    take_word(&value);
    value = trim_start(value);
    if (!take_mark(&value, '*') &&
        !(take_bound(&value, &range->start) && take_mark(&value, '-') && take_bound(&value, &range->end)))
        return false;
    return take_mark(&value, '/') && (take_mark(&value, '*') || take_bound(&value, &range->size));
}

static BodyFraming chunked_frame(InHand hand)
{
    const Message *response = response_of(hand);
    if (!bytes_equal_nocase(message_value(response, FIELD_TRANSFER_ENCODING), BYTES("chunked")))
        hand_raise(hand, EVENT_HTTP_RESPONSE_ABNORMAL_TRANSFER_ENCODING);
    if (!bytes_equal_nocase(message_bytes(response, hand_side(hand)->protocol), BYTES("HTTP/1.1")))
        hand_raise(hand, EVENT_HTTP_RESPONSE_CHUNKED_OLD_PROTO);
    return (BodyFraming){ FRAMING_CHUNKS };
}

static BodyFraming body_frame(InHand hand)
{
    const Message *response = response_of(hand);
    if (contains_nocase(message_value(response, FIELD_TRANSFER_ENCODING), BYTES("chunked")))
        return chunked_frame(hand);
    if (message_has(response, FIELD_CONTENT_LENGTH)) {
        BodyFraming frame = frame_by_length(response);
        if (frame.kind == FRAMING_INVALID)
            hand_raise(hand, EVENT_HTTP_INVALID_CONTENT_LENGTH_FIELD_IN_RESPONSE);
        return frame;
    }
    if (!contains_nocase(message_value(response, FIELD_CONTENT_TYPE), BYTES("multipart/byteranges")))
        return (BodyFraming){ FRAMING_UNTIL_CLOSE };
    hand_raise(hand, EVENT_HTTP_RESPONSE_MULTIPART_BYTERANGES);
    return (BodyFraming){ FRAMING_INVALID };
}

/* Unlike RFC 9112 6.3, Suricata believes a length on a response that can have no body. */
BodyFraming response_read_header(InHand hand)
{
    const HttpTransaction *transaction = hand.transaction;
    const Message *response = response_of(hand);
    unsigned status = transaction->status;
    bool coded = message_has(response, FIELD_TRANSFER_ENCODING);
    bool framed = coded || message_has(response, FIELD_CONTENT_LENGTH);
    if (message_has(response, FIELD_CONTENT_RANGE) && !response_range(response, &(ContentRange){ 0 }))
        hand_raise(hand, EVENT_HTTP_RANGE_INVALID);

    if ((status / 100 == 2 && method_is(transaction, BYTES("CONNECT"))) || (status == 101 && !framed))
        return (BodyFraming){ FRAMING_TUNNEL };
    if (status == 100 && !coded && frame_by_length(response).length == 0)
        return (BodyFraming){ FRAMING_INTERIM };
    if (method_is(transaction, BYTES("HEAD")) ||
        ((status / 100 == 1 || status == 204 || status == 304) && !framed))
        return (BodyFraming){ FRAMING_LENGTH };
    return body_frame(hand);
}
