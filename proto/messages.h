/* The bodies of the frames that members exchange. docs/protocol.md gives their meaning in full. */
#pragma once

#include "proto/bundle.h"
#include "proto/fields.h"
#include "proto/key.h"

enum { NAME_SIZE = 64, ADDRESS_SIZE = 256, REASON_SIZE = 512 };

typedef struct {
    uint8_t bytes[16];
} TokenSecret;

typedef enum { PURPOSE_CONTROL, PURPOSE_WORK } Purpose;

/* The dialler's first frame, and the answer that accepts it. */
typedef struct {
    uint64_t newest_version; /* the header has the oldest */
    Hash cluster;
    uint64_t purpose;
    Bytes proof; /* the records that make the sender a member, for a node that has not heard of it yet */
} Hello;

typedef struct {
    TokenSecret secret;
    char name[NAME_SIZE];
    uint64_t may_rename; /* the name is only a default, so the inviter may vary it if it is taken */
} Join;

typedef struct {
    Hash cluster;
    Bytes records;
} Welcome;

/* What `members` and `top` show of a node. The counts are since it started. */
typedef struct {
    char engine[16];
    uint64_t jobs, bytes_scanned, alerts;
    uint64_t batches_served, bytes_served, batches_queued;
} Vitals;

/* What a node has made of the cluster's rule set. */
typedef struct {
    Hash layer;             /* of its own rules and thresholds, which lie on top */
    Hash overrides;         /* of those that are in force there */
    uint64_t has_own_rules; /* its sensor follows neither the set nor the overrides */
} RuleUse;

/* All that the sender wants known just now, so a lost heartbeat is made good by the next. */
typedef struct {
    Hash digest;     /* of its records, but for decrees */
    Hash decrees;    /* their digest; not set by release 0.1, which keeps none */
    uint64_t topics; /* a bit for each topic of decrees that it obeys */
    Hash push;       /* the id of its top push */
    Hash active;     /* its rule set */
    RuleUse use;
    char version[32];
    uint64_t mismatches;    /* how many members match nothing for it because of their release */
    uint64_t is_link_spare; /* the sender does not need the link, which is closed once neither end does */
    Vitals vitals;
    Hash proposal; /* a set that it is pushing and asks the receiver to stage */
    uint64_t attempt;
    uint64_t answered;           /* the receiver's attempt that it has finished staging */
    char objection[REASON_SIZE]; /* why that set cannot be used here; empty if it can */
} Heartbeat;

/* Asks for part of a rule set, with no `total` and no `data`, and answers. A total of 0 means "not here". */
typedef struct {
    Hash set;
    uint64_t offset, total;
    Bytes data;
    uint64_t is_coming; /* with a total of 0: the sender is getting the set itself, so ask again */
} SetChunk;

extern const Field hello_fields[], join_fields[], welcome_fields[], heartbeat_fields[], chunk_fields[];

static inline bool hash_equal(const Hash *a, const Hash *b)
{
    return bytes_equal(BYTES_OF(a), BYTES_OF(b));
}

static inline bool rule_use_equal(const RuleUse *a, const RuleUse *b)
{
    return hash_equal(&a->layer, &b->layer) && hash_equal(&a->overrides, &b->overrides) &&
           a->has_own_rules == b->has_own_rules;
}

/* A hash of zeros stands for "none". */
static inline bool hash_is_set(const Hash *hash)
{
    return !hash_equal(hash, &(Hash){ 0 });
}
