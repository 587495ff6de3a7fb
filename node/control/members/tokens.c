/* The commands that give out tokens, list them and take them back. */
#include <inttypes.h>

#include "node/control/json_digest.h"
#include "node/control/requests.h"
#include "proto/duration.h"

enum { DEFAULT_TOKEN_S = 3600, MAX_USES = 1000000 };

static json_t *describe_token(const Cluster *cluster, const Invitation *invitation)
{
    static const char *const states[] = {
        [TOKEN_OPEN] = "open", [TOKEN_USED] = "used", [TOKEN_EXPIRED] = "expired", [TOKEN_REVOKED] = "revoked"
    };
    g_autofree char *expires = time_text(invitation->expires);
    return json_pack("{so ss sI sI ss ss}", "id", json_hash(&invitation->secret), "role",
                     role_name(invitation->role), "uses", (json_int_t)invitation->more_uses + 1, "used",
                     (json_int_t)cluster_token_uses(cluster, invitation), "expires", expires, "state",
                     states[cluster_token_state(cluster, invitation)]);
}

static bool parse_uses(const char *text, uint64_t *uses, GError **error)
{
    if (g_ascii_string_to_unsigned(text, 10, 1, MAX_USES, uses, NULL))
        return true;
    g_set_error(error, PICKET_ERROR, ERROR_USAGE, "--uses takes a number from 1 to %d", MAX_USES);
    return false;
}

bool serve_invite(Request *request, GError **error)
{
    const char *role_text = request_option(request, "role"), *lifetime_text = request_option(request, "ttl"),
               *uses_text = request_option(request, "uses");
    Role role = ROLE_SENSOR;
    uint64_t lifetime_s = DEFAULT_TOKEN_S, uses = 1;
    Token token;
    if ((role_text && !role_parse(role_text, &role, error)) ||
        (lifetime_text && !duration_parse("--ttl", lifetime_text, &lifetime_s, error)) ||
        (uses_text && !parse_uses(uses_text, &uses, error)) ||
        !cluster_invite(request->node->cluster, role, lifetime_s, uses, &token, error))
        return false;
    g_autofree char *text = token_format(&token);
    Hash id = token_id(&token);
    request->result =
        json_pack("{ss ss ss sI sI so}", "token", text, "role", role_name(role), "address", token.address,
                  "ttl_seconds", (json_int_t)lifetime_s, "uses", (json_int_t)uses, "id", json_hash(&id));
    if (uses == 1)
        request_note(request, "Within %s, one new %s can join with `picketctl join TOKEN`. It will dial %s.",
                     lifetime_text ? lifetime_text : "1h", role_name(role), token.address);
    else
        request_note(request,
                     "Within %s, %" PRIu64
                     " new %ss can join with `picket --token-file FILE` or `picketctl join "
                     "TOKEN`. They will dial %s.",
                     lifetime_text ? lifetime_text : "1h", uses, role_name(role), token.address);
    return true;
}

bool serve_tokens(Request *request, G_GNUC_UNUSED GError **error)
{
    const Cluster *cluster = request->node->cluster;
    const GArray *invitations = cluster_state(cluster)->invitations;
    request->result = json_array();
    for (guint i = 0; i < invitations->len; i++)
        json_array_append_new(request->result,
                              describe_token(cluster, &g_array_index(invitations, Invitation, i)));
    if (invitations->len == 0)
        request_note(request, "This node has given out no token. Each admin lists its own.");
    return true;
}

bool serve_revoke(Request *request, GError **error)
{
    Cluster *cluster = request->node->cluster;
    const char *id = request_argument(request, 0);
    const Invitation *invitation = cluster_find_token(cluster, id, error);
    if (!invitation || !cluster_revoke_token(cluster, invitation, error))
        return false;
    request->result = describe_token(cluster, cluster_find_token(cluster, id, NULL));
    request_note(request, "The token admits nobody any more. Those that joined with it stay members.");
    return true;
}
