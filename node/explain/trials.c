#include "node/explain/trials.h"

#include <math.h>

enum { MAX_TRIALS = 200000, MIN_TELLING_CONTENT = 4 };

#define KEY_OF_PACKET (UINT64_C(1) << 63) /* no flow's id has this bit */

/* A flow that carries the rule's content is of interest even if that never reached a buffer. */
static double trial_distance(const FlowTrial *trial)
{
    if (trial->testimony.ruling != RULING_NONE)
        return -(double)trial->testimony.ruling;
    return trial->sighted_in ? trial->closest.distance / 3 : trial->closest.distance;
}

static int compare_trials(const void *left, const void *right)
{
    const FlowTrial *a = *(FlowTrial *const *)left, *b = *(FlowTrial *const *)right;
    if (trial_distance(a) != trial_distance(b))
        return trial_distance(a) < trial_distance(b) ? -1 : 1;
    return (a->first_serial > b->first_serial) - (a->first_serial < b->first_serial);
}

GPtrArray *trials_ranked(const Trials *trials)
{
    GPtrArray *ranked = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, trials->by_key);
    for (void *trial; g_hash_table_iter_next(&iterator, NULL, &trial);)
        g_ptr_array_add(ranked, trial);
    g_ptr_array_sort(ranked, compare_trials);
    return ranked;
}

static void drop_further_half(Trials *trials)
{
    g_autoptr(GPtrArray) ranked = trials_ranked(trials);
    for (unsigned i = ranked->len / 2; i < ranked->len; i++)
        g_hash_table_remove(trials->by_key, &((FlowTrial *)ranked->pdata[i])->key);
}

static FlowTrial *trial_of(Trials *trials, bool has_flow, uint64_t flow_id, Position position)
{
    uint64_t key = has_flow ? flow_id : KEY_OF_PACKET | position.serial;
    FlowTrial *trial = g_hash_table_lookup(trials->by_key, &key);
    if (trial)
        return trial;
    if (g_hash_table_size(trials->by_key) == MAX_TRIALS)
        drop_further_half(trials);
    trial = g_new(FlowTrial, 1);
    *trial = (FlowTrial){ key, position.serial, .closest.distance = INFINITY, .has_flow = has_flow };
    g_hash_table_insert(trials->by_key, &trial->key, trial);
    return trial;
}

static FlowTrial *try_on(Trials *trials, const Occasion *occasion, const Unit *unit,
                         const Explanation *explanation)
{
    const Flow *flow = occasion->flow;
    FlowTrial *trial = trial_of(trials, flow != NULL, flow ? flow->id : 0, occasion->packet.position);
    RuleAttempt attempt = attempt_make(trials->ruleset, trials->witness.rule, occasion, unit, explanation);
    /* Of two that fail alike on the protocol, the one that knows it tells more. */
    bool tells_more = trial->closest.failed >> CONDITION_APP_PROTO & 1 &&
                      trial->closest.unit.app_proto == APP_NONE && unit->app_proto != APP_NONE;
    if (attempt.distance < trial->closest.distance ||
        (attempt.distance == trial->closest.distance && tells_more))
        trial->closest = attempt;
    return trial;
}

static void see_moment(Witness *witness, const Moment *moment, const Occasion *occasion, const Unit *header)
{
    Trials *trials = (Trials *)witness;
    FlowTrial *trial = try_on(trials, occasion, header, &(Explanation){ 0 });
    if (!moment->packet)
        return;

    const PacketHeader *packet = &moment->packet->header;
    trial->saw_direction[moment->direction] = true;
    trial->payload_bytes[moment->direction] += packet->payload_size;
    if (packet->ends.ip_proto == IPPROTO_TCP) {
        trial->saw_syn |= packet->tcp.flags & TCP_SYN;
        trial->bad_checksums += (packet->flags & PACKET_BAD_CHECKSUM) != 0;
    }
    if (!trial->sighted_in && trials->longest_content &&
        likeness_of(ruleset_program(trials->ruleset), trials->longest_content, packet_payload(moment->packet))
            .exact)
        trial->sighted_in = packet->number;
}

static void see_unit(Witness *witness, const Occasion *occasion, const BatchHeader *batch, uint32_t unit)
{
    Trials *trials = (Trials *)witness;
    interpreter_begin(trials->interpreter, batch);
    Explanation explanation = interpreter_explain(trials->interpreter, unit, witness->rule);
    try_on(trials, occasion, &batch_units(batch)[unit], &explanation);
}

static void hear(Witness *witness, Testimony testimony)
{
    Trials *trials = (Trials *)witness;
    FlowTrial *trial = trial_of(trials, testimony.has_flow, testimony.flow_id, testimony.position);
    if (testimony.ruling > trial->testimony.ruling)
        trial->testimony = testimony;
    trials->alert_count += testimony.ruling == RULING_ALERT;
}

static const Op *find_longest_content(const Program *program, const Rule *rule)
{
    const Op *longest = NULL;
    uint32_t length = MIN_TELLING_CONTENT - 1;
    for (uint32_t i = 0; i < rule->sections.count; i++) {
        Run ops = program_sections(program)[rule->sections.first + i].ops;
        for (const Op *op = program_ops(program) + ops.first; ops.count > 0; op++, ops.count--) {
            if (op->code == OP_CONTENT && !(op->flags & OP_NEGATED) && op->content.pattern.count > length) {
                longest = op;
                length = op->content.pattern.count;
            }
        }
    }
    return longest;
}

Trials *trials_new(const Ruleset *ruleset, uint32_t rule, const MatcherSettings *settings)
{
    const Program *program = ruleset_program(ruleset);
    Trials *trials = g_new(Trials, 1);
    *trials = (Trials){
        .witness = { rule, see_moment, see_unit, hear },
        .ruleset = ruleset,
        .longest_content = find_longest_content(program, &program_rules(program)[rule]),
        .tables = interpreter_tables_new(program, settings),
        .by_key = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
    };
    trials->interpreter = interpreter_new(trials->tables);
    return trials;
}

void trials_free(Trials *trials)
{
    g_hash_table_unref(trials->by_key);
    interpreter_free(trials->interpreter);
    interpreter_tables_free(trials->tables);
    g_free(trials);
}
