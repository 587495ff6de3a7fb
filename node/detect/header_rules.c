/*
 * Rules that list a few addresses, as block lists do, are found by address. The others are narrowed down by
 * bit vectors: each value of each dimension has a row with a bit for every rule that the value might satisfy.
 * The first bit stands for all the listed rules that are tried on every packet, and spares most the look-up.
 */
#include "node/detect/header_rules.h"

#include "node/detect/address_index.h"
#include "node/detect/facts.h"
#include "proto/rule_header.h"

/* Ports share rows by their remainder, and all large payloads share the last. */
enum { FOLD = 1024, UNIT_FLAG_VALUES = 2 * UNIT_FIRST, TRAIT_OPENING = 1, TRAIT_HAS_EVENTS = 2 };

/* The first row of each dimension. */
enum {
    ROWS_TRAITS = 0,
    ROWS_IP_PROTO = ROWS_TRAITS + 4,
    ROWS_APP_PROTO = ROWS_IP_PROTO + 256,
    ROWS_UNIT_FLAGS = ROWS_APP_PROTO + APP_PROTO_COUNT,
    ROWS_TCP_FLAGS = ROWS_UNIT_FLAGS + UNIT_FLAG_VALUES,
    ROWS_SOURCE_PORT = ROWS_TCP_FLAGS + 256,
    ROWS_DESTINATION_PORT = ROWS_SOURCE_PORT + FOLD,
    ROWS_PAYLOAD_SIZE = ROWS_DESTINATION_PORT + FOLD,
    ROW_COUNT = ROWS_PAYLOAD_SIZE + FOLD,
};

enum { BIT_LISTED = 0 };

typedef struct {
    AddressIndex sources, destinations;
} Listed;

struct HeaderRules {
    const Ruleset *ruleset;
    const Program *program;
    Listed listed[2]; /* by RuleInfo.ip_only */
    GArray *others;   /* of uint32_t: the rule of each bit but BIT_LISTED */
    size_t words;     /* in a row */
    uint64_t *rows;
};

static bool add_listed(HeaderRules *rules, uint32_t index)
{
    const Rule *rule = &program_rules(rules->program)[index];
    bool by_source = address_set_is_narrow(rules->program, rule->source);
    if (!by_source && !address_set_is_narrow(rules->program, rule->destination))
        return false;
    Listed *listed = &rules->listed[rules->ruleset->rules[index].ip_only];
    uint32_t set = by_source ? rule->source : rule->destination;
    if (by_source || (rule->flags & RULE_EITHER_WAY))
        address_index_add(&listed->sources, rules->program, set, index);
    if (!by_source || (rule->flags & RULE_EITHER_WAY))
        address_index_add(&listed->destinations, rules->program, set, index);
    return true;
}

static void allow_if(HeaderRules *rules, size_t row, size_t bit, bool allowed)
{
    rules->rows[row * rules->words + bit / 64] |= (uint64_t)allowed << bit % 64;
}

static void allow_ports(HeaderRules *rules, size_t first_row, size_t bit, uint32_t set)
{
    static const Range32 all = { 0, UINT16_MAX };
    Run run = set == SET_ANY ? (Run){ 0, 1 } : program_port_sets(rules->program)[set];
    const Range32 *ranges = set == SET_ANY ? &all : program_ranges32(rules->program) + run.first;
    for (uint32_t i = 0; i < run.count; i++)
        for (uint32_t port = ranges[i].low; port <= MIN(ranges[i].high, ranges[i].low + FOLD); port++)
            allow_if(rules, first_row + port % FOLD, bit, true);
}

/* Whether the rule's tests of one fact all hold for a value. */
static bool fact_allows(const Ruleset *ruleset, const RuleInfo *info, Fact fact, uint64_t value)
{
    const FactTest *tests = ruleset->fact_tests + info->fact_tests.first;
    for (uint32_t i = 0; i < info->fact_tests.count; i++)
        if (tests[i].fact == fact && !comparison_holds(&tests[i].comparison, value))
            return false;
    return true;
}

static bool tests_fact(const Ruleset *ruleset, const RuleInfo *info, Fact fact)
{
    for (uint32_t i = 0; i < info->fact_tests.count; i++)
        if (ruleset->fact_tests[info->fact_tests.first + i].fact == fact)
            return true;
    return false;
}

