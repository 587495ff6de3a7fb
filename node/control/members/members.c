/* The commands that change who is in the cluster. */
#include "node/control/json_digest.h"
#include "node/control/links.h"
#include "node/control/requests.h"
#include "proto/duration.h"

enum { SETTLE_MS = 3000 };

static json_t *describe_member(const Member *member)
{
    return json_pack("{ss ss so}", "name", member_name(member), "role", role_name(member->grant->says.role),
                     "key", json_key(&member->key));
}

static bool is_overdue(const Request *request)
{
    return steady_ms() > request->received_ms + SETTLE_MS;
}

bool serve_init(Request *request, GError **error)
{
    Node *node = request->node;
    if (!node_shed_former_key(node, error) || !cluster_found(node->cluster, error))
        return false;
    request->result = describe_member(cluster_me(node->cluster));
    request_note(request, "Founded a cluster, with %s as its admin. `picketctl invite` lets another node in.",
                 node->self.name);
    return true;
}

typedef struct {
    bool has_ended;
    char failure[2 * REASON_SIZE];
} Joining;

static void on_join_ended(void *data, const char *failure)
{
    Joining *joining = data;
    joining->has_ended = true;
    g_strlcpy(joining->failure, failure ? failure : "", sizeof joining->failure);
}

static bool has_met_everyone(const Cluster *cluster)
{
    g_autoptr(GArray) contacts = cluster_contacts(cluster);
    for (guint i = 0; i < contacts->len; i++) {
        const Member *member = ledger_member(cluster_ledger(cluster), &g_array_index(contacts, PublicKey, i));
        if (member_is_current(member) && member_address(member)[0] &&
            cluster_sighting(cluster, &member->key).health == HEALTH_SUSPECT)
            return false;
    }
    return true;
}

/* It waits a moment for the first links, so that the command after `join` finds the cluster whole. */
static bool await_join(Request *request, GError **error)
{
    const Joining *joining = request->data;
    const Cluster *cluster = request->node->cluster;
    if (joining->failure[0])
        return FAIL(error, "cannot join: %s", joining->failure);
    if (!joining->has_ended || (!has_met_everyone(cluster) && !is_overdue(request)))
        return request_wait(request, await_join);
    if (!cluster_may(cluster, 0, error))
        return false;
    const Member *me = cluster_me(cluster);
    request->result = describe_member(me);
    request_note(request, "Joined as %s, with the role %s.", member_name(me),
                 role_name(me->grant->says.role));
    return true;
}

bool serve_join(Request *request, GError **error)
{
    Node *node = request->node;
    Token token;
    if (!token_parse(request_argument(request, 0), &token, error) ||
        !cluster_may_use_token(node->cluster, &token, error) || !node_shed_former_key(node, error))
        return false;
    request->data = g_new0(Joining, 1);
    request->free_data = g_free;
    links_join(node->links, &token, on_join_ended, request->data);
    return request_wait(request, await_join);
}

/* This node, if the request names none. */
static const Member *named_member(const Request *request, GError **error)
{
    const Cluster *cluster = request->node->cluster;
    const char *name = request_argument(request, 0);
    if (!cluster_may(cluster, 0, error))
        return NULL;
    return name ? cluster_find(cluster, name, error) : cluster_me(cluster);
}

/* Only a node can sign its own standing, so another is asked to. */
static bool set_draining(Request *request, bool draining, GError **error)
{
    Cluster *cluster = request->node->cluster;
    const Member *member = request->is_remote ? cluster_me(cluster) : named_member(request, error);
    if (!member || !cluster_takes_changes(cluster, error))
        return false;
    if (member != cluster_me(cluster))
        return request_forward(request, member, request_unanswered);
    if (!cluster_set_draining(cluster, draining, error))
        return false;
    request->result = describe_member(cluster_me(cluster));
    request_note(request, draining ? "%s is drained: it takes no new work from others." : "%s has resumed.",
                 member_name(cluster_me(cluster)));
    return true;
}

bool serve_drain(Request *request, GError **error)
{
    return set_draining(request, true, error);
}

bool serve_resume(Request *request, GError **error)
{
    return set_draining(request, false, error);
}

bool serve_role(Request *request, GError **error)
{
    Cluster *cluster = request->node->cluster;
    Role role;
    const Member *member =
        role_parse(request_argument(request, 1), &role, error) ? named_member(request, error) : NULL;
    if (!member)
        return false;
    PublicKey key = member->key;
    if (!cluster_set_role(cluster, &key, role, error))
        return false;
    request->result = describe_member(ledger_member(cluster_ledger(cluster), &key));
    request_note(request, "%s has the role %s.", request_argument(request, 0), role_name(role));
    return true;
}

