#include "node/app/tls/certificate.h"

#include "node/parse/der.h"

enum {
    TAG_VERSION = DER_CONTEXT | DER_CONSTRUCTED,
    TAG_EXTENSIONS = DER_CONTEXT | DER_CONSTRUCTED | 3,
};

/* -1 unless the next `count` bytes are digits. */
static int read_digits(Cursor *text, size_t count)
{
    Bytes digits = cursor_take(text, count);
    int number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        if (!g_ascii_isdigit(digits.at[i]))
            return -1;
        number = number * 10 + digits.at[i] - '0';
    }
    return text->overrun ? -1 : number;
}

static bool read_date(Cursor *text, bool short_year, int64_t *days)
{
    enum { JULIAN_DAY_OF_1970 = 719163 };
    int year = read_digits(text, short_year ? 2 : 4), month = read_digits(text, 2),
        day = read_digits(text, 2);
    if (year < 0 || month < 0 || day < 0)
        return false;
    if (short_year)
        year += year < 50 ? 2000 : 1900;
    if (!g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year))
        return false;
    GDate date = { 0 };
    g_date_set_dmy(&date, (GDateDay)day, (GDateMonth)month, (GDateYear)year);
    *days = (int64_t)g_date_get_julian(&date) - JULIAN_DAY_OF_1970;
    return true;
}

/* RFC 5280, section 4.1.2.5, and the forms without seconds or with a time zone that X.680 allows too. */
static bool read_time(Cursor *validity, int64_t *time)
{
    DerElement element = der_next(validity);
    Cursor text = cursor_over(element.content);
    int64_t days = 0;
    if ((element.tag != DER_UTC_TIME && element.tag != DER_GENERALIZED_TIME) ||
        !read_date(&text, element.tag == DER_UTC_TIME, &days))
        return false;
    int hour = read_digits(&text, 2), minute = read_digits(&text, 2);
    int second = text.left > 0 && g_ascii_isdigit(*text.at) ? read_digits(&text, 2) : 0;
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 59)
        return false;
    uint8_t sign = cursor_u8(&text);
    int zone = sign == '+' || sign == '-' ? read_digits(&text, 4) : 0;
    if (zone > 0)
        minute += (zone / 100 * 60 + zone % 100) * (sign == '+' ? -1 : 1);
    *time = ((days * 24 + hour) * 60 + minute) * 60 + second;
    return true;
}

typedef struct {
    Bytes type;
    DerElement value;
} Attribute;

static Attribute next_attribute(Cursor *set)
{
    Cursor pair = der_enter(set, DER_SEQUENCE);
    Attribute attribute = { .type = der_take(&pair, DER_OID) };
    attribute.value = der_next(&pair);
    if (pair.overrun)
        cursor_take(set, SIZE_MAX);
    return attribute;
}

static bool read_name(Cursor *fields, Bytes *name)
{
    *name = der_take(fields, DER_SEQUENCE);
    for (Cursor sets = cursor_over(*name); sets.left > 0;) {
        Cursor set = der_enter(&sets, DER_SET);
        do
            next_attribute(&set);
        while (set.left > 0);
        if (set.overrun)
            return false;
    }
    return !fields->overrun;
}

static bool read_algorithm(Cursor *fields)
{
    Cursor algorithm = der_enter(fields, DER_SEQUENCE);
    der_take(&algorithm, DER_OID);
    return !algorithm.overrun;
}

static bool read_public_key(Cursor *fields)
{
    Cursor key = der_enter(fields, DER_SEQUENCE);
    return read_algorithm(&key) && der_take(&key, DER_BIT_STRING).length > 0;
}

static bool read_extensions(Certificate *certificate, Cursor *fields)
{
    const Bytes subject_alt_name = BYTES("\x55\x1d\x11");
    while (fields->left > 0 && !der_at(fields, TAG_EXTENSIONS)) /* the unique identifiers */
        der_next(fields);
    if (fields->left == 0)
        return true;
    Cursor tagged = der_enter(fields, TAG_EXTENSIONS), list = der_enter(&tagged, DER_SEQUENCE);
    while (list.left > 0) {
        Cursor extension = der_enter(&list, DER_SEQUENCE);
        Bytes id = der_take(&extension, DER_OID);
        if (der_at(&extension, DER_BOOLEAN))
            der_next(&extension);
        Cursor value = der_enter(&extension, DER_OCTET_STRING);
        if (value.overrun)
            return false;
        if (bytes_equal(id, subject_alt_name))
            certificate->alternative_names = der_take(&value, DER_SEQUENCE);
    }
    return !list.overrun;
}

