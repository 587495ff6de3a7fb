#include "node/app/dns/dns.h"

#include "node/app/dns/eve.h"
#include "node/parse/pieces.h"

enum { LENGTH_SIZE = 2, LAST_OPCODE = 6 };

typedef struct {
    Transaction base;
    Direction direction;
    DnsHeader header;
    uint16_t size;
    uint8_t message[];
} DnsTransaction;

/* Only TCP uses it. Arrays are by Direction. */
typedef struct {
    Partial partial[2];
    bool lost[2]; /* after a gap, until bytes come that look like the start of a message */
} DnsState;

static void raise_events(DnsTransaction *transaction, unsigned flaws)
{
    static const struct {
        unsigned flaw;
        Event event;
    } flaw_events[] = {
        { DNS_FLAW_NAME_CUT, EVENT_DNS_NAME_TOO_LONG },
        { DNS_FLAW_LOOP, EVENT_DNS_INFINITE_LOOP },
        { DNS_FLAW_TOO_MANY_LABELS, EVENT_DNS_TOO_MANY_LABELS },
        { DNS_FLAW_AUTHORITIES, EVENT_DNS_INVALID_AUTHORITIES },
        { DNS_FLAW_ADDITIONALS, EVENT_DNS_INVALID_ADDITIONALS },
    };
    Transaction *base = &transaction->base;
    Direction direction = transaction->direction;

    for (size_t i = 0; flaws && i < G_N_ELEMENTS(flaw_events); i++)
        if (flaws & flaw_events[i].flaw)
            transaction_raise(base, direction, flaw_events[i].event);
    if (transaction->header.flags & DNS_Z)
        transaction_raise(base, direction, EVENT_DNS_Z_FLAG_SET);
    if (dns_opcode(&transaction->header) > LAST_OPCODE)
        transaction_raise(base, direction, EVENT_DNS_INVALID_OPCODE);
    if (direction == TO_CLIENT && !(transaction->header.flags & DNS_RESPONSE))
        transaction_raise(base, direction, EVENT_DNS_NOT_RESPONSE);
}

/*
 * A message that makes no transaction leaves its event on the one before, if that is still to be inspected.
 */
static bool refuse(Conversation *conversation, Event event)
{
    DnsTransaction *last = (DnsTransaction *)conversation->last;
    if (last && last->base.parser == &dns_parser && last->base.due[last->direction])
        transaction_raise(&last->base, last->direction, event);
    counters_raise(conversation->context->counters, COUNT_DNS_MALFORMED, 1);
    return false;
}

static bool read_message(Conversation *conversation, Direction direction, Bytes message)
{
    DnsHeader header = dns_header(message);
    unsigned flaws = 0;
    if (!dns_check(message, &header, &flaws))
        return refuse(conversation, EVENT_DNS_MALFORMED_DATA);
    if (direction == TO_SERVER && header.flags & DNS_RESPONSE)
        return refuse(conversation, EVENT_DNS_NOT_REQUEST);

    DnsTransaction *transaction =
        conversation_add(conversation, &dns_parser, sizeof *transaction + message.length);
    if (!transaction)
        return true;
    transaction->direction = direction;
    transaction->header = header;
    transaction->size = (uint16_t)message.length;
    memcpy(transaction->message, message.at, message.length);
    transaction->base.due[direction] = true;
    transaction_finish(&transaction->base);
    raise_events(transaction, flaws);
    app_count(conversation->context, COUNT_FIELD_LIMIT,
              flaws & (DNS_FLAW_NAME_CUT | DNS_FLAW_TOO_MANY_LABELS));
    return true;
}

/* RFC 1035, section 4.2.2. */
static size_t framed_size(Bytes header)
{
    Cursor cursor = cursor_over(header);
    return LENGTH_SIZE + cursor_be(&cursor, LENGTH_SIZE);
}

static void read_stream(Conversation *conversation, Direction direction, Bytes bytes)
{
    static const Framing framing = { LENGTH_SIZE, framed_size };
    DnsState *state = conversation->state;
    if (state->lost[direction] &&
        !dns_is_plausible(bytes_after(bytes, LENGTH_SIZE), framed_size(bytes) - LENGTH_SIZE))
        return;
    state->lost[direction] = false;

    while (!conversation->deaf) {
        Bytes framed = partial_next_message(&state->partial[direction], conversation, &framing, &bytes);
        if (framed.length == 0)
            break;
        if (read_message(conversation, direction, bytes_after(framed, LENGTH_SIZE)))
            conversation->flush_stream[direction] = true;
        else
            conversation_give_up(conversation, COUNT_APP_MALFORMED);
    }
}

static size_t parse(Conversation *conversation, Direction direction, Bytes bytes)
{
    if (conversation->ends->ip_proto == IPPROTO_TCP)
        read_stream(conversation, direction, bytes);
    else
        read_message(conversation, direction, bytes);
    return bytes.length;
}

static void gap(Conversation *conversation, Direction direction, size_t missing G_GNUC_UNUSED)
{
    DnsState *state = conversation->state;
    partial_clear(&state->partial[direction], conversation->context->pool);
    state->lost[direction] = true;
}

/* What a buffer takes from the records of some sections. */
typedef enum { PICK_NAMES, PICK_NAMES_AND_TARGETS, PICK_TYPES } Pick;

typedef struct {
    Buffer buffer;
    DnsSection first, last;
    Pick pick;
} Selection;

