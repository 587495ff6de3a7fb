#include "node/detect/judge.h"

#include "node/base/json.h"
#include "node/detect/marks.h"

typedef struct {
    uint64_t turn; /* IP-only rules go first, then the packet's, then each transaction's */
    uint32_t rank, rule;
    StepNote step;
} Candidate;

/* Flow.marks and Transaction.decided are short lists of these. They outlast a change of rules. */
typedef struct {
    uint32_t kind;  /* a MarkScope, or from KIND_DECIDED on, the side and file on which a rule has matched */
    uint32_t name;  /* a mark's key, or that rule's sid */
    uint32_t value; /* a mark's, or that rule's gid */
} Memo;

enum { KIND_DECIDED = MARK_TRANSACTION + 1 };

struct Judge {
    MarkKeeper keeper;
    const Ruleset *ruleset;
    Eve *eve;
    Pool *pool;
    Counters *counters;
    GArray *candidates;
    GString *marks_json;
    Findings *findings;
    bool has_passed_flow;
    const Occasion *occasion; /* this and the next are of the moment in hand */
    LineRun annex;
    Flow *flow; /* this and the next are of the candidate in hand */
    Transaction *transaction;
};

static Memo *memo_find(const Store *store, uint32_t kind, uint32_t name)
{
    Memo *memos = (Memo *)store->at;
    for (size_t i = 0; i < store->length / sizeof *memos; i++)
        if (memos[i].name == name && memos[i].kind == kind)
            return &memos[i];
    return NULL;
}

static bool memo_is_held(const Store *store, Memo memo)
{
    for (size_t offset = 0; offset < store->length; offset += sizeof memo)
        if (memcmp(store->at + offset, &memo, sizeof memo) == 0)
            return true;
    return false;
}

static void memo_add(Judge *judge, Store *store, Memo memo)
{
    if (!store_append(store, judge->pool, (Bytes){ (const uint8_t *)&memo, sizeof memo }))
        counters_raise(judge->counters, COUNT_MARK_MEMCAP, 1);
}

static Store *store_of(const Judge *judge, MarkScope scope)
{
    if (scope == MARK_TRANSACTION)
        return judge->transaction ? &judge->transaction->decided : NULL;
    return judge->flow ? &judge->flow->marks : NULL;
}

static bool read_mark(MarkKeeper *keeper, MarkScope scope, uint32_t name, Mark *mark)
{
    const Store *store = store_of((Judge *)keeper, scope);
    const Memo *memo = store ? memo_find(store, scope, keeper->plan->mark_keys[name]) : NULL;
    *mark = (Mark){ memo != NULL, memo ? memo->value : 0 };
    return store != NULL;
}

static void write_mark(MarkKeeper *keeper, const MarkOp *op, Mark mark)
{
    Store *store = store_of((Judge *)keeper, op->scope);
    GQuark key = keeper->plan->mark_keys[op->name];
    Memo *memo = memo_find(store, op->scope, key);
    if (memo && mark.is_set) {
        memo->value = mark.value;
    } else if (memo) {
        store->length -= sizeof *memo;
        *memo = *(const Memo *)(store->at + store->length);
    } else if (mark.is_set) {
        memo_add((Judge *)keeper, store, (Memo){ op->scope, key, mark.value });
    }
}

Judge *judge_new(Pool *pool, Counters *counters)
{
    Judge *judge = g_new(Judge, 1);
    *judge = (Judge){
        .keeper = { .read = read_mark, .write = write_mark },
        .pool = pool,
        .counters = counters,
        .candidates = g_array_new(false, false, sizeof(Candidate)),
        .marks_json = g_string_new(NULL),
    };
    return judge;
}

void judge_follow(Judge *judge, Plan *plan, Eve *eve)
{
    judge->keeper.plan = plan;
    judge->ruleset = plan->ruleset;
    judge->eve = eve;
}

void judge_free(Judge *judge)
{
    g_array_unref(judge->candidates);
    g_string_free(judge->marks_json, true);
    findings_free(judge->findings);
    g_free(judge);
}

/* Such a rule may match each file of a transaction. */
static bool reads_file(const Rule *rule)
{
    for (Buffer buffer = BUF_FILE_DATA; buffer <= BUF_FILE_SIZE; buffer++)
        if (buffer_set_has(&rule->needs, buffer))
            return true;
    return false;
}

