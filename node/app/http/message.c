#include "node/app/http/message.h"

/* Further values of one field are dropped, so that joining them takes bounded time. */
enum { MAX_REPETITIONS = 64, USUAL_FIELDS = 12 };

typedef struct {
    Message *message;
    Pool *pool;
    Section section;
    Direction direction;
    uint64_t seen; /* a Bloom filter of the names so far */
    unsigned repetitions;
    unsigned faults;
} FieldReader;

void message_clear(Message *message, Pool *pool)
{
    store_clear(&message->text, pool);
    store_clear(&message->derived, pool);
    store_clear(&message->fields, pool);
}

/* KNOWN_FIELD_COUNT for any other name. */
static KnownField identify(Bytes name)
{
#define AS_TEST(id, text)                                                      \
    if (name.length == sizeof(text) - 1 && (name.at[0] | 0x20) == (text)[0] && \
        bytes_equal_nocase(name, BYTES(text)))                                 \
        return FIELD_##id;
    KNOWN_FIELDS(AS_TEST)
#undef AS_TEST
    return KNOWN_FIELD_COUNT;
}

static uint64_t name_bit(Bytes name)
{
    size_t hash = name.length ? name.length * 7 + name.at[0] % 32 * 5 + name.at[name.length - 1] % 32 : 0;
    return UINT64_C(1) << hash % 64;
}

static HttpField *find_field(const Message *message, Bytes name)
{
    size_t count;
    HttpField *fields = (HttpField *)message_fields(message, &count);
    for (size_t i = 0; i < count; i++)
        if (fields[i].name.length == name.length &&
            bytes_equal_nocase(message_bytes(message, fields[i].name), name))
            return &fields[i];
    return NULL;
}

static bool reserve(FieldReader *reader, Store *store, size_t more)
{
    bool reserved = store_reserve(store, reader->pool, more);
    reader->faults |= reserved ? 0 : FAULT_NO_MEMORY;
    return reserved;
}

/* RFC 9110 5.3 */
static void join_values(FieldReader *reader, HttpField *field, Slice value)
{
    Message *message = reader->message;
    uint32_t start = message->derived.length;
    if (++reader->repetitions > MAX_REPETITIONS) {
        reader->faults |= FAULT_VALUE_DROPPED;
        return;
    }
    if (!reserve(reader, &message->derived, (size_t)field->value.length + 2 + value.length))
        return;
    store_append(&message->derived, reader->pool, message_bytes(message, field->value));
    store_append(&message->derived, reader->pool, BYTES(", "));
    store_append(&message->derived, reader->pool, message_bytes(message, value));
    field->value = message_derived_since(message, start);
}

static void repeat_field(FieldReader *reader, HttpField *field, KnownField known, Slice value)
{
    Message *message = reader->message;
    message->irregular = true;
    reader->faults |= FAULT_REPEATED;
    if (known != FIELD_CONTENT_LENGTH)
        join_values(reader, field, value);
    else if (!bytes_equal(message_bytes(message, field->value), message_bytes(message, value)))
        reader->faults |= FAULT_TWO_LENGTHS;
}

static HttpField *append_field(FieldReader *reader, HttpField field)
{
    Store *fields = &reader->message->fields;
    if (fields->length == MAX_FIELDS * sizeof field) {
        reader->faults |= FAULT_TOO_MANY;
        return NULL;
    }
    if (!reserve(reader, fields, (fields->capacity ? 1 : USUAL_FIELDS) * sizeof field))
        return NULL;
    fields->length += sizeof field;
    return memcpy(fields->at + fields->length - sizeof field, &field, sizeof field);
}

static void add_field(FieldReader *reader, HttpField added)
{
    Bytes name = message_bytes(reader->message, added.name);
    KnownField known = identify(name);
    if (known == KNOWN_FIELD_COUNT && !is_token(name))
        reader->faults |= FAULT_NAME;

    HttpField *field = reader->seen & name_bit(name) ? find_field(reader->message, name) : NULL;
    reader->seen |= name_bit(name);
    if (field)
        repeat_field(reader, field, known, added.value);
    else
        field = append_field(reader, added);
    if (field && known != KNOWN_FIELD_COUNT && reader->section == SECTION_HEADER)
        reader->message->known[known] = field->value;
}

