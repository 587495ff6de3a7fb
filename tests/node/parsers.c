/* The parsers of DNS, TLS, SSH, SMTP and FTP. Each row is a dialogue and the fresh buffers that it gives. */
#include "node/session/protocols.h"
#include "tests/support/dialogue.h"

/* clang-format off */
#define QUESTION "1(www)1(Example)1(org)#00 0001 0001#"
#define RECORD(type, data) "#c00c " type " 0001 0000003c#2(" data ")"
#define RANDOM "rrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr"
#define HANDSHAKE(messages) "#16 0303#2(" messages ")"
#define SNI "#0000#2(2(#00#2(a.example)))"
#define CLIENT_HELLO(extensions) "#01#3(#0303#" RANDOM "1()2(#0a0a 1301 c02f#)1(#00#)2(" extensions "))"
#define SERVER_HELLO(extensions) "#02#3(#0303#" RANDOM "1()#c02f 00#2(" extensions "))"
#define APPLICATION_DATA "#17 0303#2(secret)"
#define DER(tag, content) "#" tag " 82#2(" content ")"
#define ATTRIBUTE(oid, tag, value) DER("31", DER("30", DER("06", "#" oid "#") DER(tag, value)))
#define ALGORITHM DER("30", DER("06", "#2a8648ce3d040302#"))
#define CERTIFICATE(not_after) CERTIFICATE_FOR(DER("82", "b.example"), not_after)
#define CERTIFICATE_FOR(names, not_after) DER("30", DER("30", \
    DER("02", "#0085ab#") ALGORITHM DER("30", ATTRIBUTE("550403", "1e", "#00#C#00#A")) \
    DER("30", DER("17", "200101000000Z") DER("18", not_after)) \
    DER("30", ATTRIBUTE("550406", "13", "NL") ATTRIBUTE("2a0304", "04", "#ab#") ATTRIBUTE("550403", "0c", "a")) \
    DER("30", ALGORITHM DER("03", "#00#k")) \
    DER("a3", DER("30", DER("30", DER("06", "#551d11#") DER("04", DER("30", names)))))) \
    ALGORITHM DER("03", "#00#s"))
#define SSH_PACKET(payload) "4(#04#" payload "#00000000#)"
#define KEXINIT SSH_PACKET("#14#cccccccccccccccc4(kex)4(k)4(ec)4(es)4(mc)4(ms)4(cc)4(cs)4()4()#0000000000#")
#define ENVELOPE "<220 a.example\r\n", ">EHLO me\r\nMAIL FROM: <a@b> SIZE=1\r\nRCPT TO:<c@d>\r\n", \
    "<250-hi\r\n250 ok\r\n250 ok\r\n250 ok\r\n"