void judge_propose(Judge *judge, uint32_t rule, StepNote step)
{
    const RuleInfo *info = &judge->ruleset->rules[rule];
    if (!info->is_transactional)
        step = (StepNote){ 0 };
    else if (!reads_file(&program_rules(ruleset_program(judge->ruleset))[rule]))
        step.file = 0;
    uint64_t turn = step.transaction ? 2 + step.transaction->id : !info->ip_only;
    Candidate candidate = { turn, info->rank, rule, step };
    g_array_append_val(judge->candidates, candidate);
}

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_ranks(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return a->rank != b->rank ? compare(a->rank, b->rank) : compare(a->rule, b->rule);
}

static int compare_turns(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return a->turn != b->turn ? compare(a->turn, b->turn) : compare_ranks(a, b);
}

static void testify(const Judge *judge, uint32_t rule, Ruling ruling, const MarkOp *mark)
{
    Witness *witness = judge->keeper.plan->witness;
    const Flow *flow = judge->flow;
    if (witness_follows(witness, rule))
        witness->hear(witness, (Testimony){ ruling, mark, judge->occasion->packet.position, flow != NULL,
                                            flow ? flow->id : 0 });
}

/* Whether the candidate matches, in which case its marks are set. */
static bool try_candidate(Judge *judge, const Candidate *candidate, Direction direction)
{
    const RuleInfo *rule = &judge->ruleset->rules[candidate->rule];
    Transaction *transaction = judge->transaction = candidate->step.transaction;
    Memo decided = { KIND_DECIDED + 2 * candidate->step.file + direction, rule->sid, rule->gid };
    if (transaction && memo_is_held(&transaction->decided, decided))
        return false;
    const MarkOp *failed = marks_first_failure(&judge->keeper, rule);
    if (failed) {
        testify(judge, candidate->rule, RULING_MARK_FAILED, failed);
        return false;
    }
    marks_apply(&judge->keeper, rule);
    if (transaction)
        memo_add(judge, &transaction->decided, decided);
    return true;
}

/* Leaves the candidates that match, by rank. */
static void keep_matches(Judge *judge, Direction direction)
{
    g_array_sort(judge->candidates, compare_turns);
    Candidate *candidates = (Candidate *)judge->candidates->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < judge->candidates->len; i++) {
        bool repeats =
            kept > 0 && !candidates[i].step.transaction && candidates[i].rule == candidates[kept - 1].rule;
        if (!repeats && try_candidate(judge, &candidates[i], direction))
            candidates[kept++] = candidates[i];
    }
    g_array_set_size(judge->candidates, kept);
    g_array_sort(judge->candidates, compare_ranks);
}

static void put_marks(const Judge *judge, MarkScope scope, GString *out)
{
    const Memo *memos = (const Memo *)judge->flow->marks.at;
    bool opened = false, is_number = scope == MARK_FLOWINT;
    for (size_t i = 0; i < judge->flow->marks.length / sizeof *memos; i++) {
        if (memos[i].kind != scope)
            continue;
        if (!opened)
            is_number ? json_open_object(out, "flowints") : json_open_array(out, "flowbits");
        opened = true;
        const char *name = g_quark_to_string(memos[i].name);
        if (is_number) {
            json_put_key(out, name);
            json_put_number(out, NULL, memos[i].value);
        } else {
            json_put_text(out, NULL, name);
        }
    }
    if (opened)
        is_number ? json_close_object(out) : json_close_array(out);
}

static Judged judged_now(Judge *judge)
{
    g_string_truncate(judge->marks_json, 0);
    if (judge->flow) {
        put_marks(judge, MARK_FLOWBIT, judge->marks_json);
        put_marks(judge, MARK_FLOWINT, judge->marks_json);
    }
    return (Judged){ judge->occasion, judge->annex, judge->marks_json->str };
}

static LogLines *lines_of(Judge *judge)
{
    if (!judge->findings)
        judge->findings = findings_new(judge->keeper.plan);
    return &judge->findings->lines;
}

