/* The commands that show the members and one node. */
#include "node/daemon/status.h"

#include "node/control/json_digest.h"
#include "node/control/links.h"
#include "node/control/members/enrolment.h"
#include "node/control/requests.h"
#include "node/control/rules/library.h"
#include "node/control/rules/rules.h"
#include "node/control/scans/jobs.h"
#include "node/control/sensor/node_sensor.h"
#include "node/daemon/vitals.h"

static void put_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)MIN(count, INT64_MAX)));
}

static const char *unless_empty(const char *text)
{
    return text[0] ? text : NULL;
}

/* `member` is NULL for this node while it is in no cluster. */
static json_t *describe_member(const Node *node, const Member *member)
{
    const PublicKey *key = member ? &member->key : &node->self.key;
    const Heartbeat *heard = cluster_sighting(node->cluster, key).heard;
    const char *address = key_equal(key, &node->self.key) ? node->self.address : member_address(member);
    json_t *row = json_pack(
        "{ss ss? ss? ss ss? so ss? so}", "name", member ? member_name(member) : node->self.name, "address",
        unless_empty(address), "role", member && member->grant ? role_name(member->grant->says.role) : NULL,
        "state", member_state(node->cluster, member), "engine", unless_empty(heard->vitals.engine), "rules",
        json_hash(&heard->active), "version", unless_empty(heard->version), "key", json_key(key));
    json_object_set_new(row, "zone", member_zone(member)[0] ? json_string(member_zone(member)) : json_null());
    json_object_set_new(row, "layer", json_hash(&heard->use.layer));
    put_count(row, "version_mismatches", heard->mismatches);
    put_count(row, "jobs", heard->vitals.jobs);
    put_count(row, "bytes_scanned", heard->vitals.bytes_scanned);
    put_count(row, "alerts", heard->vitals.alerts);
    put_count(row, "batches_served", heard->vitals.batches_served);
    put_count(row, "bytes_served", heard->vitals.bytes_served);
    put_count(row, "batches_queued", heard->vitals.batches_queued);
    return row;
}

/* By name: the current members, and those that left under a name that nobody has taken since. */
static GPtrArray *listed_members(const Cluster *cluster)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    GPtrArray *listed = g_ptr_array_new();
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < members->len; i++) {
        if (member_is_current(members->pdata[i])) {
            g_ptr_array_add(listed, members->pdata[i]);
            g_hash_table_add(names, (char *)member_name(members->pdata[i]));
        }
    }
    for (guint i = members->len; i-- > 0;) {
        Member *member = members->pdata[i];
        if (g_hash_table_add(names, (char *)member_name(member)) && !member->removal &&
            !member_is_recovery_key(member))
            g_ptr_array_add(listed, member);
    }
    g_ptr_array_sort(listed, compare_member_names);
    return listed;
}

static void note_if_outside(Request *request)
{
    g_autoptr(GError) error = NULL;
    if (!cluster_may(request->node->cluster, 0, &error))
        request_note(request, "Note: %s", error->message);
}

json_t *status_of_members(Node *node)
{
    const Member *me = cluster_me(node->cluster);
    vitals_update(node);
    if (!member_is_current(me))
        return json_pack("[o]", describe_member(node, me));
    json_t *rows = json_array();
    g_autoptr(GPtrArray) listed = listed_members(node->cluster);
    for (guint i = 0; i < listed->len; i++)
        json_array_append_new(rows, describe_member(node, listed->pdata[i]));
    return rows;
}

static void note_mismatches(Request *request)
{
    for (size_t i = 0; i < json_array_size(request->result); i++) {
        const json_t *row = json_array_get(request->result, i);
        const char *name = json_string_value(json_object_get(row, "name"));
        if (json_integer_value(json_object_get(row, "version_mismatches")) > 0)
            request_note(request,
                         "Note: %s has lost offload to a version mismatch: see `picketctl status %s`.", name,
                         name);
    }
}

bool serve_members(Request *request, G_GNUC_UNUSED GError **error)
{
    note_if_outside(request);
    request->result = status_of_members(request->node);
    note_mismatches(request);
    return true;
}

bool serve_top(Request *request, GError **error)
{
    return serve_members(request, error);
}

