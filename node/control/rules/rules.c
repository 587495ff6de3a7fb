#include "node/control/rules/rules.h"

#include "node/control/json_digest.h"

enum { MIN_HASH_PREFIX = 6, MAX_PROBLEMS_SHOWN = 10000 };

void request_note_problems(Request *request, const GArray *problems)
{
    for (guint i = 0; i < MIN(problems->len, MAX_PROBLEMS_SHOWN); i++) {
        const Problem *problem = &g_array_index(problems, Problem, i);
        request_note(request, "%s: %s", problem->kind == PROBLEM_INVALID ? "error" : "warning",
                     problem->message);
    }
    if (problems->len > MAX_PROBLEMS_SHOWN)
        request_note(request, "and %u more", problems->len - MAX_PROBLEMS_SHOWN);
}

bool request_has_bundle(const Request *request, GError **error)
{
    return request->attached.bundle || FAIL(error, "no rules came with the request");
}

json_t *json_compiled_set(const CompiledSet *compiled)
{
    return json_pack("{so sI sI sI}", "hash", json_hash(&compiled->set->hash), "loaded",
                     (json_int_t)compiled->loaded, "invalid", (json_int_t)compiled->invalid, "unsupported",
                     (json_int_t)compiled->binding->ruleset->unsupported);
}

json_t *json_names(const char *names)
{
    g_auto(GStrv) words = g_strsplit(names, ",", -1);
    json_t *list = json_array();
    for (char **word = words; *word; word++)
        json_array_append_new(list, json_text(*word));
    return list;
}

bool find_set(const Ledger *ledger, const char *prefix, Hash *set, GError **error)
{
    Trial trial;
    guint count = ledger->pushes->len + (ledger_trial(ledger, &trial) != NULL);
    *set = (Hash){ 0 };
    for (guint i = 0; i < count && strlen(prefix) >= MIN_HASH_PREFIX; i++) {
        const Hash *rules =
            i < ledger->pushes->len ? &((const Record *)ledger->pushes->pdata[i])->says.rules : &trial.rules;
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

GBytes *read_stored_set(const Node *node, const Hash *set, GError **error)
{
    GBytes *stored = store_read_set(node->store, set);
    if (!stored)
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "set %.12s is not stored on this node",
                    hash_text(set).text);
    return stored;
}
