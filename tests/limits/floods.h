/* Traffic that exhausts one limit each. */
#pragma once

#include "tests/support/traffic.h"

/* The hosts between which a flood runs if it is aimed at one shard. */
#define VICTIM_CLIENT "10.0.0.1"
#define VICTIM_SERVER "192.0.2.1"

/* Adds the flood's part of that number, which is mostly one flow. */
typedef void FloodPart(Traffic *traffic, unsigned number);

typedef struct {
    const char *name;
    FloodPart *add;
} Flood;

/* It ends with a row of zeros. */
extern const Flood floods[];

/* NULL if there is none. */
const Flood *flood_named(const char *name);

/* `text` as Brotli, with the widest window. */
GBytes *brotli_encode(Bytes text);
