/*
 * Bad input to a real node on loopback. Each is refused with a reason, is counted, and leaves a member's link
 * alone.
 */
#include <sys/resource.h>
#include <unistd.h>

#include "net/socket.h"
#include "node/cluster/store.h"
#include "node/cluster/token.h"
#include "tests/cluster/probe.h"

#define RULES "alert udp any any -> any any (content:\"x\"; sid:1;)\n"

typedef struct {
    TestNode *admin, *bystander;
    Identity *sensor; /* a member's key, whose node is stopped so that a test can speak for it */
    State *state;     /* that node's */
} Fixture;

static void set_up(Fixture *f, G_GNUC_UNUSED const void *row)
{
    f->admin = test_node_found("admin", "");
    f->bystander = test_node_join(f->admin, "bystander", "worker", "");
    g_autoptr(TestNode) sensor = test_node_join(f->admin, "sensor", "sensor", "");
    test_node_stop(sensor, SIGTERM);
    StateStore *store = store_open(sensor->state_folder, NULL);
    f->sensor = store_load_identity(store, NULL);
    f->state = store_load_state(store, NULL);
    store_close(store);
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(CtlRun) run = ctl(f->bystander, "--json status");
    const json_t *link = json_array_get(json_object_get(run->json, "links"), 0);
    g_assert_true(json_is_true(json_object_get(link, "connected")) &&
                  json_is_null(json_object_get(link, "last_error")));
    test_node_free(f->bystander);
    test_node_free(f->admin);
    identity_free(f->sensor);
    state_free(f->state);
}

static void assert_refused(const Fixture *f, const char *counter, const char *reason)
{
    g_autofree char *path = g_strconcat("refused.", counter, NULL);
    WAIT_UNTIL(test_node_count(f->admin, path) > 0);
    g_assert_nonnull(strstr(test_node_read(f->admin, "log"), reason));
}

static SSL *probe_greet(const Fixture *f, const Identity *identity, const Hash *cluster)
{
    SSL *probe = probe_open(f->admin, identity);
    g_autoptr(GBytes) hello = fields_encode(hello_fields, &(Hello){ PROTOCOL_NEWEST, *cluster });
    probe_send(probe, FRAME_HELLO, 0, bytes_of_block(hello));
    return probe;
}

static SSL *probe_as_sensor(const Fixture *f)
{
    SSL *probe = probe_greet(f, f->sensor, &f->state->ledger->cluster);
    probe_await(probe, FRAME_HELLO, "");
    return probe;
}

static void assert_goodbye(const Fixture *f, SSL *probe, const char *counter, const char *reason)
{
    probe_await(probe, FRAME_GOODBYE, reason);
    probe_close(probe);
    assert_refused(f, counter, reason);
}

static void test_tokens(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(TestNode) first = test_node_new("first");
    g_autoptr(TestNode) second = test_node_new("second");
    g_assert_true(test_node_start(first, "") && test_node_start(second, ""));
    const char *brief = test_node_invite(f->admin, "--ttl 1s"), *good = test_node_invite(f->admin, "");
    ctl_expect(ctl(first, "join %.40s", good), 1, "cut short");

    Token token;
    g_assert_true(token_parse(good, &token, NULL));
    token.secret.bytes[0] ^= 1;
    g_autofree char *wrong_secret = token_format(&token);
    ctl_expect(ctl(first, "join %s", wrong_secret), 1, "not one that the inviter knows");
    token.inviter.bytes[0] ^= 1;
    g_autofree char *wrong_inviter = token_format(&token);
    ctl_expect(ctl(first, "join %s", wrong_inviter), 1,
               test_nodes_use_etcd() ? "the inviter's cluster" : "another key");

    ctl_succeeds(first, "join %s", good);
    ctl_expect(ctl(second, "join %s", good), 1, "used already");
    g_usleep(2 * G_USEC_PER_SEC);
    ctl_expect(ctl(second, "join %s", brief), 1, "expired");
    assert_refused(f, "bad_token", "expired");
    g_assert_cmpint(test_node_count(f->admin, "refused.bad_token"), ==, 3);
    g_assert_true(test_node_sees(f->admin, "second", "name", NULL));
}

