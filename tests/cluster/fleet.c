/* Real nodes on a real etcd, and all that can befall it. */
#include "node/cluster/store.h"
#include "tests/support/etcd.h"
#include "tests/support/scanning.h"

#define RULE(sid, text) "alert udp any any -> any any (msg:\"m\"; content:\"" text "\"; sid:" #sid ";)\n"
#define FIRST_RULES RULE(1, "apple") RULE(2, "plum")
#define SECOND_RULES RULE(1, "apple") RULE(3, "fig")
#define RECORDS "/picket/shared/records/"

typedef struct {
    TestEtcd *etcd;
    char *flags; /* of every node */
    GPtrArray *nodes;
    TestNode *admin;
} Fixture;

typedef struct {
    const char *path;
    void (*run)(Fixture *f);
    unsigned members; /* of etcd; 0 if the test starts its own */
} Case;

static char *flags_with(const Fixture *f, const char *more)
{
    return g_strjoin(" ", f->flags, more, NULL);
}

static void found(Fixture *f, const char *more)
{
    g_autofree char *flags = flags_with(f, more);
    g_ptr_array_add(f->nodes, f->admin = test_node_found("admin", flags));
}

static TestNode *join(Fixture *f, const char *name, const char *role, const char *more)
{
    g_autofree char *flags = flags_with(f, more);
    TestNode *node = test_node_join(f->admin, name, role, flags);
    g_ptr_array_add(f->nodes, node);
    return node;
}

static void restart(const Fixture *f, TestNode *node)
{
    if (node->pid)
        test_node_stop(node, SIGTERM);
    g_assert_true(test_node_start(node, f->flags));
}

/* Returns the set's hash, which the admin owns. */
static const char *finish_push(const Fixture *f, CtlRun *run, int status)
{
    ctl_finish(run);
    char *hash = g_strdup(json_string_value(json_object_get(run->json, "hash")));
    g_ptr_array_add(f->admin->owned, hash);
    ctl_expect(run, status, "");
    return hash;
}

static CtlRun *begin_push(TestNode *node, const char *rules)
{
    return ctl_begin(node, "--json rules push %s", test_node_write(node, "site.rules", rules));
}

static const char *push(const Fixture *f, const char *rules)
{
    return finish_push(f, begin_push(f->admin, rules), 0);
}

static bool says(TestNode *node, const char *command, const char *pattern)
{
    g_autoptr(CtlRun) run = ctl(node, "%s", command);
    return g_regex_match_simple(pattern, run->out, G_REGEX_MULTILINE, 0);
}

static bool is_connected(TestNode *node)
{
    g_autoptr(CtlRun) run = ctl(node, "--json status");
    return json_is_true(json_object_get(json_object_get(run->json, "etcd"), "connected"));
}

static const char *keys_under(const Fixture *f, const char *prefix)
{
    return etcdctl(f->etcd, "get --prefix --keys-only %s", prefix);
}

static unsigned count_under(const Fixture *f, const char *prefix)
{
    g_auto(GStrv) parts = g_strsplit(keys_under(f, prefix), prefix, -1);
    return MAX(g_strv_length(parts), 1) - 1;
}

static char *key_of(const Record *record)
{
    return g_strconcat(RECORDS, hash_text(&record->id).text, NULL);
}

static State *state_of(TestNode *node)
{
    g_autofree char *content = NULL;
    gsize size;
    g_assert_true(g_file_get_contents(test_node_path(node, "state/cluster"), &content, &size, NULL));
    return state_decode((Bytes){ (const uint8_t *)content, size }, NULL);
}

static bool etcd_has_all_of(const Fixture *f, TestNode *node)
{
    g_autoptr(State) state = state_of(node);
    g_autoptr(GPtrArray) records = ledger_records(state->ledger);
    const char *keys = keys_under(f, RECORDS);
    for (guint i = 0; i < records->len; i++)
        if (!strstr(keys, hash_text(&((const Record *)records->pdata[i])->id).text))
            return false;
    return true;
}

