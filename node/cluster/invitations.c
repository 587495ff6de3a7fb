/* The tokens that this node has given out. A grant names its token, so the ledger counts their uses. */
#include <inttypes.h>

#include "node/cluster/governance.h"
#include "node/cluster/machine.h"

/* An invitation is remembered past its expiry, so that a late newcomer can be told why it is refused. */
enum { MAX_INVITATIONS = 1024, REMEMBER_EXPIRED_S = 24 * 3600, MIN_ID_DIGITS = 6 };

static const Invitation *invitation_at(const Cluster *cluster, guint place)
{
    return &g_array_index(cluster->state->invitations, Invitation, place);
}

static uint64_t count_grants(const GPtrArray *rulings, const Invitation *invitation)
{
    uint64_t count = 0;
    for (guint i = 0; i < rulings->len; i++)
        count += hash_equal(&((const Record *)rulings->pdata[i])->says.token, &invitation->secret);
    return count;
}

static uint64_t count_uses(const Ledger *ledger, const Invitation *invitation)
{
    uint64_t count = count_grants(ledger->rulings, invitation);
    return count > 0 ? count : !bytes_are_zero(BYTES_OF(&invitation->redeemer));
}

static TokenState state_in(const Ledger *ledger, const Invitation *invitation, uint64_t now_s)
{
    if (invitation->is_revoked)
        return TOKEN_REVOKED;
    if (count_uses(ledger, invitation) > invitation->more_uses)
        return TOKEN_USED;
    return now_s > invitation->expires ? TOKEN_EXPIRED : TOKEN_OPEN;
}

uint64_t cluster_token_uses(const Cluster *cluster, const Invitation *invitation)
{
    return count_uses(cluster_ledger(cluster), invitation);
}

TokenState cluster_token_state(const Cluster *cluster, const Invitation *invitation)
{
    return state_in(cluster_ledger(cluster), invitation, wall_s(cluster));
}

/* When they are too many, the oldest that admits nobody gives way, or else the oldest for a single node. */
static void make_room(const Cluster *cluster, GArray *invitations)
{
    for (guint i = invitations->len; i-- > 0;)
        if (g_array_index(invitations, Invitation, i).expires + REMEMBER_EXPIRED_S < wall_s(cluster))
            g_array_remove_index(invitations, i);
    if (invitations->len < MAX_INVITATIONS)
        return;
    guint victim = 0;
    unsigned least_worth = UINT_MAX;
    for (guint i = 0; i < invitations->len && least_worth > 0; i++) {
        const Invitation *invitation = &g_array_index(invitations, Invitation, i);
        unsigned worth = cluster_token_state(cluster, invitation) != TOKEN_OPEN ? 0
                         : invitation->more_uses                                ? 2
                                                                                : 1;
        victim = worth < least_worth ? i : victim;
        least_worth = MIN(least_worth, worth);
    }
    g_array_remove_index(invitations, victim);
}

bool cluster_invite(Cluster *cluster, Role role, uint64_t lifetime_s, uint64_t uses, Token *token,
                    GError **error)
{
    if (!cluster_may(cluster, RIGHT_GOVERN, error) || !cluster_takes_changes(cluster, error))
        return false;
    if (!cluster->self.address[0])
        return FAIL(error, "a newcomer could not reach this node: start it with --listen HOST:PORT");
    *token = (Token){ .inviter = cluster->self.key };
    g_strlcpy(token->address, cluster->self.address, sizeof token->address);
    cluster->host->random(cluster->context, &token->secret, sizeof token->secret);

    g_autoptr(State) draft = state_copy(cluster->state);
    Invitation invitation = { token_id(token), role, wall_s(cluster) + lifetime_s, .more_uses = uses - 1 };
    make_room(cluster, draft->invitations);
    g_array_append_val(draft->invitations, invitation);
    if (!draft_commit(cluster, &draft, error))
        return false;
    g_autofree char *whom = uses == 1 ? g_strdup_printf("a new %s", role_name(role))
                                      : g_strdup_printf("%" PRIu64 " new %ss", uses, role_name(role));
    audit(cluster, "%s invited %s, for %" PRIu64 " s, with token %.12s", member_name(cluster_me(cluster)),
          whom, lifetime_s, hash_text(&invitation.secret).text);
    return true;
}

static bool has_redeemed(const Ledger *ledger, const PublicKey *key, const Invitation *invitation)
{
    const Member *member = ledger_member(ledger, key);
    return key_equal(&invitation->redeemer, key) || (member && count_grants(member->rulings, invitation) > 0);
}

static bool admits(const Cluster *cluster, const Ledger *ledger, const Invitation *invitation,
                   const PublicKey *newcomer, GError **error)
{
    TokenState state = state_in(ledger, invitation, wall_s(cluster));
    if (state == TOKEN_REVOKED)
        return FAIL(error, "the token was revoked: ask for a new one");
    if (state == TOKEN_USED && !has_redeemed(ledger, newcomer, invitation))
        return FAIL(error, "the token was used already%s: ask for a new one",
                    invitation->more_uses ? " by as many nodes as it was for" : "");
    if (wall_s(cluster) > invitation->expires)
        return FAIL(error, "the token has expired: ask for a new one");
    return member_has(cluster_me(cluster), RIGHT_GOVERN) || FAIL(error, "the inviter is no longer an admin");
}

Invitation *find_invitation(const Cluster *cluster, State *draft, const PublicKey *newcomer,
                            const TokenSecret *secret, GError **error)
{
    Hash wanted = token_id(&(Token){ .secret = *secret });
    for (guint i = 0; i < draft->invitations->len; i++) {
        Invitation *invitation = &g_array_index(draft->invitations, Invitation, i);
        if (hash_equal(&invitation->secret, &wanted))
            return admits(cluster, draft->ledger, invitation, newcomer, error) ? invitation : NULL;
    }
    g_set_error(error, PICKET_ERROR, ERROR_FAILED,
                "the token is not one that the inviter knows: ask for a new one");
    return NULL;
}

const Invitation *cluster_find_token(const Cluster *cluster, const char *id, GError **error)
{
    Token token = { 0 };
    bool is_whole = token_parse(id, &token, NULL);
    Hash whole = token_id(&token);
    HashText digits = hash_text(&whole);
    const char *start = is_whole ? digits.text : id;
    const Invitation *found = NULL;
    unsigned count = 0;
    for (guint i = 0; i < cluster->state->invitations->len && strlen(start) >= MIN_ID_DIGITS; i++) {
        if (g_ascii_strncasecmp(hash_text(&invitation_at(cluster, i)->secret).text, start, strlen(start)) ==
            0) {
            found = invitation_at(cluster, i);
            count++;
        }
    }
    if (count == 1)
        return found;
    g_set_error(error, PICKET_ERROR, ERROR_FAILED,
                "that is not one token of this node's: give an id from `picketctl tokens`, on the admin that "
                "made it");
    return NULL;
}

/* It expires too, for a release that does not know of revoking. */
bool cluster_revoke_token(Cluster *cluster, const Invitation *invitation, GError **error)
{
    g_autoptr(State) draft = state_copy(cluster->state);
    Invitation *same = &g_array_index(draft->invitations, Invitation, invitation - invitation_at(cluster, 0));
    HashText id = hash_text(&same->secret);
    same->is_revoked = true;
    same->expires = MIN(same->expires, wall_s(cluster) - 1);
    if (!draft_commit(cluster, &draft, error))
        return false;
    audit(cluster, "%s revoked token %.12s", member_name(cluster_me(cluster)), id.text);
    return true;
}