static const Selection from_client[] = {
    { BUF_DNS_QUERY, DNS_QUERIES, DNS_QUERIES, PICK_NAMES },
    { BUF_DNS_QUERIES_RRNAME, DNS_QUERIES, DNS_QUERIES, PICK_NAMES },
    { BUF_DNS_ANSWERS_RRNAME, DNS_ANSWERS, DNS_ANSWERS, PICK_NAMES },
    { BUF_DNS_RRTYPE, DNS_QUERIES, DNS_QUERIES, PICK_TYPES },
};

static const Selection from_server[] = {
    { BUF_DNS_QUERIES_RRNAME, DNS_QUERIES, DNS_QUERIES, PICK_NAMES },
    { BUF_DNS_ANSWERS_RRNAME, DNS_ANSWERS, DNS_ANSWERS, PICK_NAMES },
    { BUF_DNS_AUTHORITIES_RRNAME, DNS_AUTHORITIES, DNS_AUTHORITIES, PICK_NAMES },
    { BUF_DNS_ADDITIONALS_RRNAME, DNS_ADDITIONALS, DNS_ADDITIONALS, PICK_NAMES },
    { BUF_DNS_RESPONSE_RRNAME, DNS_QUERIES, DNS_ADDITIONALS, PICK_NAMES_AND_TARGETS },
    { BUF_DNS_RRTYPE, DNS_ANSWERS, DNS_ANSWERS, PICK_TYPES },
};

static void add_name(Step *step, Buffer buffer, Bytes name)
{
    if (name.length > 0)
        step_add(step, buffer, name, SPAN_FRESH);
}

static void add_record(Step *step, const Selection *selection, DnsRecord *record, Writer *writer)
{
    if (selection->pick == PICK_TYPES)
        step_add_number(step, selection->buffer, record->type, SPAN_FRESH);
    else
        add_name(step, selection->buffer, record->name);
    if (selection->pick == PICK_NAMES_AND_TARGETS)
        add_name(step, selection->buffer, dns_read_target(record, writer));
}

static void add_selection(Step *step, const Selection *selection, Bytes message, const DnsHeader *header,
                          Writer *writer)
{
    DnsReader reader = dns_reader(message);
    uint32_t before = step->count;

    for (DnsSection section = DNS_QUERIES; section <= selection->last; section++) {
        bool selected = section >= selection->first;
        for (unsigned i = 0; i < header->counts[section]; i++) {
            DnsRecord record = dns_read_record(&reader, section, selected ? writer : &(Writer){ 0 });
            if (selected)
                add_record(step, selection, &record, writer);
        }
    }
    if (step->count == before)
        step_add_absent(step, selection->buffer, SPAN_FRESH);
}

void dns_add_buffers(Step *step, Direction direction, Bytes message, const DnsHeader *header, Writer *writer)
{
    const Selection *selections = direction == TO_SERVER ? from_client : from_server;
    size_t count = direction == TO_SERVER ? G_N_ELEMENTS(from_client) : G_N_ELEMENTS(from_server);
    for (size_t i = 0; i < count; i++)
        if (step_wants(step, selections[i].buffer))
            add_selection(step, &selections[i], message, header, writer);
    step_add_number(step, BUF_DNS_OPCODE, dns_opcode(header), SPAN_FRESH);
    step_add_number(step, BUF_DNS_RCODE, dns_rcode(header), SPAN_FRESH);
}

static void take_step(Conversation *conversation, Direction direction, bool recall G_GNUC_UNUSED, Step *step)
{
    const DnsTransaction *transaction = (const DnsTransaction *)step->transaction;
    if (direction != transaction->direction)
        return;
    Writer writer = conversation_scratch(conversation);
    dns_add_buffers(step, direction, (Bytes){ transaction->message, transaction->size }, &transaction->header,
                    &writer);
}

static void describe(const Transaction *base, Direction direction G_GNUC_UNUSED,
                     uint32_t progress G_GNUC_UNUSED, GString *out)
{
    const DnsTransaction *transaction = (const DnsTransaction *)base;
    dns_put_eve(out, (Bytes){ transaction->message, transaction->size }, &transaction->header,
                transaction->direction, base->id, NULL);
}

static bool write_record(const AppRecord *record, const RecordOptions *options, GString *out)
{
    const DnsTransaction *transaction = (const DnsTransaction *)record->transaction;
    Bytes message = { transaction->message, transaction->size };
    if (!dns_is_wanted(message, &transaction->header, transaction->direction, options))
        return false;
    dns_put_eve(out, message, &transaction->header, transaction->direction, transaction->base.id, options);
    return true;
}

static void record(Transaction *base, bool is_over G_GNUC_UNUSED, Scribe *scribe)
{
    if (transaction_records_once(base))
        scribe->take(scribe, (AppRecord){ RECORD_DNS, ((DnsTransaction *)base)->direction, base,
                                          .write = write_record });
}

static void free_transaction(Transaction *base, Pool *pool)
{
    pool_release(pool, base, sizeof(DnsTransaction) + ((DnsTransaction *)base)->size);
}

static void free_state(Conversation *conversation)
{
    DnsState *state = conversation->state;
    partial_clear(&state->partial[TO_SERVER], conversation->context->pool);
    partial_clear(&state->partial[TO_CLIENT], conversation->context->pool);
}

const Parser dns_parser = {
    .state_size = sizeof(DnsState),
    .parse = parse,
    .gap = gap,
    .take_step = take_step,
    .describe = describe,
    .record = record,
    .free_transaction = free_transaction,
    .free_state = free_state,
};
