/* A transaction and its files in EVE. */
#pragma once

#include "node/parse/parser.h"

/* As Parser has them. */
void http_describe(const Transaction *base, Direction direction, uint32_t progress, GString *out);
void http_record(Transaction *base, bool is_over, Scribe *scribe);
Bytes http_request_field(const Transaction *base, Bytes name);
