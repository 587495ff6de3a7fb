/* The node's life, and the host that the cluster's state machine acts through. */
#include "node/daemon/daemon.h"

#include <signal.h>
#include <unistd.h>

#include "net/socket.h"
#include "node/cluster/fleet/fleet.h"
#include "node/control/members/enrolment.h"
#include "node/control/mesh.h"
#include "node/control/requests.h"
#include "node/control/rules/library.h"
#include "node/control/scans/jobs.h"
#include "node/control/sensor/node_sensor.h"
#include "node/control/work_links.h"
#include "node/daemon/monitor.h"
#include "node/etcd/client.h"

/* After SIGTERM: how long work may go on, and how long cancelled work may then take to notice. */
enum { DRAIN_MS = 10000, CANCEL_MS = 5000 };
enum { SIGN_OFF_MS = 1000, SHORTEST_LEASE_S = 3, LONGEST_LEASE_S = 3600 };

void node_wake(Node *node)
{
    timer_start(node->step, 0);
}

void node_audit(Node *node, const char *sentence)
{
    g_autoptr(GError) error = NULL;
    log_notice("%s", sentence);
    if (!store_audit(node->store, sentence, &error))
        log_warning("%s", error->message);
}

/* The host */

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
    mesh_dial(((Node *)node)->mesh, peer, address, PURPOSE_CONTROL);
}

static void host_hang_up(void *node, const PublicKey *peer, const char *reason)
{
    mesh_hang_up(((Node *)node)->mesh, peer, reason);
}

