/* One interface and its taps, through going down, vanishing and coming back. For one thread at a time. */
#pragma once

#include "node/capture/tap.h"

typedef struct {
    InterfaceSettings settings;
    int control_socket;     /* kept open, so that a lack of descriptors never looks like a lost interface */
    GPtrArray *taps;        /* empty while it is closed */
    unsigned device_index;  /* that they are bound to */
    bool is_virtual;        /* only libpcap knows it */
    bool is_broken;         /* set by whoever finds a tap so */
    char *complaint;        /* why it is not capturing, as that was last said; or NULL */
    int64_t quiet_until_us; /* about drops */
    uint64_t drops_told;

    /* These may be read from any thread. */
    _Atomic bool is_up;
    _Atomic uint64_t packets, bytes, drops, bad_checksums;
} Port;

/*
 * An interface that is down is no failure, and opens once it is up. Either way, the port is for port_clear().
 */
bool port_open(Port *port, const InterfaceSettings *settings, GError **error);
void port_clear(Port *port);

/* Counts drops, and warns of them now and then. */
void port_count_drops(Port *port);

/* Follows the interface's state. Returns whether the taps have changed, which only `is_drained` ones do. */
bool port_tend(Port *port, bool is_drained);
