#include "proto/fields.h"

void list_append(GByteArray *list, Bytes item)
{
    uint32_t length = GUINT32_TO_BE(item.length);
    g_byte_array_append(list, (const uint8_t *)&length, sizeof length);
    g_byte_array_append(list, item.at, item.length);
}

void text_copy_printable(char *out, size_t size, Bytes text)
{
    size_t used = 0;
    while (text.length > 0) {
        gunichar letter = g_utf8_get_char_validated((const char *)text.at, (gssize)text.length);
        bool is_valid = g_unichar_validate(letter);
        size_t width = is_valid ? (size_t)g_unichar_to_utf8(letter, NULL) : 1;
        Bytes shown = is_valid && g_unichar_isprint(letter) ? bytes_head(text, width) : BYTES("?");
        if (used + shown.length >= size)
            break;
        memcpy(out + used, shown.at, shown.length);
        used += shown.length;
        text = bytes_after(text, width);
    }
    out[used] = '\0';
}

/* The value as it goes on the wire; empty if it is left out. A number is laid out in `scratch`. */
static Bytes field_value(const Field *field, const void *member, uint64_t *scratch)
{
    Bytes value = { member, field->size };
    switch (field->kind) {
    case FIELD_NUMBER:
        *scratch = GUINT64_TO_BE(*(const uint64_t *)member);
        value.at = (const uint8_t *)scratch;
        while (value.length > 0 && value.at[0] == 0)
            value = bytes_after(value, 1);
        return value;
    case FIELD_FIXED:
        return bytes_are_zero(value) ? bytes_head(value, 0) : value;
    case FIELD_TEXT:
        return bytes_of_text(member);
    case FIELD_BYTES:
        return *(const Bytes *)member;
    }
    g_assert_not_reached();
}

void fields_append(GByteArray *out, const Field *schema, const void *source)
{
    for (const Field *field = schema; field->tag; field++) {
        uint64_t scratch;
        Bytes value = field_value(field, (const uint8_t *)source + field->offset, &scratch);
        if (value.length > 0) {
            g_byte_array_append(out, &field->tag, 1);
            list_append(out, value);
        }
    }
}

GBytes *fields_encode(const Field *schema, const void *source)
{
    GByteArray *out = g_byte_array_sized_new(256);
    fields_append(out, schema, source);
    return g_byte_array_free_to_bytes(out);
}

static bool field_store(const Field *field, Bytes value, void *member)
{
    Cursor cursor = cursor_over(value);
    switch (field->kind) {
    case FIELD_NUMBER:
        if (value.length > sizeof(uint64_t))
            return false;
        *(uint64_t *)member = cursor_be(&cursor, value.length);
        return true;
    case FIELD_FIXED:
        if (value.length != field->size)
            return false;
        memcpy(member, value.at, value.length);
        return true;
    case FIELD_TEXT:
        text_copy_printable(member, field->size, value);
        return true;
    case FIELD_BYTES:
        *(Bytes *)member = value;
        return true;
    }
    g_assert_not_reached();
}

bool fields_decode(const Field *schema, Bytes bytes, void *target)
{
    Cursor cursor = cursor_over(bytes);
    while (cursor.left > 0) {
        uint8_t tag = cursor_u8(&cursor);
        Bytes value = cursor_counted(&cursor, 4);
        const Field *field = schema;
        while (field->tag && field->tag != tag)
            field++;
        if (cursor.overrun || (field->tag && !field_store(field, value, (uint8_t *)target + field->offset)))
            return false;
    }
    return true;
}
