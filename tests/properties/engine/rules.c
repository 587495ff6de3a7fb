/*
 * Random rules. Each is aimed at a text: its patterns come from there, and its bounds are within a byte or
 * two of what the text needs.
 *
 * Suricata goes back for another match only in some cases, and picket follows it. So the tests come in
 * chains, in which that finds all that trying everything does. A chain begins with a test that is not
 * relative.
 */
#include "tests/properties/engine/sketch.h"

typedef struct {
    const GString *text;
    int cursor;         /* about where the chain has got to in it */
    bool keeps_case;    /* a transform has set it, and patterns must not differ */
    bool may_go_on;     /* the chain has a cursor */
    bool has_pattern;   /* and a content or pcre, without which a pcre may not be relative */
    bool has_variable;  /* and a result */
    bool only_contents; /* nothing else has moved its cursor */
    int room;           /* a size below this might have the rule refused, as one that cannot match */
} Aim;

static Amount literal(int value)
{
    return (Amount){ LITERAL, value };
}

static Amount literal_or_variable(const Aim *aim, int value)
{
    return aim->has_variable && chance(50) ? (Amount){ VARIABLE } : literal(value);
}

static int slack(void)
{
    return chance(10) ? -1 : chance(60) ? 0 : pick(1, 6);
}

static int pick_place(const Aim *aim, const Test *test)
{
    int last = (int)aim->text->len - 1;
    int place = test->relative && chance(90) ? aim->cursor + pick(-2, 5) : pick(-3, last + 3);
    return CLAMP(place, 0, last);
}

static void bound_content(Test *test, const Aim *aim, int place, bool is_last)
{
    int gap = place - (test->relative ? aim->cursor : 0);
    bool has_start = chance(60),
         needs_limit = test->relative && (!has_start || !(aim->only_contents || is_last));
    int start = has_start ? gap - slack() : 0;
    start = test->relative ? start : MAX(start, 0);
    if (has_start)
        test->start = literal_or_variable(aim, start);
    int limit = gap - start + test->length + slack();
    /* A `within` that ends before the buffer begins would be no limit. */
    if (needs_limit || chance(50))
        test->limit = literal_or_variable(aim, MAX(limit, MAX(test->length, -start)));
    if (test->limit.form == VARIABLE && test->start.value < 0)
        test->start = literal(0);
}

static void invent_content(Test *test, Aim *aim, bool is_last)
{
    int place = pick_place(aim, test), left = (int)aim->text->len - place;
    test->length = pick(1, chance(10) ? MAX_PATTERN : chance(50) ? 6 : 2);
    test->length = MIN(test->length, left);
    memcpy(test->pattern, aim->text->str + place, test->length);
    test->nocase = chance(25);
    for (int i = 0; i < test->length; i++)
        if (test->nocase && !aim->keeps_case && g_ascii_isalpha(test->pattern[i]) && chance(50))
            test->pattern[i] ^= 'a' ^ 'A';
    test->ends = !test->negated && chance(test->length == left ? 50 : 2);
    test->starts = !test->relative && chance(place == 0 ? 40 : 2);
    if (!test->starts && (test->relative || chance(60)))
        bound_content(test, aim, place, is_last);
    aim->room += test->length + MAX(test->start.value, 0) + (test->negated ? test->limit.value : 0);
    aim->cursor = test->negated ? aim->cursor : place + test->length;
}

/* Literals come first, and may be long enough to be the rule's key. */
static void invent_pcre(Test *test, Aim *aim)
{
    static const char *const tails[] = {
        "",      "",    "$",         "+",      "?",     "*b",   "{2}", ".",
        "[ab]+", "\\d", "[^a]{1,3}", "(a|bb)", "(?!a)", ".*?1", "|BA", "\\b",
    };
    int place = pick_place(aim, test), end = place + pick(1, 5);
    g_autoptr(GString) regex = g_string_new(chance(test->relative ? 40 : 10) ? "^" : "");
    for (; place < MIN(end, (int)aim->text->len); place++) {
        uint8_t byte = aim->text->str[place];
        g_string_append_printf(regex, g_ascii_isalnum(byte) ? "%c" : "\\x%02x", byte);
    }
    g_strlcpy(test->regex, g_string_append(regex, PICK(tails))->str, sizeof test->regex);
    test->nocase = chance(25);
    aim->cursor = test->negated ? aim->cursor : place;
}

