/* The request line and what the fields of a request mean. */
#include "node/app/http/head.h"
#include "node/app/http/uri.h"

bool starts_request(Bytes line)
{
    /* clang-format off */
    static const char *const methods[] = {
        "GET", "POST", "HEAD", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", /* RFC 9110, 5789 */
        "PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", /* RFC 4918 */
        "VERSION-CONTROL", "CHECKOUT", "UNCHECKOUT", "CHECKIN", "UPDATE", "LABEL", "REPORT", /* RFC 3253 */
        "MKWORKSPACE", "MKACTIVITY", "BASELINE-CONTROL", "MERGE",
    };
    /* clang-format on */
    Bytes word = take_word(&line);
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (bytes_equal(word, bytes_of_text(methods[i])))
            return true;
    return false;
}

static Message *request_of(InHand hand)
{
    return &hand.transaction->sides[TO_SERVER].message;
}

typedef size_t Rewrite(uint8_t *text, size_t length);

/* Adds `text`, which is not among the derived bytes, to those, and rewrites it there `times` times. */
static Slice derive(InHand hand, Bytes text, Rewrite *rewrite, unsigned times)
{
    Store *derived = &request_of(hand)->derived;
    uint32_t start = derived->length;
    if (text.length > 0 && conversation_keep(hand.conversation, derived, text))
        for (; times > 0; times--)
            derived->length = start + (uint32_t)rewrite(derived->at + start, derived->length - start);
    return message_derived_since(request_of(hand), start);
}

static size_t lower_case(uint8_t *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        text[i] = (uint8_t)g_ascii_tolower((char)text[i]);
    return length;
}

static size_t normalise_host(uint8_t *text, size_t length)
{
    length = lower_case(text, uri_decode(text, length));
    while (length > 0 && text[length - 1] == '.')
        length--;
    return length;
}

static void read_authority(InHand hand, Bytes text)
{
    HttpTransaction *transaction = hand.transaction;
    Authority authority = authority_split(text);
    if (authority.host.length > 0)
        transaction->host = transaction->host_raw = derive(hand, authority.host, normalise_host, 1);
    transaction->port = authority.port;
    if (!authority.valid)
        hand_raise(hand, EVENT_HTTP_REQUEST_URI_HOST_INVALID);
}

static void read_target(InHand hand, Bytes target)
{
    HttpTransaction *transaction = hand.transaction;
    const HttpSettings *settings = &hand.conversation->context->settings->http;
    transaction->target = message_slice(request_of(hand), target);
    Uri uri = method_is(transaction, BYTES("CONNECT")) ? (Uri){ .authority = target } : uri_split(target);
    if (uri.authority.length > 0)
        read_authority(hand, uri.authority);

    if (uri.path.length > 0 && uri_is_normal(target)) {
        transaction->uri = transaction->target;
        transaction->path = message_slice(request_of(hand), uri.path);
        return;
    }
    transaction->path = derive(hand, uri.path, uri_normalise_path, 1 + settings->double_decode_path);
    transaction->path.present = uri.path.length > 0;
    derive(hand, uri.query, uri_decode, 1 + settings->double_decode_query);
    transaction->uri = message_derived_since(request_of(hand), transaction->path.at);
    transaction->uri.present = transaction->uri.length > 0;
}

/* The length of the target in "TARGET PROTOCOL". A target may hold spaces, so the last one ends it. */
static size_t target_length(Bytes text)
{
    const uint8_t *space = text.length ? memrchr(text.at, ' ', text.length) : NULL;
    if (space)
        return (size_t)(space - text.at);
    for (size_t i = text.length; i > 0; i--)
        if (is_space(text.at[i - 1]))
            return i - 1;
    return text.length;
}

static bool has_odd_space(Bytes text)
{
    bool found = false;
    for (size_t i = 0; i < text.length; i++)
        found |= text.at[i] >= '\t' && text.at[i] <= '\r';
    return found;
}

static void read_words(InHand hand, Bytes rest)
{
    const Message *request = request_of(hand);
    if (rest.length > 0 && is_space(rest.at[0]))
        hand_raise(hand, EVENT_HTTP_REQUEST_LINE_LEADING_WHITESPACE);
    hand.transaction->method = message_slice(request, take_word(&rest));
    if (has_odd_space(take_bytes(&rest, rest.length - trim_start(rest).length)))
        hand_raise(hand, EVENT_HTTP_METHOD_DELIM_NON_COMPLIANT);

    rest = trim_end(rest);
    size_t length = target_length(rest);
    if (buffer_set_has(&hand.conversation->context->wanted, BUF_APP_EVENT) &&
        has_odd_space(bytes_head(rest, length + 1)))
        hand_raise(hand, EVENT_HTTP_URI_DELIM_NON_COMPLIANT);
    if (length < rest.length)
        hand_side(hand)->protocol = message_slice(request, bytes_after(rest, length + 1));
    if (length > 0)
        read_target(hand, trim_end(bytes_head(rest, length)));
}

void request_read_line(InHand hand, Bytes line)
{
    Message *request = request_of(hand);
    line = without_line_break(line);
    if (!conversation_keep(hand.conversation, &request->text, line) ||
        !conversation_keep(hand.conversation, &request->text, BYTES("\r\n")))
        return;
    line = bytes_head(store_bytes(&request->text), line.length);
    request->line = message_slice(request, line);
    request->fields_at = request->text.length;
    read_words(hand, line);
    hand_announce(hand, NEWS_LINE);
}

