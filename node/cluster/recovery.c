#include "node/cluster/recovery.h"

#include "node/cluster/governance.h"
#include "node/cluster/machine.h"

static bool is_usable(const Member *member)
{
    return member_is_recovery_key(member) && !member->removal;
}

bool ledger_has_recovery_key(const Ledger *ledger)
{
    for (guint i = 0; i < ledger->members->len; i++)
        if (is_usable(ledger->members->pdata[i]))
            return true;
    return false;
}

static bool draft_sign_as(const Cluster *cluster, State *draft, const Signer *signer, Claim claim,
                          GError **error)
{
    claim.cluster = draft->ledger->cluster;
    claim.signer = signer->key;
    claim.time = wall_s(cluster);
    g_autoptr(Record) record = record_sign(&claim, signer->sign, signer->context);
    if (!ledger_accepts(draft->ledger, record))
        return FAIL(error, "the recovery key has no right to that");
    ledger_add(draft->ledger, record);
    return true;
}

static bool draft_retirements(const Cluster *cluster, State *draft, GError **error)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    for (guint i = 0; i < members->len; i++)
        if (is_usable(members->pdata[i]) &&
            !draft_ruling(cluster, draft, claim_about(members->pdata[i], RECORD_REMOVAL), error))
            return false;
    return true;
}

bool cluster_set_recovery_key(Cluster *cluster, const Signer *key, GError **error)
{
    if (!cluster_may(cluster, RIGHT_GOVERN, error))
        return false;
    if (ledger_member(cluster_ledger(cluster), &key->key))
        return FAIL(error, "the key is not new to this cluster");
    Claim grant = { .kind = RECORD_GRANT,
                    .subject = key->key,
                    .name = RECOVERY_KEY_NAME,
                    .role = ROLE_ADMIN,
                    .is_for_recovery = true };
    Claim departure = { .kind = RECORD_PRESENCE, .serial = 1, .standing = STANDING_LEFT };
    g_autoptr(State) draft = state_copy(cluster->state);
    return draft_retirements(cluster, draft, error) && draft_sign(cluster, draft, grant, error) &&
           draft_sign_as(cluster, draft, key, departure, error) && draft_commit(cluster, &draft, error);
}

bool cluster_recover(Cluster *cluster, const Signer *key, GError **error)
{
    if (!cluster_may(cluster, 0, error))
        return false;
    const Member *me = cluster_me(cluster), *holder = ledger_member(cluster_ledger(cluster), &key->key);
    if (!is_usable(holder)) {
        cluster_count(cluster, REFUSED_STRANGER);
        audit(cluster, "%s refused to recover with a key that is not the recovery key", member_name(me));
        return FAIL(error, member_is_recovery_key(holder) ? "that recovery key was replaced or removed"
                                                          : "that is not this cluster's recovery key");
    }
    if (member_has(me, RIGHT_GOVERN))
        return true;
    Claim grant = claim_about(me, RECORD_GRANT);
    grant.warrant = holder->grant->id;
    grant.serial = me->grant->says.serial + 1;
    grant.role = ROLE_ADMIN;
    g_autoptr(State) draft = state_copy(cluster->state);
    return draft_sign_as(cluster, draft, key, grant, error) && draft_commit(cluster, &draft, error);
}
