/*
 * Live traffic as a supply. The frames of all interfaces are merged by time, so the two directions of a flow
 * may arrive on different ones. An interface that is down or gone is opened again when it returns.
 */
#pragma once

#include "node/capture/interface_settings.h"
#include "node/capture/supply.h"

/*
 * Capturing starts at once. Borrows the settings' texts. Fails if an interface is unknown or will not open.
 */
Supply *interfaces_open(const InterfaceSettings *settings, unsigned count, GError **error);

typedef struct {
    const char *name;
    bool is_up;
    uint64_t packets, bytes; /* that were read */
    uint64_t drops;          /* packets that found no room in a ring */
    uint64_t bad_checksums;
} InterfaceStatus;

/* Fills in each interface, and returns how many there are: 0 for another kind of supply. From any thread. */
unsigned interfaces_status(Supply *supply, InterfaceStatus status[static MAX_LIVE_INTERFACES]);
