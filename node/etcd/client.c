#include "node/etcd/client.h"

#include <openssl/ssl.h>

#include "net/socket.h"
#include "node/etcd/connection.h"
#include "node/etcd/messages.h"
#include "proto/fields.h"

/* An etcd that is only overloaded would be made worse by giving up on it and asking again. */
enum { SHORTEST_SILENCE_MS = 3000, LONGEST_SILENCE_MS = 12000 };

typedef struct {
    Exchange exchange;
    const char *method;
    char *body;
    EtcdConnection *connection; /* NULL while it waits for an address or a token, and once it has ended */
    unsigned turn;              /* the client's, when it was sent */
    unsigned endpoints_tried;
    bool is_on_old_connection, has_renewed_token;
} Call;

typedef struct {
    Gateway gateway;
    const EtcdSettings *settings;
    Background *background;
    struct event *news, *step;
    GPtrArray *endpoints;
    SSL_CTX *tls; /* NULL if no endpoint uses it */
    GQueue calls;

    unsigned turn; /* rises with each move to the next endpoint */
    char *ip;      /* of that endpoint, once it is resolved */
    bool is_resolving;
    unsigned silence_ms; /* that a call is allowed. It doubles with each that is silent, and shrinks with each
                            answer */
    EtcdConnection *spare;
    char *token; /* NULL until it has logged in; empty if none is needed */
    Exchange *login;
} Client;

static const EtcdEndpoint *endpoint_at(const Client *client, unsigned turn)
{
    return client->endpoints->pdata[turn % client->endpoints->len];
}

static void step_soon(const Client *client)
{
    event_active(client->step, EV_TIMEOUT, 0);
}

static bool is_watch(const Call *call)
{
    return g_str_equal(call->method, METHOD_WATCH);
}

static bool is_waiting(const Call *call)
{
    return !call->connection && !call->exchange.has_ended;
}

static void end_call(const Client *client, Call *call, StatusCode code, const char *failure)
{
    g_clear_pointer(&call->connection, etcd_disconnect);
    call->exchange.has_ended = true;
    call->exchange.code = code;
    text_copy_printable(call->exchange.failure, sizeof call->exchange.failure, bytes_of_text(failure));
    event_active(client->news, EV_TIMEOUT, 0);
    step_soon(client);
}

static void fail_call(const Client *client, Call *call, StatusCode code, const char *reason)
{
    g_autofree char *failure =
        g_strdup_printf("etcd at %s: %s", endpoint_at(client, call->turn)->url, reason);
    end_call(client, call, code, failure);
}

/* Endpoints */

/* A watch on an endpoint that has failed would only fall silent, so it is ended. */
static void move_on(Client *client, const char *reason)
{
    for (const GList *item = client->calls.head; item; item = item->next) {
        Call *call = item->data;
        if (call->connection && is_watch(call))
            fail_call(client, call, CODE_UNAVAILABLE, reason);
    }
    client->turn++;
    g_clear_pointer(&client->ip, g_free);
    g_clear_pointer(&client->spare, etcd_disconnect);
    SSL_CTX *renewed = client->tls ? etcd_tls_settings(client->settings, NULL) : NULL;
    if (renewed) {
        SSL_CTX_free(client->tls);
        client->tls = renewed;
    }
}

static void try_elsewhere(Client *client, Call *call, StatusCode code, const char *reason)
{
    g_clear_pointer(&call->connection, etcd_disconnect);
    if (++call->endpoints_tried >= client->endpoints->len)
        fail_call(client, call, code, reason);
    if (call->turn == client->turn)
        move_on(client, reason);
    step_soon(client);
}

typedef struct {
    Client *client;
    unsigned turn;
    char *ip;
    GError *error;
} Lookup;

/* Each round of the endpoints takes the next address of a name that has several. */
static void look_up(void *data)
{
    Lookup *lookup = data;
    lookup->ip = socket_resolve(endpoint_at(lookup->client, lookup->turn)->address,
                                lookup->turn / lookup->client->endpoints->len, &lookup->error);
}

