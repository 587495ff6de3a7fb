#include "node/rules/ruleset.h"

#include "node/decode/packet.h"
#include "node/rules/emit.h"
#include "node/rules/lines.h"
#include "node/rules/order.h"
#include "node/rules/parse.h"
#include "node/rules/problems.h"
#include "node/rules/thresholds.h"

enum { STRING_BLOCK_SIZE = 1 << 20 };

/* A Ruleset with the memory that it points into. */
typedef struct {
    Ruleset ruleset;
    GBytes *source;
    GStringChunk *strings;
    GArray *rules, *fact_tests, *mark_ops, *thresholds;
    GPtrArray *mark_names;
} Storage;

typedef struct {
    Storage *storage;
    Emitter emitter;
    GArray *problems;
    ProblemTally *tally;
    GHashTable *places;     /* from gid and sid to the index of a rule */
    GArray *own_thresholds; /* what the rules state; RuleInfo.thresholds refers to it until all are read */
} Compilation;

static RuleInfo *rule_at(const Compilation *compilation, uint32_t index)
{
    return &g_array_index(compilation->storage->rules, RuleInfo, index);
}

static void report_failure(Compilation *compilation, const Draft *draft, SourcePlace place)
{
    const Parsed *parsed = &draft->parsed;
    if (parsed->verdict == VERDICT_INVALID) {
        problems_add(compilation->problems, PROBLEM_INVALID, place, "%s", draft->cause->str);
        return;
    }
    bool unsupported = parsed->verdict == VERDICT_UNSUPPORTED;
    compilation->storage->ruleset.unsupported += unsupported;
    g_autofree char *cause = g_strconcat("skipped: ", draft->cause->str, NULL);
    problem_tally_add(compilation->tally, unsupported ? parsed->lacking : cause,
                      unsupported ? PROBLEM_UNSUPPORTED : PROBLEM_WARNING, place, cause);
}

static void *id_of(const RuleInfo *rule)
{
    return GSIZE_TO_POINTER((uint64_t)rule->gid << 32 | rule->sid);
}

/* A rule takes the next place, or that of an earlier revision. Another rule with its sid is invalid. */
static bool find_place(Compilation *compilation, Draft *draft, SourcePlace place, uint32_t *index)
{
    const RuleInfo *info = &draft->parsed.info;
    void *found;
    if (!g_hash_table_lookup_extended(compilation->places, id_of(info), NULL, &found)) {
        *index = compilation->storage->rules->len;
        g_hash_table_insert(compilation->places, id_of(info), GUINT_TO_POINTER(*index));
        g_array_set_size(compilation->storage->rules, *index + 1);
        g_array_set_size(compilation->emitter.tables.of[TABLE_RULES], *index + 1);
        return true;
    }
    *index = GPOINTER_TO_UINT(found);
    const RuleInfo *earlier = rule_at(compilation, *index);
    if (info->rev <= earlier->rev)
        return draft_refuse(draft, "the rule at %s:%u has this sid already", earlier->file, earlier->line);
    problems_add(compilation->problems, PROBLEM_WARNING, place, "rev %u replaces rev %u of %s:%u", info->rev,
                 earlier->rev, earlier->file, earlier->line);
    return true;
}

static void take_rule(Compilation *compilation, Draft *draft, const Lines *lines, SourcePlace place)
{
    Parsed *parsed = &draft->parsed;
    uint32_t index;
    place.sid = parsed->info.sid;
    if (parsed->verdict != VERDICT_GOOD || !emitter_resolve(&compilation->emitter, draft) ||
        !find_place(compilation, draft, place, &index)) {
        report_failure(compilation, draft, place);
        return;
    }
    for (unsigned i = 0; i < draft->warnings->len; i++)
        problem_tally_add(compilation->tally, draft->warnings->pdata[i], PROBLEM_WARNING, place,
                          draft->warnings->pdata[i]);

    emitter_add(&compilation->emitter, draft);
    parsed->info.text = lines->text;
    if (!lines_in_entry(lines))
        parsed->info.text =
            bytes_of_text(g_string_chunk_insert(compilation->storage->strings, lines->own->str));
    parsed->info.file = place.file;
    parsed->info.line = place.line;
    parsed->info.thresholds = (Run){ compilation->own_thresholds->len, draft->thresholds->len };
    g_array_append_vals(compilation->own_thresholds, draft->thresholds->data, draft->thresholds->len);
    *rule_at(compilation, index) = parsed->info;
    memcpy(&g_array_index(compilation->emitter.tables.of[TABLE_RULES], Rule, index), &parsed->rule,
           sizeof(Rule));
}

static void read_rules(Compilation *compilation, const Bundle *source, const RuleSettings *settings)
{
    Catalog *catalog = catalog_new(source, compilation->storage->strings, compilation->problems);
    Draft *draft = draft_new(catalog, settings->disabled_protocols);
    for (unsigned i = 0; i < source->entries->len; i++) {
        const BundleEntry *entry = &g_array_index(source->entries, BundleEntry, i);
        if (entry->kind != ENTRY_RULES)
            continue;
        const char *file = g_string_chunk_insert(compilation->storage->strings, entry->name);
        g_auto(Lines) lines = lines_of(entry);
        while (lines_next(&lines)) {
            parse_rule(draft, lines.text);
            take_rule(compilation, draft, &lines, (SourcePlace){ file, lines.number });
        }
    }
    draft_free(draft);
    catalog_free(catalog);
    problem_tally_report(compilation->tally, compilation->problems);
}

