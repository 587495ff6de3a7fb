/* Which rules load, which are invalid and which unsupported, and what the user is told. */
#include "node/rules/keyword_table.h"
#include "tests/support/rules.h"

typedef struct {
    const char *rule;  /* a whole rule; or "PROTOCOL| OPTIONS", which gets any address and a sid */
    const char *cause; /* a part of the message */
} Row;

static const Row accepted[] = {
    { "tcp| " },
    { "HTTP| Content:\"a\"; NOCASE;" },
    { "tcp| content:\"a|0d 0A|\\;\\\"\\\\\"; offset:0x10; depth:6;" },
    { "tcp| content: ! \"a\" ; distance : -1; within:1;" },
    { "tcp| content:\"abc\"; fast_pattern:1,2; content:\"d\"; distance:0; endswith;" },
    { "tcp| content:\"a\"; http_uri; content:\"b\"; distance:0; http_uri; pcre:\"/c/UR\";" },
    { "tcp| uricontent:\"a\"; nocase; urilen:>5,raw;" },
    { "tcp| file_data; content:\"a\"; pkt_data; content:\"b\"; rawbytes;" },
    { "tcp| pcre:\"/(a)\\1/smi\"; pcre:!\"/b/R\";" },
    { "tcp| byte_extract:2,0,n,little; byte_jump:n,0,relative,align; byte_test:4,!&,0x80,n; isdataat:!n;" },
    { "tcp| byte_math:bytes 1, offset 0, oper <<, rvalue 2, result r; content:\"a\"; within:r;" },
    { "tcp| content:\"a\"; base64_decode:bytes 8,relative; base64_data; content:\"b\"; bsize:6;" },
    { "tcp| asn1:double_overflow, relative_offset 2 oversize_length 9; entropy:offset 1, value 4-5.5;" },
    { "http| http.uri; content:\"a\"; from_base64:offset 2; gunzip:max-size 1kb; content:\"b\";" },
    { "http| http.host; dotprefix; content:\".a\"; endswith; http.referer; absent;" },
    { "http| http.uri; urilen:3; http.referer; absent:or_else; content:!\"a\";" },
    { "http| http.uri; content:\"a\"; threshold:type both,track by_src,count 2,seconds 1; "
      "threshold:type limit, seconds 9, count 1, track by_dst;" },
    { "tls| ssl_version:tls1.0,tls1.3; ssl_state:!client_hello; "
      "tls_cert_notafter:2015-01<>2020-02-03T10:11;" },
    { "dns| dns.rcode:!NXDOMAIN; dns.rrtype:>5; dns.query; content:\"a\";" },
    { "tcp| flags:A+,12; ttl:3-10; dsize:!0-159; window:!5; fragbits:!D; tos:x1f;" },
    { "ip| ip_proto:!1; ip_proto:<TCP; sameip;" },
    { "tcp| flow:established, from_client, no_stream; stream_size:both,>=, 3;" },
    { "tcp| flowbits:isset,a | b; flowbits:set,a; flowbits:set,b; flowint:n,+,1; xbits:set,c,track "
      "ip_pair;" },
    { "tcp| classtype:Trojan-Activity; reference:cve,2001-1; metadata:service http; tag:session,5,packets;" },
    { "tcp| requires:version >= 7.0.3 < 8 | >= 8.0.1, feature ja3, keyword content;" },
    { "drop tcp [10.0.0.0/8, !10.1.0.0/255.255.0.0, ::1-::5] [1:9,!3] <> ![$HOME_NET,] 1024: (sid:1;)" },
    { "\talert\ttcp\tany\tany\t->\tany\tany\t(msg:\"caf\xe9\";\tsid:1;)" },
};

