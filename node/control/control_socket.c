#include "node/control/control_socket.h"

#include <unistd.h>

#include "net/inputs.h"
#include "net/listener.h"
#include "net/socket.h"
#include "node/control/requests.h"

struct ControlSocket {
    Node *node;
    Listener *listener;
    char *path;
    GQueue callers;
};

typedef struct {
    ControlSocket *socket;
    Link *link;
    Attachments attached;
    uint8_t *bundle_room;
} Caller;

static void caller_free(Caller *caller, const char *goodbye)
{
    link_close(caller->link, goodbye);
    g_queue_remove(&caller->socket->callers, caller);
    attachments_clear(&caller->attached);
    g_free(caller->bundle_room);
    g_free(caller);
}

static void drop_caller(Caller *caller, const char *goodbye)
{
    requests_interrupt(caller->socket->node->requests, caller->link, true);
    caller_free(caller, goodbye);
}

static void attach_descriptor(Caller *caller, Bytes body)
{
    Cursor cursor = cursor_over(body);
    uint8_t purpose = cursor_u8(&cursor);
    GArray *files = purpose == DESCRIPTOR_LOG      ? caller->attached.logs
                    : purpose == DESCRIPTOR_KEYLOG ? caller->attached.keylogs
                                                   : caller->attached.captures;
    Input file = { .fd = link_take_descriptor(caller->link) };
    if (file.fd < 0) {
        drop_caller(caller,
                    "the node cannot hold that many files open: raise its limit, or scan fewer at once");
        return;
    }
    file.name = g_strndup((const char *)cursor.at, cursor.left);
    g_array_append_val(files, file);
}

static uint8_t *place_bundle(G_GNUC_UNUSED Link *link, const FrameHeader *header, void *data)
{
    Caller *caller = data;
    if (header->type == FRAME_BUNDLE)
        caller->bundle_room = g_try_malloc(header->length + 1);
    return caller->bundle_room;
}

static void on_frame(G_GNUC_UNUSED Link *link, const FrameHeader *header, Bytes body, void *data)
{
    Caller *caller = data;
    node_wake(caller->socket->node);
    if (header->type == FRAME_REQUEST) {
        requests_take_local(caller->socket->node->requests, caller->link, header->id, body, caller->attached);
        caller->attached = attachments_new();
    } else if (header->type == FRAME_INTERRUPT) {
        requests_interrupt(caller->socket->node->requests, caller->link, false);
    } else if (header->type == FRAME_DESCRIPTOR) {
        attach_descriptor(caller, body);
    } else if (caller->bundle_room) {
        g_bytes_unref(caller->attached.bundle);
        caller->attached.bundle = g_bytes_new_take(g_steal_pointer(&caller->bundle_room), body.length);
    } else if (header->type == FRAME_BUNDLE) {
        drop_caller(caller, "the node has no memory for the rules");
    }
}

static void on_closed(G_GNUC_UNUSED Link *link, G_GNUC_UNUSED LinkEnd end, G_GNUC_UNUSED const char *reason,
                      void *caller)
{
    node_wake(((Caller *)caller)->socket->node);
    drop_caller(caller, NULL);
}

static void on_accepted(int fd, void *data)
{
    static const LinkHandlers handlers = { .place = place_bundle, .frame = on_frame, .closed = on_closed };
    ControlSocket *socket = data;
    Caller *caller = g_new(Caller, 1);
    *caller = (Caller){ .socket = socket, .attached = attachments_new() };
    caller->link = link_new_local(socket->node->loop, fd, &handlers, caller);
    g_queue_push_tail(&socket->callers, caller);
}

ControlSocket *control_socket_open(Node *node, GError **error)
{
    int fd = socket_listen_local(node->state_folder, error);
    if (fd < 0)
        return NULL;
    ControlSocket *socket = g_new0(ControlSocket, 1);
    socket->node = node;
    socket->listener = listener_new(node->loop, fd, on_accepted, socket);
    socket->path = g_build_filename(node->state_folder, CONTROL_SOCKET_NAME, NULL);
    return socket;
}

void control_socket_close(ControlSocket *socket)
{
    listener_free(socket->listener);
    unlink(socket->path);
    while (socket->callers.length > 0)
        caller_free(g_queue_peek_head(&socket->callers), "the node is stopping");
    g_free(socket->path);
    g_free(socket);
}
