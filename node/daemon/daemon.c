#include "node/daemon/daemon.h"

#include <signal.h>
#include <unistd.h>

#include "net/socket.h"
#include "node/base/heap.h"
#include "node/cluster/fleet/fleet.h"
#include "node/control/control_socket.h"
#include "node/control/links.h"
#include "node/control/members/enrolment.h"
#include "node/control/requests.h"
#include "node/control/rules/library.h"
#include "node/control/scans/jobs.h"
#include "node/control/sensor/node_sensor.h"
#include "node/control/work_links.h"
#include "node/daemon/host.h"
#include "node/daemon/monitor.h"
#include "node/daemon/vitals.h"
#include "node/etcd/client.h"

/* After SIGTERM: how long work may go on, and how long cancelled work may then take to notice. */
enum { DRAIN_MS = 10000, CANCEL_MS = 5000 };
enum { SIGN_OFF_MS = 1000, SHORTEST_LEASE_S = 3, LONGEST_LEASE_S = 3600 };

#define AS_REQUEST(id, name, arguments, fewest, ...) { name, serve_##id, fewest },
static const RequestKind local_requests[] = { COMMANDS(AS_REQUEST){ NULL } };

static const RequestKind remote_requests[] = {
    { "status", serve_status },
    { "drain", serve_drain, .right = RIGHT_GOVERN, .is_change = true },
    { "resume", serve_resume, .right = RIGHT_GOVERN, .is_change = true },
    { "errand", serve_errand, .right = RIGHT_GOVERN },
    { "recent-alerts", serve_recent_alerts, .right = RIGHT_GOVERN },
    { "replace-key", serve_replace_key },
    { NULL },
};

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
    bool is_serving = node->vitals.batches_queued > 0;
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
    node_take_up_granted_key(node);
    library_step(node->library);
    cluster_tick(node->cluster);
    links_step(node->links);
    enrolment_step(node->enrolment);
    node_sensor_step(node->node_sensor, !library_active(node->library) && cluster_is_loading(node->cluster));
    vitals_update(node);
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

typedef struct event Catcher;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catcher, event_free)

static Catcher *catch_signal(const Node *node, int number, event_callback_fn react, void *subject)
{
    Catcher *catcher = evsignal_new(node->loop, number, react, subject);
    event_add(catcher, NULL);
    return catcher;
}

/* A script takes the control socket as the sign that the node is up, and may signal it at once. */
static bool run(Node *node, Service *service, GError **error)
{
    g_autoptr(Catcher) terminate G_GNUC_UNUSED = catch_signal(node, SIGTERM, on_signal, node);
    g_autoptr(Catcher) interrupt G_GNUC_UNUSED = catch_signal(node, SIGINT, on_signal, node);
    g_autoptr(Catcher) hangup G_GNUC_UNUSED = /* a sensor sees to this one itself */
        node->node_sensor ? NULL : catch_signal(node, SIGHUP, on_hangup, service);
    node->control_socket = control_socket_open(node, error);
    if (!node->control_socket)
        return false;
    web_watch(node->web, node->loop, monitor_read, node);
    announce(node);
    service_ready(service);
    node_wake(node);
    if (event_base_dispatch(node->loop) < 0)
        return FAIL(error, "cannot wait for events any longer");
    log_notice("stopped");
    return true;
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
    links_listen(node->links, fd);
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
        .send_to = node_send_to(node),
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
    node_start_cluster(node, g_steal_pointer(&state));
    node->node_sensor = sensor ? node_sensor_new(node, sensor, error) : NULL;
    library_set_layer(node->library,
                      node_sensor_has_own_rules(node->node_sensor) ? NULL : layer_read(node->config));
    return node->node_sensor || !sensor;
}

/* Tasks finish first, because their last steps use all the other parts. */
static void node_clear(Node *node)
{
    g_clear_pointer(&node->node_sensor, node_sensor_free);
    links_stop(node->links);
    background_free(node->background);
    g_autoptr(GError) error = NULL;
    if (node->cluster && !cluster_flush(node->cluster, &error))
        log_warning("%s", error->message);
    requests_free(node->requests);
    g_clear_pointer(&node->control_socket, control_socket_close);
    links_free(node->links);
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
    heap_keep_little();
    g_auto(Node) node = { .config = config,
                          .state_folder = state_folder,
                          .host = &daemon_host,
                          .loop = loop_new(),
                          .started_ms = steady_ms() };
    node.step = evtimer_new(node.loop, on_step, &node);
    node.background = background_new(node.loop);
    node.throttle.bytes_per_second = config->cluster.max_send_rate;
    node.recent = recent_new(config->cluster.recent_alerts);
    node.links = links_new(&node);
    node.requests = requests_new(&node, local_requests, remote_requests);
    node.library = library_new(&node);
    node.jobs = jobs_new();
    node.work_links = work_links_new(&node);
    return start(&node, state_folder, sensor, error) && run(&node, service, error);
}