static void assert_scans_through_peers(TestNode *origin)
{
    g_autoptr(Traffic) traffic = traffic_new();
    for (unsigned i = 0; i < 300; i++)
        traffic_udp(traffic, "10.0.0.1:1000", "10.0.0.2:2000", bytes_of_text(i % 3 ? "an apple" : "a plum"));
    g_autoptr(Scanned) lone = scan_traffic(traffic, (Scanning){ .rules = FIRST_RULES });
    traffic_save(traffic, test_node_path(origin, "fruit.pcap"));
    remove(test_node_path(origin, "out/eve.json"));
    g_autoptr(CtlRun) run =
        ctl(origin, "--json scan %s/fruit.pcap -l %s/out", origin->folder, origin->folder);
    g_assert_cmpint(run->status, ==, 0);
    g_assert_cmpstr(test_node_read(origin, "out/eve.json"), ==, lone->eve);
    g_assert_cmpint(json_integer_value(json_object_get(json_object_get(run->json, "batches"), "peers")), >,
                    0);
}

/* The frozen sensor holds the push up. It goes on just as the leader dies, so the transaction meets the
 * election. */
static void test_leader_dies_in_a_push(Fixture *f)
{
    found(f, "--set cluster.etcd.lease=60");
    TestNode *sensor = join(f, "sensor", "sensor", "--set cluster.etcd.lease=60");
    TestNode *worker = join(f, "worker", "worker", "");
    TestNode *leader = test_etcd_leader(f->etcd);
    kill(sensor->pid, SIGSTOP);
    CtlRun *run = begin_push(f->admin, FIRST_RULES);
    WAIT_UNTIL(count_under(f, "/picket/shared/notices/") == 1);
    g_assert_false(ctl_has_ended(run));
    test_node_stop(leader, SIGKILL);
    kill(sensor->pid, SIGCONT);
    const char *set = finish_push(f, run, 0);
    g_assert_true(test_node_sees(sensor, "sensor", "rules", set) &&
                  test_node_sees(worker, "worker", "rules", set));
    g_assert_true(etcd_has_all_of(f, f->admin));
    g_assert_true(says(sensor, "rules history", "^GENERATION.*\n1 .*\n\\z"));
}

static void test_all_of_etcd_dies(Fixture *f)
{
    found(f, "");
    TestNode *sensor = join(f, "sensor", "sensor", "--engine peers");
    join(f, "worker", "worker", "--engine cpu");
    push(f, FIRST_RULES);
    test_etcd_kill(f->etcd);
    assert_scans_through_peers(sensor);
    ctl_expect(ctl(f->admin, "remove worker"), 1, "while etcd is away (etcd at http://127.");
    ctl_expect(ctl(f->admin, "invite"), 1, "etcd is away");
    ctl_expect(ctl(f->admin, "drain worker"), 1, "etcd is away");
    ctl_expect(ctl_finish(begin_push(f->admin, SECOND_RULES)), 1, "etcd is away");
    g_assert_true(test_node_sees(f->admin, "worker", "state", "alive"));

    test_node_stop(sensor, SIGKILL);
    g_autofree char *flags = flags_with(f, "--engine peers");
    g_assert_true(test_node_start(sensor, flags));
    assert_scans_through_peers(sensor);
    g_assert_true(says(sensor, "status", "^Warning: etcd is away"));

    test_etcd_start(f->etcd);
    WAIT_UNTIL(is_connected(f->admin));
    ctl_succeeds(f->admin, "remove worker");
    g_assert_true(test_node_sees(sensor, "worker", "name", NULL));
}

static void test_etcd_freezes(Fixture *f)
{
    found(f, "");
    join(f, "sensor", "sensor", "");
    kill(f->etcd->members[0]->pid, SIGSTOP);
    ctl_expect(ctl(f->admin, "remove sensor"), 1, "etcd is away");
    kill(f->etcd->members[0]->pid, SIGCONT);
    WAIT_UNTIL(is_connected(f->admin));
    g_assert_true(test_node_sees(f->admin, "sensor", "state", "alive"));
}

