#include "node/explain/account.h"

#include <inttypes.h>

#include "node/explain/notation.h"

enum { FLOWS_SHOWN = 5, ALERTS_SHOWN = 2, SETTERS_SHOWN = 5 };

#define INDENT "   "

typedef struct {
    const Trials *trials;
    const Ruleset *ruleset;
    const RuleInfo *rule;
    const ScanSettings *settings;
    GString *out;
} Account;

#define SAY(account, ...) g_string_append_printf((account)->out, __VA_ARGS__)

static const char *section_subject(const Section *section)
{
    if (section->first_buffer > BUF_STREAM)
        return buffer_name(section->first_buffer);
    return section->first_buffer == BUF_STREAM ? "the stream" : "the payload";
}

static void say_where_content_is(const Account *account, const Miss *miss)
{
    uint64_t offset = (uint64_t)miss->base + miss->likeness.offset;
    if (miss->likeness.exact)
        SAY(account, "; the bytes are at offset %" PRIu64, offset);
    else if (miss->likeness.length == miss->op->content.pattern.count)
        SAY(account, "; the bytes at offset %" PRIu64 " differ in letter case", offset);
    else if (miss->likeness.length > 2)
        SAY(account, "; only its first %u bytes are there, at offset %" PRIu64, miss->likeness.length,
            offset);
}

static void say_miss(const Account *account, const Miss *miss)
{
    const char *subject = section_subject(miss->section);
    if (!miss->op) {
        SAY(account,
            miss->section->flags & SECTION_ONLY_ABSENT ? "%s is not known to be absent\n"
                                                       : "there is nothing in %s\n",
            subject);
        return;
    }
    put_op(account->out, ruleset_program(account->ruleset), miss->op);
    SAY(account, " fails on %s", subject);
    if (miss->verdict == VERDICT_OUT_OF_STEPS)
        SAY(account, "; the rule ran out of steps");
    else if (miss->verdict == VERDICT_PCRE_LIMIT)
        SAY(account, "; it reached pcre.match-limit");
    else if (miss->op->code == OP_CONTENT)
        say_where_content_is(account, miss);
    if (miss->op->flags & OP_RELATIVE)
        SAY(account, "; the match before it ends at offset %" PRIu64, (uint64_t)miss->base + miss->cursor);

    SAY(account, "\n" INDENT "  It read %u byte%s%s:\n", miss->size, miss->size == 1 ? "" : "s",
        miss->section->transforms.count > 0 ? ", after the rule's transforms" : "");
    Bytes excerpt = { miss->excerpt, MIN(miss->size - miss->excerpt_offset, EXCERPT_SIZE) };
    put_hex_dump(account->out, INDENT, excerpt, (uint64_t)miss->base + miss->excerpt_offset);
}

static bool mentions(const RuleInfo *rule, const char *word)
{
    return memmem(rule->text.at, rule->text.length, word, strlen(word));
}

static void say_address(const Account *account, const char *end, const Unit *unit, const Address *address)
{
    SAY(account, "the %s address ", end);
    put_address(account->out, unit, address);
    bool is_by_variable = mentions(account->rule, "$HOME_NET") || mentions(account->rule, "$EXTERNAL_NET");
    SAY(account, " is not among the rule's%s\n", is_by_variable ? "; see vars.address-groups.HOME_NET" : "");
}

static void say_app_proto(const Account *account, AppProto proto)
{
    if (proto == APP_NONE || proto == APP_FAILED)
        SAY(account, "the flow was not recognised as the rule's application protocol\n");
    else
        SAY(account, "the flow is %s, which is not the rule's protocol\n", app_proto_name(proto));
}

