/* An open descriptor of a log, and how to write to its kind without blocking. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "node/output/settings.h"

typedef enum { OUTLET_FILE, OUTLET_PIPE, OUTLET_STREAM, OUTLET_DATAGRAM } OutletKind;

typedef struct {
    int fd; /* negative if it is not open */
    OutletKind kind;
} Outlet;

/* The path of a destination at that time. The caller owns it. */
char *outlet_path(const Destination *destination, const char *folder, time_t now);
/* When a log that is opened now is to be opened again, or 0 for never. */
time_t outlet_next_turn(Rotation rotation, time_t now);

/*
 * A file is appended to, never truncated. A failure leaves its cause in errno, which is ENXIO for a named
 * pipe that has no reader, unless `waits` is set.
 */
Outlet outlet_open(Medium medium, const char *path, bool waits);
Outlet outlet_on(int fd);

/*
 * Writes the start of `lines`, as many as this kind takes at once. Returns the number of bytes, or -1 with
 * errno, which is EAGAIN if the reader has had no room for `wait_ms`.
 */
ssize_t outlet_write(Outlet outlet, Bytes lines, int wait_ms);

/* Removes the last bytes of a file. */
void outlet_take_back(Outlet outlet, size_t count);