static void apply_thresholds(Compilation *compilation, const Bundle *source)
{
    Filters *filters = filters_new(source, compilation->emitter.sets, compilation->problems);
    for (uint32_t i = 0; i < compilation->storage->rules->len; i++)
        filters_apply(filters, rule_at(compilation, i), compilation->own_thresholds,
                      compilation->storage->thresholds);
    filters_report_unused(filters);
    filters_free(filters);
}

static bool finish(Compilation *compilation, GError **error)
{
    Storage *storage = compilation->storage;
    Ruleset *ruleset = &storage->ruleset;
    ruleset->program = tables_flatten(&compilation->emitter.tables, error);
    if (!ruleset->program)
        return false;
    ruleset->digest = hash_of(ruleset_program(ruleset), g_bytes_get_size(ruleset->program));
    ruleset->count = storage->rules->len;
    ruleset->rules = (const RuleInfo *)storage->rules->data;
    ruleset->fact_tests = (const FactTest *)storage->fact_tests->data;
    for (unsigned i = 0; i < storage->fact_tests->len; i++)
        ruleset->tests_checksums |=
            ruleset->fact_tests[i].fact == FACT_PACKET_FLAGS &&
            ruleset->fact_tests[i].comparison.mask & (PACKET_WRONG_SUM | PACKET_WRONG_IP_SUM);
    ruleset->mark_ops = (const MarkOp *)storage->mark_ops->data;
    ruleset->thresholds = (const Threshold *)storage->thresholds->data;
    ruleset->mark_names = (const char *const *)storage->mark_names->pdata;
    ruleset->mark_count = storage->mark_names->len;
    rank_rules((RuleInfo *)storage->rules->data, ruleset->count, ruleset->mark_ops);
    report_unset_flowbits(ruleset, compilation->problems);
    return true;
}

static unsigned hash_id(const void *id)
{
    return (unsigned)(GPOINTER_TO_SIZE(id) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static void compilation_init(Compilation *compilation, const Bundle *source, const RuleSettings *settings,
                             GArray *problems)
{
    Storage *storage = g_atomic_rc_box_new0(Storage);
    *compilation = (Compilation){
        .storage = storage,
        .problems = problems,
        .tally = problem_tally_new(),
        .places = g_hash_table_new(hash_id, NULL),
        .own_thresholds = g_array_new(FALSE, FALSE, sizeof(Threshold)),
    };
    storage->ruleset.hash = storage->ruleset.source_hash = source->hash;
    storage->source = g_bytes_ref(source->encoded);
    storage->strings = g_string_chunk_new(STRING_BLOCK_SIZE);
    emitter_init(&compilation->emitter, source, settings, storage->strings);
    storage->rules = g_array_new(FALSE, FALSE, sizeof(RuleInfo));
    storage->thresholds = g_array_new(FALSE, FALSE, sizeof(Threshold));
    storage->fact_tests = g_array_ref(compilation->emitter.fact_tests);
    storage->mark_ops = g_array_ref(compilation->emitter.mark_ops);
    storage->mark_names = g_ptr_array_ref(compilation->emitter.mark_names);
}

static void compilation_clear(Compilation *compilation)
{
    emitter_clear(&compilation->emitter);
    problem_tally_free(compilation->tally);
    g_hash_table_unref(compilation->places);
    g_array_unref(compilation->own_thresholds);
    ruleset_unref(&compilation->storage->ruleset);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Compilation, compilation_clear)

Ruleset *ruleset_bind(const Bundle *source, const RuleSettings *settings, GArray *problems, GError **error)
{
    g_auto(Compilation) compilation;
    compilation_init(&compilation, source, settings, problems);
    if (!sets_check_variables(compilation.emitter.sets, error))
        return NULL;

    Ruleset *ruleset = &compilation.storage->ruleset;
    unsigned earlier_problems = problems->len;
    read_rules(&compilation, source, settings);
    apply_thresholds(&compilation, source);
    for (unsigned i = earlier_problems; i < problems->len; i++)
        ruleset->invalid += g_array_index(problems, Problem, i).kind == PROBLEM_INVALID;
    return finish(&compilation, error) ? ruleset_ref(ruleset) : NULL;
}

Ruleset *ruleset_ref(Ruleset *ruleset)
{
    return g_atomic_rc_box_acquire(ruleset);
}

static void storage_clear(void *box)
{
    Storage *storage = box;
    g_bytes_unref(storage->ruleset.program);
    g_bytes_unref(storage->source);
    g_string_chunk_free(storage->strings);
    g_array_unref(storage->rules);
    g_array_unref(storage->fact_tests);
    g_array_unref(storage->mark_ops);
    g_array_unref(storage->thresholds);
    g_ptr_array_unref(storage->mark_names);
}

void ruleset_unref(Ruleset *ruleset)
{
    g_atomic_rc_box_release_full(ruleset, storage_clear);
}
