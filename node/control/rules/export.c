/* `rules export`. */
#include <errno.h>

#include "net/inputs.h"
#include "node/control/json_digest.h"
#include "node/control/rules/rules.h"

static bool write_export(Request *request, GError **error)
{
    return write_fully(g_array_index(request->attached.logs, Input, 0).fd, bytes_of_block(request->data)) ||
           FAIL(error, "cannot hand the set over: %s", g_strerror(errno));
}

static bool conclude_export(G_GNUC_UNUSED Request *request, G_GNUC_UNUSED GError **error)
{
    return true;
}

/* The set goes whole into the caller's descriptor, and the caller makes files of it. */
bool serve_rules_export(Request *request, GError **error)
{
    const Cluster *cluster = request->node->cluster;
    Hash set = cluster_state(cluster)->active;
    if (request->attached.logs->len != 1)
        return FAIL(error, "an export needs a descriptor to write to");
    if (request_argument(request, 1) &&
        !find_set(cluster_ledger(cluster), request_argument(request, 0), &set, error))
        return false;
    if (!hash_is_set(&set))
        return FAIL(error, "this node has no rule set yet");
    request->data = read_stored_set(request->node, &set, error);
    request->free_data = (GDestroyNotify)g_bytes_unref;
    request->result = request->data ? json_pack("{so}", "hash", json_hash(&set)) : NULL;
    return request->data && request_work(request, write_export, conclude_export);
}
