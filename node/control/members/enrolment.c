#include "node/control/members/enrolment.h"

#include "net/log.h"
#include "node/control/links.h"
#include "proto/duration.h"

enum { FIRST_WAIT_MS = 500, LONGEST_WAIT_MS = 10000, PRUNE_PERIOD_MS = 2000 };

struct Enrolment {
    Node *node;
    const ClusterSettings *settings;
    bool is_joining, has_to_resume;
    int64_t join_due_ms, join_wait_ms;
    char *failure;
    uint64_t prune_after_s; /* 0 for never */
    int64_t prune_due_ms;
};

/* The file's name goes into logs and `status`, where a token must never stand. */
static bool names_a_file(const char *token_file, GError **error)
{
    if (!token_file || !token_is_in(token_file) || g_file_test(token_file, G_FILE_TEST_EXISTS))
        return true;
    g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                "--token-file takes the name of a file that holds the token, and not the token itself");
    return false;
}

Enrolment *enrolment_new(Node *node, GError **error)
{
    const ClusterSettings *settings = &node->config->cluster;
    Enrolment enrolment = { node, settings, .has_to_resume = settings->resumes_at_start };
    if (!names_a_file(settings->token_file, error))
        return NULL;
    if (settings->prune_after &&
        !duration_parse("cluster.prune-after", settings->prune_after, &enrolment.prune_after_s, error))
        return NULL;
    return g_memdup2(&enrolment, sizeof enrolment);
}

void enrolment_free(Enrolment *enrolment)
{
    g_free(enrolment->failure);
    g_free(enrolment);
}

/* The wait has jitter, since a whole fleet may start at once. */
static void on_join_ended(void *data, const char *cause)
{
    Enrolment *enrolment = data;
    g_autofree char *last = enrolment->failure;
    enrolment->is_joining = false;
    enrolment->failure = cause ? g_strdup_printf("cannot join yet with the token in %s: %s",
                                                 enrolment->settings->token_file, cause)
                               : NULL;
    if (cause && g_strcmp0(last, enrolment->failure) != 0)
        log_warning("%s", enrolment->failure);
    enrolment->join_wait_ms = CLAMP(2 * enrolment->join_wait_ms, FIRST_WAIT_MS, LONGEST_WAIT_MS);
    enrolment->join_due_ms = steady_ms() + g_random_int_range((gint32)enrolment->join_wait_ms / 2,
                                                              (gint32)enrolment->join_wait_ms);
}

/* A token that is still open must not undo what a person did with `remove` or `leave`. */
static bool wants_to_join(const Enrolment *enrolment)
{
    const Member *me = cluster_me(enrolment->node->cluster);
    return enrolment->settings->token_file && (!me || (me->removal && me->removal->says.is_pruned));
}

/* The file is read for each attempt, so a token that was replaced is used without a restart. */
static void join(Enrolment *enrolment)
{
    Node *node = enrolment->node;
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    Token token;
    enrolment->is_joining = true;
    if (g_file_get_contents(enrolment->settings->token_file, &text, NULL, &error) &&
        token_parse(text, &token, &error) && cluster_may_use_token(node->cluster, &token, &error) &&
        node_shed_former_key(node, &error))
        links_join(node->links, &token, on_join_ended, enrolment);
    else
        on_join_ended(enrolment, error->message);
}

static void resume(Enrolment *enrolment)
{
    Cluster *cluster = enrolment->node->cluster;
    if (member_standing(cluster_me(cluster)) != STANDING_DRAINING)
        enrolment->has_to_resume = false;
    else if (cluster_takes_changes(cluster, NULL))
        enrolment->has_to_resume = !cluster_set_draining(cluster, false, NULL);
}

/* The audit log names each one. A node that is no admin, or has lost etcd, is refused and prunes nobody. */
static void prune(Enrolment *enrolment)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    cluster_prune(enrolment->node->cluster, enrolment->prune_after_s, true, names, NULL);
    enrolment->prune_due_ms = steady_ms() + PRUNE_PERIOD_MS;
}

/* At its start a node is given a moment to hear from etcd, so that it does not warn of what is normal. */
static bool is_about_to_catch_up(const Node *node)
{
    Arrears arrears = cluster_arrears(node->cluster);
    return arrears.failure && arrears.failures == 0;
}

void enrolment_step(Enrolment *enrolment)
{
    if (enrolment->node->stopping_since_ms)
        return;
    if (wants_to_join(enrolment) && !enrolment->is_joining && steady_ms() >= enrolment->join_due_ms &&
        !is_about_to_catch_up(enrolment->node))
        join(enrolment);
    if (enrolment->has_to_resume)
        resume(enrolment);
    if (enrolment->prune_after_s && steady_ms() >= enrolment->prune_due_ms)
        prune(enrolment);
}

const char *enrolment_failure(const Enrolment *enrolment)
{
    return wants_to_join(enrolment) ? enrolment->failure : NULL;
}
