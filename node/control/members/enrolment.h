/* What a node does about membership with nobody at hand: it joins from a token file, resumes, and prunes. */
#pragma once

#include "node/control/node.h"

Enrolment *enrolment_new(Node *node, GError **error);
/* Stop the links first, which ends a join that is under way. */
void enrolment_free(Enrolment *enrolment);

void enrolment_step(Enrolment *enrolment);
/* Why the node has yet to join from its token file, or NULL. */
const char *enrolment_failure(const Enrolment *enrolment);