static void test_pushes_take_turns(Fixture *f)
{
    found(f, "");
    TestNode *other = join(f, "other", "admin", ""), *sensor = join(f, "sensor", "sensor", "");
    kill(sensor->pid, SIGSTOP);
    CtlRun *runs[] = { begin_push(f->admin, FIRST_RULES), begin_push(other, SECOND_RULES) };
    WAIT_UNTIL(count_under(f, "/picket/shared/notices/") == 2);
    kill(sensor->pid, SIGCONT);
    bool first_wins = ctl_finish(runs[0])->status == 0;
    ctl_expect(runs[0], !first_wins, first_wins ? "active on every node" : "that push won");
    ctl_expect(ctl_finish(runs[1]), first_wins, first_wins ? "that push won" : "active on every node");
    g_assert_true(says(sensor, "rules history", "^GENERATION.*\n1 .*\n\\z"));
}

static Signature sign_as(void *identity, Bytes message)
{
    return identity_sign(identity, message);
}

static void put_signed(const Fixture *f, const Claim *claim, Identity *identity)
{
    g_autoptr(Record) record = record_sign(claim, sign_as, identity);
    g_autofree char *key = key_of(record);
    etcdctl_fed(f->etcd, record->encoded, "put %s", key);
}

static void test_forged_records(Fixture *f)
{
    found(f, "");
    TestNode *sensor = join(f, "sensor", "sensor", "");
    const char *set = push(f, FIRST_RULES);
    g_autoptr(State) state = state_of(f->admin);
    g_autoptr(Identity) stranger = identity_generate();
    g_autoptr(Identity) member =
        identity_decode(bytes_of_text(test_node_read(sensor, "state/key.pem")), NULL);
    const Record *top = ledger_top_push(state->ledger);
    Claim claim = top->says;
    claim.serial++;
    claim.rules.bytes[0] ^= 1;
    put_signed(f, &claim, stranger);
    WAIT_UNTIL(says(sensor, "status", "^Warning: ignored 1 forged record in etcd.*signature is wrong"));
    claim.signer = *identity_key(stranger);
    put_signed(f, &claim, stranger);
    claim.signer = *identity_key(member);
    claim.warrant = ledger_member(state->ledger, &claim.signer)->grant->id;
    put_signed(f, &claim, member);
    etcdctl(f->etcd, "put " RECORDS "junk rubbish");
    WAIT_UNTIL(test_node_count(sensor, "refused.forged_record") == 4);

    g_autofree char *key = key_of(top);
    etcdctl(f->etcd, "put %s rubbish", key);
    WAIT_UNTIL(!g_str_has_prefix(etcdctl(f->etcd, "get --print-value-only %s", key), "rubbish"));
    g_assert_cmpint(test_node_count(f->admin, "refused.forged_record"), ==, 5);
    etcdctl(f->etcd, "put /picket/alive/%s rubbish", hash_text((const Hash *)&claim.signer).text);
    WAIT_UNTIL(strstr(test_node_read(f->admin, "state/audit.log"), "ignored a forged beacon of sensor"));

    restart(f, sensor);
    WAIT_UNTIL(says(sensor, "status", "^Warning: ignored 4 forged records"));
    g_assert_true(says(sensor, "rules history", "^GENERATION.*\n1 .*\n\\z"));
    g_assert_true(test_node_sees(sensor, "sensor", "rules", set));
}

static void test_records_rolled_back(Fixture *f)
{
    found(f, "");
    TestNode *sensor = join(f, "sensor", "sensor", ""), *gone = join(f, "gone", "sensor", "");
    push(f, FIRST_RULES);
    const char *second = push(f, SECOND_RULES);
    ctl_succeeds(gone, "drain");
    ctl_succeeds(f->admin, "remove gone");
    g_assert_true(test_node_sees(sensor, "gone", "name", NULL));
    g_assert_cmpint(test_node_count(sensor, "refused.rolled_back_record"), ==, 0);

    g_autoptr(State) state = state_of(f->admin);
    g_autofree char *push_key = key_of(ledger_top_push(state->ledger));
    g_autofree char *removal_key = key_of(state->ledger->rulings->pdata[state->ledger->rulings->len - 1]);
    test_node_stop(f->admin, SIGTERM);
    etcdctl(f->etcd, "del %s", push_key);
    WAIT_UNTIL(says(sensor, "status", "^Warning: etcd was rolled back"));
    etcdctl(f->etcd, "del %s", removal_key);
    WAIT_UNTIL(test_node_count(sensor, "refused.rolled_back_record") == 2);
    g_assert_true(test_node_sees(sensor, "sensor", "rules", second) &&
                  test_node_sees(sensor, "gone", "name", NULL));
    WAIT_UNTIL(etcd_has_all_of(f, f->admin));
}

