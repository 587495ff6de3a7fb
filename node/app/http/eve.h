/* The "http" and "files" members of an alert. */
#pragma once

#include "node/app/parser.h"

/* As Parser.describe */
void http_describe(const Transaction *base, Direction direction, uint32_t progress, GString *out);