static json_t *describe_link(const Cluster *cluster, const Member *member, const GArray *work)
{
    PeerStatus peer = { 0 };
    for (guint i = 0; i < work->len; i++)
        if (g_str_equal(g_array_index(work, PeerStatus, i).name, member_name(member)))
            peer = g_array_index(work, PeerStatus, i);
    Sighting seen = cluster_sighting(cluster, &member->key);
    json_t *link =
        json_pack("{ss ss sb sf}", "name", member_name(member), "state", member_state(cluster, member),
                  "connected", seen.is_linked, "latency_ms", peer.latency_ms);
    put_count(link, "work_links", peer.links);
    put_count(link, "credits", peer.credits);
    put_count(link, "in_flight", peer.in_flight);
    put_count(link, "batches_sent", peer.batches_sent);
    put_count(link, "bytes_sent", peer.bytes_sent);
    put_count(link, "batches_served", peer.batches_served);
    json_object_set_new(link, "version_mismatch", json_boolean(peer.is_incompatible));
    json_object_set_new(link, "takes_shards", json_boolean(peer.takes_shards));
    put_count(link, "workers", peer.workers);
    put_count(link, "workers_served", peer.workers_served);
    put_count(link, "shard_bytes_sent", peer.shard_bytes_sent);
    put_count(link, "shard_bytes_served", peer.shard_bytes_served);
    json_object_set_new(link, "last_error", seen.last_error[0] ? json_text(seen.last_error) : json_null());
    json_object_set_new(link, "last_work_error", peer.error[0] ? json_text(peer.error) : json_null());
    return link;
}

/* On a mesh that is every other member, from the moment that it is known. */
static bool is_in_touch(const Cluster *cluster, const Member *member)
{
    return member != cluster_me(cluster) &&
           (!cluster_arrears(cluster).has_store || cluster_sighting(cluster, &member->key).is_contact);
}

static json_t *describe_etcd(const Cluster *cluster)
{
    Arrears arrears = cluster_arrears(cluster);
    if (!arrears.has_store)
        return json_null();
    return json_pack("{sb sI so}", "connected", !arrears.failure, "unstored", (json_int_t)arrears.unstored,
                     "error", arrears.failure ? json_text(arrears.failure) : json_null());
}

static void put_links(json_t *status, const Node *node)
{
    PeersStatus work = peers_status(node->peers);
    json_t *links = json_array(), *refused = json_object();
    g_autoptr(GPtrArray) listed = listed_members(node->cluster);
    const Member *me = cluster_me(node->cluster);
    for (guint i = 0; i < listed->len && member_is_current(me); i++)
        if (member_is_current(listed->pdata[i]) && is_in_touch(node->cluster, listed->pdata[i]))
            json_array_append_new(links, describe_link(node->cluster, listed->pdata[i], work.peers));
    for (Refusal refusal = 0; refusal < REFUSAL_COUNT; refusal++)
        put_count(refused, refusal_name(refusal), cluster_refusals(node->cluster, refusal));
    put_count(refused, "bad_work", work.refused);
    g_array_unref(work.peers);

    const char *last_refusal = links_last_refusal(node->links);
    json_object_set_new(status, "links", links);
    json_object_set_new(status, "etcd", describe_etcd(node->cluster));
    json_object_set_new(status, "refused", refused);
    json_object_set_new(status, "last_refusal", last_refusal[0] ? json_text(last_refusal) : json_null());
}

static void put_matching(json_t *status, const Node *node)
{
    DispatcherStatus matching = dispatcher_status(node->dispatcher);
    json_t *batches = json_object(), *blind = json_object();
    put_count(batches, "cpu", matching.batches.cpu);
    put_count(batches, "gpu", matching.batches.gpu);
    put_count(batches, "peers", matching.batches.peers);
    put_count(batches, "retried", matching.batches.retried);
    Counters counters = jobs_counters(node->jobs);
    node_sensor_count(node->node_sensor, &counters);
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (counters.of[counter] && counter_info(counter)->kind == COUNTER_BLIND)
            put_count(blind, counter_info(counter)->name, counters.of[counter]);

    json_object_set_new(status, "gpu", matching.gpus ? json_text(matching.gpu_name) : json_null());
    put_count(status, "gpus", matching.gpus);
    put_count(status, "gpu_errors", matching.gpu_errors);
    put_count(status, "threads", node->config->scan.threads);
    put_count(status, "batches_in_flight", matching.in_flight);
    put_count(status, "bytes_per_second", node->throughput.per_second);
    json_object_set_new(status, "batches", batches);
    json_object_set_new(status, "not_inspected", blind);
}