static void say_condition(const Account *account, const RuleAttempt *attempt, Condition condition)
{
    const Unit *unit = &attempt->unit;
    switch (condition) {
    case CONDITION_PROTOCOL:
        SAY(account, "the packet is not of the rule's protocol\n");
        break;
    case CONDITION_SOURCE:
        say_address(account, "source", unit, &unit->source);
        break;
    case CONDITION_DESTINATION:
        say_address(account, "destination", unit, &unit->destination);
        break;
    case CONDITION_SOURCE_PORT:
        SAY(account, "the source port %u is not among the rule's\n", unit->source_port);
        break;
    case CONDITION_DESTINATION_PORT:
        SAY(account, "the destination port %u is not among the rule's\n", unit->destination_port);
        break;
    case CONDITION_DIRECTION:
        SAY(account, "this travels to the %s, and the rule looks the other way\n",
            unit->flags & UNIT_TO_SERVER ? "server" : "client");
        break;
    case CONDITION_STATE:
        SAY(account, "the flow is %s\n", unit->flags & UNIT_ESTABLISHED ? "established" : "not established");
        break;
    case CONDITION_APP_PROTO:
        say_app_proto(account, unit->app_proto);
        break;
    case CONDITION_FACT:
        if (attempt->fact && attempt->fact->fact != FACT_PAYLOAD_SIZE)
            SAY(account, "the test of %s fails\n", fact_keyword(attempt->fact->fact));
        else
            SAY(account, "dsize does not admit a payload of %u bytes\n", unit->payload_size);
        break;
    default:
        say_miss(account, &attempt->miss);
    }
}

static void say_failures(const Account *account, const RuleAttempt *attempt)
{
    const char *label = "Failed";
    for (Condition condition = 0; condition < CONDITION_COUNT; condition++) {
        if (attempt->failed >> condition & 1) {
            SAY(account, INDENT "%s: ", label);
            say_condition(account, attempt, condition);
            label = "Also";
        }
    }
    if (!attempt->failed)
        SAY(account, INDENT
            "Failed: all its conditions hold here, but the rule is not tried at this point of a flow\n");
    else if (!(attempt->failed >> CONDITION_SECTION & 1) &&
             program_rules(ruleset_program(account->ruleset))[account->trials->witness.rule].sections.count >
                 0)
        SAY(account, INDENT "All of the rule's contents match.\n");
}

static bool sets_mark(const Ruleset *ruleset, const RuleInfo *rule, const MarkOp *test)
{
    for (uint32_t i = 0; i < rule->mark_ops.count; i++) {
        const MarkOp *op = &ruleset->mark_ops[rule->mark_ops.first + i];
        if (op->name == test->name && op->verb >= MARK_SET && op->verb != MARK_UNSET)
            return true;
    }
    return false;
}

static void say_mark(const Account *account, const MarkOp *test)
{
    const Ruleset *ruleset = account->ruleset;
    SAY(account, INDENT "Failed: ");
    put_mark_test(account->out, ruleset, test);
    SAY(account, " does not hold, though all else does; it is set by ");
    unsigned setters = 0;
    for (const RuleInfo *rule = ruleset->rules; rule < ruleset->rules + ruleset->count; rule++)
        if (sets_mark(ruleset, rule, test) && setters++ < SETTERS_SHOWN)
            SAY(account, "%s%u", setters == 1 ? "sid " : ", ", rule->sid);
    SAY(account, "%s\n", setters == 0 ? "no loaded rule" : setters > SETTERS_SHOWN ? " and others" : "");
}

static void say_ruling(const Account *account, const Testimony *testimony)
{
    static const char *const sentences[] = {
        [RULING_PROPOSED] = "Held back: it matches, but a pass or drop rule came first",
        [RULING_SILENT] = "Matched: the rule is one that writes no alert",
        [RULING_THRESHOLD] = "Held back: it matches, but a threshold, filter or suppression applies",
        [RULING_ALERT_LIMIT] = "Held back: it matches, but the packet has reached packet-alert-max",
        [RULING_ALERT] = "Alerted",
    };
    if (testimony->ruling == RULING_MARK_FAILED)
        say_mark(account, testimony->mark);
    else
        SAY(account, INDENT "%s\n", sentences[testimony->ruling]);
}

static void say_limit(const Account *account, uint64_t sent, uint64_t limit, const char *setting)
{
    if (limit > 0 && sent > limit)
        SAY(account, INDENT "Note: this side sent %" PRIu64 " bytes, and %s is %" PRIu64 "\n", sent, setting,
            limit);
}

static void say_depth_limits(const Account *account, const FlowTrial *trial)
{
    const RuleAttempt *attempt = &trial->closest;
    const Section *section = attempt->miss.section;
    if (!section)
        return;
    bool from_client = attempt->unit.flags & UNIT_TO_SERVER;
    uint64_t sent = trial->payload_bytes[from_client ? TO_SERVER : TO_CLIENT];
    const HttpSettings *http = &account->settings->app.http;
    say_limit(account, sent, account->settings->flow.depth, "stream.reassembly.depth");
    if (attempt->unit.app_proto == APP_HTTP &&
        (section->first_buffer == BUF_FILE_DATA || section->first_buffer == BUF_HTTP_REQUEST_BODY))
        say_limit(account, sent, from_client ? http->request_body.limit : http->response_body.limit,
                  from_client ? "request-body-limit" : "response-body-limit");
}

