/* The matchers whose tables are on one device: those in use, and the last few that were. For any thread. */
#pragma once

#include "gpu/cuda/channel.h"

typedef struct {
    GMutex lock;
    GQueue queue; /* of Resident, the most recently used first */
} Residents;

typedef struct {
    Matcher *matcher; /* a reference, so that no other matcher can take its address */
    DeviceTables tables;
    unsigned users;
} Resident;

void residents_init(Residents *residents);
/* None may be in use. */
void residents_clear(Residents *residents);

/* Uploads the matcher's tables through `channel` unless they are there, and keeps them until the release. */
cudaError_t residents_acquire(Residents *residents, Matcher *matcher, CudaChannel *channel,
                              Resident **resident);
void residents_release(Residents *residents, Resident *resident);