static const Dialogue rows[] = {
    { "dns/query", APP_DNS, { ">2(#0007 0100 0001 0000 0000 0000#" QUESTION ")" },
      { BUF_DNS_QUERY, BUF_DNS_RRTYPE }, "dns.query=www.Example.org|dns.rrtype=1|",
      "'flags':'100','rd':true,'opcode':0,'rcode':'NOERROR','queries':[{'rrname':'www.Example.org'" },
    { "dns/compressed-answers", APP_DNS,
      { "<2(#0007 8183 0001 0002 0000 0000#" QUESTION "#c00c 0005 0001 0000003c#2(1(cdn)#c010#)"
        "#c02d 0001 0001 0000003c#2(#01020304#))" },
      { BUF_DNS_QUERY, BUF_DNS_RESPONSE_RRNAME, BUF_DNS_RCODE },
      "dns.response.rrname=www.Example.org|dns.response.rrname=www.Example.org|"
      "dns.response.rrname=cdn.Example.org|dns.response.rrname=cdn.Example.org|dns.rcode=3|",
      "{'rrname':'cdn.Example.org','rrtype':'A','ttl':60,'rdata':'1.2.3.4'}]" },
    { "dns/each-kind-of-record", APP_DNS,
      { "<2(#0007 8180 0001 0004 0001 0001#" QUESTION RECORD("000f", "#000a#1(mx)#c010#") RECORD("0010", "1(a)1(b)")
        RECORD("0021", "#0001 0002 0003#1(s)#00#") RECORD("002c", "#01 02 abcd#")
        RECORD("0006", "1(ns)#00#1(me)#00 00000001 00000002 00000003 00000004 00000005#")
        "#00 0029 1000 00000000#2(#000a#2(#beef#)))" },
      { BUF_DNS_RRTYPE }, "dns.rrtype=15|dns.rrtype=16|dns.rrtype=33|dns.rrtype=44|",
      "'rrtype':'MX','ttl':60,'rdata':'mx.Example.org'},"
      "{'rrname':'www.Example.org','rrtype':'TXT','ttl':60,'rdata':'a'},"
      "{'rrname':'www.Example.org','rrtype':'TXT','ttl':60,'rdata':'b'},"
      "{'rrname':'www.Example.org','rrtype':'SRV','ttl':60,'srv':{'priority':1,'weight':2,'port':3,'name':'s'}},"
      "{'rrname':'www.Example.org','rrtype':'SSHFP','ttl':60,'sshfp':{'fingerprint':'ab:cd','algo':1,'type':2}}],"
      "'authorities':[{'rrname':'www.Example.org','rrtype':'SOA','ttl':60,"
      "'soa':{'mname':'ns','rname':'me','serial':1,'refresh':2,'retry':3,'expire':4,'minimum':5}}],"
      "'additionals':[{'rrname':'','rrtype':'OPT','ttl':0,'opt':[{'code':10,'data':'beef'}]}]" },
    { "dns/pointer-loop", APP_DNS, { ">2(#0007 0000 0001 0000 0000 0000#1(a)#c00e 0001 0001#)" },
      { BUF_DNS_QUERY, BUF_APP_EVENT },
      "dns.query=a|app-layer-event=dns.name_too_long|app-layer-event=dns.infinite_loop|" },
    { "dns/bad-additionals-spare-the-query", APP_DNS, { ">2(#0007 0000 0001 0000 0000 0001#" QUESTION "x)" },
      { BUF_DNS_QUERY, BUF_APP_EVENT }, "dns.query=www.Example.org|app-layer-event=dns.invalid_additionals|" },

    { "tls/fingerprints", APP_TLS,
      { ">" HANDSHAKE(CLIENT_HELLO(SNI "#0010#2(2(1(h2)1(x)))#000a#2(2(#0a0a 001d#))#000b#2(1(#00#))"
                                   "#000d#2(2(#0403 0a0a#))")),
        "<" HANDSHAKE(SERVER_HELLO("#0010#2(2(1(h2)))")) },
      { BUF_TLS_SNI, BUF_TLS_ALPN, BUF_JA3_STRING, BUF_JA3_HASH, BUF_JA3S_STRING, BUF_JA4_HASH },
      "tls.sni=a.example|ja4.hash=t12d0205h2_c1929292aa6b_2bbaf9536c97|tls.alpn=h2|tls.alpn=x|"
      "ja3.string=771,4865-49199,0-16-10-11-13,29,0|ja3.hash=13756233c60742fdf86ff8e136a85305|"
      "tls.alpn=h2|ja3s.string=771,49199,16|",
      "'ts_progress':'client_hello_done','tc_progress':'server_hello'" },
    { "tls/hello-across-records", APP_TLS,
      { ">" HANDSHAKE("#01 0000#") HANDSHAKE("#3d 0303#" RANDOM "1()2(#c02f#)") HANDSHAKE("1(#00#)2(" SNI ")") },
      { BUF_TLS_SNI }, "tls.sni=a.example|" },
    { "tls/certificate", APP_TLS,
      { ">" HANDSHAKE(CLIENT_HELLO("")),
        "<" HANDSHAKE(SERVER_HELLO("") "#0b#3(3(3(" CERTIFICATE("20600101000000Z") ")))") },
      { BUF_TLS_CERT_SUBJECT, BUF_TLS_CERT_ISSUER, BUF_TLS_CERT_SERIAL, BUF_TLS_SUBJECTALTNAME,
        BUF_TLS_CERT_NOT_AFTER, BUF_TLS_CERT_VALID },
      "tls.cert_subject=C=NL, OID(1.2.3.4)=AB, CN=a|tls.cert_issuer=CN=CA|tls.cert_serial=00:85:AB|"
      "tls.subjectaltname=b.example|tls_cert_notafter=2840140800|tls_cert_valid=1|",
      "'notbefore':'2020-01-01T00:00:00','notafter':'2060-01-01T00:00:00'" },
    { "tls/each-kind-of-alternative-name-and-a-time-zone", APP_TLS,
      { "<" HANDSHAKE("#0b#3(3(3(" CERTIFICATE_FOR(
            DER("87", "#c0000201#") DER("81", "a@b") DER("a4", DER("30", ATTRIBUTE("550403", "0c", "d")))
            DER("88", "#2a03#") DER("a0", DER("06", "#2a04#")), "20600101013000+0130") ")))") },
      { BUF_TLS_SUBJECTALTNAME, BUF_TLS_CERT_NOT_AFTER },
      "tls.subjectaltname=[192, 0, 2, 1]|tls.subjectaltname=RFC822Name(a@b)|tls.subjectaltname=DirectoryName(CN=d)|"
      "tls.subjectaltname=RegisteredID(1.2.3)|tls.subjectaltname=OtherName(1.2.4, [...])|"
      "tls_cert_notafter=2840140800|" },
    { "tls/first-of-two-names-holds", APP_TLS, { ">" HANDSHAKE(CLIENT_HELLO(SNI "#0000#2(2(#00#2(b.example)))")) },
      { BUF_TLS_SNI, BUF_APP_EVENT },
      "tls.sni=a.example|app-layer-event=tls.multiple_sni_extensions|app-layer-event=tls.multiple_sni_extensions|" },
    { "tls/certificate-with-a-bad-date", APP_TLS,
      { "<" HANDSHAKE("#0b#3(3(3(" CERTIFICATE("20601301000000Z") ")))") }, { BUF_TLS_CERT_SUBJECT, BUF_APP_EVENT },
      "app-layer-event=tls.certificate_invalid_date|app-layer-event=tls.certificate_invalid_date|" },
    { "tls/version-1.3", APP_TLS,
      { ">" HANDSHAKE(CLIENT_HELLO("#002b#2(1(#0a0a 0304 0303#))")),
        "<" HANDSHAKE(SERVER_HELLO("#002b#2(#0304#)")) "#14 0303#2(#01#)" APPLICATION_DATA },
      { BUF_TLS_VERSION }, "tls.version=772|tls.version=772|encrypted" },
    { "tls/early-data-ends-nothing", APP_TLS, { ">" HANDSHAKE(CLIENT_HELLO("#002a#2()")) APPLICATION_DATA },
      { BUF_TLS_VERSION }, "tls.version=771|" },
    { "tls/ssl2-hello", APP_TLS, { ">#80#1(#01 0301 0003 0000 0000 00002f#)" }, { BUF_TLS_VERSION },
      "tls.version=769|" },
    { "tls/heartbleed", APP_TLS, { ">#18 0302#2(#01 4000#)" }, { BUF_APP_EVENT },
      "app-layer-event=tls.overflow_heartbeat_message|app-layer-event=tls.invalid_ssl_record|"
      "app-layer-event=tls.overflow_heartbeat_message|app-layer-event=tls.invalid_ssl_record|" },
    { "tls/ciphered-heartbeat-that-answers-too-much", APP_TLS,
      { ">#14 0303#2(#01#)#18 0303#2(ask)", "<#18 0303#2(a long answer)" }, { BUF_APP_EVENT },
      "app-layer-event=tls.dataleak_heartbeat_mismatch|app-layer-event=tls.invalid_ssl_record|"
      "app-layer-event=tls.dataleak_heartbeat_mismatch|app-layer-event=tls.invalid_ssl_record|" },

    { "ssh/handshake", APP_SSH,
      { "<SSH-1.99-srv_1 comment\r\n", ">SSH-2.0-cl-i\n" KEXINIT, "<" KEXINIT SSH_PACKET("#15#") "noise",
        ">" SSH_PACKET("#1e#key") SSH_PACKET("#15#") },
      { BUF_SSH_PROTO, BUF_SSH_SOFTWARE, BUF_SSH_HASSH, BUF_SSH_HASSH_SERVER_STRING },
      "ssh.proto=1.99|ssh.software=srv_1|ssh.proto=2.0|ssh.software=cl-i|"
      "ssh.hassh=5000640c853ce49e8eaac3056671edcc|ssh.hassh.server.string=kex;es;ms;cs|encrypted",
      "'server':{'proto_version':'1.99','software_version':'srv_1','hassh'" },

    { "smtp/attachments", APP_SMTP,
      { ENVELOPE, ">DATA\r\n", "<354 go\r\n",
        ">To: c@d, \"E, F\" <e@f>\r\nContent-Type: multipart/mixed;\r\n boundary=\"B\"\r\n\r\n"
        "--B\r\n\r\nno name\r\n"
        "--B\r\nContent-Type: multipart/alternative; boundary=BB\r\n\r\n"
        "--BB\r\nContent-Type: text/plain; name=q\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
        "q=41=\r\nb=zz\r\n\r\n--BB--\r\n"
        "--B\r\nContent-Disposition: attachment; filename*0=\"b;\";\r\n filename*1=1\r\n"
        "Content-Transfer-Encoding: BASE64\r\n\r\nYQ=\r\n=YmNkZQ\r\n"
        "--B\r\nContent-Type: message/rfc822\r\n\r\nContent-Type: text/plain; name=p\r\n\r\none\r\ntwo\r\n"
        "--B--\r\n.\r\n" },
      { BUF_SMTP_HELO, BUF_SMTP_MAIL_FROM, BUF_SMTP_RCPT_TO, BUF_FILE_NAME, BUF_FILE_DATA },
      "smtp.helo=me|smtp.mail_from=<a@b>|smtp.rcpt_to=<c@d>|file.name=q|file.data=qAb\r\n|"
      "file.name=b;1|file.data=abcde|file.name=p|file.data=one\r\ntwo|",
      "'email':{'to':['c@d','\\'E, F\\' <e@f>'],'status':'PARSE_DONE','attachment':['q','b;1','p']}" },
    { "smtp/name-with-a-character-set", APP_SMTP,
      { ENVELOPE, ">DATA\r\n", "<354 go\r\n",
        ">Cc: g@h\r\nContent-Disposition: attachment; filename*=utf-8'en'a.txt\r\n\r\nb\r\n.\r\n" },
      { BUF_FILE_NAME }, "file.name=a.txt|", "'email':{'cc':['g@h']" },
    { "smtp/chunks", APP_SMTP,
      { ENVELOPE, ">BDAT 31\r\nContent-Type: a/b; name=c\r\n\r\nabBDAT 2 LAST\r\ncdQUIT\r\n" },
      { BUF_FILE_DATA, BUF_FILE_SIZE }, "file.data=abcd|filesize=4|" },
    { "smtp/refused-data-has-no-body", APP_SMTP,
      { ENVELOPE, ">DATA\r\n", "<554 no\r\n", ">RCPT TO:<e@f>\r\n" }, { BUF_SMTP_RCPT_TO },
      "smtp.rcpt_to=<c@d>|smtp.rcpt_to=<e@f>|" },
    { "smtp/starttls", APP_SMTP, { ENVELOPE, ">STARTTLS\r\n", "<220 go\r\n" }, { BUF_APP_EVENT }, "upgrade" },

    { "ftp/commands", APP_FTP,
      { "<220 hi\r\n", ">user a b\r\n", "<230-x\r\n230 ok\r\n", ">PORT 10,0,0,1,4,1\r\nPORT 10,0,0,2,5,6\r\n" },
      { BUF_FTP_COMMAND, BUF_FTP_COMMAND_DATA, BUF_FTP_REPLY, BUF_FTP_BOUNCE },
      "ftp.command=USER|ftp.command_data=a b|ftp.reply=230-x|ftp.reply=ok|"
      "ftp.command=PORT|ftp.command_data=10,0,0,1,4,1|ftpbounce=0|"
      "ftp.command=PORT|ftp.command_data=10,0,0,2,5,6|ftpbounce=1|",
      "'dynamic_port':1286,'mode':'active'" },
};
/* clang-format on */

