#include "node/session/protocols.h"

#include "node/app/ftp/data.h"

/* clang-format off */
#define PARSED_PROTOCOLS(ROW) \
    ROW(DNS, dns_parser, 0) \
    ROW(FTP, ftp_parser, 0) \
    ROW(FTP_DATA, ftp_data_parser, TRAIT_FILES) \
    ROW(HTTP, http_parser, TRAIT_FILES) \
    ROW(HTTP2, http2_parser, TRAIT_FILES | TRAIT_ANNOUNCED | TRAIT_SHORT_MESSAGES) \
    ROW(SMTP, smtp_parser, TRAIT_FILES) \
    ROW(SSH, ssh_parser, TRAIT_FLUSH_AT_ENCRYPTION) \
    ROW(TLS, tls_parser, TRAIT_CLIENT_FIRST)

#define AS_DECLARATION(id, parser, traits) extern const Parser parser;
#define AS_PROTOCOL(id, parser, traits) [APP_##id] = { &(parser), TRAIT_BUFFERS | (traits) },
PARSED_PROTOCOLS(AS_DECLARATION)

static const BlindSpot doh_bodies = { BUF_FILE_DATA, BUF_HTTP_REQUEST_BODY, COUNT_DOH_FLOWS };
static const BlindSpot quic_hellos = { BUF_JA3_HASH, BUF_JA4_HASH, COUNT_QUIC_UNSUPPORTED };
static const BlindSpot shared_files = { BUF_FILE_DATA, BUF_FILE_SIZE, COUNT_SHARE_UNSUPPORTED };

/* A protocol with no row is recognised, and no more. */
const Protocol protocol_table[APP_PROTO_COUNT] = {
    PARSED_PROTOCOLS(AS_PROTOCOL)
    [APP_DCERPC] = { .traits = TRAIT_CLIENT_FIRST | TRAIT_SHORT_MESSAGES },
    [APP_DHCP] = { .traits = TRAIT_COUNT_DATAGRAMS },
    [APP_DNP3] = { .traits = TRAIT_UNRECOGNISED },
    [APP_DOH2] = { .traits = TRAIT_BUFFERS | TRAIT_FILES | TRAIT_SHORT_MESSAGES, .blind_spot = &doh_bodies },
    [APP_ENIP] = { .traits = TRAIT_UNRECOGNISED },
    [APP_KRB5] = { .traits = TRAIT_SHORT_MESSAGES },
    [APP_LDAP] = { .traits = TRAIT_SHORT_MESSAGES },
    [APP_MDNS] = { .traits = TRAIT_COUNT_DATAGRAMS },
    [APP_MODBUS] = { .traits = TRAIT_UNRECOGNISED | TRAIT_ANY_DEPTH | TRAIT_SHORT_MESSAGES },
    [APP_MQTT] = { .traits = TRAIT_SHORT_MESSAGES },
    [APP_NFS] = { .traits = TRAIT_FILES, .blind_spot = &shared_files },
    [APP_NTP] = { .traits = TRAIT_COUNT_DATAGRAMS },
    [APP_PGSQL] = { .traits = TRAIT_UNRECOGNISED },
    [APP_POP3] = { .traits = TRAIT_SHORT_MESSAGES },
    [APP_QUIC] = { .blind_spot = &quic_hellos },
    [APP_RFB] = { .traits = TRAIT_SHORT_MESSAGES },
    [APP_SIP] = { .traits = TRAIT_SHORT_MESSAGES | TRAIT_COUNT_DATAGRAMS },
    [APP_SMB] = { .traits = TRAIT_FILES | TRAIT_ANY_DEPTH, .blind_spot = &shared_files },
    [APP_SNMP] = { .traits = TRAIT_COUNT_DATAGRAMS },
    [APP_WEBSOCKET] = { .traits = TRAIT_ANNOUNCED | TRAIT_SHORT_MESSAGES },
};