static void test_keys(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(Identity) stranger = identity_generate();
    const Hash *cluster = &f->state->ledger->cluster;
    assert_goodbye(f, probe_greet(f, stranger, cluster), "stranger", "not a member's");
    assert_goodbye(f, probe_greet(f, stranger, &(Hash){ { 1 } }), "other_cluster", "different clusters");

    SSL *linked = probe_as_sensor(f);
    ctl_succeeds(f->admin, "remove sensor");
    probe_await(linked, FRAME_GOODBYE, "no longer a member");
    probe_close(linked);
    assert_goodbye(f, probe_greet(f, f->sensor, cluster), "former_member", "was removed");
}

static void test_frames(Fixture *f, G_GNUC_UNUSED const void *row)
{
    static const struct {
        bool is_member;
        FrameHeader header;
        const char *counter, *reason;
    } rows[] = {
        { false, { 99, FRAME_HELLO }, "unknown_version", "version 99" },
        { false, { 1, FRAME_JOIN, .length = 2000 }, "oversized_frame", "join frame of 2000 bytes" },
        { false, { 1, FRAME_RECORDS, .length = 1 }, "malformed_frame", "(records) has no place" },
        { true, { 1, FRAME_RECORDS, .length = UINT32_MAX }, "oversized_frame", "too large" },
        { true, { 1, FRAME_BUNDLE, .length = 1 }, "malformed_frame", "(bundle) has no place" },
    };
    g_autoptr(Identity) stranger = identity_generate();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        SSL *probe = rows[i].is_member ? probe_as_sensor(f) : probe_open(f->admin, stranger);
        probe_send_header(probe, rows[i].header);
        assert_goodbye(f, probe, rows[i].counter, rows[i].reason);
    }

    SSL *probe = probe_as_sensor(f);
    probe_send(probe, 250, 0, BYTES("from a later release"));
    probe_await(probe, FRAME_REFUSAL, "does not know");
    probe_send(probe, FRAME_REQUEST, 0, BYTES("{\"command\": \"invite\"}"));
    probe_await(probe, FRAME_REPLY, "does not know that request");
    probe_send(probe, FRAME_HEARTBEAT, 0, BYTES("\x01\xff"));
    assert_goodbye(f, probe, "malformed_frame", "heartbeat frame was malformed");
}

static Signature sign_as(void *identity, Bytes message)
{
    return identity_sign(identity, message);
}

/* The sensor's key signs a grant that makes it an admin, in the name of `signer`. */
static void send_promotion(const Fixture *f, SSL *probe, const Member *signer)
{
    Claim claim = {
        .kind = RECORD_GRANT,
        .cluster = f->state->ledger->cluster,
        .signer = signer->key,
        .warrant = signer->grant->id,
        .serial = 1,
        .subject = *identity_key(f->sensor),
        .name = "sensor",
        .role = ROLE_ADMIN,
    };
    g_autoptr(Record) record = record_sign(&claim, sign_as, f->sensor);
    g_autoptr(GByteArray) list = g_byte_array_new();
    list_append(list, bytes_of_block(record->encoded));
    probe_send(probe, FRAME_RECORDS, 0, bytes_of_array(list));
}

static void test_roles(Fixture *f, G_GNUC_UNUSED const void *row)
{
    const Ledger *ledger = f->state->ledger;
    SSL *probe = probe_as_sensor(f);
    g_autoptr(GBytes) proposal =
        fields_encode(heartbeat_fields, &(Heartbeat){ .proposal = { { 1 } }, .attempt = 1 });
    probe_send(probe, FRAME_HEARTBEAT, 0, bytes_of_block(proposal));
    send_promotion(f, probe, ledger_member(ledger, identity_key(f->sensor)));
    send_promotion(f, probe, ledger->members->pdata[0]);
    assert_goodbye(f, probe, "forged_record", "forged");
    g_assert_cmpint(test_node_count(f->admin, "refused.beyond_role"), ==, 1);
    g_assert_true(test_node_sees(f->admin, "sensor", "role", "sensor"));
}

