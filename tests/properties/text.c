/* Whatever bytes traffic, rules and names hold, eve.json is JSON in UTF-8 and fast.log is lines of text. */
#include "tests/properties/property.h"
#include "tests/support/dialogue.h"

enum { SEEDS = 60, ROUNDS = 3 };

/* Each awkward text begins with this, so that it can be found in the records. */
#define MARK "zq"

/* Without the bytes in `unwanted`, at which its field would end. A zero byte is wanted only where any is. */
static GString *awkward_text(const char *unwanted)
{
    /* clang-format off */
    static const char *const pieces[] = {
        "\"", "\\", "\\u", "\",\"", "}", "\n", "\r", "\t", "\b", "\x7f", "\x1b[2J", "%00", "%ff", "%s%n", "plain-text",
        "é", "€", "😀", "\xc2\x85", "\xc2\x9b", "\xe2\x80\xa8", "\xef\xbb\xbf", "\xef\xbf\xbf", /* valid */
        "\x80", "\xff", "\xc3", "\xe2\x82", "\xf0\x9f\x98",                                     /* cut */
        "\xc0\x80", "\xe0\x80\xaf", "\xed\xa0\x80", "\xed\xbf\xbf", "\xf4\x90\x80\x80", "\xf8\x88\x80\x80\x80", /* forbidden */
    };
    /* clang-format on */
    GString *text = g_string_new(MARK);
    for (int left = pick(1, 6); left > 0; left--)
        if (chance(70))
            g_string_append(text, PICK(pieces));
        else
            g_string_append_c(text, (char)(chance(20) ? 0 : pick(1, UINT8_MAX)));
    for (gssize i = (gssize)text->len - 1; i >= (gssize)strlen(MARK) && *unwanted; i--)
        if (strchr(unwanted, text->str[i]))
            g_string_erase(text, i, 1);
    return text;
}

/* In these turns of a Dialogue, ? stands for any awkward text and * for one that keeps its line whole. */
/* clang-format off */
#define ANSWER(type, data) "#c00c" type "0001 0000003c#2(" data ")"
#define RANDOM "rrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr"
#define HANDSHAKE(type, body) "#16 0303#2(#" type "#3(" body "))"
#define DER(tag, content) "#" tag " 82#2(" content ")"
#define ATTRIBUTE(oid, tag, value) DER("31", DER("30", DER("06", "#" oid "#") DER(tag, value)))
#define NAME DER("30", ATTRIBUTE("550403", "0c", "?") ATTRIBUTE("55040a", "14", "?") ATTRIBUTE("55040b", "1e", "??"))
#define ALGORITHM DER("30", DER("06", "#2a8648ce3d040302#"))
#define CERTIFICATE DER("30", DER("30", \
    DER("02", "?") ALGORITHM NAME DER("30", DER("17", "200101000000Z") DER("17", "300101000000Z")) NAME \
    DER("30", ALGORITHM DER("03", "#00#k")) \
    DER("a3", DER("30", DER("30", DER("06", "#551d11#") DER("04", DER("30", DER("82", "?"))))))) \
    ALGORITHM DER("03", "#00#s"))
#define KEXINIT "4(#04 14#cccccccccccccccc4(?)4(?)4(?)4(?)4(?)4(?)4(?)4(?)4()4()#0000000000 00000000#)"
#define FIELD(name, value) "#00#1(" name ")1(" value ")"

