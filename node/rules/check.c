#include <netinet/in.h>

#include "node/base/events.h"
#include "node/rules/options.h"
#include "node/rules/parse.h"

enum { BOTH_DIRECTIONS = UNIT_TO_SERVER | UNIT_TO_CLIENT };

/* What the sections of a rule read. */
typedef struct {
    bool raw, anchored_raw, header, transaction;
} Reads;

static bool check_pattern(Draft *draft, const Keyword *keyword, DraftOp *content)
{
    const char *fault = keyword && keyword->check
                            ? keyword->check(content->pattern, content->length, content->op.flags & OP_NOCASE)
                            : NULL;
    return !fault || draft_refuse(draft, "%s %s", keyword->name, fault);
}

static bool check_content(Draft *draft, DraftOp *content)
{
    const DraftSection *section = draft_section(draft, content->section);
    if (section->flags && content->op.flags & OP_FAST_PATTERN)
        return draft_refuse(draft, "fast_pattern cannot be used in a buffer with absent");
    if (section->decodes)
        return true;
    for (uint32_t i = 0; i < section->transforms.count; i++)
        if (!check_pattern(draft, draft_transform(draft, section->transforms.first + i)->keyword, content))
            return false;
    return section->transforms.count > 0 || check_pattern(draft, section->keyword, content);
}

/*
 * The bytes that a section's first content needs, with those that are placed relative to it. The other
 * contents may overlap these, and add nothing.
 */
static int64_t chain_length(const Draft *draft, unsigned section, unsigned from)
{
    int64_t length = 0, offset = 0, reach = 0;
    bool first = true;
    for (unsigned i = from; i < draft->ops->len; i++) {
        const DraftOp *op = draft_op(draft, i);
        const ContentOp *content = &op->op.content;
        bool relative = op->op.flags & OP_RELATIVE;
        if (op->section == section && op->op.code == OP_BASE64_DECODE)
            break;
        if (op->section != section || op->op.code != OP_CONTENT || !(first || relative))
            continue;
        if (!first && op->op.flags & OP_NEGATED) {
            reach = MAX(reach, length + content->start.value + content->limit.value);
            continue;
        }
        length += (int64_t)op->length + (relative ? content->start.value : 0);
        offset = relative ? offset : content->start.value;
        first = false;
    }
    return MAX(length + offset, reach);
}

/* As in Suricata, a bound that is not part of its range still counts as room. */
static bool check_room(Draft *draft, const char *keyword, const Comparison *size, int64_t needed)
{
    if (size->inverted || size->mask != UINT64_MAX || size->high >= INT32_MAX)
        return true;
    return needed <= (int64_t)size->high + (size->low < size->high) ||
           draft_refuse(draft,
                        "%s: the contents need %" G_GINT64_FORMAT " bytes, so the rule can never match",
                        keyword, needed);
}

static int64_t longest_content(const Draft *draft, unsigned section)
{
    int64_t longest = 0;
    for (unsigned i = 0; i < draft->ops->len; i++)
        if (draft_op(draft, i)->section == section && is_written_content(draft_op(draft, i)))
            longest = MAX(longest, draft_op(draft, i)->length);
    return longest;
}

static bool check_size(Draft *draft, unsigned index)
{
    const DraftOp *size = draft_op(draft, index);
    const DraftOp *decode = draft_find_op(draft, index, size->section, 1 << OP_BASE64_DECODE);
    int64_t needed = size->keyword->compile == compile_urilen
                         ? longest_content(draft, size->section)
                         : chain_length(draft, size->section, decode ? decode - draft_op(draft, 0) + 1 : 0);
    return check_room(draft, size->keyword->name, &size->op.comparison, needed);
}

static bool sets_variable(const DraftOp *op)
{
    return op->op.code == OP_BYTE_EXTRACT || op->op.code == OP_BYTE_MATH;
}

/* A bit for each variable that a byte_* operation reads. */
static unsigned variables_read(const DraftOp *op)
{
    const ByteOp *byte = &op->op.byte;
    if (!sets_variable(op) && op->op.code != OP_BYTE_TEST && op->op.code != OP_BYTE_JUMP)
        return 0;
    return 1U << byte->field.offset.variable | 1U << byte->field.width.variable | 1U << byte->value_variable;
}

static bool check_variables(Draft *draft)
{
    unsigned from_payload = 0;
    for (unsigned i = 0; i < draft->ops->len; i++) {
        const DraftOp *op = draft_op(draft, i);
        bool is_raw = !draft_section(draft, op->section)->keyword;
        if (!is_raw && variables_read(op) & from_payload)
            return draft_refuse(draft, "%s in a sticky buffer cannot use a variable from the raw payload",
                                op->keyword->name);
        unsigned result = sets_variable(op) ? 1U << op->op.byte.result : 0;
        from_payload = is_raw ? from_payload | result : from_payload & ~result;
    }
    return true;
}