static const Row invalid[] = {
    { "alrt tcp any any -> any any (sid:1;)", "test.rules:1: sid 1: a rule starts with alert" },
    { "alert tpc any any -> any any (sid:1;)", "'tpc' is not a protocol" },
    { "alert tcp any -> any any (sid:1;)", "expected ACTION PROTOCOL ADDRESS PORT" },
    { "alert tcp any any <- any any (sid:1;)", "expected -> or <>" },
    { "alert tcp any any \u2013> any any (sid:1;)", "a long dash" },
    { "alert tcp any any -> any any", "no options" },
    { "alert tcp any any -> any any (msg:\"a\";)", "no sid" },
    { "alert tcp any any -> any any (sid:1)", "a semicolon is missing after 'sid:1'" },
    { "alert tcp any any -> any any (sid:1;) # why", "a comment needs a line of its own" },
    { "alert tcp $OFFICE any -> any any (sid:1;)", "the variable $OFFICE is not defined" },
    { "alert tcp any $HOME_NET -> any any (sid:1;)", "vars.port-groups" },
    { "alert tcp 10.0.0.0/33 any -> any any (sid:1;)", "'10.0.0.0/33' is not a valid address" },
    { "alert tcp any 9:8 -> any any (sid:1;)", "'9:8' is not a valid port" },
    { "alert tcp !any any -> any any (sid:1;)", "leaves no address" },
    { "alert tcp any [80,!80] -> any any (sid:1;)", "leaves no port" },
    { "modbus| ", "modbus is turned off" },
    { "tcp| contnet:\"a\";", "unknown keyword 'contnet'; did you mean 'content'?" },
    { "tcp| smb.share; content:\"a\"; nocaes;", "did you mean 'nocase'?" },
    { "tcp| msg:\u201chello\u201d;", "curly quotes" },
    { "tcp| msg:\"a\x1b[2J\";", "control character" },
    { "tcp| \u202e:1;", "unknown keyword '\\xe2\\x80\\xae'" },
    { "tcp| content:a;", "must be in double quotes" },
    { "tcp| content:\"a\" depth:1;", "a semicolon is missing" },
    { "tcp| content:\"a\"b\";", "a quote inside" },
    { "tcp| content:\"|0d 0|\";", "odd" },
    { "tcp| content:\"|0g|\";", "'g' is not a hex digit" },
    { "tcp| content:\"a|0d\";", "none closes" },
    { "tcp| content:\"a\\b\";", "a backslash itself" },
    { "tcp| depth:1;", "depth: needs a content before it" },
    { "tcp| content:\"ab\"; depth:1;", "less than the content's 2 bytes" },
    { "tcp| content:\"a\"; depth:2; depth:3;", "twice" },
    { "tcp| content:\"a\"; depth:2; distance:3;", "either offset and depth, or distance and within" },
    { "tcp| content:\"a\"; startswith; offset:1;", "no other position" },
    { "tcp| content:\"a\"; distance:1048577;", "expected -1048576..1048576|VAR, not '1048577'" },
    { "tcp| content:\"a\"; depth:n;", "'n' is no number" },
    { "tcp| content:\"a\"; nocase:1;", "takes no value" },
    { "tcp| content:\"a\"; fast_pattern; content:\"b\"; fast_pattern;", "only one" },
    { "tcp| content:\"a\"; fast_pattern:only; offset:1;", "cannot have a position" },
    { "tcp| pcre:\"/(a/\";", "missing closing parenthesis" },
    { "tcp| pcre:\"/a+{,5}/\";", "does not follow a repeatable item" },
    { "tcp| pcre:\"/a/K\";", "'K' is not a flag" },
    { "tcp| pcre:\"/a/R\";", "needs a content or pcre before it" },
    { "tcp| http.uri; content:\"a\"; pcre:\"/a/P\";", "http.uri is set" },
    { "tcp| http.uri; content:\"a\"; http_header;", "http.uri is set" },
    { "tcp| byte_test:9,=,1,0;", "byte_test: expected" },
    { "tcp| byte_extract:1,0,n; http.uri; byte_jump:n,0;", "a variable from the raw payload" },
    { "tcp| base64_data; content:\"a\";", "needs a base64_decode" },
    { "tcp| bsize:1;", "needs a sticky buffer" },
    { "tcp| http.uri; http.host; content:\"a\";", "http.uri is not followed by" },
    { "tcp| http.uri; content:\"abc\"; bsize:2;", "can never match" },
    { "tcp| dsize:6; content:\"boom\"; content:\"loom\"; distance:2;", "need 10 bytes" },
    { "tcp| http.host; content:\"A\";", "lower case" },
    { "tcp| http.uri; strip_whitespace; content:\"a b\";", "white space" },
    { "tcp| ja3.hash; content:\"abc\";", "32 hex digits" },
    { "tcp| http.uri; absent; content:\"a\";", "absent:or_else" },
    { "dns| http.uri; content:\"a\";", "does not go with a rule for dns" },
    { "tcp| flow:to_client; http.uri; content:\"a\";", "its flow is the other way" },
    { "tcp| http.uri; content:\"a\"; http.stat_code; content:\"2\";", "both the request and the response" },
    { "tcp| http.header.raw; content:\"a\";", "needs flow:to_server or flow:to_client" },
    { "tcp| http.header.raw; content:\"a\"; http.uri; content:\"b\";", "needs flow:to_server" },
    { "tcp| dsize:3; http.uri; content:\"a\";", "single packets" },
    { "tcp-stream| ttl:3;", "single packets" },
    { "tcp| ttl:>255;", "expected COMPARISON" },
    { "tcp| ip_proto:6;", "has its IP protocol already" },
    { "tcp| flow:to_server,to_client;", "contradicts" },
    { "tcp| flowbits:set,a b;", "has a blank" },
    { "ip| app-layer-protocol:http; app-layer-protocol:!tls;", "contradicts" },
    { "tcp| threshold:type limit, track by_src, count 1;", "threshold: expected" },
    { "tcp| detection_filter:track by_src,count 1,seconds 1; threshold:type limit,track by_src,count "
      "1,seconds 1;",
      "only one threshold" },
    { "dns| dns.query; dataset:isset,bad,type string,load gone.lst;", "cannot read gone.lst" },
};

