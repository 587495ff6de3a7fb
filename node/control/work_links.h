/* Follows the members on behalf of the work between nodes: who serves, and which links to dial. */
#pragma once

#include "node/control/node.h"

WorkLinks *work_links_new(Node *node);
void work_links_free(WorkLinks *work_links);

/* In a fleet, workers are chosen only while this finds that the node has work for them. */
void work_links_seek(WorkLinks *work_links, bool has_jobs);
void work_links_step(WorkLinks *work_links);
/* Hands a greeted work link over to `peers`, or closes it. */
void work_links_adopt(WorkLinks *work_links, const PublicKey *key, Link *link, bool dialled);
/* Closes every work link. */
void work_links_forget(WorkLinks *work_links);
