/*
 * An estimate of how seldom some bytes occur in traffic. It knows which bytes and strings are usual in text,
 * headers and programs, and takes whatever many rules mention to be usual too. It never sees traffic.
 */
#pragma once

#include <glib.h>

#include "proto/bytes.h"
#include "proto/program.h"

/*
 * Estimates are -log2 of a probability, in fractions of a bit. They are whole numbers, equal on every host.
 */
enum { RARITY_BIT = 8, GRAM_SIZE = 4 };

typedef struct Rarity Rarity;

Rarity *rarity_new(const Program *program);
void rarity_free(Rarity *rarity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rarity, rarity_free)

/* Of one to GRAM_SIZE bytes, in either case. */
int rarity_of_gram(const Rarity *rarity, Bytes gram);
int rarity_of_literal(const Rarity *rarity, Bytes literal);

/* What to take off for a content that many rules have: it is boilerplate, and each hit brings them all up. */
int rarity_lost_to_sharing(const Rarity *rarity, Bytes content);

/* The rarest `width` bytes of a literal, or all of a shorter one. `width` is from GRAM_SIZE to 32. */
Bytes rarity_best_part(const Rarity *rarity, Bytes literal, size_t width);
