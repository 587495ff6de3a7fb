#include "node/command/server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/socket.h"

enum { MAX_CLIENTS = 64, MAX_REQUEST_BYTES = 64 << 10, REST_US = 100000 };

typedef struct {
    CommandServer *server;
    int fd;
    GThread *thread;
    atomic_bool is_gone;
    size_t allowance; /* what is left of MAX_REQUEST_BYTES */
    bool wants_lines; /* version 0.2 of the protocol ends each reply with a line break, and 0.1 does not */
} Client;

struct CommandServer {
    CommandTarget target;
    int fd;
    struct stat socket_file;
    GThread *thread;
    GPtrArray *clients; /* belongs to that thread while it runs */
    atomic_bool is_closing;
};

/* One byte at a time, because nothing but its last brace need end a request. */
static size_t read_byte(void *buffer, G_GNUC_UNUSED size_t room, void *data)
{
    Client *client = data;
    return client->allowance-- > 0 && TEMP_FAILURE_RETRY(read(client->fd, buffer, 1)) == 1 ? 1 : (size_t)-1;
}

static json_t *receive(Client *client)
{
    client->allowance = MAX_REQUEST_BYTES;
    return json_load_callback(read_byte, client, JSON_DISABLE_EOF_CHECK, NULL);
}

/* Takes over `message`. Clients expect it in one piece. */
static bool reply(const Client *client, json_t *message)
{
    g_autofree char *json = json_dumps(message, JSON_COMPACT);
    g_autofree char *text = g_strconcat(json, client->wants_lines ? "\n" : "", NULL);
    json_decref(message);
    for (const char *rest = text; *rest;) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(client->fd, rest, strlen(rest), MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        rest += sent;
    }
    return true;
}

static bool greet(Client *client)
{
    json_auto_t *greeting = receive(client);
    const char *version = json_string_value(json_object_get(greeting, "version"));
    client->wants_lines = g_strcmp0(version, "0.2") == 0;
    if (client->wants_lines || g_strcmp0(version, "0.1") == 0)
        return reply(client, json_pack("{ss}", "return", "OK"));
    reply(client, json_pack("{ss ss}", "message", "expected {\"version\": \"0.2\"}", "return", "NOK"));
    return false;
}

/* From then on nobody can connect, so a successor may take the path. */
static void stop_listening(CommandServer *server)
{
    server->is_closing = true;
    shutdown(server->fd, SHUT_RDWR);
}

static bool serve_request(Client *client)
{
    json_auto_t *request = receive(client);
    if (!request)
        return false;
    Sequel sequel;
    json_t *answer = request_answer(&client->server->target, request, &sequel);
    if (sequel == SEQUEL_SHUTDOWN)
        stop_listening(client->server);
    bool was_sent = reply(client, answer);
    if (sequel == SEQUEL_SHUTDOWN)
        kill(getpid(), SIGTERM);
    if (sequel == SEQUEL_RELOAD)
        target_reload(&client->server->target, NULL);
    return was_sent;
}

static void *serve_client(void *data)
{
    Client *client = data;
    for (bool goes_on = greet(client); goes_on;)
        goes_on = serve_request(client);
    shutdown(client->fd, SHUT_RDWR);
    client->is_gone = true;
    return NULL;
}

static void client_free(void *data)
{
    Client *client = data;
    shutdown(client->fd, SHUT_RDWR);
    g_clear_pointer(&client->thread, g_thread_join);
    close(client->fd);
    g_free(client);
}

static void admit(CommandServer *server, int fd)
{
    GPtrArray *clients = server->clients;
    for (unsigned i = clients->len; i-- > 0;)
        if (((Client *)clients->pdata[i])->is_gone)
            g_ptr_array_remove_index_fast(clients, i);

    Client *client = g_new0(Client, 1);
    client->server = server;
    client->fd = fd;
    if (clients->len < MAX_CLIENTS)
        client->thread = g_thread_try_new("command", serve_client, client, NULL);
    if (client->thread) {
        g_ptr_array_add(clients, client);
    } else {
        log_warning("the command socket turned a client away, because it has %u", clients->len);
        client_free(client);
    }
}

static void *accept_clients(void *data)
{
    CommandServer *server = data;
    bool in_trouble = false;
    while (poll(&(struct pollfd){ server->fd, POLLIN }, 1, -1), !server->is_closing) {
        int fd = accept4(server->fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0) {
            in_trouble = false;
            admit(server, fd);
        } else if (errno != EAGAIN && !server->is_closing) {
            if (!in_trouble)
                log_warning("cannot accept a client of the command socket: %s; trying again",
                            g_strerror(errno));
            in_trouble = true;
            g_usleep(REST_US);
        }
    }
    return NULL;
}

CommandServer *command_server_new(CommandTarget target, GError **error)
{
    const char *path = target.config->service.command_socket;
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0755);
    int fd = socket_listen_path(path, error);
    if (fd < 0)
        return NULL;
    CommandServer *server = g_new0(CommandServer, 1);
    server->target = target;
    server->fd = fd;
    lstat(path, &server->socket_file);
    server->clients = g_ptr_array_new_with_free_func(client_free);
    server->thread = g_thread_new("commands", accept_clients, server);
    log_info("Taking commands at %s", path);
    return server;
}

CommandServer *command_server_for_sensor(const Config *config, Sensor *sensor)
{
    if (!config->service.takes_commands)
        return NULL;
    g_autoptr(GError) error = NULL;
    CommandServer *server = command_server_new((CommandTarget){ config, sensor }, &error);
    if (!server)
        log_warning("%s; going on without the command socket", error->message);
    return server;
}

void command_server_free(CommandServer *server)
{
    stop_listening(server);
    remove_own_file(server->target.config->service.command_socket, &server->socket_file);
    g_thread_join(server->thread);
    g_ptr_array_unref(server->clients);
    close(server->fd);
    g_free(server);
}