#define PORTS(...) { sizeof((uint16_t[]){ __VA_ARGS__ }) / sizeof(uint16_t), { __VA_ARGS__ } }

const AppSettings app_defaults = {
    .modes = {
        [APP_HTTP] = PROTOCOL_PARSED, [APP_DNS] = PROTOCOL_PARSED, [APP_TLS] = PROTOCOL_PARSED,
        [APP_SSH] = PROTOCOL_PARSED, [APP_SMTP] = PROTOCOL_PARSED, [APP_FTP] = PROTOCOL_PARSED,
        [APP_FTP_DATA] = PROTOCOL_PARSED, [APP_SMB] = PROTOCOL_PARSED, [APP_DCERPC] = PROTOCOL_PARSED,
        [APP_NFS] = PROTOCOL_PARSED, [APP_NTP] = PROTOCOL_PARSED, [APP_TFTP] = PROTOCOL_PARSED,
        [APP_IKE] = PROTOCOL_PARSED, [APP_KRB5] = PROTOCOL_PARSED, [APP_QUIC] = PROTOCOL_PARSED,
        [APP_DHCP] = PROTOCOL_PARSED, [APP_SNMP] = PROTOCOL_PARSED, [APP_SIP] = PROTOCOL_PARSED,
        [APP_RFB] = PROTOCOL_PARSED, [APP_MQTT] = PROTOCOL_PARSED, [APP_TELNET] = PROTOCOL_PARSED,
        [APP_WEBSOCKET] = PROTOCOL_PARSED, [APP_LDAP] = PROTOCOL_PARSED, [APP_DOH2] = PROTOCOL_PARSED,
        [APP_RDP] = PROTOCOL_PARSED, [APP_HTTP2] = PROTOCOL_PARSED, [APP_BITTORRENT_DHT] = PROTOCOL_PARSED,
        [APP_POP3] = PROTOCOL_PARSED, [APP_MDNS] = PROTOCOL_PARSED, [APP_IMAP] = PROTOCOL_DETECTED,
    },
    .ports = {
        [APP_DHCP] = PORTS(67, 68),
        [APP_DNS] = PORTS(53),
        [APP_FTP] = PORTS(21),
        [APP_IKE] = PORTS(500),
        [APP_KRB5] = PORTS(88),
        [APP_LDAP] = PORTS(389, 3268),
        [APP_MDNS] = PORTS(5353),
        [APP_MQTT] = PORTS(1883),
        [APP_NFS] = PORTS(2049),
        [APP_NTP] = PORTS(123),
        [APP_POP3] = PORTS(110),
        [APP_QUIC] = PORTS(443, 80),
        [APP_RDP] = PORTS(3389),
        [APP_SMB] = PORTS(139, 445),
        [APP_SMTP] = PORTS(25, 465),
        [APP_SNMP] = PORTS(161, 162),
        [APP_TELNET] = PORTS(23),
        [APP_TFTP] = PORTS(69),
        [APP_TLS] = PORTS(443),
    },
    .http = {
        .request_body = { .limit = 100 << 10, .minimal_size = 32 << 10, .window = 4 << 10 },
        .response_body = { .limit = 100 << 10, .minimal_size = 40 << 10, .window = 16 << 10 },
        .http2_body = { .limit = 4 << 20, .minimal_size = 32 << 10, .window = 4 << 10 },
        .layer_limit = 2,
    },
    .smtp_files = { .limit = 100000, .minimal_size = 32 << 10, .window = 4 << 10 },
};
/* clang-format on */

uint64_t protocols_with(ProtocolTrait trait)
{
    uint64_t set = 0;
    for (AppProto proto = 0; proto < APP_PROTO_COUNT; proto++)
        set |= (uint64_t)protocol_has(proto, trait) << proto;
    return set;
}

AppProto protocol_expected(AppContext *context, const Endpoints *ends)
{
    return ftp_data_is_announced(context, ends) ? APP_FTP_DATA : APP_NONE;
}
