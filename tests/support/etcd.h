/* A real etcd on loopback, in a temporary folder. Its members die with the test, even if that aborts. */
#pragma once

#include "tests/support/nodes.h"

enum { MAX_ETCD_MEMBERS = 3 };

typedef struct {
    TestNode *members[MAX_ETCD_MEMBERS]; /* for their folders, addresses and processes */
    unsigned count;
    char *urls;  /* as --etcd takes them */
    char *peers; /* as --initial-cluster takes them */
    const char *scheme;
    const char *flags, *ctl_flags; /* more of etcd's and of etcdctl's; a test may set them */
} TestEtcd;

/* Whether etcd and etcdctl are there. If not, it skips the running test. */
bool test_etcd_is_installed(void);

/* Not yet running. `scheme` is "http" or "https". */
TestEtcd *test_etcd_new(unsigned count, const char *scheme);
void test_etcd_free(TestEtcd *etcd);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestEtcd, test_etcd_free)

/* Starts the members that are not running, and returns once they have a leader. */
void test_etcd_start(TestEtcd *etcd);
TestEtcd *test_etcd_running(unsigned count);
void test_etcd_kill(TestEtcd *etcd);
TestNode *test_etcd_leader(TestEtcd *etcd);
/* Kills it, and starts it again from what `etcdctl snapshot save` wrote. */
void test_etcd_restore(TestEtcd *etcd, const char *snapshot);

/* Runs etcdctl with `input` as its standard input, and fails the test unless it succeeds. `etcd` owns the
 * output. */
G_GNUC_PRINTF(3, 4) const char *etcdctl_fed(TestEtcd *etcd, GBytes *input, const char *format, ...);
#define etcdctl(etcd, ...) etcdctl_fed(etcd, NULL, __VA_ARGS__)
