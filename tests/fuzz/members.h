/*
 * A cluster of two admins, the same at every call. Their hosts take any signature as genuine, so the fuzzer
 * can say all that a member who has turned bad could.
 */
#pragma once

#include "node/cluster/cluster.h"

typedef enum { FOUNDER, NEWCOMER } Who;

PublicKey key_of_member(Who who);

/* A node on that state, which it takes over; or with NULL, on the one that it had once both were members. */
Cluster *member_start(Who who, State *state);

/* Lets a second pass, and asks the node what its status commands would. */
void member_tick(Cluster *cluster);

/* The founder after it has signed every kind of record. */
Cluster *member_with_history(void);

/* Frees it, after checking that a node could start on what it would save. */
void member_stop(Cluster *cluster);