static const struct {
    const char *server;
    const char *turns[MAX_TURNS];
} talks[] = {
    { "10.0.0.2:80",
      { ">POST /* HTTP/1.1\r\nHost: *\r\nUser-Agent: *\r\nReferer: *\r\nX-Forwarded-For: *\r\n*: *\r\n"
        "Content-Length: 1\r\n\r\na",
        "<HTTP/1.1 200 *\r\nContent-Type: *\r\nLocation: *\r\nContent-Range: * 0-9223372036854775807/18446744073709551615\r\n"
        "Content-Disposition: attachment; filename=*\r\nContent-Length: 1\r\n\r\na",
        ">* /* *\r\n\r\n", "<HTTP/1.1 * *\r\n\r\n?" } },
    { "10.0.0.2:80",
      { ">PRI #2a# HTTP/2.0\r\n\r\nSM\r\n\r\n3-6(#0400 00000000#)"
        "3-6(#0105 00000001#" FIELD(":method", "?") FIELD(":path", "?") FIELD(":authority", "?") FIELD("?", "?") ")",
        "<3-6(#0400 00000000#)3-6(#0105 00000001#" FIELD(":status", "?") FIELD("content-length", "18446744073709551615") ")" } },
    { "10.0.0.2:53",
      { ">2(#0007 0100 0001 0000 0000 0000#1(?)1(?)#00 0010 0001#)",
        "<2(#0007 8180 0001 0005 0000 0000#1(?)#00 0010 0001#" ANSWER("0010", "1(?)1(?)") ANSWER("0005", "1(?)#00#")
        ANSWER("000a", "?") ANSWER("0021", "#0001 0001 0001#1(?)#00#") ANSWER("0006", "1(?)#00#1(?)#00#serirefrretrexpimini") ")" } },
    { "10.0.0.2:443",
      { ">" HANDSHAKE("01", "#0303#" RANDOM "1()2(#c02f#)1(#00#)2(#0000#2(2(#00#2(?)))#0010#2(2(1(?)1(?))))"),
        "<" HANDSHAKE("02", "#0303#" RANDOM "1()#c02f 00#2(#0010#2(2(1(?))))") HANDSHAKE("0b", "3(3(" CERTIFICATE "))") } },
    { "10.0.0.2:22", { ">SSH-*-*\r\n" KEXINIT, "<SSH-2.0-* *\r\n" KEXINIT } },
    { "10.0.0.2:25",
      { "<220 *\r\n", ">EHLO *\r\nMAIL FROM:*\r\nRCPT TO:*\r\nDATA\r\n", "<250 a\r\n250 b\r\n250 c\r\n354 d\r\n",
        ">From: *\r\nTo: *, *\r\nCc: *\r\nSubject: *\r\nContent-Type: text/plain; name=*\r\n\r\n*\r\n.\r\n", "<250 e\r\n" } },
    { "10.0.0.2:21", { "<220 *\r\n", ">USER *\r\n", "<230-*\r\n230 *\r\n", ">RETR *\r\n", "<550 *\r\n", ">* *\r\n" } },
};

/* A rule that has one is refused. */
#define CONTROLS "\1\2\3\4\5\6\7\10\12\13\14\15\16\17\20\21\22\23\24\25\26\27\30\31\32\33\34\35\36\37\177"

/* In these, * stands for an awkward text that a rule may hold. */
static const char rules[] =
    "alert tcp any any -> any any (msg:\"*\"; dsize:>0; metadata:* *, a *; flowbits:set,*; sid:1;)\n"
    "alert http any any -> any any (msg:\"*\"; http.uri; bsize:>0; sid:2;)\n"
    "alert ip any any -> any any (msg:\"*\"; file.name; bsize:>0; sid:3;)\n"
    "alert dns any any -> any any (msg:\"*\"; dns.query; bsize:>0; sid:4;)\n"
    "alert tls any any -> any any (msg:\"*\"; ja3.string; bsize:>0; ja4.hash; bsize:>0; sid:5;)\n"
    "alert tls any any -> any any (msg:\"*\"; tls.cert_subject; bsize:>0; sid:6;)\n"
    "alert ssh any any -> any any (msg:\"*\"; ssh.hassh.string; bsize:>0; sid:7;)\n"
    "alert ftp any any -> any any (msg:\"*\"; ftp.command_data; bsize:>0; sid:8;)\n"
    "alert ftp any any -> any any (msg:\"*\"; ftp.reply; bsize:>0; sid:9;)\n";

/* The members that awkward text must be seen to reach. */
static const char *const members[] = {
    "pcap_filename", "host", "signature", "rule", "a", "flowbits", "payload_printable",
    "hostname", "url", "http_user_agent", "http_refer", "xff", "http_method", "protocol", "http_content_type",
    "redirect", "raw", "name", "value", "filename", "rrname", "rdata", "TXT", "mname", "rname",
    "sni", "subject", "issuerdn", "subjectaltname", "client_alpns", "server_alpns",
    "proto_version", "software_version", "string",
    "helo", "mail_from", "rcpt_to", "from", "to", "cc", "attachment", "command_data", "reply",
};
/* clang-format on */

