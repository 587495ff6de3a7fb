/*
 * Where a scan's secrets come from: a key log, read once or followed as it grows, and the blocks in its
 * captures. The workers share it, and the functions from keys_come_first() on are safe from any thread.
 */
#pragma once

#include "node/capture/feed.h"
#include "node/decrypt/keyring.h"
#include "node/decrypt/settings.h"

typedef struct Keys Keys;

/*
 * Reads `keylog`, or with NULL the log that the settings name, if any. One that is followed need not exist
 * yet, and may be emptied or replaced; its faults are logged as they are found.
 */
Keys *keys_new(const DecryptSettings *settings, const Input *keylog, bool follow, GError **error);
/* Wipes every secret. */
void keys_free(Keys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Keys, keys_free)

/*
 * Opens the log that the settings name, before root is given up. `opened` is an array of Input, and has
 * that one afterwards, if there is one.
 */
bool keys_open_log(const DecryptSettings *settings, bool follow, GArray *opened, GError **error);

/* Before any packet: takes the blocks that can be found ahead of their place. `inputs` is of Input. */
void keys_look_ahead(Keys *keys, const GArray *inputs);

/* Whether there is a log, or blocks were found ahead, so that decryption starts with the first packet. */
bool keys_come_first(const Keys *keys);
/* Whether a key that is missing may yet come, as far as that is known before the first packet. */
bool keys_may_grow(const Keys *keys);

/* Reads what the followed log has gained. */
void keys_refresh(Keys *keys);

/* Each worker hands over each piece, in order. The first to do so has it read. */
void keys_take_embedded(Keys *keys, const SecretsPiece *piece);

/* The copy is the caller's to wipe. */
bool keys_find(Keys *keys, const SecretName *name, Position now, TlsSecret *secret);

/* A new array of sentences: `others`, and one for each fault that was not logged, such as a skipped line. */
GPtrArray *keys_notices(Keys *keys, const GPtrArray *others);
