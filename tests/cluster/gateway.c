/* The state machines that talk to etcd, against answers that a real one gives only at an unlucky moment. */
#include "node/etcd/lease.h"
#include "node/etcd/messages.h"
#include "node/etcd/mirror.h"

/* "p/a", "p/b" and "p/c" in base64. The value "eA==" is "x". */
#define A "cC9h"
#define B "cC9i"
#define C "cC9j"
#define PAIR(key, revision) "{'key': '" key "', 'value': 'eA==', 'mod_revision': '" #revision "'}"
#define HEADER(revision) "'header': {'revision': '" #revision "'}"

/* A gateway with room for one exchange, which is all that either machine has open. */
typedef struct {
    Gateway gateway;
    Exchange *open;
    char *asked; /* its method and request, with single quotes */
    Mirror *mirror;
    Lease *lease;
    int64_t now_ms;
    GString *changes;
} Fixture;

static Exchange *open_exchange(Gateway *gateway, const char *method, json_t *request)
{
    Fixture *f = (Fixture *)gateway;
    g_assert_null(f->open);
    g_autofree char *text = json_dumps(request, 0);
    json_decref(request);
    f->asked = g_strdelimit(g_strjoin(" ", method, text, NULL), "\"", '\'');
    f->open = g_new(Exchange, 1);
    *f->open = (Exchange){ json_array() };
    return f->open;
}

static void close_exchange(Gateway *gateway, Exchange *exchange)
{
    Fixture *f = (Fixture *)gateway;
    json_decref(exchange->replies);
    g_clear_pointer(&f->open, g_free);
    g_clear_pointer(&f->asked, g_free);
}

static void note_change(void *context, const char *name, const MirrorEntry *entry)
{
    g_string_append_printf(((Fixture *)context)->changes, "%c%s", entry ? '+' : '-', name);
}

static void step(Fixture *f, int64_t ms)
{
    f->now_ms += ms;
    if (f->mirror)
        mirror_step(f->mirror, f->now_ms);
    else
        lease_step(f->lease, f->now_ms);
}

/* Lets any wait pass, and checks the request against a pattern. */
static void expect(Fixture *f, const char *pattern)
{
    if (!f->open)
        step(f, 5000);
    if (!f->asked || !g_pattern_match_simple(pattern, f->asked))
        g_error("expected %s, but was asked %s", pattern, f->asked);
}

static void answer(Fixture *f, const char *pattern, const char *reply)
{
    expect(f, pattern);
    g_autofree char *text = g_strdelimit(g_strdup(reply), "'", '"');
    g_assert_cmpint(json_array_append_new(f->open->replies, json_loads(text, 0, NULL)), ==, 0);
    f->open->has_ended = !g_str_has_prefix(f->asked, METHOD_WATCH);
    step(f, 1);
}

static void refuse(Fixture *f, const char *pattern, StatusCode code)
{
    expect(f, pattern);
    *f->open = (Exchange){ f->open->replies, true, code, "etcd said no" };
    step(f, 1);
}

static void assert_changes(Fixture *f, const char *changes)
{
    g_assert_cmpstr(f->changes->str, ==, changes);
    g_string_truncate(f->changes, 0);
}

#define FULL_LISTING "kv/range {'key': 'cC8=', 'range_end': 'cDA=', 'limit': '500'}"

static void set_up(Fixture *f, const void *is_lease)
{
    *f = (Fixture){ { open_exchange, close_exchange }, .changes = g_string_new(NULL) };
    if (is_lease) {
        g_autoptr(GBytes) value = g_bytes_new_static("x", 1);
        f->lease = lease_new(&f->gateway, 10);
        lease_set(f->lease, "p/a", value);
        return;
    }
    f->mirror = mirror_new(&f->gateway, "p/", note_change, f);
    answer(f, FULL_LISTING, "{" HEADER(6) ", 'count': '1', 'kvs': [" PAIR(A, 5) "]}");
    answer(f, "watch *'start_revision': '7'*", "{'created': true}");
    g_assert_true(mirror_status(f->mirror)->is_current);
    assert_changes(f, "+a");
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_clear_pointer(&f->mirror, mirror_free);
    g_clear_pointer(&f->lease, lease_free);
    g_string_free(f->changes, true);
}

static void test_compacted_watch(Fixture *f, G_GNUC_UNUSED const void *row)
{
    answer(f, "watch *", "{'canceled': true, 'compact_revision': '20'}");
    g_assert_false(mirror_status(f->mirror)->is_current);
    answer(f, "kv/range *'min_mod_revision': '5'*",
           "{" HEADER(21) ", 'count': '2', 'kvs': [" PAIR(A, 5) ", " PAIR(B, 9) "]}");
    answer(f, "watch *'start_revision': '22'*", "{'events': [{'type': 'DELETE', 'kv': " PAIR(A, 23) "}]}");
    assert_changes(f, "+b-a");
    g_assert_cmpuint(mirror_status(f->mirror)->full_listings, ==, 1);
    g_assert_cmpint(mirror_status(f->mirror)->revision, ==, 23);
}

