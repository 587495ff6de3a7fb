#include "node/peers/binding.h"

#include "proto/error.h"
#include "proto/work.h"

/* A peer may ask for limits up to these, so that none of its expressions can hold a core for long. */
enum { MAX_PCRE_LIMIT = 10000000 };

/* Sorted by name, so that equal settings give equal terms. */
static GByteArray *encode_variables(GHashTable *variables)
{
    GByteArray *list = g_byte_array_new();
    g_autoptr(GList) names =
        variables ? g_list_sort(g_hash_table_get_keys(variables), (GCompareFunc)strcmp) : NULL;
    for (GList *name = names; name; name = name->next) {
        list_append(list, bytes_of_text(name->data));
        list_append(list, bytes_of_text(g_hash_table_lookup(variables, name->data)));
    }
    return list;
}

static GHashTable *decode_variables(Bytes list)
{
    g_autoptr(GHashTable) variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (Cursor cursor = cursor_over(list); cursor.left > 0;) {
        Bytes name = cursor_counted(&cursor, 4), value = cursor_counted(&cursor, 4);
        if (cursor.overrun)
            return NULL;
        g_hash_table_insert(variables, g_strndup((const char *)name.at, name.length),
                            g_strndup((const char *)value.at, value.length));
    }
    return g_steal_pointer(&variables);
}

Hash binding_id(const Hash *source, Bytes terms)
{
    Hash parts[] = { *source, hash_of(terms.at, terms.length) };
    return hash_of(parts, sizeof parts);
}

static Binding *assemble(Bundle *source, GBytes *terms, Ruleset *ruleset, Matcher *matcher)
{
    Binding *binding = g_atomic_rc_box_new(Binding);
    *binding = (Binding){
        .id = binding_id(&source->hash, bytes_of_block(terms)),
        .source = bundle_ref(source),
        .terms = g_bytes_ref(terms),
        .ruleset = ruleset_ref(ruleset),
        .matcher = matcher_ref(matcher),
    };
    return binding;
}

Binding *binding_new(Bundle *source, const RuleSettings *rules, const MatcherSettings *matching,
                     Ruleset *ruleset, Matcher *matcher)
{
    g_autoptr(GByteArray) addresses = encode_variables(rules->address_groups);
    g_autoptr(GByteArray) ports = encode_variables(rules->port_groups);
    Terms terms = {
        .address_groups = bytes_of_array(addresses),
        .port_groups = bytes_of_array(ports),
        .disabled_protocols = rules->disabled_protocols,
        .pcre_match_limit = matching->pcre_match_limit,
        .pcre_depth_limit = matching->pcre_depth_limit,
    };
    g_autoptr(GBytes) encoded = fields_encode(terms_schema, &terms);
    return assemble(source, encoded, ruleset, matcher);
}

static Ruleset *bind_under(const Bundle *source, const Terms *terms, GError **error)
{
    g_autoptr(GHashTable) addresses = decode_variables(terms->address_groups);
    g_autoptr(GHashTable) ports = decode_variables(terms->port_groups);
    if (!addresses || !ports) {
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "their variables are malformed");
        return NULL;
    }
    RuleSettings settings = { addresses, ports, terms->disabled_protocols };
    g_autoptr(GArray) problems = problems_new();
    return ruleset_bind(source, &settings, problems, error);
}

static bool decode_terms(GBytes *encoded, Terms *terms, GError **error)
{
    if (!fields_decode(terms_schema, bytes_of_block(encoded), terms))
        return FAIL(error, "their settings are malformed");
    if (MAX(terms->pcre_match_limit, terms->pcre_depth_limit) > MAX_PCRE_LIMIT)
        return FAIL(error, "a peer may not set a pcre limit above %d", MAX_PCRE_LIMIT);
    return true;
}

Binding *binding_compile(Bundle *source, GBytes *terms, const MatcherSettings *local, GError **error)
{
    Terms decoded = { 0 };
    if (!decode_terms(terms, &decoded, error))
        return NULL;
    g_autoptr(Ruleset) ruleset = bind_under(source, &decoded, error);
    if (!ruleset)
        return NULL;
    MatcherSettings settings = *local;
    settings.pcre_match_limit = decoded.pcre_match_limit;
    settings.pcre_depth_limit = decoded.pcre_depth_limit;
    g_autoptr(Matcher) matcher = matcher_new(ruleset->program, &settings);
    return assemble(source, terms, ruleset, matcher);
}

Plan *binding_plan(Binding *binding)
{
    if (g_once_init_enter(&binding->plan))
        g_once_init_leave(&binding->plan, plan_new(binding->ruleset));
    return binding->plan;
}

Binding *binding_ref(Binding *binding)
{
    return g_atomic_rc_box_acquire(binding);
}

static void binding_clear(void *data)
{
    Binding *binding = data;
    g_clear_pointer(&binding->plan, plan_unref);
    matcher_unref(binding->matcher);
    ruleset_unref(binding->ruleset);
    g_bytes_unref(binding->terms);
    bundle_unref(binding->source);
}

void binding_unref(Binding *binding)
{
    g_atomic_rc_box_release_full(binding, binding_clear);
}
