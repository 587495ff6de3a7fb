/* A record: one signed statement about a cluster. Anyone can relay it, and nobody can alter it. */
#pragma once

#include "proto/messages.h"

/* The numbers of these four enums are on the wire and on disk. */
typedef enum {
    RECORD_GRANT = 1, /* an admin gives a key a name and a role. The founder's own names no cluster */
    RECORD_REMOVAL = 2,
    RECORD_PRESENCE = 3, /* a member gives its own address and standing */
    RECORD_PUSH = 4,
    RECORD_DECREE = 5, /* the latest word on one matter of a topic. Release 0.1 drops it */
    RECORD_BEACON = 6, /* a member's heartbeat, on its way through etcd. No ledger takes it */
} RecordKind;

/*
 * What decrees are about. A node keeps and relays those of topics that it does not know, so a new topic is a
 * row here and needs no new kind of record.
 */
typedef enum {
    TOPIC_TRIAL = 1,
    /* Below this a topic has one matter, of zeros, and a publisher may decide it. From here on, only admins.
     */
    FIRST_GOVERNED_TOPIC = 16,
    TOPIC_OVERRIDE = 16,
} Topic;

typedef enum { ROLE_SENSOR = 1, ROLE_WORKER = 2, ROLE_ADMIN = 3, ROLE_PUBLISHER = 4 } Role;

typedef enum { STANDING_ACTIVE = 0, STANDING_DRAINING = 1, STANDING_LEFT = 2 } Standing;

typedef enum { RIGHT_SERVE = 1 << 0, RIGHT_PUSH = 1 << 1, RIGHT_GOVERN = 1 << 2 } Right;

/* A role of a later release has no rights here. */
bool role_has(uint64_t role, Right right);
const char *role_name(uint64_t role);
bool role_parse(const char *name, Role *role, GError **error);

bool name_is_valid(const char *name, GError **error);

/* What a record says. Each kind uses the members that its comment names. */
typedef struct {
    uint64_t kind;
    Hash cluster;
    PublicKey signer;
    Hash warrant;  /* the grant whose rights the signer uses; not in a presence */
    uint64_t time; /* seconds since 1970 on the signer's clock: for people, never for ordering */
    /* Rises with each grant to one subject, presence of one member, push, and decree on one matter. */
    uint64_t serial;

    PublicKey subject;        /* grant, removal */
    char name[NAME_SIZE];     /* grant, removal */
    uint64_t role;            /* grant, removal */
    Bytes kept;               /* grant, removal: the ids of the subject's records that outlast its rights */
    PublicKey successor;      /* removal: the node's new key, if it has one */
    TokenSecret nonce;        /* the founder's grant */
    Hash token;               /* grant: the id of the invitation that it redeems */
    uint64_t is_pruned;       /* removal: only for having been dead, so a token may bring the node back */
    uint64_t is_for_recovery; /* grant: the key is kept offline, and is no node's */

    char address[ADDRESS_SIZE]; /* presence, removal; empty for a node that only dials out */
    char zone[NAME_SIZE];       /* presence */
    uint64_t standing;          /* presence */

    Hash rules, parent; /* push: the set, and the one that it replaces */
    uint64_t rule_count;

    uint64_t topic; /* decree */
    Hash matter;    /* decree: which thing of that topic it decides */
    Bytes body;     /* decree: the topic's own fields; empty if the matter is closed */
} Claim;

/* Read-only and counted. */
typedef struct {
    Claim says;
    Hash id;
    GBytes *encoded; /* the claim's fields, then the signature */
} Record;

typedef Signature SignFunction(void *context, Bytes message);
typedef bool VerifyFunction(const PublicKey *signer, Bytes message, const Signature *signature);

Record *record_sign(const Claim *claim, SignFunction *sign, void *context);
/* NULL if it is malformed. Checks neither the signature nor the signer's rights. */
Record *record_decode(Bytes encoded);
bool record_is_genuine(const Record *record, VerifyFunction *verify);
Record *record_ref(const Record *record);
void record_unref(Record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_unref)

/* The order in which records of one series win: by serial, then by rule set, then by id. */
bool record_outranks(const Record *a, const Record *b);
bool record_keeps(const Record *record, const Hash *id);
