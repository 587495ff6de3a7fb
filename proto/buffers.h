/*
 * The names that parsers, rules and the matcher share: application protocols and buffers.
 * Their values travel in batches, so a change of order needs a new MATCHER_VERSION.
 */
#pragma once

#include "proto/portable.h"

/* clang-format off */
#define APP_PROTOS(ROW) \
    ROW(APP_NONE, "unknown") \
    ROW(APP_FAILED, "failed") \
    ROW(APP_HTTP, "http") \
    ROW(APP_FTP, "ftp") \
    ROW(APP_FTP_DATA, "ftp-data") \
    ROW(APP_SMTP, "smtp") \
    ROW(APP_TLS, "tls") \
    ROW(APP_SSH, "ssh") \
    ROW(APP_IMAP, "imap") \
    ROW(APP_SMB, "smb") \
    ROW(APP_DCERPC, "dcerpc") \
    ROW(APP_DNS, "dns") \
    ROW(APP_MODBUS, "modbus") \
    ROW(APP_ENIP, "enip") \
    ROW(APP_DNP3, "dnp3") \
    ROW(APP_NFS, "nfs") \
    ROW(APP_NTP, "ntp") \
    ROW(APP_TFTP, "tftp") \
    ROW(APP_IKE, "ike") \
    ROW(APP_KRB5, "krb5") \
    ROW(APP_QUIC, "quic") \
    ROW(APP_DHCP, "dhcp") \
    ROW(APP_SNMP, "snmp") \
    ROW(APP_SIP, "sip") \
    ROW(APP_RFB, "rfb") \
    ROW(APP_MQTT, "mqtt") \
    ROW(APP_PGSQL, "pgsql") \
    ROW(APP_TELNET, "telnet") \
    ROW(APP_WEBSOCKET, "websocket") \
    ROW(APP_LDAP, "ldap") \
    ROW(APP_DOH2, "doh2") \
    ROW(APP_RDP, "rdp") \
    ROW(APP_HTTP2, "http2") \
    ROW(APP_BITTORRENT_DHT, "bittorrent-dht") \
    ROW(APP_POP3, "pop3") \
    ROW(APP_MDNS, "mdns")

