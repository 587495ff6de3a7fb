/* What a rule means, put plainly: every place is tried for every match, and nothing is filtered. */
#include "tests/properties/engine/sketch.h"

/* What the tests before one have left for it. */
typedef struct {
    const GString *text;
    const Test *end;
    int64_t cursor;
    uint64_t variable;
} State;

static bool tests_hold(const Test *test, State state);

static bool rest_holds(const Test *test, State state, int64_t cursor)
{
    state.cursor = cursor;
    return tests_hold(test + 1, state);
}

static uint64_t value_of(Amount amount, State state)
{
    return amount.form == VARIABLE ? state.variable : (uint64_t)amount.value;
}

static int64_t length_of(Amount amount, State state)
{
    return amount.form == VARIABLE ? (int64_t)MIN(state.variable, INT32_MAX) : amount.value;
}

static int64_t start_of(const Test *test, State state)
{
    return (test->relative ? state.cursor : 0) + length_of(test->start, state);
}

static bool compare(uint64_t left, char sign, uint64_t right)
{
    return sign == '<'   ? left < right
           : sign == '>' ? left > right
           : sign == '&' ? left & right
                         : left == right;
}

static bool content_is_at(const Test *test, State state, int64_t at)
{
    int64_t start = start_of(test, state), end = at + test->length, size = (int64_t)state.text->len;
    if (at < start || end > size || (test->starts && at > 0) || (test->ends && end < size) ||
        (test->limit.form != ABSENT && end > start + length_of(test->limit, state)))
        return false;
    for (int i = 0; i < test->length; i++) {
        char found = state.text->str[at + i], wanted = (char)test->pattern[i];
        if (test->nocase ? g_ascii_tolower(found) != g_ascii_tolower(wanted) : found != wanted)
            return false;
    }
    return true;
}

static bool content_holds(const Test *test, State state)
{
    for (int64_t at = 0; at < (int64_t)state.text->len; at++)
        if (content_is_at(test, state, at) && (test->negated || rest_holds(test, state, at + test->length)))
            return !test->negated;
    return test->negated && tests_hold(test + 1, state);
}

/* A relative expression sees nothing before the cursor. */
static bool pcre_holds(const Test *test, State state)
{
    GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_NEWLINE_LF | (test->nocase ? G_REGEX_CASELESS : 0);
    g_autoptr(GRegex) regex = g_regex_new(test->regex, flags, 0, NULL);
    int64_t origin = start_of(test, state), length = (int64_t)state.text->len - origin;
    for (int from = 0, start, end; from <= length; from = start + 1) {
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match_full(regex, state.text->str + origin, length, from, 0, &match, NULL))
            break;
        g_match_info_fetch_pos(match, 0, &start, &end);
        if (test->negated || rest_holds(test, state, origin + end))
            return !test->negated;
    }
    return test->negated && tests_hold(test + 1, state);
}

/* Gives the place after the number too. */
static bool read_number(const Test *test, State state, uint64_t *number, int64_t *end)
{
    int64_t start = start_of(test, state);
    *end = start + test->width;
    if (start < 0 || *end > (int64_t)state.text->len)
        return false;
    if (test->base) {
        g_autofree char *digits = g_strndup(state.text->str + start, test->width);
        char *after;
        *number = strtoull(digits, &after, test->base);
        *end = start + (after - digits);
        return after > digits;
    }
    *number = 0;
    for (int i = 0; i < test->width; i++)
        *number += (uint64_t)(uint8_t)state.text->str[start + i]
                   << 8 * (test->little_endian ? i : test->width - 1 - i);
    return true;
}

static uint64_t calculate(uint64_t left, char sign, uint64_t right)
{
    switch (sign) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return left / right;
    default:
        return sign == 'L' ? left << right : left >> right;
    }
}

static bool byte_keyword_holds(const Test *test, State state)
{
    uint64_t number, operand = value_of(test->operand, state);
    int64_t end;
    if (!read_number(test, state, &number, &end))
        return false;
    if (test->bitmask)
        number = (number & test->bitmask) >> g_bit_nth_lsf(test->bitmask, -1);
    if (test->kind == BYTE_TEST)
        return compare(number, test->sign, operand) != test->negated && tests_hold(test + 1, state);
    if (test->kind == BYTE_JUMP) {
        int64_t target =
            (test->from_beginning ? 0 : end) + (int64_t)number * test->multiplier + test->post_offset;
        return target <= (int64_t)state.text->len && rest_holds(test, state, MAX(target, 0));
    }
    state.variable =
        test->kind == BYTE_MATH ? calculate(number, test->sign, operand) : number * test->multiplier;
    return rest_holds(test, state, end);
}