/* Rules and users know such a transaction by the name that Suricata's library gives it. */
void request_make_up(InHand hand)
{
    HttpTransaction *transaction = hand.transaction;
    transaction->target = transaction->path = derive(hand, BYTES("/libhtp::request_uri_not_seen"), NULL, 0);
    hand_raise(hand, EVENT_HTTP_UNABLE_TO_MATCH_RESPONSE_TO_REQUEST);
    hand_announce(hand, NEWS_LINE | NEWS_FIELDS | NEWS_HEADER);
}

static void hand_over_field(InHand hand, Bytes name, Slice value)
{
    Conversation *conversation = hand.conversation;
    if (conversation_keep_item(conversation, &conversation->handover, name))
        conversation_keep_item(conversation, &conversation->handover, request_bytes(hand.transaction, value));
}

void request_hand_over(InHand hand)
{
    hand_over_field(hand, BYTES(":method"), hand.transaction->method);
    hand_over_field(hand, BYTES(":path"), hand.transaction->target);
    size_t count;
    const HttpField *fields = message_fields(request_of(hand), &count);
    for (size_t i = 0; i < count; i++) {
        Bytes name = request_bytes(hand.transaction, fields[i].name);
        hand_over_field(hand, bytes_equal_nocase(name, BYTES("host")) ? BYTES(":authority") : name,
                        fields[i].value);
    }
}

static bool is_version_1_1(InHand hand)
{
    return bytes_equal_nocase(request_bytes(hand.transaction, hand_side(hand)->protocol), BYTES("HTTP/1.1"));
}

static bool has_upper_case(Bytes text)
{
    bool found = false;
    for (size_t i = 0; i < text.length; i++)
        found |= text.at[i] >= 'A' && text.at[i] <= 'Z';
    return found;
}

static void take_host_from_field(InHand hand, Authority authority)
{
    HttpTransaction *transaction = hand.transaction;
    Message *request = request_of(hand);
    Slice host = transaction->host_raw = request->known[FIELD_HOST];
    host.at += (uint32_t)(authority.host.at - message_bytes(request, host).at);
    host.length = (uint32_t)authority.host.length;
    host.present = host.length > 0;
    if (has_upper_case(authority.host) &&
        store_reserve(&request->derived, hand.conversation->context->pool, host.length))
        host = derive(hand, message_bytes(request, host), lower_case, 1);
    transaction->host = host;
    transaction->port = authority.port;
}

/* A host in the target overrules the field (RFC 9112 3.2.2). */
static void read_host(InHand hand)
{
    const HttpTransaction *transaction = hand.transaction;
    if (!message_has(request_of(hand), FIELD_HOST)) {
        if (is_version_1_1(hand))
            hand_raise(hand, EVENT_HTTP_MISSING_HOST_HEADER);
        return;
    }
    Authority authority = authority_split(message_value(request_of(hand), FIELD_HOST));
    if (!authority.valid)
        hand_raise(hand, EVENT_HTTP_REQUEST_HEADER_HOST_INVALID);
    if (!transaction->host.present)
        take_host_from_field(hand, authority);
    else if (!bytes_equal_nocase(authority.host, request_bytes(transaction, transaction->host)) ||
             (authority.port && transaction->port && authority.port != transaction->port))
        hand_raise(hand, EVENT_HTTP_HOST_HEADER_AMBIGUOUS);
}

static void check_authorization(InHand hand)
{
    Bytes value = message_value(request_of(hand), FIELD_AUTHORIZATION);
    if (message_has(request_of(hand), FIELD_AUTHORIZATION) && !text_starts_with(value, BYTES("basic")) &&
        !text_starts_with(value, BYTES("digest")) && !text_starts_with(value, BYTES("bearer")))
        hand_raise(hand, EVENT_HTTP_REQUEST_AUTH_UNRECOGNIZED);
}

static BodyFraming request_frame(InHand hand)
{
    const Message *request = request_of(hand);
    if (method_is(hand.transaction, BYTES("CONNECT")) && !hand.transaction->base.finished[TO_CLIENT])
        return (BodyFraming){ FRAMING_AWAITING };
    if (!message_has(request, FIELD_TRANSFER_ENCODING))
        return message_has(request, FIELD_CONTENT_LENGTH) ? frame_by_length(request)
                                                          : (BodyFraming){ FRAMING_LENGTH };
    if (!contains_nocase(message_value(request, FIELD_TRANSFER_ENCODING), BYTES("chunked")))
        return (BodyFraming){ FRAMING_INVALID };
    if (!is_version_1_1(hand))
        hand_raise(hand, EVENT_HTTP_INVALID_TRANSFER_ENCODING_VALUE_IN_REQUEST);
    return (BodyFraming){ FRAMING_CHUNKS };
}

/* Suricata gives a header that was cut short no `http.host`, only `http.host.raw`. */
BodyFraming request_read_header(InHand hand, bool cut)
{
    if (!cut)
        read_host(hand);
    else if (!hand.transaction->host.present)
        hand.transaction->host_raw = request_of(hand)->known[FIELD_HOST];
    check_authorization(hand);
    return request_frame(hand);
}