bool serve_remove(Request *request, GError **error)
{
    Cluster *cluster = request->node->cluster;
    const Member *member = named_member(request, error);
    if (!member)
        return false;
    PublicKey key = member->key;
    if (!cluster_remove(cluster, &key, error))
        return false;
    request->result = describe_member(ledger_member(cluster_ledger(cluster), &key));
    request_note(request, "Removed %s.", request_argument(request, 0));
    return true;
}

bool serve_prune(Request *request, GError **error)
{
    uint64_t dead_s;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
    if (!duration_parse("prune", request_argument(request, 0), &dead_s, error) ||
        !cluster_prune(request->node->cluster, dead_s, false, names, error))
        return false;
    request->result = json_array();
    for (guint i = 0; i < names->len; i++)
        json_array_append_new(request->result, json_string(names->pdata[i]));
    g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
    if (names->len > 0)
        request_note(request, "Removed %s.", list);
    else
        request_note(request, "No sensor or worker has been dead for %s since this node started.",
                     request_argument(request, 0));
    return true;
}

static bool await_departure(Request *request, GError **error)
{
    const Cluster *cluster = request->node->cluster;
    const GPtrArray *members = cluster_ledger(cluster)->members;
    bool is_alone = true;
    for (guint i = 0; i < members->len; i++)
        is_alone &= !member_is_current(members->pdata[i]);
    if (is_alone || cluster_departure_is_known(cluster)) {
        request_note(request, "Left the cluster.");
        return true;
    }
    if (!is_overdue(request))
        return request_wait(request, await_departure);
    g_set_error(error, PICKET_ERROR, ERROR_PARTIAL,
                "this node has left, but no member has confirmed it: it keeps telling them, or an admin can "
                "run `picketctl remove`");
    return false;
}

bool serve_leave(Request *request, GError **error)
{
    if (!cluster_leave(request->node->cluster, request_option(request, "force") != NULL, error))
        return false;
    request->result = describe_member(cluster_me(request->node->cluster));
    return request_wait(request, await_departure);
}

static bool await_new_key(Request *request, GError **error)
{
    const Cluster *cluster = request->node->cluster;
    bool is_switched = !request->node->next_identity;
    if (!is_overdue(request) && !(is_switched && has_met_everyone(cluster)))
        return request_wait(request, await_new_key);
    if (!is_switched)
        return FAIL(error, "no admin has granted the new key yet: the node takes it up as soon as one does");
    if (!cluster_may(cluster, 0, error))
        return false;
    request->result = describe_member(cluster_me(cluster));
    request_note(request, "%s has a new key, and the old one is shut out.", member_name(cluster_me(cluster)));
    return true;
}

/* This node, if it is one. `*is_pending` tells whether a link to one may yet come up. */
static const Member *reach_admin(Cluster *cluster, bool *is_pending)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    *is_pending = false;
    if (member_has(cluster_me(cluster), RIGHT_GOVERN))
        return cluster_me(cluster);
    for (guint i = 0; i < members->len; i++) {
        const Member *member = members->pdata[i];
        Reach reach = member_has(member, RIGHT_GOVERN) ? cluster_reach(cluster, &member->key) : REACH_FAILED;
        if (reach == REACH_LINKED)
            return member;
        *is_pending |= reach == REACH_PENDING;
    }
    return NULL;
}

/*
 * The admin's answer is the grant itself, after which it closes the old key's link. So no reply is awaited.
 */
bool serve_rekey(Request *request, GError **error)
{
    Node *node = request->node;
    if (!cluster_may(node->cluster, 0, error) || !cluster_takes_changes(node->cluster, error))
        return false;
    bool is_pending;
    const Member *admin = reach_admin(node->cluster, &is_pending);
    if (!admin)
        return is_pending ? request_wait(request, serve_rekey)
                          : FAIL(error, "a new key needs an admin's grant, and no admin can be reached");
    request->received_ms = steady_ms();
    const PublicKey *key = node_next_key(node, error);
    if (!key)
        return false;
    if (cluster_may(node->cluster, RIGHT_GOVERN, NULL))
        return cluster_replace_key(node->cluster, &node->self.key, key, error) &&
               request_wait(request, await_new_key);
    json_auto_t *body = json_pack("{ss s[o]}", "command", "replace-key", "arguments", json_key(key));
    g_autofree char *text = json_dumps(body, JSON_COMPACT);
    links_send(node->links, &admin->key, FRAME_REQUEST, 0, bytes_of_text(text));
    return request_wait(request, await_new_key);
}

bool serve_replace_key(Request *request, GError **error)
{
    const char *text = request_argument(request, 0);
    Hash digits;
    PublicKey key;
    if (!text || !hash_parse(text, &digits) || !hash_is_set(&digits))
        return FAIL(error, "a key is 64 hex digits");
    memcpy(&key, &digits, sizeof key);
    return cluster_replace_key(request->node->cluster, &request->asker, &key, error);
}
