/* Compiles the read-only lists that `dataset` and `datarep` name into a program's hash tables. */
#pragma once

#include "node/rules/tables.h"
#include "proto/bundle.h"

typedef enum { LIST_UNTYPED, LIST_STRING, LIST_MD5, LIST_SHA256, LIST_IPV4, LIST_IP } ListType;

/* A rule may leave out the type and the file of a list that an earlier rule loaded. */
typedef struct {
    const char *name;
    const char *path; /* or NULL */
    ListType type;
} ListRequest;

typedef struct Lists Lists;

/* Borrows both. */
Lists *lists_new(const Bundle *source, Tables *tables);
void lists_free(Lists *lists);

/* Whether an earlier request gave this name a file. */
bool lists_have(const Lists *lists, const char *name);

/* Gives the list's index in TABLE_LISTS. The request must have a path, unless lists_have() its name. */
bool lists_compile(Lists *lists, const ListRequest *request, uint32_t *index, GError **error);
