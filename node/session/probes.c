#include "node/session/probes.h"

#include "node/app/dns/message.h"
#include "node/parse/der.h"
#include "node/parse/pieces.h"

static Verdict verdict(bool yes)
{
    return yes ? VERDICT_YES : VERDICT_NO;
}

static Verdict verdict_sent(const Opening *opening, Direction direction)
{
    return direction == opening->direction ? VERDICT_YES : VERDICT_REVERSED;
}

static bool over_tcp(const Opening *opening)
{
    return opening->ends->ip_proto == IPPROTO_TCP;
}

/* 0 past the end. */
static uint8_t byte_at(const Opening *opening, size_t index)
{
    return index < opening->bytes.length ? opening->bytes.at[index] : 0;
}

Verdict probe_anything(const Opening *opening)
{
    return verdict(opening->bytes.length > 0);
}

/* C706, section 14.1: byte order and character set, then the format of floats. */
static bool is_data_representation(const Opening *opening)
{
    return (byte_at(opening, 4) & 0xee) == 0 && byte_at(opening, 5) <= 3;
}

Verdict probe_dcerpc_tcp(const Opening *opening)
{
    enum { HEADER_SIZE = 16, REQUEST = 0, BIND = 11 };
    if (opening->bytes.length < HEADER_SIZE || byte_at(opening, 0) != 5 || byte_at(opening, 1) != 0 ||
        !is_data_representation(opening))
        return VERDICT_NO;
    uint8_t type = byte_at(opening, 2);
    return verdict_sent(opening, type == REQUEST || type == BIND ? TO_SERVER : TO_CLIENT);
}

Verdict probe_dcerpc_udp(const Opening *opening)
{
    Cursor header = cursor_over(bytes_after(opening->bytes, 74));
    size_t length = byte_at(opening, 4) & 0x10 ? cursor_le(&header, 2) : cursor_be(&header, 2);
    uint64_t fragment = cursor_be(&header, 2);
    cursor_take(&header, 2 + length);
    return verdict(!header.overrun && fragment == 0 && byte_at(opening, 3) <= 3 &&
                   is_data_representation(opening));
}

/* RFC 2131, section 2: the fixed fields and the magic cookie. */
Verdict probe_dhcp(const Opening *opening)
{
    return verdict(opening->bytes.length >= 240);
}

Verdict probe_dns(const Opening *opening)
{
    Cursor cursor = cursor_over(opening->bytes);
    size_t size = over_tcp(opening) ? cursor_be(&cursor, 2) : cursor.left;
    DnsHeader header = dns_header(cursor_rest(&cursor));
    bool response = header.flags & DNS_RESPONSE;
    if ((!response && header.counts[DNS_QUERIES] == 0 && size > DNS_HEADER_SIZE) ||
        !dns_is_plausible(cursor_rest(&cursor), size))
        return VERDICT_NO;
    return verdict_sent(opening, response ? TO_CLIENT : TO_SERVER);
}

Verdict probe_mdns(const Opening *opening)
{
    return verdict(dns_is_plausible(opening->bytes, opening->bytes.length));
}

static bool is_greeting(const Opening *opening)
{
    return opening->direction == TO_CLIENT && text_reply_code(opening->bytes) == 220 &&
           (byte_at(opening, 3) == ' ' || byte_at(opening, 3) == '-') &&
           memchr(opening->bytes.at, '\n', opening->bytes.length);
}

Verdict probe_ftp_greeting(const Opening *opening)
{
    return verdict(is_greeting(opening) &&
                   (opening->other_side == APP_NONE || opening->other_side == APP_FAILED ||
                    opening->other_side == APP_FTP));
}

/* SMTP has this command too. */
Verdict probe_ftp_quit(const Opening *opening)
{
    return verdict(opening->other_side == APP_FTP);
}

/* POP3 has this command too. */
Verdict probe_ftp_user(const Opening *opening)
{
    return verdict(opening->other_side != APP_POP3);
}

/* RFC 5321, section 4.2: a greeting starts with the server's domain. */
Verdict probe_smtp_greeting(const Opening *opening)
{
    if (!is_greeting(opening))
        return VERDICT_NO;
    size_t end = 4;
    while (g_ascii_isalnum(byte_at(opening, end)) || byte_at(opening, end) == '-')
        end++;
    return verdict(opening->other_side == APP_SMTP ||
                   (g_ascii_isalpha(byte_at(opening, 4)) && byte_at(opening, end) == '.' &&
                    g_ascii_isalpha(byte_at(opening, end + 1))));
}

