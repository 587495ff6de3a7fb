#include "tests/gpu/workload.h"

#include <netinet/in.h>

#include "proto/batch_builder.h"
#include "tests/support/rules.h"

#define PICK(random, array) ((array)[below(random, G_N_ELEMENTS(array))])

static uint32_t below(GRand *random, size_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)limit);
}

/* Few phrases, each in part or in whole, so that even long contents are met. */
static void add_phrase(GRand *random, GString *text)
{
    static const char *const phrases[] = {
        "a",
        "b",
        "B",
        ".",
        " ",
        "ab",
        ".ab",
        "Ab.ba",
        "aaaaaaaa",
        "b  a.B",
        ".baab.abba.ab",
        "abababababababababababababababababababab",
        "Bb.aab bAa.b.b aa.bbba.ABBA baa.a.bb ab.bab",
    };
    const char *phrase = PICK(random, phrases);
    g_string_append_len(text, phrase, below(random, 4) ? -1 : (gssize)below(random, strlen(phrase)) + 1);
}

static void add_content(GRand *random, GString *rule, bool is_first)
{
    g_string_append(rule, below(random, 8) ? "content:\"" : "content:!\"");
    size_t start = rule->len;
    for (uint32_t left = 1 + below(random, 2); left > 0; left--)
        add_phrase(random, rule);
    static const uint32_t slacks[] = { 0, 0, 0, 1, 2, 20, 150 };
    size_t limit = rule->len - start + PICK(random, slacks);
    g_string_append(rule, below(random, 3) ? "\"; " : "\"; nocase; ");

    uint32_t place = below(random, is_first ? 7 : 10);
    if (place == 0)
        g_string_append_printf(rule, "depth:%zu; ", limit);
    else if (place == 1)
        g_string_append_printf(rule, "offset:%u; depth:%zu; ", PICK(random, slacks), limit);
    else if (place == 2)
        g_string_append(rule, below(random, 2) ? "endswith; " : "isdataat:!1,relative; ");
    else if (place == 7)
        g_string_append_printf(rule, "distance:%d; ", (int)below(random, 8) - 4);
    else if (place > 7)
        g_string_append_printf(rule, "distance:%d; within:%zu; ", (int)below(random, 6) - 2, limit);
}

static void add_section(GRand *random, GString *rule, const char *buffer)
{
    static const char *const transforms[] = { "dotprefix; ", "to_lowercase; ", "compress_whitespace; ",
                                              "strip_whitespace; " };
    static const char *const others[] = { "pcre:\"/b+a/R\"; ", "byte_jump:1,0,relative,post_offset -96; ",
                                          "byte_test:1,>,64,0,relative; " };
    static const char *const lone_regexes[] = { "pcre:\"/\\.baab?\\.AB+a/i\"; ",
                                                "pcre:\"/^abab(ab)*\\.ab/\"; ", "pcre:!\"/aaaa/\"; ",
                                                "pcre:\"/Ab\\.ba|b  a/\"; " };
    g_string_append(rule, buffer);
    if (*buffer && below(random, 3) == 0)
        g_string_append(rule, PICK(random, transforms));
    if (below(random, 16) == 0) {
        g_string_append(rule, PICK(random, lone_regexes));
        return;
    }
    for (uint32_t i = 0, count = 1 + below(random, 3); i < count; i++) {
        add_content(random, rule, i == 0);
        if (below(random, 8) == 0)
            g_string_append(rule, PICK(random, others));
    }
}

static void add_rule(GRand *random, GString *rules, unsigned sid)
{
    static const char *const raw_headers[] = {
        "tcp any any -> any any (",
        "tcp any any -> any 21 (",
        "tcp any 80 <> any any (",
        "tcp-pkt any any -> any any (",
        "udp any any -> any any (",
        "ip any any -> any any (",
        "tcp any any -> any any (flow:to_client; ",
        "tcp any any -> any any (flow:to_server; dsize:<400; ",
    };
    static const char *const buffers[] = { "http.uri; ", "http.user_agent; ", "http.header; ",
                                           "http.request_body; " };
    g_string_append(rules, "alert ");
    if (below(random, 2)) {
        g_string_append(rules, PICK(random, raw_headers));
        add_section(random, rules, "");
    } else {
        g_string_append(rules, "http any any -> any any (");
        if (below(random, 8) == 0)
            add_section(random, rules, "");
        uint32_t first = below(random, G_N_ELEMENTS(buffers));
        for (uint32_t i = 0, count = 1 + below(random, 2); i < count; i++)
            add_section(random, rules, buffers[(first + i) % G_N_ELEMENTS(buffers)]);
    }
    g_string_append_printf(rules, "sid:%u;)\n", sid);
}

