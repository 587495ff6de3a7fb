/* A connection to the local node's control socket. */
#pragma once

#include <jansson.h>

#include "net/link.h"

typedef struct Client Client;

Client *client_connect(const char *state_folder, GError **error);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* What is attached goes with the next request. `fd` must stay open until that is answered. */
void client_attach_bundle(Client *client, GBytes *bundle);
void client_attach_file(Client *client, char purpose, const char *name, int fd);

typedef void ProgressFunction(const json_t *progress);

/*
 * Sends a request and returns the reply, which may itself tell of a failure. The first SIGINT or SIGTERM asks
 * the node to stop the work, and the second ends the wait. `show_progress` may be NULL.
 */
json_t *client_ask(Client *client, const json_t *request, ProgressFunction *show_progress, GError **error);

/* Waits between two requests. Returns false, at once, after SIGINT or SIGTERM. */
bool client_pause(Client *client, unsigned ms);
bool client_was_interrupted(const Client *client);
