#include "node/app/http/content.h"

#include "node/app/http/form.h"
#include "node/app/http/steps.h"

static bool bodies_are_wanted(InHand hand)
{
    if (hand.conversation->context->event_protos >> APP_HTTP & 1)
        return true; /* some events come of decoding a body */
    const BufferSet *wanted = &hand.conversation->context->wanted;
    return hand.conversation->context->records_files || buffer_set_has(wanted, BUF_FILE_DATA) ||
           buffer_set_has(wanted, BUF_FILE_HEAD) || buffer_set_has(wanted, BUF_FILE_NAME) ||
           buffer_set_has(wanted, BUF_FILE_SIZE) ||
           (hand.direction == TO_SERVER && buffer_set_has(wanted, BUF_HTTP_REQUEST_BODY));
}

/* Returns false for a name that asks for no decoding, or for one that picket lacks. */
static bool find_coding(InHand hand, Bytes name, Coding *coding)
{
    static const struct {
        const char *name;
        Coding coding;
    } codings[] = {
        { "gzip", CODING_DEFLATE },   { "deflate", CODING_DEFLATE },   { "br", CODING_BROTLI },
        { "x-gzip", CODING_DEFLATE }, { "x-deflate", CODING_DEFLATE },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codings); i++)
        if (bytes_equal_nocase(name, bytes_of_text(codings[i].name))) {
            *coding = codings[i].coding;
            return true;
        }
    if (bytes_equal_nocase(name, BYTES("identity")) || bytes_equal_nocase(name, BYTES("none")))
        return false;

    hand_raise(hand, EVENT_HTTP_ABNORMAL_CE_HEADER);
    *coding = CODING_DEFLATE;
    if (contains_nocase(name, BYTES("gzip")) || contains_nocase(name, BYTES("deflate")))
        return true;
    counters_raise(hand.conversation->context->counters, COUNT_HTTP_UNDECODED, 1);
    return false;
}

/* The codings are listed in the order in which they were applied (RFC 9110 8.4). */
static void add_layers(InHand hand)
{
    uint32_t setting = hand.conversation->context->settings->http.layer_limit;
    unsigned limit = setting && setting < MAX_LAYERS ? setting : MAX_LAYERS, count = 0;
    Coding codings[MAX_LAYERS], coding;
    for (Bytes list = message_value(&hand_side(hand)->message, FIELD_CONTENT_ENCODING); list.length > 0;) {
        Bytes name = trim(text_split(&list, ','));
        if (name.length == 0 || !find_coding(hand, name, &coding))
            continue;
        if (count == limit) {
            hand_raise(hand, EVENT_HTTP_TOO_MANY_ENCODING_LAYERS);
            counters_raise(hand.conversation->context->counters, COUNT_HTTP_UNDECODED, 1);
            break;
        }
        codings[count++] = coding;
    }
    while (count-- > 0)
        body_add_layer(hand_body(hand), codings[count], count == 0);
}

/* Finds a parameter of one of the side's fields. */
static bool find_in_field(InHand hand, KnownField field, Bytes name, Slice *found)
{
    const Message *message = &hand_side(hand)->message;
    Bytes value = message_value(message, field), parameter;
    if (!find_parameter(value, name, &parameter))
        return false;
    *found = message->known[field];
    found->at += (uint32_t)(parameter.at - value.at);
    found->length = (uint32_t)parameter.length;
    return true;
}

/* As in Suricata, a body is a file only if there is a name for it. */
static void open_file(InHand hand)
{
    HttpFile file = { .name = hand.transaction->path, .named_by = TO_SERVER };
    if (hand.direction == TO_CLIENT &&
        find_in_field(hand, FIELD_CONTENT_DISPOSITION, BYTES("filename="), &file.name))
        file.named_by = TO_CLIENT;
    if (!file.name.present) {
        counters_raise(hand.conversation->context->counters, COUNT_HTTP_NAMELESS, 1);
        return;
    }
    body_add_file(hand_body(hand), file);
}

static void find_files(InHand hand)
{
    Body *body = &hand_side(hand)->body;
    bool posted = hand.direction == TO_SERVER && method_is(hand.transaction, BYTES("POST"));
    if (hand.transaction->multiplexed)
        body_add_file(hand_body(hand), (HttpFile){ 0 }); /* Suricata gives it no name, and reads no form */
    else if (posted && find_in_field(hand, FIELD_CONTENT_TYPE, BYTES("boundary="), &body->boundary))
        body->is_form = true;
    else if (posted || hand.direction == TO_CLIENT || method_is(hand.transaction, BYTES("PUT")))
        open_file(hand);
}

static void follow_growth(InHand hand, bool was_empty)
{
    Body *body = &hand_side(hand)->body;
    if (was_empty && body_size(body) > 0)
        find_files(hand);

    HttpFile *file = body_open_file(body);
    if (body->is_form)
        form_read(hand);
    else if (file)
        file->size = body_size(body);
    if (steps_body_is_due(hand))
        hand.transaction->base.due[hand.direction] = true;
}

void content_take(InHand hand, Bytes bytes, uint64_t expected)
{
    Body *body = &hand_side(hand)->body;
    if (bytes.length == 0 || !bodies_are_wanted(hand))
        return;
    if (body->encoded_size == 0) {
        add_layers(hand);
        body_expect(hand_body(hand), expected);
    }
    bool was_empty = body_size(body) == 0;
    if (!body_append(hand_body(hand), bytes))
        hand_raise(hand, EVENT_HTTP_COMPRESSION_BOMB);
    follow_growth(hand, was_empty);
}

void content_end(InHand hand, FileState state)
{
    Body *body = &hand_side(hand)->body;
    if (body->undecided.length > 0) {
        if (!body_flush(hand_body(hand), state == FILE_CLOSED))
            hand_raise(hand, EVENT_HTTP_COMPRESSION_BOMB);
        follow_growth(hand, true);
    }
    body_complete(hand_body(hand));
    if (body->is_form)
        form_read(hand);
    HttpFile *file = body_open_file(body);
    if (file)
        file->state = (uint8_t)state;
}
