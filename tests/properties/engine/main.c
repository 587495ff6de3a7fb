/* A whole scan finds what a naive evaluator finds, for random rules on random flows, with every filter. */
#include "tests/properties/engine/sketch.h"

enum { SEEDS = 15, FLOWS = 60, MOST_RULES = 400, FIRST_CLIENT_PORT = 20000 };

/* Some flows and rules, as picket is given them. A flow's client port tells its place among them. */
typedef struct {
    const FlowSketch *flows;
    const RuleSketch *rules;
    int flow_count, rule_count;
    Traffic *traffic;
    GString *text;
    unsigned frames[FLOWS][MAX_MESSAGES];
    bool wanted[FLOWS][MAX_MESSAGES * MOST_RULES]; /* as naive_scan() sets them */
} Case;

static Case *case_new(const FlowSketch *flows, int flow_count, const RuleSketch *rules, int rule_count)
{
    Case *made = g_new0(Case, 1);
    *made = (Case){ flows, rules, flow_count, rule_count, traffic_new(), g_string_new(NULL) };
    for (int r = 0; r < rule_count; r++)
        rule_spell(&rules[r], made->text);
    for (int f = 0; f < flow_count; f++) {
        flow_send(&flows[f], made->traffic, made->frames[f]);
        naive_scan(&flows[f], rules, rule_count, made->wanted[f]);
    }
    return made;
}

static void case_free(Case *made)
{
    traffic_free(made->traffic);
    g_string_free(made->text, true);
    g_free(made);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Case, case_free)

typedef struct {
    int flow, message, rule;
} Spot;

static int number_at(const json_t *object, const char *key)
{
    return (int)json_integer_value(json_object_get(object, key));
}

/* An alert on TCP may come with a later packet, so there the direction tells the message. */
static Spot spot_of(const Case *made, const json_t *alert)
{
    int from = number_at(alert, "src_port"), client_port = MAX(from, number_at(alert, "dest_port"));
    Spot spot = { client_port - made->flows[0].client.port, from != client_port };
    if (made->flows[spot.flow].carrier == OVER_UDP)
        for (spot.message = 0; (int)made->frames[spot.flow][spot.message] != number_at(alert, "pcap_cnt");)
            g_assert_cmpint(++spot.message, <, MAX_MESSAGES);
    while (made->rules[spot.rule].sid != number_at(json_object_get(alert, "alert"), "signature_id"))
        g_assert_cmpint(++spot.rule, <, made->rule_count);
    return spot;
}

/* Returns whether picket and the evaluator differ, and gives the first spot where they do. */
static bool differs(const Case *made, const char *filter, Spot *spot)
{
    g_autofree char *flags =
        g_strdup_printf("--engine cpu --set packet-alert-max=%d --set mpm-algo=%s", MOST_RULES, filter);
    g_autoptr(Scanned) scanned = property_scan(made->traffic, (Scanning){ made->text->str, .flags = flags });
    bool found[FLOWS][MAX_MESSAGES * MOST_RULES] = { 0 };
    for (size_t i = 0; i < json_array_size(scanned->alerts); i++) {
        Spot at = spot_of(made, json_array_get(scanned->alerts, i));
        found[at.flow][at.message * made->rule_count + at.rule] = true;
    }
    for (int f = 0; f < made->flow_count; f++)
        for (int i = 0; i < MAX_MESSAGES * made->rule_count; i++)
            if (found[f][i] != made->wanted[f][i]) {
                *spot = (Spot){ f, i / made->rule_count, i % made->rule_count };
                return true;
            }
    return false;
}

static void describe(const Case *made, const char *filter, Spot spot)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const GString *payload = made->flows[spot.flow].messages[spot.message].texts[PAYLOAD];
    rule_spell(&made->rules[spot.rule], text);
    for (size_t i = 0; payload && i < payload->len; i++)
        g_string_append_printf(text, g_ascii_isprint(payload->str[i]) ? "%c" : "|%02x|",
                               (uint8_t)payload->str[i]);
    g_test_message("with mpm-algo=%s, this rule should %s frame %u:\n%s", filter,
                   made->wanted[spot.flow][spot.message * made->rule_count + spot.rule] ? "match"
                                                                                        : "not match",
                   made->frames[spot.flow][spot.message], text->str);
    property_fail(made->traffic, made->text->str);
}

/* Tries the one flow with the one rule, and then with all: the fault may lie in flowbits or in a filter. */
static void report(const Case *made, const char *filter, Spot spot)
{
    g_autoptr(Case) one_rule = case_new(&made->flows[spot.flow], 1, &made->rules[spot.rule], 1);
    g_autoptr(Case) one_flow = case_new(&made->flows[spot.flow], 1, made->rules, made->rule_count);
    const Case *smallest = differs(one_rule, filter, &spot)   ? one_rule
                           : differs(one_flow, filter, &spot) ? one_flow
                                                              : made;
    describe(smallest, filter, spot);
}

/* A test that every rule passed, or none, would prove little. */
static void assert_has_both_outcomes(const Case *made)
{
    int matches = 0, rules_that_match = 0, messages = 0;
    for (int r = 0; r < made->rule_count; r++) {
        int before = matches;
        for (int f = 0; f < made->flow_count; f++)
            for (int m = 0; m < made->flows[f].count; m++, messages++)
                matches += made->wanted[f][m * made->rule_count + r];
        rules_that_match += matches > before;
    }
    g_test_message("%d of %d rules match, in %d of %d trials", rules_that_match, made->rule_count, matches,
                   messages);
    g_assert_cmpint(rules_that_match, >, made->rule_count / 8);
    g_assert_cmpint(matches, <, messages / 4);
}

static void check_agreement(void)
{
    /* With few rules, `auto` takes the sieve. */
    static const char *const filters[] = { "auto", "qgram", "ac", "b2g" };
    FlowSketch flows[FLOWS];
    for (int f = 0; f < FLOWS; f++)
        flows[f] = flow_invent(FIRST_CLIENT_PORT + f);
    int rule_count = pick(MOST_RULES / 4, MOST_RULES);
    g_autofree RuleSketch *rules = g_new(RuleSketch, rule_count);
    for (int r = 0; r < rule_count; r++) {
        const FlowSketch *flow = &PICK(flows);
        rules[r] = rule_invent(r + 1, flow, &flow->messages[pick(0, flow->count - 1)]);
    }

    g_autoptr(Case) made = case_new(flows, FLOWS, rules, rule_count);
    assert_has_both_outcomes(made);
    Spot spot;
    for (size_t i = 0; i < G_N_ELEMENTS(filters) && !g_test_failed(); i++)
        if (differs(made, filters[i], &spot))
            report(made, filters[i], spot);
    for (int f = 0; f < FLOWS; f++)
        flow_clear(&flows[f]);
}

int main(int argc, char **argv)
{
    property_init(&argc, &argv, NULL);
    property_add("engine", SEEDS, check_agreement);
    return g_test_run();
}