static void test_handshakes(Fixture *f, G_GNUC_UNUSED const void *row)
{
    int silent[200], clear = probe_connect(f->admin);
    g_assert_cmpint(write(clear, "GET / HTTP/1.0\r\n\r\n", 18), ==, 18);
    assert_refused(f, "bad_tls", "TLS failed");
    for (size_t i = 0; i < G_N_ELEMENTS(silent); i++)
        silent[i] = probe_connect(f->admin);
    assert_refused(f, "too_many_handshakes", "too many links");
    probe_close(probe_as_sensor(f));

    g_autoptr(Identity) stranger = identity_generate();
    SSL *mute = probe_open(f->admin, stranger);
    probe_await(mute, FRAME_GOODBYE, "in time");
    probe_close(mute);
    assert_refused(f, "stalled_handshake", "in time");
    for (size_t i = 0; i < G_N_ELEMENTS(silent); i++)
        close(silent[i]);
    close(clear);
}

/* With no room for one more byte in any file, the log too stays as it is. */
static void test_full_disk(Fixture *f, G_GNUC_UNUSED const void *row)
{
    ctl_succeeds(f->admin, "remove sensor");
    WAIT_UNTIL(test_node_sees(f->bystander, "sensor", "name", NULL));
    const char *rules = test_node_write(f->admin, "site.rules", RULES);
    g_assert_no_errno(prlimit(f->bystander->pid, RLIMIT_FSIZE, &(struct rlimit){ 10, RLIM_INFINITY }, NULL));
    ctl_expect(ctl(f->admin, "rules push %s", rules), 1, "bystander cannot use the set: cannot write");
    ctl_expect(ctl(f->bystander, "drain bystander"), 1, "cannot write");
    g_assert_true(test_node_sees(f->admin, "admin", "rules", NULL));
    g_assert_true(test_node_sees(f->bystander, "bystander", "state", "alive"));
    g_assert_no_errno(
        prlimit(f->bystander->pid, RLIMIT_FSIZE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }, NULL));
    ctl_succeeds(f->admin, "rules push %s", rules);
}

static void assert_does_not_start(TestNode *node, const char *flags, const char *says)
{
    g_assert_false(test_node_start(node, flags));
    g_assert_nonnull(strstr(test_node_read(node, "log"), says));
}

static void test_state_folder(void)
{
    g_autoptr(TestNode) node = test_node_found("node", "");
    g_autoptr(TestNode) rival = test_node_new("rival");
    g_autofree char *same_folder = g_strconcat("--state ", node->state_folder, NULL);
    assert_does_not_start(rival, same_folder, "locked by another node");
    ctl_succeeds(node, "status");
    test_node_stop(node, SIGTERM);

    g_assert_no_errno(truncate(test_node_path(node, "state/cluster"), 100));
    assert_does_not_start(node, "", "state/cluster is damaged");
    test_node_write(node, "state/key.pem", "no key");
    assert_does_not_start(node, "", "state/key.pem is damaged");
    test_node_write(node, "state/format", "picket state 99\n");
    assert_does_not_start(node, "", "from a later release");
    g_assert_cmpstr(test_node_read(node, "state/key.pem"), ==, "no key");
}

static void test_damaged_set_is_fetched_again(void)
{
    g_autoptr(TestNode) admin = test_node_found("admin", "");
    g_autoptr(TestNode) sensor = test_node_join(admin, "sensor", "sensor", "");
    g_autoptr(CtlRun) push = ctl(admin, "--json rules push %s", test_node_write(admin, "site.rules", RULES));
    g_autofree char *stored =
        g_strconcat("state/rules/", json_string_value(json_object_get(push->json, "hash")), NULL);
    test_node_stop(sensor, SIGTERM);
    test_node_write(sensor, stored, "rubbish");
    g_assert_true(test_node_start(sensor, ""));
    WAIT_UNTIL(test_node_count(sensor, "rules_loaded") == 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    signal(SIGPIPE, SIG_IGN);
    g_test_add("/refusals/tokens", Fixture, NULL, set_up, test_tokens, tear_down);
    g_test_add("/refusals/keys", Fixture, NULL, set_up, test_keys, tear_down);
    g_test_add("/refusals/frames", Fixture, NULL, set_up, test_frames, tear_down);
    g_test_add("/refusals/roles", Fixture, NULL, set_up, test_roles, tear_down);
    g_test_add("/refusals/handshakes", Fixture, NULL, set_up, test_handshakes, tear_down);
    g_test_add("/refusals/full-disk", Fixture, NULL, set_up, test_full_disk, tear_down);
    g_test_add_func("/refusals/state-folder", test_state_folder);
    g_test_add_func("/refusals/damaged-set-is-fetched-again", test_damaged_set_is_fetched_again);
    return g_test_run();
}
