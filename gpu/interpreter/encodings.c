#include "gpu/interpreter/encodings.h"

#include <math.h>

/* RFC 4648, section 4. Negative for a byte outside the alphabet. */
static int base64_digit(uint8_t byte)
{
    if (byte >= 'A' && byte <= 'Z')
        return byte - 'A';
    if (byte >= 'a' && byte <= 'z')
        return byte - 'a' + 26;
    if (byte >= '0' && byte <= '9')
        return byte - '0' + 52;
    return byte == '+' ? 62 : byte == '/' ? 63 : -1;
}

/* Whole groups of four, with padding at the end only. */
static bool base64_is_strict(Bytes text)
{
    size_t digits = 0;
    while (digits < text.length && base64_digit(text.at[digits]) >= 0)
        digits++;
    Bytes padding = bytes_after(text, digits);
    return text.length % 4 == 0 && bytes_start_with(BYTES("=="), padding);
}

/*
 * Writes the one to three bytes of a group that has `count` characters. Returns 0 if it holds no whole byte.
 */
static size_t base64_decode_group(const uint8_t *group, size_t count, uint8_t *out)
{
    uint32_t bits = 0;
    size_t digits = 0;
    for (; digits < count && group[digits] != '='; digits++)
        bits |= (uint32_t)base64_digit(group[digits]) << (18 - 6 * digits);
    for (size_t i = 0; i + 1 < digits; i++)
        out[i] = (uint8_t)(bits >> (16 - 8 * i));
    return digits > 0 ? digits - 1 : 0;
}

/* RFC 2045 passes over foreign bytes and drops a short last group. RFC 4648 stops at one, and pads. */
size_t base64_decode(Bytes text, Base64Mode mode, uint8_t *out)
{
    if (mode == BASE64_STRICT && !base64_is_strict(text))
        return 0;
    uint8_t group[4];
    size_t length = 0, count = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (text.at[i] == '=' || base64_digit(text.at[i]) >= 0)
            group[count++] = text.at[i];
        else if (mode != BASE64_RFC2045)
            break;
        if (count < sizeof group)
            continue;
        size_t decoded = base64_decode_group(group, count, out + length);
        if (decoded == 0)
            return 0;
        length += decoded;
        count = 0;
    }
    if (count == 0 || mode == BASE64_RFC2045)
        return length;
    size_t decoded = base64_decode_group(group, count, out + length);
    return decoded > 0 ? length + decoded : 0;
}

enum {
    ASN1_MAX_OBJECTS = 1024,
    ASN1_CONSTRUCTED = 0x20,
    ASN1_LONG_TAG = 0x1f,
    ASN1_END_OF_CONTENTS = 0,
    ASN1_BOOLEAN = 1,
    ASN1_BIT_STRING = 3,
    ASN1_NULL = 5,
    ASN1_REAL = 9,
    ASN1_LONGEST_REAL = 256, /* in decimal form: the buffer that the known overflow has */
};

/* X.690, 8.1.2 and 8.1.3. An indefinite length reads as 0. False if the object is malformed or cut short. */
static bool asn1_read_header(Cursor *cursor, uint8_t *identifier, uint64_t *length)
{
    *identifier = cursor_u8(cursor);
    for (bool more = (*identifier & ASN1_LONG_TAG) == ASN1_LONG_TAG; more;)
        more = cursor_u8(cursor) & 0x80;
    *length = cursor_u8(cursor);
    if (*length > 0x88)
        return false;
    if (*length & 0x80)
        *length = cursor_be(cursor, *length & 0x7f);
    if (*identifier == ASN1_END_OF_CONTENTS || *identifier == ASN1_NULL || *identifier == ASN1_BOOLEAN)
        if (*length != (*identifier == ASN1_BOOLEAN ? 1 : 0))
            return false;
    return !cursor->overrun && *length <= cursor->left;
}

static bool asn1_object_has_fault(const Asn1Op *op, uint8_t identifier, Bytes content)
{
    if (op->has_oversize_length && content.length > op->oversize_length)
        return true;
    if (identifier == ASN1_BIT_STRING)
        return op->bitstring_overflow && content.length > 0 && content.at[0] > 8 * (content.length - 1);
    return identifier == ASN1_REAL && op->double_overflow && content.length > ASN1_LONGEST_REAL &&
           (content.at[0] & 0xc0) == 0;
}

bool asn1_has_fault(const Asn1Op *op, Bytes data)
{
    Cursor cursor = cursor_over(data);
    uint8_t identifier;
    uint64_t length;
    for (int i = 0; i < ASN1_MAX_OBJECTS && asn1_read_header(&cursor, &identifier, &length); i++) {
        if (asn1_object_has_fault(op, identifier, bytes_head(cursor_rest(&cursor), length)))
            return true;
        if (!(identifier & ASN1_CONSTRUCTED))
            cursor_take(&cursor, length);
    }
    return false;
}

uint64_t entropy_millionths(Bytes data)
{
    uint32_t counts[256] = { 0 };
    for (size_t i = 0; i < data.length; i++)
        counts[data.at[i]]++;
    double bits = 0;
    for (int byte = 0; byte < 256; byte++)
        if (counts[byte] > 0) {
            double share = (double)counts[byte] / (double)data.length;
            bits -= share * log2(share);
        }
    return (uint64_t)llround(bits * 1e6);
}
