#include "node/etcd/endpoint.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "proto/byte_order_mark.h"
#include "proto/error.h"

#define MISUSE(error, ...) (g_set_error((error), PICKET_ERROR, ERROR_USAGE, __VA_ARGS__), false)

enum { DEFAULT_PORT = 2379 };

static void endpoint_free(void *data)
{
    EtcdEndpoint *endpoint = data;
    g_free(endpoint->url);
    g_free(endpoint->host);
    g_free(endpoint->address);
    g_free(endpoint);
}

static bool names_a_server(GUri *uri)
{
    return uri && g_strv_contains((const char *[]){ "http", "https", NULL }, g_uri_get_scheme(uri)) &&
           g_uri_get_host(uri) && g_uri_get_host(uri)[0] && g_uri_get_port(uri) != 0 &&
           strlen(g_uri_get_path(uri)) <= 1 && !g_uri_get_query(uri);
}

static bool add_endpoint(GPtrArray *endpoints, const char *url, GError **error)
{
    if (strchr(url, '@'))
        return MISUSE(error, "an etcd URL takes no user or password: set cluster.etcd.user and "
                             "cluster.etcd.password-file");
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    if (!names_a_server(uri))
        return MISUSE(error, "'%s' is not an etcd URL: write http://HOST:PORT or https://HOST:PORT", url);
    const char *host = g_uri_get_host(uri);
    int port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : DEFAULT_PORT;
    EtcdEndpoint endpoint = {
        .url = g_strdup(url),
        .host = g_strdup(host),
        .address = g_strdup_printf(strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port),
        .port = port,
        .uses_tls = g_str_equal(g_uri_get_scheme(uri), "https"),
    };
    g_ptr_array_add(endpoints, g_memdup2(&endpoint, sizeof endpoint));
    return true;
}

static bool settings_fit(const EtcdSettings *settings, const GPtrArray *endpoints, GError **error)
{
    if (endpoints->len == 0)
        return MISUSE(error, "--etcd takes one or more URLs, such as http://192.0.2.1:2379");
    if (!settings->cert_file != !settings->key_file)
        return MISUSE(error, "cluster.etcd.cert-file and cluster.etcd.key-file go together");
    if (!settings->user != !settings->password_file)
        return MISUSE(error, "cluster.etcd.user and cluster.etcd.password-file go together");
    if (settings->user && !g_utf8_validate(settings->user, -1, NULL))
        return MISUSE(error, "cluster.etcd.user is not UTF-8");
    for (guint i = 0; i < endpoints->len; i++) {
        const EtcdEndpoint *endpoint = endpoints->pdata[i];
        if (!endpoint->uses_tls && (settings->ca_file || settings->cert_file))
            return MISUSE(error, "certificates for etcd are set, but %s is not https", endpoint->url);
    }
    return true;
}

GPtrArray *etcd_endpoints(const EtcdSettings *settings, GError **error)
{
    g_autoptr(GPtrArray) endpoints = g_ptr_array_new_with_free_func(endpoint_free);
    for (guint i = 0; i < settings->urls->len; i++) {
        const char *url = settings->urls->pdata[i];
        if (url[0] && !add_endpoint(endpoints, url, error))
            return NULL;
    }
    return settings_fit(settings, endpoints, error) ? g_steal_pointer(&endpoints) : NULL;
}

static bool was_loaded(int result, const char *path, GError **error)
{
    unsigned long cause = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(cause) ? g_strerror(ERR_GET_REASON(cause)) : ERR_reason_error_string(cause);
    return result == 1 || FAIL(error, "cannot use %s for etcd: %s", path, reason ? reason : "it is not PEM");
}

static bool load_files(SSL_CTX *tls, const EtcdSettings *settings, GError **error)
{
    const char *ca = settings->ca_file, *cert = settings->cert_file, *key = settings->key_file;
    if (!was_loaded(ca ? SSL_CTX_load_verify_file(tls, ca) : SSL_CTX_set_default_verify_paths(tls),
                    ca ? ca : "the system's certificates", error))
        return false;
    return !cert || (was_loaded(SSL_CTX_use_certificate_chain_file(tls, cert), cert, error) &&
                     was_loaded(SSL_CTX_use_PrivateKey_file(tls, key, SSL_FILETYPE_PEM), key, error) &&
                     was_loaded(SSL_CTX_check_private_key(tls), key, error));
}

SSL_CTX *etcd_tls_settings(const EtcdSettings *settings, GError **error)
{
    static char no_passphrase[] = "";
    SSL_CTX *tls = SSL_CTX_new(TLS_client_method());
    if (!was_loaded(tls != NULL, "TLS", error))
        return NULL;
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    SSL_CTX_set_default_passwd_cb_userdata(tls, no_passphrase);
    if (!load_files(tls, settings, error))
        g_clear_pointer(&tls, SSL_CTX_free);
    return tls;
}

char *etcd_password(const EtcdSettings *settings, GError **error)
{
    g_autofree char *content = NULL;
    if (!g_file_get_contents(settings->password_file, &content, NULL, error)) {
        g_prefix_error(error, "no password for etcd: ");
        return NULL;
    }
    const char *line = text_after_order_mark(content);
    line += strspn(line, "\r\n");
    if (line[0] && g_utf8_validate(line, -1, NULL))
        return g_strndup(line, strcspn(line, "\r\n"));
    g_set_error(error, PICKET_ERROR, ERROR_FAILED, "no password for etcd: %s is empty, or not UTF-8",
                settings->password_file);
    return NULL;
}
