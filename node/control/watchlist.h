/*
 * Follows the members on behalf of the work between nodes: who serves, which links to dial, and our own load.
 */
#pragma once

#include "node/control/node.h"

Watchlist *watchlist_new(Node *node);
void watchlist_free(Watchlist *watchlist);

void watchlist_step(Watchlist *watchlist);
/* Hands a greeted work link over to `peers`, or closes it. */
void watchlist_adopt(Watchlist *watchlist, const PublicKey *key, Link *link, bool dialled);
/* Closes every work link. */
void watchlist_forget(Watchlist *watchlist);

const Vitals *watchlist_vitals(const Watchlist *watchlist);
/* Bytes per second over the last second, scanned here and matched for peers. */
uint64_t watchlist_throughput(const Watchlist *watchlist);

/* As `members` shows it. */
const char *member_state(const Cluster *cluster, const Member *member);
