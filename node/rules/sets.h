/* Compiles addresses and ports, with their variables, into a program's sets. Equal sets are one. */
#pragma once

#include "node/rules/tables.h"
#include "node/rules/variables.h"

typedef struct {
    uint32_t index; /* in TABLE_ADDRESS_SETS or TABLE_PORT_SETS */
    bool negates;   /* there is a `!` in its text or in one of its variables */
} Set;

typedef struct Sets Sets;

/* Borrows both. */
Sets *sets_new(const RuleSettings *settings, Tables *tables);
void sets_free(Sets *sets);

/* Fails if a variable of the settings is malformed, whether or not a rule uses it. */
bool sets_check_variables(Sets *sets, GError **error);

bool sets_compile(Sets *sets, SetKind kind, const char *text, Set *set, GError **error);