static void test_snapshot_is_restored(Fixture *f)
{
    found(f, "");
    TestNode *sensor = join(f, "sensor", "sensor", "");
    join(f, "gone", "sensor", "");
    push(f, FIRST_RULES);
    const char *snapshot = test_node_path(f->admin, "snapshot");
    etcdctl(f->etcd, "snapshot save %s", snapshot);
    const char *second = push(f, SECOND_RULES);
    ctl_succeeds(f->admin, "remove gone");
    join(f, "late", "sensor", "");
    kill(sensor->pid, SIGSTOP);
    test_etcd_restore(f->etcd, snapshot);
    WAIT_UNTIL(etcd_has_all_of(f, f->admin));
    kill(sensor->pid, SIGCONT);
    unsigned reports = 0;
    for (guint i = 0; i < f->nodes->len; i++)
        reports += says(f->nodes->pdata[i], "status", "^Warning: etcd was rolled back or restored");
    g_assert_cmpuint(reports, >, 0);

    TestNode *newcomer = join(f, "newcomer", "sensor", "");
    WAIT_UNTIL(test_node_sees(newcomer, "newcomer", "rules", second));
    g_assert_true(test_node_sees(newcomer, "gone", "name", NULL));
    WAIT_UNTIL(count_under(f, "/picket/alive/") == 4);
    push(f, FIRST_RULES);
}

static void test_lease_is_lost(Fixture *f)
{
    found(f, "");
    WAIT_UNTIL(count_under(f, "/picket/alive/") == 1);
    const char *lease = strchr(etcdctl(f->etcd, "lease list"), '\n') + 1;
    etcdctl(f->etcd, "lease revoke %.16s", lease);
    WAIT_UNTIL(count_under(f, "/picket/alive/") == 1);
    g_assert_null(strstr(etcdctl(f->etcd, "lease list"), lease));
    test_node_stop(f->admin, SIGKILL);
    WAIT_UNTIL(count_under(f, "/picket/alive/") == 0);
}

/* The sensor has no neighbour left, so it can learn of the removal only from etcd, past pages of other keys.
 */
static void test_compaction_and_paging(Fixture *f)
{
    found(f, "");
    TestNode *sensor = join(f, "sensor", "sensor", "");
    test_node_stop(join(f, "gone", "sensor", ""), SIGTERM);
    kill(sensor->pid, SIGSTOP);
    test_etcd_kill(f->etcd);
    f->etcd->flags = "--max-txn-ops 2000";
    test_etcd_start(f->etcd);
    GString *script = g_string_new("\n");
    for (unsigned i = 0; i < 1200; i++)
        g_string_append_printf(script, "put /picket/shared/of-a-later-release/%u x\n", i);
    g_autoptr(GBytes) input = g_string_free_to_bytes(g_string_append(script, "\n\n"));
    etcdctl_fed(f->etcd, input, "txn");
    WAIT_UNTIL(is_connected(f->admin) && !says(f->admin, "members", "^sensor .* alive"));
    ctl_succeeds(f->admin, "remove gone");
    test_node_stop(f->admin, SIGTERM);
    json_auto_t *reply = json_loads(etcdctl(f->etcd, "-w json put elsewhere x"), 0, NULL);
    etcdctl(f->etcd, "compaction %d",
            (int)json_integer_value(json_object_get(json_object_get(reply, "header"), "revision")));
    kill(sensor->pid, SIGCONT);
    WAIT_UNTIL(strstr(test_node_read(sensor, "state/audit.log"), "admin removed gone"));
    g_assert_cmpint(test_node_count(sensor, "refused.rolled_back_record"), ==, 0);
}

