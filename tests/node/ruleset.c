/* What rules, their variables and the files beside them compile to. */
#include <arpa/inet.h>

#include "proto/rule_header.h"
#include "tests/support/rules.h"
#include "tests/support/scanning.h"

#define RULE(options) "alert tcp any any -> any any (" options ")\n"
#define FILES(...) ((const char *[]){ __VA_ARGS__, NULL })

/* Also gives the problems' messages, one on each line. */
static Ruleset *bind_files(const char *const *files, char **messages)
{
    g_autoptr(Bundle) bundle = bundle_of_files(files);
    g_autoptr(GArray) problems = problems_new();
    Ruleset *ruleset = ruleset_bind(bundle, &(RuleSettings){ 0 }, problems, NULL);
    g_assert_nonnull(ruleset);
    GString *lines = g_string_new(NULL);
    for (unsigned i = 0; i < problems->len; i++)
        g_string_append_printf(lines, "%s\n", g_array_index(problems, Problem, i).message);
    *messages = g_string_free(lines, FALSE);
    return ruleset;
}

static const Rule *first_rule(const Ruleset *ruleset)
{
    return program_rules(ruleset_program(ruleset));
}

static void test_files_as_people_save_them(void)
{
    static const char *const forms[] = {
        RULE("sid:1;") RULE("content:\"a b\"; sid:2;"),
        "\xef\xbb\xbf# first\r\nalert tcp any any -> any any (sid:1;)\r\n\r\n  \r\n"
        "alert TCP any any -> any any (content:\"a b\"; sid:2;)",
        "alert tcp any any -> any any (sid:1;)\ralert tcp any any -> any any (content:\"a b\"; sid:2;)\r",
        "# alert tcp any any -> any any ( \\\n    sid:9;)\n# ends in \\\n" RULE(
            "sid:1;") "\xef\xbb\xbf  alert tcp any any \\ \r\n -> any any (content:\"a \\\nb\"; "
                      "\\\n\tsid:2;)  \n",
    };
    g_autoptr(Ruleset) clean = ruleset_of_text(forms[0]);
    for (size_t i = 1; i < G_N_ELEMENTS(forms); i++) {
        g_autoptr(Ruleset) ruleset = ruleset_of_text(forms[i]);
        g_assert_cmpuint(ruleset->count, ==, 2);
        g_assert_cmpmem(&ruleset->digest, sizeof(Hash), &clean->digest, sizeof(Hash));
    }
}

static void test_description(void)
{
    g_autoptr(Ruleset) ruleset = ruleset_of_text(
        "\n# one\nalert tcp any any -> any any (msg:\"caf\xe9 \\\"1\\\"\\;\"; \\\nclasstype:trojan-activity; "
        "metadata:a 1; metadata:b 2, c 3; target:dest_ip; gid:3; sid:7; rev:2;)\n" RULE(
            "priority:4; classtype:misc-attack; sid:8;"));
    const RuleInfo *rule = ruleset->rules;
    g_assert_cmpstr(rule->message, ==, "café \"1\";");
    g_assert_cmpstr(rule->category, ==, "A Network Trojan was detected");
    g_assert_cmpstr(rule->metadata, ==, "a 1, b 2, c 3");
    g_assert_true(rule->priority == 1 && rule->gid == 3 && rule->rev == 2 && rule->line == 3);
    g_assert_null(memchr(rule->text.at, '\n', rule->text.length));
    g_assert_cmpuint(ruleset->rules[1].priority, ==, 4);
}

static bool has_address(const Ruleset *ruleset, const char *text)
{
    bool ipv6 = strchr(text, ':');
    Unit unit = { .flags = ipv6 ? UNIT_IPV6 : UNIT_IPV4 };
    g_assert_cmpint(inet_pton(ipv6 ? AF_INET6 : AF_INET, text, &unit.source), ==, 1);
    return address_set_has(ruleset_program(ruleset), first_rule(ruleset)->source, &unit, &unit.source);
}

