/* DNS over UDP and TCP. Each request and each response is a transaction of its own. */
#pragma once

#include "node/app/parser.h"

extern const Parser dns_parser;