static void warn_about_send_to(const Node *node, json_t *list)
{
    const GPtrArray *names = node->config->cluster.send_to;
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        const Member *member = cluster_find(node->cluster, name, NULL);
        if (name[0] && !(member_has(member, RIGHT_SERVE) && g_str_equal(member_name(member), name))) {
            g_autofree char *warning =
                g_strdup_printf("cluster.send-to names %s, but no worker or admin is called so", name);
            json_array_append_new(list, json_text(warning));
        }
    }
}

static void warn_about_mismatches(const Node *node, GPtrArray *warnings)
{
    g_autoptr(GArray) peers = peers_status(node->peers).peers;
    for (guint i = 0; i < peers->len; i++)
        if (g_array_index(peers, PeerStatus, i).is_incompatible)
            g_ptr_array_add(
                warnings,
                g_strdup_printf("offload to %s is lost to a version mismatch: run one release on both nodes",
                                g_array_index(peers, PeerStatus, i).name));
}

static json_t *describe_warnings(const Node *node)
{
    json_t *list = json_array();
    g_autoptr(GError) error = NULL;
    if (!cluster_may(node->cluster, 0, &error))
        json_array_append_new(list, json_text(error->message));
    if (enrolment_failure(node->enrolment))
        json_array_append_new(list, json_text(enrolment_failure(node->enrolment)));
    g_autoptr(GPtrArray) warnings = cluster_warnings(node->cluster);
    library_warn(node->library, warnings);
    warn_about_decrees(node->cluster, warnings);
    warn_about_mismatches(node, warnings);
    for (guint i = 0; i < warnings->len; i++)
        json_array_append_new(list, json_text(warnings->pdata[i]));
    warn_about_send_to(node, list);
    if (!library_active(node->library) && !cluster_is_loading(node->cluster))
        json_array_append_new(list, json_string("no rules yet: they arrive with `picketctl rules push`"));
    return list;
}

json_t *status_of_self(Node *node)
{
    const Member *me = cluster_me(node->cluster);
    const CompiledSet *active = library_active(node->library);
    vitals_update(node);
    json_t *status = describe_member(node, me);
    json_object_set_new(status, "cluster",
                        member_is_current(me) ? json_hash(&cluster_ledger(node->cluster)->cluster)
                                              : json_null());
    put_count(status, "uptime_seconds", (steady_ms() - node->started_ms) / 1000);
    put_count(status, "rules_loaded", active ? active->binding->ruleset->count : 0);
    put_count(status, "rules_skipped",
              active ? active->binding->ruleset->invalid + active->binding->ruleset->unsupported : 0);
    put_count(status, "sets_sent", cluster_sets_sent(node->cluster));
    put_matching(status, node);
    put_links(status, node);
    json_object_set_new(status, "warnings", describe_warnings(node));
    return status;
}

/* For a member that is down, what is known of it here is the answer. */
static bool tell_what_is_known(Request *request, GError **error)
{
    const Member *member = cluster_find(request->node->cluster, request_argument(request, 0), error);
    if (!member)
        return false;
    g_autoptr(GError) cause = NULL;
    request_unanswered(request, &cause);
    request->result = describe_member(request->node, member);
    json_object_set_new(request->result, "warnings", json_pack("[o]", json_text(cause->message)));
    return true;
}

bool serve_status(Request *request, GError **error)
{
    Node *node = request->node;
    const Member *me = cluster_me(node->cluster), *member = me;
    const char *name = request->is_remote ? NULL : request_argument(request, 0);
    if (name && !g_str_equal(name, me ? member_name(me) : node->self.name)) {
        member = cluster_find(node->cluster, name, error);
        if (!member)
            return false;
    }
    if (member != me)
        return request_forward(request, member, tell_what_is_known);
    request->result = status_of_self(node);
    return true;
}
