/*
 * The frame that every link carries: 16 big-endian bytes, then the body.
 *
 *     version u8 | type u8 | flags u16 | length u32 | id u64
 */
#pragma once

#include "proto/bytes.h"

enum {
    PROTOCOL_OLDEST = 1,
    PROTOCOL_NEWEST = 1,
    FRAME_HEADER_SIZE = 16,
    FRAME_MAX_GREETING = 8 << 10,
    FRAME_MAX_TEXT = 1 << 10,
};

/* What a link is for, which decides the frames that it may carry. */
typedef enum {
    CHANNEL_GREETING = 1 << 0, /* the other end has yet to show that it is a member */
    CHANNEL_JOINING = 1 << 1,  /* the other end is the inviter that a token names */
    CHANNEL_CONTROL = 1 << 2,
    CHANNEL_WORK = 1 << 3,
    CHANNEL_LOCAL = 1 << 4, /* the control socket */
} Channel;

/* These numbers are on the wire. Each has a row in frame.c. */
typedef enum {
    FRAME_HELLO = 1,
    FRAME_GOODBYE = 2, /* text: why the link ends */
    FRAME_REFUSAL = 3, /* text: why the frame with this id was not acted on */
    FRAME_JOIN = 4,
    FRAME_WELCOME = 5,
    FRAME_DISMISSAL = 6,

    FRAME_HEARTBEAT = 16,
    FRAME_RECORDS = 17,
    FRAME_FETCH = 18,
    FRAME_CHUNK = 19,

    FRAME_REQUEST = 32,
    FRAME_REPLY = 33,
    FRAME_PROGRESS = 34,
    FRAME_DESCRIPTOR = 35,
    FRAME_BUNDLE = 36,
    FRAME_INTERRUPT = 37,

    /* Work links have 64 to 127. */
    FRAME_CREDIT = 64,
    FRAME_BATCH = 65,
    FRAME_REPORT = 66,
    FRAME_CANCEL = 67,
    FRAME_BIND = 68,
    FRAME_BOUND = 69,
    FRAME_WANT_SOURCE = 70,
    FRAME_SOURCE = 71,
    FRAME_ENGAGE = 72,
    FRAME_PACKETS = 73,
    FRAME_RESULT = 74,
} FrameType;

typedef struct {
    uint8_t version;
    uint8_t type;   /* FrameType */
    uint16_t flags; /* none is defined: sent as 0, and ignored */
    uint32_t length;
    uint64_t id; /* pairs a reply with its request */
} FrameHeader;

typedef enum {
    FRAME_IS_GOOD,
    FRAME_IS_UNKNOWN, /* of a later release: pass over its body and refuse it alone */
    FRAME_HAS_BAD_VERSION,
    FRAME_IS_MISPLACED,
    FRAME_IS_OVERSIZED,
} FrameVerdict;

void frame_header_encode(const FrameHeader *header, uint8_t out[FRAME_HEADER_SIZE]);
FrameHeader frame_header_decode(const uint8_t bytes[FRAME_HEADER_SIZE]);

/* The one gate that a frame passes before any room is found for its body. */
FrameVerdict frame_check(const FrameHeader *header, Channel channel);

const char *frame_type_name(uint8_t type);
