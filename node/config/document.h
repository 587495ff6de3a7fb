/* A configuration as text: YAML files and assignments, flattened into values under dotted keys. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *key;    /* as `--set` spells it. A list's elements are numbered: "outputs.0.eve-log.filename" */
    char *value;  /* empty where YAML has a null */
    char *origin; /* "FILE:LINE", or a flag */
} DocumentEntry;

#define ORIGIN_SET "--set"

typedef struct {
    GPtrArray *entries; /* of DocumentEntry, in the order in which their keys first appeared */
    GHashTable *by_key;
    GHashTable *written; /* every key that a file has spelt out, those of sections too */
} Document;

Document *document_new(void);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/*
 * Each of these replaces the value of a key that is there already. A file brings those that it includes, and
 * as in Suricata, a section or a list that is written again replaces the earlier one whole.
 */
void document_put(Document *document, const char *key, const char *value, const char *origin);
bool document_read(Document *document, const char *path, GError **error);
bool document_assign(Document *document, const char *assignment, GError **error);

/* NULL if there is no such key. */
const char *document_value(const Document *document, const char *key);
