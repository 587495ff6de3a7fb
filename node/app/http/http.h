/* HTTP/0.9, 1.0 and 1.1. A transaction is a request with its response. */
#pragma once

#include "node/parse/parser.h"

extern const Parser http_parser;