static const Row unsupported[] = {
    { "template| ", "the protocol template" },
    { "smb| smb.share; content:\"a\"; nocase;", "sid 1: skipped: the keyword 'smb.share' is not supported" },
    { "smb| file.data; content:\"a\";", "'file.data' in smb" },
    { "smb| app-layer-event:smb.malformed_data;", "app-layer-event:smb.malformed_data" },
    { "pkthdr| decode-event:afpacket.trunc_pkt;", "decode-event:afpacket.trunc_pkt" },
    { "pgsql| ", "the protocol pgsql" },
    { "http1:request_line| ", "a hook" },
    { "tcp| byte_test:1,=,1,0,dce;", "'dce'" },
    { "dns| dns.query; dataset:set,seen,type string;", "dataset:set" },
    { "alert http any any => any any (sid:1;)", "(=>)" },
    { "config tcp any any -> any any (sid:1;)", "the action 'config'" },
};

static const Row warned[] = {
    { "tcp| classtype:made-up;", "the classtype 'made-up' is not defined" },
    { "tcp| reference:wiki,1;", "the reference system 'wiki' is not defined" },
    { "tcp| flowbits:isset,never;", "the flowbit 'never' is tested, but no loaded rule sets it" },
    { "tcp| pcre:\"/(a)/i, flow:x/y\";", "what the pcre captures" },
    { "tcp| future.keyword:1; requires:version >= 99;", "skipped: the rule requires version >= 99" },
};

static char *whole_rule(const char *text)
{
    size_t protocol = strcspn(text, "| ");
    return text[protocol] == '|' ? g_strdup_printf("alert %.*s any any -> any any (%s sid:1;)", (int)protocol,
                                                   text, text + protocol + 1)
                                 : g_strdup(text);
}

static Ruleset *bind_text(const char *text, GArray *problems)
{
    g_autoptr(Bundle) bundle = bundle_of_files((const char *[]){ "test.rules", text, NULL });
    Ruleset *ruleset =
        ruleset_bind(bundle, &(RuleSettings){ .disabled_protocols = ON(MODBUS) }, problems, NULL);
    g_assert_nonnull(ruleset);
    return ruleset;
}

static void check_rows(const Row *rows, size_t count, ProblemKind kind)
{
    for (const Row *row = rows; row < rows + count; row++) {
        g_autofree char *text = whole_rule(row->rule);
        g_autoptr(GArray) problems = problems_new();
        g_autoptr(Ruleset) ruleset = bind_text(text, problems);
        const Problem *problem = problems->len > 0 ? &g_array_index(problems, Problem, 0) : NULL;
        if (problems->len != (row->cause != NULL) ||
            (problem && (problem->kind != kind || !strstr(problem->message, row->cause))))
            g_test_fail_printf("%s: %s", row->rule, problem ? problem->message : "no problem");
        if (!g_test_failed()) {
            g_assert_cmpuint(ruleset->invalid, ==, kind == PROBLEM_INVALID);
            g_assert_cmpuint(ruleset->unsupported, ==, kind == PROBLEM_UNSUPPORTED);
            g_assert_cmpuint(ruleset->count, ==,
                             kind == PROBLEM_WARNING && !(problem && strstr(problem->message, "skipped")));
        }
    }
}

static void test_accepted(void)
{
    check_rows(accepted, G_N_ELEMENTS(accepted), PROBLEM_WARNING);
}

static void test_invalid(void)
{
    check_rows(invalid, G_N_ELEMENTS(invalid), PROBLEM_INVALID);
}

static void test_unsupported(void)
{
    check_rows(unsupported, G_N_ELEMENTS(unsupported), PROBLEM_UNSUPPORTED);
}

static void test_warned(void)
{
    check_rows(warned, G_N_ELEMENTS(warned), PROBLEM_WARNING);
}