static void host_send(void *node, const PublicKey *peer, FrameType type, Bytes body)
{
    mesh_send(((Node *)node)->mesh, peer, type, 0, body);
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

static const ClusterHost host = {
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

/* Keys */

static const char *const *send_to(const ClusterSettings *settings)
{
    return settings->send_to->len > 0 ? (const char *const *)settings->send_to->pdata : NULL;
}

static void start_cluster(Node *node, State *state)
{
    cluster_free(node->cluster);
    node->self.key = *identity_key(node->identity);
    node->cluster = cluster_new(&node->self, state, &host, node);
    const ClusterSettings *settings = &node->config->cluster;
    FleetSettings fleet = { settings->etcd.prefix, settings->etcd.lease_s, settings->max_workers,
                            send_to(settings) };
    if (node->etcd)
        fleet_start(node->cluster, node->etcd, &fleet);
}

const PublicKey *node_next_key(Node *node, GError **error)
{
    if (!node->next_identity)
        node->next_identity = store_make_next_identity(node->store, error);
    return node->next_identity ? identity_key(node->next_identity) : NULL;
}

static bool switch_key(Node *node, GError **error)
{
    if (!cluster_flush(node->cluster, error) || !store_switch_identity(node->store, error))
        return false;
    identity_free(node->identity);
    node->identity = g_steal_pointer(&node->next_identity);
    mesh_close_all(node->mesh, "the node has a new key");
    work_links_forget(node->work_links);
    start_cluster(node, state_copy(cluster_state(node->cluster)));
    return true;
}

bool node_shed_former_key(Node *node, GError **error)
{
    const Member *me = cluster_me(node->cluster);
    return !me || member_is_current(me) || (node_next_key(node, error) && switch_key(node, error));
}

/* An admin that has granted it to itself first sees that into the store, for the old key has signed it. */
static void take_up_granted_key(Node *node)
{
    if (node->next_identity && cluster_arrears(node->cluster).unstored == 0 &&
        ledger_member(cluster_ledger(node->cluster), identity_key(node->next_identity)))
        switch_key(node, NULL);
}

/* Running */

static void sign_off(Node *node)
{
    node->idle_since_ms = node->idle_since_ms ? node->idle_since_ms : steady_ms();
    if (!node->etcd || fleet_sign_off(node->cluster) || steady_ms() - node->idle_since_ms >= SIGN_OFF_MS)
        event_base_loopexit(node->loop, NULL);
}

static void wind_down(Node *node)
{
    int64_t waited_ms = steady_ms() - node->stopping_since_ms;
    bool is_serving = work_links_vitals(node->work_links)->batches_queued > 0;
    if (jobs_count(node->jobs) == 0 && (!is_serving || waited_ms >= DRAIN_MS)) {
        sign_off(node);
    } else if (waited_ms >= DRAIN_MS + CANCEL_MS) {
        log_error("stopped, with a scan still waiting on its pipe or file system");
        _exit(ERROR_FAILED);
    } else if (waited_ms >= DRAIN_MS) {
        jobs_cancel_all(node->jobs);
    }
}

static void on_step(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Node *node = data;
    timer_start(node->step, CLUSTER_TICK_MS);
    take_up_granted_key(node);
    library_step(node->library);
    cluster_tick(node->cluster);
    mesh_step(node->mesh);
    enrolment_step(node->enrolment);
    node_sensor_step(node->node_sensor);
    work_links_step(node->work_links);
    requests_step(node->requests);
    library_tidy(node->library);
    if (node->stopping_since_ms)
        wind_down(node);
}

static void on_signal(G_GNUC_UNUSED evutil_socket_t number, G_GNUC_UNUSED short what, void *data)
{
    Node *node = data;
    if (node->stopping_since_ms) {
        node->stopping_since_ms = MIN(node->stopping_since_ms, steady_ms() - DRAIN_MS);
    } else {
        node->stopping_since_ms = steady_ms();
        if (jobs_count(node->jobs) > 0)
            log_notice("stopping: scans have %d s to finish; signal again to cancel them", DRAIN_MS / 1000);
    }
    node_wake(node);
}

static void on_hangup(G_GNUC_UNUSED evutil_socket_t number, G_GNUC_UNUSED short what, void *service)
{
    service_reopen_logs(service);
}

static void announce(const Node *node)
{
    const Member *me = cluster_me(node->cluster);
    const char *name = member_is_current(me) ? member_name(me) : node->self.name;
    if (node->self.address[0])
        log_notice("%s is running, and can be reached at %s", name, node->self.address);
    else
        log_notice("%s is running, with no open port", name);

    g_autoptr(GError) error = NULL;
    if (!cluster_may(node->cluster, 0, &error) && (me || !node->config->cluster.token_file))
        log_notice("%s", error->message);
    if (!node->self.name_is_default && !g_str_equal(name, node->self.name))
        log_notice("a member keeps the name that it joined with, so %s is not used", node->self.name);
    if (!hash_is_set(&cluster_state(node->cluster)->active))
        log_notice("no rules yet: they arrive with `picketctl rules push`");
}

static void run(Node *node, Service *service)
{
    struct event *signals[] = {
        evsignal_new(node->loop, SIGTERM, on_signal, node),
        evsignal_new(node->loop, SIGINT, on_signal, node),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        event_add(signals[i], NULL);
    web_watch(node->web, node->loop, monitor_read, node);
    struct event *hangup = evsignal_new(node->loop, SIGHUP, on_hangup, service);
    if (!node->node_sensor) /* or else its sensor sees to it */
        event_add(hangup, NULL);
    announce(node);
    service_ready(service);
    node_wake(node);
    event_base_dispatch(node->loop);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        event_free(signals[i]);
    event_free(hangup);
    log_notice("stopped");
}

/* Starting and stopping */

static bool choose_name(Self *self, const char *configured, GError **error)
{
    const char *host_name = name_is_valid(g_get_host_name(), NULL) ? g_get_host_name() : "node";
    self->name_is_default = !configured;
    g_strlcpy(self->name, configured ? configured : host_name, sizeof self->name);
    return !configured || name_is_valid(configured, error);
}

static const char *find_misuse(const ClusterSettings *settings)
{
    if (settings->advertise && !settings->listen)
        return "--advertise needs --listen";
    if (settings->zone && !name_is_valid(settings->zone, NULL))
        return "cluster.zone takes up to 63 letters, digits, '-', '_' and '.'";
    if (settings->etcd.lease_s < SHORTEST_LEASE_S || settings->etcd.lease_s > LONGEST_LEASE_S)
        return "cluster.etcd.lease takes from 3 to 3600 seconds";
    return settings->max_workers == 0 ? "cluster.max-workers takes 1 or more" : NULL;
}

static bool settings_are_sound(const ClusterSettings *settings, GError **error)
{
    const char *misuse = find_misuse(settings);
    if (misuse) {
        g_set_error_literal(error, PICKET_ERROR, ERROR_USAGE, misuse);
        return false;
    }
    return (!settings->listen || address_is_well_formed(settings->listen, error)) &&
           (!settings->advertise || address_is_well_formed(settings->advertise, error));
}

static bool listen_for_peers(Node *node, GError **error)
{
    const ClusterSettings *settings = &node->config->cluster;
    if (!settings->listen)
        return true;
    int fd = socket_listen(settings->listen, error);
    if (fd < 0)
        return false;
    g_autofree char *reachable = socket_reachable_address(fd, settings->listen);
    g_strlcpy(node->self.address, settings->advertise ? settings->advertise : reachable,
              sizeof node->self.address);
    mesh_listen(node->mesh, fd);
    return true;
}

static bool start_matching(Node *node, GError **error)
{
    const Config *config = node->config;
    node->dispatcher = dispatcher_new(config->engine, error);
    if (!node->dispatcher)
        return false;
    dispatcher_start_gpus(node->dispatcher);
    PeersSettings settings = {
        .send_to = send_to(&config->cluster),
        .threads = config->scan.threads,
        .matcher = config->matcher,
        .sends_shards = config->scan.shards != SHARDS_NONE,
        .shard_memcap = config->cluster.shard_memcap,
    };
    node->peers = peers_new(node->dispatcher, &settings);
    return true;
}

static bool prepare_for_fleet(Node *node, GError **error)
{
    const ClusterSettings *settings = &node->config->cluster;
    g_strlcpy(node->self.zone, settings->zone ? settings->zone : "", sizeof node->self.zone);
    node->enrolment = enrolment_new(node, error);
    if (!node->enrolment || settings->etcd.urls->len == 0)
        return node->enrolment != NULL;
    node->etcd = etcd_client_new(&settings->etcd, node->background, node->step, error);
    return node->etcd != NULL;
}

static bool open_store(Node *node, const char *folder, GError **error)
{
    node->store = store_open(folder, error);
    node->identity = node->store ? store_load_identity(node->store, error) : NULL;
    if (node->identity)
        node->next_identity = store_load_next_identity(node->store);
    return node->identity != NULL;
}

/* The control socket comes last, so that a script can take it as the sign that the node is up. */
static bool start(Node *node, const char *folder, const SensorSetup *sensor, GError **error)
{
    const ClusterSettings *settings = &node->config->cluster;
    if (!choose_name(&node->self, settings->name, error) || !settings_are_sound(settings, error) ||
        !prepare_for_fleet(node, error) || !open_store(node, folder, error))
        return false;
    g_autoptr(State) state = store_load_state(node->store, error);
    if (!state || !start_matching(node, error) || !listen_for_peers(node, error) ||
        !web_open(&node->config->monitoring, &node->web, error))
        return false;
    start_cluster(node, g_steal_pointer(&state));
    node->node_sensor = sensor ? node_sensor_new(node, sensor, error) : NULL;
    library_set_layer(node->library,
                      node_sensor_has_own_rules(node->node_sensor) ? NULL : layer_read(node->config));
    return (node->node_sensor || !sensor) && requests_listen(node->requests, folder, error);
}

/* Tasks finish first, because their last steps use all the other parts. */
static void node_clear(Node *node)
{
    g_clear_pointer(&node->node_sensor, node_sensor_free);
    mesh_stop(node->mesh);
    background_free(node->background);
    g_autoptr(GError) error = NULL;
    if (node->cluster && !cluster_flush(node->cluster, &error))
        log_warning("%s", error->message);
    requests_free(node->requests);
    mesh_free(node->mesh);
    work_links_free(node->work_links);
    jobs_free(node->jobs);
    recent_free(node->recent);
    g_clear_pointer(&node->web, web_free);
    g_clear_pointer(&node->peers, peers_free);
    library_free(node->library);
    g_clear_pointer(&node->dispatcher, dispatcher_leave);
    cluster_free(node->cluster);
    g_clear_pointer(&node->etcd, etcd_client_free);
    g_clear_pointer(&node->enrolment, enrolment_free);
    identity_free(node->identity);
    identity_free(node->next_identity);
    store_close(node->store);
    event_free(node->step);
    event_base_free(node->loop);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Node, node_clear)

bool daemon_run(const char *state_folder, const Config *config, Service *service, const SensorSetup *sensor,
                GError **error)
{
    g_auto(Node) node = {
        .config = config, .state_folder = state_folder, .loop = loop_new(), .started_ms = steady_ms()
    };
    node.step = evtimer_new(node.loop, on_step, &node);
    node.background = background_new(node.loop);
    node.throttle.bytes_per_second = config->cluster.max_send_rate;
    node.recent = recent_new(config->cluster.recent_alerts);
    node.mesh = mesh_new(&node);
    node.requests = requests_new(&node);
    node.library = library_new(&node);
    node.jobs = jobs_new();
    node.work_links = work_links_new(&node);
    if (!start(&node, state_folder, sensor, error))
        return false;
    run(&node, service);
    return true;
}
