/* `rules check` and `rules diff`. */
#include "node/control/json_digest.h"
#include "node/control/rules/rules.h"

enum { BEFORE, AFTER, SIDES };

typedef struct {
    GBytes *sources[SIDES]; /* NULL for no rules */
    CompiledSet *compiled[SIDES];
} Review;

static void review_free(void *data)
{
    Review *review = data;
    for (int side = 0; side < SIDES; side++) {
        g_bytes_unref(review->sources[side]);
        compiled_set_free(review->compiled[side]);
    }
    g_free(review);
}

static Review *review_new(Request *request)
{
    Review *review = request->data = g_new0(Review, 1);
    request->free_data = review_free;
    review->sources[AFTER] = g_steal_pointer(&request->attached.bundle);
    return review;
}

static bool compile_review(Request *request, GError **error)
{
    Review *review = request->data;
    for (int side = 0; side < SIDES; side++) {
        if (review->sources[side])
            review->compiled[side] = compiled_set_new(request->node->config, review->sources[side], error);
        if (review->sources[side] && !review->compiled[side])
            return false;
    }
    return true;
}

static bool conclude_check(Request *request, GError **error)
{
    const CompiledSet *compiled = ((const Review *)request->data)->compiled[AFTER];
    const Ruleset *ruleset = compiled->binding->ruleset;
    g_autofree char *objection = compiled_set_objection(compiled);
    request->result = json_compiled_set(compiled);
    request_note_problems(request, compiled->problems);
    request_note(request, "Set %s: %u loaded, %u invalid, %u unsupported.", hash_text(&ruleset->hash).text,
                 ruleset->count, ruleset->invalid, ruleset->unsupported);
    return !objection || FAIL(error, "the set cannot be pushed: %s", objection);
}

bool serve_rules_check(Request *request, GError **error)
{
    return request_has_bundle(request, error) && review_new(request) &&
           request_work(request, compile_review, conclude_check);
}

static int compare_ids(const RuleInfo *a, const RuleInfo *b)
{
    if (a->sid != b->sid)
        return a->sid < b->sid ? -1 : 1;
    return (a->gid > b->gid) - (a->gid < b->gid);
}

/* Its keys are the rules, in the order of their ids. */
static GTree *rules_by_id(const CompiledSet *compiled)
{
    GTree *tree = g_tree_new((GCompareFunc)compare_ids);
    for (uint32_t i = 0; compiled && i < compiled->binding->ruleset->count; i++) {
        RuleInfo *rule = (RuleInfo *)&compiled->binding->ruleset->rules[i];
        g_tree_insert(tree, rule, rule);
    }
    return tree;
}

/*
 * Appends the sid of each rule of `these` to `missing` if `others` lacks it, or to `changed` if it differs.
 */
static void compare_trees(GTree *these, GTree *others, json_t *missing, json_t *changed)
{
    for (GTreeNode *place = g_tree_node_first(these); place; place = g_tree_node_next(place)) {
        const RuleInfo *rule = g_tree_node_key(place), *other = g_tree_lookup(others, rule);
        if (!other)
            json_array_append_new(missing, json_integer(rule->sid));
        else if (changed && !bytes_equal(rule->text, other->text))
            json_array_append_new(changed, json_integer(rule->sid));
    }
}

static json_t *hash_of_side(const CompiledSet *compiled)
{
    return compiled ? json_hash(&compiled->binding->source->hash) : json_null();
}

static bool conclude_diff(Request *request, G_GNUC_UNUSED GError **error)
{
    const Review *review = request->data;
    g_autoptr(GTree) before = rules_by_id(review->compiled[BEFORE]);
    g_autoptr(GTree) after = rules_by_id(review->compiled[AFTER]);
    json_t *added = json_array(), *changed = json_array(), *removed = json_array();
    compare_trees(after, before, added, changed);
    compare_trees(before, after, removed, NULL);
    const Ruleset *newer = review->compiled[AFTER]->binding->ruleset;
    if (newer->invalid + newer->unsupported > 0)
        request_note(request,
                     "Left out: %u invalid and %u unsupported rules, which `picketctl rules check` lists.",
                     newer->invalid, newer->unsupported);
    request_note(request, "%zu added, %zu changed, %zu removed.", json_array_size(added),
                 json_array_size(changed), json_array_size(removed));
    request->result = json_pack("{so so so so so}", "from", hash_of_side(review->compiled[BEFORE]), "to",
                                hash_of_side(review->compiled[AFTER]), "added", added, "changed", changed,
                                "removed", removed);
    return true;
}

/*
 * With files, from the active set to them. With no hash, from the previous set, and with one, to the active.
 */
static bool choose_sides(const Request *request, Hash sets[SIDES], GError **error)
{
    const Ledger *ledger = cluster_ledger(request->node->cluster);
    const Record *top = ledger_top_push(ledger);
    if (request->attached.bundle) {
        sets[BEFORE] = cluster_state(request->node->cluster)->active;
        return true;
    }
    if (!top)
        return FAIL(error, "no rule set was pushed yet: name the files to compare");
    sets[BEFORE] = top->says.parent;
    sets[AFTER] = top->says.rules;
    for (int side = 0; side < SIDES && request_argument(request, side); side++)
        if (!find_set(ledger, request_argument(request, side), &sets[side], error))
            return false;
    return true;
}

bool serve_rules_diff(Request *request, GError **error)
{
    Hash sets[SIDES] = { 0 };
    if (!choose_sides(request, sets, error))
        return false;
    Review *review = review_new(request);
    for (int side = 0; side < SIDES; side++) {
        if (!hash_is_set(&sets[side]))
            continue;
        review->sources[side] = read_stored_set(request->node, &sets[side], error);
        if (!review->sources[side])
            return false;
    }
    return request_work(request, compile_review, conclude_diff);
}
