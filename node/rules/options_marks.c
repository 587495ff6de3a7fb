/* The keywords with which rules leave marks for each other. */
#include "node/rules/options.h"

enum { XBITS_SECONDS = 30, HOSTBITS_SECONDS = 300 };

static const Name bit_verbs[] = {
    { "set", MARK_SET },     { "isset", MARK_IS_SET },  { "isnotset", MARK_IS_NOT_SET },
    { "unset", MARK_UNSET }, { "toggle", MARK_TOGGLE }, { NULL },
};

static bool check_name(Draft *draft, const char *name)
{
    return name && *name && (!strpbrk(name, " \t") || draft_refuse(draft, "the name '%s' has a blank", name));
}

bool compile_flowbits(Draft *draft, char *value)
{
    if (is_word(value, "noalert"))
        return compile_noalert(draft, NULL);
    uint32_t verb;
    if (!parse_name(next_item(&value, ","), bit_verbs, &verb) || !value)
        return false;
    while (value) {
        const char *name = next_item(&value, verb < MARK_SET ? "|" : "");
        if (!check_name(draft, name))
            return false;
        draft_add_mark(draft, MARK_FLOWBIT, verb, name)->op.or_next = value != NULL;
    }
    return true;
}

bool compile_flowint(Draft *draft, char *value)
{
    static const struct {
        const char *name;
        MarkVerb verb;
        TestOperator relation;
        bool negated;
    } operators[] = {
        { "+", MARK_ADD },
        { "-", MARK_SUBTRACT },
        { "=", MARK_SET },
        { "==", MARK_COMPARE, TEST_EQ },
        { "!=", MARK_COMPARE, TEST_EQ, true },
        { "<", MARK_COMPARE, TEST_LT },
        { "<=", MARK_COMPARE, TEST_LE },
        { ">", MARK_COMPARE, TEST_GT },
        { ">=", MARK_COMPARE, TEST_GE },
        { "isset", MARK_IS_SET },
        { "notset", MARK_IS_NOT_SET },
        { "isnotset", MARK_IS_NOT_SET },
    };
    const char *name = next_item(&value, ","), *operator= next_item(&value, ","), *operand = trim(value);
    size_t found = 0;
    while (found < G_N_ELEMENTS(operators) && !is_word(operator, operators[found].name))
        found++;
    if (found == G_N_ELEMENTS(operators) || !check_name(draft, name))
        return false;

    DraftMark *mark = draft_add_mark(draft, MARK_FLOWINT, operators[found].verb, name);
    mark->op.relation = operators[found].relation;
    mark->op.negated = operators[found].negated;
    if (mark->op.verb < MARK_COMPARE)
        return !operand;
    if (operand && g_ascii_isalpha(*operand))
        mark->value_name = operand;
    return mark->value_name ? check_name(draft, operand)
                            : parse_u32(operand, 10, UINT32_MAX, &mark->op.value);
}

static bool parse_xbits_setting(char *text, uint32_t *scope, uint32_t *seconds)
{
    static const Name scopes[] = {
        { "ip_src", MARK_SOURCE },
        { "ip_dst", MARK_DESTINATION },
        { "ip_pair", MARK_PAIR },
        { "tx", MARK_TRANSACTION },
        { NULL },
    };
    if (skip_prefix(&text, "track"))
        return parse_name(text, scopes, scope);
    return skip_prefix(&text, "expire") && parse_u32(text, 10, UINT32_MAX, seconds) && *seconds > 0;
}

bool compile_xbits(Draft *draft, char *value)
{
    if (is_word(value, "noalert"))
        return compile_noalert(draft, NULL);
    const char *command = next_item(&value, ","), *name = next_item(&value, ",");
    uint32_t verb, scope = MARK_SOURCE, seconds = XBITS_SECONDS;
    if (!parse_name(command, bit_verbs, &verb) || !check_name(draft, name))
        return false;
    while (value)
        if (!parse_xbits_setting(next_item(&value, ","), &scope, &seconds))
            return false;
    if (scope == MARK_TRANSACTION && verb != MARK_SET && verb != MARK_IS_SET)
        return draft_refuse(draft, "a transaction's bits have only set and isset");
    draft_add_mark(draft, scope, verb, name)->op.expire_seconds = seconds;
    return true;
}

bool compile_hostbits(Draft *draft, char *value)
{
    static const Name scopes[] = { { "src", MARK_SOURCE }, { "dst", MARK_DESTINATION }, { NULL } };
    if (is_word(value, "noalert"))
        return compile_noalert(draft, NULL);
    const char *command = next_item(&value, ","), *name = next_item(&value, ",");
    uint32_t verb, scope = MARK_SOURCE;
    if (!parse_name(command, bit_verbs, &verb) || !check_name(draft, name) ||
        (value && !parse_name(trim(value), scopes, &scope)))
        return false;
    draft_add_mark(draft, scope, verb, name)->op.expire_seconds = HOSTBITS_SECONDS;
    return true;
}
