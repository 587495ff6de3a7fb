/* A sketched rule in the rule language. */
#include "tests/properties/engine/sketch.h"

typedef struct {
    GString *out;
    int variables; /* defined so far; each is named for its number */
} Speller;

static void put_if(Speller *speller, bool wanted, const char *text)
{
    g_string_append(speller->out, wanted ? text : "");
}

static void put_amount(Speller *speller, const char *before, Amount amount, const char *after)
{
    if (amount.form == VARIABLE)
        g_string_append_printf(speller->out, "%sv%d%s", before, speller->variables, after);
    else if (amount.form == LITERAL)
        g_string_append_printf(speller->out, "%s%d%s", before, amount.value, after);
}

static void put_content(Speller *speller, const Test *test)
{
    g_string_append_printf(speller->out, "content:%s\"", test->negated ? "!" : "");
    for (int i = 0; i < test->length; i++)
        g_string_append_printf(speller->out, g_ascii_isalnum(test->pattern[i]) ? "%c" : "|%02x|",
                               test->pattern[i]);
    g_string_append_c(speller->out, '"');
    put_if(speller, test->nocase, "; nocase");
    put_if(speller, test->starts, "; startswith");
    put_amount(speller, test->relative ? "; distance:" : "; offset:", test->start, "");
    put_amount(speller, test->relative ? "; within:" : "; depth:", test->limit, "");
    put_if(speller, test->ends, "; endswith");
    put_if(speller, test->is_fast_pattern, "; fast_pattern");
}

static void put_byte_math(Speller *speller, const Test *test)
{
    const char *sign = test->sign == 'L'   ? "<<"
                       : test->sign == 'R' ? ">>"
                                           : (const char[]){ test->sign, '\0' };
    g_string_append_printf(speller->out, "byte_math:bytes %d, offset %d, oper %s, rvalue %d, result v%d",
                           test->width, test->start.value, sign, test->operand.value, ++speller->variables);
    put_if(speller, test->relative, ", relative");
    put_if(speller, test->little_endian, ", endian little");
    put_if(speller, test->base, test->base == 16 ? ", string hex" : ", string dec");
}

static void put_other_byte_keyword(Speller *speller, const Test *test)
{
    GString *out = speller->out;
    if (test->kind == BYTE_TEST) {
        g_string_append_printf(out, "byte_test:%d,%s%c", test->width, test->negated ? "!" : "", test->sign);
        put_amount(speller, ",", test->operand, "");
    } else {
        g_string_append_printf(out, "byte_%s:%d", test->kind == BYTE_JUMP ? "jump" : "extract", test->width);
    }
    put_amount(speller, ",", test->start, "");
    if (test->kind == BYTE_EXTRACT)
        g_string_append_printf(out, ",v%d", ++speller->variables);
    put_if(speller, test->relative, ",relative");
    put_if(speller, test->little_endian, ",little");
    put_if(speller, test->base, test->base == 16 ? ",string,hex" : ",string,dec");
    put_if(speller, test->from_beginning, ",from_beginning");
    if (test->kind != BYTE_TEST && test->multiplier > 1)
        g_string_append_printf(out, ",multiplier %d", test->multiplier);
    if (test->post_offset)
        g_string_append_printf(out, ",post_offset %d", test->post_offset);
    if (test->bitmask)
        g_string_append_printf(out, ",bitmask 0x%x", test->bitmask);
}

static void put_size(Speller *speller, const char *keyword, char sign, int size)
{
    g_string_append_printf(speller->out, "%s:%s%d", keyword,
                           sign == '<'   ? "<"
                           : sign == '>' ? ">"
                                         : "",
                           size);
}

static void put_test(Speller *speller, const Test *test)
{
    if (test->kind == CONTENT)
        put_content(speller, test);
    else if (test->kind == PCRE)
        g_string_append_printf(speller->out, "pcre:%s\"/%s/%s%s\"", test->negated ? "!" : "", test->regex,
                               test->nocase ? "i" : "", test->relative ? "R" : "");
    else if (test->kind == ISDATAAT)
        put_amount(speller, test->negated ? "isdataat:!" : "isdataat:", test->start,
                   test->relative ? ",relative" : "");
    else if (test->kind == BSIZE)
        put_size(speller, "bsize", test->sign, test->operand.value);
    else if (test->kind == BYTE_MATH)
        put_byte_math(speller, test);
    else
        put_other_byte_keyword(speller, test);
    g_string_append(speller->out, "; ");
}

static void put_clause(Speller *speller, const Clause *clause)
{
    static const char *const sources[] = { "", "http.uri; ", "http.user_agent; ", "http.request_body; " };
    static const char *const changes[] = {
        "", "to_lowercase; ", "to_uppercase; ", "strip_whitespace; ", "compress_whitespace; ", "dotprefix; ",
    };
    g_string_append(speller->out, sources[clause->source]);
    for (int i = 0; i < MAX_CHANGES; i++)
        g_string_append(speller->out, changes[clause->changes[i]]);
    for (int i = 0; i < clause->count; i++)
        put_test(speller, &clause->tests[i]);
}

void rule_spell(const RuleSketch *rule, GString *out)
{
    static const char *const protocols[] = { "ip", "udp", "tcp", "http" };
    static const char *const flows[] = {
        "", "flow:to_server; ", "flow:to_client; ", "flow:established; ", "flow:not_established; ",
    };
    Speller speller = { out };
    g_string_append_printf(out, "alert %s %s %s %s %s %s (%s", protocols[rule->protocol],
                           rule->hosts[0]->text, rule->ports[0]->text, rule->either_way ? "<>" : "->",
                           rule->hosts[1]->text, rule->ports[1]->text, flows[rule->flow]);
    if (rule->dsize_sign) {
        put_size(&speller, "dsize", rule->dsize_sign, rule->dsize);
        g_string_append(out, "; ");
    }
    if (rule->tests_bit)
        g_string_append_printf(out, "flowbits:%s,b%d; ", rule->wants_bit_unset ? "isnotset" : "isset",
                               rule->tests_bit);
    if (rule->sets_bit)
        g_string_append_printf(out, "flowbits:set,b%d; ", rule->sets_bit);
    for (int i = 0; i < rule->count; i++)
        put_clause(&speller, &rule->clauses[i]);
    g_string_append_printf(out, "sid:%d;)\n", rule->sid);
}
