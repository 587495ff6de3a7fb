/* Links that lead nowhere: a network namespace of the process's own, and veth pairs in it. */
#pragma once

#include "tests/support/traffic.h"

/*
 * Moves the process, which must have one thread, into a new network namespace with only loopback, up.
 * Returns false where that is not allowed. Call none of the others then.
 */
bool wire_isolate(void);

/* Runs `ip` with these words, and returns whether it succeeded. */
G_GNUC_PRINTF(1, 2) bool wire_ip(const char *format, ...);

/*
 * Makes an interface that is up and silent, and takes frames of any size. Returns false if veth is lacking.
 */
bool wire_add(const char *name);

/* Makes the traffic's frames arrive on that interface, and removes them from the traffic. */
void wire_send(const char *name, Traffic *traffic);
