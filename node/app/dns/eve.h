/* The "dns" member of EVE, in version 3 of its format. */
#pragma once

#include "node/app/dns/message.h"
#include "node/parse/records.h"

/* `header` is what dns_check() left. `options` is NULL for an alert. */
void dns_put_eve(GString *out, Bytes message, const DnsHeader *header, Direction direction, uint64_t tx_id,
                 const RecordOptions *options);

bool dns_is_wanted(Bytes message, const DnsHeader *header, Direction direction, const RecordOptions *options);
