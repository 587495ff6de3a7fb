#include "node/session/protocols.h"

#define DNS_QUERY "\x12\x34\x01\x00\0\1\0\0\0\0\0\0\1a\2bc\0\0\1\0\1"
#define DNS_ANSWER "\x12\x34\x81\x80\0\1\0\0\0\0\0\0\1a\2bc\0\0\1\0\1"
#define ZEROS "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define JUNK "zqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzqzq"
#define RAW(literal)                                    \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }

enum { TCP = IPPROTO_TCP, UDP = IPPROTO_UDP, OTHER_PORT = 7777 };

typedef struct {
    const char *name;
    uint16_t ip_proto, port;
    Direction direction;
    Bytes bytes;
    AppProto proto;
    bool reversed, midstream;
    uint8_t other_side; /* AppProto */
} Row;

/* clang-format off */
static const Row rows[] = {
    { "http/any-case-any-port", TCP, OTHER_PORT, TO_SERVER, RAW("get /"), APP_HTTP },
    { "http/method-needs-a-space", TCP, 80, TO_SERVER, RAW("GETTING" JUNK), APP_FAILED },
    { "http/may-still-come", TCP, 80, TO_SERVER, RAW("VERSION-CONTRO"), APP_NONE },
    { "http/response", TCP, 80, TO_CLIENT, RAW("HTTP/1.0 200"), APP_HTTP },
    { "http/response-from-client", TCP, 80, TO_SERVER, RAW("HTTP/1.0 " JUNK), APP_FAILED },
    { "http/response-in-midstream", TCP, OTHER_PORT, TO_SERVER, RAW("HTTP/1.0 "), APP_HTTP, true, true },
    { "http2/preface", TCP, 80, TO_SERVER, RAW("PRI * HTTP/2.0\r\n"), APP_HTTP2 },
    { "tls/record", TCP, OTHER_PORT, TO_SERVER, RAW("\x16\3\1"), APP_TLS },
    { "tls/ssl2-hello-on-its-port", TCP, 443, TO_SERVER, RAW("\x80\x2e\1\3\1"), APP_TLS },
    { "tls/ssl2-hello-elsewhere", TCP, OTHER_PORT, TO_SERVER, RAW("\x80\x2e\1\3\1" JUNK), APP_FAILED },
    { "ssh/server", TCP, OTHER_PORT, TO_CLIENT, RAW("SSH-2.0-x"), APP_SSH },
    { "greeting/smtp", TCP, 25, TO_CLIENT, RAW("220 mail.example ESMTP\r\n"), APP_SMTP },
    { "greeting/ftp", TCP, 21, TO_CLIENT, RAW("220 mail.example ESMTP\r\n"), APP_FTP },
    { "greeting/elsewhere", TCP, OTHER_PORT, TO_CLIENT, RAW("220 mail.example ESMTP\r\n"), APP_FAILED },
    { "user/ftp", TCP, OTHER_PORT, TO_SERVER, RAW("USER a\r\n"), APP_FTP },
    { "user/pop3", TCP, 110, TO_SERVER, RAW("USER a\r\n"), APP_POP3, .other_side = APP_POP3 },
    { "imap/after-a-tag", TCP, OTHER_PORT, TO_SERVER, RAW("a001 capability"), APP_IMAP },
    { "smb/any-port", TCP, OTHER_PORT, TO_SERVER, RAW("\0\0\0\x40\xfeSMB" ZEROS), APP_SMB },
    { "smb/after-netbios", TCP, 139, TO_CLIENT, RAW("\x82\0\0\0\0\0\0\x40\xffSMB" ZEROS), APP_SMB },
    { "dcerpc/bind", TCP, 135, TO_SERVER, RAW("\5\0\x0b\3\x10" ZEROS), APP_DCERPC },
    { "dcerpc/bad-representation", TCP, 135, TO_SERVER, RAW("\5\0\x0b\3\x20" ZEROS), APP_FAILED },
    { "dns/query", UDP, 53, TO_SERVER, RAW(DNS_QUERY), APP_DNS },
    { "dns/answer-first", UDP, 53, TO_SERVER, RAW(DNS_ANSWER), APP_DNS, true },
    { "dns/other-port", UDP, OTHER_PORT, TO_SERVER, RAW(DNS_QUERY), APP_FAILED },
    { "dns/junk", UDP, 53, TO_SERVER, RAW(JUNK), APP_FAILED },
    { "dns/start-over-tcp", TCP, 53, TO_SERVER, RAW("\1\0" DNS_QUERY), APP_DNS },
    { "mdns/answer-first", UDP, 5353, TO_SERVER, RAW(DNS_ANSWER), APP_MDNS },
    { "ntp/version-4", UDP, 123, TO_SERVER, RAW("\x23" ZEROS ZEROS), APP_NTP },
    { "ntp/version-2", UDP, 123, TO_SERVER, RAW("\x13" ZEROS ZEROS), APP_FAILED },
    { "snmp/version-1", UDP, 161, TO_SERVER, RAW("\x30\x08\2\1\0\4\1~\xa0\0"), APP_SNMP },
    { "krb5/request", UDP, 88, TO_SERVER, RAW("\x6a\x81\x81\x30\x7f\xa1\3\2\1\5\xa2"), APP_KRB5 },
    { "ldap/unbind", TCP, 389, TO_SERVER, RAW("\x30\5\2\1\1\x42\0"), APP_LDAP },
    { "quic/initial", UDP, 443, TO_SERVER, RAW("\xc3\0\0\0\1\1a\0\0\x40\2xy"), APP_QUIC },
    { "quic/initial-cut-short", UDP, 443, TO_SERVER, RAW("\xc3\0\0\0\1\1a\0\0\x40\3xy"), APP_FAILED },
    { "sip/options", TCP, OTHER_PORT, TO_SERVER, RAW("OPTIONS sip:a"), APP_SIP },
    { "http/options", TCP, OTHER_PORT, TO_SERVER, RAW("OPTIONS * HTTP/1.1"), APP_HTTP },
    { "sip/udp", UDP, OTHER_PORT, TO_SERVER, RAW("INVITE sip:a"), APP_SIP },
};
/* clang-format on */

static Recognition recognise(const AppSettings *settings, const Row *row)
{
    const Endpoints ends = { .source_port = 40000, .destination_port = row->port, .ip_proto = row->ip_proto };
    const Opening opening = { &ends, row->direction, row->bytes, row->other_side, APP_NONE, row->midstream };
    return protocol_recognise(settings, &opening);
}

static void test_row(const void *data)
{
    const Row *row = data;
    Recognition found = recognise(&app_defaults, row);
    g_assert_cmpstr(app_proto_name(found.proto), ==, app_proto_name(row->proto));
    g_assert_cmpint(found.reversed, ==, row->reversed);

    if (row->proto > APP_FAILED) {
        AppSettings settings = app_defaults;
        settings.modes[row->proto] = PROTOCOL_OFF;
        g_assert_cmpint(recognise(&settings, row).proto, !=, row->proto);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/recognition/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    return g_test_run();
}
