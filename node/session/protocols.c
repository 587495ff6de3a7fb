#include "node/session/protocols.h"

#include "node/app/dns/dns.h"
#include "node/app/ftp/data.h"
#include "node/app/ftp/ftp.h"
#include "node/app/http/http.h"
#include "node/app/http2/http2.h"
#include "node/app/smtp/smtp.h"
#include "node/app/ssh.h"
#include "node/app/tls/tls.h"

/* clang-format off */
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

const Parser *protocol_parser(AppProto proto)
{
    static const Parser *const parsers[APP_PROTO_COUNT] = {
        [APP_DNS] = &dns_parser,   [APP_FTP] = &ftp_parser,     [APP_FTP_DATA] = &ftp_data_parser,
        [APP_HTTP] = &http_parser, [APP_HTTP2] = &http2_parser, [APP_SMTP] = &smtp_parser,
        [APP_SSH] = &ssh_parser,   [APP_TLS] = &tls_parser,
    };
    return parsers[proto];
}

AppProto protocol_expected(AppContext *context, const Endpoints *ends)
{
    return ftp_data_is_announced(context, ends) ? APP_FTP_DATA : APP_NONE;
}
