/* What the kernel says of a network interface. See netdevice(7). */
#pragma once

#include <stdbool.h>

typedef struct {
    unsigned index; /* 0 if the kernel knows no such interface */
    bool is_up;
    unsigned hardware; /* ARPHRD_* */
    unsigned mtu;
} Device;

/* Any socket will do to ask through. */
Device device_named(int socket, const char *name);

/* Whether this is a packet socket whose interface was removed. It stays deaf even if that comes back. */
bool device_has_left(int socket);
