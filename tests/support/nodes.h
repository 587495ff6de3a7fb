/*
 * Real nodes on loopback, driven through the built `picketctl`. They die with the test, even if it aborts.
 * With PICKET_TEST_ETCD set they form fleets on a real etcd, and otherwise meshes.
 *
 *     g_autoptr(TestNode) admin = test_node_found("admin", "");
 *     g_autoptr(TestNode) worker = test_node_join(admin, "worker", "worker", "--engine cpu");
 *     ctl_succeeds(admin, "rules push %s", test_node_write(admin, "my.rules", "alert ..."));
 *     WAIT_UNTIL(test_node_sees(admin, "worker", "state", "alive"));
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef struct {
    char *name;
    char *folder;       /* for the test's own files; deleted with the node */
    char *state_folder; /* within it */
    char *address;      /* where it listens; it keeps it across restarts. NULL for no port */
    char *prefix;       /* its keys in etcd, if the suite runs on one */
    const char *flags;  /* of its last start */
    GPid pid;           /* 0 while it is not running */
    GPtrArray *owned;
} TestNode;

bool test_nodes_use_etcd(void);

/* Not yet running. `flags` below are more of picket's, as a shell would split them. */
TestNode *test_node_new(const char *name);
/* For a node that is to found a cluster of its own. */
void test_node_set_apart(TestNode *node);
/* Stops it, and fails the test unless it exits 0. */
void test_node_free(TestNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestNode, test_node_free)

/* Returns once it answers, or false if it exited instead. */
bool test_node_start(TestNode *node, const char *flags);
/* The same for a `picket` with no state folder, which is waited for until its engine has started. */
bool test_node_start_alone(TestNode *node, const char *flags);
/* Runs any command line as its process, with its log. */
void test_node_spawn(TestNode *node, const char *line);
/* Sends a signal that ends it, and returns its wait status. */
int test_node_stop(TestNode *node, int signal_number);

/* A running node that has founded a cluster, or joined that of `admin`. */
TestNode *test_node_found(const char *name, const char *flags);
TestNode *test_node_join(TestNode *admin, const char *name, const char *role, const char *flags);

/* The node owns the texts that these return. */
const char *test_node_path(TestNode *node, const char *name);
const char *test_node_write(TestNode *node, const char *name, const char *content); /* gives the path */
const char *test_node_read(TestNode *node, const char *name); /* "log" has what it printed */
const char *test_node_invite(TestNode *admin, const char *flags);

/* Whether that field of that member is so in `members`. A NULL `value` matches null, and a missing member. */
bool test_node_sees(TestNode *node, const char *member, const char *field, const char *value);
/* A number from `status`, such as "batches_served" or "refused.stranger". */
json_int_t test_node_count(TestNode *node, const char *path);

typedef struct {
    GPid pid;
    int fds[2];
    int status; /* this and the rest once it has finished. -1 if it was killed */
    char *out, *err;
    json_t *json; /* `out`, or NULL if that is not JSON */
} CtlRun;

/* Each runs `picketctl --state FOLDER` with more words, as a shell would split them. */
G_GNUC_PRINTF(2, 3) CtlRun *ctl_begin(const TestNode *node, const char *format, ...);
bool ctl_has_ended(const CtlRun *run);
CtlRun *ctl_finish(CtlRun *run);
void ctl_run_free(CtlRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CtlRun, ctl_run_free)
#define ctl(...) ctl_finish(ctl_begin(__VA_ARGS__))

/* Fails the test unless it exits so, with `says` in its messages. Frees the run. */
void ctl_expect(CtlRun *run, int status, const char *says);
#define ctl_succeeds(...) ctl_expect(ctl(__VA_ARGS__), 0, "")

/* Fails the test after a minute, which only a fault takes. */
#define WAIT_UNTIL(condition)                                                  \
    for (gint64 since = g_get_monotonic_time(); !(condition); g_usleep(20000)) \
    g_assert_true(g_get_monotonic_time() - since < 60 * G_USEC_PER_SEC && #condition[0])