static void test_addresses(void)
{
    static const struct {
        const char *set, *inside, *outside;
    } rows[] = {
        { "10.1.2.3/24", "10.1.2.0", "10.1.3.0" },
        { "10.0.0.5-10.0.0.9", "10.0.0.9", "10.0.0.4" },
        { "$EXTERNAL_NET", "255.255.255.255", "172.31.255.255" },
        { "$EXTERNAL_NET", "0.0.0.0", "2001:db8::1" },
        { "!$EXTERNAL_NET", "10.0.0.1", "11.0.0.0" },
        { "[10.0.0.0/8,![10.1.0.0/16,!10.1.1.1]]", "10.1.1.1", "10.1.1.2" },
        { "[!10.0.0.1,10.0.0.0/30,10.0.0.4]", "10.0.0.4", "10.0.0.1" },
        { "[2001:db8::/32,1.1.1.1]", "2001:db8:ffff::", "2001:db9::" },
        { "!ff00::/8", "::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff" },
        { "[any,!1.1.1.1]", "::1", "1.1.1.1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = g_strdup_printf("alert ip %s any -> any any (sid:1;)", rows[i].set);
        g_autoptr(Ruleset) ruleset = ruleset_of_text(text);
        if (!has_address(ruleset, rows[i].inside) || has_address(ruleset, rows[i].outside))
            g_test_fail_printf("%s", rows[i].set);
    }
}

static void test_equal_sets_are_one(void)
{
    g_autoptr(Ruleset) ruleset =
        ruleset_of_text("alert tcp 10.0.0.0/31 [:79,81:] -> [10.0.0.1,10.0.0.0] !$HTTP_PORTS (sid:1;)");
    const Rule *rule = first_rule(ruleset);
    g_assert_true(rule->source == rule->destination && rule->source != SET_ANY);
    g_assert_true(rule->source_ports == rule->destination_ports && rule->source_ports != SET_ANY);
}

static void test_variables(void)
{
    g_autoptr(Bundle) bundle =
        bundle_of_files(FILES("a.rules", "alert ip $EXTERNAL_NET any -> any any (sid:1;)"));
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    RuleSettings settings = { .address_groups = groups };
    g_hash_table_insert(groups, "HOME_NET", "[8.0.0.0/8, 9.9.9.9]");
    g_autoptr(Ruleset) ruleset = ruleset_bind(bundle, &settings, problems, NULL);
    g_assert_true(has_address(ruleset, "10.0.0.1") && !has_address(ruleset, "9.9.9.9"));

    g_autoptr(GError) error = NULL;
    g_hash_table_insert(groups, "HOME_NET", "!$EXTERNAL_NET");
    g_assert_null(ruleset_bind(bundle, &settings, problems, &error));
    g_assert_true(g_pattern_match_simple("vars.address-groups.HOME_NET: *refers to itself", error->message));
}

/* A worker compiles the variables of any member. Each of these doubles the one before. */
static void test_variables_that_multiply(void)
{
    g_autoptr(Bundle) bundle = bundle_of_files(FILES("a.rules", "alert ip any any -> any any (sid:1;)"));
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_hash_table_insert(groups, g_strdup("V99"), g_strdup("[::1,::3,::5,::7,::9,::b,::d,::f]"));
    for (unsigned i = 98; i > 70; i--)
        g_hash_table_insert(groups, g_strdup_printf("V%u", i), g_strdup_printf("$V%u,$V%u", i + 1, i + 1));
    g_autoptr(GError) error = NULL;
    g_assert_null(ruleset_bind(bundle, &(RuleSettings){ .address_groups = groups }, problems, &error));
    g_assert_nonnull(strstr(error->message, "a list has more than"));
}

/* Each rule has a list of its own, as long as the variable. */
static void test_lists_that_multiply(void)
{
    g_autoptr(GString) variable = g_string_new("1.0.0.0"), rules = g_string_new(NULL);
    for (unsigned i = 0; i < 1 << 16; i++)
        g_string_append_printf(variable, ",2.%u.%u.1", i >> 8, i & 255);
    for (unsigned sid = 1; sid <= 33; sid++)
        g_string_append_printf(rules, "alert ip [$HOME_NET,3.0.0.%u] any -> any any (sid:%u;)\n", sid, sid);
    g_autoptr(Bundle) bundle = bundle_of_files(FILES("a.rules", rules->str));
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(groups, "HOME_NET", variable->str);
    g_autoptr(Ruleset) ruleset =
        ruleset_bind(bundle, &(RuleSettings){ .address_groups = groups }, problems, NULL);
    g_assert_cmpuint(ruleset->count, ==, 31);
    g_assert_nonnull(strstr(g_array_index(problems, Problem, 0).message, "ranges of addresses and ports"));
}

static void test_raw_buffers(void)
{
    static const struct {
        const char *rule;
        Buffer first, last;
    } rows[] = {
        { RULE("content:\"a\"; sid:1;"), BUF_PACKET, BUF_STREAM },
        { RULE("content:\"a\"; startswith; sid:1;"), BUF_SEGMENT, BUF_STREAM },
        { RULE("content:\"a\"; stream_size:client,<,9; sid:1;"), BUF_SEGMENT, BUF_STREAM },
        { RULE("content:\"a\"; ttl:1; sid:1;"), BUF_SEGMENT, BUF_PACKET },
        { RULE("content:\"a\"; depth:1; flow:only_stream; sid:1;"), BUF_STREAM, BUF_STREAM },
        { "alert udp any any -> any any (content:\"a\"; depth:1; sid:1;)", BUF_PACKET, BUF_PACKET },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Ruleset) ruleset = ruleset_of_text(rows[i].rule);
        const Section *section = program_sections(ruleset_program(ruleset));
        if (section->first_buffer != rows[i].first || section->last_buffer != rows[i].last ||
            !(first_rule(ruleset)->required & UNIT_FIRST))
            g_test_fail_printf("%s", rows[i].rule);
    }
}

