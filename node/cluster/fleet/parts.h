/*
 * The inside of a Fleet, for the files of this folder alone. The keys under its prefix are:
 *
 *     shared/records/ID    every record of the ledger               watched by all
 *     shared/notices/KEY   a beacon that proposes a set, or calls   watched by all; leased
 *     alive/KEY            each member's beacon                     watched by those who ask; leased
 *     turns/NAME           written with each push or admission      only compared
 */
#pragma once

#include "node/cluster/fabric.h"
#include "node/cluster/fleet/fleet.h"
#include "node/etcd/lease.h"
#include "node/etcd/mirror.h"

#define SHARED "shared/"
#define RECORDS "records/"
#define NOTICES "notices/"
#define ALIVE "alive/"

typedef struct Intake Intake;
typedef struct Deposit Deposit;
typedef struct Beacon Beacon;
typedef struct Census Census;
typedef struct Topology Topology;

struct Fleet {
    Gateway *gateway;
    FleetSettings settings;
    char *prefix;
    char *trespass; /* the failure of a node whose prefix is another cluster's */
    Mirror *shared;
    int64_t current_ms; /* when `shared` was last current, or finished a listing */
    bool has_notice;    /* one changed in this tick */
    bool was_away;

    Intake *intake;
    Deposit *deposit;
    Beacon *beacon;
    Census *census;
    Topology *topology;
};

/* fleet.c */
/* The name of the first record of this node's cluster. The caller frees it. */
char *founding_name(const Cluster *cluster);
/* A name under a folder above, which ends in a record's id or a member's key. The caller frees it. */
char *name_in(const char *folder, const uint8_t digest[sizeof(Hash)]);

/* intake.c: records on their way from etcd into the ledger. */
Intake *intake_new(void);
void intake_free(Intake *intake);
void intake_note(Cluster *cluster, const char *name, bool is_gone);
void intake_ledger_changed(Intake *intake);
/* Unless it `is_urgent`, it gathers what comes in quick succession. */
void intake_step(Cluster *cluster, bool is_urgent);
/* Whether the ledger has all that counts of what was noted. */
bool intake_is_done(const Cluster *cluster);
/* Whether the prefix holds the founding of another cluster, and not that of this node's. */
bool intake_is_trespassing(const Cluster *cluster);
/* Whether a presence is waiting for its signer's allowance. */
bool intake_is_rationing(const Intake *intake);
void intake_warn(const Cluster *cluster, GPtrArray *warnings);

/* deposit.c: records on their way from the ledger into etcd. */
Deposit *deposit_new(const Cluster *cluster);
void deposit_free(Deposit *deposit, Gateway *gateway);
void deposit_note(Deposit *deposit, const char *name, bool is_gone);
void deposit_publish(Cluster *cluster, const Ledger *before, const GPtrArray *signed_here);
Outcome deposit_offer(Cluster *cluster, const State *draft, Turn turn);
void deposit_step(Cluster *cluster);
bool deposit_is_waiting(const Deposit *deposit);
unsigned deposit_unstored(const Deposit *deposit);
const Retry *deposit_retry(const Deposit *deposit);
void deposit_warn(const Cluster *cluster, GPtrArray *warnings);

/* beacon.c: this node's heartbeat, signed, and kept in etcd under a lease. */
typedef struct {
    Bytes heartbeats; /* a list: the one for all, then one for each pusher that it has an answer for */
    Bytes calls;      /* the keys, end to end, of those that it needs a link to and cannot dial */
} BeaconBody;

extern const Field beacon_fields[];

enum { CALL_MS = 5000 }; /* how long a call stands */

Beacon *beacon_new(const Fleet *fleet);
void beacon_free(Beacon *beacon);
void beacon_step(Cluster *cluster);
void beacon_write_again(Beacon *beacon);
bool beacon_put_out(Beacon *beacon);
const char *beacon_failure(const Beacon *beacon);

/* census.c: the beacons of others. */
Census *census_new(void);
void census_free(Census *census);
/* `key` is in hex. */
void census_note(Census *census, const char *key);
void census_ledger_changed(Census *census);
/* Follows every member for a while. */
void census_take(Cluster *cluster);
void census_step(Cluster *cluster);
bool census_is_behind(const Census *census);
Sighting census_sight(const Cluster *cluster, const Peer *peer);

/* topology.c: whom to keep links to, send work to, and fetch sets from. */
Topology *topology_new(void);
void topology_free(Topology *topology);
void topology_ledger_changed(Topology *topology);
void topology_keep_neighbours(Cluster *cluster);
void topology_seek_workers(Cluster *cluster);
Peer *topology_choose_source(Cluster *cluster, NeededSet *needed);
