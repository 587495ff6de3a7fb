#include "node/etcd/connection.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "net/loop.h"
#include "net/socket.h"

enum {
    FOR_EVER_S = 366 * 24 * 3600,
    MAX_HEAD_BYTES = 16 << 10,
    MAX_BODY_BYTES = 128 << 20, /* of a whole watch too, which is then opened again */
};

struct EtcdConnection {
    const EtcdEndpoint *endpoint;
    struct evhttp_connection *http;
    struct evbuffer *answer;
    struct event *news, *silence;
    const char *distrust; /* why the server's certificate was refused */
    unsigned silence_ms;
    bool is_endless;
    EtcdProgress progress;
};

static void end(EtcdConnection *connection, const char *failure)
{
    if (connection->progress.has_ended)
        return;
    connection->progress.has_ended = true;
    connection->progress.failure = failure;
    evtimer_del(connection->silence);
    event_active(connection->news, EV_TIMEOUT, 0);
}

static void on_silence(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *connection)
{
    ((EtcdConnection *)connection)->progress.is_silent = true;
    end(connection, "it does not answer");
}

static void on_data(struct evhttp_request *request, void *data)
{
    EtcdConnection *connection = data;
    connection->progress.status = evhttp_request_get_response_code(request);
    evbuffer_add_buffer(connection->answer, evhttp_request_get_input_buffer(request));
    if (connection->is_endless)
        evtimer_del(connection->silence);
    else
        timer_start(connection->silence, connection->silence_ms);
    event_active(connection->news, EV_TIMEOUT, 0);
}

static const char *explain_loss(const EtcdConnection *connection)
{
    struct bufferevent *stream = evhttp_connection_get_bufferevent(connection->http);
    const char *reason = connection->distrust;
    for (unsigned long cause; !reason && (cause = bufferevent_get_openssl_error(stream));)
        reason = ERR_GET_LIB(cause) == ERR_LIB_SSL ? ERR_reason_error_string(cause) : NULL;
    return reason ? reason : "the connection was refused or lost";
}

static void on_done(struct evhttp_request *request, void *data)
{
    EtcdConnection *connection = data;
    bool is_whole = request && evhttp_request_get_response_code(request) != 0;
    if (is_whole) {
        on_data(request, connection);
        evbuffer_add(connection->answer, "\n", 1);
    }
    end(connection, is_whole ? NULL : explain_loss(connection));
}

static void on_closed(G_GNUC_UNUSED struct evhttp_connection *http, void *connection)
{
    ((EtcdConnection *)connection)->progress.is_closed = true;
}

static int note_distrust(int is_trusted, X509_STORE_CTX *store)
{
    EtcdConnection *connection =
        SSL_get_app_data(X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx()));
    if (!is_trusted)
        connection->distrust = X509_verify_cert_error_string(X509_STORE_CTX_get_error(store));
    return is_trusted;
}

/* The certificate must name the URL's host. Only a name may be sent as SNI (RFC 6066, 3). */
static struct bufferevent *tls_stream(EtcdConnection *connection, struct event_base *loop, SSL_CTX *settings)
{
    const char *host = connection->endpoint->host;
    SSL *tls = SSL_new(settings);
    if (!tls)
        g_error("out of memory for a connection to etcd");
    SSL_set_app_data(tls, connection);
    SSL_set_verify(tls, SSL_VERIFY_PEER, note_distrust);
    if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host) &&
        !(SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host)))
        end(connection, "TLS cannot check that host name");
    struct bufferevent *stream = bufferevent_openssl_socket_new(
        loop, -1, tls, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS);
    bufferevent_openssl_set_allow_dirty_shutdown(stream, true);
    return stream;
}

EtcdConnection *etcd_connect(const EtcdEndpoint *endpoint, const char *ip, SSL_CTX *tls, struct event *news)
{
    struct event_base *loop = event_get_base(news);
    EtcdConnection *connection = g_new(EtcdConnection, 1);
    *connection = (EtcdConnection){
        .endpoint = endpoint,
        .answer = evbuffer_new(),
        .news = news,
        .silence = evtimer_new(loop, on_silence, connection),
    };
    struct bufferevent *stream = endpoint->uses_tls ? tls_stream(connection, loop, tls) : NULL;
    connection->http = evhttp_connection_base_bufferevent_new(loop, NULL, stream, ip, endpoint->port);
    evhttp_connection_set_timeout(connection->http, FOR_EVER_S);
    evhttp_connection_set_max_headers_size(connection->http, MAX_HEAD_BYTES);
    evhttp_connection_set_max_body_size(connection->http, MAX_BODY_BYTES);
    evhttp_connection_set_closecb(connection->http, on_closed, connection);
    connection->progress.is_closed = connection->progress.has_ended;
    return connection;
}

void etcd_disconnect(EtcdConnection *connection)
{
    evhttp_connection_free(connection->http);
    event_free(connection->silence);
    evbuffer_free(connection->answer);
    g_free(connection);
}

/* With Hasleader, a member that is cut off from its leader refuses requests and ends its watches. */
static void add_headers(struct evkeyvalq *headers, const EtcdEndpoint *endpoint, const char *token)
{
    evhttp_add_header(headers, "Host", endpoint->address);
    evhttp_add_header(headers, "Content-Type", "application/json");
    evhttp_add_header(headers, "Grpc-Metadata-Hasleader", "true");
    if (token[0])
        evhttp_add_header(headers, "Authorization", token);
}

void etcd_post(EtcdConnection *connection, const EtcdRequest *asked)
{
    if (connection->progress.is_closed)
        return;
    struct evhttp_request *request = evhttp_request_new(on_done, connection);
    evhttp_request_set_chunked_cb(request, on_data);
    add_headers(evhttp_request_get_output_headers(request), connection->endpoint, asked->token);
    evbuffer_add(evhttp_request_get_output_buffer(request), asked->body, strlen(asked->body));

    bool is_first = !connection->progress.has_ended;
    g_autofree char *path = g_strconcat("/v3/", asked->method, NULL);
    connection->is_endless = asked->is_endless;
    connection->silence_ms = asked->silence_ms;
    connection->progress = (EtcdProgress){ 0 };
    timer_start(connection->silence, connection->silence_ms);
    if (evhttp_make_request(connection->http, request, EVHTTP_REQ_POST, path) != 0)
        end(connection, "no connection can be opened");
    else if (is_first)
        socket_tune(bufferevent_getfd(evhttp_connection_get_bufferevent(connection->http)));
}

char *etcd_next_line(EtcdConnection *connection)
{
    return evbuffer_readln(connection->answer, NULL, EVBUFFER_EOL_LF);
}

const EtcdProgress *etcd_progress(const EtcdConnection *connection)
{
    return &connection->progress;
}