static void test_spellings_compile_alike(void)
{
    static const char *const pairs[][2] = {
        { RULE("content:\"A\"; http_uri; nocase; pcre:\"/b/UR\"; sid:1;"),
          "alert tcp any any -> any any (flow:to_server; http.uri; content:\"|61|\"; nocase; pcre:\"/b/R\"; "
          "sid:1;)" },
        { RULE("content:\"ab\"; depth:2; isdataat:!1,relative; sid:1;"),
          RULE("content:\"ab\"; startswith; endswith; sid:1;") },
        { RULE("http.uri; content:\"a\"; http.host; content:\"b\"; http.uri; content:\"c\"; distance:0; "
               "sid:1;"),
          RULE("http.uri; content:\"a\"; content:\"c\"; distance:0; http.host; content:\"b\"; sid:1;") },
        { RULE("urilen:3<>9; sid:1;"), RULE("http.uri; bsize:3-9; sid:1;") },
        { RULE("fileext:\"EXE\"; sid:1;"), RULE("file.name; content:\".exe\"; nocase; endswith; sid:1;") },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        g_autoptr(Ruleset) one = ruleset_of_text(pairs[i][0]);
        g_autoptr(Ruleset) other = ruleset_of_text(pairs[i][1]);
        if (!g_bytes_equal(one->program, other->program))
            g_test_fail_printf("%s", pairs[i][0]);
    }
}

static void test_kinds(void)
{
    g_autoptr(Ruleset) ruleset = ruleset_of_text(
        RULE("flowbits:set,a; sid:1;") "alert ip $EXTERNAL_NET any -> any any (sid:2;)\n" RULE(
            "flow:to_server; sid:3;") RULE("app-layer-protocol:tls; sid:4;")
            RULE("decode-event:ipv4.trunc_pkt; sid:5;") RULE("content:\"a\"; sid:6;")
                RULE("http.uri; content:\"a\"; sid:7;") "alert http any any -> any any (sid:8;)");
    g_autoptr(GString) kinds = g_string_new(NULL);
    for (const RuleInfo *rule = ruleset->rules; rule < ruleset->rules + ruleset->count; rule++)
        g_string_append_printf(kinds, "%u%s%s%s%s%s%s ", rule->sid, rule->ip_only ? ",ip" : "",
                               rule->detection_only ? ",detection" : "", rule->events_only ? ",events" : "",
                               rule->is_transactional ? ",transaction" : "", rule->passes_flow ? ",flow" : "",
                               rule->passes_stream ? ",stream" : "");
    g_assert_cmpstr(kinds->str, ==,
                    "1,ip,flow 2,flow 3 4,detection,flow 5,events 6,stream 7,transaction,flow 8,flow ");
}

