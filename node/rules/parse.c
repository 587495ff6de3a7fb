#include "node/rules/parse.h"

#include <netinet/in.h>

#include "node/rules/options.h"
#include "node/rules/problems.h"

enum { MAX_RULE_LENGTH = 1 << 16, MAX_QUOTED_LENGTH = 60 };

/* A part of the rule as it was written, for messages: the draft's own copy is cut up as it is read. */
typedef struct {
    const char *at;
    int length;
} Excerpt;

static Excerpt excerpt_of(const Draft *draft, Bytes text, const char *start, const char *end)
{
    return (Excerpt){ (const char *)text.at + (start - draft->text->str), (int)(end - start) };
}

static void blame_typography(Draft *draft, Excerpt excerpt)
{
    const char *advice = lookalike_advice((Bytes){ (const uint8_t *)excerpt.at, (size_t)excerpt.length });
    if (advice)
        g_string_printf(draft->cause, "'%.*s' has %s", MIN(excerpt.length, MAX_QUOTED_LENGTH), excerpt.at,
                        advice);
}

static bool parse_action(Draft *draft, const char *word)
{
    static const Name actions[] = {
        { "alert", ACTION_ALERT },       { "drop", ACTION_DROP },
        { "pass", ACTION_PASS },         { "reject", ACTION_REJECT },
        { "rejectsrc", ACTION_REJECT },  { "rejectdst", ACTION_REJECT },
        { "rejectboth", ACTION_REJECT }, { NULL },
    };
    uint32_t action;
    if (strchr(word, ':') && !g_str_has_prefix(word, "accept"))
        return draft_lack(draft, "scope", "an action with a scope, such as %s,", word);
    if (is_word(word, "config"))
        return draft_lack(draft, "config", "the action 'config'");
    if (!parse_name(word, actions, &action))
        return draft_refuse(draft, "a rule starts with alert, drop, pass or reject, not '%.*s'",
                            MAX_QUOTED_LENGTH, word);
    draft->parsed.info.action = action;
    draft->parsed.info.silent = action == ACTION_PASS;
    return true;
}

static bool parse_app_protocol(Draft *draft, const char *word)
{
    uint64_t protocols = protocols_named(word);
    if (is_word(word, "template"))
        return draft_lack(draft, word, "the protocol %s", word);
    if (!protocols)
        return draft_refuse(draft, "'%.*s' is not a protocol", MAX_QUOTED_LENGTH, word);
    draft->parsed.rule.app_protos = protocols;
    return draft_may_name(draft, protocols);
}

static bool parse_protocol(Draft *draft, char *word)
{
    static const struct {
        const char *name;
        uint8_t ip_proto;
        uint16_t family;
        uint8_t flags;
        bool packet, stream;
    } protocols[] = {
        { "tcp", IPPROTO_TCP },
        { "udp", IPPROTO_UDP },
        { "ip" },
        { "pkthdr" },
        { "sctp", IPPROTO_SCTP },
        { "tcp-pkt", IPPROTO_TCP, .packet = true },
        { "tcp-stream", IPPROTO_TCP, .stream = true },
        { "icmp", .flags = RULE_ONLY_ICMP },
        { "icmpv4", IPPROTO_ICMP },
        { "icmpv6", IPPROTO_ICMPV6 },
        { "ipv4", 0, UNIT_IPV4 },
        { "ip4", 0, UNIT_IPV4 },
        { "ipv6", 0, UNIT_IPV6 },
        { "ip6", 0, UNIT_IPV6 },
    };
    const char *name = next_item(&word, ":");
    if (word)
        draft_lack(draft, "hook", "a hook such as %s:%s", name, word);
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++)
        if (is_word(name, protocols[i].name)) {
            Parsed *parsed = &draft->parsed;
            parsed->rule.ip_proto = protocols[i].ip_proto;
            parsed->rule.required = protocols[i].family;
            parsed->rule.flags = protocols[i].flags;
            parsed->needs_packet = protocols[i].packet;
            parsed->needs_stream = protocols[i].stream;
            return true;
        }
    return parse_app_protocol(draft, name);
}

