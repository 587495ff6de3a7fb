#include "tests/cluster/mock.h"

#include <unistd.h>

#include "net/socket.h"
#include "node/cluster/store.h"
#include "tests/support/rules.h"

Proxy proxy_for(TestNode *node)
{
    test_node_stop(node, SIGKILL);
    StateStore *store = store_open(node->state_folder, NULL);
    State *state = store_load_state(store, NULL);
    Proxy proxy = { store_load_identity(store, NULL), state->ledger->cluster };
    state_free(state);
    store_close(store);
    return proxy;
}

void send_fields(SSL *probe, FrameType type, uint64_t id, const Field *schema, const void *message)
{
    g_autoptr(GBytes) body = fields_encode(schema, message);
    probe_send(probe, type, id, bytes_of_block(body));
}

void greet(SSL *probe, const Proxy *proxy, Purpose purpose)
{
    send_fields(probe, FRAME_HELLO, 0, hello_fields, &(Hello){ PROTOCOL_NEWEST, proxy->cluster, purpose });
}

void assert_goodbye(TestNode *node, SSL *probe, const char *reason)
{
    probe_await(probe, FRAME_GOODBYE, reason);
    probe_close(probe);
    g_assert_cmpint(test_node_count(node, "refused.bad_work"), >, 0);
    g_assert_nonnull(strstr(test_node_read(node, "log"), reason));
}

SSL *open_work_link(TestNode *server, const Proxy *proxy)
{
    SSL *probe = probe_open(server, proxy->identity);
    greet(probe, proxy, PURPOSE_WORK);
    probe_await(probe, FRAME_CREDIT, "");
    return probe;
}

Binding *test_binding(const char *rules)
{
    g_autoptr(Bundle) source = bundle_of_files((const char *[]){ "test.rules", rules, NULL });
    g_autoptr(GBytes) terms = g_bytes_new_static("", 0);
    return binding_compile(source, terms, &(MatcherSettings){ 0 }, NULL);
}

void offer(SSL *probe, const Binding *binding, Hash digest, Bytes source)
{
    send_fields(probe, FRAME_BIND, 0, bind_schema,
                &(BindMessage){ MATCHER_VERSION, binding->source->hash, digest });
    probe_await(probe, FRAME_WANT_SOURCE, "");
    probe_send(probe, FRAME_SOURCE, 0, source);
}

static void *send_heartbeats(void *data)
{
    StandIn *worker = data;
    for (; !g_atomic_int_get(&worker->has_ended); g_usleep(100000))
        probe_send(worker->control, FRAME_HEARTBEAT, 0, BYTES(""));
    return NULL;
}

static bool has_work_link(TestNode *origin)
{
    g_autoptr(CtlRun) run = ctl(origin, "--json status");
    const json_t *peer = json_array_get(json_object_get(run->json, "links"), 0);
    return json_integer_value(json_object_get(peer, "work_links")) > 0;
}

/* In a fleet an idle node has no work links, unless it is told to keep them. */
static void have_it_dial_while_idle(TestNode *origin)
{
    g_autofree char *flags = g_strconcat(origin->flags, " --set cluster.keep-workers=yes", NULL);
    test_node_stop(origin, SIGTERM);
    g_assert_true(test_node_start(origin, flags));
}

void stand_in_begin(StandIn *worker, TestNode *origin, TestNode *replaced, CreditMessage credit)
{
    Proxy proxy = proxy_for(replaced);
    if (test_nodes_use_etcd())
        have_it_dial_while_idle(origin);
    int listener = socket_listen(replaced->address, NULL);
    while (!worker->control || !worker->work) {
        SSL *probe = probe_accept(listener, proxy.identity);
        FrameHeader header;
        g_autoptr(GBytes) body = probe_receive(probe, &header);
        Hello hello = { 0 };
        g_assert_true(fields_decode(hello_fields, bytes_of_block(body), &hello));
        greet(probe, &proxy, hello.purpose);
        *(hello.purpose == PURPOSE_WORK ? &worker->work : &worker->control) = probe;
        if (hello.purpose == PURPOSE_CONTROL)
            worker->pulse = g_thread_new("pulse", send_heartbeats, worker);
    }
    close(listener);
    identity_free(proxy.identity);
    send_fields(worker->work, FRAME_CREDIT, 0, credit_schema, &credit);
    WAIT_UNTIL(has_work_link(origin));
}

void stand_in_end(StandIn *worker)
{
    g_atomic_int_set(&worker->has_ended, true);
    g_thread_join(worker->pulse);
    probe_close(worker->control);
    g_clear_pointer(&worker->work, probe_close);
}

void assert_status_says(TestNode *node, const char *words)
{
    g_autoptr(CtlRun) run = ctl(node, "status");
    g_assert_nonnull(strstr(run->out, words));
}