static bool check_ops(Draft *draft, Reads *reads)
{
    for (unsigned i = 0; i < draft->ops->len; i++) {
        DraftOp *op = draft_op(draft, i);
        const DraftSection *section = draft_section(draft, op->section);
        if (is_written_content(op) ? !check_content(draft, op)
                                   : op->op.code == OP_SIZE && !check_size(draft, i))
            return false;
        if (!section->keyword && op->modifiers & (HAS_OFFSET | HAS_DEPTH | HAS_STARTSWITH))
            reads->anchored_raw |= !draft_find_op(draft, i, op->section, 1 << OP_BASE64_DECODE);
    }
    return true;
}

static const FactTest *find_fact(const Draft *draft, Fact fact)
{
    for (unsigned i = 0; i < draft->facts->len; i++)
        if (g_array_index(draft->facts, FactTest, i).fact == fact)
            return &g_array_index(draft->facts, FactTest, i);
    return NULL;
}

static bool check_buffer_section(Draft *draft, const DraftSection *section)
{
    const char *name = section->keyword->name;
    if (section->flags & SECTION_ONLY_ABSENT)
        return section->op_count == 0 ||
               draft_refuse(draft, "%s has absent and other keywords; write absent:or_else", name);
    if (section->op_count == 0)
        return draft_refuse(draft, "%s has absent:or_else, but nothing else to match", name);
    /* Suricata asks for a direction only where the buffer has no transform. */
    return section->keyword->buffer != BUF_HTTP_HEADER_RAW || section->transforms.count > 0 ||
           draft->parsed.rule.required & BOTH_DIRECTIONS ||
           draft_refuse(draft, "%s needs flow:to_server or flow:to_client", name);
}

static bool check_sections(Draft *draft, Reads *reads)
{
    const FactTest *dsize = find_fact(draft, FACT_PAYLOAD_SIZE);
    for (unsigned i = 0; i < draft->sections->len; i++) {
        const DraftSection *section = draft_section(draft, i);
        if (section->keyword
                ? !check_buffer_section(draft, section)
                : dsize && !check_room(draft, "dsize", &dsize->comparison, chain_length(draft, i, 0)))
            return false;
        if (!section->keyword)
            reads->raw |= section->op_count > 0;
        else if (section->keyword->buffer < BUF_APP_EVENT)
            reads->header = true;
        else
            reads->transaction = true;
    }
    return true;
}

static bool check_direction(Draft *draft)
{
    Parsed *parsed = &draft->parsed;
    bool reads_mail = parsed->rule.app_protos == ON(SMTP);
    for (unsigned i = 0; reads_mail && i < draft->sections->len; i++) {
        const Keyword *keyword = draft_section(draft, i)->keyword;
        if (keyword && keyword->buffer >= BUF_FILE_DATA && keyword->buffer <= BUF_FILE_SIZE)
            parsed->buffer_directions |= UNIT_TO_SERVER;
    }
    if (parsed->buffer_directions == BOTH_DIRECTIONS)
        return draft_refuse(draft, "the rule reads buffers of both the request and the response");
    parsed->rule.required |= parsed->buffer_directions;
    return (parsed->rule.required & BOTH_DIRECTIONS) != BOTH_DIRECTIONS ||
           draft_refuse(draft, "the rule reads a buffer of the %s, but its flow is the other way",
                        parsed->buffer_directions == UNIT_TO_SERVER ? "request" : "response");
}

static bool check_scope(Draft *draft, const Reads *reads)
{
    const Parsed *parsed = &draft->parsed;
    if (parsed->needs_packet && parsed->needs_stream)
        return draft_refuse(
            draft, "keywords on single packets, such as dsize, do not go with tcp-stream or only_stream");
    if (parsed->needs_packet && reads->transaction)
        return draft_refuse(
            draft,
            "keywords on single packets, such as dsize or flags, do not go with an application's buffers");
    return true;
}

/*
 * A raw content that is tied to the start, or to the stream's size, is tried on each segment as well. A
 * `tcp-stream` rule is not, but unlike `only_stream` it reads a payload that went into no stream.
 */