static void test_rank(void)
{
    g_autoptr(Ruleset) ruleset = ruleset_of_text(
        RULE("sid:1;") RULE("priority:1; sid:2;") RULE("xbits:set,a,track ip_src; sid:3;")
            RULE("flowint:aa,+,1; sid:4;") RULE("flowbits:isset,b; sid:5;")
                RULE("flowbits:isset,a; flowbits:set,b; sid:6;") RULE(
                    "flowbits:set,a; sid:7;") "drop tcp any any -> any any (sid:8;)\npass tcp any any -> any "
                                              "any (sid:10;)\npass tcp any any -> any any (sid:9;)");
    static const uint32_t ranks[] = { 9, 8, 7, 6, 5, 4, 3, 2, 1, 0 };
    for (uint32_t i = 0; i < ruleset->count; i++)
        g_assert_cmpuint(ruleset->rules[i].rank, ==, ranks[i]);
}

static void test_duplicates(void)
{
    g_autofree char *messages = NULL;
    g_autoptr(Ruleset) ruleset =
        bind_files(FILES("a.rules", RULE("sid:1; rev:1;") RULE("sid:1; gid:2;"), "b.rules",
                         RULE("sid:1; rev:3; depth:1;") RULE("sid:1; rev:2;") RULE("sid:1; rev:2;")),
                   &messages);
    g_assert_cmpstr(messages, ==,
                    "b.rules:1: sid 1: depth: needs a content before it\n"
                    "b.rules:2: sid 1: rev 2 replaces rev 1 of a.rules:1\n"
                    "b.rules:3: sid 1: the rule at b.rules:2 has this sid already\n");
    g_assert_true(ruleset->count == 2 && ruleset->invalid == 2 && ruleset->rules[0].rev == 2);
}

static void test_classification(void)
{
    g_autofree char *messages = NULL;
    g_autoptr(Ruleset) ruleset = bind_files(
        FILES("a.rules", RULE("classtype:ours; reference:wiki,1; sid:1;") RULE("classtype:unknown; sid:2;"),
              "classification.config",
              "config classification: Ours,Seen here, once, 2\r\nconfig "
              "classification:unknown,Odd,4\r\nours,x,1",
              "reference.config", "config reference: WIKI https://wiki.example/"),
        &messages);
    g_assert_cmpstr(messages, ==,
                    "classification.config:3: expected 'config classification: NAME,DESCRIPTION,PRIORITY'\n");
    g_assert_cmpstr(ruleset->rules[0].category, ==, "Seen here, once");
    g_assert_true(ruleset->rules[0].priority == 2 && ruleset->rules[1].priority == 4);
}

static void test_pasted_lines(void)
{
    g_autofree char *messages = NULL;
    g_autoptr(Ruleset) ruleset =
        bind_files(FILES("a.rules", (RULE("sid:1;")), "reference.config", "config\u00a0reference: wiki x",
                         "threshold.config", "suppress\u00a0gen_id 1, sig_id 1"),
                   &messages);
    g_assert_cmpuint(ruleset->invalid, ==, 2);
    g_assert_true(g_pattern_match_simple(
        "reference.config:1: *no-break space*\nthreshold.config:1: *no-break space*", messages));
}

