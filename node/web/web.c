#include "node/web/web.h"

#include <event2/http.h>

#include "net/http.h"
#include "net/log.h"
#include "net/loop.h"
#include "node/web/metrics.h"
#include "node/web/page_files.h"
#include "node/web/trend.h"

enum { READING_PERIOD_MS = 1000, STUCK_AFTER_SECONDS = 30, SIGNIFICANT_DIGITS = 10 };

struct Web {
    HttpServer *server;
    Ranking *ranking;
    GTimer *uptime;
    struct event *timer;
    ReadFunction *read;
    void *context;

    GMutex lock;    /* for the rest */
    json_t *status; /* the last reading; NULL before the first */
    double read_at_s;
    Trend *trend;
};

static void on_timer(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *data)
{
    Web *web = data;
    Reading reading = { 0 };
    web->read(web->context, &reading);
    double uptime_s = g_timer_elapsed(web->uptime, NULL);
    json_t *status = reading_to_json(&reading, web->ranking);
    json_object_set_new(status, "uptime", json_real(uptime_s));

    g_mutex_lock(&web->lock);
    json_decref(web->status);
    web->status = status;
    web->read_at_s = uptime_s;
    trend_add(web->trend, uptime_s, &reading);
    g_mutex_unlock(&web->lock);
}

/* Routes. Each runs under the lock. */

/* Each of these gives NULL if the process is fit to answer, and otherwise why it is not. */
typedef const char *Check(const Web *web);

static const char *check_alive(const Web *web)
{
    bool is_stuck = web->status && g_timer_elapsed(web->uptime, NULL) - web->read_at_s > STUCK_AFTER_SECONDS;
    return is_stuck ? "its main loop does not answer" : NULL;
}

static const char *check_read(const Web *web)
{
    return web->status ? check_alive(web) : "it is starting";
}

static const char *check_ready(const Web *web)
{
    const char *fault = check_read(web);
    return fault ? fault : json_string_value(json_object_get(web->status, "unready"));
}

static void write_metrics(const Web *web, GString *out)
{
    metrics_write(out, web->status);
}

static void write_status(const Web *web, GString *out)
{
    json_auto_t *status = json_copy(web->status);
    json_object_set_new(status, "time", json_integer(g_get_real_time() / G_USEC_PER_SEC));
    json_object_set_new(status, "trend", trend_to_json(web->trend));
    g_autofree char *text = json_dumps(status, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    g_string_append(out, text);
}

static const struct {
    const char *path, *type;
    Check *check;
    const char *text;
    void (*write)(const Web *web, GString *out);
} routes[] = {
    { "/healthz", "text/plain; charset=utf-8", check_alive, .text = "ok\n" },
    { "/readyz", "text/plain; charset=utf-8", check_ready, .text = "ok\n" },
    { "/metrics", "text/plain; version=0.0.4; charset=utf-8", check_read, .write = write_metrics },
    { "/status.json", "application/json", check_read, .write = write_status },
    { "/", "text/html; charset=utf-8", .text = PAGE_INDEX_HTML },
    { "/status.css", "text/css; charset=utf-8", .text = PAGE_STATUS_CSS },
    { "/status.js", "text/javascript; charset=utf-8", .text = PAGE_STATUS_JS },
    { "/icon.svg", "image/svg+xml", .text = PAGE_ICON_SVG },
};

static void respond(void *context, const char *path, HttpReply *reply)
{
    Web *web = context;
    size_t i = 0;
    while (i < G_N_ELEMENTS(routes) && !g_str_equal(routes[i].path, path))
        i++;
    if (i == G_N_ELEMENTS(routes)) {
        reply->status = HTTP_NOTFOUND;
        g_string_append(reply->body, "picket serves /, /metrics, /healthz and /readyz\n");
        return;
    }

    g_mutex_lock(&web->lock);
    const char *fault = routes[i].check ? routes[i].check(web) : NULL;
    if (fault) {
        reply->status = HTTP_SERVUNAVAIL;
        g_string_append_printf(reply->body, "%s\n", fault);
    } else {
        reply->type = routes[i].type;
        if (routes[i].write)
            routes[i].write(web, reply->body);
        else
            g_string_append(reply->body, routes[i].text);
    }
    g_mutex_unlock(&web->lock);
}

bool web_open(const MonitoringSettings *settings, Web **opened, GError **error)
{
    if (!settings->listen)
        return true;
    g_autoptr(Web) web = g_new(Web, 1);
    *web = (Web){ .ranking = ranking_new(), .uptime = g_timer_new(), .trend = trend_new() };
    g_mutex_init(&web->lock);
    web->server = http_server_new(settings->listen, settings->hosts, respond, web, error);
    if (!web->server)
        return false;
    log_notice("The status page is at http://%s/", http_server_address(web->server));
    *opened = g_steal_pointer(&web);
    return true;
}

void web_free(Web *web)
{
    web_unwatch(web);
    g_clear_pointer(&web->server, http_server_free);
    json_decref(web->status);
    trend_free(web->trend);
    ranking_free(web->ranking);
    g_timer_destroy(web->uptime);
    g_mutex_clear(&web->lock);
    g_free(web);
}

Ranking *web_ranking(Web *web)
{
    return web ? web->ranking : NULL;
}

void web_watch(Web *web, struct event_base *loop, ReadFunction *read, void *context)
{
    if (!web)
        return;
    web->read = read;
    web->context = context;
    on_timer(-1, EV_TIMEOUT, web);
    web->timer = event_new(loop ? loop : http_server_loop(web->server), -1, EV_PERSIST, on_timer, web);
    timer_start(web->timer, READING_PERIOD_MS);
}

/* From another thread, event_free() waits for a callback that is under way. */
void web_unwatch(Web *web)
{
    if (web)
        g_clear_pointer(&web->timer, event_free);
}
