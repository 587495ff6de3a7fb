/* DNS over UDP and TCP. Each request and each response is a transaction of its own. */
#pragma once

#include "node/app/dns/message.h"
#include "node/parse/parser.h"

extern const Parser dns_parser;

/* Adds the buffers of a message, all fresh. `header` is what dns_check() left, and names go to `writer`. */
void dns_add_buffers(Step *step, Direction direction, Bytes message, const DnsHeader *header, Writer *writer);