static void finish_lookup(void *data)
{
    g_autofree Lookup *lookup = data;
    g_autoptr(GError) error = lookup->error;
    g_autofree char *ip = lookup->ip;
    Client *client = lookup->client;
    client->is_resolving = false;
    if (lookup->turn == client->turn)
        client->ip = g_steal_pointer(&ip);
    for (const GList *item = client->calls.head; item && error; item = item->next) {
        Call *call = item->data;
        if (is_waiting(call)) {
            call->turn = lookup->turn;
            try_elsewhere(client, call, CODE_UNAVAILABLE, error->message);
        }
    }
    step_soon(client);
}

static void resolve(Client *client)
{
    if (client->is_resolving)
        return;
    client->is_resolving = true;
    Lookup lookup = { .client = client, .turn = client->turn };
    background_run(client->background, look_up, finish_lookup, g_memdup2(&lookup, sizeof lookup));
}

/* Logging in */

static void log_in(Client *client, Call *waiting)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *password = client->login ? NULL : etcd_password(client->settings, &error);
    if (error)
        end_call(client, waiting, CODE_UNAUTHENTICATED, error->message);
    else if (password)
        client->login =
            client->gateway.open(&client->gateway, "auth/authenticate",
                                 json_pack("{ss ss}", "name", client->settings->user, "password", password));
}

/* An etcd that has no passwords yet fails the precondition, and is used without a token. */
static void finish_login(Client *client)
{
    const Exchange *login = client->login;
    const char *token = json_string_value(json_object_get(json_array_get(login->replies, 0), "token"));
    if (login->code == CODE_OK || login->code == CODE_FAILED_PRECONDITION)
        client->token = g_strdup(token ? token : "");
    for (const GList *item = client->calls.head; item && !client->token; item = item->next)
        if (is_waiting(item->data))
            end_call(client, item->data, login->code, login->failure);
    exchange_close(&client->gateway, &client->login);
}

/* Besides running out, a token is void once users or roles change. Those two errors have no code of their
 * own. */
static bool asks_for_new_token(StatusCode code, const char *text)
{
    return code == CODE_UNAUTHENTICATED || strstr(text, "revision of auth store is old") ||
           strstr(text, "user name is empty");
}

/* Calls */

static void send_call(Client *client, Call *call)
{
    bool is_login = &call->exchange == client->login;
    if (!client->token && !is_login) {
        log_in(client, call);
        return;
    }
    if (!client->ip) {
        resolve(client);
        return;
    }
    if (client->spare && etcd_progress(client->spare)->is_closed)
        g_clear_pointer(&client->spare, etcd_disconnect);
    call->turn = client->turn;
    call->is_on_old_connection = client->spare != NULL;
    call->connection =
        client->spare ? g_steal_pointer(&client->spare)
                      : etcd_connect(endpoint_at(client, call->turn), client->ip, client->tls, client->step);
    json_array_clear(call->exchange.replies);
    EtcdRequest request = { call->method, call->body, is_login ? "" : client->token, client->silence_ms,
                            is_watch(call) };
    etcd_post(call->connection, &request);
}

static void take_error(Client *client, Call *call, StatusCode code, const char *text)
{
    bool is_the_members_fault = code == CODE_UNAVAILABLE || code == CODE_DEADLINE_EXCEEDED ||
                                code == CODE_CANCELLED || code == CODE_UNKNOWN;
    bool may_retry = !is_watch(call); /* whoever watches must first list what it has missed */
    if (may_retry && client->settings->user && asks_for_new_token(code, text) && !call->has_renewed_token) {
        call->has_renewed_token = true;
        g_clear_pointer(&call->connection, etcd_disconnect);
        g_clear_pointer(&client->token, g_free);
        step_soon(client);
    } else if (may_retry && is_the_members_fault) {
        try_elsewhere(client, call, code, text);
    } else {
        fail_call(client, call, code, text);
    }
}

/* The methods that stream wrap each message in `result`. */
static void take_line(Client *client, Call *call, const char *line)
{
    json_auto_t *message = json_loads(line, 0, NULL);
    json_t *result = json_object_get(message, "result");
    const char *text;
    StatusCode code = etcd_read_error(message, &text);
    int status = etcd_progress(call->connection)->status;
    if (code != CODE_OK) {
        take_error(client, call, code, text);
    } else if (status == 200 && json_object_get(result ? result : message, "header")) {
        json_array_append(call->exchange.replies, result ? result : message);
        if (is_watch(call))
            event_active(client->news, EV_TIMEOUT, 0);
    } else {
        g_autofree char *reason = g_strdup_printf("HTTP status %d, with: %.200s", status, line);
        take_error(client, call, CODE_UNKNOWN, reason);
    }
}

