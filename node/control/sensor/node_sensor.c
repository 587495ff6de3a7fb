#include "node/control/sensor/node_sensor.h"

#include <signal.h>
#include <unistd.h>

#include "net/log.h"
#include "node/command/server.h"
#include "node/config/summary.h"
#include "node/control/sensor/member_ports.h"

struct NodeSensor {
    char *name;
    bool has_own_rules;
    MemberPorts *ports;
    Sensor *sensor;
    CommandTarget target;
    Signals *signals;
    CommandServer *commands; /* or NULL */
    GThread *thread;         /* NULL until it starts */
};

NodeSensor *node_sensor_new(Node *node, const SensorSetup *setup, GError **error)
{
    const Member *me = cluster_me(node->cluster);
    g_autofree char *name = g_strdup(member_is_current(me) ? member_name(me) : node->self.name);
    SensorSetup own = *setup;
    own.name = name;
    own.dispatcher = node->dispatcher;
    own.ranking = web_ranking(node->web);
    own.recent = node->recent;
    MemberPorts *ports = member_ports_new(node);
    own.own_links = member_ports_links(ports);
    Sensor *sensor = sensor_new(&own, error);
    if (!sensor) {
        member_ports_free(ports);
        return NULL;
    }
    NodeSensor *node_sensor = g_new(NodeSensor, 1);
    *node_sensor =
        (NodeSensor){ g_steal_pointer(&name), setup->has_own_rules, ports, sensor, { node->config, sensor } };
    Reactions reactions = target_reactions(&node_sensor->target);
    reactions.stop = NULL; /* the node's loop sees to that */
    node_sensor->signals = signals_attend(reactions);
    node_sensor->commands = command_server_for_sensor(node->config, sensor);
    return node_sensor;
}

/* A node whose sensor cannot run must not look healthy. */
static void *inspect(void *sensor)
{
    g_autoptr(GError) error = NULL;
    ScanResult result;
    if (!sensor_run(sensor, &result, &error)) {
        log_error("%s", error->message);
        kill(getpid(), SIGTERM);
    }
    summary_log_scan(&result, false);
    return NULL;
}

void node_sensor_step(NodeSensor *node_sensor, bool awaits_rules)
{
    if (node_sensor)
        member_ports_step(node_sensor->ports);
    if (!node_sensor || node_sensor->thread)
        return;
    if (node_sensor->has_own_rules || !awaits_rules)
        node_sensor->thread = g_thread_new("worker", inspect, node_sensor->sensor);
}

void node_sensor_follow(NodeSensor *node_sensor, Binding *active)
{
    if (node_sensor && !node_sensor->has_own_rules)
        sensor_use(node_sensor->sensor, active);
}

void node_sensor_count(const NodeSensor *node_sensor, Counters *counters)
{
    if (!node_sensor)
        return;
    SensorStatus status = sensor_status(node_sensor->sensor);
    counters_add(counters, &status.counters);
}

bool node_sensor_has_own_rules(const NodeSensor *node_sensor)
{
    return node_sensor && node_sensor->has_own_rules;
}

Sensor *node_sensor_get(const NodeSensor *node_sensor)
{
    return node_sensor ? node_sensor->sensor : NULL;
}

void node_sensor_free(NodeSensor *node_sensor)
{
    if (!node_sensor)
        return;
    g_clear_pointer(&node_sensor->commands, command_server_free);
    sensor_stop(node_sensor->sensor);
    if (node_sensor->thread)
        g_thread_join(node_sensor->thread);
    signals_leave(node_sensor->signals);
    sensor_free(node_sensor->sensor);
    member_ports_free(node_sensor->ports);
    g_free(node_sensor->name);
    g_free(node_sensor);
}
