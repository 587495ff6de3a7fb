/* The classes and reference systems that rules may name: the usual ones, and those of a bundle's files. */
#pragma once

#include "proto/bundle.h"

enum { DEFAULT_PRIORITY = 3 };

typedef struct {
    const char *name, *description;
    uint32_t priority;
} Class;

typedef struct Catalog Catalog;

/* The descriptions are kept in `strings`. A malformed line is reported to `problems` and skipped. */
Catalog *catalog_new(const Bundle *source, GStringChunk *strings, GArray *problems);
void catalog_free(Catalog *catalog);

/* Both take a name in lower case. */
const Class *catalog_class(const Catalog *catalog, const char *name);
bool catalog_has_reference(const Catalog *catalog, const char *name);