/* What keeps a connection's bytes from reaching any rule. */
static void say_obstacles(const Account *account, const FlowTrial *trial)
{
    const FlowSettings *flow = &account->settings->flow;
    if (trial->bad_checksums > 0)
        SAY(account,
            INDENT "Note: segments left out of the stream for a bad checksum: %u; -k none takes them\n",
            trial->bad_checksums);
    if (!trial->saw_syn && !flow->midstream)
        SAY(account, INDENT "Note: the handshake is not in the capture; try --set stream.midstream=true\n");
    if (trial->saw_direction[TO_SERVER] != trial->saw_direction[TO_CLIENT] && !flow->async_oneside &&
        trial->payload_bytes[TO_SERVER] + trial->payload_bytes[TO_CLIENT] > 0)
        SAY(account,
            INDENT "Note: only one direction is in the capture; try --set stream.async-oneside=true\n");
    say_depth_limits(account, trial);
}

static void say_sighting(const Account *account, const FlowTrial *trial)
{
    const Miss *miss = &trial->closest.miss;
    const Op *content = account->trials->longest_content;
    if (!trial->sighted_in || !miss->section)
        return;
    const Op *failed =
        miss->op ? miss->op : program_ops(ruleset_program(account->ruleset)) + miss->section->ops.first;
    if (failed > content || (failed == content && miss->likeness.exact))
        return;
    SAY(account, INDENT "Note: packet %" PRIu64 " has \"", trial->sighted_in);
    put_pattern(account->out, ruleset_program(account->ruleset), content);
    SAY(account, "\" somewhere in its payload\n");
}

static void say_trial(const Account *account, const FlowTrial *trial, unsigned place)
{
    const Unit *unit = &trial->closest.unit;
    bool ruled = trial->testimony.ruling != RULING_NONE;
    SAY(account, "\n%u. ", place);
    put_unit_ends(account->out, unit);
    if (unit->app_proto > APP_FAILED)
        SAY(account, " (%s)", app_proto_name(unit->app_proto));
    uint64_t serial = ruled ? trial->testimony.position.serial : trial->closest.position.serial;
    if (serial >= SERIAL_FLOW_END)
        SAY(account, ", as the flow ends\n");
    else
        SAY(account, ", at packet %" PRIu64 "\n", serial / SERIALS_PER_FRAME);

    if (ruled) {
        say_ruling(account, &trial->testimony);
        return;
    }
    say_failures(account, &trial->closest);
    say_sighting(account, trial);
    if (trial->has_flow && unit->ip_proto == IPPROTO_TCP)
        say_obstacles(account, trial);
}

static void say_heading(const Account *account)
{
    const RuleInfo *rule = account->rule;
    uint64_t alerts = account->trials->alert_count;
    SAY(account, "Rule %u:%u, at ", rule->gid, rule->sid);
    put_safe_text(account->out, bytes_of_text(rule->file));
    SAY(account, ":%u\n" INDENT, rule->line);
    put_safe_text(account->out, rule->text);
    if (alerts == 0)
        SAY(account, "\n\nIt did not alert.");
    else
        SAY(account, "\n\nIt alerted %" PRIu64 " time%s.", alerts, alerts == 1 ? "" : "s");
}

void account_write(const Trials *trials, const ScanSettings *settings, GString *out)
{
    const Account *account =
        &(Account){ trials, trials->ruleset, &trials->ruleset->rules[trials->witness.rule], settings, out };
    g_autoptr(GPtrArray) ranked = trials_ranked(trials);
    say_heading(account);
    SAY(account, ranked->len > 0 ? " The closest flows:\n" : " The capture has no packet to try it on.\n");

    /* A few alerts are proof enough, and leave room for the flows that came close. */
    unsigned shown = 0;
    for (unsigned i = 0; i < ranked->len && shown < FLOWS_SHOWN; i++) {
        const FlowTrial *trial = ranked->pdata[i];
        if (trial->testimony.ruling != RULING_ALERT || shown < ALERTS_SHOWN)
            say_trial(account, trial, ++shown);
    }
}
