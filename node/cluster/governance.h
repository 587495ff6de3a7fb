/* Who is in the cluster. Each change is on disk when its function returns, and a failure changes nothing. */
#pragma once

#include "node/cluster/cluster.h"
#include "node/cluster/token.h"

bool cluster_found(Cluster *cluster, GError **error);

/* A token is known only to the admin that made it, since a newcomer trusts no other key. */
bool cluster_invite(Cluster *cluster, Role role, uint64_t lifetime_s, uint64_t uses, Token *token,
                    GError **error);

typedef enum { TOKEN_OPEN, TOKEN_USED, TOKEN_EXPIRED, TOKEN_REVOKED } TokenState;

uint64_t cluster_token_uses(const Cluster *cluster, const Invitation *invitation);
TokenState cluster_token_state(const Cluster *cluster, const Invitation *invitation);
/* `id` is the start of an invitation's `secret` in hex, or a whole token. */
const Invitation *cluster_find_token(const Cluster *cluster, const char *id, GError **error);
bool cluster_revoke_token(Cluster *cluster, const Invitation *invitation, GError **error);

/* Fails if this node is a member already. A key that was one must be replaced before it joins or founds. */
bool cluster_may_join(const Cluster *cluster, GError **error);
/* Fails for those reasons, and if this node's store is away or is not the inviter's. */
bool cluster_may_use_token(const Cluster *cluster, const Token *token, GError **error);
/* The three steps of a join: the newcomer asks, the inviter answers with a welcome, the newcomer enters. */
GBytes *cluster_join_request(const Cluster *cluster, const Token *token);
GBytes *cluster_redeem(Cluster *cluster, const PublicKey *newcomer, Bytes request, GError **error);
bool cluster_enter(Cluster *cluster, Bytes welcome, GError **error);

enum { MAX_APPLICATIONS = 64 };

typedef struct {
    PublicKey key;
    Bytes request;
    GBytes
        *welcome; /* one of these two is the answer, and the caller's. Neither is set while it is pending */
    GError *error;
} Application;

/* Answers up to MAX_APPLICATIONS newcomers with one change. Ask again for those that are pending in the
 * store. */
void cluster_redeem_all(Cluster *cluster, Application *applications, size_t count);

/* By name, or by 8 or more hex digits of its key. One that has left is found only if no current one is. */
const Member *cluster_find(const Cluster *cluster, const char *name, GError **error);
/* Fails, and says why, unless this node is a member with that right. 0 asks for no right. */
bool cluster_may(const Cluster *cluster, Right right, GError **error);

bool cluster_remove(Cluster *cluster, const PublicKey *key, GError **error);
/*
 * Removes the sensors and workers that have been dead for that long while this node watched, and adds their
 * names to `names`. If it `is_unattended`, it spares them all while this node may be the one that is cut off.
 */
bool cluster_prune(Cluster *cluster, uint64_t dead_s, bool is_unattended, GPtrArray *names, GError **error);
bool cluster_set_role(Cluster *cluster, const PublicKey *key, Role role, GError **error);
/* Gives a member's name and role to a new key, and removes the old one. */
bool cluster_replace_key(Cluster *cluster, const PublicKey *old_key, const PublicKey *new_key,
                         GError **error);

bool cluster_set_draining(Cluster *cluster, bool draining, GError **error);
/* `force` leaves even if no admin remains. */
bool cluster_leave(Cluster *cluster, bool force, GError **error);
