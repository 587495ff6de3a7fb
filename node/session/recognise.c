/* Recognises a protocol by a pattern on any port, and failing that by a probe on the protocol's own ports. */
#include "node/parse/pieces.h"
#include "node/session/probes.h"

enum {
    ANY_CASE = 1 << 0,
    WORD = 1 << 1, /* a space or a tab follows */
};

typedef struct {
    const char *text;
    uint8_t length;
    uint8_t proto; /* AppProto */
    uint8_t flags;
    uint8_t offset, slack; /* it starts at `offset`, or up to `slack` bytes later */
    uint8_t enough;        /* `confirm` needs so many bytes */
    Probe *confirm;        /* or NULL */
} Pattern;

#define TEXT(literal) literal, sizeof(literal) - 1
#define HTTP_METHOD(name) TEXT(name), APP_HTTP, ANY_CASE | WORD

enum { SMB_ENOUGH = 36 };

/* clang-format off */
#define SIP_METHODS \
    { TEXT("REGISTER"), APP_SIP }, { TEXT("INVITE"), APP_SIP }, { TEXT("BYE"), APP_SIP }, \
    { TEXT("CANCEL"), APP_SIP }, { TEXT("REFER"), APP_SIP }, { TEXT("PRACK"), APP_SIP }, \
    { TEXT("PUBLISH"), APP_SIP }, { TEXT("MESSAGE"), APP_SIP }

/* Other protocols have these methods too. */
#define SIP_WITH_URI(name) { TEXT(name " "), APP_SIP, .confirm = probe_sip_uri }
#define SHARED_SIP_METHODS \
    SIP_WITH_URI("OPTIONS"), SIP_WITH_URI("UPDATE"), SIP_WITH_URI("SUBSCRIBE"), SIP_WITH_URI("NOTIFY"), \
    SIP_WITH_URI("ACK"), SIP_WITH_URI("INFO")

#define FROM_EITHER_TCP_SIDE \
    { TEXT("SSH-"), APP_SSH, ANY_CASE }, \
    { TEXT("RFB "), APP_RFB, ANY_CASE }, \
    { TEXT("SMB"), APP_SMB, .offset = 5, .enough = SMB_ENOUGH, .confirm = probe_smb }, \
    { TEXT("\x05\x00"), APP_DCERPC, .confirm = probe_dcerpc_tcp }

#define TLS_RECORDS(type) \
    { TEXT(type "\x03\x03"), APP_TLS }, { TEXT(type "\x03\x01"), APP_TLS }, \
    { TEXT(type "\x03\x02"), APP_TLS }, { TEXT(type "\x03\x00"), APP_TLS }

/* The first row that matches decides, and the commonest come first. */
static const Pattern from_tcp_client[] = {
    { HTTP_METHOD("GET") }, { HTTP_METHOD("POST") },
    TLS_RECORDS("\x16"),
    SHARED_SIP_METHODS,
    { HTTP_METHOD("PUT") }, { HTTP_METHOD("HEAD") }, { HTTP_METHOD("TRACE") }, { HTTP_METHOD("OPTIONS") },
    { HTTP_METHOD("CONNECT") }, { HTTP_METHOD("DELETE") }, { HTTP_METHOD("PATCH") },
    { HTTP_METHOD("PROPFIND") }, { HTTP_METHOD("PROPPATCH") }, { HTTP_METHOD("MKCOL") },
    { HTTP_METHOD("COPY") }, { HTTP_METHOD("MOVE") }, { HTTP_METHOD("LOCK") }, { HTTP_METHOD("UNLOCK") },
    { HTTP_METHOD("CHECKOUT") }, { HTTP_METHOD("UNCHECKOUT") }, { HTTP_METHOD("CHECKIN") },
    { HTTP_METHOD("UPDATE") }, { HTTP_METHOD("LABEL") }, { HTTP_METHOD("REPORT") },
    { HTTP_METHOD("MKWORKSPACE") }, { HTTP_METHOD("MKACTIVITY") }, { HTTP_METHOD("MERGE") },
    { HTTP_METHOD("INVALID") }, { HTTP_METHOD("VERSION-CONTROL") }, { HTTP_METHOD("BASELINE-CONTROL") },
    { TEXT("PRI * HTTP/2.0\r\n"), APP_HTTP2 },
    TLS_RECORDS("\x01"),
    { TEXT("\x01\x00\x02"), APP_TLS, .offset = 2, .confirm = probe_sslv2_hello },
    { TEXT("USER "), APP_FTP, .confirm = probe_ftp_user },
    { TEXT("PASS "), APP_FTP, ANY_CASE },
    { TEXT("PORT "), APP_FTP, ANY_CASE },
    { TEXT("FEAT"), APP_FTP, ANY_CASE },
    { TEXT("QUIT"), APP_FTP, ANY_CASE, .confirm = probe_ftp_quit },
    { TEXT("QUIT"), APP_SMTP, ANY_CASE },
    { TEXT("EHLO"), APP_SMTP, ANY_CASE },
    { TEXT("HELO"), APP_SMTP, ANY_CASE },
    FROM_EITHER_TCP_SIDE,
    SIP_METHODS,
    { TEXT(" CAPABILITY"), APP_IMAP, ANY_CASE, .slack = 6 }, /* after the command's tag */
    { 0 },
};