static void test_prefixes(Fixture *f)
{
    found(f, "");
    g_autoptr(TestNode) other = test_node_new("other");
    restart(f, other);
    ctl_expect(ctl(other, "init"), 1, "etcd has a cluster under /picket/ already");
    test_node_stop(other, SIGTERM);
    g_autofree char *flags = flags_with(f, "--set cluster.etcd.prefix=/picket2/");
    g_assert_true(test_node_start(other, flags));
    ctl_succeeds(other, "init");
    g_assert_cmpuint(count_under(f, "/picket2/shared/records/"), ==, 2);
    g_assert_true(test_node_sees(f->admin, "other", "name", NULL));
    g_assert_cmpint(test_node_count(f->admin, "refused.forged_record"), ==, 0);
}

static void restart_under(const Fixture *f, TestNode *node, const char *prefix)
{
    g_autofree char *flags = g_strdup_printf("%s --set cluster.etcd.prefix=%s", f->flags, prefix);
    if (node->pid)
        test_node_stop(node, SIGTERM);
    g_assert_true(test_node_start(node, flags));
}

static void test_prefix_of_another_cluster(Fixture *f)
{
    found(f, "");
    g_autoptr(TestNode) other = test_node_found("other", "");
    restart(f, other);
    WAIT_UNTIL(says(other, "status", "^Warning: .*etcd has another cluster under /picket/"));
    ctl_expect(ctl(other, "drain"), 1, "check cluster.etcd.prefix");
    WAIT_UNTIL(count_under(f, "/picket/alive/") == 1);
    g_assert_cmpuint(count_under(f, RECORDS), ==, 2);
    g_assert_false(says(other, "status", "forged|rolled") || says(f->admin, "status", "forged"));

    restart_under(f, other, "/other");
    ctl_succeeds(other, "drain");
}

static void test_newcomer_under_a_wrong_prefix(Fixture *f)
{
    found(f, "");
    const char *token = test_node_invite(f->admin, "");
    g_autoptr(TestNode) other = test_node_new("other");
    restart_under(f, other, "/other");
    ctl_succeeds(other, "init");
    g_autoptr(TestNode) node = test_node_new("node");
    for (const char *const *prefix = (const char *const[]){ "/typo", "/other", NULL }; *prefix; prefix++) {
        restart_under(f, node, *prefix);
        ctl_expect(ctl(node, "join %s", token), 1, "does not have the inviter's cluster");
    }
    restart(f, node);
    ctl_succeeds(node, "join %s", token);
}

static void test_prefix_is_deleted(Fixture *f)
{
    found(f, "");
    join(f, "sensor", "sensor", "");
    WAIT_UNTIL(count_under(f, "/picket/alive/") == 2);
    for (unsigned i = 0; i < 2; i++) {
        etcdctl(f->etcd, "del --prefix /picket/");
        WAIT_UNTIL(etcd_has_all_of(f, f->admin) && count_under(f, "/picket/alive/") == 2);
    }
}

/* One node at a time, and with a push while some are on each side. */
static void test_mesh_moves_in(Fixture *f)
{
    char *with_etcd = f->flags;
    f->flags = "";
    found(f, "");
    TestNode *worker = join(f, "worker", "worker", ""), *sensor = join(f, "sensor", "sensor", "");
    join(f, "gone", "sensor", "");
    ctl_succeeds(f->admin, "remove gone");
    const char *first = push(f, FIRST_RULES), *token = test_node_invite(f->admin, "");
    const char *key = test_node_read(sensor, "state/key.pem");
    f->flags = with_etcd;

    restart(f, f->admin);
    WAIT_UNTIL(etcd_has_all_of(f, f->admin));
    restart(f, worker);
    WAIT_UNTIL(test_node_sees(f->admin, "sensor", "state", "alive") &&
               test_node_sees(f->admin, "worker", "state", "alive"));
    push(f, SECOND_RULES);
    restart(f, sensor);
    ctl_succeeds(f->admin, "rules rollback");
    g_assert_true(test_node_sees(sensor, "sensor", "rules", first) &&
                  test_node_sees(sensor, "gone", "name", NULL));
    g_assert_true(says(sensor, "rules history", "^3 .*\n2 .*\n1 "));
    g_assert_cmpstr(test_node_read(sensor, "state/key.pem"), ==, key);
    g_assert_false(says(f->admin, "status", "etcd was rolled back") ||
                   says(sensor, "status", "etcd was rolled back"));
    g_autoptr(TestNode) late = test_node_new("late");
    restart(f, late);
    ctl_succeeds(late, "join %s", token);
}