/* A buffer that holds a number has eight bytes, little-endian. Some buffers have several spans in a unit. */
#define BUFFERS(ROW) \
    ROW(BUF_SEGMENT, "segment") /* the payload of a TCP packet that will also be in a stream window */ \
    ROW(BUF_PACKET, "packet") /* the payload of any other packet */ \
    ROW(BUF_STREAM, "stream") /* a window of reassembled TCP */ \
    ROW(BUF_IP_SOURCE, "ip.src") /* 4 or 16 bytes */ \
    ROW(BUF_IP_DESTINATION, "ip.dst") \
    ROW(BUF_IPV4_HEADER, "ipv4.hdr") \
    ROW(BUF_IPV6_HEADER, "ipv6.hdr") \
    ROW(BUF_TCP_HEADER, "tcp.hdr") \
    ROW(BUF_UDP_HEADER, "udp.hdr") \
    ROW(BUF_ICMPV4_HEADER, "icmpv4.hdr") \
    ROW(BUF_ICMPV6_HEADER, "icmpv6.hdr") \
    ROW(BUF_APP_EVENT, "app-layer-event") /* numbers: each an Event. From here on, a transaction's buffers */ \
    ROW(BUF_FILE_DATA, "file.data") /* a window of a file or response body */ \
    ROW(BUF_FILE_HEAD, "file.magic") /* a file's first bytes, for libmagic */ \
    ROW(BUF_FILE_NAME, "file.name") \
    ROW(BUF_FILE_SIZE, "filesize") /* number: the size so far; SPAN_UNFINISHED until the file ends */ \
    ROW(BUF_HTTP_METHOD, "http.method") \
    ROW(BUF_HTTP_URI, "http.uri") \
    ROW(BUF_HTTP_URI_RAW, "http.uri.raw") \
    ROW(BUF_HTTP_PROTOCOL, "http.protocol") \
    ROW(BUF_HTTP_REQUEST_LINE, "http.request_line") \
    ROW(BUF_HTTP_RESPONSE_LINE, "http.response_line") \
    ROW(BUF_HTTP_STAT_CODE, "http.stat_code") \
    ROW(BUF_HTTP_STAT_MSG, "http.stat_msg") \
    ROW(BUF_HTTP_START, "http.start") \
    ROW(BUF_HTTP_HEADER, "http.header") \
    ROW(BUF_HTTP_HEADER_RAW, "http.header.raw") \
    ROW(BUF_HTTP_HEADER_NAMES, "http.header_names") \
    ROW(BUF_HTTP_REQUEST_HEADER, "http.request_header") \
    ROW(BUF_HTTP_RESPONSE_HEADER, "http.response_header") \
    ROW(BUF_HTTP_HOST, "http.host") \
    ROW(BUF_HTTP_HOST_RAW, "http.host.raw") \
    ROW(BUF_HTTP_USER_AGENT, "http.user_agent") \
    ROW(BUF_HTTP_COOKIE, "http.cookie") \
    ROW(BUF_HTTP_REFERER, "http.referer") \
    ROW(BUF_HTTP_ACCEPT, "http.accept") \
    ROW(BUF_HTTP_ACCEPT_ENC, "http.accept_enc") \
    ROW(BUF_HTTP_ACCEPT_LANG, "http.accept_lang") \
    ROW(BUF_HTTP_CONNECTION, "http.connection") \
    ROW(BUF_HTTP_CONTENT_TYPE, "http.content_type") \
    ROW(BUF_HTTP_CONTENT_LEN, "http.content_len") \
    ROW(BUF_HTTP_LOCATION, "http.location") \
    ROW(BUF_HTTP_SERVER, "http.server") \
    ROW(BUF_HTTP_REQUEST_BODY, "http.request_body") /* a window */ \
    ROW(BUF_DNS_QUERY, "dns.query") \
    ROW(BUF_DNS_QUERIES_RRNAME, "dns.queries.rrname") \
    ROW(BUF_DNS_ANSWERS_RRNAME, "dns.answers.rrname") \
    ROW(BUF_DNS_AUTHORITIES_RRNAME, "dns.authorities.rrname") \
    ROW(BUF_DNS_ADDITIONALS_RRNAME, "dns.additionals.rrname") \
    ROW(BUF_DNS_RESPONSE_RRNAME, "dns.response.rrname") \
    ROW(BUF_DNS_OPCODE, "dns.opcode") /* number */ \
    ROW(BUF_DNS_RCODE, "dns.rcode") /* number */ \
    ROW(BUF_DNS_RRTYPE, "dns.rrtype") /* numbers */ \
    ROW(BUF_TLS_SNI, "tls.sni") \
    ROW(BUF_TLS_ALPN, "tls.alpn") \
    ROW(BUF_TLS_CERTS, "tls.certs") \
    ROW(BUF_TLS_CERT_SUBJECT, "tls.cert_subject") \
    ROW(BUF_TLS_CERT_ISSUER, "tls.cert_issuer") \
    ROW(BUF_TLS_CERT_SERIAL, "tls.cert_serial") \
    ROW(BUF_TLS_CERT_FINGERPRINT, "tls.cert_fingerprint") \
    ROW(BUF_TLS_SUBJECTALTNAME, "tls.subjectaltname") \
    ROW(BUF_TLS_RANDOM, "tls.random") \
    ROW(BUF_TLS_RANDOM_TIME, "tls.random_time") \
    ROW(BUF_TLS_RANDOM_BYTES, "tls.random_bytes") \
    ROW(BUF_TLS_CERT_CHAIN_LEN, "tls.cert_chain_len") /* number */ \
    ROW(BUF_TLS_CERT_NOT_BEFORE, "tls_cert_notbefore") /* number: seconds since 1970 */ \
    ROW(BUF_TLS_CERT_NOT_AFTER, "tls_cert_notafter") /* number: seconds since 1970 */ \
    ROW(BUF_TLS_CERT_VALID, "tls_cert_valid") /* number: 0 if it has expired at the packet's time, else 1 */ \
    ROW(BUF_TLS_VERSION, "tls.version") /* number: as on the wire, such as 0x0303 */ \
    ROW(BUF_TLS_STATE, "ssl_state") /* number: TLS_STATE_* bits */ \
    ROW(BUF_JA3_HASH, "ja3.hash") \
    ROW(BUF_JA3_STRING, "ja3.string") \
    ROW(BUF_JA3S_HASH, "ja3s.hash") \
    ROW(BUF_JA3S_STRING, "ja3s.string") \
    ROW(BUF_JA4_HASH, "ja4.hash") \
    ROW(BUF_SSH_PROTO, "ssh.proto") \
    ROW(BUF_SSH_SOFTWARE, "ssh.software") \
    ROW(BUF_SSH_HASSH, "ssh.hassh") \
    ROW(BUF_SSH_HASSH_STRING, "ssh.hassh.string") \
    ROW(BUF_SSH_HASSH_SERVER, "ssh.hassh.server") \
    ROW(BUF_SSH_HASSH_SERVER_STRING, "ssh.hassh.server.string") \
    ROW(BUF_SMTP_HELO, "smtp.helo") \
    ROW(BUF_SMTP_MAIL_FROM, "smtp.mail_from") \
    ROW(BUF_SMTP_RCPT_TO, "smtp.rcpt_to") \
    ROW(BUF_FTP_COMMAND, "ftp.command") \
    ROW(BUF_FTP_COMMAND_DATA, "ftp.command_data") \
    ROW(BUF_FTP_REPLY, "ftp.reply") \
    ROW(BUF_FTP_BOUNCE, "ftpbounce") /* number: 1 if a PORT command names another host than the client */ \
    ROW(BUF_FTP_DATA_COMMAND, "ftpdata_command") /* "stor" or "retr" */