/* RFC 9113, section 3.4: the server's preface is a SETTINGS frame on stream 0. */
Verdict probe_http2_settings(const Opening *opening)
{
    enum { SETTINGS = 4 };
    return verdict(opening->direction == TO_CLIENT && byte_at(opening, 3) == SETTINGS &&
                   bytes_start_with(bytes_after(opening->bytes, 5), BYTES("\0\0\0\0")));
}

/* RFC 7296, section 3.1. */
Verdict probe_ike(const Opening *opening)
{
    enum { IKE_SA_INIT = 34, INFORMATIONAL = 37 };
    Cursor header = cursor_over(bytes_after(opening->bytes, 17));
    uint8_t version = cursor_u8(&header), exchange = cursor_u8(&header);
    cursor_take(&header, 5);
    size_t size = cursor_be(&header, 4);
    if (header.overrun)
        return VERDICT_NO;
    return verdict(version >> 4 == 1 || (version == 0x20 && exchange >= IKE_SA_INIT &&
                                         exchange <= INFORMATIONAL && size == opening->bytes.length));
}

/* RFC 4120, section 5.4: an application tag around a sequence whose first field is the version, 5. */
Verdict probe_kerberos(const Opening *opening)
{
    enum { LONGEST_RECORD = 16384 };
    Cursor cursor = cursor_over(opening->bytes);
    if (over_tcp(opening) && cursor_be(&cursor, 4) > LONGEST_RECORD)
        return VERDICT_NO;
    uint8_t tag = cursor_u8(&cursor);
    der_length(&cursor);
    if ((tag & DER_CLASS_MASK) != DER_APPLICATION || cursor_u8(&cursor) != DER_SEQUENCE)
        return VERDICT_NO;
    der_length(&cursor);
    cursor_take(&cursor, 2);
    return verdict(bytes_start_with(cursor_rest(&cursor), BYTES("\x02\x01\x05")));
}

/* RFC 4511, section 4.1.1: a message id and an operation. */
Verdict probe_ldap(const Opening *opening)
{
    Cursor cursor = cursor_over(opening->bytes), message = der_enter(&cursor, DER_SEQUENCE);
    der_take(&message, DER_INTEGER);
    return verdict((der_next(&message).tag & DER_CLASS_MASK) == DER_APPLICATION && !message.overrun);
}

/* A packet type, and a quality of service that exists. */
Verdict probe_mqtt(const Opening *opening)
{
    uint8_t first = byte_at(opening, 0);
    return verdict(first >> 4 != 0 && (first & 0x06) != 0x06);
}

/* RFC 5531, section 9. */
Verdict probe_nfs(const Opening *opening)
{
    enum { CALL = 0, REPLY = 1, RPC_VERSION = 2, NFS_PROGRAM = 100003, NFS_ACL_PROGRAM = 100227 };
    Cursor cursor = cursor_over(bytes_after(opening->bytes, over_tcp(opening) ? 8 : 4));
    uint64_t type = cursor_be(&cursor, 4), second = cursor_be(&cursor, 4);
    uint64_t program = cursor_be(&cursor, 4), version = cursor_be(&cursor, 4);
    if (cursor.overrun)
        return VERDICT_NO;
    if (opening->direction == TO_CLIENT)
        return verdict(type == REPLY && second == 0);
    uint64_t oldest = over_tcp(opening) ? 3 : 2;
    return verdict(type == CALL && second == RPC_VERSION &&
                   (program == NFS_PROGRAM || program == NFS_ACL_PROGRAM) &&
                   (version == oldest || version == oldest + 1));
}

/* RFC 5905, section 7.3. */
Verdict probe_ntp(const Opening *opening)
{
    unsigned version = byte_at(opening, 0) >> 3 & 7;
    return verdict(opening->bytes.length >= 48 && (version == 3 || version == 4));
}

/* RFC 1939, section 3: a line that starts with a keyword or a status. */
Verdict probe_pop3(const Opening *opening)
{
    size_t end = byte_at(opening, 0) == '+' || byte_at(opening, 0) == '-';
    while (g_ascii_isalnum(byte_at(opening, end)))
        end++;
    return verdict(end > 0 && (byte_at(opening, end) == ' ' || byte_at(opening, end) == '\r') &&
                   memmem(opening->bytes.at, opening->bytes.length, "\r\n", 2));
}

