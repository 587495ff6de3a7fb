/* The node's links to other nodes, from dialling or accepting until it is clear what each is for. */
#pragma once

#include "node/control/node.h"

Mesh *mesh_new(Node *node);
/* Takes over a listening socket. */
void mesh_listen(Mesh *mesh, int fd);
/* Closes every link and gives up dialling. Let the background tasks finish between this and mesh_free(). */
void mesh_stop(Mesh *mesh);
void mesh_free(Mesh *mesh);

/* Answers those that ask to join. Call it after each tick of the cluster. */
void mesh_step(Mesh *mesh);

/* A control link is reported to the cluster, and a work link goes to `peers`. */
void mesh_dial(Mesh *mesh, const PublicKey *peer, const char *address, Purpose purpose);
unsigned mesh_work_links_under_way(const Mesh *mesh, const PublicKey *peer);

/* Called once. `failure` is NULL if this node is a member now. */
typedef void JoinEnded(void *context, const char *failure);
void mesh_join(Mesh *mesh, const Token *token, JoinEnded *ended, void *context);

/* On the peer's control link. Returns false if there is none. */
bool mesh_send(Mesh *mesh, const PublicKey *peer, FrameType type, uint64_t id, Bytes body);
/* The cluster is not told of the control links that these two close. */
void mesh_hang_up(Mesh *mesh, const PublicKey *peer, const char *reason);
void mesh_close_all(Mesh *mesh, const char *reason);

/* Who was last turned away, and why; or "". */
const char *mesh_last_refusal(const Mesh *mesh);
