/* FTP's control connection (RFC 959 and 2428). Each command and its replies are a transaction. */
#pragma once

#include "node/parse/parser.h"

extern const Parser ftp_parser;