static void choose_raw_buffers(Draft *draft, const Reads *reads)
{
    Parsed *parsed = &draft->parsed;
    const Rule *rule = &parsed->rule;
    bool may_be_tcp =
        rule->ip_proto == IPPROTO_TCP || (rule->ip_proto == 0 && !(rule->flags & RULE_ONLY_ICMP));
    bool segments = parsed->needs_packet || reads->anchored_raw || find_fact(draft, FACT_STREAM_SIZE);
    if (parsed->needs_stream) {
        parsed->first_raw = parsed->only_stream ? BUF_STREAM : BUF_PACKET;
        parsed->last_raw = BUF_STREAM;
        return;
    }
    parsed->first_raw = may_be_tcp && segments ? BUF_SEGMENT : BUF_PACKET;
    parsed->last_raw = may_be_tcp && !parsed->needs_packet ? BUF_STREAM : BUF_PACKET;
}

/* The kinds of condition that a rule has beside its header and its sections. */
enum {
    TESTS_PROTOCOL = 1 << 0,
    TESTS_DECODER = 1 << 1,
    TESTS_STATE = 1 << 2,
    TESTS_OTHER = 1 << 3,
};

static unsigned kind_of_fact(const FactTest *test)
{
    if (test->fact == FACT_IP_PROTO)
        return 0;
    if (test->fact == FACT_SIDE_PROTO || test->fact == FACT_APP_PROTO || test->fact == FACT_ORIGINAL_PROTO)
        return TESTS_PROTOCOL;
    bool of_decoder =
        test->fact == FACT_EVENT && g_str_has_prefix(event_info(test->comparison.low)->name, "decoder.");
    return of_decoder ? TESTS_DECODER : TESTS_OTHER;
}

/* Sorts the rule into Suricata's types, which say how often it is tried and what its action applies to. */
static void classify(Draft *draft, const Reads *reads)
{
    Parsed *parsed = &draft->parsed;
    unsigned tests = parsed->tests_state ? TESTS_STATE : 0;
    bool marks_allow_ip_only = true;
    for (unsigned i = 0; i < draft->facts->len; i++)
        tests |= kind_of_fact(&g_array_index(draft->facts, FactTest, i));
    for (unsigned i = 0; i < draft->marks->len; i++) {
        const MarkOp *mark = &g_array_index(draft->marks, DraftMark, i).op;
        bool of_flow = mark->scope == MARK_FLOWBIT || mark->scope == MARK_FLOWINT;
        tests |= of_flow && mark->verb < MARK_SET ? TESTS_OTHER : 0;
        marks_allow_ip_only &= !of_flow || (mark->scope == MARK_FLOWBIT && mark->verb == MARK_SET);
    }

    RuleInfo *info = &parsed->info;
    bool has_protocol = parsed->rule.app_protos != ANY_PROTOCOL;
    bool bare = !reads->raw && !reads->header && !reads->transaction;
    bool plain = bare && !has_protocol;
    info->is_transactional = reads->transaction;
    info->ip_only = plain && tests == 0 && marks_allow_ip_only && !(parsed->rule.required & BOTH_DIRECTIONS);
    info->detection_only = plain && (tests & ~TESTS_STATE) == TESTS_PROTOCOL;
    info->events_only = plain && tests == TESTS_DECODER;
    info->passes_stream = reads->raw && !reads->transaction && parsed->last_raw == BUF_STREAM;
    bool only_protocol = bare && has_protocol && !parsed->needs_packet && tests == 0;
    info->passes_flow = info->ip_only || info->detection_only || reads->transaction || only_protocol;

    if (parsed->needs_packet || (bare && !only_protocol))
        parsed->rule.required |= UNIT_HAS_PACKET;
    if (!bare && !reads->transaction)
        parsed->rule.required |= UNIT_FIRST;
}

/* As in Suricata, rules for `dns` or `http2` apply to DNS over HTTP/2, and those for `http` do not. */
static void admit_doh(Rule *rule)
{
    if (rule->app_protos & (ON(DNS) | ON(HTTP2)) && !(rule->app_protos & ON(HTTP)))
        rule->app_protos |= ON(DOH2);
}

bool check_rule(Draft *draft)
{
    Parsed *parsed = &draft->parsed;
    Reads reads = { 0 };
    if (!draft_stick(draft, NULL) || !check_sections(draft, &reads) || !check_direction(draft) ||
        !check_ops(draft, &reads) || !check_variables(draft) || !check_scope(draft, &reads))
        return false;
    choose_raw_buffers(draft, &reads);
    classify(draft, &reads);
    admit_doh(&parsed->rule);

    if (!parsed->has_priority)
        parsed->info.priority = parsed->info.category ? parsed->class_priority : DEFAULT_PRIORITY;
    return true;
}
