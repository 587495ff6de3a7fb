/*
 * `kill -9` at 200 random moments of pushes and joins. Each time, the state folder must open again and hold
 * whatever was acknowledged. It is read while the node is down, so no peer can have made good a loss.
 */
#include "node/cluster/store.h"
#include "tests/support/nodes.h"

/* A round takes several times as long in a fleet, where each step waits for etcd. */
#define KILLS_EACH (test_nodes_use_etcd() ? 25U : 100U)

static State *kill_and_inspect(TestNode *node)
{
    test_node_stop(node, SIGKILL);
    g_autoptr(GError) error = NULL;
    StateStore *store = store_open(node->state_folder, &error);
    g_assert_no_error(error);
    g_autoptr(Identity) identity = store_load_identity(store, &error);
    g_assert_nonnull(identity);
    State *state = store_load_state(store, &error);
    g_assert_no_error(error);
    if (hash_is_set(&state->active)) {
        g_autoptr(GBytes) source = store_read_set(store, &state->active);
        g_assert_nonnull(source);
        Hash actual = hash_of(g_bytes_get_data(source, NULL), g_bytes_get_size(source));
        g_assert_true(hash_equal(&actual, &state->active));
    }
    store_close(store);
    return state;
}

/* Moments range over the time that the command takes here, and somewhat beyond. */
static void wait_a_moment(double usual_seconds)
{
    g_usleep((gulong)(g_test_rand_double_range(0, 1.5 * usual_seconds) * G_USEC_PER_SEC));
}

static CtlRun *begin_push(TestNode *admin, unsigned number)
{
    g_autofree char *rule =
        g_strdup_printf("alert udp any any -> any any (content:\"x\"; sid:%u;)\n", number + 1);
    return ctl_begin(admin, "--json rules push %s", test_node_write(admin, "site.rules", rule));
}

static void test_pushes(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "--engine cpu");
    g_autoptr(TestNode) sensor = test_node_join(admin, "sensor", "sensor", "--engine cpu");
    g_test_timer_start();
    ctl_expect(ctl_finish(begin_push(admin, KILLS_EACH)), 0, "");
    double usual_seconds = g_test_timer_elapsed();
    unsigned acknowledged = 0;
    for (unsigned i = 0; i < KILLS_EACH; i++) {
        TestNode *victim = i % 2 ? admin : sensor;
        g_autoptr(CtlRun) push = begin_push(admin, i);
        wait_a_moment(usual_seconds);
        g_autoptr(State) state = kill_and_inspect(victim);
        bool has_ended = ctl_has_ended(push);
        g_assert_true(test_node_start(victim, "--engine cpu"));
        const char *hash = json_string_value(json_object_get(ctl_finish(push)->json, "hash"));
        if (push->status == 0 && has_ended) {
            g_assert_cmpstr(hash_text(&state->active).text, ==, hash);
            g_assert_true(hash_equal(&ledger_top_push(state->ledger)->says.rules, &state->active));
            acknowledged++;
        }
        if (push->status == 0)
            WAIT_UNTIL(test_node_sees(sensor, "sensor", "rules", hash) &&
                       test_node_sees(admin, "admin", "rules", hash));
    }
    g_test_message("%u of %u pushes were acknowledged before the kill", acknowledged, KILLS_EACH);
}

static bool lists(const State *state, const char *name)
{
    for (guint i = 0; i < state->ledger->members->len; i++)
        if (g_str_equal(member_name(state->ledger->members->pdata[i]), name))
            return true;
    return false;
}

/* Returns whether the join was acknowledged. If not, the same token must still work. */
static bool join_and_kill(TestNode *admin, unsigned number, double *usual_seconds)
{
    g_autofree char *name = g_strdup_printf("n%u", number);
    g_autoptr(TestNode) newcomer = test_node_new(name);
    TestNode *victim = number % 2 ? admin : newcomer;
    g_assert_true(test_node_start(newcomer, "--engine cpu"));
    const char *token = test_node_invite(admin, "");
    g_autoptr(CtlRun) join = ctl_begin(newcomer, "join %s", token);
    wait_a_moment(*usual_seconds);
    g_autoptr(State) state = kill_and_inspect(victim);
    bool has_ended = ctl_has_ended(join);
    g_assert_true(test_node_start(victim, "--engine cpu"));
    bool is_acknowledged = ctl_finish(join)->status == 0 && has_ended;
    g_assert_true(!is_acknowledged || lists(state, name));

    if (test_node_sees(newcomer, name, "role", NULL)) {
        g_test_timer_start();
        ctl_succeeds(newcomer, "join %s", token);
        *usual_seconds = g_test_timer_elapsed();
    }
    WAIT_UNTIL(test_node_sees(admin, name, "state", "alive"));
    ctl_succeeds(admin, "remove %s", name);
    return is_acknowledged;
}

static void test_joins(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "--engine cpu");
    double usual_seconds = 0.001;
    unsigned acknowledged = 0;
    for (unsigned i = 0; i < KILLS_EACH; i++)
        acknowledged += join_and_kill(admin, i, &usual_seconds);
    g_test_message("%u of %u joins were acknowledged before the kill", acknowledged, KILLS_EACH);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/crashes/during-pushes", test_pushes);
    g_test_add_func("/crashes/during-joins", test_joins);
    return g_test_run();
}
