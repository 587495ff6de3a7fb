#include "node/app/dns/eve.h"

#include "node/base/json.h"

/* Each record repeats its name, and so does each string of a TXT record: one message could give 400 MB. */
enum { LONGEST_OBJECT = 1 << 20 };

/* clang-format off */
static const char *const type_names[] = {
    [1] = "A", "NS", "MD", "MF", "CNAME", "SOA", "MB", "MG", "MR", "NULL", "WKS", "PTR", "HINFO", "MINFO", "MX",
    "TXT", "RP", "AFSDB", "X25", "ISDN", "RT", "NSAP", "NSAPPTR", "SIG", "KEY", "PX", "GPOS", "AAAA", "LOC",
    "NXT", [33] = "SRV", "ATMA", "NAPTR", "KX", "CERT", "A6", "DNAME", [41] = "OPT", "APL", "DS", "SSHFP",
    "IPSECKEY", "RRSIG", "NSEC", "DNSKEY", "DHCID", "NSEC3", "NSEC3PARAM", "TLSA", [55] = "HIP", [59] = "CDS",
    "CDNSKEY", [65] = "HTTPS", [99] = "SPF", [249] = "TKEY", "TSIG", [254] = "MAILA", "ANY", "URI",
};

static const char *const rcode_names[] = {
    "NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED", "YXDOMAIN", "YXRRSET", "NXRRSET",
    "NOTAUTH", "NOTZONE",
};
/* clang-format on */

static const struct {
    uint16_t bit;
    const char *key;
} flag_keys[] = {
    { DNS_RESPONSE, "qr" },          { DNS_AUTHORITATIVE, "aa" },       { DNS_TRUNCATED, "tc" },
    { DNS_RECURSION_DESIRED, "rd" }, { DNS_RECURSION_AVAILABLE, "ra" }, { DNS_Z, "z" },
};

static void put_named(GString *out, const char *key, unsigned number, const char *const *names, size_t count)
{
    uint8_t digits[8];
    Writer writer = WRITER_OVER(digits);
    write_decimal(&writer, number);
    bool named = number < count && names[number];
    json_put_bytes(out, key, named ? bytes_of_text(names[number]) : written_since(&writer, 0));
}

static void put_name(GString *out, const char *key, DnsReader *reader)
{
    uint8_t name[DNS_NAME_LIMIT];
    json_put_bytes(out, key, dns_read_name(reader, &WRITER_OVER(name)));
}

static void put_hex(GString *out, const char *key, Bytes bytes, unsigned style)
{
    g_autofree uint8_t *text = g_malloc(3 * bytes.length + 1);
    Writer writer = { .at = text, .capacity = 3 * bytes.length };
    write_hex(&writer, bytes, style);
    json_put_bytes(out, key, written_since(&writer, 0));
}

static void put_address(GString *out, const char *key, Bytes data)
{
    Address address = { 0 };
    if (data.length != sizeof address.words[0] && data.length != sizeof address) {
        json_put_text(out, key, "");
        return;
    }
    memcpy(address.bytes, data.at, data.length);
    json_put_address(out, key, &address, data.length == sizeof address);
}

static void put_authority_start(GString *out, const char *key, DnsReader *data)
{
    static const char *const numbers[] = { "serial", "refresh", "retry", "expire", "minimum" };
    json_open_object(out, key);
    put_name(out, "mname", data);
    put_name(out, "rname", data);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        json_put_number(out, numbers[i], cursor_be(&data->cursor, 4));
    json_close_object(out);
}

static void put_service(GString *out, const char *key, DnsReader *data)
{
    json_open_object(out, key);
    json_put_number(out, "priority", cursor_be(&data->cursor, 2));
    json_put_number(out, "weight", cursor_be(&data->cursor, 2));
    json_put_number(out, "port", cursor_be(&data->cursor, 2));
    put_name(out, "name", data);
    json_close_object(out);
}

