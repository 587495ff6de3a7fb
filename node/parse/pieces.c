#include "node/parse/pieces.h"

void conversation_give_up(Conversation *conversation, Counter reason)
{
    if (!conversation->deaf)
        counters_raise(conversation->context->counters, reason, 1);
    conversation->deaf = conversation->failed = true;
}

bool conversation_keep(Conversation *conversation, Store *store, Bytes bytes)
{
    if (store_append(store, conversation->context->pool, bytes))
        return true;
    conversation_give_up(conversation, COUNT_APP_MEMCAP);
    return false;
}

bool conversation_keep_item(Conversation *conversation, Store *list, Bytes item)
{
    return conversation_keep(conversation, list, item) && conversation_keep(conversation, list, BYTES("\n"));
}

/* All flows share it, so none is charged. */
Writer app_scratch(AppContext *context, size_t size)
{
    Store *scratch = &context->scratch;
    scratch->length = 0;
    if (size > scratch->capacity) {
        PoolAccount *former = pool_charge(context->pool, NULL);
        store_grow(scratch, context->pool, size);
        pool_charge(context->pool, former);
    }
    return size > scratch->capacity ? (Writer){ 0 } : (Writer){ .at = scratch->at, .capacity = size };
}

Writer conversation_scratch(Conversation *conversation)
{
    Writer writer = app_scratch(conversation->context, SCRATCH_SIZE);
    if (writer.capacity == 0)
        conversation_give_up(conversation, COUNT_APP_MEMCAP);
    return writer;
}

void partial_clear(Partial *partial, Pool *pool)
{
    store_clear(&partial->held, pool);
    *partial = (Partial){ 0 };
}

static void drop_handed_out(Partial *partial, Conversation *conversation)
{
    if (partial->handed_out)
        store_clear(&partial->held, conversation->context->pool);
    partial->handed_out = false;
}

static Bytes take(Bytes *input, size_t count)
{
    Bytes taken = bytes_head(*input, count);
    *input = bytes_after(*input, count);
    return taken;
}

/* Returns whether `size` bytes are held now. */
static bool fill(Partial *partial, Conversation *conversation, Bytes *input, size_t size)
{
    Store *held = &partial->held;
    return held->length >= size ||
           (conversation_keep(conversation, held, take(input, size - held->length)) && held->length == size);
}

static size_t message_size(const Framing *framing, Bytes start)
{
    size_t size = framing->size_of(bytes_head(start, framing->header_size));
    return MAX(size, framing->header_size);
}

Bytes partial_next_message(Partial *partial, Conversation *conversation, const Framing *framing, Bytes *input)
{
    drop_handed_out(partial, conversation);
    if (partial->held.length == 0 && input->length >= framing->header_size) {
        size_t size = message_size(framing, *input);
        if (size <= input->length)
            return take(input, size);
    }
    if (!fill(partial, conversation, input, framing->header_size) ||
        !fill(partial, conversation, input, message_size(framing, store_bytes(&partial->held))))
        return (Bytes){ 0 };
    partial->handed_out = true;
    return store_bytes(&partial->held);
}

bool partial_next_line(Partial *partial, Conversation *conversation, Bytes *input, Line *line)
{
    drop_handed_out(partial, conversation);
    if (input->length == 0)
        return false;
    Bytes part = bytes_head(*input, LINE_LIMIT - partial->held.length);
    const uint8_t *feed = memchr(part.at, '\n', part.length);
    part = take(input, feed ? (size_t)(feed - part.at) + 1 : part.length);

    if (!feed || partial->held.length > 0) {
        if (!conversation_keep(conversation, &partial->held, part) ||
            (!feed && partial->held.length < LINE_LIMIT))
            return false;
        part = store_bytes(&partial->held);
        partial->handed_out = true;
    }
    size_t length = part.length;
    if (feed)
        length -= length >= 2 && part.at[length - 2] == '\r' ? 2 : 1;
    *line = (Line){ bytes_head(part, length), bytes_after(part, length), !partial->in_line };
    partial->in_line = !feed;
    return true;
}

Bytes text_split(Bytes *text, uint8_t separator)
{
    const uint8_t *found = text->length ? memchr(text->at, separator, text->length) : NULL;
    Bytes before = take(text, found ? (size_t)(found - text->at) : text->length);
    take(text, 1);
    return before;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

Bytes text_trim(Bytes text)
{
    while (text.length > 0 && is_blank(text.at[0]))
        text = bytes_after(text, 1);
    while (text.length > 0 && is_blank(text.at[text.length - 1]))
        text.length--;
    return text;
}

unsigned text_reply_code(Bytes line)
{
    unsigned code = 0;
    for (size_t i = 0; i < 3; i++) {
        if (i == line.length || !g_ascii_isdigit(line.at[i]))
            return 0;
        code = code * 10 + (unsigned)(line.at[i] - '0');
    }
    return code;
}
