#include "node/cluster/overrides.h"

#include <inttypes.h>

#include "node/cluster/governance.h"
#include "node/cluster/machine.h"

static const Field override_fields[] = {
    FIELD(1, NUMBER, Override, action), FIELD(2, NUMBER, Override, gid),
    FIELD(3, NUMBER, Override, sid),    FIELD(4, TEXT, Override, addresses),
    FIELD(5, TEXT, Override, nodes),    FIELD(6, NUMBER, Override, until),
    FIELD(7, TEXT, Override, reason),   { 0 },
};

bool override_decode(const Record *decree, Override *override)
{
    *override = (Override){ .decree = decree };
    return fields_decode(override_fields, decree->says.body, override) &&
           (override->action == OVERRIDE_DISABLE || override->action == OVERRIDE_SUPPRESS) &&
           override->gid <= UINT32_MAX && override->sid <= UINT32_MAX;
}

bool override_covers(const Override *override, const Member *member)
{
    return !override->nodes[0] || names_include(override->nodes, member_name(member));
}

const char *override_action_name(const Override *override)
{
    return override->action == OVERRIDE_DISABLE ? "disable" : "suppress";
}

static bool has_expired(const Override *override, uint64_t now_s)
{
    return override->until && override->until <= now_s;
}

GArray *ledger_overrides(const Ledger *ledger, uint64_t now_s)
{
    g_autoptr(GPtrArray) decrees = ledger_decrees(ledger, TOPIC_OVERRIDE);
    GArray *overrides = g_array_new(false, false, sizeof(Override));
    Override override;
    for (guint i = 0; i < decrees->len; i++)
        if (override_decode(decrees->pdata[i], &override) && !has_expired(&override, now_s))
            g_array_append_val(overrides, override);
    return overrides;
}

Hash overrides_digest(const GArray *overrides, const Member *member)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(Hash));
    for (guint i = 0; i < overrides->len; i++)
        if (override_covers(&g_array_index(overrides, Override, i), member))
            g_array_append_val(ids, g_array_index(overrides, Override, i).decree->id);
    return ids->len > 0 ? hash_of(ids->data, ids->len * sizeof(Hash)) : (Hash){ 0 };
}

/* Changes */

bool overrides_share_rule(const Override *a, const Override *b)
{
    return a->gid == b->gid && a->sid == b->sid;
}

static bool is_same_matter(const Override *a, const Override *b)
{
    return overrides_share_rule(a, b) && a->action == b->action && g_str_equal(a->addresses, b->addresses) &&
           g_str_equal(a->nodes, b->nodes);
}

/*
 * A matter that has ended stays in the ledger, or a node that was away would bring its override back. So that
 * the ledger does not grow for ever, the oldest is used again once there are many.
 */
static bool choose_matter(const Cluster *cluster, const Override *wanted, Hash *matter, GError **error)
{
    g_autoptr(GPtrArray) decrees = ledger_decrees(cluster_ledger(cluster), TOPIC_OVERRIDE);
    const Claim *oldest_ended = NULL;
    for (guint i = 0; i < decrees->len; i++) {
        Override known;
        bool is_override = override_decode(decrees->pdata[i], &known);
        const Claim *says = &known.decree->says;
        *matter = says->matter;
        if (is_override && is_same_matter(&known, wanted))
            return true;
        bool has_ended = says->body.length == 0 || has_expired(&known, wall_s(cluster));
        if (has_ended && (!oldest_ended || says->time < oldest_ended->time))
            oldest_ended = says;
    }
    if (decrees->len < MAX_OVERRIDES)
        cluster->host->random(cluster->context, matter, sizeof *matter);
    else if (oldest_ended)
        *matter = oldest_ended->matter;
    else
        return FAIL(error, "%d overrides are in force, which is the limit: move some into the rule set",
                    MAX_OVERRIDES);
    return true;
}

static bool draft_override(const Cluster *cluster, State *draft, const Hash *matter, const Override *override,
                           GError **error)
{
    g_autoptr(GBytes) body = fields_encode(override_fields, override);
    return draft_decree(cluster, draft, TOPIC_OVERRIDE, matter, bytes_of_block(body), error);
}

bool cluster_override(Cluster *cluster, const Override *override, GError **error)
{
    Hash matter;
    if (!cluster_may(cluster, RIGHT_GOVERN, error) || !choose_matter(cluster, override, &matter, error))
        return false;
    g_autoptr(State) draft = state_copy(cluster->state);
    return draft_override(cluster, draft, &matter, override, error) && draft_commit(cluster, &draft, error);
}

static bool is_meant(const Override *override, const Override *which)
{
    return overrides_share_rule(override, which) &&
           (!which->addresses[0] || g_str_equal(override->addresses, which->addresses));
}

/* Ends it on those nodes, or everywhere for none. */
static bool draft_ending(const Cluster *cluster, State *draft, const Override *override, const char *nodes,
                         GError **error)
{
    const Hash *matter = &override->decree->says.matter;
    if (nodes[0] && !override->nodes[0])
        return FAIL(error,
                    "sid %" PRIu64 " has an override for all nodes: end it without --on, and set it "
                    "again for those that need it",
                    override->sid);
    Override rest = *override;
    names_remove(rest.nodes, nodes[0] ? nodes : override->nodes);
    if (!rest.nodes[0])
        return draft_decree(cluster, draft, TOPIC_OVERRIDE, matter, BYTES(""), error);
    return g_str_equal(rest.nodes, override->nodes) || draft_override(cluster, draft, matter, &rest, error);
}

bool cluster_end_overrides(Cluster *cluster, const Override *which, GError **error)
{
    if (!cluster_may(cluster, RIGHT_GOVERN, error))
        return false;
    g_autoptr(GArray) overrides = ledger_overrides(cluster_ledger(cluster), wall_s(cluster));
    g_autoptr(State) draft = state_copy(cluster->state);
    for (guint i = 0; i < overrides->len; i++) {
        const Override *override = &g_array_index(overrides, Override, i);
        if (is_meant(override, which) && !draft_ending(cluster, draft, override, which->nodes, error))
            return false;
    }
    Hash after = ledger_decree_digest(draft->ledger);
    if (hash_equal(&after, &cluster->own.decrees))
        return FAIL(error, "sid %" PRIu64 " has no such override: see `picketctl rules overrides`",
                    which->sid);
    return draft_commit(cluster, &draft, error);
}
