#include "gpu/interpreter/host_interpreter.h"

#include "gpu/interpreter/encodings.h"
#include "gpu/interpreter/interpreter.h"
#include "gpu/interpreter/transforms.h"

enum { BASE64_MAX_TEXT = UINT16_MAX };

struct InterpreterTables {
    const Program *program;
    Regexes *regexes;
    char *magic_file;
};

struct Interpreter {
    Machine machine; /* first, so that the Host's functions find the rest */
    const Program *program;
    const BatchHeader *batch;
    const Unit *unit; /* the latest, and its buffers */
    UnitBuffers buffers;
    RegexRunner *runner;
    Transformer *transformer;
    Room decoded;
    bool is_decoding;

    Explanation explanation; /* its `op` is in TABLE_OPS until it is handed out */
    Room evidence;
};

InterpreterTables *interpreter_tables_new(const Program *program, const MatcherSettings *settings)
{
    InterpreterTables *tables = g_new(InterpreterTables, 1);
    *tables = (InterpreterTables){ program, regexes_new(program, settings), g_strdup(settings->magic_file) };
    return tables;
}

void interpreter_tables_free(InterpreterTables *tables)
{
    regexes_free(tables->regexes);
    g_free(tables->magic_file);
    g_free(tables);
}

Interpreter *interpreter_new(InterpreterTables *tables)
{
    Interpreter *interpreter = g_new0(Interpreter, 1);
    interpreter->program = tables->program;
    interpreter->runner = regex_runner_new(tables->regexes);
    interpreter->transformer = transformer_new(tables->program, interpreter->runner, tables->magic_file);
    return interpreter;
}

void interpreter_free(Interpreter *interpreter)
{
    transformer_free(interpreter->transformer);
    regex_runner_free(interpreter->runner);
    g_free(interpreter->decoded.at);
    g_free(interpreter->evidence.at);
    g_free(interpreter);
}

void interpreter_begin(Interpreter *interpreter, const BatchHeader *batch)
{
    interpreter->batch = batch;
    interpreter->unit = NULL;
    transformer_forget(interpreter->transformer);
}

static Bytes subject_bytes(const Subject *subject)
{
    return (Bytes){ subject->at, subject->length };
}

static void transform(Machine *machine, const Section *section, Subject *subject)
{
    Interpreter *interpreter = (Interpreter *)machine;
    Transformed result =
        transformer_apply(interpreter->transformer, section->transforms, subject_bytes(subject));
    subject->at = result.bytes.at;
    subject->length = result.bytes.length;
    if (result.gave_up)
        machine->failure = VERDICT_PCRE_LIMIT;
}

/* A relative expression sees nothing before the cursor, so `^` matches there. */
static TryResult step_pcre(Interpreter *interpreter, const Subject *subject, OpPlace *place, uint32_t end)
{
    const Op *ops = program_ops(interpreter->program), *op = &ops[place->op];
    uint32_t start = op->flags & OP_RELATIVE ? place->cursor : 0;
    RegexResult result = regex_run(interpreter->runner, op->regex, bytes_after(subject_bytes(subject), start),
                                   place->resume ? place->resume - start : 0);
    if (result.outcome == REGEX_GAVE_UP) {
        interpreter->machine.failure = VERDICT_PCRE_LIMIT;
        return TRY_FAILED;
    }
    if (op_is_negated(op) || result.outcome == REGEX_NO_MATCH)
        return step_if(op_is_negated(op) && result.outcome == REGEX_NO_MATCH);

    uint32_t found = result.match.at - subject->at;
    place->cursor = found + result.match.length;
    place->resume = op_is_retried(op, ops + end) ? found + 1 : 0;
    return TRY_PASSED;
}

/*
 * Runs the rest of the section on the decoded bytes, once for a rule. As in Suricata, there must be a rest.
 */
static TryResult step_base64(Interpreter *interpreter, const Op *op, Bytes text, uint32_t next, uint32_t end)
{
    if (interpreter->is_decoding || next == end)
        return TRY_FAILED;
    text =
        bytes_head(bytes_after(text, op->range.offset), op->range.bytes ? op->range.bytes : BASE64_MAX_TEXT);
    uint8_t *out = room_for(&interpreter->decoded, text.length);
    Subject decoded = { .at = out, .length = base64_decode(text, BASE64_RFC4648, out) };

    interpreter->is_decoding = true;
    bool holds = decoded.length > 0 && machine_run_ops(&interpreter->machine, &decoded, next, end);
    interpreter->is_decoding = false;
    return holds ? TRY_FINISHED : TRY_FAILED;
}

