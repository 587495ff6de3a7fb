/* The values that both kinds of a shard's frames hold. */
#pragma once

#include "node/base/position.h"
#include "proto/address.h"
#include "proto/bytes.h"

enum { POSITION_SIZE = 16 };

static inline uint8_t *position_put(uint8_t *out, Position position)
{
    return bytes_put_be(bytes_put_be(out, (uint64_t)position.clock, 8), position.serial, 8);
}

static inline Position position_read(Cursor *cursor)
{
    Instant clock = (Instant)cursor_be(cursor, 8);
    return (Position){ clock, cursor_be(cursor, 8) };
}

static inline uint8_t *address_put(uint8_t *out, const Address *address)
{
    return mempcpy(out, address, sizeof *address);
}

static inline Address address_read(Cursor *cursor)
{
    Address address = { 0 };
    Bytes bytes = cursor_take(cursor, sizeof address);
    memcpy(&address, bytes.at, bytes.length);
    return address;
}
