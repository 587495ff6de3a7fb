/* `recovery-key` and `recover`. The private key comes in the request, and the node keeps nothing of it. */
#include "node/cluster/recovery.h"

#include "node/control/json_digest.h"
#include "node/control/requests.h"

typedef bool KeyUse(Cluster *cluster, const Signer *key, GError **error);

static Signature sign_with(void *identity, Bytes message)
{
    return identity_sign(identity, message);
}

static bool use_key(Request *request, KeyUse *use, GError **error)
{
    Cluster *cluster = request->node->cluster;
    g_autoptr(Identity) identity = identity_decode(bytes_of_text(request_argument(request, 0)), error);
    if (!identity || !use(cluster, &(Signer){ *identity_key(identity), sign_with, identity }, error))
        return false;
    const Member *me = cluster_me(cluster);
    request->result =
        json_pack("{ss ss so so}", "name", member_name(me), "role", role_name(me->grant->says.role), "key",
                  json_key(&me->key), "recovery_key", json_key(identity_key(identity)));
    node_wake(request->node);
    return true;
}

bool serve_recovery_key(Request *request, GError **error)
{
    bool had_one = ledger_has_recovery_key(cluster_ledger(request->node->cluster));
    if (!use_key(request, cluster_set_recovery_key, error))
        return false;
    request_note(request, "The recovery key can make any member an admin: keep its file offline.%s",
                 had_one ? " The earlier key no longer works." : "");
    return true;
}

bool serve_recover(Request *request, GError **error)
{
    if (!use_key(request, cluster_recover, error))
        return false;
    request_note(request,
                 "%s is an admin. `picketctl remove NAME` shuts a lost one out. The key stays valid, so take "
                 "it offline again.",
                 member_name(cluster_me(request->node->cluster)));
    return true;
}
