/*
 * etcd's client, logging in, asking and watching. This file takes the place of node/etcd/connection.c, so
 * nothing is dialled. Each part is the answer to one request, and its kind says how that ends:
 *
 *     +   whole, with the status 200
 *     ~   in silence
 *     !   with the connection lost, as every answer does once the parts have run out
 *     -   whole, with the status 503
 */
#include "node/etcd/client.h"
#include "node/etcd/connection.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/targets.h"

struct EtcdConnection {
    struct event *news;
    Bytes unread;
    EtcdProgress progress;
};

static Bytes answers;

EtcdConnection *etcd_connect(G_GNUC_UNUSED const EtcdEndpoint *endpoint, G_GNUC_UNUSED const char *ip,
                             G_GNUC_UNUSED SSL_CTX *tls, struct event *news)
{
    return g_memdup2(&(EtcdConnection){ news }, sizeof(EtcdConnection));
}

void etcd_disconnect(EtcdConnection *connection)
{
    g_free(connection);
}

static EtcdProgress progress_of(uint8_t kind)
{
    if (kind == '+' || kind == '-')
        return (EtcdProgress){ .has_ended = true, .status = kind == '+' ? 200 : 503 };
    return (EtcdProgress){ true, .is_closed = kind != '~', .is_silent = kind == '~', .failure = "it failed" };
}

void etcd_post(EtcdConnection *connection, const EtcdRequest *asked)
{
    assert_json_lines(bytes_of_text(asked->body));
    Cursor answer = cursor_over(part_take(&answers));
    connection->progress = progress_of(cursor_u8(&answer));
    connection->unread = cursor_rest(&answer);
    event_active(connection->news, EV_TIMEOUT, 0);
}

char *etcd_next_line(EtcdConnection *connection)
{
    return connection->unread.length > 0 ? text_of(line_take(&connection->unread)) : NULL;
}

const EtcdProgress *etcd_progress(const EtcdConnection *connection)
{
    return &connection->progress;
}

static const EtcdSettings *settings_with_password(void)
{
    static EtcdSettings settings = { .user = "a" };
    static GArray *password;
    if (!password) {
        password = inputs_of(BYTES("b"));
        settings.password_file = path_of(password);
        settings.urls = g_ptr_array_new();
        g_ptr_array_add(settings.urls, "http://127.0.0.1:1");
        g_ptr_array_add(settings.urls, "http://127.0.0.1:1");
    }
    return &settings;
}

static void ignore_news(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, G_GNUC_UNUSED void *data)
{
}

static void see_through(struct event_base *loop, Gateway *gateway, Exchange *exchange)
{
    while (!exchange->has_ended)
        event_base_loop(loop, EVLOOP_ONCE | EVLOOP_NO_EXIT_ON_EMPTY);
    g_assert_true(g_utf8_validate(exchange->failure, -1, NULL));
    g_assert_true(exchange->code == CODE_OK ? json_array_size(exchange->replies) > 0 : exchange->failure[0]);
    exchange_close(gateway, &exchange);
}

void fuzz_gateway(Bytes input)
{
    static struct event_base *loop;
    if (!loop)
        loop = loop_new();
    answers = input;
    Background *background = background_new(loop);
    struct event *news = evtimer_new(loop, ignore_news, NULL);
    Gateway *gateway = etcd_client_new(settings_with_password(), background, news, NULL);
    Exchange *asking = gateway->open(gateway, "kv/range", json_object());
    Exchange *watching = gateway->open(gateway, METHOD_WATCH, json_object());
    see_through(loop, gateway, asking);
    see_through(loop, gateway, watching);
    background_free(background);
    etcd_client_free(gateway);
    event_free(news);
}

/* clang-format off */
#define LOGIN "+{\"header\":{},\"token\":\"c\"}" PART_SEPARATOR
#define RANGE "+{\"header\":{}}" PART_SEPARATOR
#define WATCH "+{\"result\":{\"header\":{}}}\n{\"error\":{\"grpc_code\":14,\"message\":\"d\"}}" PART_SEPARATOR
/* clang-format on */

void sow_gateway(void)
{
    seed_keep("gateway", BYTES(LOGIN RANGE WATCH));
    seed_keep("gateway", BYTES(LOGIN "-{\"code\":16,\"message\":\"d\"}" PART_SEPARATOR WATCH LOGIN RANGE));
    seed_keep("gateway",
              BYTES("~" PART_SEPARATOR "-{\"code\":9}" PART_SEPARATOR "!" PART_SEPARATOR WATCH RANGE));
}
