/* A handshake in EVE. */
#pragma once

#include "node/parse/parser.h"

/* As Parser has them. */
void tls_describe(const Transaction *transaction, Direction direction, uint32_t progress, GString *out);
void tls_record(Transaction *transaction, bool is_over, Scribe *scribe);
