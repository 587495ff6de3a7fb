/* All that a node must remember of its cluster, and how that is laid out in the state file. */
#pragma once

#include "node/cluster/ledger.h"

typedef struct {
    Hash secret; /* only its hash, so that the state file admits nobody */
    uint64_t role;
    uint64_t expires;   /* seconds since 1970 */
    PublicKey redeemer; /* the first; zeros while it is unused */
    uint64_t more_uses; /* after the first */
    uint64_t is_revoked;
} Invitation;

typedef struct {
    Ledger *ledger;
    GArray *invitations; /* of Invitation */
    Hash active;         /* the rule set in use, which may lag behind the ledger's */
} State;

State *state_new(const Hash *cluster);
State *state_copy(const State *state);
void state_free(State *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(State, state_free)

GBytes *state_encode(const State *state);
/* For this node's own file: it checks the checksum, and not each signature again. */
State *state_decode(Bytes encoded, GError **error);
