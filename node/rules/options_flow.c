/* The keywords that test a flow, its protocol, and the events that it raises. */
#include "node/decode/packet.h"
#include "node/rules/options.h"

enum { MAX_FLOW_WORDS = 3 };

/* The words of `flow` beyond those that are UNIT_* flags. */
enum {
    FLOW_STATELESS = 1 << 16,
    FLOW_ONLY_STREAM = 1 << 17,
    FLOW_NO_STREAM = 1 << 18,
    FLOW_ONLY_FRAG = 1 << 19,
    FLOW_NO_FRAG = 1 << 20,
    FLOW_STATE = UNIT_ESTABLISHED | UNIT_NOT_ESTABLISHED | FLOW_STATELESS,
    FLOW_DIRECTION = UNIT_TO_SERVER | UNIT_TO_CLIENT,
    FLOW_STREAM = FLOW_ONLY_STREAM | FLOW_NO_STREAM,
    FLOW_FRAG = FLOW_ONLY_FRAG | FLOW_NO_FRAG,
};

static bool parse_flow_words(Draft *draft, char *text, uint32_t *words)
{
    static const Name names[] = {
        { "established", UNIT_ESTABLISHED }, { "to_server", UNIT_TO_SERVER },
        { "to_client", UNIT_TO_CLIENT },     { "from_server", UNIT_TO_CLIENT },
        { "from_client", UNIT_TO_SERVER },   { "not_established", UNIT_NOT_ESTABLISHED },
        { "stateless", FLOW_STATELESS },     { "only_stream", FLOW_ONLY_STREAM },
        { "no_stream", FLOW_NO_STREAM },     { "only_frag", FLOW_ONLY_FRAG },
        { "no_frag", FLOW_NO_FRAG },         { NULL },
    };
    static const uint32_t groups[] = { FLOW_STATE, FLOW_DIRECTION, FLOW_STREAM, FLOW_FRAG };
    *words = 0;
    for (int count = 0; text; count++) {
        const char *name = next_item(&text, ",");
        uint32_t word;
        if (count == MAX_FLOW_WORDS || !parse_name(name, names, &word))
            return false;
        for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
            if (word & groups[i] && *words & groups[i])
                return draft_refuse(draft, "'%s' repeats or contradicts an earlier word", name);
        *words |= word;
    }
    return true;
}

bool compile_flow(Draft *draft, char *value)
{
    Parsed *parsed = &draft->parsed;
    uint32_t words;
    if (parsed->has_flow)
        return draft_refuse(draft, "is given twice");
    if (!parse_flow_words(draft, value, &words))
        return false;
    parsed->has_flow = true;
    parsed->rule.required |= (uint16_t)words;
    parsed->tests_state = words & FLOW_STATE;
    parsed->only_stream = words & FLOW_ONLY_STREAM;
    parsed->needs_stream |= parsed->only_stream;
    parsed->needs_packet |= (words & FLOW_NO_STREAM) != 0;
    if (words & FLOW_FRAG)
        draft_add_fact(draft, FACT_PACKET_FLAGS, 0,
                       comparison_of_bits(PACKET_REASSEMBLED, 0, words & FLOW_ONLY_FRAG));
    return true;
}

enum { SIDES_BOTH = SIDE_SENDER + 1 };

static void test_sides(Draft *draft, uint32_t sides, Comparison comparison)
{
    if (sides == SIDES_BOTH)
        draft_add_fact(draft, draft->keyword->fact, SIDE_CLIENT, comparison);
    draft_add_fact(draft, draft->keyword->fact, sides == SIDES_BOTH ? SIDE_SERVER : sides, comparison);
}

bool compile_flow_counter(Draft *draft, char *value)
{
    static const Name directions[] = {
        { "toserver", SIDE_CLIENT },
        { "toclient", SIDE_SERVER },
        { "either", SIDE_EITHER },
        { "both", SIDES_BOTH },
        { NULL },
    };
    uint32_t sides;
    Comparison comparison;
    if (!parse_name(next_item(&value, ","), directions, &sides) ||
        !parse_comparison(trim(value), read_quantity, draft->keyword->max, &comparison))
        return false;
    test_sides(draft, sides, comparison);
    return true;
}

bool compile_stream_size(Draft *draft, char *value)
{
    static const Name names[] = {
        { "client", SIDE_CLIENT },
        { "server", SIDE_SERVER },
        { "either", SIDE_EITHER },
        { "both", SIDES_BOTH },
        { NULL },
    };
    uint32_t sides;
    Comparison comparison;
    if (!parse_name(next_item(&value, ","), names, &sides) || !value || !strchr(value, ','))
        return false;
    *strchr(value, ',') = ' ';
    if (!parse_comparison(trim(value), read_quantity, UINT32_MAX, &comparison))
        return false;
    test_sides(draft, sides, comparison);
    return true;
}

uint64_t protocols_named(const char *name)
{
    if (is_word(name, "http1"))
        return ON(HTTP);
    if (is_word(name, "dcerpc"))
        return ON(DCERPC) | ON(SMB); /* which carries it */
    if (is_word(name, "ikev2"))
        return ON(IKE);
    for (AppProto proto = APP_HTTP; proto < APP_PROTO_COUNT; proto++)
        if (is_word(name, app_proto_name(proto)))
            return UINT64_C(1) << proto | (proto == APP_HTTP ? ON(HTTP2) : 0);
    return 0;
}