static void invent_byte_keyword(Test *test, Aim *aim)
{
    static const int bases[] = { 0, 0, 0, 10, 16 }, masks[] = { 0, 0, 0x03, 0x06, 0x60 };
    int place = pick_place(aim, test);
    for (int tries = 0; tries < 8 && test->kind != BYTE_TEST && aim->text->str[place] > '9'; tries++)
        place = pick_place(aim, test);
    uint8_t byte = aim->text->str[place];
    test->start = literal(place - (test->relative ? aim->cursor : 0));
    test->width = chance(75) ? 1 : 2;
    test->base = g_ascii_isdigit(byte) && chance(70) ? 10 : PICK(bases);
    test->little_endian = !test->base && chance(30);
    test->multiplier = chance(75) ? 1 : 2;
    if (test->kind == BYTE_TEST) {
        test->sign = "=<>&"[pick(0, 3)];
        test->operand = literal_or_variable(aim, test->base || chance(30) ? pick(0, 3) : byte);
        test->bitmask = PICK(masks);
        return;
    }
    test->sign = "+-*/LR"[pick(0, 5)];
    test->operand = literal(pick(1, 2));
    test->from_beginning = test->kind == BYTE_JUMP && chance(20);
    test->post_offset = test->kind == BYTE_JUMP && chance(30) ? pick(-3, 3) : 0;
    aim->cursor = place + test->width;
}

static void invent_isdataat(Test *test, const Aim *aim, const Test *previous)
{
    int place = (int)aim->text->len - (test->relative ? aim->cursor : 0) + pick(-2, 1);
    test->start = literal_or_variable(aim, chance(30) ? 1 : MAX(place, 0));
    /* That would be a negated `endswith`, which judges only the first match. */
    if (test->relative && previous->kind == CONTENT && previous->negated)
        test->negated = false;
}

static void invent_test(Test *test, Aim *aim, bool is_last)
{
    static const TestKind kinds[] = {
        CONTENT, CONTENT,  CONTENT,   CONTENT,   CONTENT,      CONTENT,   PCRE,
        PCRE,    ISDATAAT, BYTE_TEST, BYTE_JUMP, BYTE_EXTRACT, BYTE_MATH,
    };
    test->kind = PICK(kinds);
    test->negated = test->kind <= BYTE_TEST && chance(20);
    test->relative = aim->may_go_on && (test->kind != PCRE || aim->has_pattern) && chance(80);
    if (!test->relative)
        *aim = (Aim){ aim->text, .keeps_case = aim->keeps_case, .only_contents = true, .room = aim->room };

    if (test->kind == CONTENT)
        invent_content(test, aim, is_last);
    else if (test->kind == PCRE)
        invent_pcre(test, aim);
    else if (test->kind == ISDATAAT)
        invent_isdataat(test, aim, test - test->relative);
    else
        invent_byte_keyword(test, aim);

    bool moves_cursor = !test->negated && test->kind != ISDATAAT && test->kind != BYTE_TEST;
    aim->may_go_on |= moves_cursor;
    aim->has_pattern |= test->kind <= PCRE;
    aim->only_contents &= !moves_cursor || test->kind == CONTENT;
    aim->has_variable |= test->kind == BYTE_EXTRACT || test->kind == BYTE_MATH;
}

/* Returns a number that the text's size is equal to or near. */
static int invent_size(const Aim *aim, char *sign)
{
    *sign = "==<>"[pick(0, 3)];
    int size = (int)aim->text->len + (*sign == '<' ? 1 + slack() : *sign == '>' ? -1 - slack() : 0);
    return MAX(size, *sign == '>' ? 0 : MAX(aim->room, 1) + (*sign == '<'));
}