/* Each of the record's 60,000 empty strings is an answer in EVE, with a name of six times 1,024 bytes. */
static void test_dns_long_record(void)
{
    g_autofree char *label = g_strnfill(63, '\1'), *strings = g_strnfill(2 * 60000, '0');
    g_autoptr(GString) turn = g_string_new("<2(#0007 8180 0000 0001 0000 0000#");
    for (int i = 0; i < 16; i++)
        g_string_append_printf(turn, "1(%s)", label);
    g_string_append_printf(turn, "#00 0010 0001 0000003c#2(#%s#))", strings);
    const Dialogue row = { .proto = APP_DNS, .turns = { turn->str } };
    g_autoptr(Player) player = player_new(&row);
    player_play(player, &row, (Manner){ WHOLE });
    g_assert_cmpuint(player->eve->len, <, (1 << 20) + 8192);
    g_assert_true(g_str_has_suffix(player->eve->str, "\"rdata\":\"\"}],\"truncated\":true}}"));
}

static void test_ftp_data(void)
{
    static const Dialogue row = {
        .proto = APP_FTP,
        .turns = { ">EPSV\r\n", "<229 go |||1025|\r\n", ">RETR notes\r\n" },
        .buffers = { BUF_FTP_DATA_COMMAND, BUF_FILE_NAME, BUF_FILE_DATA },
    };
    g_autoptr(Player) player = player_new(&row);
    player_play(player, &row, (Manner){ WHOLE });
    Endpoints ends = player->ends;
    ends.destination_port = 1026;
    g_assert_cmpint(protocol_expected(&player->context, &ends), ==, APP_NONE);
    ends.destination_port = 1025;
    g_assert_cmpint(protocol_expected(&player->context, &ends), ==, APP_FTP_DATA);

    Session data;
    session_init(&data, &player->context, &ends);
    session_start(&data, APP_FTP_DATA);
    dialogue_feed(&data, TO_CLIENT, BYTES("one "));
    player_take_steps(player, &data, TO_CLIENT);
    dialogue_feed(&data, TO_CLIENT, BYTES("two"));
    session_close(&data, TO_CLIENT);
    player_take_steps(player, &data, TO_CLIENT);
    session_stop(&data);
    g_assert_cmpstr(player->transcript->str, ==, "ftpdata_command=retr|file.name=notes|file.data=one two|");
    g_assert_cmpint(protocol_expected(&player->context, &ends), ==, APP_NONE);
}

