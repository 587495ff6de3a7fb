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

size_t base64_decode(Bytes text, Base64Mode mode, uint8_t *out)
{
    if (mode == BASE64_STRICT && !base64_is_strict(text))
        return 0;
    size_t length = 0;
    uint32_t bits = 0, bit_count = 0;
    for (size_t i = 0; i < text.length; i++) {
        int digit = base64_digit(text.at[i]);
        if (text.at[i] == '=') {
            bit_count = 0;
        } else if (digit >= 0) {
            bits = bits << 6 | digit;
            bit_count += 6;
        } else if (mode != BASE64_RFC2045) {
            break;
        }
        if (bit_count >= 8) {
            bit_count -= 8;
            out[length++] = (uint8_t)(bits >> bit_count);
        }
    }
    return length;
}

enum {
    ASN1_MAX_OBJECTS = 1024,
    ASN1_CONSTRUCTED = 0x20,
    ASN1_LONG_TAG = 0x1f,
    ASN1_BIT_STRING = 3,
    ASN1_REAL = 9,
    ASN1_LONGEST_REAL = 256, /* in decimal form: the buffer that the known overflow has */
};

/* X.690, 8.1.2 and 8.1.3. An indefinite length reads as 0. False if the object is not all there. */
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
    return !cursor->overrun && *length <= cursor->left;
}

static bool asn1_object_has_fault(const Asn1Op *op, uint8_t identifier, Bytes content)
{
    if (op->has_oversize_length && content.length > op->oversize_length)
        return true;
    if (identifier == ASN1_BIT_STRING)
        return op->bitstring_overflow && content.length > 0 && content.at[0] > 8 * content.length;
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
