#include "node/control/sensor/lookout.h"

#include <signal.h>
#include <unistd.h>

#include "net/log.h"
#include "node/command/server.h"
#include "node/config/summary.h"
#include "node/control/rules/library.h"
#include "node/control/sensor/member_ports.h"

struct Lookout {
    Node *node;
    char *name;
    bool has_own_rules;
    MemberPorts *ports;
    Sensor *sensor;
    CommandTarget target;
    Signals *signals;
    CommandServer *commands; /* or NULL */
    GThread *thread;         /* NULL until it starts */
};

Lookout *lookout_new(Node *node, const SensorSetup *setup, GError **error)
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
    Lookout *lookout = g_new(Lookout, 1);
    *lookout = (Lookout){ node,   g_steal_pointer(&name),  setup->has_own_rules, ports,
                          sensor, { node->config, sensor } };
    Reactions reactions = target_reactions(&lookout->target);
    reactions.stop = NULL; /* the node's loop sees to that */
    lookout->signals = signals_attend(reactions);
    lookout->commands = command_server_for_sensor(node->config, sensor);
    return lookout;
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

void lookout_step(Lookout *lookout)
{
    if (lookout)
        member_ports_step(lookout->ports);
    if (!lookout || lookout->thread)
        return;
    const Node *node = lookout->node;
    if (lookout->has_own_rules || library_active(node->library) || !cluster_is_loading(node->cluster))
        lookout->thread = g_thread_new("worker", inspect, lookout->sensor);
}

void lookout_follow(Lookout *lookout, Binding *active)
{
    if (lookout && !lookout->has_own_rules)
        sensor_use(lookout->sensor, active);
}

void lookout_count(const Lookout *lookout, Counters *counters)
{
    if (!lookout)
        return;
    SensorStatus status = sensor_status(lookout->sensor);
    counters_add(counters, &status.counters);
}

bool lookout_has_own_rules(const Lookout *lookout)
{
    return lookout && lookout->has_own_rules;
}

Sensor *lookout_sensor(const Lookout *lookout)
{
    return lookout ? lookout->sensor : NULL;
}

void lookout_free(Lookout *lookout)
{
    if (!lookout)
        return;
    g_clear_pointer(&lookout->commands, command_server_free);
    sensor_stop(lookout->sensor);
    if (lookout->thread)
        g_thread_join(lookout->thread);
    signals_leave(lookout->signals);
    sensor_free(lookout->sensor);
    member_ports_free(lookout->ports);
    g_free(lookout->name);
    g_free(lookout);
}