static const Pattern from_tcp_server[] = {
    { TEXT("HTTP/1.1"), APP_HTTP, ANY_CASE },
    TLS_RECORDS("\x16"), TLS_RECORDS("\x15"), TLS_RECORDS("\x17"),
    { TEXT("HTTP/1.0"), APP_HTTP, ANY_CASE },
    { TEXT("HTTP/0.9"), APP_HTTP, ANY_CASE },
    { TEXT("220 ("), APP_FTP },
    { TEXT("* OK "), APP_IMAP, ANY_CASE },
    { TEXT("SIP/2.0"), APP_SIP, .slack = 1 },
    FROM_EITHER_TCP_SIDE,
    { 0 },
};

static const Pattern from_udp_client[] = {
    { TEXT("\x04\x00"), APP_DCERPC, .confirm = probe_dcerpc_udp },
    { TEXT("d1:ad2:id20:"), APP_BITTORRENT_DHT },
    SIP_METHODS,
    SHARED_SIP_METHODS,
    { 0 },
};

static const Pattern from_udp_server[] = {
    { TEXT("\x04\x00"), APP_DCERPC, .confirm = probe_dcerpc_udp },
    { TEXT("d1:rd2:id20:"), APP_BITTORRENT_DHT },
    { TEXT("d2:ip"), APP_BITTORRENT_DHT },
    { TEXT("SIP/2.0"), APP_SIP, .slack = 1 },
    { 0 },
};
/* clang-format on */

/* By Direction: with so many bytes, a side of a TCP flow that matches no pattern never will. */
static const size_t pattern_reach[] = { [TO_SERVER] = 17, [TO_CLIENT] = 10 };

typedef struct {
    uint8_t proto;  /* AppProto */
    uint8_t least;  /* it is not run on fewer bytes */
    uint8_t enough; /* with fewer bytes, a refusal is not final */
    Probe *probe;
} PortProbe;

static const PortProbe tcp_probes[] = {
    { APP_TLS, 3, 3, probe_sslv2_hello },
    { APP_DNS, 14, 14, probe_dns },
    { APP_SMB, SMB_ENOUGH, SMB_ENOUGH + 1, probe_smb },
    { APP_SMTP, 5, 6, probe_smtp_greeting },
    { APP_FTP, 5, 6, probe_ftp_greeting },
    { APP_HTTP2, 9, 9, probe_http2_settings },
    { APP_KRB5, 15, 15, probe_kerberos },
    { APP_LDAP, 1, 17, probe_ldap },
    { APP_MQTT, 1, 1, probe_mqtt },
    { APP_NFS, 24, 33, probe_nfs },
    { APP_POP3, 1, 17, probe_pop3 },
    { APP_RDP, 1, 1, probe_rdp },
    { APP_TELNET, 1, 1, probe_anything },
    { 0 },
};

static const PortProbe udp_probes[] = {
    { APP_DNS, .probe = probe_dns }, { APP_QUIC, .probe = probe_quic },     { APP_MDNS, .probe = probe_mdns },
    { APP_NTP, .probe = probe_ntp }, { APP_DHCP, .probe = probe_dhcp },     { APP_SNMP, .probe = probe_snmp },
    { APP_IKE, .probe = probe_ike }, { APP_KRB5, .probe = probe_kerberos }, { APP_LDAP, .probe = probe_ldap },
    { APP_NFS, .probe = probe_nfs }, { APP_TFTP, .probe = probe_tftp },     { 0 },
};

