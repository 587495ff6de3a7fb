/* The buffers of a transaction. */
#pragma once

#include "node/app/http/transaction.h"

/* Whether the side's body or one of its files has something new for the rules. */
bool steps_body_is_due(InHand hand);

/* Room for `more` bytes, and for four texts as long as the side's head. Counts a failure. */
Writer steps_scratch(InHand hand, size_t more);
/* Returns the snapshot's number, or 0 at the memory cap. */
uint32_t steps_take_snapshot(InHand hand);
/* Adds the buffers of the side's body and of one of its files, and moves their windows on. */
void steps_add_content(InHand hand, Step *step);

/* As Parser.take_step */
void steps_take(Conversation *conversation, Direction direction, bool recall, Step *step);
