#include "node/output/rule_members.h"

#include "node/base/json.h"

typedef struct {
    const char *key, *value;
} Pair;

/* Splits each item in place at its first space. As in Suricata, an item with no value is left out. */
static GArray *split_pairs(char **items)
{
    GArray *pairs = g_array_new(false, false, sizeof(Pair));
    for (; *items; items++) {
        char *space = strchr(g_strstrip(*items), ' ');
        if (!space)
            continue;
        *space = '\0';
        Pair pair = { *items, g_strchug(space + 1) };
        g_array_prepend_val(pairs, pair);
    }
    return pairs;
}

static int compare_keys(const void *a, const void *b)
{
    return g_ascii_strcasecmp(((const Pair *)a)->key, ((const Pair *)b)->key);
}

/*
 * Keys are sorted without regard to case, and each key's values run from last to first, as Suricata has them.
 */
static void put_metadata(GString *out, const char *metadata)
{
    g_auto(GStrv) items = g_strsplit(metadata, ",", -1);
    g_autoptr(GArray) pairs = split_pairs(items);
    if (pairs->len == 0)
        return;
    g_array_sort(pairs, compare_keys);

    json_open_object(out, "metadata");
    for (unsigned i = 0; i < pairs->len; i++) {
        const Pair *pair = &g_array_index(pairs, Pair, i);
        if (i == 0 || compare_keys(pair - 1, pair) != 0) {
            json_put_key(out, pair->key);
            json_open_array(out, NULL);
        }
        json_put_text(out, NULL, pair->value);
        if (i + 1 == pairs->len || compare_keys(pair, pair + 1) != 0)
            json_close_array(out);
    }
    json_close_object(out);
}

static char *identity_of(const RuleInfo *rule)
{
    GString *out = g_string_new(NULL);
    json_put_text(out, "action", "allowed"); /* picket only watches, whatever the rule's action */
    json_put_number(out, "gid", rule->gid);
    json_put_number(out, "signature_id", rule->sid);
    json_put_number(out, "rev", rule->rev);
    json_put_text(out, "signature", rule->message ? rule->message : "");
    json_put_text(out, "category", rule->category);
    json_put_number(out, "severity", rule->priority);
    return g_string_free(out, false);
}

RuleMembers *rule_members_new(const RuleInfo *rule)
{
    GString *metadata = g_string_new(NULL);
    if (rule->metadata)
        put_metadata(metadata, rule->metadata);
    RuleMembers *members = g_new(RuleMembers, 1);
    *members = (RuleMembers){ identity_of(rule), g_string_free(metadata, false) };
    return members;
}

void rule_members_free(RuleMembers *members)
{
    if (!members)
        return;
    g_free(members->identity);
    g_free(members->metadata);
    g_free(members);
}
