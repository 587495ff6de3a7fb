/*
 * A stretch of one input, and the packets of the records that start in it. A reader cuts it, any thread
 * decodes it, the sequencer gives it its place in the scan, and then every shard takes its share.
 */
#pragma once

#include "node/capture/feed.h"
#include "node/capture/filter.h"
#include "node/capture/format.h"

#define OFFSET_UNKNOWN UINT64_MAX

/* What the reader decides. Offsets are those of the input, after decompression. */
typedef struct {
    const Input *input;  /* NULL for the empty chunk that ends the scan */
    uint64_t offset;     /* of the chunk's first byte */
    uint64_t limit;      /* records that start here or later belong to other chunks */
    uint64_t first;      /* where its first record starts, or OFFSET_UNKNOWN */
    uint64_t input_size; /* or OFFSET_UNKNOWN */
    uint64_t progress;   /* how much of all the files has been read with it */
    Instant clock;       /* of live traffic that is idle: the time until which nothing came; else 0 */
    bool unread;         /* it is to be read from the input's file, with `first` and the layout as guesses */
    bool last;           /* of its input */
    bool paused;         /* the input had no more for now */
} Cut;

typedef struct {
    uint32_t link_type;
    uint64_t frames;
} LinkTally;

enum { MAX_LINK_TALLIES = 16 };

typedef struct Chunk {
    Cut cut;
    Layout layout; /* at `cut.first`; after decoding, at `next` */
    uint8_t *bytes;
    size_t length, capacity;
    GError *read_error;

    /* What decoding finds. Numbers and clocks count from the chunk's start. */
    Decoder decoder;
    uint64_t first_generation; /* of the layout that it began with */
    uint64_t next;             /* where the record after its last starts */
    bool stopped;              /* the record at `next` is its own, and could not be read */
    const char *damage;        /* why, unless the input ends in that record */
    uint64_t frame_count;
    Instant clock;
    LinkTally undecoded[MAX_LINK_TALLIES];
    GArray *secrets_blocks; /* of SecretsBlock: those that start in it */

    /* What the sequencer adds. */
    uint64_t frames_before;
    Instant clock_before;
    uint64_t first_unverified; /* the number of the frame from which on checksums are ignored */
    GArray *secrets_pieces;    /* of SecretsPiece */
    bool has_secrets;          /* as in PacketRun */
    bool needs_wiping;         /* its bytes have held secrets at some time */

    const CaptureFilter *filter;
    unsigned shard_count;
    GArray *by_shard;     /* of Packet pointers */
    size_t *shard_starts; /* indices into that, with one more for the end */
} Chunk;

/* For cuts of up to `size` bytes. Borrows the settings, and the filter, which may be NULL. */
Chunk *chunk_new(size_t size, unsigned shard_count, const DecodeSettings *settings,
                 const CaptureFilter *filter);
void chunk_free(Chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)

/* Forgets the bytes, for a new cut. */
void chunk_begin(Chunk *chunk, Cut cut);

/* Reads the chunk if it is unread, guesses `cut.first` if it is unknown, and decodes and sorts from there. */
void chunk_decode(Chunk *chunk);
/* Sorts again, after packets were added. */
void chunk_sort(Chunk *chunk);

/* Once for each shard: its packets, with their numbers and clocks in the whole scan. */
PacketRun chunk_take_run(Chunk *chunk, unsigned shard);