/* The slice of `part`, which lies within `line`, whose slice is `whole`. */
static Slice slice_within(Slice whole, Bytes line, Bytes part)
{
    whole.at += (uint32_t)(part.at - line.at);
    whole.length = (uint32_t)part.length;
    return whole;
}

/* A line with no colon is a value with no name. */
static void read_field(FieldReader *reader, Slice whole)
{
    Bytes line = message_bytes(reader->message, whole);
    size_t colon = find_byte(line, ':');
    bool has_colon = colon < line.length;
    Bytes name = trim(bytes_head(line, has_colon ? colon : 0));
    Bytes value = trim(bytes_after(line, has_colon ? colon + 1 : 0));
    if (name.length == 0)
        reader->faults |= FAULT_NO_COLON;
    if (!has_colon || name.length != colon || line.length != colon + value.length + 4 ||
        line.at[colon + 1] != ' ' || line.at[line.length - 2] != '\r' ||
        value.at + value.length + 2 != line.at + line.length)
        reader->message->irregular = true;
    add_field(reader, (HttpField){ slice_within(whole, line, name), slice_within(whole, line, value) });
}

/* RFC 9112 5.2. In a response, Suricata takes an indented line with a colon for a field of its own. */
static bool continues_field(const FieldReader *reader, Bytes rest)
{
    if (rest.length == 0 || (rest.at[0] != ' ' && rest.at[0] != '\t' && rest.at[0] != '\0'))
        return false;
    Bytes line = take_line(&rest);
    return reader->direction == TO_SERVER || find_byte(line, ':') == line.length;
}

/* Takes the lines that continue `line`, and gives all of them as one. */
static Slice unfold(FieldReader *reader, Bytes line, Bytes *rest)
{
    Message *message = reader->message;
    uint32_t start = message->derived.length;
    message->irregular = true;
    for (;; line = take_line(rest)) {
        if (!store_append(&message->derived, reader->pool, without_line_break(line)))
            reader->faults |= FAULT_NO_MEMORY;
        if (!continues_field(reader, *rest))
            return message_derived_since(message, start);
    }
}

unsigned message_read_fields(Message *message, uint32_t start, Section section, Direction direction,
                             Pool *pool)
{
    FieldReader reader = { message, pool, section, direction,
                           .seen = section == SECTION_TRAILER ? UINT64_MAX : 0 };
    Bytes rest = bytes_after(store_bytes(&message->text), start), line = { 0 };
    if (rest.length > 0 && (rest.at[0] == ' ' || rest.at[0] == '\t'))
        reader.faults |= FAULT_FOLDING;

    while (rest.length > 0 && reader.faults < FAULT_TOO_MANY) {
        line = take_line(&rest);
        if (!ends_line(line) || without_line_break(line).length == 0)
            message->irregular |= rest.length > 0;
        else
            read_field(&reader, continues_field(&reader, rest) ? unfold(&reader, line, &rest)
                                                               : message_slice(message, line));
    }
    message->irregular |= section == SECTION_TRAILER || !bytes_equal(line, BYTES("\r\n"));
    return reader.faults;
}

Bytes message_field_names(const Message *message, Writer *out)
{
    size_t count, start = out->length;
    const HttpField *fields = message_fields(message, &count);
    for (size_t i = 0; i < count; i++) {
        write_bytes(out, BYTES("\r\n"));
        write_bytes(out, message_bytes(message, fields[i].name));
    }
    write_bytes(out, count ? BYTES("\r\n\r\n") : BYTES(""));
    return written_since(out, start);
}

Slice message_last_value(const Message *message, size_t among, Bytes name)
{
    size_t count;
    const HttpField *fields = message_fields(message, &count);
    for (size_t i = MIN(count, among); i > 0; i--)
        if (bytes_equal_nocase(message_bytes(message, fields[i - 1].name), name))
            return fields[i - 1].value;
    return (Slice){ 0 };
}
