/* The buffers of a transaction. */
#pragma once

#include "node/app/http/transaction.h"

/* Whether the side's body or one of its files has something new for the rules. */
bool steps_body_is_due(InHand hand);

/* As Parser.take_step */
void steps_take(Conversation *conversation, Direction direction, bool recall, Step *step);