/* clang-format on */

#define AS_ENUMERATOR(id, name) id,
typedef enum { APP_PROTOS(AS_ENUMERATOR) APP_PROTO_COUNT } AppProto;
typedef enum { BUFFERS(AS_ENUMERATOR) BUFFER_COUNT } Buffer;
#undef AS_ENUMERATOR

enum {
    TLS_STATE_CLIENT_HELLO = 1 << 0,
    TLS_STATE_SERVER_HELLO = 1 << 1,
    TLS_STATE_CLIENT_KEYX = 1 << 2,
    TLS_STATE_SERVER_KEYX = 1 << 3,
    TLS_STATE_UNKNOWN = 1 << 4,
};

typedef enum { TO_SERVER, TO_CLIENT } Direction;

PORTABLE Direction direction_opposite(Direction direction)
{
    return direction == TO_SERVER ? TO_CLIENT : TO_SERVER;
}

typedef struct {
    uint64_t bits[2];
} BufferSet;

static_assert(BUFFER_COUNT <= 128, "a BufferSet has a bit for each buffer");
static_assert(APP_PROTO_COUNT <= 64, "a set of protocols fits 64 bits");

PORTABLE void buffer_set_add(BufferSet *set, Buffer buffer)
{
    set->bits[buffer / 64] |= UINT64_C(1) << buffer % 64;
}

PORTABLE bool buffer_set_has(const BufferSet *set, Buffer buffer)
{
    return set->bits[buffer / 64] >> buffer % 64 & 1;
}

PORTABLE bool buffer_set_is_empty(const BufferSet *set)
{
    return (set->bits[0] | set->bits[1]) == 0;
}

PORTABLE bool buffer_set_covers(const BufferSet *set, const BufferSet *part)
{
    return ((part->bits[0] & ~set->bits[0]) | (part->bits[1] & ~set->bits[1])) == 0;
}

PORTABLE bool buffer_sets_meet(const BufferSet *a, const BufferSet *b)
{
    return ((a->bits[0] & b->bits[0]) | (a->bits[1] & b->bits[1])) != 0;
}

/* Suricata's names. */
const char *app_proto_name(AppProto proto);
const char *buffer_name(Buffer buffer);