/* The admin is still of the mesh, so only the sensor misses etcd. If it is quick to, it refuses. */
static void test_drain_is_stored_first(Fixture *f)
{
    g_ptr_array_add(f->nodes, f->admin = test_node_found("admin", ""));
    TestNode *sensor = test_node_join(f->admin, "sensor", "sensor", "");
    g_ptr_array_add(f->nodes, sensor);
    restart(f, sensor);
    WAIT_UNTIL(etcd_has_all_of(f, sensor) && test_node_sees(sensor, "admin", "state", "alive"));
    ctl_succeeds(f->admin, "drain sensor");
    g_assert_cmpint(test_node_count(sensor, "etcd.unstored"), ==, 0);

    kill(f->etcd->members[0]->pid, SIGSTOP);
    CtlRun *run = ctl(f->admin, "resume sensor");
    kill(f->etcd->members[0]->pid, SIGCONT);
    if (run->status == 1)
        ctl_expect(run, 1, "etcd is away");
    else
        ctl_expect(run, 3, "the change is in force on sensor");
}

static unsigned count_links(TestNode *node)
{
    g_autoptr(CtlRun) run = ctl(node, "--json status");
    return json_array_size(json_object_get(run->json, "links"));
}

static void test_few_links(Fixture *f)
{
    enum { SENSORS = 14 };
    found(f, "");
    TestNode *sensors[SENSORS];
    for (unsigned i = 0; i < SENSORS; i++) {
        g_autofree char *name = g_strdup_printf("s%u", i);
        sensors[i] = join(f, name, "sensor", "");
    }
    const char *set = push(f, FIRST_RULES);
    g_assert_cmpint(test_node_count(f->admin, "sets_sent"), <, SENSORS / 2);
    for (unsigned i = 0; i < SENSORS; i++)
        WAIT_UNTIL(test_node_sees(sensors[0], sensors[i]->name, "rules", set) &&
                   count_links(sensors[i]) <= 4);
    for (unsigned i = 0; i < SENSORS; i++) {
        ctl_succeeds(f->admin, "drain s%u", i);
        g_assert_true(test_node_sees(sensors[0], sensors[i]->name, "state", "draining"));
    }
    ctl_succeeds(sensors[1], "rekey");
}

/* With more than four that only dial out, most are no neighbours of the admin's. */
static void test_members_that_cannot_be_dialled(Fixture *f)
{
    enum { HIDDEN = 9 };
    found(f, "");
    const char *token = test_node_invite(f->admin, "--uses 9");
    for (unsigned i = 0; i < HIDDEN; i++) {
        g_autofree char *name = g_strdup_printf("h%u", i);
        TestNode *node = test_node_new(name);
        g_clear_pointer(&node->address, g_free);
        g_ptr_array_add(f->nodes, node);
        restart(f, node);
        ctl_succeeds(node, "join %s", token);
    }
    restart(f, f->admin);
    for (guint i = 1; i <= HIDDEN; i++)
        restart(f, f->nodes->pdata[i]);
    for (unsigned i = 0; i < HIDDEN; i++) {
        g_autofree char *name = g_strdup_printf("h%u", i);
        WAIT_UNTIL(test_node_sees(f->admin, name, "state", "alive"));
        ctl_succeeds(f->admin, "drain %s", name);
    }
    push(f, FIRST_RULES);
}

