/*
 * Where a scan's secrets come from: a key log, read once or followed as it grows, and the blocks in its
 * captures. The workers share it, and every function but the first two is safe from any thread.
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

bool keys_have_log(const Keys *keys);
bool keys_are_followed(const Keys *keys);

/* Reads what the followed log has gained. */
void keys_refresh(Keys *keys);

/* Each worker hands over each piece, in order. The first to do so has it read. */
void keys_take_embedded(Keys *keys, const SecretsPiece *piece);

/* The copy is the caller's to wipe. */
bool keys_find(Keys *keys, const SecretName *name, Position now, Secret *secret);

/* A new array of sentences: `others`, and one for each fault that was not logged, such as a skipped line. */
GPtrArray *keys_notices(Keys *keys, const GPtrArray *others);
