/* The start line and the fields of a request or a response. */
#pragma once

#include "node/app/http/text.h"

/* Bytes of a message, by their place in one of its two stores. Those only grow, so a slice stays true. */
typedef struct {
    uint32_t at : 30;
    uint32_t derived : 1; /* which store */
    uint32_t present : 1; /* it may be empty all the same */
    uint32_t length;
} Slice;

typedef struct {
    Slice name, value; /* the values of a repeated field are joined by commas */
} HttpField;

/* The fields that have a meaning or a buffer of their own. */
/* clang-format off */
#define KNOWN_FIELDS(ROW) \
    ROW(ACCEPT, "accept") \
    ROW(ACCEPT_ENCODING, "accept-encoding") \
    ROW(ACCEPT_LANGUAGE, "accept-language") \
    ROW(AUTHORIZATION, "authorization") \
    ROW(CONNECTION, "connection") \
    ROW(CONTENT_DISPOSITION, "content-disposition") \
    ROW(CONTENT_ENCODING, "content-encoding") \
    ROW(CONTENT_LENGTH, "content-length") \
    ROW(CONTENT_RANGE, "content-range") \
    ROW(CONTENT_TYPE, "content-type") \
    ROW(COOKIE, "cookie") \
    ROW(EXPECT, "expect") \
    ROW(HOST, "host") \
    ROW(LOCATION, "location") \
    ROW(REFERER, "referer") \
    ROW(SERVER, "server") \
    ROW(SET_COOKIE, "set-cookie") \
    ROW(TRANSFER_ENCODING, "transfer-encoding") \
    ROW(UPGRADE, "upgrade") \
    ROW(USER_AGENT, "user-agent") \
    ROW(X_FORWARDED_FOR, "x-forwarded-for")
/* clang-format on */

#define AS_ENUMERATOR(id, name) FIELD_##id,
typedef enum { KNOWN_FIELDS(AS_ENUMERATOR) KNOWN_FIELD_COUNT } KnownField;
#undef AS_ENUMERATOR

enum { MAX_FIELDS = 1024 };

/* All zeros is empty. */
typedef struct {
    Store text;    /* the start line, CRLF, and the lines of the fields and trailers as they came */
    Store derived; /* what the text does not have in one piece, such as a joined value */
    Store fields;  /* of HttpField, in the order of their first appearance */
    Slice line;
    Slice known[KNOWN_FIELD_COUNT]; /* values, as they were when the header ended */
    uint32_t fields_at;             /* where the lines of the fields start in `text` */
    bool irregular; /* those lines are not exactly "Name: value" CRLF for each field, and CRLF */
} Message;

void message_clear(Message *message, Pool *pool);

static inline Bytes message_bytes(const Message *message, Slice slice)
{
    const Store *store = slice.derived ? &message->derived : &message->text;
    return slice.length ? (Bytes){ store->at + slice.at, slice.length } : BYTES("");
}

/* `bytes` lie within the message's text. */
static inline Slice message_slice(const Message *message, Bytes bytes)
{
    uint32_t at = bytes.length ? (uint32_t)(bytes.at - message->text.at) : 0;
    return (Slice){ .at = at, .present = true, .length = (uint32_t)bytes.length };
}

/* What was added to the derived store since it had `length` bytes. */
static inline Slice message_derived_since(const Message *message, uint32_t length)
{
    return (
        Slice){ .at = length, .derived = true, .present = true, .length = message->derived.length - length };
}

static inline bool message_has(const Message *message, KnownField field)
{
    return message->known[field].present;
}

/* Empty if there is no such field. */
static inline Bytes message_value(const Message *message, KnownField field)
{
    return message_bytes(message, message->known[field]);
}

static inline uint16_t message_field_count(const Message *message)
{
    return (uint16_t)(message->fields.length / sizeof(HttpField));
}

static inline const HttpField *message_fields(const Message *message, size_t *count)
{
    *count = message_field_count(message);
    return (const HttpField *)(const void *)message->fields.at;
}

/* The value of the last field with that name `among` the first so many. */
Slice message_last_value(const Message *message, size_t among, Bytes name);

/* Writes the text of `http.header_names`. */
Bytes message_field_names(const Message *message, Writer *out);

/* What was wrong with some fields. */
enum {
    FAULT_NO_COLON = 1 << 0,
    FAULT_NAME = 1 << 1,
    FAULT_FOLDING = 1 << 2,
    FAULT_REPEATED = 1 << 3,
    FAULT_TWO_LENGTHS = 1 << 4,
    FAULT_VALUE_DROPPED = 1 << 5,
    FAULT_TOO_MANY = 1 << 6, /* this and the next end the reading */
    FAULT_NO_MEMORY = 1 << 7,
};

typedef enum { SECTION_HEADER, SECTION_TRAILER } Section;

/*
 * Adds the fields in the text from `start` on, and returns FAULT_* bits. An unfinished last line is left out.
 */
unsigned message_read_fields(Message *message, uint32_t start, Section section, Direction direction,
                             Pool *pool);
