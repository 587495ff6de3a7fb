/* The Community ID of a flow, version 1: https://github.com/corelight/community-id-spec */
#pragma once

#include "node/flow/flows.h"

typedef struct {
    char text[36];
} CommunityId;

CommunityId community_id(const Flow *flow, uint16_t seed);
