/* A configuration as text: YAML files and assignments, flattened into values under dotted keys. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *key;    /* as `--set` spells it. A list's elements are numbered: "outputs.0.eve-log.filename" */
    char *value;  /* empty where YAML has a null */
    char *origin; /* "FILE:LINE" or "--set" */
} Entry;

typedef struct {
    GPtrArray *entries; /* of Entry, in the order in which their keys first appeared */
    GHashTable *by_key;
} Document;

Document *document_new(void);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

/* Each of these replaces the value of a key that is there already. A file brings those that it includes. */
bool document_read(Document *document, const char *path, GError **error);
bool document_assign(Document *document, const char *assignment, GError **error);

/* NULL if there is no such key. */
const char *document_value(const Document *document, const char *key);