static void test_compacted_page(Fixture *f, G_GNUC_UNUSED const void *row)
{
    refuse(f, "watch *", CODE_UNAVAILABLE);
    answer(f, "kv/range *",
           "{" HEADER(10) ", 'count': '3', 'more': true, 'kvs': [" PAIR(A, 5) ", " PAIR(B, 8) "]}");
    refuse(f, "kv/range {'key': 'cC9iAA=='*'revision': '10'}", CODE_OUT_OF_RANGE);
    assert_changes(f, "");
    answer(f, "kv/range {'key': 'cC8='*",
           "{" HEADER(30) ", 'count': '2', 'more': true, 'kvs': [" PAIR(A, 5) "]}");
    answer(f, "kv/range *'revision': '30'}", "{" HEADER(31) ", 'count': '1', 'kvs': [" PAIR(C, 9) "]}");
    expect(f, "watch *'start_revision': '31'*");
    assert_changes(f, "+c");
}

static void test_deletion_out_of_sight(Fixture *f, G_GNUC_UNUSED const void *row)
{
    answer(f, "watch *", "{'events': [{'kv': " PAIR(B, 8) "}]}");
    refuse(f, "watch *", CODE_UNAVAILABLE);
    answer(f, "kv/range *'min_mod_revision': '8'*",
           "{" HEADER(12) ", 'count': '1', 'kvs': [" PAIR(B, 8) "]}");
    answer(f, FULL_LISTING, "{" HEADER(12) ", 'count': '1', 'kvs': [" PAIR(B, 8) "]}");
    assert_changes(f, "+b-a");
}

/* The restored etcd has as many keys, and is past the copy's revision again. */
static void test_other_history(Fixture *f, G_GNUC_UNUSED const void *row)
{
    refuse(f, "watch *", CODE_UNAVAILABLE);
    answer(f, "kv/range *", "{" HEADER(40) ", 'count': '1'}");
    answer(f, FULL_LISTING, "{" HEADER(40) ", 'count': '1', 'kvs': [" PAIR(C, 3) "]}");
    assert_changes(f, "+c-a");
}

static void test_nonsense(Fixture *f, G_GNUC_UNUSED const void *row)
{
    answer(f, "watch *",
           "{'events': [7, {'kv': []}, {'kv': {'key': 'cC8bAP8=', 'mod_revision': '9223372036854775807'}}]}");
    assert_changes(f, "++%1B%00%FF");
    g_assert_cmpint(mirror_status(f->mirror)->revision, ==, 6);
    mirror_refresh(f->mirror);
    step(f, 1);
    answer(f, "kv/range *", "{" HEADER(9) ", 'more': true, 'kvs': [" PAIR(A, 5) "]}");
    answer(f, "kv/range *", "{" HEADER(9) ", 'more': true, 'kvs': [" PAIR(A, 5) "]}");
    g_assert_nonnull(strstr(mirror_status(f->mirror)->retry.failure, "sent none"));
}

static void test_lost_lease(Fixture *f, G_GNUC_UNUSED const void *row)
{
    answer(f, "lease/grant {'TTL': '10'}", "{'ID': '71', 'TTL': '10'}");
    refuse(f, "kv/txn *'lease': '71'*", CODE_NOT_FOUND);
    answer(f, "lease/grant *", "{'ID': '72', 'TTL': '10'}");
    answer(f, "kv/txn *'lease': '72'*", "{'succeeded': true}");
    g_assert_null(lease_failure(f->lease));
    refuse(f, "lease/keepalive {'ID': '72'}", CODE_UNAVAILABLE);
    answer(f, "lease/keepalive {'ID': '72'}", "{'ID': '72', 'TTL': '10'}");
    answer(f, "lease/keepalive {'ID': '72'}", "{'ID': '72'}");
    g_assert_nonnull(lease_failure(f->lease));
    answer(f, "lease/grant *", "{'ID': '73', 'TTL': '10'}");
    answer(f, "kv/txn *'lease': '73'*", "{'succeeded': true}");
    g_assert_false(lease_give_up(f->lease));
    answer(f, "lease/revoke {'ID': '73'}", "{}");
    g_assert_true(lease_give_up(f->lease));
}

static void test_errors(void)
{
    static const struct {
        const char *line;
        StatusCode code;
    } rows[] = {
        { "{\"error\": \"no\", \"message\": \"no\", \"code\": 11}", CODE_OUT_OF_RANGE },
        { "{\"error\": {\"grpc_code\": 14, \"http_code\": 503, \"message\": \"no\"}}", CODE_UNAVAILABLE },
        { "{\"error\": {\"code\": 16, \"message\": \"no\"}}", CODE_UNAUTHENTICATED },
        { "{\"code\": 999, \"message\": \"no\"}", CODE_UNKNOWN },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *line = json_loads(rows[i].line, 0, NULL);
        const char *text;
        g_assert_cmpint(etcd_read_error(line, &text), ==, rows[i].code);
        g_assert_cmpstr(text, ==, "no");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/mirror/goes-on-after-a-compacted-watch", Fixture, NULL, set_up, test_compacted_watch,
               tear_down);
    g_test_add("/mirror/starts-again-after-a-compacted-page", Fixture, NULL, set_up, test_compacted_page,
               tear_down);
    g_test_add("/mirror/notices-a-deletion-out-of-sight", Fixture, NULL, set_up, test_deletion_out_of_sight,
               tear_down);
    g_test_add("/mirror/notices-another-history", Fixture, NULL, set_up, test_other_history, tear_down);
    g_test_add("/mirror/withstands-nonsense", Fixture, NULL, set_up, test_nonsense, tear_down);
    g_test_add("/lease/is-taken-again-when-lost", Fixture, "lease", set_up, test_lost_lease, tear_down);
    g_test_add_func("/gateway/reads-each-form-of-error", test_errors);
    return g_test_run();
}
