#include "node/control/etcd_gate.h"

#include "node/control/requests.h"

enum {
    CATCH_UP_MS = 5000,
    ELECTION_MS = 3000, /* a failure that is younger may be only a change of leader */
    ONE_TRY_MS = 1000,
    CONFIRM_MS = 15000,
    CONFIRM_TO_MEMBER_MS = 5000, /* which waits 8 s for an answer */
};

static bool is_one_of(const Request *request, const char *const *commands)
{
    return g_strv_contains(commands, json_string_value(json_object_get(request->body, "command")));
}

/* These go on at full speed while etcd is away, and cost it nothing however often a probe runs them. */
static bool needs_no_store(const Request *request)
{
    static const char *const commands[] = { "scan",        "jobs",         "cancel", "revoke",
                                            "rules check", "rules reload", NULL };
    bool follows_alerts = json_object_size(json_object_get(request->body, "cursors")) > 0;
    return (is_one_of(request, commands) && !request_option(request, "on")) || follows_alerts ||
           (is_one_of(request, (const char *[]){ "status", NULL }) && !request_argument(request, 0));
}

/* What every node of a fleet may be asked at once must not have each of them read every beacon. */
static bool concerns_others(const Request *request)
{
    bool is_about_itself = is_one_of(request, (const char *[]){ "drain", "resume", "leave", NULL }) &&
                           !request_argument(request, 0);
    return !is_about_itself && cluster_may(request->node->cluster, 0, NULL);
}

static bool is_worth_waiting(const Request *request, Arrears arrears)
{
    int64_t waited_ms = steady_ms() - request->received_ms;
    bool was_tried = arrears.failures != request->gate.failures || waited_ms >= ONE_TRY_MS;
    if (arrears.failure && arrears.failing_ms >= ELECTION_MS && was_tried)
        return false;
    return (arrears.is_behind || arrears.failure) && waited_ms < CATCH_UP_MS && !request->is_interrupted;
}

bool etcd_gate_pass(Request *request, GError **error)
{
    request->gate.is_inside = true;
    request->gate.unstored = cluster_arrears(request->node->cluster).unstored;
    node_wake(request->node);
    return request->gate.serve(request, error);
}

/* If etcd is away the command is served all the same, and the cluster refuses whatever would be a change. */
static bool await_catch_up(Request *request, GError **error)
{
    if (is_worth_waiting(request, cluster_arrears(request->node->cluster)))
        return request_wait(request, await_catch_up);
    request->received_ms = steady_ms();
    return etcd_gate_pass(request, error);
}

bool etcd_gate_enter(Request *request, GError **error)
{
    Cluster *cluster = request->node->cluster;
    if (!cluster_arrears(cluster).has_store || needs_no_store(request))
        return request->gate.serve(request, error);
    request->gate.failures = cluster_arrears(cluster).failures;
    cluster_catch_up(cluster, concerns_others(request));
    return request_wait(request, await_catch_up);
}

static bool do_nothing(G_GNUC_UNUSED Request *request, G_GNUC_UNUSED GError **error)
{
    return true;
}

bool etcd_gate_leave(Request *request, GError **error)
{
    EtcdGate *gate = &request->gate;
    Arrears arrears = cluster_arrears(request->node->cluster);
    /* Once it waits, the count may fall for what was owed before it. */
    if (!gate->is_inside || arrears.unstored <= (gate->done_ms ? 0 : gate->unstored)) {
        if (gate->is_inside && arrears.failure)
            request_note(request, "Note: etcd is away, so this may be out of date (%s)", arrears.failure);
        return true;
    }
    gate->done_ms = gate->done_ms ? gate->done_ms : steady_ms();
    int64_t patience_ms = request->is_remote ? CONFIRM_TO_MEMBER_MS : CONFIRM_MS;
    if (steady_ms() - gate->done_ms < patience_ms && !request->is_interrupted)
        return request_wait(request, do_nothing);
    g_set_error(error, PICKET_ERROR, ERROR_PARTIAL,
                "the change is in force on %s, which stores it in etcd as soon as it can (%s)",
                request->is_remote ? member_name(cluster_me(request->node->cluster)) : "this node",
                arrears.failure ? arrears.failure : "etcd has not confirmed it");
    return false;
}
