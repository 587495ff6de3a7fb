#include "node/app/tls/hello.h"

#include <stdlib.h>

#include "node/app/tls/messages.h"
#include "node/parse/digest.h"

enum {
    SERVER_NAME = 0,
    SUPPORTED_GROUPS = 10,
    EC_POINT_FORMATS = 11,
    SIGNATURE_ALGORITHMS = 13,
    ALPN = 16,
    SESSION_TICKET = 35,
    SUPPORTED_VERSIONS = 43,
};

enum { LONGEST_HOST_NAME = 255 };

/* The numbers of a list. */
typedef struct {
    Cursor cursor;
    size_t width;
    bool with_data; /* each is followed by counted bytes, as an extension's type is */
} Numbers;

static Numbers numbers_of(Bytes list, size_t width)
{
    return (Numbers){ cursor_over(list), width, false };
}

static Numbers extension_types(const TlsHello *hello)
{
    return (Numbers){ cursor_over(hello->extensions), 2, true };
}

/* Skips GREASE (RFC 8701): values that are sent only to keep peers tolerant. */
static bool next_number(Numbers *numbers, uint16_t *number)
{
    Cursor *cursor = &numbers->cursor;
    while (cursor->left >= numbers->width) {
        uint16_t value = (uint16_t)(numbers->width == 2 ? cursor_be(cursor, 2) : cursor_u8(cursor));
        if (numbers->with_data)
            cursor_counted(cursor, 2);
        if ((value & 0x0f0f) != 0x0a0a || value >> 8 != (value & 0xff)) {
            *number = value;
            return true;
        }
    }
    return false;
}

/* RFC 6066, section 3. */
static HelloFault read_server_name(TlsHello *hello, Cursor *data)
{
    cursor_take(data, 2);
    uint8_t type = cursor_u8(data);
    if (type != 0)
        return HELLO_BAD_SNI_TYPE;
    Bytes name = cursor_counted(data, 2);
    if (name.length == 0 || name.length > LONGEST_HOST_NAME)
        return HELLO_BAD_SNI_LENGTH;
    if (hello->server_name.length > 0)
        return HELLO_REPEATED_SNI;
    hello->server_name = name;
    return HELLO_SOUND;
}

static void read_versions(TlsHello *hello, Direction direction, Cursor *data)
{
    Numbers versions = numbers_of(direction == TO_SERVER ? cursor_counted(data, 1) : cursor_take(data, 2), 2);
    next_number(&versions, &hello->version);
}

static HelloFault read_extension(TlsHello *hello, Direction direction, unsigned type, Cursor data)
{
    hello->takes_tickets |= type == SESSION_TICKET;
    hello->early_data |= type == EXTENSION_EARLY_DATA;
    if (data.left == 0)
        return HELLO_SOUND;
    switch (type) {
    case SERVER_NAME:
        return read_server_name(hello, &data);
    case SUPPORTED_GROUPS:
        hello->groups = cursor_counted(&data, 2);
        break;
    case EC_POINT_FORMATS:
        hello->point_formats = cursor_counted(&data, 1);
        break;
    case SIGNATURE_ALGORITHMS:
        hello->signature_algorithms = cursor_counted(&data, 2);
        break;
    case ALPN:
        hello->protocols = cursor_counted(&data, 2);
        break;
    case SUPPORTED_VERSIONS:
        read_versions(hello, direction, &data);
        break;
    default:
        break;
    }
    return data.overrun ? HELLO_BAD_LENGTH : HELLO_SOUND;
}

static HelloFault read_extensions(TlsHello *hello, Direction direction)
{
    HelloFault fault = HELLO_SOUND;
    for (Cursor list = cursor_over(hello->extensions); list.left > 0;) {
        unsigned type = (unsigned)cursor_be(&list, 2);
        Cursor data = cursor_over(cursor_counted(&list, 2));
        HelloFault found = list.overrun ? HELLO_BAD_LENGTH : read_extension(hello, direction, type, data);
        if (found == HELLO_REPEATED_SNI)
            fault = found;
        else if (found != HELLO_SOUND)
            return found;
    }
    return fault;
}

HelloFault hello_read(TlsHello *hello, Direction direction, Bytes body)
{
    Cursor cursor = cursor_over(body);
    hello->version = hello->legacy_version = (uint16_t)cursor_be(&cursor, 2);
    hello->random = cursor_take(&cursor, RANDOM_SIZE);
    hello->session_id = cursor_counted(&cursor, 1);
    hello->ciphers = direction == TO_SERVER ? cursor_counted(&cursor, 2) : cursor_take(&cursor, 2);
    hello->compressions = cursor_take(&cursor, direction == TO_SERVER ? cursor_u8(&cursor) : 1);
    if (cursor.left >= 2)
        hello->extensions = cursor_counted(&cursor, 2);
    return cursor.overrun ? HELLO_BAD_LENGTH : read_extensions(hello, direction);
}

