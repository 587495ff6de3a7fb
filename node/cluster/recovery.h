/*
 * A recovery key is kept offline, and can make any member an admin. In the ledger it is an admin that has
 * left but never stepped down, so every release honours its grants, and none lets it open a link.
 */
#pragma once

#include "node/cluster/cluster.h"

#define RECOVERY_KEY_NAME "(recovery key)" /* which no node can have */

typedef struct {
    PublicKey key;
    SignFunction *sign;
    void *context;
} Signer;

bool ledger_has_recovery_key(const Ledger *ledger);
/* Any earlier recovery key is shut out. */
bool cluster_set_recovery_key(Cluster *cluster, const Signer *key, GError **error);
/* Makes this member an admin. */
bool cluster_recover(Cluster *cluster, const Signer *key, GError **error);