static void test_one_warning_for_each_keyword(void)
{
    g_autoptr(GString) text = g_string_new("alert ip any any -> any any (geoip:src,NL; sid:99;)\n");
    for (int sid = 1; sid <= 9; sid++)
        g_string_append_printf(text, "alert ip any any -> any any (filestore; flowbits:set,kept; sid:%d;)\n",
                               sid);
    g_string_append(text, "alert ip any any -> any any (flowbits:isset,kept; sid:10;)");
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(Ruleset) ruleset = bind_text(text->str, problems);

    g_assert_cmpuint(ruleset->unsupported, ==, 10);
    g_assert_cmpuint(problems->len, ==, 3);
    g_assert_cmpstr(g_array_index(problems, Problem, 1).message, ==,
                    "test.rules:2: sid 1: skipped: the keyword 'filestore' is not supported; "
                    "likewise sid 2, 3, 4, 5, 6 and 3 more");
    g_assert_nonnull(strstr(g_array_index(problems, Problem, 2).message, "the flowbit 'kept'"));
}

/* Every line gets one verdict, whatever is cut from a rule or spliced into it. */
static void test_damaged_rules(void)
{
    static const char *const splices[] = { "",  ";", ",", ":", "\"", "\\", "|",          "!",
                                           "[", "(", "/", "-", "<>", " 0", "99999999999" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    enum { RULES = 20000 };
    for (int i = 0; i < RULES; i++) {
        g_autofree char *rule = whole_rule(accepted[i % G_N_ELEMENTS(accepted)].rule);
        int length = (int)strlen(rule), from = g_rand_int_range(random, 2, length);
        int to = from + g_rand_int_range(random, 0, 12);
        g_string_append_printf(text, "%.*s%s%s gid:%d;)\n", from, rule,
                               splices[g_rand_int_range(random, 0, G_N_ELEMENTS(splices))],
                               g_strdelimit(rule + MIN(to, length), ")", ' '), i + 1);
    }
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(Ruleset) ruleset = bind_text(text->str, problems);
    g_assert_cmpuint(ruleset->count, >, 0);
    g_assert_cmpuint(ruleset->invalid, >, RULES / 2);
    g_assert_cmpuint(ruleset->count + ruleset->invalid + ruleset->unsupported, <=, RULES);
    for (unsigned i = 0; i < problems->len; i++)
        g_assert_true(g_utf8_validate(g_array_index(problems, Problem, i).message, -1, NULL));
}

/* No keyword may trust its value to be there, or to have any shape. */
static void test_odd_values(void)
{
    static const char *const values[] = { "",    ":",     ":,",       ":!", ":\"", ":\" \"", ":\"\\\"", ":1",
                                          ":a,", ":,,,,", ":1,1,1,1", ":<", ":&=", ":-",     ":isset" };
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned count = 0;
    for (const KeywordGroup *group = keyword_groups; group->title; group++)
        for (const Keyword *keyword = group->keywords; keyword->name; keyword++)
            for (size_t i = 0; i < 2 * G_N_ELEMENTS(values); i++)
                g_string_append_printf(text, "alert ip any any -> any any (%s %s%s; sid:%u;)\n",
                                       i % 2 ? "file.data;" : "content:\"a\";", keyword->name, values[i / 2],
                                       ++count);
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(Ruleset) ruleset = bind_text(text->str, problems);
    g_assert_cmpuint(ruleset->count, >, 0);
    for (unsigned i = 0; i < problems->len; i++)
        g_assert_null(strstr(g_array_index(problems, Problem, i).message, "(null)"));
}

static void test_manual_lists_the_table(void)
{
    g_autoptr(GString) expected = g_string_new(NULL);
    keywords_markdown(expected);
    g_autofree char *path = g_build_filename(g_getenv("PICKET_SOURCE"), "docs", "keywords.md", NULL);
    g_autofree char *written = NULL;
    if (g_file_get_contents(path, &written, NULL, NULL) && g_str_equal(written, expected->str))
        return;
    g_autofree char *fresh = g_build_filename(g_getenv("PICKET_BUILD"), "keywords.md", NULL);
    g_assert_true(g_file_set_contents(fresh, expected->str, -1, NULL));
    g_test_fail_printf("the table of keywords has changed: cp %s %s", fresh, path);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/verdicts/accepted", test_accepted);
    g_test_add_func("/verdicts/invalid", test_invalid);
    g_test_add_func("/verdicts/unsupported", test_unsupported);
    g_test_add_func("/verdicts/warned", test_warned);
    g_test_add_func("/verdicts/one-warning-for-each-keyword", test_one_warning_for_each_keyword);
    g_test_add_func("/verdicts/damaged-rules", test_damaged_rules);
    g_test_add_func("/verdicts/odd-values", test_odd_values);
    g_test_add_func("/keywords/manual-lists-the-table", test_manual_lists_the_table);
    return g_test_run();
}
