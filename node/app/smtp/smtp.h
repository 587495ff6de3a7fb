/* SMTP (RFC 5321), with CHUNKING and STARTTLS. Each mail is a transaction, and its attachments are files. */
#pragma once

#include "node/parse/parser.h"

extern const Parser smtp_parser;