static CertificateFault read_fields(Certificate *certificate, Cursor fields)
{
    if (der_at(&fields, TAG_VERSION))
        der_next(&fields);
    certificate->serial = der_take(&fields, DER_INTEGER);
    if (fields.overrun)
        return CERTIFICATE_BAD_SERIAL;
    if (!read_algorithm(&fields))
        return CERTIFICATE_BAD_ALGORITHM;
    if (!read_name(&fields, &certificate->issuer))
        return CERTIFICATE_BAD_NAME;
    Cursor validity = der_enter(&fields, DER_SEQUENCE);
    if (!read_time(&validity, &certificate->not_before) || !read_time(&validity, &certificate->not_after))
        return CERTIFICATE_BAD_DATE;
    if (!read_name(&fields, &certificate->subject))
        return CERTIFICATE_BAD_NAME;
    if (!read_public_key(&fields))
        return CERTIFICATE_BAD_STRUCTURE;
    return read_extensions(certificate, &fields) ? CERTIFICATE_SOUND : CERTIFICATE_BAD_EXTENSIONS;
}

CertificateFault certificate_read(Certificate *certificate, Bytes encoding)
{
    *certificate = (Certificate){ .whole = encoding };
    Cursor outer = cursor_over(encoding), parts = der_enter(&outer, DER_SEQUENCE);
    Cursor fields = der_enter(&parts, DER_SEQUENCE);
    if (!read_algorithm(&parts) || der_take(&parts, DER_BIT_STRING).length == 0)
        return CERTIFICATE_BAD_STRUCTURE;
    return read_fields(certificate, fields);
}

/* X.690, section 8.19. */
static void write_oid(Writer *writer, Bytes oid)
{
    uint64_t arc = 0;
    bool first = true;
    for (size_t i = 0; i < oid.length; i++) {
        arc = arc << 7 | (oid.at[i] & 0x7f);
        if (oid.at[i] & 0x80)
            continue;
        if (first) {
            uint64_t root = MIN(arc / 40, 2);
            write_decimal(writer, root);
            arc -= root * 40;
        }
        write_byte(writer, '.');
        write_decimal(writer, arc);
        arc = 0;
        first = false;
    }
}

/* clang-format off */
static const char *const x520_names[] = {
    "objectClass", "aliasedEntryName", "knowledgeInformation", "CN", "surname", "serialNumber", "C", "L", "ST",
    "streetAddress", "O", "OU", "title", "description", "searchGuide", "businessCategory", "postalAddress",
    "postalCode", [41] = "name", "givenName", "initials", "generationQualifier", "uniqueIdentifier",
    "dnQualifier",
};
static const char *const extension_names[] = {
    [14] = "subjectKeyIdentifier", "keyUsage", [17] = "subjectAltName", "issuerAltName", "basicConstraints",
    [37] = "extendedKeyUsage",
};
static const char *const pkcs9_names[] = {
    [1] = "Email", "unstructuredName", "contentType", "id-messageDigest", "signing-time",
    [7] = "challengePassword", [20] = "friendlyName",
};
static const char *const jurisdiction_names[] = {
    [1] = "msJurisdictionLocality", "msJurisdictionStateOrProvince", "msJurisdictionCountry",
};
static const char *const pilot_names[] = { [1] = "uid", [25] = "DC" };

/* Names by the last arc of an attribute's type. */
static const struct {
    const char *prefix;
    const char *const *names;
    size_t count;
} attribute_families[] = {
    { "\x55\x04", x520_names, G_N_ELEMENTS(x520_names) },
    { "\x55\x1d", extension_names, G_N_ELEMENTS(extension_names) },
    { "\x2a\x86\x48\x86\xf7\x0d\x01\x09", pkcs9_names, G_N_ELEMENTS(pkcs9_names) },
    { "\x2b\x06\x01\x04\x01\x82\x37\x3c\x02\x01", jurisdiction_names, G_N_ELEMENTS(jurisdiction_names) },
    { "\x09\x92\x26\x89\x93\xf2\x2c\x64\x01", pilot_names, G_N_ELEMENTS(pilot_names) },
};
/* clang-format on */

