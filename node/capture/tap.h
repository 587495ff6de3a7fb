/* One queue of an interface's frames, oldest first: an AF_PACKET ring, or a handle of libpcap. */
#pragma once

#include <glib.h>

#include "node/capture/device.h"
#include "node/capture/interface_settings.h"
#include "node/decode/decode.h"

typedef enum {
    TAP_EMPTY,
    TAP_FILLING, /* frames have arrived, and the kernel hands them over within the block timeout */
    TAP_FRAME,
    TAP_BROKEN,
} TapState;

/* The first member of each kind's own structure. It is for one thread at a time. */
typedef struct Tap Tap;
struct Tap {
    int fd; /* for poll() */
    /* Never waits. The frame's bytes are valid until the next call. */
    TapState (*next)(Tap *tap, Frame *frame);
    /* How many frames were dropped since the last call. */
    uint64_t (*take_drops)(Tap *tap);
    void (*close)(Tap *tap);
};

/* Whether its frames start with a header that rings_open() knows. */
bool rings_suit(const Device *device);

/* Each adds taps to an array that closes them. The settings have their defaults filled in. */
bool rings_open(const InterfaceSettings *settings, const Device *device, GPtrArray *taps, GError **error);
bool libpcap_open(const InterfaceSettings *settings, GPtrArray *taps, GError **error);

#define CAPTURE_RIGHTS_HINT "; run as root, or with the capability CAP_NET_RAW"
