/*
 * Follows the members on behalf of the work between nodes: who serves, which links to dial, and our own load.
 */
#pragma once

#include "node/control/node.h"

WorkLinks *work_links_new(Node *node);
void work_links_free(WorkLinks *work_links);

void work_links_step(WorkLinks *work_links);
/* Hands a greeted work link over to `peers`, or closes it. */
void work_links_adopt(WorkLinks *work_links, const PublicKey *key, Link *link, bool dialled);
/* Closes every work link. */
void work_links_forget(WorkLinks *work_links);

const Vitals *work_links_vitals(const WorkLinks *work_links);
/* Bytes per second over the last second, scanned here and matched for peers. */
uint64_t work_links_throughput(const WorkLinks *work_links);

/* As `members` shows it. */
const char *member_state(const Cluster *cluster, const Member *member);