/* RFC 9000, section 16. */
static uint64_t quic_integer(Cursor *cursor)
{
    uint8_t first = cursor_u8(cursor);
    size_t more = (1U << (first >> 6)) - 1;
    return (uint64_t)(first & 0x3f) << 8 * more | cursor_be(cursor, more);
}

/* RFC 9000, section 17: a short header has no form to test, and a long one must fit the datagram. */
Verdict probe_quic(const Opening *opening)
{
    enum { LONG_HEADER = 0x80, VERSION_2 = 0x6b3343cf, INITIAL = 0, RETRY = 3 };
    Cursor cursor = cursor_over(opening->bytes);
    uint8_t first = cursor_u8(&cursor);
    if (!(first & LONG_HEADER))
        return VERDICT_YES;
    uint64_t version = cursor_be(&cursor, 4);
    if (version >> 8 == ('Q' << 16 | '0' << 8 | '4')) /* Google's Q04x has other fields */
        return VERDICT_YES;
    cursor_counted(&cursor, 1);
    cursor_counted(&cursor, 1);
    unsigned type = ((first >> 4) - (version == VERSION_2)) & 3;
    if (version != 0 && type == INITIAL)
        cursor_take(&cursor, quic_integer(&cursor));
    if (version != 0 && type != RETRY)
        cursor_take(&cursor, quic_integer(&cursor));
    return verdict(!cursor.overrun);
}

/* RFC 1006, section 6: the version of TPKT. */
Verdict probe_rdp(const Opening *opening)
{
    return verdict(byte_at(opening, 0) == 3);
}

/* RFC 3261, section 7.1: the scheme of what follows the method. */
Verdict probe_sip_uri(const Opening *opening)
{
    Bytes uri = opening->bytes;
    text_split(&uri, ' ');
    return verdict(text_starts_with(uri, BYTES("sip:")) || text_starts_with(uri, BYTES("sips:")) ||
                   text_starts_with(uri, BYTES("tel:")));
}

static bool starts_with_smb_header(Bytes bytes)
{
    return bytes.length >= 4 && bytes.at[0] >= 0xfd && bytes_start_with(bytes_after(bytes, 1), BYTES("SMB"));
}

static Direction smb_direction(Bytes header)
{
    bool version_1 = header.at[0] == 0xff;
    Cursor flags = cursor_over(bytes_after(header, version_1 ? 9 : 16));
    return cursor_u8(&flags) & (version_1 ? 0x80 : 0x01) ? TO_CLIENT : TO_SERVER;
}

/* RFC 1002, section 4.3: a session message, perhaps after a packet that sets the session up. */
Verdict probe_smb(const Opening *opening)
{
    enum { SESSION_MESSAGE = 0, FIRST_CONTROL = 0x81, LAST_CONTROL = 0x85, ENCRYPTED = 0xfd };
    Cursor cursor = cursor_over(opening->bytes);
    uint8_t type = cursor_u8(&cursor);
    size_t size = cursor_be(&cursor, 3);
    if (type != SESSION_MESSAGE && (type < FIRST_CONTROL || type > LAST_CONTROL))
        return VERDICT_NO;
    Bytes body = cursor_rest(&cursor);
    if (starts_with_smb_header(body))
        return body.at[0] == ENCRYPTED ? VERDICT_YES : verdict_sent(opening, smb_direction(body));
    return verdict(type != SESSION_MESSAGE && starts_with_smb_header(bytes_after(body, size + 4)));
}

/* RFC 1157, section 4, and RFC 3412, section 6: the version, then two elements, or in version 3 three. */
Verdict probe_snmp(const Opening *opening)
{
    Cursor cursor = cursor_over(opening->bytes), message = der_enter(&cursor, DER_SEQUENCE);
    Cursor integer = der_enter(&message, DER_INTEGER);
    uint64_t version = cursor_be(&integer, MIN(integer.left, 8));
    unsigned elements = 0;
    for (; message.left > 0; elements++)
        der_next(&message);
    return verdict(!message.overrun && (version == 3 ? elements == 3 : version <= 1 && elements == 2));
}

/* RFC 6101, appendix E.1. */
Verdict probe_sslv2_hello(const Opening *opening)
{
    return verdict(opening->direction == TO_SERVER && byte_at(opening, 0) & 0x80 && byte_at(opening, 2) == 1);
}

/* RFC 1350, section 5: the high byte of the opcode. */
Verdict probe_tftp(const Opening *opening)
{
    return verdict(opening->bytes.length >= 4 && byte_at(opening, 0) == 0);
}
