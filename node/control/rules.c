/* The `rules` commands. */
#include "node/control/desk.h"
#include "node/control/library.h"
#include "node/control/watchlist.h"

enum { MIN_HASH_PREFIX = 6, MAX_PROBLEMS_SHOWN = 10000 };

void request_note_problems(Request *request, const CompiledSet *compiled)
{
    for (guint i = 0; i < MIN(compiled->problems->len, MAX_PROBLEMS_SHOWN); i++) {
        const Problem *problem = &g_array_index(compiled->problems, Problem, i);
        request_note(request, "%s: %s", problem->kind == PROBLEM_INVALID ? "error" : "warning",
                     problem->message);
    }
    if (compiled->problems->len > MAX_PROBLEMS_SHOWN)
        request_note(request, "and %u more", compiled->problems->len - MAX_PROBLEMS_SHOWN);
}

static json_t *describe_set(const CompiledSet *compiled)
{
    const Ruleset *ruleset = compiled->binding->ruleset;
    return json_pack("{so sI sI sI}", "hash", json_hash(&ruleset->hash), "loaded", (json_int_t)ruleset->count,
                     "invalid", (json_int_t)ruleset->invalid, "unsupported",
                     (json_int_t)ruleset->unsupported);
}

/* A set of the history, by the start of its hash. */
static bool find_set(const Ledger *ledger, const char *prefix, Hash *set, GError **error)
{
    *set = (Hash){ 0 };
    for (guint i = 0; i < ledger->pushes->len && strlen(prefix) >= MIN_HASH_PREFIX; i++) {
        const Hash *rules = &((const Record *)ledger->pushes->pdata[i])->says.rules;
        if (g_ascii_strncasecmp(hash_text(rules).text, prefix, strlen(prefix)) != 0)
            continue;
        if (hash_is_set(set) && !hash_equal(set, rules))
            return FAIL(error, "several sets begin with %s: give more of the hash", prefix);
        *set = *rules;
    }
    return hash_is_set(set) ||
           FAIL(error, "%s is not a set in `picketctl rules history`: give %d or more digits of one", prefix,
                MIN_HASH_PREFIX);
}

static bool find_previous_set(const Ledger *ledger, Hash *set, GError **error)
{
    const Record *top = ledger_top_push(ledger);
    *set = top ? top->says.parent : (Hash){ 0 };
    return hash_is_set(set) || FAIL(error, "there is no earlier rule set");
}

/* push and rollback */

static json_t *describe_nodes(const Push *push, GString *lagging)
{
    static const char *const names[] = {
        [NODE_WAITING] = "waiting", [NODE_STAGED] = "staged", [NODE_ACTIVE] = "active",
        [NODE_OFFLINE] = "offline", [NODE_FAILED] = "failed",
    };
    json_t *nodes = json_array();
    for (guint i = 0; i < push->nodes->len; i++) {
        const PushedNode *node = &g_array_index(push->nodes, PushedNode, i);
        json_array_append_new(
            nodes, json_pack("{ss ss so sf so}", "name", node->name, "result", names[node->progress], "rules",
                             json_hash(&node->active), "seconds", (double)node->elapsed_ms / 1000, "error",
                             node->objection[0] ? json_text(node->objection) : json_null()));
        if (node->progress != NODE_ACTIVE)
            g_string_append_printf(lagging, "%s%s (%s)", lagging->len ? ", " : "", node->name,
                                   names[node->progress]);
    }
    return nodes;
}

static bool conclude_push(Request *request, const Push *push, GError **error)
{
    const CompiledSet *compiled = library_find(request->node->library, &push->set);
    g_autoptr(GString) lagging = g_string_new(NULL);
    HashText hash = hash_text(&push->set);
    request->result = compiled ? describe_set(compiled) : json_pack("{ss}", "hash", hash.text);
    json_object_set_new(request->result, "nodes", describe_nodes(push, lagging));
    if (compiled)
        request_note_problems(request, compiled);
    if (push->phase == PUSH_FAILED)
        return FAIL(error, "nothing was changed: %s", push->reason);
    if (push->phase == PUSH_LOST)
        return FAIL(error, "set %.12s is not active: %s", hash.text, push->reason);
    if (push->phase == PUSH_PARTIAL) {
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL,
                    "set %.12s is active, except on %s, which will catch up unaided", hash.text,
                    lagging->str);
        return false;
    }
    request_note(request, "Rule set %s is active on %s.", hash.text,
                 push->nodes->len > 1 ? "every node" : "this node");
    return true;
}

static bool await_push(Request *request, GError **error)
{
    Cluster *cluster = request->node->cluster;
    const Push *push = cluster_last_push(cluster);
    if (!push || push->attempt != *(const uint64_t *)request->data)
        return FAIL(error, "the push was cut short: see `picketctl rules status`");
    if (request->is_interrupted)
        cluster_abandon_push(cluster);
    return push->phase < PUSH_COMPLETE ? request_wait(request, await_push)
                                       : conclude_push(request, push, error);
}

