/*
 * A rule set as it travels and is stored: rule files with their lists, classification and thresholds, in one
 * closed block. It is named by the SHA-256 of that block, which does not depend on where the files were.
 *
 *     "PKRS" | version u16 | count u32 | count * (kind u8 | length u16 | name | length u32 | content)
 *
 * Numbers are big-endian, and no two entries have the same name.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint8_t bytes[32];
} Hash;

typedef struct {
    char text[65];
} HashText;

Hash hash_of(const void *bytes, size_t length);
HashText hash_text(const Hash *hash);
/* From 64 hex digits. */
bool hash_parse(const char *text, Hash *hash);

typedef enum { ENTRY_RULES, ENTRY_LIST, ENTRY_CLASSIFICATION, ENTRY_REFERENCE, ENTRY_THRESHOLD } EntryKind;

typedef struct {
    EntryKind kind;
    char *name; /* a relative path with no `..`; for a list, as rules name it */
    GBytes *content;
} BundleEntry;

enum { BUNDLE_MAX_SIZE = 512 << 20 };

/* Read-only once it is made. */
typedef struct {
    GArray *entries; /* of BundleEntry, in the order in which they load */
    GBytes *encoded;
    Hash hash;
} Bundle;

/* The name under which a bundle holds the file at `path`: relative, printable and free of `..`. */
char *bundle_name_for(const char *path);

/* An array of BundleEntry that frees their names and contents. */
GArray *bundle_entries_new(void);
Bundle *bundle_new(const GArray *entries, GError **error);
/* Checks what bundle_new() encoded, and keeps a reference to it. */
Bundle *bundle_decode(GBytes *encoded, GError **error);
Bundle *bundle_ref(Bundle *bundle);
void bundle_unref(Bundle *bundle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bundle, bundle_unref)
