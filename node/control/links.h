/* The node's links to other nodes, from dialling or accepting until it is clear what each is for. */
#pragma once

#include "node/control/node.h"

Links *links_new(Node *node);
/* Takes over a listening socket. */
void links_listen(Links *links, int fd);
/* Closes every link and gives up dialling. Let background tasks finish between this and links_free(). */
void links_stop(Links *links);
void links_free(Links *links);

/* Answers those that ask to join. Call it after each tick of the cluster. */
void links_step(Links *links);

/* A control link is reported to the cluster, and a work link goes to `peers`. */
void links_dial(Links *links, const PublicKey *peer, const char *address, Purpose purpose);
unsigned links_work_links_under_way(const Links *links, const PublicKey *peer);

/* Called once. `failure` is NULL if this node is a member now. */
typedef void JoinEnded(void *context, const char *failure);
void links_join(Links *links, const Token *token, JoinEnded *ended, void *context);

/* On the peer's control link. Returns false if there is none. */
bool links_send(Links *links, const PublicKey *peer, FrameType type, uint64_t id, Bytes body);
/* The cluster is not told of the control links that these two close. */
void links_hang_up(Links *links, const PublicKey *peer, const char *reason);
void links_close_all(Links *links, const char *reason);

/* Who was last turned away, and why; or "". */
const char *links_last_refusal(const Links *links);