static bool is_at(const Pattern *pattern, Bytes bytes)
{
    Bytes text = { (const uint8_t *)pattern->text, pattern->length };
    if (!(pattern->flags & ANY_CASE ? text_starts_with(bytes, text) : bytes_start_with(bytes, text)))
        return false;
    Bytes rest = bytes_after(bytes, text.length);
    return !(pattern->flags & WORD) || (rest.length > 0 && (*rest.at == ' ' || *rest.at == '\t'));
}

static bool occurs(const Pattern *pattern, Bytes bytes)
{
    size_t end = MIN(bytes.length, (size_t)pattern->offset + pattern->slack + 1);
    for (size_t i = pattern->offset; i < end; i++)
        if ((bytes.at[i] | 0x20) == (*pattern->text | 0x20) && is_at(pattern, bytes_after(bytes, i)))
            return true;
    return false;
}

static Recognition by_pattern(const AppSettings *settings, const Opening *opening)
{
    static const Pattern *const tcp[] = { from_tcp_client, from_tcp_server };
    static const Pattern *const udp[] = { from_udp_client, from_udp_server };
    bool stream = opening->ends->ip_proto == IPPROTO_TCP;

    for (const Pattern *pattern = (stream ? tcp : udp)[opening->direction]; pattern->text; pattern++) {
        if (!occurs(pattern, opening->bytes) || settings->modes[pattern->proto] == PROTOCOL_OFF ||
            opening->bytes.length < pattern->enough)
            continue;
        Verdict verdict = pattern->confirm ? pattern->confirm(opening) : VERDICT_YES;
        if (verdict != VERDICT_NO)
            return (Recognition){ pattern->proto, verdict == VERDICT_REVERSED && opening->midstream };
    }
    bool open = stream && opening->bytes.length < pattern_reach[opening->direction];
    return (Recognition){ open ? APP_NONE : APP_FAILED };
}

static bool is_worth_probing(const AppSettings *settings, const Opening *opening, AppProto proto)
{
    const DetectionPorts *ports = &settings->ports[proto];
    bool likely = proto == opening->other_side || proto == opening->expected;
    for (unsigned i = 0; i < ports->count; i++)
        likely |= ports->of[i] == opening->ends->destination_port;
    return likely && settings->modes[proto] != PROTOCOL_OFF;
}

static Recognition by_probe(const AppSettings *settings, const Opening *opening)
{
    bool open = false;
    for (const PortProbe *row = opening->ends->ip_proto == IPPROTO_TCP ? tcp_probes : udp_probes; row->probe;
         row++) {
        if (!is_worth_probing(settings, opening, row->proto))
            continue;
        Verdict verdict = opening->bytes.length >= row->least ? row->probe(opening) : VERDICT_NO;
        if (verdict != VERDICT_NO)
            return (Recognition){ row->proto, verdict == VERDICT_REVERSED };
        open |= opening->bytes.length < row->enough;
    }
    return (Recognition){ open ? APP_NONE : APP_FAILED };
}

static bool is_found(Recognition recognition)
{
    return recognition.proto != APP_NONE && recognition.proto != APP_FAILED;
}

/* `second` if it found a protocol; otherwise a failure only if both are. */
static Recognition or_else(Recognition first, Recognition second)
{
    return is_found(second) || first.proto == APP_FAILED ? second : first;
}

typedef Recognition Method(const AppSettings *settings, const Opening *opening);

static Recognition either_way(Method *method, const AppSettings *settings, const Opening *opening)
{
    Recognition straight = method(settings, opening);
    if (is_found(straight) || !opening->midstream)
        return straight;

    Endpoints ends = *opening->ends;
    ends.source_port = opening->ends->destination_port;
    ends.destination_port = opening->ends->source_port;
    Opening mirrored = *opening;
    mirrored.ends = &ends;
    mirrored.direction = direction_opposite(opening->direction);

    Recognition turned = method(settings, &mirrored);
    turned.reversed = is_found(turned) && !turned.reversed;
    return or_else(straight, turned);
}

Recognition protocol_recognise(const AppSettings *settings, const Opening *opening)
{
    Recognition pattern = either_way(by_pattern, settings, opening);
    /* The pattern of DCERPC over UDP is also a valid id of a DNS message. */
    bool doubtful = pattern.proto == APP_DCERPC && opening->ends->ip_proto == IPPROTO_UDP;
    if (is_found(pattern) && !doubtful)
        return pattern;
    return or_else(pattern, either_way(by_probe, settings, opening));
}