static void conclude(Client *client, Call *call)
{
    EtcdProgress progress = *etcd_progress(call->connection);
    unsigned silence_ms =
        progress.is_silent ? 2 * client->silence_ms : client->silence_ms - client->silence_ms / 8;
    client->silence_ms = CLAMP(silence_ms, SHORTEST_SILENCE_MS, LONGEST_SILENCE_MS);
    if (!progress.failure && !is_watch(call) && json_array_size(call->exchange.replies) > 0) {
        if (!client->spare && call->turn == client->turn)
            client->spare = g_steal_pointer(&call->connection);
        end_call(client, call, CODE_OK, "");
    } else if (call->is_on_old_connection && progress.is_closed && !progress.status) {
        g_clear_pointer(&call->connection, etcd_disconnect); /* it was closed while it lay idle */
        step_soon(client);
    } else {
        take_error(client, call, CODE_UNAVAILABLE, progress.failure ? progress.failure : "its answer ended");
    }
}

static void read_answer(Client *client, Call *call)
{
    for (char *line; call->connection && (line = etcd_next_line(call->connection)); free(line))
        if (line[0])
            take_line(client, call, line);
    if (call->connection && etcd_progress(call->connection)->has_ended)
        conclude(client, call);
}

static void on_step(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Client *client = data;
    if (client->login && client->login->has_ended)
        finish_login(client);
    for (const GList *item = client->calls.head; item; item = item->next) {
        Call *call = item->data;
        if (is_waiting(call))
            send_call(client, call);
        else
            read_answer(client, call);
    }
}

static Exchange *open_call(Gateway *gateway, const char *method, json_t *request)
{
    Client *client = (Client *)gateway;
    Call *call = g_new(Call, 1);
    *call = (Call){ .exchange.replies = json_array(),
                    .method = method,
                    .body = json_dumps(request, JSON_COMPACT) };
    json_decref(request);
    g_queue_push_tail(&client->calls, call);
    step_soon(client);
    return &call->exchange;
}

static void close_call(Gateway *gateway, Exchange *exchange)
{
    Call *call = (Call *)exchange;
    g_queue_remove(&((Client *)gateway)->calls, call);
    g_clear_pointer(&call->connection, etcd_disconnect);
    json_decref(exchange->replies);
    free(call->body);
    g_free(call);
}

static bool load_secrets(Client *client, GError **error)
{
    bool uses_tls = false;
    for (guint i = 0; i < client->endpoints->len; i++)
        uses_tls |= endpoint_at(client, i)->uses_tls;
    if (uses_tls && !(client->tls = etcd_tls_settings(client->settings, error)))
        return false;
    g_autofree char *password = client->settings->user ? etcd_password(client->settings, error) : NULL;
    return password || !client->settings->user;
}

/* Nodes start at different endpoints, which spreads a fleet over etcd's members. */
Gateway *etcd_client_new(const EtcdSettings *settings, Background *background, struct event *news,
                         GError **error)
{
    GPtrArray *endpoints = etcd_endpoints(settings, error);
    if (!endpoints)
        return NULL;
    Client *client = g_new(Client, 1);
    *client = (Client){
        .gateway = { open_call, close_call },
        .settings = settings,
        .background = background,
        .news = news,
        .step = evtimer_new(event_get_base(news), on_step, client),
        .endpoints = endpoints,
        .turn = g_random_int_range(0, (gint32)endpoints->len),
        .silence_ms = SHORTEST_SILENCE_MS,
        .token = settings->user ? NULL : g_strdup(""),
    };
    if (load_secrets(client, error))
        return &client->gateway;
    etcd_client_free(&client->gateway);
    return NULL;
}

void etcd_client_free(Gateway *gateway)
{
    Client *client = (Client *)gateway;
    exchange_close(gateway, &client->login);
    g_clear_pointer(&client->spare, etcd_disconnect);
    event_free(client->step);
    SSL_CTX_free(client->tls);
    g_ptr_array_unref(client->endpoints);
    g_free(client->token);
    g_free(client->ip);
    g_free(client);
}