static void say(TrafficTcp *tcp, const char *turn)
{
    g_autoptr(GString) filled = g_string_new(NULL);
    for (const char *at = turn; *at; at++) {
        if (*at != '?' && *at != '*') {
            g_string_append_c(filled, *at);
            continue;
        }
        g_autoptr(GString) text = awkward_text(*at == '*' && chance(90) ? "\r\n" : "");
        g_string_append_c(filled, '#');
        for (size_t i = 0; i < text->len; i++)
            g_string_append_printf(filled, "%02x", (uint8_t)text->str[i]);
        g_string_append_c(filled, '#');
    }
    g_autoptr(GByteArray) bytes = dialogue_bytes(filled->str);
    traffic_say(tcp, *turn == '>' ? TO_SERVER : TO_CLIENT, (Bytes){ bytes->data, bytes->len });
}

static Traffic *awkward_traffic(void)
{
    Traffic *traffic = traffic_new();
    for (size_t i = 0; i < ROUNDS * G_N_ELEMENTS(talks); i++) {
        g_autofree char *client = g_strdup_printf("10.0.0.1:%zu", 20000 + i);
        TrafficTcp *tcp = traffic_connect(traffic, client, talks[i / ROUNDS].server);
        for (const char *const *turn = talks[i / ROUNDS].turns; *turn; turn++)
            say(tcp, *turn);
        traffic_close(tcp);
    }
    return traffic;
}

static GString *awkward_rules(void)
{
    GString *filled = g_string_new(NULL);
    for (const char *at = rules; *at; at++) {
        bool is_quoted = at > rules && at[-1] == '"';
        g_autoptr(GString) text = *at == '*'
                                      ? awkward_text(is_quoted ? CONTROLS ";\"\\" : CONTROLS ";\"\\\t ,|&")
                                      : g_string_new_len(at, 1);
        g_string_append(filled, text->str);
    }
    return filled;
}

/* The keys under which the mark has been seen, in any seed so far. */
static GHashTable *reached;

static void note_marks(const char *key, json_t *value)
{
    const char *inner_key;
    json_t *inner;
    size_t i;
    json_object_foreach (value, inner_key, inner)
        note_marks(inner_key, inner);
    json_array_foreach (value, i, inner)
        note_marks(key, inner);
    if (json_is_string(value) && strstr(json_string_value(value), MARK))
        g_hash_table_add(reached, g_strdup(key));
}

static int count_alerts(const Scanned *scanned)
{
    int count = 0;
    for (size_t i = 0; i < json_array_size(scanned->alerts); i++)
        count += json_object_get(json_array_get(scanned->alerts, i), "alert") != NULL;
    return count;
}

/* Returns -1 if it is no UTF-8, or has a character that would drive a terminal or break a line. */
static int count_lines(const char *text)
{
    if (!g_utf8_validate(text, -1, NULL))
        return -1;
    int count = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar letter = g_utf8_get_char(text);
        if (letter != '\n' && (g_unichar_iscntrl(letter) || letter == 0x2028 || letter == 0x2029))
            return -1;
        count += letter == '\n';
    }
    return count;
}

/* The scan parses each line of eve.json, and the summary. */
static void check_text(void)
{
    g_autoptr(Traffic) traffic = awkward_traffic();
    g_autoptr(GString) rule_text = awkward_rules();
    g_autoptr(GString) capture_name = awkward_text("/");
    g_autoptr(GString) sensor_name = awkward_text("'");
    g_autofree char *flags =
        g_strdup_printf("%s --set 'sensor-name=%s'", every_record_flags, sensor_name->str);
    g_autoptr(Scanned) scanned = property_scan(
        traffic, (Scanning){ rule_text->str, .flags = flags, .capture_name = capture_name->str });
    assert_has_every_record(scanned);
    note_marks("", scanned->alerts);
    if (count_lines(scanned->fast) != count_alerts(scanned)) {
        g_test_message("fast.log does not have one line of text for each alert");
        property_fail(traffic, rule_text->str);
    }
}

static void every_member_was_reached(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (!g_hash_table_contains(reached, members[i]))
            g_test_fail_printf("no awkward text came to \"%s\"", members[i]);
}

int main(int argc, char **argv)
{
    property_init(&argc, &argv, NULL);
    reached = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    property_add("text", SEEDS, check_text);
    g_test_add_func("/text/reaches-every-member", every_member_was_reached);
    return g_test_run();
}
