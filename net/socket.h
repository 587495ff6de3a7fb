/*
 * Opening sockets. An address is HOST:PORT, where HOST is a DNS name, an IPv4 address, or IPv6 in brackets.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define CONTROL_SOCKET_NAME "control.sock"

bool address_is_well_formed(const char *address, GError **error);

/* Blocks. An array of `struct sockaddr_storage`, which is empty if the address does not resolve. */
GArray *socket_places(const char *address);

/* Each of these returns a descriptor, or -1. */
int socket_listen(const char *address, GError **error);
/* Blocks, trying each address of the host for up to `timeout_ms`. Gives up once `cancel_fd` can be read. */
int socket_connect(const char *address, unsigned timeout_ms, int cancel_fd, GError **error);
/* The control socket of a state folder. Listening replaces a stale one, so lock the folder first. */
int socket_listen_local(const char *folder, GError **error);
int socket_connect_local(const char *folder, GError **error);
/* For its owner and its group. It replaces only a socket that nobody listens on. */
int socket_listen_path(const char *path, GError **error);

/* Blocks. One of the host's addresses as a number; counting up `choice` goes through them all. */
char *socket_resolve(const char *address, unsigned choice, GError **error);

/* Sends small frames at once, and has the kernel notice a host that vanished. */
void socket_tune(int fd);

/*
 * Where others can reach a socket that listens on `address`: that address with the port that was bound, and
 * with one of this host's own in place of a wildcard.
 */
char *socket_reachable_address(int fd, const char *address);
/* The numeric host at the other end. */
char *socket_peer_host(int fd);
