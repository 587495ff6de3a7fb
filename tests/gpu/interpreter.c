/* A rule's options on one unit give a verdict. The odd ones among these are Suricata's. */
#include "gpu/interpreter/interpreter.h"
#include "gpu/interpreter/host_interpreter.h"
#include "gpu/interpreter/regexes.h"
#include "proto/batch_builder.h"
#include "tests/support/rules.h"

typedef struct {
    Buffer buffer;
    Bytes bytes;
    uint32_t base;
    uint8_t flags; /* SPAN_FRESH is added, unless the piece is stale */
    bool is_stale;
} Piece;

enum { MAX_PIECES = 3 };

/* One rule, and a batch of one unit. */
typedef struct {
    Ruleset *ruleset;
    InterpreterTables *tables;
    Interpreter *interpreter;
    BatchHeader *batch;
} Bench;

static void bench_clear(Bench *bench)
{
    interpreter_free(bench->interpreter);
    interpreter_tables_free(bench->tables);
    ruleset_unref(bench->ruleset);
    g_free(bench->batch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bench, bench_clear)

static BatchHeader *batch_of(const Piece pieces[MAX_PIECES])
{
    g_autofree uint8_t *buffer = g_malloc(BATCH_MAX_SIZE);
    BatchBuilder builder;
    batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    batch_add_unit(&builder, &(Unit){ 0 });
    for (const Piece *piece = pieces; piece < pieces + MAX_PIECES && piece->bytes.at; piece++)
        batch_add_span(&builder, (Span){ batch_add_bytes(&builder, piece->bytes), piece->bytes.length,
                                         piece->base, .buffer = piece->buffer,
                                         .flags = piece->flags | (piece->is_stale ? 0 : SPAN_FRESH) });
    const BatchHeader *batch = batch_finish(&builder);
    batch_builder_clear(&builder);
    return g_memdup2(batch, batch->size);
}

static Bench bench_of(const char *options, const Piece pieces[MAX_PIECES])
{
    g_autofree char *text = g_strdup_printf("alert ip any any -> any any (%s sid:1;)", options);
    Bench bench = { .ruleset = ruleset_of_text(text), .batch = batch_of(pieces) };
    bench.tables = interpreter_tables_new(ruleset_program(bench.ruleset),
                                          &(MatcherSettings){ .pcre_match_limit = 3500 });
    bench.interpreter = interpreter_new(bench.tables);
    interpreter_begin(bench.interpreter, bench.batch);
    return bench;
}

static Verdict first_pass(const Bench *bench)
{
    const Program *program = ruleset_program(bench->ruleset);
    return interpret_rule(program, bench->batch, batch_units(bench->batch), program_rules(program));
}

static void assert_verdict(const char *options, const Piece pieces[MAX_PIECES], Verdict wanted)
{
    g_auto(Bench) bench = bench_of(options, pieces);
    Report report = { 0 };
    interpreter_decide(bench.interpreter, 0, 0, &report);
    Verdict verdict = report.count                 ? VERDICT_MATCH
                      : report.limits[LIMIT_STEPS] ? VERDICT_OUT_OF_STEPS
                      : report.limits[LIMIT_PCRE]  ? VERDICT_PCRE_LIMIT
                                                   : VERDICT_NO_MATCH;
    report_clear(&report);
    if (verdict != wanted)
        g_test_fail_printf("%s on '%.40s' gives verdict %d", options, pieces[0].bytes.at, verdict);

    /* The whole rule in one pass, which does not ask for a fresh span, agrees with the two passes. */
    if (!pieces[0].is_stale)
        g_assert_cmpint(interpreter_explain(bench.interpreter, 0, 0).verdict, ==, verdict);
}

typedef struct {
    const char *options;
    Bytes hit, miss;
} Pair;

#define TEXT(literal)                                   \
    {                                                   \
        (const uint8_t *)(literal), sizeof(literal) - 1 \
    }

static void assert_pairs(const Pair *rows, size_t count, Buffer buffer)
{
    for (const Pair *row = rows; row < rows + count; row++) {
        assert_verdict(row->options, (Piece[MAX_PIECES]){ { buffer, row->hit } }, VERDICT_MATCH);
        assert_verdict(row->options, (Piece[MAX_PIECES]){ { buffer, row->miss } }, VERDICT_NO_MATCH);
    }
}

static void test_contents(void)
{
    static const Pair rows[] = {
        { "content:\"ab\"; nocase;", TEXT("xAb"), TEXT("xA\x02") },
        { "content:\"ab\"; offset:1; depth:3;", TEXT("xxab"), TEXT("abxab") },
        { "content:\"ab\"; startswith;", TEXT("abx"), TEXT("xab") },
        { "content:\"ab\"; endswith;", TEXT("abxab"), TEXT("abx") },
        { "content:!\"ab\";", TEXT("ba"), TEXT("bab") },
        { "content:!\"ab\"; endswith;", TEXT("abab"), TEXT("xab") },
        { "content:\"a\"; content:\"b\"; distance:2;", TEXT("axxb"), TEXT("axb") },
        { "content:\"a\"; content:\"b\"; distance:1; within:2;", TEXT("axxb"), TEXT("abxxb") },
        { "content:\"b\"; content:\"a\"; distance:-2; within:1;", TEXT("xab"), TEXT("axb") },
        { "content:\"a\"; content:\"b\"; within:1; content:\"c\"; within:1;", TEXT("a ab abc"),
          TEXT("ab bc") },
        { "content:\"a\"; content:!\"b\"; distance:0;", TEXT("aba"), TEXT("aab") },
        { "content:\"a\"; isdataat:2,relative;", TEXT("axx"), TEXT("xax") },
        { "content:\"a\"; isdataat:!2,relative;", TEXT("axxax"), TEXT("axx") },
        { "content:\"a\"; isdataat:2;", TEXT("axx"), TEXT("ax") },
    };
    assert_pairs(rows, G_N_ELEMENTS(rows), BUF_PACKET);
}

static void test_regexes(void)
{
    static const Pair rows[] = {
        { "pcre:\"/^a+$/i\";", TEXT("aA"), TEXT("ab") },
        { "pcre:!\"/a\\d/\";", TEXT("ab"), TEXT("a1") },
        { "content:\"=\"; pcre:\"/^\\d/R\";", TEXT("=a=1"), TEXT("1=a") },
        { "pcre:\"/\\d/\"; content:\"x\"; within:1;", TEXT("1 2x"), TEXT("1 x") },
        { "pcre:\"/\\d/\"; content:\"x\"; distance:0; content:\"y\";", TEXT("y1x"), TEXT("yx1") },
        { "pcre:\"/^a{,2}b[{,2}]\\{,2}/\";", TEXT("aab,{,2}"), TEXT("aab0{,2}") },
        { "pcre:\"/(*NOTEMPTY)a*/\";", TEXT("ba"), TEXT("b") },
        { "pcre:\"/^[]{,2}][[:alpha:]{,2}]/\";", TEXT("]{"), TEXT("]0") },
        { "pcre:\"/^[^]{,2}](?#[)\\Q[{,1}\\E\\c[a{,2}$/\";", TEXT("0[{,1}\33aa"), TEXT("0[{,1}\33aaa") },
    };
    assert_pairs(rows, G_N_ELEMENTS(rows), BUF_PACKET);
}

static void test_byte_ops(void)
{
    static const Pair rows[] = {
        { "byte_test:2,=,0x0102,1;", TEXT("x\1\2"), TEXT("x\1") },
        { "byte_test:2,>,0x0102,0,little;", TEXT("\0\2"), TEXT("\2\1") },
        { "byte_test:1,!&,0x80,0;", TEXT("\x7f"), TEXT("\x80") },
        { "byte_test:1,=,3,0,bitmask 0x30;", TEXT("\xff"), TEXT("\x03") },
        { "byte_test:0,=,120,0,string,dec;", TEXT(" 120x"), TEXT("x120") },
        { "byte_test:4,=,31,0,string,hex;", TEXT("0x1f"), TEXT("0x1g") },
        { "byte_test:21,>,0,0,string,dec;", TEXT("018446744073709551615"), TEXT("018446744073709551617") },
        { "content:\"a\"; byte_test:1,=,1,0,relative;", TEXT("a\0a\1"), TEXT("\1a") },
        { "byte_jump:1,0; content:\"z\"; within:1;", TEXT("\2xxz"), TEXT("\2xzx") },
        { "byte_jump:1,0,multiplier 3,align,post_offset -1; content:\"z\"; within:1;", TEXT("\1xxxz"),
          TEXT("\1xxz") },
        { "byte_jump:1,1,from_beginning; content:\"z\"; within:1;", TEXT("z\0"), TEXT("x\0z") },
        { "byte_jump:0,0,from_end,post_offset -1; content:\"z\"; within:1;", TEXT("xz"), TEXT("zx") },
        { "byte_jump:1,0;", TEXT("\1x"), TEXT("\2x") },
        { "byte_extract:1,0,n; content:\"z\"; distance:n; within:1;", TEXT("\1xz"), TEXT("\2xz") },
        { "byte_extract:1,0,n,multiplier 2; isdataat:n,relative;", TEXT("\1xx"), TEXT("\1x") },
        { "byte_math:bytes 1,offset 0,oper +,rvalue 2,result n; byte_test:1,=,n,1;", TEXT("\1\3"),
          TEXT("\1\1") },
        { "byte_extract:1,0,d; byte_math:bytes 1,offset 1,oper /,rvalue d,result n;", TEXT("\1\1"),
          TEXT("\0\1") },
    };
    assert_pairs(rows, G_N_ELEMENTS(rows), BUF_PACKET);
}

static void test_encodings(void)
{
    static const Pair rows[] = {
        { "content:\"=\"; base64_decode:bytes 8,relative; base64_data; content:\"abcd\"; endswith;",
          TEXT("k=YWJjZA&"), TEXT("k=YWJj&ZA") },
        { "entropy:value >1.5;", TEXT("abcd"), TEXT("abab") },
        { "entropy:bytes 2,offset 2,value <0.5;", TEXT("abccd"), TEXT("aabc") },
        { "asn1:oversize_length 3;", TEXT("\x30\x04\x04\x02xx"), TEXT("\x30\x03\x04\x01x") },
        { "asn1:bitstring_overflow, absolute_offset 1;", TEXT("x\x03\x02\x09\xff"),
          TEXT("x\x03\x02\x07\xff") },
    };
    assert_pairs(rows, G_N_ELEMENTS(rows), BUF_PACKET);
}

static void test_transforms(void)
{
    static const struct {
        const char *transforms;
        Bytes in;
        const char *out;
    } rows[] = {
        { "dotprefix; to_lowercase;", TEXT("A.b"), ".a.b" },
        { "to_uppercase;", TEXT("a-z"), "A-Z" },
        { "header_lowercase;", TEXT("A: B:C\nD: E"), "a: B:C|0a|d: E" },
        { "strip_pseudo_headers;", TEXT(":a: b\nc: d\n"), "c: d|0a|" },
        { "strip_whitespace;", TEXT(" a\t\nb "), "ab" },
        { "compress_whitespace;", TEXT("a\t  b c"), "a|09|b c" },
        { "to_md5;", TEXT("abc"), "|90 01 50 98 3c d2 4f b0 d6 96 3f 7d 28 e1 7f 72|" },
        { "to_sha1;", TEXT("abc"), "|a9 99 3e 36 47 06 81 6a ba 3e 25 71 78 50 c2 6c 9c d0 d8 9d|" },
        { "url_decode;", TEXT("%41+%zz%4"), "A %zz%4" },
        { "xor:\"0102\";", TEXT("```"), "aba" },
        { "pcrexform:\"=(\\w+)\";", TEXT("a=bc&d"), "bc" },
        { "pcrexform:\"=(\\w+)\";", TEXT("none"), "none" },
        { "from_base64;", TEXT("YQ==YWI!YWJj"), "aab" },
        { "from_base64:offset 1, mode rfc2045;", TEXT("xYW Jj YW"), "abc" },
        { "from_base64:mode strict;", TEXT("YWI"), "YWI" },
        { "domain;", TEXT("www.example.co.uk"), "example.co.uk" },
        { "tld;", TEXT("www.example.co.uk"), "co.uk" },
        { "zlib_deflate;", TEXT("\x78\x9c\x4b\x4c\x4a\x06\x00\x02\x4d\x01\x27"), "abc" },
        /* A copy from before the start follows the text. */
        { "zlib_deflate;",
          TEXT(
              "\x78\x9c\x4b\x4c\x4a\x4e\xc1\xa2\x34\x31\x2f\x45\x21\x37\xbf\x28\x55\xa1\x24\xb5\xa2\x04\x00"),
          "abcd" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *options = g_strdup_printf("http.header; %s content:\"%s\"; startswith; endswith;",
                                                   rows[i].transforms, rows[i].out);
        assert_verdict(options, (Piece[MAX_PIECES]){ { BUF_HTTP_HEADER, rows[i].in } }, VERDICT_MATCH);
    }
}

static void test_spans(void)
{
    static const struct {
        const char *options;
        bool matches;
        Piece pieces[MAX_PIECES];
    } rows[] = {
        { "file.data; content:\"b\"; depth:102;", true, { { BUF_FILE_DATA, TEXT("abc"), 100 } } },
        { "file.data; content:\"c\"; depth:102;", false, { { BUF_FILE_DATA, TEXT("abc"), 100 } } },
        { "file.data; content:\"a\"; startswith;", false, { { BUF_FILE_DATA, TEXT("abc"), 100 } } },
        { "file.data; bsize:103;", true, { { BUF_FILE_DATA, TEXT("abc"), 100 } } },
        { "filesize:>4;", true, { { BUF_FILE_SIZE, TEXT("\5\0\0\0\0\0\0\0"), .flags = SPAN_UNFINISHED } } },
        { "filesize:<9;", false, { { BUF_FILE_SIZE, TEXT("\5\0\0\0\0\0\0\0"), .flags = SPAN_UNFINISHED } } },
        { "filesize:<9;", true, { { BUF_FILE_SIZE, TEXT("\5\0\0\0\0\0\0\0") } } },
        { "file.magic; content:\"PDF document\";", true, { { BUF_FILE_HEAD, TEXT("%PDF-1.4\n") } } },
        { "dns.query; dotprefix; content:\".b\";",
          true,
          { { BUF_DNS_QUERY, TEXT("a") }, { BUF_DNS_QUERY, TEXT("b") } } },
        { "dns.query; content:\"a\"; content:\"b\";",
          false,
          { { BUF_DNS_QUERY, TEXT("a") }, { BUF_DNS_QUERY, TEXT("b") } } },
        { "http.referer; absent;", true, { { BUF_HTTP_REFERER, TEXT(""), .flags = SPAN_ABSENT } } },
        { "http.referer; absent;", false, { { BUF_HTTP_REFERER, TEXT("") } } },
        { "http.referer; content:!\"a\";", false, { { BUF_HTTP_REFERER, TEXT(""), .flags = SPAN_ABSENT } } },
        { "http.referer; absent:or_else; content:!\"a\";",
          true,
          { { BUF_HTTP_REFERER, TEXT(""), .flags = SPAN_ABSENT } } },
        { "http.uri; content:\"a\"; http.host; content:!\"b\";", false, { { BUF_HTTP_URI, TEXT("a") } } },
        { "http.uri; content:\"a\";",
          false,
          { { BUF_HTTP_URI, TEXT("a"), .is_stale = true }, { BUF_HTTP_HOST, TEXT("b") } } },
        { "http.uri; byte_extract:1,0,n; http.host; byte_test:1,=,n,0;",
          true,
          { { BUF_HTTP_URI, TEXT("a"), .is_stale = true }, { BUF_HTTP_HOST, TEXT("a") } } },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        assert_verdict(rows[i].options, rows[i].pieces, rows[i].matches ? VERDICT_MATCH : VERDICT_NO_MATCH);
}

static void test_limits(void)
{
    g_autofree char *run = g_strnfill(20000, 'a');
    Piece pieces[MAX_PIECES] = { { BUF_PACKET, bytes_of_text(run) } };
    assert_verdict("content:\"a\"; content:\"b\"; within:1;", pieces, VERDICT_OUT_OF_STEPS);
    assert_verdict("content:\"a\"; content:\"b\"; distance:0;", pieces, VERDICT_NO_MATCH);
    assert_verdict("pcre:\"/^(?:a|aa)+\\d/\";", pieces, VERDICT_PCRE_LIMIT);
    assert_verdict("http.uri; pcrexform:\"^(?:a|aa)+(\\d)\"; bsize:1;",
                   (Piece[MAX_PIECES]){ { BUF_HTTP_URI, bytes_of_text(run) } }, VERDICT_PCRE_LIMIT);

    g_autoptr(GString) chain = g_string_new("content:\"a\";");
    for (int i = 0; i < 2 * MAX_RETRIES; i++)
        g_string_append(chain, " content:\"a\"; within:5;");
    assert_verdict(chain->str, pieces, VERDICT_MATCH);
}

static void test_forgotten_retries(void)
{
    g_autoptr(GString) chain = g_string_new("content:\"a\";");
    g_autoptr(GString) text = g_string_new("a");
    for (int i = 0; i <= MAX_RETRIES; i++) {
        g_string_append_printf(chain, " content:\"|%02x|\"; within:5;", 0x80 + i);
        g_string_append_c(text, (char)(0x80 + i));
    }
    g_string_append(chain, " content:\"z\"; within:1;");
    g_string_append(text, "yyyyy");
    assert_verdict(chain->str, (Piece[MAX_PIECES]){ { BUF_PACKET, bytes_of_text(text->str) } },
                   VERDICT_OUT_OF_STEPS);
}

/* With no other limit, PCRE2 would take a quarter of a gigabyte for this. */
static void test_regex_heap(void)
{
    g_autofree char *run = g_strnfill(1 << 20, 'a');
    g_autoptr(Ruleset) ruleset =
        ruleset_of_text("alert ip any any -> any any (pcre:\"/(*NO_JIT)^(?:a|b)+$/\"; sid:1;)");
    Regexes *regexes = regexes_new(ruleset_program(ruleset), &(MatcherSettings){ 0 });
    RegexRunner *runner = regex_runner_new(regexes);
    g_assert_cmpint(regex_run(runner, 0, bytes_head(bytes_of_text(run), 10000), 0).outcome, ==, REGEX_MATCH);
    g_assert_cmpint(regex_run(runner, 0, bytes_of_text(run), 0).outcome, ==, REGEX_GAVE_UP);
    regex_runner_free(runner);
    regexes_free(regexes);
}

static void test_first_pass(void)
{
    static const struct {
        const char *options;
        Verdict verdict;
    } rows[] = {
        { "content:\"a\"; content:\"b\"; within:1;", VERDICT_MATCH },
        { "content:\"a\"; pcre:\"/z/\";", VERDICT_NEEDS_HOST },
        { "pcre:\"/a/\"; content:\"z\"; distance:0;", VERDICT_NEEDS_HOST },
        { "pcre:\"/a/\"; byte_extract:1,0,n,relative; byte_test:1,=,n,0;", VERDICT_NEEDS_HOST },
        { "pcre:\"/a/\"; content:\"z\";", VERDICT_NO_MATCH },
        { "pcre:\"/a/\"; content:\"b\"; content:\"z\"; distance:0;", VERDICT_NO_MATCH },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(Bench) bench = bench_of(rows[i].options, (Piece[MAX_PIECES]){ { BUF_PACKET, TEXT("abc") } });
        g_assert_cmpint(first_pass(&bench), ==, rows[i].verdict);
    }
}

static void test_explanation(void)
{
    g_auto(Bench) bench =
        bench_of("http.uri; to_lowercase; content:\"a\"; content:\"b\"; within:1; content:\"c\"; within:1;",
                 (Piece[MAX_PIECES]){ { BUF_HTTP_URI, TEXT("A AB A") } });
    Explanation explanation = interpreter_explain(bench.interpreter, 0, 0);
    g_assert_true(explanation.verdict == VERDICT_NO_MATCH && explanation.section == 0 && explanation.has_op);
    g_assert_cmpuint(explanation.op, ==, 2);
    g_assert_cmpuint(explanation.cursor, ==, 4);
    g_assert_true(bytes_equal(explanation.subject, BYTES("a ab a")));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/interpreter/contents", test_contents);
    g_test_add_func("/interpreter/regexes", test_regexes);
    g_test_add_func("/interpreter/byte-ops", test_byte_ops);
    g_test_add_func("/interpreter/encodings", test_encodings);
    g_test_add_func("/interpreter/transforms", test_transforms);
    g_test_add_func("/interpreter/windows-numbers-and-absent-buffers", test_spans);
    g_test_add_func("/interpreter/limits-are-counted", test_limits);
    g_test_add_func("/interpreter/limits-count-forgotten-retries", test_forgotten_retries);
    g_test_add_func("/interpreter/limits-bound-the-heap-of-a-regex", test_regex_heap);
    g_test_add_func("/interpreter/first-pass-passes-over-the-host", test_first_pass);
    g_test_add_func("/interpreter/explains-the-furthest-failure", test_explanation);
    return g_test_run();
}
