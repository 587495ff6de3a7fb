/* Changes to those who are members: roles, keys, draining, leaving and removal. */
#include "node/cluster/governance.h"

#include "node/cluster/machine.h"

enum { MIN_KEY_PREFIX = 8, MAX_NEW_KEYS_A_DAY = 10, DAY_S = 24 * 3600 };

bool cluster_may(const Cluster *cluster, Right right, GError **error)
{
    const Member *me = cluster_me(cluster);
    if (me && me->removal)
        return FAIL(error, "this node was removed from its cluster: run `picketctl join TOKEN` to return");
    if (!me || !member_is_current(me))
        return FAIL(error, "this node is in no cluster: run `picketctl init` or `picketctl join TOKEN`");
    return member_has(me, right) || FAIL(error, "%s is a %s, which may not do that: run it on an admin",
                                         member_name(me), role_name(me->grant->says.role));
}

static bool answers_to(const Member *member, const char *name)
{
    Hash key;
    memcpy(&key, &member->key, sizeof key);
    return g_str_equal(member_name(member), name) ||
           (strlen(name) >= MIN_KEY_PREFIX && strncmp(hash_text(&key).text, name, strlen(name)) == 0);
}

const Member *cluster_find(const Cluster *cluster, const char *name, GError **error)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    const Member *found = NULL;
    unsigned count = 0;
    for (guint i = 0; i < members->len; i++) {
        const Member *member = members->pdata[i];
        if (!answers_to(member, name))
            continue;
        count += member_is_current(member);
        if (count == 0 || member_is_current(member))
            found = member->removal ? NULL : member;
    }
    if (found && count <= 1)
        return found;
    g_set_error(error, PICKET_ERROR, ERROR_FAILED,
                count
                    ? "several members are called %s: give the start of a key from `picketctl --json members`"
                    : "no member is called %s: see `picketctl members`",
                name);
    return NULL;
}

/* A dead admin is no successor: it may never return, or may have stepped down where this node cannot see. */
static bool another_admin_remains(const Cluster *cluster, GError **error)
{
    for (guint i = 0; i < cluster->peers->len; i++) {
        const Peer *peer = cluster->peers->pdata[i];
        if (cluster_sighting(cluster, &peer->key).is_heard &&
            member_has(ledger_member(cluster_ledger(cluster), &peer->key), RIGHT_GOVERN))
            return true;
    }
    return FAIL(error, "that would leave no admin that can be reached: first make another one, with "
                       "`picketctl role NAME admin` or `picketctl invite --role admin`");
}

static const Member *governed_member(const Cluster *cluster, const PublicKey *key, GError **error)
{
    const Member *member = ledger_member(cluster_ledger(cluster), key);
    bool may = cluster_may(cluster, RIGHT_GOVERN, error) &&
               ((member && !member->removal) || FAIL(error, "that key is not a member's"));
    return may ? member : NULL;
}

static bool is_present(const Member *member, GError **error)
{
    return member_is_current(member) || FAIL(error, "%s has left the cluster", member_name(member));
}

/* The active set should not rest on the word of a key that is about to lose its rights. */
static bool take_over_push(const Cluster *cluster, State *draft, const PublicKey *from, GError **error)
{
    const Record *top = ledger_top_push(draft->ledger);
    if (!top || !key_equal(&top->says.signer, from) || key_equal(from, &cluster->self.key) ||
        !serial_is_plausible(cluster, top))
        return true;
    Claim again = top->says;
    again.serial++;
    return draft_sign(cluster, draft, again, error);
}

static bool draft_role(const Cluster *cluster, State *draft, const Member *member, Role role, GError **error)
{
    Claim grant = claim_about(member, RECORD_GRANT);
    grant.serial = member->grant->says.serial + 1;
    grant.role = role;
    return draft_ruling(cluster, draft, grant, error);
}

bool cluster_remove(Cluster *cluster, const PublicKey *key, GError **error)
{
    const Member *member = governed_member(cluster, key, error);
    if (!member || (member == cluster_me(cluster) && !another_admin_remains(cluster, error)))
        return false;
    g_autoptr(State) draft = state_copy(cluster->state);
    return take_over_push(cluster, draft, key, error) &&
           draft_ruling(cluster, draft, claim_about(member, RECORD_REMOVAL), error) &&
           draft_commit(cluster, &draft, error);
}

bool cluster_set_role(Cluster *cluster, const PublicKey *key, Role role, GError **error)
{
    const Member *member = governed_member(cluster, key, error);
    if (!member || !is_present(member, error))
        return false;
    if (member->grant->says.role == role)
        return true;
    if (member == cluster_me(cluster) && !another_admin_remains(cluster, error))
        return false;
    g_autoptr(State) draft = state_copy(cluster->state);
    return (role_has(role, RIGHT_PUSH) || take_over_push(cluster, draft, key, error)) &&
           draft_role(cluster, draft, member, role, error) && draft_commit(cluster, &draft, error);
}

/* Any member may ask for a new key, and each one stays in the ledger for good. */
static bool may_have_new_key(const Cluster *cluster, const Member *member, GError **error)
{
    const GPtrArray *rulings = cluster_ledger(cluster)->rulings;
    unsigned count = 0;
    for (guint i = 0; i < rulings->len; i++) {
        const Claim *says = &((const Record *)rulings->pdata[i])->says;
        count += !bytes_are_zero(BYTES_OF(&says->successor)) &&
                 g_str_equal(says->name, member_name(member)) && says->time + DAY_S > wall_s(cluster);
    }
    return count < MAX_NEW_KEYS_A_DAY ||
           FAIL(error, "%s has had %u new keys within a day", member_name(member), count);
}

bool cluster_replace_key(Cluster *cluster, const PublicKey *old_key, const PublicKey *new_key, GError **error)
{
    const Member *member = governed_member(cluster, old_key, error);
    if (!member || !is_present(member, error) || !may_have_new_key(cluster, member, error))
        return false;
    if (ledger_member(cluster_ledger(cluster), new_key))
        return FAIL(error, "the new key is not new to this cluster");
    Claim grant = claim_about(member, RECORD_GRANT), removal = claim_about(member, RECORD_REMOVAL);
    grant.subject = removal.successor = *new_key;
    g_autoptr(State) draft = state_copy(cluster->state);
    return draft_sign(cluster, draft, grant, error) && take_over_push(cluster, draft, old_key, error) &&
           draft_ruling(cluster, draft, removal, error) && draft_commit(cluster, &draft, error);
}

bool cluster_set_draining(Cluster *cluster, bool draining, GError **error)
{
    if (!cluster_may(cluster, 0, error))
        return false;
    g_autoptr(State) draft = state_copy(cluster->state);
    return draft_presence(cluster, draft, draining ? STANDING_DRAINING : STANDING_ACTIVE, error) &&
           draft_commit(cluster, &draft, error);
}

/* An admin steps down first, so that its key can sign nothing more. */
bool cluster_leave(Cluster *cluster, bool force, GError **error)
{
    if (!cluster_may(cluster, 0, error))
        return false;
    const Member *me = cluster_me(cluster);
    g_autoptr(State) draft = state_copy(cluster->state);
    if (member_has(me, RIGHT_GOVERN) && !((force || another_admin_remains(cluster, error)) &&
                                          draft_role(cluster, draft, me, ROLE_SENSOR, error)))
        return false;
    return draft_presence(cluster, draft, STANDING_LEFT, error) && draft_commit(cluster, &draft, error);
}