static bool parse_arrow(Draft *draft, const char *word)
{
    if (g_str_equal(word, "=>"))
        return draft_lack(draft, "=>", "a rule on both sides of a transaction (=>)");
    if (g_str_equal(word, "<>"))
        draft->parsed.rule.flags |= RULE_EITHER_WAY;
    else if (!g_str_equal(word, "->"))
        return draft_refuse(draft, "expected -> or <> after the source's address and port, not '%.*s'",
                            MAX_QUOTED_LENGTH, word);
    return true;
}

/* As next_word(), but blanks within brackets belong to the word. */
static char *next_header_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t"), *end = word;
    for (int depth = 0; *end && (depth > 0 || !g_ascii_isspace(*end)); end++)
        depth += (*end == '[') - (*end == ']');
    *rest = *end ? end + 1 : end;
    *end = '\0';
    return word;
}

static bool parse_header(Draft *draft, char *header)
{
    Parsed *parsed = &draft->parsed;
    const char *action = next_header_word(&header);
    char *protocol = next_header_word(&header);
    parsed->source = next_header_word(&header);
    parsed->source_ports = next_header_word(&header);
    const char *arrow = next_header_word(&header);
    parsed->destination = next_header_word(&header);
    parsed->destination_ports = next_header_word(&header);

    parse_action(draft, action);
    if (!*parsed->destination_ports || *trim(header))
        draft_refuse(draft, "expected ACTION PROTOCOL ADDRESS PORT -> ADDRESS PORT (OPTIONS)");
    parse_protocol(draft, protocol);
    parse_arrow(draft, arrow);
    return parsed->verdict != VERDICT_INVALID;
}

static bool unquote(Draft *draft, char **value)
{
    uint8_t traits = draft->keyword->traits;
    char *text = *value;
    if (*text != '"')
        return !(traits & KEYWORD_QUOTED) || draft_refuse(draft, "the value must be in double quotes");
    if (!(traits & (KEYWORD_QUOTED | KEYWORD_QUOTABLE)))
        return draft_refuse(draft, "the value must not be in quotes");
    size_t length = strlen(text);
    if (length < 2 || text[length - 1] != '"')
        return draft_refuse(draft, "the value does not end with a quote; a semicolon is missing after it, or "
                                   "one inside it must be written \\;");
    text[length - 1] = '\0';
    *value = text + 1;
    return length > 2 || draft_refuse(draft, "the value is empty");
}

static bool compile_option(Draft *draft, const Spelling *spelling, char *value, Excerpt written)
{
    const Keyword *keyword = draft->keyword = spelling->keyword;
    draft->negated = keyword->traits & KEYWORD_NEGATABLE && skip_prefix(&value, "!");
    value = value && *value ? value : NULL;
    if (value && !keyword->syntax)
        return draft_refuse(draft, "takes no value");
    if (!value && keyword->syntax && !(keyword->traits & KEYWORD_OPTIONAL))
        return draft_refuse(draft, "needs a value: %s", keyword->syntax);
    if (value && !unquote(draft, &value))
        return false;

    draft->parsed.needs_packet |= (keyword->traits & KEYWORD_PACKET) != 0;
    draft->parsed.rule.required |= keyword->family;
    RuleVerdict before = draft->parsed.verdict;
    if ((spelling->is_modifier ? compile_modifier : keyword->compile)(draft, value))
        return true;
    if (draft->parsed.verdict == before)
        draft_refuse(draft, "expected %s, not '%.*s'", keyword->syntax,
                     MIN(written.length, MAX_QUOTED_LENGTH), written.at);
    return false;
}

/* Only a rule's first fault is told, so the search through all keywords is spared for the others. */
static void refuse_name(Draft *draft, const char *name)
{
    const char *nearest = draft->parsed.verdict < VERDICT_INVALID ? keyword_nearest(name) : NULL;
    if (nearest)
        draft_refuse(draft, "unknown keyword '%s'; did you mean '%s'?", name, nearest);
    else
        draft_refuse(draft, "unknown keyword '%.*s'", MAX_QUOTED_LENGTH, name);
}

