/* The variables of addresses and ports that rules may use without defining them. */
#pragma once

#include "node/rules/ruleset.h"

typedef enum { SET_OF_ADDRESSES, SET_OF_PORTS, SET_KINDS } SetKind;

/* Its text, or NULL if there is none of that name. */
const char *usual_variable(SetKind kind, const char *name);