static void test_ftp_auth_tls(void)
{
    static const Dialogue row = { .proto = APP_FTP, .turns = { ">AUTH TLS\r\n", "<234 go\r\n" } };
    AppSettings settings = app_defaults;
    for (int follow = 0; follow <= 1; follow++) {
        g_autoptr(Player) player = player_new(&row);
        settings.ftp_follow_auth_tls = follow;
        player->context.settings = &settings;
        player_play(player, &row, (Manner){ WHOLE });
        g_assert_cmpstr(player->transcript->str, ==, follow ? "upgrade" : "");
    }
}

/* Decryption follows TCP by itself, and may go on where the flow has ended. */
static void test_tls_revealed_late(void)
{
    static const Dialogue row = { .proto = APP_TLS, .turns = { ">" HANDSHAKE(CLIENT_HELLO("")), "." } };
    g_autoptr(Player) player = player_new(&row);
    player_play(player, &row, (Manner){ WHOLE });
    g_assert_null(player->session.conversation.first);
    transactions_free(g_steal_pointer(&player->context.retired), player->context.pool);

    size_t used = pool_used(player->context.pool);
    session_reveal(&player->session, TO_CLIENT, BYTES("\x02\0\0\0"));
    session_reveal(&player->session, TO_CLIENT, BYTES("\x14\0\0\0"));
    g_assert_cmpuint(pool_used(player->context.pool), ==, used);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/parsers/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], dialogue_test);
    }
    g_test_add_func("/parsers/dns/eve-is-cut-at-a-mebibyte", test_dns_long_record);
    g_test_add_func("/parsers/ftp/data-connection-is-announced-once", test_ftp_data);
    g_test_add_func("/parsers/ftp/auth-tls-is-followed-on-request", test_ftp_auth_tls);
    g_test_add_func("/parsers/tls/nothing-is-revealed-to-a-handshake-that-is-over", test_tls_revealed_late);
    return g_test_run();
}