static void add_bit(HeaderRules *rules, size_t bit, uint32_t index)
{
    const Ruleset *ruleset = rules->ruleset;
    const Rule *rule = &program_rules(rules->program)[index];
    const RuleInfo *info = &ruleset->rules[index];

    unsigned traits =
        (info->ip_only ? TRAIT_OPENING : 0) | (tests_fact(ruleset, info, FACT_EVENT) ? TRAIT_HAS_EVENTS : 0);
    for (unsigned value = 0; value < 4; value++)
        allow_if(rules, ROWS_TRAITS + value, bit, (value & traits) == traits);
    for (unsigned value = 0; value < 256; value++) {
        allow_if(rules, ROWS_IP_PROTO + value, bit,
                 rule_admits_ip_proto(rule, (uint8_t)value) &&
                     fact_allows(ruleset, info, FACT_IP_PROTO, value));
        allow_if(rules, ROWS_TCP_FLAGS + value, bit, fact_allows(ruleset, info, FACT_TCP_FLAGS, value));
    }
    for (unsigned value = 0; value < APP_PROTO_COUNT; value++)
        allow_if(rules, ROWS_APP_PROTO + value, bit,
                 (rule->app_protos >> value & 1) && fact_allows(ruleset, info, FACT_APP_PROTO, value));
    for (unsigned value = 0; value < UNIT_FLAG_VALUES; value++)
        allow_if(rules, ROWS_UNIT_FLAGS + value, bit, (value & rule->required) == rule->required);
    for (unsigned value = 0; value < FOLD; value++)
        allow_if(rules, ROWS_PAYLOAD_SIZE + value, bit,
                 value == FOLD - 1 ? rule->max_payload >= value
                                   : fact_allows(ruleset, info, FACT_PAYLOAD_SIZE, value));

    allow_ports(rules, ROWS_SOURCE_PORT, bit, rule->source_ports);
    allow_ports(rules, ROWS_DESTINATION_PORT, bit, rule->destination_ports);
    if (rule->flags & RULE_EITHER_WAY) {
        allow_ports(rules, ROWS_SOURCE_PORT, bit, rule->destination_ports);
        allow_ports(rules, ROWS_DESTINATION_PORT, bit, rule->source_ports);
    }
}

/* So many rules would take long to add, and leave little out. */
enum { MAX_LISTED_BITS = 1024 };

static void add_listed_bit(HeaderRules *rules, const GArray *listed)
{
    for (size_t row = 0; row < ROW_COUNT && listed->len > MAX_LISTED_BITS; row++)
        allow_if(rules, row, BIT_LISTED, true);
    for (unsigned i = 0; i < listed->len && listed->len <= MAX_LISTED_BITS; i++)
        add_bit(rules, BIT_LISTED, g_array_index(listed, uint32_t, i));
}

HeaderRules *header_rules_new(const Ruleset *ruleset)
{
    HeaderRules *rules = g_new0(HeaderRules, 1);
    rules->ruleset = ruleset;
    rules->program = ruleset_program(ruleset);
    rules->others = g_array_new(false, false, sizeof(uint32_t));
    g_array_set_size(rules->others, BIT_LISTED + 1);
    g_autoptr(GArray) listed = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < ruleset->count; i++) {
        if (program_rules(rules->program)[i].sections.count > 0)
            continue;
        if (!add_listed(rules, i))
            g_array_append_val(rules->others, i);
        else if (!ruleset->rules[i].ip_only)
            g_array_append_val(listed, i);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(rules->listed); i++) {
        address_index_seal(&rules->listed[i].sources);
        address_index_seal(&rules->listed[i].destinations);
    }

    rules->words = (rules->others->len + 63) / 64;
    rules->rows = g_new0(uint64_t, ROW_COUNT * rules->words);
    add_listed_bit(rules, listed);
    for (size_t bit = BIT_LISTED + 1; bit < rules->others->len; bit++)
        add_bit(rules, bit, g_array_index(rules->others, uint32_t, bit));
    return rules;
}

void header_rules_free(HeaderRules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(rules->listed); i++) {
        address_index_clear(&rules->listed[i].sources);
        address_index_clear(&rules->listed[i].destinations);
    }
    g_array_unref(rules->others);
    g_free(rules->rows);
    g_free(rules);
}

