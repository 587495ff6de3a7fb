#include "node/app/dns/message.h"

enum { LONGEST_LABEL = 63, POINTER = 0xc0, MAX_NAME_STEPS = 256 };

DnsHeader dns_header(Bytes message)
{
    Cursor cursor = cursor_over(message);
    DnsHeader header;
    header.id = (uint16_t)cursor_be(&cursor, 2);
    header.flags = (uint16_t)cursor_be(&cursor, 2);
    for (DnsSection section = 0; section < DNS_SECTION_COUNT; section++)
        header.counts[section] = (uint16_t)cursor_be(&cursor, 2);
    return header;
}

DnsReader dns_reader(Bytes message)
{
    DnsReader reader = { .message = message, .cursor = cursor_over(message) };
    cursor_take(&reader.cursor, DNS_HEADER_SIZE);
    return reader;
}

static void spoil(DnsReader *reader)
{
    cursor_take(&reader->cursor, SIZE_MAX);
}

/* Returns the name's new length, which counts what was cut too. */
static size_t append_label(Writer *writer, size_t length, Bytes label)
{
    if (length > 0 && length++ < DNS_NAME_LIMIT)
        write_byte(writer, '.');
    if (length < DNS_NAME_LIMIT)
        write_bytes(writer, bytes_head(label, DNS_NAME_LIMIT - length));
    return length + label.length;
}

/* RFC 1035, section 4.1.4. */
Bytes dns_read_name(DnsReader *reader, Writer *writer)
{
    size_t start = writer->length, length = 0;
    Cursor labels = reader->cursor;
    bool jumped = false;
    unsigned flaws = 0;

    for (unsigned steps = 1; !flaws; steps++) {
        const uint8_t *place = labels.at;
        uint8_t first = cursor_u8(&labels);
        if (first == 0)
            break;
        if (first < POINTER) {
            length =
                append_label(writer, length, cursor_take(&labels, first <= LONGEST_LABEL ? first : SIZE_MAX));
        } else {
            size_t offset = (size_t)(first - POINTER) << 8 | cursor_u8(&labels);
            if (labels.overrun)
                break;
            if (!jumped)
                reader->cursor = labels;
            jumped = true;
            labels = cursor_over(bytes_after(reader->message, offset));
            flaws |= labels.at == place ? DNS_FLAW_LOOP : 0;
        }
        flaws |= steps == MAX_NAME_STEPS ? DNS_FLAW_TOO_MANY_LABELS : 0;
    }
    if (!jumped)
        reader->cursor = labels;
    if (labels.overrun || (flaws && (!jumped || length == 0)))
        spoil(reader);
    reader->flaws |= flaws | (flaws || length > DNS_NAME_LIMIT ? DNS_FLAW_NAME_CUT : 0);
    return written_since(writer, start);
}

DnsRecord dns_read_record(DnsReader *reader, DnsSection section, Writer *writer)
{
    DnsRecord record = { .name = dns_read_name(reader, writer), .data.message = reader->message };
    record.type = (uint16_t)cursor_be(&reader->cursor, 2);
    cursor_take(&reader->cursor, 2); /* the class */
    if (section != DNS_QUERIES) {
        record.ttl = (uint32_t)cursor_be(&reader->cursor, 4);
        record.data.cursor = cursor_over(cursor_counted(&reader->cursor, 2));
    }
    return record;
}

Bytes dns_read_target(DnsRecord *record, Writer *writer)
{
    switch (record->type) {
    case DNS_MX:
        cursor_take(&record->data.cursor, 2);
        G_GNUC_FALLTHROUGH;
    case DNS_NS:
    case DNS_CNAME:
    case DNS_SOA:
    case DNS_PTR:
        return dns_read_name(&record->data, writer);
    default:
        return (Bytes){ 0 };
    }
}

static void skip_data(DnsRecord *record, Writer *nowhere)
{
    Cursor *cursor = &record->data.cursor;
    dns_read_target(record, nowhere);
    switch (record->type) {
    case DNS_SOA:
        dns_read_name(&record->data, nowhere);
        cursor_take(cursor, 5 * sizeof(uint32_t));
        break;
    case DNS_SRV:
        cursor_take(cursor, 3 * sizeof(uint16_t));
        dns_read_name(&record->data, nowhere);
        break;
    case DNS_SSHFP:
        cursor_take(cursor, 2);
        break;
    case DNS_TXT:
        while (cursor->left > 0)
            cursor_counted(cursor, 1);
        break;
    case DNS_OPT:
        while (cursor->left > 0) {
            cursor_take(cursor, 2);
            cursor_counted(cursor, 2);
        }
        break;
    default:
        break;
    }
}

static bool check_section(DnsReader *reader, DnsSection section, unsigned count)
{
    Writer nowhere = { 0 };
    for (; count > 0; count--) {
        DnsRecord record = dns_read_record(reader, section, &nowhere);
        if (record.data.cursor.left > 0)
            skip_data(&record, &nowhere);
        reader->flaws |= record.data.flaws;
        if (reader->cursor.overrun || record.data.cursor.overrun)
            return false;
    }
    return !reader->cursor.overrun;
}

bool dns_check(Bytes message, DnsHeader *header, unsigned *flaws)
{
    DnsReader reader = dns_reader(message);
    DnsSection section = DNS_QUERIES;
    while (section < DNS_SECTION_COUNT && check_section(&reader, section, header->counts[section]))
        section++;
    if (section <= DNS_ANSWERS)
        return false;
    *flaws |= reader.flaws;
    if (section < DNS_SECTION_COUNT)
        *flaws |= section == DNS_AUTHORITIES ? DNS_FLAW_AUTHORITIES : DNS_FLAW_ADDITIONALS;
    for (; section < DNS_SECTION_COUNT; section++)
        header->counts[section] = 0;
    return true;
}

bool dns_is_plausible(Bytes start, size_t size)
{
    Bytes message = bytes_head(start, size);
    DnsHeader header = dns_header(message);
    size_t records = 0;
    for (DnsSection section = 0; section < DNS_SECTION_COUNT; section++)
        records += header.counts[section];
    if (message.length < DNS_HEADER_SIZE || 2 * records > size || (records == 0 && size > DNS_HEADER_SIZE))
        return false;
    unsigned flaws = 0;
    return message.length < size || dns_check(message, &header, &flaws);
}
