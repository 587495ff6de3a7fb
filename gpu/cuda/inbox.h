/*
 * The attempts that wait for one of a GPU's channels. A launch and its wait cost the host as much for one
 * batch as for many, so while batches keep coming they are left to gather. One that comes alone leaves at
 * once.
 */
#pragma once

#include "gpu/cuda/channel.h"

/* For any thread. */
typedef struct {
    GMutex lock;
    GCond wake;
    GQueue waiting;  /* of Attempt */
    int64_t next_us; /* until then, a few batches wait for more */
    bool is_closed;
} Inbox;

void inbox_init(Inbox *inbox);
void inbox_clear(Inbox *inbox);

void inbox_put(Inbox *inbox, Attempt *attempt);

/* Waits for the next group. False once the inbox is closed and empty. */
bool inbox_take(Inbox *inbox, Group *group);

/* Drops the attempts that are no longer wanted. */
void inbox_sweep(Inbox *inbox);

void inbox_close(Inbox *inbox);