typedef struct {
    const HeaderRules *rules;
    const Unit *unit;
    const Occasion *occasion;
    GArray *found;
} Search;

/* Other rules have seen all that they can in the captured packets, and would only alert twice. */
static bool has_news_in_clear_text(const HeaderRules *rules, uint32_t rule)
{
    const RuleInfo *info = &rules->ruleset->rules[rule];
    return !(program_rules(rules->program)[rule].app_protos >> APP_NONE & 1) ||
           tests_fact(rules->ruleset, info, FACT_APP_PROTO) ||
           tests_fact(rules->ruleset, info, FACT_SIDE_PROTO) ||
           tests_fact(rules->ruleset, info, FACT_PAYLOAD_SIZE);
}

static void try_rule(const Search *search, uint32_t rule)
{
    const HeaderRules *rules = search->rules;
    const RuleInfo *info = &rules->ruleset->rules[rule];
    if (!(search->unit->flags & (UNIT_IPV4 | UNIT_IPV6)) && !info->events_only)
        return;
    if (info->detection_only && !search->occasion->recognised)
        return;
    if (search->occasion->flow && search->occasion->state.decrypted && !has_news_in_clear_text(rules, rule))
        return;
    if (rule_header_matches(rules->program, &program_rules(rules->program)[rule], search->unit) &&
        facts_hold(rules->ruleset, info, search->occasion))
        g_array_append_val(search->found, rule);
}

static inline void try_listed(const Search *search, const AddressIndex *index, const Address *address)
{
    uint32_t word = address_word(address, 0);
    Run near = address_index_near(index, word);
    for (uint32_t i = 0; i < near.count; i++) {
        const ListedRange *listed = &g_array_index(index->ranges, ListedRange, near.first + i);
        if (listed->range.low <= word && word <= listed->range.high)
            try_rule(search, listed->rule);
    }
}

static void try_both_lists(const Search *search, bool ip_only)
{
    if (search->unit->flags & UNIT_IPV4) {
        try_listed(search, &search->rules->listed[ip_only].sources, &search->unit->source);
        try_listed(search, &search->rules->listed[ip_only].destinations, &search->unit->destination);
    }
}

static void try_bit(const Search *search, size_t bit)
{
    if (bit == BIT_LISTED)
        try_both_lists(search, false);
    else
        try_rule(search, g_array_index(search->rules->others, uint32_t, bit));
}

static void try_others(const Search *search, bool opening)
{
    const HeaderRules *rules = search->rules;
    const Unit *unit = search->unit;
    const PacketHeader *packet = &search->occasion->packet;
    const size_t rows[] = {
        ROWS_TRAITS + (opening ? TRAIT_OPENING : 0) + (packet->events.count ? TRAIT_HAS_EVENTS : 0),
        ROWS_IP_PROTO + unit->ip_proto,
        ROWS_APP_PROTO + unit->app_proto,
        ROWS_UNIT_FLAGS + unit->flags,
        ROWS_TCP_FLAGS + (unit->ip_proto == IPPROTO_TCP ? packet->tcp.flags : 0),
        ROWS_PAYLOAD_SIZE + MIN(unit->payload_size, FOLD - 1),
    };
    for (size_t word = 0; word < rules->words; word++) {
        const uint64_t *column = rules->rows + word;
        uint64_t bits = UINT64_MAX;
#pragma GCC unroll 8
        for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
            bits &= column[rows[i] * rules->words];
        if (bits) /* the rows of ports are too many to stay in the cache */
            bits &= column[(ROWS_SOURCE_PORT + unit->source_port % FOLD) * rules->words] &
                    column[(ROWS_DESTINATION_PORT + unit->destination_port % FOLD) * rules->words];
        for (; bits; bits &= bits - 1)
            try_bit(search, word * 64 + __builtin_ctzll(bits));
    }
}

void header_rules_find(const HeaderRules *rules, const Unit *unit, const Occasion *occasion, bool opening,
                       GArray *found)
{
    Search search = { rules, unit, occasion, found };
    if (opening)
        try_both_lists(&search, true);
    try_others(&search, opening);
}
