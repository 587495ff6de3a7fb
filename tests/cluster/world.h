/*
 * A simulated world for the real cluster state machine: hosts with disks and clocks, and a network that
 * delays, loses and partitions. Everything in it follows from one seed.
 */
#pragma once

#include "node/cluster/governance.h"
#include "node/cluster/overrides.h"
#include "node/cluster/recovery.h"
#include "node/cluster/rollout.h"

enum { MAX_HOSTS = 32, MAX_SETS = 64 };

typedef struct World World;

typedef struct {
    World *world;
    unsigned index;
    Self self;
    Cluster *cluster; /* NULL while it is down */
    unsigned life;    /* rises with each start */

    GBytes *saved;
    unsigned saved_serial;
    uint64_t stored, compiled, ever_active; /* a bit for each set */
    uint64_t indigestible;                  /* sets that it objects to */
    PublicKey next_key;                     /* zeros if there is none */

    bool is_old; /* it stands for release 0.1: it is told no decrees, and its heartbeats have none of their
                    fields */

    /* A test may set these four at any time. */
    unsigned side; /* hosts on different sides cannot reach each other */
    bool disk_is_full;
    int64_t paused_until_ms;
    int64_t wall_shift_s;

    unsigned links[MAX_HOSTS], dials[MAX_HOSTS]; /* the id of each one that is open, or 0 */
    bool dialled[MAX_HOSTS];
    PublicKey link_keys[MAX_HOSTS];
    int64_t last_arrival_ms[MAX_HOSTS];
} Host;

struct World {
    GRand *random;
    int64_t now_ms;
    Host hosts[MAX_HOSTS];
    unsigned host_count;
    unsigned loss_percent, max_delay_ms; /* a test may set them at any time */
    bool is_traced;

    GBytes *sets[MAX_SETS];
    Hash set_hashes[MAX_SETS];
    unsigned set_count;

    PublicKey recovery_keys[2]; /* offline; neither is a cluster's until a test makes it so */
    unsigned record_frames;     /* that were sent */

    GSequence *events;
    unsigned serial;
    char *fault; /* the first promise that was broken */
};

/* Its hosts are running, and in no cluster. */
World *world_new(uint32_t seed, unsigned host_count);
void world_free(World *world);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

void world_run(World *world, int64_t duration_ms);
unsigned world_below(World *world, unsigned limit);
G_GNUC_PRINTF(2, 3) void world_fault(World *world, const char *format, ...);
G_GNUC_PRINTF(2, 3) void host_trace(const Host *host, const char *format, ...);

/* Gives the number of a new rule set. */
unsigned world_new_set(World *world, size_t size);
/* MAX_SETS for none. */
unsigned world_find_set(const World *world, const Hash *set);

Signer world_recovery_key(World *world, unsigned number);

void host_start(Host *host);
/* Unless it is `noticed`, its peers' links stay open until they time out. */
void host_crash(Host *host, bool noticed);
/* Starts a host that is down with a new key and an empty disk. */
void host_wipe(Host *host);
bool host_is_awake(const Host *host);
bool host_warns_of(const Host *host, const char *words);

/* Has `newcomer` redeem a token at once. The welcome may be lost, as if one of the two had died. */
bool host_join(Host *newcomer, Host *inviter, const Token *token, bool loses_welcome, GError **error);
/* Has `admin` grant `host` a new key, which it takes up when it hears of that. */
bool host_rekey(Host *host, Host *admin);

static inline const Member *host_sees(const Host *observer, const Host *host)
{
    return ledger_member(cluster_ledger(observer->cluster), &host->self.key);
}