static bool begin_push(Request *request, const Hash *set, GBytes *source, GError **error)
{
    if (!cluster_push(request->node->cluster, set, source, error))
        return false;
    request->data = g_memdup2(&cluster_last_push(request->node->cluster)->attempt, sizeof(uint64_t));
    request->free_data = g_free;
    node_wake(request->node);
    return request_wait(request, await_push);
}

static bool has_bundle(const Request *request, GError **error)
{
    return request->attached.bundle || FAIL(error, "no rules came with the request");
}

static bool hash_bundle(Request *request, G_GNUC_UNUSED GError **error)
{
    Bytes source = bytes_of_block(request->attached.bundle);
    *(Hash *)request->data = hash_of(source.at, source.length);
    return true;
}

static bool push_bundle(Request *request, GError **error)
{
    g_autofree Hash *set = g_steal_pointer(&request->data);
    return begin_push(request, set, request->attached.bundle, error);
}

bool serve_rules_push(Request *request, GError **error)
{
    if (!has_bundle(request, error))
        return false;
    request->data = g_new(Hash, 1);
    request->free_data = g_free;
    return request_work(request, hash_bundle, push_bundle);
}

bool serve_rules_rollback(Request *request, GError **error)
{
    const Ledger *ledger = cluster_ledger(request->node->cluster);
    const char *prefix = request_argument(request, 0);
    Hash set;
    return cluster_may(request->node->cluster, RIGHT_PUSH, error) &&
           (prefix ? find_set(ledger, prefix, &set, error) : find_previous_set(ledger, &set, error)) &&
           begin_push(request, &set, NULL, error);
}

/* check and diff */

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
    request->result = describe_set(compiled);
    request_note_problems(request, compiled);
    request_note(request, "Set %s: %u loaded, %u invalid, %u unsupported.", hash_text(&ruleset->hash).text,
                 ruleset->count, ruleset->invalid, ruleset->unsupported);
    return !objection || FAIL(error, "the set cannot be pushed: %s", objection);
}

bool serve_rules_check(Request *request, GError **error)
{
    return has_bundle(request, error) && review_new(request) &&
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
        review->sources[side] = store_read_set(request->node->store, &sets[side]);
        if (!review->sources[side])
            return FAIL(error, "set %.12s is not stored on this node", hash_text(&sets[side]).text);
    }
    return request_work(request, compile_review, conclude_diff);
}

/* status and history */

static json_t *describe_push(const Node *node, const Record *push)
{
    const Claim *says = &push->says;
    g_autoptr(GBytes) stored = store_read_set(node->store, &says->rules);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)MIN(says->time, UINT32_MAX));
    g_autofree char *when = g_date_time_format(time, "%FT%TZ");
    return json_pack(
        "{sI so so sI ss ss sb sb}", "generation", (json_int_t)says->serial, "hash", json_hash(&says->rules),
        "parent", json_hash(&says->parent), "loaded", (json_int_t)says->rule_count, "by",
        member_name(ledger_member(cluster_ledger(node->cluster), &says->signer)), "time", when, "active",
        push == ledger_top_push(cluster_ledger(node->cluster)), "stored", stored != NULL);
}

bool serve_rules_history(Request *request, G_GNUC_UNUSED GError **error)
{
    const GPtrArray *pushes = cluster_ledger(request->node->cluster)->pushes;
    request->result = json_array();
    for (guint i = 0; i < pushes->len; i++) {
        const Record *push = pushes->pdata[i], *later = i > 0 ? pushes->pdata[i - 1] : NULL;
        json_t *row = describe_push(request->node, push);
        json_object_set_new(row, "lost", json_boolean(later && later->says.serial == push->says.serial));
        json_array_append_new(request->result, row);
    }
    return true;
}

bool serve_rules_status(Request *request, G_GNUC_UNUSED GError **error)
{
    const Cluster *cluster = request->node->cluster;
    const Ledger *ledger = cluster_ledger(cluster);
    const Record *top = ledger_top_push(ledger);
    json_t *nodes = json_array();
    for (guint i = 0; i < ledger->members->len; i++) {
        const Member *member = ledger->members->pdata[i];
        const Hash *active = &cluster_sighting(cluster, &member->key).heard->active;
        if (member_is_current(member))
            json_array_append_new(nodes, json_pack("{ss ss so sb}", "name", member_name(member), "state",
                                                   member_state(cluster, member), "rules", json_hash(active),
                                                   "current", !top || hash_equal(active, &top->says.rules)));
    }
    request->result = top ? describe_push(request->node, top) : json_pack("{sn}", "hash");
    json_object_set_new(request->result, "nodes", nodes);
    return true;
}