static bool entropy_holds(const RangeOp *range, Bytes data)
{
    if ((uint64_t)range->offset + range->bytes > data.length)
        return false;
    data = bytes_after(data, range->offset);
    return comparison_holds(&range->comparison,
                            entropy_millionths(range->bytes ? bytes_head(data, range->bytes) : data));
}

static TryResult step(Machine *machine, const Subject *subject, OpPlace *place, uint32_t end)
{
    Interpreter *interpreter = (Interpreter *)machine;
    const Op *op = &program_ops(machine->program)[place->op];
    Bytes all = subject_bytes(subject);
    int64_t start = op->flags & OP_RELATIVE ? place->cursor : 0;
    switch (op->code) {
    case OP_PCRE:
        return step_pcre(interpreter, subject, place, end);
    case OP_BASE64_DECODE:
        return step_base64(interpreter, op, bytes_after(all, start), place->op + 1, end);
    case OP_ENTROPY:
        return step_if(entropy_holds(&op->range, bytes_after(all, start)) != op_is_negated(op));
    default:
        start += op->asn1.offset;
        return step_if(start >= 0 && asn1_has_fault(&op->asn1, bytes_after(all, start)));
    }
}

void interpreter_decide(Interpreter *interpreter, uint32_t unit_index, uint32_t rule_index, Report *report)
{
    static const Host host = { transform, step };
    const Unit *unit = &batch_units(interpreter->batch)[unit_index];
    const Rule *rule = &program_rules(interpreter->program)[rule_index];
    if (unit != interpreter->unit) {
        interpreter->unit = unit;
        interpreter->buffers = unit_buffers(interpreter->batch, unit);
    }
    if (!rule_is_due(interpreter->program, &interpreter->buffers, rule))
        return;
    Verdict verdict = interpret_rule(interpreter->program, interpreter->batch, unit, rule);
    if (verdict == VERDICT_NEEDS_HOST) {
        machine_start(&interpreter->machine, interpreter->program, &host);
        verdict = machine_run_rule(&interpreter->machine, interpreter->batch, unit, rule);
    }
    if (verdict == VERDICT_MATCH)
        report_add(report, unit_index, rule_index);
    else if (verdict != VERDICT_NO_MATCH)
        report->limits[verdict == VERDICT_OUT_OF_STEPS ? LIMIT_STEPS : LIMIT_PCRE]++;
}

static void note_failure(Machine *machine, const Subject *subject, OpPlace place)
{
    Interpreter *interpreter = (Interpreter *)machine;
    if (interpreter->explanation.has_op && place.op <= interpreter->explanation.op)
        return;
    uint8_t *copy = memcpy(room_for(&interpreter->evidence, subject->length), subject->at, subject->length);
    interpreter->explanation = (Explanation){
        .has_op = true,
        .op = place.op,
        .subject = { copy, subject->length },
        .base = subject->base,
        .cursor = place.cursor,
    };
}

Explanation interpreter_explain(Interpreter *interpreter, uint32_t unit_index, uint32_t rule_index)
{
    static const Host host = { transform, step, note_failure };
    const Unit *unit = &batch_units(interpreter->batch)[unit_index];
    Run sections = program_rules(interpreter->program)[rule_index].sections;
    machine_start(&interpreter->machine, interpreter->program, &host);
    for (uint32_t i = 0; i < sections.count; i++) {
        const Section *section = &program_sections(interpreter->program)[sections.first + i];
        interpreter->explanation = (Explanation){ 0 };
        if (machine_run_section(&interpreter->machine, interpreter->batch, unit, section))
            continue;
        Explanation explanation = interpreter->explanation;
        explanation.verdict = interpreter->machine.failure;
        explanation.section = i;
        explanation.op -= explanation.has_op ? section->ops.first : 0;
        return explanation;
    }
    return (Explanation){ .verdict = VERDICT_MATCH, .section = sections.count };
}
