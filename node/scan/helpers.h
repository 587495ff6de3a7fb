/* What a scan asks of the node's peers, in order to hand them shards. node/peers answers it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* See node/shard/worker_pipe.h. */
typedef struct Bell Bell;
typedef struct WorkerPipe WorkerPipe;

/* `cluster.shards` */
typedef enum {
    SHARDS_AUTO, /* as many as make the scan faster */
    SHARDS_NONE,
    SHARDS_ALL, /* all that peers will take, which spares this node's cores */
} ShardPolicy;

/* Under SHARDS_AUTO, an input of up to this size is done before a peer could be of use. */
enum { LEAST_SHARED_SIZE = 8 << 20 };

/* Shards, by where they ended. */
typedef struct {
    uint64_t local, peers;
    uint64_t retried;    /* of the local ones: those that a peer had first */
    uint64_t bytes_sent; /* in frames of packets */
} ShardCounts;

static inline void shard_counts_add(ShardCounts *sum, const ShardCounts *part)
{
    sum->local += part->local;
    sum->peers += part->peers;
    sum->retried += part->retried;
    sum->bytes_sent += part->bytes_sent;
}

/* A peer that takes shards. */
typedef struct {
    uint64_t id;         /* a peer that returns from a drain or a death has a new one */
    bool is_ready;       /* if not, it is connecting or compiling */
    unsigned threads;    /* its own, as far as its memory cap has room for a worker on each */
    unsigned workers;    /* that this node's scans have there */
    double wire_pace;    /* this host's microseconds to encrypt and send it a byte */
    double capacity;     /* see `note_slow`; 0 if that was not said lately */
    bool deserves_a_try; /* `capacity` is old enough to be doubted */
} Helper;

/* `binding` is as in queue_new(). All of these are safe from any thread. */
typedef struct Helpers Helpers;
struct Helpers {
    /* An array of Helper: those that have the binding or are getting it. They are offered it if need be. */
    GArray *(*list)(Helpers *helpers, void *binding);
    /* Starts a worker there. NULL if the peer is no longer ready. */
    WorkerPipe *(*engage)(Helpers *helpers, uint64_t id, void *binding, GBytes *shard_settings, Bell *bell);
    /* Tells later scans that a worker there took only so many bytes in a microsecond. */
    void (*note_slow)(Helpers *helpers, uint64_t id, double capacity);
};