/* Tests are all to hold, so "one of two protocols" is "between them, and not strictly between them". */
static void test_protocols(Draft *draft, Fact fact, Sides sides, uint64_t protocols, bool negated)
{
    unsigned low = __builtin_ctzll(protocols), high = 63 - __builtin_clzll(protocols);
    draft_add_fact(draft, fact, sides, comparison_within(low, negated ? low : high, negated));
    if (high > low)
        draft_add_fact(draft, fact, sides,
                       negated ? comparison_within(high, high, true)
                               : comparison_within(low + 1, high - 1, true));
}

/* In each mode a rule has either one protocol, or any number of negated ones. */
static bool fits_earlier_protocols(const Draft *draft, Fact fact, Sides sides, bool negated)
{
    for (unsigned i = 0; i < draft->facts->len; i++) {
        const FactTest *test = &g_array_index(draft->facts, FactTest, i);
        if (test->fact == fact && test->sides == sides && !(negated && test->comparison.inverted))
            return false;
    }
    return true;
}

bool compile_app_layer_protocol(Draft *draft, char *value)
{
    static const struct {
        const char *name;
        Fact fact;
        Sides sides;
    } modes[] = {
        { "direction", FACT_SIDE_PROTO, SIDE_SENDER },
        { "to_server", FACT_SIDE_PROTO, SIDE_CLIENT },
        { "to_client", FACT_SIDE_PROTO, SIDE_SERVER },
        { "either", FACT_SIDE_PROTO, SIDE_EITHER },
        { "final", FACT_APP_PROTO },
        { "original", FACT_ORIGINAL_PROTO },
    };
    const char *name = next_item(&value, ","), *mode_name = value ? trim(value) : modes[0].name;
    uint64_t protocols = is_word(name, "failed") ? ON(FAILED) : protocols_named(name);
    size_t mode = 0;
    while (mode < G_N_ELEMENTS(modes) && !is_word(mode_name, modes[mode].name))
        mode++;
    if (is_word(name, "unknown"))
        return draft_lack(draft, draft->keyword->name, "app-layer-protocol:unknown");
    if (!protocols || mode == G_N_ELEMENTS(modes) || !draft_may_name(draft, protocols))
        return false;
    if (draft->parsed.rule.app_protos != ANY_PROTOCOL)
        return draft_refuse(draft, "the rule has its protocol already");
    if (!fits_earlier_protocols(draft, modes[mode].fact, modes[mode].sides, draft->negated))
        return draft_refuse(draft, "contradicts an earlier one; only negated protocols can be combined");
    test_protocols(draft, modes[mode].fact, modes[mode].sides, protocols, draft->negated);
    return true;
}

/* The event whose name is `prefix` and `name` together, or EVENT_COUNT. */
static Event find_event(const char *prefix, const char *name)
{
    Event event = 0;
    while (event < EVENT_COUNT && !(g_str_has_prefix(event_info(event)->name, prefix) &&
                                    is_word(name, event_info(event)->name + strlen(prefix))))
        event++;
    return event;
}

/* An event that picket does not raise is taken to be one of Suricata's. */
static bool test_event(Draft *draft, const char *prefix, const char *name)
{
    Event event = find_event(prefix, name);
    if (event == EVENT_COUNT)
        return draft_lack(draft, draft->keyword->name, "%s:%s", draft->keyword->name, name);
    Comparison is_event = comparison_within(event, event, false);
    if (event_info(event)->scope == SCOPE_PACKET)
        draft_add_fact(draft, FACT_EVENT, 0, is_event);
    else
        comparison_assign(
            &draft_add_op(draft, draft_new_section(draft, draft->keyword), OP_NUMBER)->op.comparison,
            is_event);
    return true;
}

bool compile_app_layer_event(Draft *draft, char *value)
{
    if (g_str_has_prefix(value, "applayer_") || g_str_has_prefix(value, "file."))
        return test_event(draft, "", value);
    g_autofree char *protocol = g_strndup(value, strcspn(value, "."));
    uint64_t protocols = strchr(value, '.') ? protocols_named(protocol) : 0;
    if (!protocols)
        return false;
    if (protocols & ON(HTTP))
        protocols = ON(HTTP); /* HTTP/2 has events of its own */
    if (!draft_may_name(draft, protocols))
        return false;
    draft->parsed.rule.app_protos &= protocols;
    if (!draft->parsed.rule.app_protos)
        return draft_refuse(draft, "the rule is for another protocol than %s", protocol);
    return test_event(draft, "", value);
}

bool compile_decode_event(Draft *draft, char *value)
{
    return test_event(draft, "decoder.", value);
}

bool compile_stream_event(Draft *draft, char *value)
{
    return test_event(draft, "stream.", value);
}

bool compile_engine_event(Draft *draft, char *value)
{
    return (g_str_has_prefix(value, "decoder.") || g_str_has_prefix(value, "stream.")) &&
           test_event(draft, "", value);
}
