/*
 * The inputs that tests build are also the seeds of the fuzz targets. They are kept only while PICKET_SEEDS
 * names a folder, in which each target has one of its own.
 */
#pragma once

#include "proto/fields.h"

/* An input has parts, with this between them. Unlike a length, it survives a mutation that inserts bytes. */
#define PART_SEPARATOR "<|>"

bool seeds_are_wanted(void);
void seed_keep(const char *target, Bytes seed);

/* Begins a further part, unless the seed is empty. */
void seed_add_part(GByteArray *seed, Bytes start);
