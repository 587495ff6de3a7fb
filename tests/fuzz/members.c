#include "tests/fuzz/members.h"

#include "node/cluster/governance.h"
#include "node/cluster/overrides.h"
#include "node/cluster/recovery.h"
#include "node/cluster/rollout.h"
#include "proto/duration.h"

#define SET "a rule set"

enum { START_S = 1700000000 };

static int64_t steady_ms;
static uint8_t draws;
static Hash being_staged;

static Clock now(G_GNUC_UNUSED void *context)
{
    return (Clock){ steady_ms, START_S + steady_ms / 1000 };
}

static void draw(G_GNUC_UNUSED void *context, void *bytes, size_t length)
{
    memset(bytes, ++draws, length);
}

static void audit(G_GNUC_UNUSED void *context, const char *sentence)
{
    g_assert_true(g_utf8_validate(sentence, -1, NULL));
}

/* The rest of the host does next to nothing. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* clang-format off */
// NOLINTBEGIN(misc-unused-parameters)
static Signature sign(void *context, Bytes message) { return (Signature){ 0 }; }
static bool verify(const PublicKey *signer, Bytes message, const Signature *signature) { return true; }
static bool save(void *context, Bytes state, GError **error) { return true; }
static void save_soon(void *context, GBytes *state) {}
static void tell_peer(void *context, const PublicKey *peer, const char *text) {}
static void send_frame(void *context, const PublicKey *peer, FrameType type, Bytes body) {}
static GBytes *read_set(void *context, const Hash *set) { return g_bytes_new_static(SET, sizeof SET); }
static void stage(void *context, const Hash *set, GBytes *source) { being_staged = *set; }
static void note_set(void *context, const Hash *set) {}
// NOLINTEND(misc-unused-parameters)
/* clang-format on */

static const ClusterHost host = { now,       draw,      sign,       verify,   save,  save_soon, audit,
                                  tell_peer, tell_peer, send_frame, read_set, stage, note_set,  note_set };

PublicKey key_of_member(Who who)
{
    return (PublicKey){ { 1 + who } };
}

static Cluster *start(Who who, State *state)
{
    steady_ms = 1000;
    draws = 0;
    being_staged = (Hash){ 0 };
    Self self = { key_of_member(who), { (char)('a' + who) }, .address = "192.0.2.1:7000" };
    return cluster_new(&self, state, &host, NULL);
}

static void found_and_join(State *states[2])
{
    Cluster *founder = start(FOUNDER, state_new(&(Hash){ 0 })),
            *newcomer = start(NEWCOMER, state_new(&(Hash){ 0 }));
    Token token;
    g_assert_true(cluster_found(founder, NULL) && cluster_invite(founder, ROLE_ADMIN, 60, 1, &token, NULL));
    g_autoptr(GBytes) request = cluster_join_request(newcomer, &token);
    g_autoptr(GBytes) welcome =
        cluster_redeem(founder, &cluster_self(newcomer)->key, bytes_of_block(request), NULL);
    g_assert_true(cluster_enter(newcomer, bytes_of_block(welcome), NULL));
    states[FOUNDER] = state_copy(cluster_state(founder));
    states[NEWCOMER] = state_copy(cluster_state(newcomer));
    cluster_free(founder);
    cluster_free(newcomer);
}

Cluster *member_start(Who who, State *state)
{
    static State *states[2];
    if (!states[who])
        found_and_join(states);
    return start(who, state ? state : state_copy(states[who]));
}

void member_tick(Cluster *cluster)
{
    steady_ms += 999;
    Hash set = being_staged;
    being_staged = (Hash){ 0 };
    if (hash_is_set(&set))
        cluster_staged(cluster, &set, &(Staging){ true, NULL, 1 });
    cluster_saved(cluster, NULL);
    cluster_tick(cluster);

    g_ptr_array_unref(cluster_warnings(cluster));
    g_autoptr(GArray) overrides = ledger_overrides(cluster_ledger(cluster), START_S);
    for (unsigned i = 0; i < overrides->len; i++)
        g_free(time_text(g_array_index(overrides, Override, i).until));
}

static void push(Cluster *founder, const char *text, const PushTerms *terms)
{
    g_autoptr(GBytes) source = g_bytes_new_static(text, strlen(text));
    Hash set = hash_of(text, strlen(text));
    g_assert_true(cluster_push(founder, &set, source, terms, NULL));
    while (cluster_last_push(founder)->phase < PUSH_COMPLETE)
        member_tick(founder);
}

Cluster *member_with_history(void)
{
    Cluster *founder = member_start(FOUNDER, NULL);
    PublicKey newcomer = key_of_member(NEWCOMER);
    Token token;
    push(founder, "for all", &(PushTerms){ 0 });
    push(founder, "on trial", &(PushTerms){ "a" });
    const Override override = { OVERRIDE_SUPPRESS, 1, 2, "10.0.0.0/8", "a,b", START_S + 600, "noisy" };
    g_assert_true(cluster_override(founder, &override, NULL));
    g_assert_true(cluster_invite(founder, ROLE_WORKER, 60, 5, &token, NULL));
    g_assert_true(cluster_set_recovery_key(founder, &(Signer){ { { 9 } }, sign }, NULL));
    g_assert_true(cluster_set_role(founder, &newcomer, ROLE_WORKER, NULL));
    g_assert_true(cluster_replace_key(founder, &newcomer, &(PublicKey){ { 8 } }, NULL));
    return founder;
}

void member_stop(Cluster *cluster)
{
    g_autoptr(GBytes) encoded = state_encode(cluster_state(cluster));
    g_autoptr(State) opened = state_decode(bytes_of_block(encoded), NULL);
    g_assert_nonnull(opened);
    cluster_free(cluster);
}