static void write_type(Writer *writer, Bytes oid)
{
    for (size_t i = 0; oid.length > 0 && i < G_N_ELEMENTS(attribute_families); i++) {
        uint8_t last = oid.at[oid.length - 1];
        if (last < attribute_families[i].count && attribute_families[i].names[last] &&
            bytes_equal(bytes_head(oid, oid.length - 1), bytes_of_text(attribute_families[i].prefix))) {
            write_bytes(writer, bytes_of_text(attribute_families[i].names[last]));
            return;
        }
    }
    write_bytes(writer, BYTES("OID("));
    write_oid(writer, oid);
    write_byte(writer, ')');
}

/* Unlike GLib, it allows the byte 0. */
static bool is_utf8(Bytes text)
{
    const char *stop = NULL;
    while (text.length > 0 && !g_utf8_validate_len((const char *)text.at, text.length, &stop)) {
        if (*stop != '\0')
            return false;
        text = bytes_after(text, (size_t)((const uint8_t *)stop - text.at) + 1);
    }
    return true;
}

static void write_ucs2(Writer *writer, Bytes text)
{
    for (Cursor cursor = cursor_over(text); cursor.left >= 2;) {
        char utf8[6];
        int length = g_unichar_to_utf8((gunichar)cursor_be(&cursor, 2), utf8);
        write_bytes(writer, (Bytes){ (const uint8_t *)utf8, (size_t)length });
    }
}

static bool write_value(Writer *writer, DerElement value)
{
    /* ObjectDescriptor, UTF8String, NumericString to IA5String, GraphicString to GeneralString */
    static const uint32_t text_tags = 1U << 7 | 1U << 12 | 0x1fU << 18 | 0x7U << 25;
    bool text = text_tags >> (value.tag & DER_NUMBER_MASK) & 1;
    if (text)
        write_bytes(writer, value.content);
    else if (value.tag == DER_BMP_STRING)
        write_ucs2(writer, value.content);
    else
        write_hex(writer, value.content, HEX_UPPER);
    return !text || is_utf8(value.content);
}

Bytes certificate_write_name(Bytes name, Writer *writer)
{
    size_t start = writer->length;
    bool valid = true;
    Bytes separator = { 0 };
    for (Cursor sets = cursor_over(name); sets.left > 0; separator = BYTES(", ")) {
        for (Cursor set = der_enter(&sets, DER_SET); set.left > 0; separator = BYTES(" + ")) {
            Attribute attribute = next_attribute(&set);
            write_bytes(writer, separator);
            write_type(writer, attribute.type);
            write_byte(writer, '=');
            valid &= write_value(writer, attribute.value);
        }
    }
    if (!valid) {
        writer->length = start;
        write_bytes(writer, BYTES("<X509Error: Invalid X.509 name>"));
    }
    return written_since(writer, start);
}

Bytes certificate_write_serial(const Certificate *certificate, Writer *writer)
{
    size_t start = writer->length;
    write_hex(writer, certificate->serial, HEX_UPPER | HEX_COLONS);
    return written_since(writer, start);
}

static void write_byte_list(Writer *writer, Bytes bytes)
{
    write_byte(writer, '[');
    for (size_t i = 0; i < bytes.length; i++) {
        if (i > 0)
            write_bytes(writer, BYTES(", "));
        write_decimal(writer, bytes.at[i]);
    }
    write_byte(writer, ']');
}

/* RFC 5280, section 4.2.1.6. */
Bytes certificate_write_alternative_name(Cursor *names, Writer *writer)
{
    enum { EMAIL = 1, DNS = 2, DIRECTORY = 4, URI = 6, IP_ADDRESS = 7, REGISTERED_ID = 8 };
    DerElement name = der_next(names);
    Cursor inner = cursor_over(name.content);
    size_t start = writer->length;

    switch (name.tag & DER_NUMBER_MASK) {
    case DNS:
    case URI:
        write_bytes(writer, name.content);
        return written_since(writer, start);
    case IP_ADDRESS:
        write_byte_list(writer, name.content);
        return written_since(writer, start);
    case EMAIL:
        write_bytes(writer, BYTES("RFC822Name("));
        write_bytes(writer, name.content);
        break;
    case DIRECTORY:
        write_bytes(writer, BYTES("DirectoryName("));
        certificate_write_name(der_take(&inner, DER_SEQUENCE), writer);
        break;
    case REGISTERED_ID:
        write_bytes(writer, BYTES("RegisteredID("));
        write_oid(writer, name.content);
        break;
    default:
        write_bytes(writer, BYTES("OtherName("));
        write_oid(writer, der_take(&inner, DER_OID));
        write_bytes(writer, BYTES(", [...]"));
        break;
    }
    write_byte(writer, ')');
    return written_since(writer, start);
}
