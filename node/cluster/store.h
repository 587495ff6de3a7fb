/*
 * The state folder. It is private to its user and locked against a second node. Each file is replaced whole
 * and made durable before the call returns, so a crash or a full disk leaves the old one or the new.
 *
 *     format        the layout's version
 *     key.pem       the node's private key
 *     next-key.pem  its successor, while a change of key is under way
 *     cluster       see state.h
 *     rules/HASH    rule sets
 *     audit.log     who did what; beyond 8 MiB it moves to audit.log.1
 */
#pragma once

#include "net/identity.h"
#include "node/cluster/state.h"

/* The functions on rule sets are safe from any thread. */
typedef struct StateStore StateStore;

/* Makes the folder if need be. One that is in use, or of a later format, is refused and left as it is. */
StateStore *store_open(const char *folder, GError **error);
void store_close(StateStore *store);

/* Makes the key on a first start. */
Identity *store_load_identity(const StateStore *store, GError **error);
/* The key that is to replace the node's own, or NULL. */
Identity *store_load_next_identity(const StateStore *store);
Identity *store_make_next_identity(const StateStore *store, GError **error);
bool store_switch_identity(const StateStore *store, GError **error);

State *store_load_state(const StateStore *store, GError **error);
/* From any thread. `serial` rises with each state, and one that a later has overtaken is not written. */
bool store_save_state(StateStore *store, uint64_t serial, Bytes state, GError **error);

bool store_audit(const StateStore *store, const char *sentence, GError **error);

/* NULL if the set is not there. Its content is not checked. */
GBytes *store_read_set(const StateStore *store, const Hash *set);
bool store_save_set(const StateStore *store, const Hash *set, GBytes *source, GError **error);
void store_delete_set(const StateStore *store, const Hash *set);
/* An array of Hash, which the caller frees. */
GArray *store_list_sets(const StateStore *store);
