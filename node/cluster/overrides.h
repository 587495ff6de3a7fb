/* Overrides: decrees that take a rule out, or silence it, whichever set is active. */
#pragma once

#include "node/cluster/names.h"

/* These numbers are on the wire and on disk. */
typedef enum { OVERRIDE_DISABLE = 1, OVERRIDE_SUPPRESS = 2 } OverrideAction;

enum { MAX_OVERRIDES = 1024 };

typedef struct {
    uint64_t action;
    uint64_t gid, sid;
    char addresses[ADDRESS_SIZE]; /* suppress: only alerts from or to these; empty for all */
    char nodes[NAMES_SIZE];       /* empty for all */
    uint64_t until;               /* seconds since 1970, on each node's own clock; 0 for no end */
    char reason[REASON_SIZE];
    const Record *decree; /* in the ledger that it was read from */
} Override;

/* False for a decree that ends an override, or has an action of a later release. */
bool override_decode(const Record *decree, Override *override);
bool override_covers(const Override *override, const Member *member);
bool overrides_share_rule(const Override *a, const Override *b);
const char *override_action_name(const Override *override);

/* An array of Override, which the caller frees: those that have not ended by that time. */
GArray *ledger_overrides(const Ledger *ledger, uint64_t now_s);
/* Names those that cover a member, as its heartbeats should. Not set if there are none. */
Hash overrides_digest(const GArray *overrides, const Member *member);

/* It replaces any that differs only in its end or its reason. */
bool cluster_override(Cluster *cluster, const Override *override, GError **error);
/* Ends the overrides of the rule that `which` names; if it has addresses or nodes, only for those. */
bool cluster_end_overrides(Cluster *cluster, const Override *which, GError **error);
