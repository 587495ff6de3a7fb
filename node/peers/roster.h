/* The peers that this node's scans may hand shards to. Safe to use from any thread. */
#pragma once

#include "node/peers/sender.h"

typedef struct {
    Helpers helpers;
    GMutex lock;        /* it comes before the dispatcher's and any Sender's */
    GPtrArray *entries; /* each borrows a Sender */
    uint64_t last_id;
} Roster;

void roster_init(Roster *roster);
void roster_clear(Roster *roster);

void roster_add(Roster *roster, Sender *sender);
/* Before the sender retires. */
void roster_remove(Roster *roster, Sender *sender);
