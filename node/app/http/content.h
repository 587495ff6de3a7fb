/* What a body holds: which codings it has, and which files. */
#pragma once

#include "node/app/http/transaction.h"

/*
 * Takes the next bytes of a body, without their chunking. `expected` is its length, or 0 if that is unknown.
 */
void content_take(InHand hand, Bytes bytes, uint64_t expected);

/* The message has ended, or was cut short. */
void content_end(InHand hand, FileState state);
