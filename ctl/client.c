#include "ctl/client.h"

#include <signal.h>

#include "net/loop.h"
#include "net/socket.h"
#include "proto/error.h"
#include "proto/fields.h"

/* A node sends progress several times a second while it works on a request. */
enum { SILENCE_MS = 20000 };

struct Client {
    struct event_base *loop;
    Link *link; /* NULL once it has closed */
    uint64_t id;
    ProgressFunction *show_progress;
    unsigned interrupts;
    struct event *pause; /* while it waits for no reply */
    json_t *reply;
    GError *failure;
};

static void give_up(Client *client, const char *reason)
{
    if (!client->failure)
        g_set_error(&client->failure, PICKET_ERROR, ERROR_FAILED, "no answer from the node: %s", reason);
}

static void on_frame(Link *link, const FrameHeader *header, Bytes body, void *data)
{
    Client *client = data;
    json_auto_t *content = json_loadb((const char *)body.at, body.length, 0, NULL);
    link_set_deadline(link, header->type == FRAME_REPLY ? 0 : SILENCE_MS);
    if (!json_is_object(content))
        give_up(client, "it did not understand picketctl " PICKET_VERSION);
    else if (header->type == FRAME_REPLY && !client->reply)
        client->reply = json_incref(content);
    else if (client->show_progress)
        client->show_progress(content);
}

static void on_closed(G_GNUC_UNUSED Link *link, LinkEnd end, const char *reason, void *data)
{
    Client *client = data;
    client->link = NULL;
    give_up(client, end == LINK_STALLED ? "it seems to be frozen" : reason);
}

static void on_signal(G_GNUC_UNUSED evutil_socket_t number, G_GNUC_UNUSED short what, void *data)
{
    Client *client = data;
    if (client->interrupts++ == 0 && client->link)
        link_send(client->link, FRAME_INTERRUPT, client->id, BYTES(""));
    else
        give_up(client, "interrupted");
}

Client *client_connect(const char *state_folder, GError **error)
{
    static const LinkHandlers handlers = { .frame = on_frame, .closed = on_closed };
    g_autoptr(GError) cause = NULL;
    int fd = socket_connect_local(state_folder, &cause);
    if (fd < 0) {
        g_set_error(error, PICKET_ERROR, ERROR_FAILED,
                    "%s. Start a node with `picket --state %s`, or name a running one with --state, as the "
                    "user that it runs as",
                    cause->message, state_folder);
        return NULL;
    }
    Client *client = g_new0(Client, 1);
    client->loop = loop_new();
    client->link = link_new_local(client->loop, fd, &handlers, client);
    return client;
}

void client_free(Client *client)
{
    if (client->link)
        link_close(client->link, NULL);
    event_base_free(client->loop);
    g_clear_error(&client->failure);
    g_free(client);
}

void client_attach_bundle(Client *client, GBytes *bundle)
{
    link_send_borrowed(client->link, FRAME_BUNDLE, 0, BYTES(""), bytes_of_block(bundle),
                       (GDestroyNotify)g_bytes_unref, g_bytes_ref(bundle));
}

void client_attach_file(Client *client, char purpose, const char *name, int fd)
{
    g_autofree char *body = g_strdup_printf("%c%.4000s", purpose, name);
    link_send_descriptor(client->link, 0, bytes_of_text(body), fd);
}

static bool is_waiting(const Client *client)
{
    if (client->pause)
        return client->interrupts == 0 && evtimer_pending(client->pause, NULL);
    return !client->reply && !client->failure;
}

static void run_loop(Client *client)
{
    struct event *signals[] = {
        evsignal_new(client->loop, SIGINT, on_signal, client),
        evsignal_new(client->loop, SIGTERM, on_signal, client),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        event_add(signals[i], NULL);
    while (is_waiting(client))
        event_base_loop(client->loop, EVLOOP_ONCE);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        event_free(signals[i]);
}

json_t *client_ask(Client *client, const json_t *request, ProgressFunction *show_progress, GError **error)
{
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    client->show_progress = show_progress;
    if (client->link) {
        link_send(client->link, FRAME_REQUEST, ++client->id, bytes_of_text(text));
        link_set_deadline(client->link, SILENCE_MS);
        run_loop(client);
    }
    if (!client->reply)
        g_propagate_error(error, g_error_copy(client->failure));
    return g_steal_pointer(&client->reply);
}

static void on_paused(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, G_GNUC_UNUSED void *data)
{
}

bool client_pause(Client *client, unsigned ms)
{
    client->pause = evtimer_new(client->loop, on_paused, NULL);
    timer_start(client->pause, ms);
    run_loop(client);
    g_clear_pointer(&client->pause, event_free);
    return !client_was_interrupted(client);
}

bool client_was_interrupted(const Client *client)
{
    return client->interrupts > 0;
}
