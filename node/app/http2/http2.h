/* HTTP/2 in clear text. A transaction is a stream, or a frame that belongs to none. */
#pragma once

#include "node/parse/parser.h"

extern const Parser http2_parser;