static bool tests_hold(const Test *test, State state)
{
    if (test == state.end)
        return true;
    int64_t size = (int64_t)state.text->len;
    switch (test->kind) {
    case CONTENT:
        return content_holds(test, state);
    case PCRE:
        return pcre_holds(test, state);
    case ISDATAAT: /* a relative one counts bytes, and the other names a place */
        return (start_of(test, state) - test->relative < size) != test->negated &&
               tests_hold(test + 1, state);
    case BSIZE:
        return compare(size, test->sign, test->operand.value) && tests_hold(test + 1, state);
    default:
        return byte_keyword_holds(test, state);
    }
}

static void change_text(GString *text, Change change)
{
    if (change == DOTPREFIX)
        g_string_prepend_c(text, '.');
    for (gssize i = (gssize)text->len - 1; i >= 0; i--) {
        char *at = text->str + i;
        if (change == TO_LOWERCASE || change == TO_UPPERCASE)
            *at = change == TO_LOWERCASE ? g_ascii_tolower(*at) : g_ascii_toupper(*at);
        else if (*at == ' ' &&
                 (change == STRIP_WHITESPACE || (change == COMPRESS_WHITESPACE && at[1] == ' ')))
            g_string_erase(text, i, 1);
    }
}

GString *changed_text(const Clause *clause, const GString *text)
{
    GString *changed = g_string_new_len(text->str, (gssize)text->len);
    for (int i = 0; i < MAX_CHANGES; i++)
        change_text(changed, clause->changes[i]);
    return changed;
}

static bool clause_holds(const Clause *clause, const Message *message)
{
    if (!message->texts[clause->source])
        return false;
    g_autoptr(GString) text = changed_text(clause, message->texts[clause->source]);
    return tests_hold(clause->tests, (State){ text, clause->tests + clause->count });
}

static bool side_holds(const RuleSketch *rule, int side, Party party)
{
    const PortSet *ports = rule->ports[side];
    return rule->hosts[side]->hosts >> party.host & 1 &&
           (party.port >= ports->low && party.port <= ports->high) != ports->negated;
}

static bool header_holds(const RuleSketch *rule, const FlowSketch *flow, const Message *message)
{
    Party from = message->from_client ? flow->client : flow->server;
    Party to = message->from_client ? flow->server : flow->client;
    const bool protocol_holds[] = {
        [FOR_IP] = true,
        [FOR_UDP] = flow->carrier == OVER_UDP,
        [FOR_TCP] = flow->carrier != OVER_UDP,
        [FOR_HTTP] = flow->carrier == OVER_HTTP,
    };
    return protocol_holds[rule->protocol] &&
           ((side_holds(rule, 0, from) && side_holds(rule, 1, to)) ||
            (rule->either_way && side_holds(rule, 0, to) && side_holds(rule, 1, from)));
}

/* What a flow's messages so far have left. */
typedef struct {
    bool established;
    bool bits[FLOWBITS + 1];
} History;

static bool rule_holds(const RuleSketch *rule, const FlowSketch *flow, const Message *message,
                       const History *history)
{
    const bool flow_holds[] = {
        [ANY_FLOW] = true,
        [TO_THE_SERVER] = message->from_client,
        [TO_THE_CLIENT] = !message->from_client,
        [ESTABLISHED] = history->established,
        [NOT_ESTABLISHED] = !history->established,
    };
    bool holds =
        header_holds(rule, flow, message) && flow_holds[rule->flow] &&
        (!rule->dsize_sign || compare(message->texts[PAYLOAD]->len, rule->dsize_sign, rule->dsize)) &&
        (!rule->tests_bit || history->bits[rule->tests_bit] != rule->wants_bit_unset);
    for (int i = 0; i < rule->count; i++)
        holds = holds && clause_holds(&rule->clauses[i], message);
    return holds;
}

/* Rules that only set a flowbit come first, and those that only test one last. */
static int turn_of(const RuleSketch *rule)
{
    return !rule->sets_bit ? 2 : rule->tests_bit ? 1 : 0;
}

void naive_scan(const FlowSketch *flow, const RuleSketch *rules, int count, bool *matches)
{
    History history = { .established = flow->carrier != OVER_UDP };
    for (int m = 0; m < flow->count; m++) {
        history.established |= !flow->messages[m].from_client;
        for (int turn = 0; turn < 3; turn++)
            for (int r = 0; r < count; r++)
                if (turn_of(&rules[r]) == turn) {
                    matches[m * count + r] = rule_holds(&rules[r], flow, &flow->messages[m], &history);
                    history.bits[rules[r].sets_bit] |= matches[m * count + r];
                }
    }
}
