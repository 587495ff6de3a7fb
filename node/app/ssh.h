/* SSH up to its new keys (RFC 4253): the banners, and HASSH. A connection is one transaction. */
#pragma once

#include "node/parse/parser.h"

extern const Parser ssh_parser;
