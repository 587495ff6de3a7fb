/*
 * Keys that etcd holds only while this process lives, as a state machine. It takes a lease and renews it, and
 * if that is lost, takes another and writes the keys again.
 */
#pragma once

#include "node/etcd/gateway.h"

typedef struct Lease Lease;

Lease *lease_new(Gateway *gateway, unsigned lifetime_s);
void lease_free(Lease *lease);

void lease_step(Lease *lease, int64_t now_ms);

/* A NULL `value` deletes the key. What is set between two steps is written at once. */
void lease_set(Lease *lease, const char *key, GBytes *value);
/* For when etcd may have lost a write, though not the lease. */
void lease_write_again(Lease *lease);

/* Has the keys go now, until one is set again. Returns whether that is done, or has failed. */
bool lease_give_up(Lease *lease);

/* Why the keys may be missing or old, or NULL. */
const char *lease_failure(const Lease *lease);