/* A finding of the moment in hand, with the lines that were added since the last. */
static Finding *push_finding(Judge *judge, FindingKind kind)
{
    const Occasion *occasion = judge->occasion;
    const PacketHeader *packet = &occasion->packet;
    uint32_t lines_end = lines_of(judge)->list->len;
    GArray *list = judge->findings->list;
    Finding finding = {
        .position = packet->position,
        .time = packet->time,
        .flow_id = occasion->flow ? occasion->flow->id : 0,
        .source = packet->ends.source,
        .destination = packet->ends.destination,
        .first_line = list->len ? g_array_index(list, Finding, list->len - 1).lines_end : 0,
        .lines_end = lines_end,
        .kind = kind,
        .has_flow = occasion->flow != NULL,
        .ipv6 = packet->ends.ipv6,
    };
    g_array_append_val(list, finding);
    return &g_array_index(list, Finding, list->len - 1);
}

static bool takes_flow(const RuleInfo *rule, const Occasion *occasion)
{
    return occasion->flow && (rule->passes_flow || (rule->passes_stream && occasion->has_windows));
}

static void add_finding(Judge *judge, const Candidate *match, const Occasion *occasion, bool opens_moment)
{
    const RuleInfo *rule = &judge->ruleset->rules[match->rule];
    if (!rule->silent) {
        Judged judged = judged_now(judge);
        eve_put_alert(judge->eve, &judged, match->rule, match->step, lines_of(judge));
        if (occasion->flow)
            occasion->flow->alerted = true;
    }
    Finding *finding = push_finding(judge, FINDING_MATCH);
    finding->rule = match->rule;
    finding->takes_flow = takes_flow(rule, occasion);
    finding->opens_moment = opens_moment;
}

/* A flow's end is the last line of its annex. */
static void add_records(Judge *judge)
{
    Judged judged = judged_now(judge);
    LogLines *lines = lines_of(judge);
    eve_put_records(judge->eve, &judged, lines);
    push_finding(judge, FINDING_RECORDS);
    if (log_lines_at(judge->annex.lines, judge->annex.end - 1)->kind != RECORD_FLOW)
        return;
    eve_put_flow(judge->eve, &judged, false, lines);
    push_finding(judge, FINDING_END_IF_QUIET);
    if (judge->flow && judge->flow->alerted) {
        eve_put_flow(judge->eve, &judged, true, lines);
        push_finding(judge, FINDING_END_IF_ALERTED);
    }
}

/* As in Suricata when it is not inline, `drop` ends a flow's inspection just as `pass` does. */
static void act_on_matches(Judge *judge, const Occasion *occasion)
{
    bool opens_moment = true;
    for (unsigned i = 0; i < judge->candidates->len; i++) {
        const Candidate *match = &g_array_index(judge->candidates, Candidate, i);
        const RuleInfo *rule = &judge->ruleset->rules[match->rule];
        bool arbitrated = judge->keeper.plan->arbitrated_rules[match->rule];
        if (arbitrated || !rule->silent) {
            add_finding(judge, match, occasion, opens_moment);
            opens_moment = false;
        } else {
            testify(judge, match->rule, RULING_SILENT, NULL);
        }
        if (arbitrated || rule->action == ACTION_ALERT)
            continue;
        if (takes_flow(rule, occasion))
            occasion->flow->passed = judge->has_passed_flow = true;
        if (rule->action == ACTION_PASS)
            break;
    }
}

void judge_decide(Judge *judge, const Occasion *occasion, LineRun annex)
{
    /* Most moments have nothing to decide, and their flows have left the cache. */
    if (judge->candidates->len == 0 && annex.first == annex.end && !judge->has_passed_flow)
        return;
    judge->annex = annex;
    judge->occasion = occasion;
    judge->flow = occasion->flow;
    for (unsigned i = 0; i < judge->candidates->len; i++)
        testify(judge, g_array_index(judge->candidates, Candidate, i).rule, RULING_PROPOSED, NULL);
    if (occasion->flow && occasion->flow->passed) {
        counters_raise(judge->counters, COUNT_PASSED, occasion->cause == CAUSE_PACKET);
    } else if (judge->candidates->len > 0) {
        keep_matches(judge, occasion->direction);
        act_on_matches(judge, occasion);
    }
    if (judge->candidates->len > 0)
        g_array_set_size(judge->candidates, 0);
    if (annex.first < annex.end && annex_has_records(annex))
        add_records(judge);
}

Findings *judge_take_findings(Judge *judge)
{
    return g_steal_pointer(&judge->findings);
}
