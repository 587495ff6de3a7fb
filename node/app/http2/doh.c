#include "node/app/http2/doh.h"

#include "node/app/dns/dns.h"
#include "node/app/dns/eve.h"

enum { MAX_MESSAGE_SIZE = UINT16_MAX };

static bool names_dns(const Message *message, Bytes field)
{
    Slice type = message_last_value(message, MAX_FIELDS, field);
    return bytes_equal(message_bytes(message, type), BYTES("application/dns-message"));
}

static bool read_header(const HttpSide *side, DnsHeader *header)
{
    unsigned flaws = 0;
    *header = dns_header(store_bytes(&side->dns));
    return dns_check(store_bytes(&side->dns), header, &flaws);
}

static void take_message(InHand hand)
{
    if (!read_header(hand_side(hand), &(DnsHeader){ 0 })) {
        counters_raise(hand.conversation->context->counters, COUNT_DNS_MALFORMED, 1);
        return;
    }
    hand_announce(hand, NEWS_DNS);
    if (hand.conversation->context->settings->modes[APP_DOH2] != PROTOCOL_OFF)
        hand.conversation->renamed = APP_DOH2;
}

/* The value of `dns` in the query of a path, or nothing. */
static Bytes find_variable(Bytes path)
{
    const Bytes name = BYTES("dns="), later_name = BYTES("&dns=");
    text_split(&path, '?');
    if (!bytes_start_with(path, name)) {
        const uint8_t *found = memmem(path.at, path.length, later_name.at, later_name.length);
        path = bytes_after(path, found ? (size_t)(found - path.at) + 1 : path.length);
    }
    path = bytes_after(path, name.length);
    return text_split(&path, '&');
}

/* A path stands only in a request's first header (RFC 9113 8.1), so no later one has it read again. */
static Bytes variable_of(InHand hand)
{
    const HttpSide *side = hand_side(hand);
    const Message *message = &side->message;
    if (hand.direction == TO_CLIENT || side->known & NEWS_HEADER || !names_dns(message, BYTES("accept")))
        return BYTES("");
    return find_variable(message_bytes(message, message_last_value(message, MAX_FIELDS, BYTES(":path"))));
}

/* It is in base64url, without padding (RFC 8484 4.1). */
static void read_variable(InHand hand, Bytes text)
{
    Store *dns = &hand_side(hand)->dns;
    Bytes padding = bytes_after(BYTES("===\0"), (text.length + 3) % 4);
    if (!conversation_keep(hand.conversation, dns, text) ||
        !conversation_keep(hand.conversation, dns, padding))
        return;
    size_t size;
    g_base64_decode_inplace(g_strdelimit(g_strdelimit((char *)dns->at, "-", '+'), "_", '/'), &size);
    dns->length = (uint32_t)MIN(size, MAX_MESSAGE_SIZE);
    take_message(hand);
}

void doh_read_header(InHand hand)
{
    HttpSide *side = hand_side(hand);
    const Message *message = &side->message;
    if (side->length > 0 || side->dns.length > 0)
        return;
    Bytes variable = variable_of(hand);
    bool in_path = variable.length >= DNS_HEADER_SIZE && find_byte(variable, '\0') == variable.length;
    side->body_is_dns = !in_path && names_dns(message, BYTES("content-type"));
    if (in_path)
        read_variable(hand, variable);
}

void doh_add_data(InHand hand, Bytes bytes)
{
    HttpSide *side = hand_side(hand);
    if (!side->body_is_dns)
        return;
    if (side->dns.length + bytes.length <= MAX_MESSAGE_SIZE) {
        conversation_keep(hand.conversation, &side->dns, bytes);
        return;
    }
    side->body_is_dns = false;
    store_clear(&side->dns, hand.conversation->context->pool);
    counters_raise(hand.conversation->context->counters, COUNT_DNS_MALFORMED, 1);
    hand_raise(hand, hand.direction == TO_SERVER ? EVENT_HTTP2_DNS_REQUEST_TOO_LONG
                                                 : EVENT_HTTP2_DNS_RESPONSE_TOO_LONG);
}

void doh_end_body(InHand hand)
{
    if (hand_side(hand)->body_is_dns && hand_side(hand)->dns.length > 0)
        take_message(hand);
}

size_t doh_scratch_size(const HttpSide *side)
{
    return side->known & NEWS_DNS ? SCRATCH_SIZE : 0;
}

void doh_add_buffers(InHand hand, Step *step, Writer *scratch)
{
    const HttpSide *side = hand_side(hand);
    DnsHeader header;
    if (side->known & NEWS_DNS && read_header(side, &header))
        dns_add_buffers(step, hand.direction, store_bytes(&side->dns), &header, scratch);
}

void doh_describe(const HttpTransaction *transaction, Direction direction, uint32_t progress, GString *out)
{
    const HttpSide *side = &transaction->sides[direction];
    DnsHeader header;
    if (progress > 0 && transaction_snapshot(transaction, progress)->known[direction] & NEWS_DNS &&
        read_header(side, &header))
        dns_put_eve(out, store_bytes(&side->dns), &header, direction, 0, NULL);
}