char *workload_rules(uint32_t seed, unsigned count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    GString *rules = g_string_new(
        "alert http any any -> any any (http.user_agent; absent:or_else; content:\"ab\"; sid:1;)\n"
        "alert http any any -> any any (http.uri; dotprefix; content:\".ab\"; bsize:3; sid:2;)\n"
        "alert udp any any -> any any (dsize:2; content:\"ab\"; sid:3;)\n");
    for (unsigned i = 0; i < count; i++)
        add_rule(random, rules, 100 + i);
    return g_string_free(rules, false);
}

Matcher *workload_matcher(const char *rules, FilterAlgorithm filter)
{
    g_autoptr(Bundle) bundle = bundle_of_files((const char *[]){ "random.rules", rules, NULL });
    g_autoptr(GArray) problems = problems_new();
    g_autoptr(Ruleset) ruleset = ruleset_bind(bundle, &(RuleSettings){ 0 }, problems, NULL);
    g_assert_cmpuint(ruleset->count, >, ruleset->invalid + ruleset->unsupported);

    MatcherSettings settings = matcher_defaults;
    settings.filter = filter;
    return matcher_new(ruleset->program, &settings);
}

static uint16_t add_span(GRand *random, BatchBuilder *builder, Span span)
{
    static const uint32_t phrase_counts[] = { 2, 2, 3, 3, 6, 6, 40, 300 };
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t left = span.flags & SPAN_ABSENT ? 0 : 1 + below(random, PICK(random, phrase_counts));
         left > 0; left--)
        add_phrase(random, text);
    span.offset = batch_add_bytes(builder, (Bytes){ (const uint8_t *)text->str, text->len });
    span.length = (uint32_t)text->len;
    batch_add_span(builder, span);
    return (uint16_t)span.length;
}

static void add_transaction(GRand *random, BatchBuilder *builder)
{
    static const uint8_t buffers[] = { BUF_HTTP_URI, BUF_HTTP_HEADER, BUF_HTTP_USER_AGENT,
                                       BUF_HTTP_REQUEST_BODY };
    static const uint8_t flags[] = { SPAN_FRESH, SPAN_FRESH,   SPAN_FRESH,
                                     0,          SPAN_CONTEXT, SPAN_FRESH | SPAN_ABSENT };
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++) {
        uint32_t base = buffers[i] == BUF_HTTP_REQUEST_BODY && below(random, 2) ? below(random, 30) : 0;
        if (below(random, 5))
            add_span(random, builder,
                     (Span){ .base = base, .buffer = buffers[i], .flags = PICK(random, flags) });
    }
}

static void add_unit(GRand *random, BatchBuilder *builder)
{
    static const uint16_t ports[] = { 21, 80, 40000 };
    bool is_tcp = below(random, 4);
    Unit header = {
        .source_port = PICK(random, ports),
        .destination_port = PICK(random, ports),
        .flags = UNIT_IPV4 | UNIT_HAS_PORTS | UNIT_HAS_PACKET | UNIT_ESTABLISHED,
        .ip_proto = is_tcp ? IPPROTO_TCP : IPPROTO_UDP,
        .app_proto = is_tcp ? APP_HTTP : APP_NONE,
    };
    header.flags |= below(random, 3) ? UNIT_TO_SERVER : UNIT_TO_CLIENT;
    header.flags |= below(random, 5) ? UNIT_FIRST : 0;
    Unit *unit = &builder->units[batch_add_unit(builder, &header)];

    uint8_t payload = is_tcp && below(random, 4) ? BUF_SEGMENT : BUF_PACKET;
    if (below(random, 4))
        unit->payload_size = add_span(random, builder, (Span){ .buffer = payload, .flags = SPAN_FRESH });
    for (uint32_t left = is_tcp ? below(random, 3) : 0; left > 0; left--)
        add_span(random, builder, (Span){ .buffer = BUF_STREAM, .flags = SPAN_FRESH });
    if (is_tcp && below(random, 3))
        add_transaction(random, builder);
}

BatchHeader *workload_batch(uint32_t seed, unsigned unit_count)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree uint8_t *buffer = g_malloc(BATCH_MAX_SIZE);
    BatchBuilder builder;
    batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    for (unsigned i = 0; i < unit_count; i++)
        add_unit(random, &builder);
    const BatchHeader *batch = batch_finish(&builder);
    batch_builder_clear(&builder);
    return g_memdup2(batch, batch->size);
}