/* Once the rule has failed, only the names are looked at, since values may depend on what failed. */
static void parse_option(Draft *draft, Bytes text, char *option, char *end)
{
    char *colon = option;
    for (; colon < end && *colon != ':'; colon++)
        *colon = (char)(*colon >= 'A' && *colon <= 'Z' ? *colon | 0x20 : *colon);
    while (end > colon && g_ascii_isspace(end[-1]))
        end--;
    char *value = end > colon + 1 ? trim_until(colon + 1, end) : NULL;
    const char *name = trim_until(option, colon);

    draft->keyword = NULL;
    const Spelling *spelling = keyword_find(name);
    if (!spelling)
        refuse_name(draft, name);
    else if (!spelling->keyword)
        draft_lack(draft, spelling->name, "the keyword '%s'", spelling->name);
    else if (draft->parsed.verdict == VERDICT_GOOD || spelling->keyword->traits & KEYWORD_ALWAYS)
        compile_option(draft, spelling, value, value ? excerpt_of(draft, text, value, end) : (Excerpt){ "" });
}

/* Even within quotes, a semicolon ends the option unless a backslash precedes it. */
static char *option_end(char *option)
{
    char *end = strchr(option, ';');
    while (end && end > option && end[-1] == '\\')
        end = strchr(end + 1, ';');
    return end;
}

static void parse_options(Draft *draft, Bytes text, char *options)
{
    for (char *end; (end = option_end(options)); options = end + 1) {
        bool was_invalid = draft->parsed.verdict >= VERDICT_INVALID;
        parse_option(draft, text, options, end);
        if (!was_invalid && draft->parsed.verdict == VERDICT_INVALID)
            blame_typography(draft, excerpt_of(draft, text, options, end));
    }
    draft->keyword = NULL;
    if (!options[strspn(options, " \t)")])
        return;
    char *rest = trim(options);
    if (*rest == ')')
        draft_refuse(draft, "'%.*s' follows the rule; a comment needs a line of its own", MAX_QUOTED_LENGTH,
                     trim(rest + 1));
    else
        draft_refuse(draft, "a semicolon is missing after '%.*s'",
                     (int)MIN(strcspn(rest, ")"), MAX_QUOTED_LENGTH), rest);
}

RuleLabel parse_label(char *text)
{
    RuleLabel label = { .gid = 1 };
    next_item(&text, "(");
    for (char *end; text && (end = option_end(text)); text = end + 1) {
        *end = '\0';
        const char *name = next_item(&text, ":");
        uint32_t *number = is_word(name, "sid")   ? &label.sid
                           : is_word(name, "rev") ? &label.rev
                           : is_word(name, "gid") ? &label.gid
                                                  : NULL;
        if (number)
            parse_u32(next_item(&text, ";"), 10, UINT32_MAX, number);
    }
    return label;
}

static uint8_t is_control(uint8_t byte)
{
    return ((byte < ' ') & (byte != '\t')) | (byte == 0x7f);
}

/* In blocks of a fixed size, which the compiler turns into vector code. */
static bool has_control_character(Bytes text)
{
    enum { BLOCK = 16 };
    uint8_t found[BLOCK] = { 0 }, any = 0;
    size_t at = 0;
    for (; at + BLOCK <= text.length; at += BLOCK)
        for (int i = 0; i < BLOCK; i++)
            found[i] |= is_control(text.at[at + i]);
    for (; at < text.length; at++)
        any |= is_control(text.at[at]);
    for (int i = 0; i < BLOCK; i++)
        any |= found[i];
    return any;
}

RuleVerdict parse_rule(Draft *draft, Bytes text)
{
    draft_reset(draft);
    if (text.length > MAX_RULE_LENGTH)
        draft_refuse(draft, "the rule is longer than %d bytes", MAX_RULE_LENGTH);
    else if (has_control_character(text))
        draft_refuse(draft, "the line has a control character; in a content, write it in hex");

    char *options = g_string_append_len(draft->text, (const char *)text.at, (gssize)text.length)->str;
    char *header = next_item(&options, "(");
    Excerpt written = excerpt_of(draft, text, header, header + strlen(header));
    if (!parse_header(draft, header))
        blame_typography(draft, written);
    if (options)
        parse_options(draft, text, options);
    else
        draft_refuse(draft, "the rule has no options in parentheses; a backslash continues a line");

    if (draft->parsed.info.sid == 0)
        draft_refuse(draft, "the rule has no sid");
    if (draft->parsed.verdict == VERDICT_GOOD)
        check_rule(draft);
    return draft->parsed.verdict;
}
