/* Accepts connections on a loop, and rests for a moment when the process runs out of descriptors. */
#pragma once

#include <event2/event.h>

typedef struct Listener Listener;

/* Takes over the connected socket. */
typedef void AcceptFunction(int fd, void *context);

/* Takes over the listening socket. */
Listener *listener_new(struct event_base *loop, int fd, AcceptFunction *accepted, void *context);
void listener_free(Listener *listener);
