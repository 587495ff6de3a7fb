/*
 * A feed turns captures or live traffic into one stream of decoded packets for each shard. It has no thread
 * of its own: whichever worker asks for packets reads, decodes and sorts the next chunk of the input for
 * everyone.
 *
 * A packet's shard is a hash of its unordered address pair; for an ICMP error, of the packet that it quotes.
 * The packets and their positions do not depend on the number of shards.
 */
#pragma once

#include <glib.h>

#include "net/inputs.h"
#include "node/base/counters.h"
#include "node/capture/secrets.h"
#include "node/decode/decode.h"

/* `pcap-file.checksum-checks`. With `auto`, checksums are ignored once many of the first were bad. */
typedef enum { CHECKSUMS_AUTO, CHECKSUMS_YES, CHECKSUMS_NO } ChecksumChecks;

typedef struct {
    DecodeSettings decode;
    ChecksumChecks checksum_checks;
    size_t chunk_size;  /* 0 for what suits the number of shards */
    const char *filter; /* a BPF expression, or NULL */
} CaptureSettings;

static inline uint64_t address_hash(const Address *address)
{
    uint64_t halves[2];
    memcpy(halves, address, sizeof halves);
    uint64_t hash = (halves[0] ^ (halves[1] << 29 | halves[1] >> 35)) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* A sum, so that both directions agree. With n times the count, each shard splits into n that are adjacent.
 */
static inline uint32_t packet_shard(const Packet *packet, uint32_t shard_count)
{
    const Endpoints *ends = packet->quoted ? packet->quoted : &packet->header.ends;
    uint64_t sum = address_hash(&ends->source) + address_hash(&ends->destination);
    return (sum * UINT64_C(0xff51afd7ed558ccd) >> 32) * shard_count >> 32;
}

typedef struct Feed Feed;
typedef struct Supply Supply;

/* Borrows both arguments. Fails, with the name and the cause, if no input is a capture. */
Feed *feed_new(GArray *inputs, const CaptureSettings *settings, unsigned shards, GError **error);
/* The same for any supply, which it borrows. */
Feed *feed_on_supply(Supply *supply, const CaptureSettings *settings, unsigned shards, GError **error);
void feed_free(Feed *feed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feed, feed_free)

/* Before the first feed_next(): reads ahead so little that this takes about so many bytes for each shard. */
void feed_keep_within(Feed *feed, size_t memory);

typedef struct {
    Packet *const *packets;      /* in order; the caller may add events to them */
    size_t count;                /* may be 0 */
    Position reached;            /* no later run has a packet before this */
    bool paused;                 /* the input has no more for now, so the next call may wait long */
    bool has_secrets;            /* a block of them has come, with this run or an earlier one */
    const SecretsPiece *secrets; /* every shard gets them all */
    size_t secrets_count;
} PacketRun;

/*
 * The shard's next packets, valid until its next call. Each shard is asked by one thread, whose `counters`
 * get whatever it reads and decodes. Returns false at the end of the input, or after feed_cancel().
 * A shard can be only a few chunks ahead of the slowest, so a thread that gives up must cancel the feed.
 */
bool feed_next(Feed *feed, unsigned shard, Counters *counters, PacketRun *run);

/* These four are safe from any thread. The size is 0 if it is unknown. */
void feed_cancel(Feed *feed);
uint64_t feed_size(const Feed *feed);
uint64_t feed_bytes_read(const Feed *feed);
/* Adds what was lost before it could be read. */
void feed_count(const Feed *feed, Counters *counters);

/* After the end: a sentence for each input that was cut short, damaged or skipped. The feed owns them. */
const GPtrArray *feed_faults(const Feed *feed);
/* After the end: adds one. */
void feed_add_fault(Feed *feed, const char *sentence);
/* After the end: a sentence for each link type that was not decoded, and the like. The feed owns them. */
const GPtrArray *feed_notices(const Feed *feed);
