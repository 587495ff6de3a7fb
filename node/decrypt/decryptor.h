/*
 * The stage between a feed and a worker. It takes a shard's packets and gives the same ones back, each
 * followed by any that carry clear text because of it. What it gives depends on neither the shards nor the
 * runs. It belongs to one thread.
 */
#pragma once

#include "gpu/dispatch/dispatcher.h"
#include "node/decrypt/keys.h"
#include "node/flow/settings.h"

typedef struct {
    Keys *keys;
    Dispatcher *dispatcher; /* whose GPUs may open records, or NULL */
    const DecryptSettings *settings;
    const FlowSettings *flow_settings;
    size_t memcap;
    Counters *counters;
    bool names_connections; /* see decryptor_connections() */
} DecryptorSetup;

typedef struct Decryptor Decryptor;

/* Borrows all that `setup` points to. It must see every run that has `has_secrets`. */
Decryptor *decryptor_new(const DecryptorSetup *setup);
void decryptor_free(Decryptor *decryptor);

/* After each of these two, call decryptor_next() until it returns false. */
void decryptor_take(Decryptor *decryptor, const PacketRun *run);
void decryptor_finish(Decryptor *decryptor);

/* The next run that is ready, perhaps of several earlier ones. It is valid until the next call on the
 * decryptor or the feed. */
bool decryptor_next(Decryptor *decryptor, PacketRun *run);

/* For each packet of that run, a number that names its TCP connection, or 0. */
const uint64_t *decryptor_connections(const Decryptor *decryptor);
