/* The "dns" member of an EVE alert, in version 3 of its format. */
#pragma once

#include "node/app/dns/message.h"
#include "proto/buffers.h"

/* `header` is what dns_check() left. */
void dns_put_eve(GString *out, Bytes message, const DnsHeader *header, Direction direction, uint64_t tx_id);