static void write_ja3_field(Writer *writer, Numbers numbers)
{
    write_byte(writer, ',');
    uint16_t number;
    for (bool first = true; next_number(&numbers, &number); first = false) {
        if (!first)
            write_byte(writer, '-');
        write_decimal(writer, number);
    }
}

Bytes hello_write_ja3(const TlsHello *hello, Direction direction, Writer *writer)
{
    size_t start = writer->length;
    write_decimal(writer, hello->legacy_version);
    write_ja3_field(writer, numbers_of(hello->ciphers, 2));
    write_ja3_field(writer, extension_types(hello));
    if (direction == TO_SERVER) {
        write_ja3_field(writer, numbers_of(hello->groups, 2));
        write_ja3_field(writer, numbers_of(hello->point_formats, 1));
    }
    return written_since(writer, start);
}

enum { JA4_MAX_NUMBERS = 512, JA4_DIGEST_SIZE = 6 };

typedef struct {
    size_t count;
    uint16_t of[JA4_MAX_NUMBERS];
} Ja4List;

static void ja4_collect(Ja4List *list, Numbers numbers)
{
    list->count = 0;
    while (list->count < JA4_MAX_NUMBERS && next_number(&numbers, &list->of[list->count]))
        list->count++;
}

static bool ja4_remove(Ja4List *list, uint16_t number)
{
    size_t kept = 0, count = list->count;
    for (size_t i = 0; i < count; i++)
        if (list->of[i] != number)
            list->of[kept++] = list->of[i];
    list->count = kept;
    return kept < count;
}

static int compare_numbers(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

static void ja4_write_list(Writer *writer, const Ja4List *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const uint8_t bytes[] = { list->of[i] >> 8, list->of[i] & 0xff };
        if (i > 0)
            write_byte(writer, ',');
        write_hex(writer, (Bytes){ bytes, sizeof bytes }, HEX_LOWER);
    }
}

/* The digest of a sorted list, and then of `as_sent` unless that is NULL. */
static void ja4_write_digest(Writer *writer, Ja4List *list, const Ja4List *as_sent)
{
    uint8_t bytes[2 * JA4_MAX_NUMBERS * sizeof "0000"];
    Writer text = WRITER_OVER(bytes);
    qsort(list->of, list->count, sizeof *list->of, compare_numbers);
    ja4_write_list(&text, list);
    if (as_sent) {
        write_byte(&text, '_');
        ja4_write_list(&text, as_sent);
    }
    write_byte(writer, '_');
    write_sha256_prefix(writer, written_since(&text, 0), JA4_DIGEST_SIZE);
}

static void ja4_write_count(Writer *writer, size_t count)
{
    if (count < 10)
        write_byte(writer, '0');
    write_decimal(writer, MIN(count, 99));
}

static void ja4_write_version(Writer *writer, unsigned version)
{
    static const char *const names[] = { "s3", "10", "11", "12", "13" };
    bool known = version >= SSL_3 && version <= TLS_1_3;
    write_bytes(writer, bytes_of_text(known ? names[version - SSL_3] : version == SSL_2 ? "s2" : "00"));
}

/* The first and last character of the first protocol, or of its hex if they are not letters or digits. */
static void ja4_write_protocol(Writer *writer, Bytes protocols)
{
    Cursor list = cursor_over(protocols);
    Bytes name = cursor_counted(&list, 1);
    if (name.length == 0)
        name = BYTES("0");
    uint8_t first = name.at[0], last = name.at[name.length - 1];
    if (g_ascii_isalnum(first) && g_ascii_isalnum(last)) {
        write_byte(writer, first);
        write_byte(writer, last);
    } else {
        const uint8_t digits = (first & 0xf0) | (last & 0x0f);
        write_hex(writer, (Bytes){ &digits, 1 }, HEX_LOWER);
    }
}

Bytes hello_write_ja4(const TlsHello *hello, Writer *writer)
{
    Ja4List ciphers, extensions, algorithms;
    ja4_collect(&ciphers, numbers_of(hello->ciphers, 2));
    ja4_collect(&extensions, extension_types(hello));
    ja4_collect(&algorithms, numbers_of(hello->signature_algorithms, 2));
    size_t start = writer->length, extension_count = extensions.count;
    ja4_remove(&extensions, ALPN);

    write_byte(writer, 't');
    ja4_write_version(writer, hello->version);
    write_byte(writer, ja4_remove(&extensions, SERVER_NAME) ? 'd' : 'i');
    ja4_write_count(writer, ciphers.count);
    ja4_write_count(writer, extension_count);
    ja4_write_protocol(writer, hello->protocols);
    ja4_write_digest(writer, &ciphers, NULL);
    ja4_write_digest(writer, &extensions, &algorithms);
    return written_since(writer, start);
}