static void put_ssh_fingerprint(GString *out, const char *key, Cursor *data)
{
    uint8_t algorithm = cursor_u8(data), type = cursor_u8(data);
    json_open_object(out, key);
    put_hex(out, "fingerprint", cursor_rest(data), HEX_COLONS);
    json_put_number(out, "algo", algorithm);
    json_put_number(out, "type", type);
    json_close_object(out);
}

static void put_options(GString *out, const char *key, Cursor *data)
{
    json_open_array(out, key);
    while (data->left > 0) {
        json_open_object(out, NULL);
        json_put_number(out, "code", cursor_be(data, 2));
        put_hex(out, "data", cursor_counted(data, 2), HEX_LOWER);
        json_close_object(out);
    }
    json_close_array(out);
}

/* NULL for a type whose data is not shown. */
static const char *data_key(uint16_t type)
{
    static const char *const keys[] = {
        [DNS_A] = "rdata",   [DNS_AAAA] = "rdata", [DNS_NS] = "rdata",    [DNS_CNAME] = "rdata",
        [DNS_PTR] = "rdata", [DNS_MX] = "rdata",   [DNS_TXT] = "rdata",   [DNS_NULL] = "rdata",
        [DNS_SOA] = "soa",   [DNS_SRV] = "srv",    [DNS_SSHFP] = "sshfp", [DNS_OPT] = "opt",
    };
    return type < G_N_ELEMENTS(keys) ? keys[type] : NULL;
}

/* Of a TXT record it takes one string. */
static void put_data(GString *out, const char *key, DnsRecord *record)
{
    uint8_t name[DNS_NAME_LIMIT];
    Cursor *data = &record->data.cursor;
    switch (record->type) {
    case DNS_A:
    case DNS_AAAA:
        put_address(out, key, cursor_rest(data));
        break;
    case DNS_NS:
    case DNS_CNAME:
    case DNS_PTR:
    case DNS_MX:
        json_put_bytes(out, key, dns_read_target(record, &WRITER_OVER(name)));
        break;
    case DNS_TXT:
        json_put_bytes(out, key, cursor_counted(data, 1));
        break;
    case DNS_NULL:
        json_put_bytes(out, key, cursor_rest(data));
        break;
    case DNS_SOA:
        put_authority_start(out, key, &record->data);
        break;
    case DNS_SRV:
        put_service(out, key, &record->data);
        break;
    case DNS_SSHFP:
        put_ssh_fingerprint(out, key, data);
        break;
    case DNS_OPT:
        put_options(out, key, data);
        break;
    default:
        break;
    }
}

/* From here on, `end` is the length of `out` at which no further entry begins. */
static void put_record(GString *out, size_t end, DnsSection section, DnsRecord *record, bool name_cut)
{
    do {
        json_open_object(out, NULL);
        json_put_bytes(out, "rrname", record->name);
        put_named(out, "rrtype", record->type, type_names, G_N_ELEMENTS(type_names));
        if (name_cut)
            json_put_bool(out, "rrname_truncated", true);
        if (section != DNS_QUERIES) {
            json_put_number(out, "ttl", record->ttl);
            put_data(out, data_key(record->type), record);
        }
        json_close_object(out);
    } while (record->type == DNS_TXT && record->data.cursor.left > 0 && out->len < end);
}

static void put_section(GString *out, size_t end, DnsReader *reader, DnsSection section, unsigned count)
{
    static const char *const keys[] = { "queries", "answers", "authorities", "additionals" };
    bool opened = false;
    for (; count > 0 && out->len < end; count--) {
        uint8_t name[DNS_NAME_LIMIT];
        reader->flaws = 0;
        DnsRecord record = dns_read_record(reader, section, &WRITER_OVER(name));
        if (section == DNS_ADDITIONALS && record.type == DNS_OPT && record.data.cursor.left == 0)
            continue;
        if (!opened)
            json_open_array(out, keys[section]);
        opened = true;
        put_record(out, end, section, &record, reader->flaws & DNS_FLAW_NAME_CUT);
    }
    if (opened)
        json_close_array(out);
}