static void test_threshold_file(void)
{
    g_autofree char *messages = NULL;
    g_autoptr(Ruleset) ruleset = bind_files(
        FILES(
            "a.rules",
            RULE("sid:1;") RULE("threshold:type limit,track by_src,count 2,seconds 9; sid:2;")
                RULE("threshold:type limit,track by_src,count 3,seconds 9; sid:3;")
                    RULE("detection_filter:track by_src,count 4,seconds 9; sid:4;") RULE("gid:2; sid:5;"),
            "threshold.config",
            "event_filter gen_id 1, sig_id 0, type both, track by_dst, count 10, seconds 9\n"
            "threshold gen_id 1, sig_id 3, type limit, track by_rule, \\\n count 30, seconds 9 # too noisy\n"
            "threshold gen_id 1, sig_id 4, type limit, track by_rule, count 40, seconds 9\n"
            "rate_filter gen_id 1, sig_id 2, track by_src, count 20, seconds 1, new_action drop, timeout 5\n"
            "suppress gen_id 1, sig_id 2, track by_either, ip [10.0.0.1, $HOME_NET]\n"
            "suppress gen_id 2, sig_id 5\nsuppress gen_id 1, sig_id 6\nsuppress gen_id 1, sig_id 1, track "
            "by_src\n"),
        &messages);
    g_assert_cmpstr(
        messages, ==,
        "threshold.config:9: sid 1: expected 'suppress gen_id N, sig_id N[, track by_src|by_dst|by_either, "
        "ip ADDRESSES]'\n"
        "threshold.config:4: sid 4: the rule has a detection_filter, so this line does not apply\n"
        "threshold.config:8: sid 6: no such rule is loaded\n");
    g_autoptr(GString) counts = g_string_new(NULL);
    for (const RuleInfo *rule = ruleset->rules; rule < ruleset->rules + ruleset->count; rule++) {
        for (uint32_t i = 0; i < rule->thresholds.count; i++)
            g_string_append_printf(counts, "%u ", ruleset->thresholds[rule->thresholds.first + i].count);
        g_string_append(counts, rule->silent ? "silent;" : ";");
    }
    g_assert_cmpstr(counts->str, ==, "10 ;0 2 20 ;30 ;4 ;silent;");
    g_assert_cmpuint(ruleset->invalid, ==, 1);
}

/* The entry's reputation, or -1 if the list lacks it. */
static int look_up(const Ruleset *ruleset, uint32_t list, Bytes entry)
{
    const Program *program = ruleset_program(ruleset);
    Run run = program_lists(program)[list].slots;
    for (uint32_t at = list_hash(entry.at, entry.length);; at++) {
        ListSlot slot = program_list_slots(program)[run.first + at % run.count];
        if (slot.length == 0 ||
            bytes_equal(entry, (Bytes){ program_bytes(program) + slot.offset, slot.length }))
            return slot.length ? slot.reputation : -1;
    }
}

