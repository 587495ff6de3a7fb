/* The names of IP's protocol numbers in EVE, which are nearly all IANA's keywords. */
#pragma once

#include <stdint.h>

/* NULL for a number that has none. */
const char *ip_proto_name(uint8_t ip_proto);
