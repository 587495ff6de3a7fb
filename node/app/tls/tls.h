/* TLS, and the hello of SSL 2. A connection is one transaction, which ends where encryption begins. */
#pragma once

#include "node/parse/parser.h"

extern const Parser tls_parser;