static void test_lists(void)
{
    g_autofree char *messages = NULL;
    g_autoptr(Ruleset) ruleset = bind_files(
        FILES("a.rules",
              RULE("tls.sni; dataset:isset,names,type string,load ./names; sid:1;")
                  RULE("http.host; datarep:names,>,5; sid:2;")
                      RULE("ip.src; dataset:isnotset,hosts,type ip,load ../hosts,memcap 1mb; sid:3;")
                          RULE("tls.sni; dataset:isset,names,type md5; sid:4;")
                              RULE("tls.sni; dataset:isset,sums,type md5,load names; sid:5;"),
              "names", "\xef\xbb\xbfYQ==\r\n\r\nYWJj, 7\r\nYWJj,9", "__/hosts",
              "10.0.0.1\n::ffff:10.0.0.2\n::1\n"),
        &messages);
    g_assert_cmpstr(
        messages, ==,
        "a.rules:4: sid 4: dataset: an earlier rule gave the list 'names' another type or file\n"
        "a.rules:5: sid 5: dataset: the list 'sums': names:1: expected an MD5 hash of 32 hex digits\n");
    g_assert_cmpint(look_up(ruleset, 0, BYTES("a")), ==, 0);
    g_assert_cmpint(look_up(ruleset, 0, BYTES("abc")), ==, 7);
    g_assert_cmpint(look_up(ruleset, 0, BYTES("ab")), ==, -1);
    g_assert_cmpint(look_up(ruleset, 1, BYTES("\x0a\0\0\2")), ==, 0);
    g_assert_cmpint(look_up(ruleset, 1, BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1")), ==, 0);
}

/* Each row is tried on one SYN with the TTL 64, a datagram of five bytes, and an ICMPv6 echo. */
static void test_packet_keywords(void)
{
    static const struct {
        const char *protocol, *options;
        unsigned alerts;
    } rows[] = {
        { "tcp", "flags:S;", 1 },         { "tcp", "flags:SA;", 0 },
        { "tcp", "flags:+S;", 1 },        { "tcp", "flags:*FS;", 1 },
        { "tcp", "flags:!S;", 0 },        { "tcp", "flags:0,S;", 1 },
        { "ip", "ttl:63<>65;", 3 },       { "ip", "ttl:64-70;", 0 },
        { "ip", "ttl:!64-70;", 3 },       { "ip", "ttl:<=64;", 3 },
        { "ip", "ttl:<64;", 0 },          { "ip", "ttl:&0xc0=0x40;", 3 },
        { "udp", "dsize:>=5;", 1 },       { "udp", "dsize:!5;", 0 },
        { "ip", "ip_proto:>tcp;", 2 },    { "ip", "ip_proto:udp;", 1 },
        { "icmp", "itype:128;", 1 },      { "icmpv4", "", 0 },
        { "ip", "l3_proto:ipv6;", 1 },    { "ip", "fragbits:!M;", 2 },
        { "ip", "udpv4-csum:valid;", 1 }, { "ip", "ipopts:any;", 0 },
        { "ip", "fragoffset:0;", 2 },     { "ip", "ip.dst; content:\"|c0 00 02 01|\"; bsize:4;", 2 },
    };
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:80");
    g_array_set_size(traffic->frames, 1);
    traffic_udp(traffic, "10.0.0.1:40000", "192.0.2.1:9", BYTES("hello"));
    traffic_icmp(traffic, "2001:db8::1", "2001:db8::2", 128, 0, BYTES("\0\1\0\1"));

    g_autoptr(GString) rules = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_string_append_printf(rules, "alert %s any any -> any any (%s sid:%zu;)\n", rows[i].protocol,
                               rows[i].options, i + 1);
    g_autoptr(Scanned) scanned = scan_traffic(traffic, (Scanning){ .rules = rules->str });
    unsigned alerts[G_N_ELEMENTS(rows)] = { 0 };
    for (char *at = scanned->sids; *at;)
        alerts[strtoul(at, &at, 10) - 1]++;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (alerts[i] != rows[i].alerts)
            g_test_fail_printf("%s %s gave %u alerts", rows[i].protocol, rows[i].options, alerts[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ruleset/files-as-people-save-them", test_files_as_people_save_them);
    g_test_add_func("/ruleset/description", test_description);
    g_test_add_func("/ruleset/addresses", test_addresses);
    g_test_add_func("/ruleset/equal-sets-are-one", test_equal_sets_are_one);
    g_test_add_func("/ruleset/variables", test_variables);
    g_test_add_func("/ruleset/variables-that-multiply", test_variables_that_multiply);
    g_test_add_func("/ruleset/lists-that-multiply", test_lists_that_multiply);
    g_test_add_func("/ruleset/raw-buffers", test_raw_buffers);
    g_test_add_func("/ruleset/spellings-compile-alike", test_spellings_compile_alike);
    g_test_add_func("/ruleset/kinds", test_kinds);
    g_test_add_func("/ruleset/rank", test_rank);
    g_test_add_func("/ruleset/duplicates", test_duplicates);
    g_test_add_func("/ruleset/classification", test_classification);
    g_test_add_func("/ruleset/pasted-lines", test_pasted_lines);
    g_test_add_func("/ruleset/threshold-file", test_threshold_file);
    g_test_add_func("/ruleset/lists", test_lists);
    g_test_add_func("/ruleset/packet-keywords", test_packet_keywords);
    return g_test_run();
}