static void test_work_stays_in_its_zone(Fixture *f)
{
    found(f, "");
    TestNode *near = join(f, "near", "worker", "--set cluster.zone=east");
    TestNode *far = join(f, "far", "worker", "--set cluster.zone=west");
    TestNode *sensor =
        join(f, "sensor", "sensor", "--set cluster.zone=east --set cluster.max-workers=2 --engine peers");
    g_assert_true(test_node_sees(far, "sensor", "zone", "east"));
    push(f, FIRST_RULES);
    assert_scans_through_peers(sensor);
    g_assert_cmpint(test_node_count(near, "batches_served"), ==, test_node_count(sensor, "batches.peers"));
    g_assert_cmpint(test_node_count(far, "batches_served") + test_node_count(f->admin, "batches_served"), ==,
                    0);
    test_node_stop(near, SIGKILL);
    WAIT_UNTIL(says(sensor, "status", "^near .* no "));
    assert_scans_through_peers(sensor);
}

/* Getting in */

/* The gateway dials etcd itself with the server's certificate, so that must serve a client too. */
static void make_certificates(TestNode *home)
{
    g_autofree char *host = g_strndup(home->address, strcspn(home->address, ":"));
    g_autofree char *script = g_strdup_printf(
        "new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout $1.key -out "
        "$1.pem "
        "-subj /O=$1 $2 $3; }; new ca && new other && new client '-CA ca.pem -CAkey ca.key' && "
        "new server '-CA ca.pem -CAkey ca.key' '-addext subjectAltName=IP:%s,IP:127.0.0.1'",
        host);
    int status;
    g_assert_true(g_spawn_sync(home->folder, (char *[]){ "/bin/sh", "-c", script, NULL }, NULL,
                               G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, NULL, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
}

G_GNUC_PRINTF(2, 3) static void assert_init_fails(const char *reason, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *flags = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(TestNode) node = test_node_new("refused");
    g_assert_true(test_node_start(node, flags));
    ctl_expect(ctl(node, "init"), 1, reason);
}

static void test_tls_and_password(Fixture *f)
{
    f->etcd = test_etcd_new(1, "https");
    TestNode *home = f->etcd->members[0];
    const char *in = home->folder;
    make_certificates(home);
    g_autofree char *server =
        g_strdup_printf("--cert-file %s/server.pem --key-file %s/server.key --client-cert-auth "
                        "--trusted-ca-file %s/ca.pem --bcrypt-cost 4",
                        in, in, in);
    f->etcd->flags = server;
    f->etcd->ctl_flags = "--cacert ca.pem --cert client.pem --key client.key";
    test_etcd_start(f->etcd);
    static const char *const commands[] = {
        "user add root:root",
        "user grant-role root root",
        "user add 'picket:pass word'",
        "role add picket",
        "role grant-permission picket --prefix readwrite /picket/",
        "user grant-role picket picket",
        "auth enable",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        etcdctl(f->etcd, "%s", commands[i]);
    f->etcd->ctl_flags = "--cacert ca.pem --cert client.pem --key client.key --user root:root";

    g_autofree char *trust =
        g_strdup_printf("--etcd %s --set cluster.etcd.ca-file=%s/ca.pem", f->etcd->urls, in);
    g_autofree char *tls = g_strdup_printf(
        "%s --set cluster.etcd.cert-file=%s/client.pem --set cluster.etcd.key-file=%s/client.key", trust, in,
        in);
    f->flags = g_strdup_printf("%s --set cluster.etcd.user=picket --set cluster.etcd.password-file=%s", tls,
                               test_node_write(home, "password", "\xef\xbb\xbfpass word\r\n"));
    assert_init_fails("certificate", "%s --set cluster.etcd.ca-file=%s/other.pem", f->flags, in);
    assert_init_fails("etcd at https://", "%s", trust);
    assert_init_fails("etcdserver: ", "%s", tls);
    assert_init_fails("invalid user ID or password", "%s --set cluster.etcd.user=root", f->flags);
    assert_init_fails("permission denied", "%s --set cluster.etcd.prefix=/other", f->flags);

    found(f, "");
    join(f, "sensor", "sensor", "");
    push(f, FIRST_RULES);
    etcdctl(f->etcd, "role add makes-tokens-old");
    push(f, SECOND_RULES);
    test_etcd_kill(f->etcd);
    test_etcd_start(f->etcd);
    WAIT_UNTIL(is_connected(f->admin));
    ctl_succeeds(f->admin, "remove sensor");
}

static void test_bad_settings(void)
{
    static const struct {
        const char *flags, *says;
    } rows[] = {
        { "--etcd 127.0.0.1:2379", "is not an etcd URL" },
        { "--etcd ftp://127.0.0.1", "is not an etcd URL" },
        { "--etcd http://127.0.0.1:1/v3", "is not an etcd URL" },
        { "--etcd ,", "one or more URLs" },
        { "--etcd http://me:secret@127.0.0.1:1", "takes no user or password" },
        { "--etcd http://127.0.0.1:1 --set cluster.etcd.ca-file=ca.pem", "is not https" },
        { "--etcd https://127.0.0.1:1 --set cluster.etcd.ca-file=/no/ca.pem", "/no/ca.pem" },
        { "--etcd https://127.0.0.1:1 --set cluster.etcd.cert-file=a.pem", "go together" },
        { "--etcd http://127.0.0.1:1 --set cluster.etcd.user=a --set cluster.etcd.password-file=/no/file",
          "/no/file" },
        { "--etcd http://127.0.0.1:1 --set cluster.etcd.user=\xff --set cluster.etcd.password-file=a",
          "UTF-8" },
        { "--etcd http://127.0.0.1:1 --set cluster.etcd.lease=1", "from 3 to" },
        { "--set 'cluster.zone=a b'", "cluster.zone takes" },
        { "--set cluster.prune-after=soon", "cluster.prune-after takes" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(TestNode) node = test_node_new("node");
        g_assert_false(test_node_start(node, rows[i].flags));
        if (!strstr(test_node_read(node, "log"), rows[i].says))
            g_error("%s gave: %s", rows[i].flags, test_node_read(node, "log"));
    }
}

static void run_case(const void *data)
{
    const Case *row = data;
    if (!test_etcd_is_installed())
        return;
    Fixture f = { .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)test_node_free) };
    if (row->members > 0) {
        f.etcd = test_etcd_running(row->members);
        f.flags = g_strconcat("--etcd ", f.etcd->urls, NULL);
    }
    row->run(&f);
    g_ptr_array_unref(f.nodes);
    test_etcd_free(f.etcd);
    g_free(f.flags);
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        { "/fleet/leader-dies-in-a-push", test_leader_dies_in_a_push, 3 },
        { "/fleet/all-of-etcd-dies", test_all_of_etcd_dies, 3 },
        { "/fleet/etcd-freezes", test_etcd_freezes, 1 },
        { "/fleet/pushes-take-turns", test_pushes_take_turns, 1 },
        { "/fleet/forged-records", test_forged_records, 1 },
        { "/fleet/records-rolled-back", test_records_rolled_back, 1 },
        { "/fleet/snapshot-is-restored", test_snapshot_is_restored, 1 },
        { "/fleet/lease-is-lost", test_lease_is_lost, 1 },
        { "/fleet/compaction-and-paging", test_compaction_and_paging, 1 },
        { "/fleet/prefixes", test_prefixes, 1 },
        { "/fleet/prefix-of-another-cluster", test_prefix_of_another_cluster, 1 },
        { "/fleet/newcomer-under-a-wrong-prefix", test_newcomer_under_a_wrong_prefix, 1 },
        { "/fleet/prefix-is-deleted", test_prefix_is_deleted, 1 },
        { "/fleet/mesh-moves-in", test_mesh_moves_in, 1 },
        { "/fleet/drain-is-stored-first", test_drain_is_stored_first, 1 },
        { "/fleet/few-links", test_few_links, 1 },
        { "/fleet/members-that-cannot-be-dialled", test_members_that_cannot_be_dialled, 1 },
        { "/fleet/work-stays-in-its-zone", test_work_stays_in_its_zone, 1 },
        { "/fleet/tls-and-password", test_tls_and_password, 0 },
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].path, &cases[i], run_case);
    g_test_add_func("/fleet/bad-settings", test_bad_settings);
    return g_test_run();
}