static void invent_clause(RuleSketch *rule, Source source, const Message *message)
{
    Clause *clause = &rule->clauses[rule->count++];
    *clause = (Clause){ source };
    Aim aim = { 0 };
    for (int i = 0; i < MAX_CHANGES && source != PAYLOAD && chance(40); i++) {
        Change change = pick(TO_LOWERCASE, DOTPREFIX);
        bool sets_case = change == TO_LOWERCASE || change == TO_UPPERCASE;
        clause->changes[i] = sets_case && aim.keeps_case ? UNCHANGED : change;
        aim.keeps_case |= sets_case;
    }
    g_autoptr(GString) text = changed_text(clause, message->texts[source]);
    aim.text = text;
    for (int left = pick(1, MAX_TESTS); left > 0; left--)
        invent_test(&clause->tests[clause->count++], &aim, left == 1);

    if (source == PAYLOAD && chance(20)) {
        rule->dsize = invent_size(&aim, &rule->dsize_sign);
    } else if (source != PAYLOAD && clause->count < MAX_TESTS && chance(25)) {
        Test *test = &clause->tests[clause->count++];
        test->kind = BSIZE;
        test->operand = literal(invent_size(&aim, &test->sign));
    }
}

#define HOST(name) (1U << HOST_##name)
#define HOST6(name) (1U << HOST6_##name)

static void invent_header(RuleSketch *rule)
{
    /* What is left of a list of IPv4 addresses has none of IPv6. */
    static const HostSet hosts[] = {
        { "any", ~0U },
        { "10.0.0.1", HOST(A) },
        { "$HOME_NET", HOST(A) | HOST(B) },
        { "$EXTERNAL_NET", HOST(C) | HOST(D) },
        { "[10.0.0.0/8,!10.0.0.0/24]", HOST(B) },
        { "![10.0.1.2,192.0.2.4/31]", HOST(A) | HOST(C) },
        { "[192.0.2.3,2001:db8::/48]", HOST(C) | HOST6(A) },
        { "2001:db8::/32", HOST6(A) | HOST6(B) },
    };
    static const PortSet ports[] = {
        { "any", 0, 65535 },
        { "80", 80, 80 },
        { "!80", 80, 80, true },
        { "[80,81]", 80, 81 },
        { "1024:", 1024, 65535 },
        { "81:9000", 81, 9000 },
        { "![81:8999]", 81, 8999, true },
    };
    for (int side = 0; side < 2; side++) {
        rule->hosts[side] = chance(80) ? hosts : &PICK(hosts);
        rule->ports[side] = chance(80) ? ports : &PICK(ports);
    }
    rule->either_way = chance(10);
    if (chance(30))
        rule->flow = pick(TO_THE_SERVER, rule->protocol == FOR_UDP ? NOT_ESTABLISHED : ESTABLISHED);
}

/* A rule that tests one bit and sets another goes from the lower half to the upper, which orders them. */
static void invent_flowbits(RuleSketch *rule)
{
    bool tests = chance(25), sets = chance(10);
    rule->tests_bit = tests ? pick(1, sets ? FLOWBITS / 2 : FLOWBITS) : 0;
    rule->sets_bit = sets ? pick(tests ? FLOWBITS / 2 + 1 : 1, FLOWBITS) : 0;
    rule->wants_bit_unset = chance(40);
}

static void maybe_name_fast_pattern(RuleSketch *rule)
{
    Clause *clause = &rule->clauses[pick(0, rule->count - 1)];
    Test *test = &clause->tests[pick(0, clause->count - 1)];
    bool is_placed = test->start.form != ABSENT || test->limit.form != ABSENT || test->starts;
    test->is_fast_pattern = test->kind == CONTENT && !(test->negated && is_placed) && chance(40);
}

RuleSketch rule_invent(int sid, const FlowSketch *flow, const Message *message)
{
    RuleSketch rule = { sid, flow->carrier == OVER_HTTP  ? FOR_HTTP
                             : flow->carrier == OVER_TCP ? FOR_TCP
                                                         : FOR_UDP };
    if (rule.protocol != FOR_HTTP && chance(15))
        rule.protocol = FOR_IP;
    invent_header(&rule);
    if (rule.protocol == FOR_UDP)
        invent_flowbits(&rule);
    if (rule.protocol == FOR_HTTP && rule.flow == TO_THE_CLIENT)
        rule.flow = TO_THE_SERVER;

    Source source = rule.protocol == FOR_HTTP ? pick(URI, REQUEST_BODY) : PAYLOAD;
    invent_clause(&rule, source, message);
    if (source != PAYLOAD && chance(30))
        invent_clause(&rule, source == URI ? USER_AGENT : URI, message);
    maybe_name_fast_pattern(&rule);
    return rule;
}
