/*
 * The messages of a work link, on which an origin sends batches and a server answers with reports.
 *
 * The origin first binds rules to one of the link's slots. A frame about a slot has the slot as its id. A
 * frame about a batch has an id that is new on the link, with the batch's slot in its low byte.
 *
 * A server that says so in its credits also runs whole workers. node/shard has the bodies of their frames.
 */
#pragma once

#include "proto/bundle.h"
#include "proto/fields.h"
#include "proto/program.h"
#include "proto/report.h"

enum {
    WORK_SLOTS = 4,
    WORK_MAX_CREDITS = 64,       /* of one link; an origin uses no more, whatever it is granted */
    SOURCE_MAX_SIZE = 128 << 20, /* of a bundle that an origin may have a server compile */
    REPORT_MAX_SIZE = 16 << 20,
    REPORT_MAX_MATCHES = (REPORT_MAX_SIZE - LIMIT_COUNT * sizeof(uint32_t)) / sizeof(Match),
};

enum {
    SHARD_VERSION = 1, /* rises with any change to those frames, or to what a worker finds or writes */
    SHARD_SETTINGS_MAX_SIZE = 256 << 10,
    PACKETS_MAX_SIZE = 1 << 20,
    RESULT_MAX_SIZE = 16 << 20,
    WINDOW_FRAMES = 160, /* of one worker's packets, that may be unanswered */
    WINDOW_SIZE = 32 << 20,
};

/* `serial` counts from 1. */
static inline uint64_t work_batch_id(uint64_t serial, unsigned slot)
{
    return serial << 8 | slot;
}

static inline uint64_t work_worker_id(uint64_t serial, unsigned slot)
{
    return UINT64_C(1) << 63 | work_batch_id(serial, slot);
}

static inline bool work_id_is_worker(uint64_t id)
{
    return id >> 63;
}

static inline unsigned work_slot_of(uint64_t id)
{
    return id & 0xff;
}

static inline bool work_id_is_slot(uint64_t id)
{
    return id < WORK_SLOTS;
}

/* FRAME_CREDIT: how many batches the origin may have unanswered on this link. */
typedef struct {
    uint64_t credits;
    uint64_t dialect; /* see shard_dialect(); 0 if the server runs no workers */
    uint64_t threads, gpus;
} CreditMessage;

/* FRAME_BIND. An empty body frees the slot, and has no answer. */
typedef struct {
    uint64_t matcher_version;
    Hash source, digest; /* of the bundle, and of the program that the origin compiled from it */
    Bytes terms;
} BindMessage;

/*
 * The origin's settings that decide what matches. Each variable is a list item for its name, then its value.
 */
typedef struct {
    Bytes address_groups, port_groups;
    uint64_t disabled_protocols, pcre_match_limit, pcre_depth_limit;
} Terms;

extern const Field credit_schema[], bind_schema[], terms_schema[];

/* FRAME_REPORT, of at most REPORT_MAX_MATCHES. */
GBytes *report_encode(const Report *report);

/* Adds to an empty report. Returns what is wrong with the body as an answer to that batch, or NULL. */
const char *report_decode(Bytes body, const Program *program, const BatchHeader *batch, Report *report);
