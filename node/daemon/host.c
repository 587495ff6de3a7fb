#include "node/daemon/host.h"

#include "node/control/links.h"
#include "node/control/rules/library.h"

static Clock host_now(G_GNUC_UNUSED void *node)
{
    return (Clock){ steady_ms(), wall_seconds() };
}

static void host_random(G_GNUC_UNUSED void *node, void *bytes, size_t length)
{
    random_fill(bytes, length);
}

static Signature host_sign(void *node, Bytes message)
{
    return identity_sign(((Node *)node)->identity, message);
}

static bool host_save(void *data, Bytes state, GError **error)
{
    Node *node = data;
    return store_save_state(node->store, ++node->save_count, state, error);
}

typedef struct {
    Node *node;
    PublicKey key; /* a node has a new Cluster for each */
    uint64_t serial;
    GBytes *state;
    GError *error;
} Save;

static void write_state(void *data)
{
    Save *save = data;
    store_save_state(save->node->store, save->serial, bytes_of_block(save->state), &save->error);
}

static void report_save(void *data)
{
    g_autofree Save *save = data;
    if (key_equal(&save->key, &save->node->self.key))
        cluster_saved(save->node->cluster, save->error ? save->error->message : NULL);
    node_wake(save->node);
    g_clear_error(&save->error);
    g_bytes_unref(save->state);
}

static void host_save_soon(void *data, GBytes *state)
{
    Node *node = data;
    Save save = { node, node->self.key, ++node->save_count, g_bytes_ref(state) };
    background_run(node->background, write_state, report_save, g_memdup2(&save, sizeof save));
}

static void host_audit(void *node, const char *sentence)
{
    node_audit(node, sentence);
}

static void host_dial(void *node, const PublicKey *peer, const char *address)
{
    links_dial(((Node *)node)->links, peer, address, PURPOSE_CONTROL);
}

static void host_hang_up(void *node, const PublicKey *peer, const char *reason)
{
    links_hang_up(((Node *)node)->links, peer, reason);
}

static void host_send(void *node, const PublicKey *peer, FrameType type, Bytes body)
{
    links_send(((Node *)node)->links, peer, type, 0, body);
}

static GBytes *host_read_set(void *node, const Hash *set)
{
    return store_read_set(((Node *)node)->store, set);
}

static void host_stage(void *node, const Hash *set, GBytes *source)
{
    library_stage(((Node *)node)->library, set, source);
}

static void host_activate(void *node, const Hash *set)
{
    library_activate(((Node *)node)->library, set);
}

static void host_discard(void *node, const Hash *set)
{
    library_discard(((Node *)node)->library, set);
}

const ClusterHost daemon_host = {
    .now = host_now,
    .random = host_random,
    .sign = host_sign,
    .verify = signature_verify,
    .save = host_save,
    .save_soon = host_save_soon,
    .audit = host_audit,
    .dial = host_dial,
    .hang_up = host_hang_up,
    .send = host_send,
    .read_set = host_read_set,
    .stage = host_stage,
    .activate = host_activate,
    .discard = host_discard,
};