/* Passes over the answers, and returns a bit for each of their types that has data to show. */
static uint64_t answer_types(DnsReader *reader, unsigned count)
{
    uint64_t types = 0;
    for (; count > 0; count--) {
        uint8_t name[DNS_NAME_LIMIT];
        uint16_t type = dns_read_record(reader, DNS_ANSWERS, &WRITER_OVER(name)).type;
        if (data_key(type) && type != DNS_OPT)
            types |= UINT64_C(1) << type;
    }
    return types;
}

static void put_group(GString *out, size_t end, DnsReader reader, unsigned count, unsigned type)
{
    json_open_array(out, type_names[type]);
    for (; count > 0 && out->len < end; count--) {
        uint8_t name[DNS_NAME_LIMIT];
        DnsRecord record = dns_read_record(&reader, DNS_ANSWERS, &WRITER_OVER(name));
        for (bool more = record.type == type; more; more = type == DNS_TXT && record.data.cursor.left > 0)
            put_data(out, NULL, &record);
    }
    json_close_array(out);
}

static void put_answers(GString *out, size_t end, DnsReader *reader, unsigned count,
                        const RecordOptions *options)
{
    DnsReader start = *reader;
    if (!options || options->dns_detailed)
        put_section(out, end, reader, DNS_ANSWERS, count);
    if (!options || count == 0)
        return;
    *reader = start;
    uint64_t types = answer_types(reader, count);
    if (!options->dns_grouped)
        return;
    json_open_object(out, "grouped");
    for (; types; types &= types - 1)
        put_group(out, end, start, count, (unsigned)__builtin_ctzll(types));
    json_close_object(out);
}

bool dns_is_wanted(Bytes message, const DnsHeader *header, Direction direction, const RecordOptions *options)
{
    if (!(direction == TO_SERVER ? options->dns_requests : options->dns_responses))
        return false;
    DnsReader reader = dns_reader(message);
    for (unsigned i = 0; options->dns_types && i < header->counts[DNS_QUERIES]; i++) {
        uint8_t name[DNS_NAME_LIMIT];
        uint16_t type = dns_read_record(&reader, DNS_QUERIES, &WRITER_OVER(name)).type;
        if (type < G_N_ELEMENTS(type_names) && type_names[type] &&
            record_list_has(options->dns_types, bytes_of_text(type_names[type])))
            return true;
    }
    return !options->dns_types;
}

static void put_flags(GString *out, uint16_t flags)
{
    uint8_t digits[4];
    Writer writer = WRITER_OVER(digits);
    write_hex(&writer, (Bytes){ (const uint8_t[]){ flags >> 8, flags & 0xff }, sizeof flags }, HEX_LOWER);
    Bytes text = written_since(&writer, 0);
    while (text.length > 1 && text.at[0] == '0')
        text = bytes_after(text, 1);
    json_put_bytes(out, "flags", text);
    for (size_t i = 0; i < G_N_ELEMENTS(flag_keys); i++)
        if (flags & flag_keys[i].bit)
            json_put_bool(out, flag_keys[i].key, true);
}

void dns_put_eve(GString *out, Bytes message, const DnsHeader *header, Direction direction, uint64_t tx_id,
                 const RecordOptions *options)
{
    size_t end = out->len + LONGEST_OBJECT;
    json_open_object(out, "dns");
    json_put_number(out, "version", 3);
    json_put_text(out, "type", direction == TO_SERVER ? "request" : "response");
    json_put_number(out, "tx_id", tx_id);
    json_put_number(out, "id", header->id);
    put_flags(out, header->flags);
    json_put_number(out, "opcode", dns_opcode(header));
    put_named(out, "rcode", dns_rcode(header), rcode_names, G_N_ELEMENTS(rcode_names));

    DnsReader reader = dns_reader(message);
    for (DnsSection section = 0; section < DNS_SECTION_COUNT; section++)
        if (section == DNS_ANSWERS)
            put_answers(out, end, &reader, header->counts[section], options);
        else
            put_section(out, end, &reader, section, header->counts[section]);
    if (out->len >= end)
        json_put_bool(out, "truncated", true);
    json_close_object(out);
}
