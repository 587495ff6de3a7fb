#include "node/control/links.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "net/link.h"
#include "net/listener.h"
#include "net/socket.h"
#include "node/control/requests.h"
#include "node/control/work_links.h"

enum {
    CONNECT_MS = 3000,
    GREETING_MS = 5000,
    GRANT_MS = 15000,    /* for a join, which may have to wait for etcd */
    MAX_STRANGERS = 128, /* links that were accepted and have yet to greet */
};

struct Links {
    Node *node;
    Listener *listener;
    GQueue all;                /* the oldest first */
    GQueue newcomers;          /* those of them that await a grant */
    GHashTable *control_links; /* from a member's key to its Connection */
    int cancel_fd;
    bool is_stopped;
    char last_refusal[2 * REASON_SIZE];
};

typedef enum {
    STAGE_CONNECTING,
    STAGE_GREETING,
    STAGE_ESTABLISHED,
    STAGE_AWAITING_GRANT,
    STAGE_WELCOMED
} Stage;

typedef struct {
    Links *links;
    Stage stage;
    LinkSide side;
    Purpose purpose;
    PublicKey key; /* when dialling, the one that is expected */
    char *address;
    Link *link;
    int fd; /* this and the next are the outcome of STAGE_CONNECTING */
    GError *connect_error;
    GBytes *join_request;
    JoinEnded *join_ended; /* this and the next only when it was dialled in order to join */
    void *join_context;
} Connection;

static Cluster *cluster_of(const Connection *connection)
{
    return connection->links->node->cluster;
}

static const char *name_of(const Links *links, const PublicKey *key)
{
    return member_name(ledger_member(cluster_ledger(links->node->cluster), key));
}

static Connection *connection_new(Links *links, Connection model)
{
    Connection *connection = g_memdup2(&model, sizeof model);
    connection->links = links;
    g_queue_push_tail(&links->all, connection);
    return connection;
}

static void connection_free(Connection *connection, const char *goodbye)
{
    if (connection->link)
        link_close(connection->link, goodbye);
    if (connection->stage == STAGE_ESTABLISHED)
        g_hash_table_remove(connection->links->control_links, &connection->key);
    g_queue_remove(&connection->links->all, connection);
    g_queue_remove(&connection->links->newcomers, connection);
    g_clear_error(&connection->connect_error);
    g_bytes_unref(connection->join_request);
    g_free(connection->address);
    g_free(connection);
}

/* Ends a connection, and tells whoever was waiting for it or using it. */
static void fail(Connection *connection, const char *reason, bool was_heard)
{
    if (connection->join_ended)
        connection->join_ended(connection->join_context, reason);
    else if (connection->stage == STAGE_ESTABLISHED)
        cluster_link_down(cluster_of(connection), &connection->key, reason);
    else if (connection->side == LINK_DIALLED && connection->purpose == PURPOSE_CONTROL)
        cluster_dial_failed(cluster_of(connection), &connection->key, reason, was_heard);
    else if (connection->side == LINK_DIALLED)
        peers_dial_failed(connection->links->node->peers, name_of(connection->links, &connection->key),
                          reason);
    node_wake(connection->links->node);
    connection_free(connection, reason);
}

static void note_refusal(Links *links, const PublicKey *key, const char *place, const char *reason)
{
    g_snprintf(links->last_refusal, sizeof links->last_refusal, "%s (%s): %s", name_of(links, key), place,
               reason);
    log_refusal("refused %s", links->last_refusal);
}

static void refuse(Connection *connection, const char *reason)
{
    note_refusal(connection->links, &connection->key, connection->address, reason);
    fail(connection, reason, true);
}

static void refuse_for(Connection *connection, Refusal refusal, const char *reason)
{
    cluster_count(cluster_of(connection), refusal);
    refuse(connection, reason);
}

static void send_block(const Connection *connection, FrameType type, GBytes *taken)
{
    g_autoptr(GBytes) body = taken;
    if (body)
        link_send(connection->link, type, 0, bytes_of_block(body));
}

/* Greetings */

/* When both ends dial at once, both keep the link that the lower key dialled. */
static bool yields_to(const Connection *connection, const Connection *rival)
{
    bool our_key_is_lower = key_compare(&connection->links->node->self.key, &connection->key) < 0;
    return connection->side != rival->side && (rival->side == LINK_DIALLED) == our_key_is_lower;
}

static void establish_control(Connection *connection)
{
    Connection *rival = g_hash_table_lookup(connection->links->control_links, &connection->key);
    if (rival && yields_to(connection, rival)) {
        connection_free(connection, NULL);
        return;
    }
    if (rival)
        connection_free(rival, NULL);
    connection->stage = STAGE_ESTABLISHED;
    link_set_channel(connection->link, CHANNEL_CONTROL);
    g_hash_table_insert(connection->links->control_links, &connection->key, connection);
    cluster_link_up(cluster_of(connection), &connection->key);
}

static void establish_work(Connection *connection)
{
    link_set_channel(connection->link, CHANNEL_WORK);
    work_links_adopt(connection->links->node->work_links, &connection->key,
                     g_steal_pointer(&connection->link), connection->side == LINK_DIALLED);
    connection_free(connection, NULL);
}

static void receive_hello(Connection *connection, Bytes body)
{
    g_autoptr(GError) error = NULL;
    Purpose purpose;
    if (!cluster_admit(cluster_of(connection), &connection->key, body, &purpose, &error)) {
        send_block(connection, FRAME_DISMISSAL, cluster_dismissal(cluster_of(connection), &connection->key));
        refuse(connection, error->message);
        return;
    }
    if (connection->side == LINK_ACCEPTED) {
        connection->purpose = purpose;
        send_block(connection, FRAME_HELLO, cluster_hello(cluster_of(connection), purpose));
    }
    link_set_deadline(connection->link, 0);
    (connection->purpose == PURPOSE_WORK ? establish_work : establish_control)(connection);
}

static void receive_join(Connection *connection, Bytes body)
{
    connection->stage = STAGE_AWAITING_GRANT;
    connection->join_request = g_bytes_new(body.at, body.length);
    g_queue_push_tail(&connection->links->newcomers, connection);
}

/* Only a good token earns a link more time. The newcomer closes it when it has read the welcome. */
static void answer_join(Connection *connection, const Application *application)
{
    g_autoptr(GError) error = application->error;
    if (error) {
        refuse(connection, error->message);
        return;
    }
    link_set_deadline(connection->link, GRANT_MS);
    if (application->welcome) {
        g_queue_remove(&connection->links->newcomers, connection);
        connection->stage = STAGE_WELCOMED;
        send_block(connection, FRAME_WELCOME, application->welcome);
        node_wake(connection->links->node);
    }
}

/* Those that come while one change is under way share the next, so a fleet needs few to start. */
void links_step(Links *links)
{
    Connection *applicants[MAX_APPLICATIONS];
    Application applications[MAX_APPLICATIONS];
    size_t count = 0;
    for (const GList *item = links->newcomers.head; item && count < MAX_APPLICATIONS; item = item->next) {
        Connection *connection = applicants[count] = item->data;
        applications[count++] = (Application){ connection->key, bytes_of_block(connection->join_request) };
    }
    if (count == 0 || cluster_arrears(links->node->cluster).is_busy)
        return;
    cluster_redeem_all(links->node->cluster, applications, count);
    for (size_t i = 0; i < count; i++)
        answer_join(applicants[i], &applications[i]);
}

static void receive_welcome(Connection *connection, Bytes body)
{
    g_autoptr(GError) error = NULL;
    cluster_enter(cluster_of(connection), body, &error);
    connection->join_ended(connection->join_context, error ? error->message : NULL);
    connection_free(connection, NULL);
}

static void receive_greeting(Connection *connection, FrameType type, Bytes body)
{
    bool is_first = connection->stage == STAGE_GREETING;
    if (is_first && type == FRAME_HELLO)
        receive_hello(connection, body);
    else if (is_first && type == FRAME_JOIN && connection->side == LINK_ACCEPTED)
        receive_join(connection, body);
    else if (type == FRAME_WELCOME && connection->join_ended)
        receive_welcome(connection, body);
    else if (type == FRAME_DISMISSAL && connection->side == LINK_DIALLED)
        cluster_receive(cluster_of(connection), &connection->key, type, body);
    else
        refuse_for(connection, REFUSED_MALFORMED, "a link begins with one hello or one join frame");
}

/* Handlers */

static void on_ready(Link *link, void *data)
{
    Connection *connection = data;
    if (connection->side == LINK_ACCEPTED) {
        connection->key = *link_peer_key(link);
    } else if (!key_equal(&connection->key, link_peer_key(link))) {
        g_autofree char *reason =
            g_strdup_printf("the node at %s has another key than was expected", connection->address);
        fail(connection, reason, false);
    } else if (connection->join_ended) {
        link_set_channel(link, CHANNEL_JOINING);
        link_set_deadline(link, GRANT_MS);
        send_block(connection, FRAME_JOIN, g_steal_pointer(&connection->join_request));
    } else {
        send_block(connection, FRAME_HELLO, cluster_hello(cluster_of(connection), connection->purpose));
    }
}

/* Any of the receivers may free the connection. */
static void on_frame(G_GNUC_UNUSED Link *link, const FrameHeader *header, Bytes body, void *data)
{
    Connection *connection = data;
    Node *node = connection->links->node;
    PublicKey peer = connection->key;
    if (connection->stage != STAGE_ESTABLISHED)
        receive_greeting(connection, header->type, body);
    else if (header->type == FRAME_REQUEST || header->type == FRAME_REPLY || header->type == FRAME_REFUSAL)
        requests_receive(node->requests, &peer, header, body);
    else if (!cluster_receive(node->cluster, &peer, header->type, body))
        note_refusal(node->links, &peer, "its control link",
                     cluster_sighting(node->cluster, &peer).last_error);
    node_wake(node);
}

static void on_closed(G_GNUC_UNUSED Link *link, LinkEnd end, const char *reason, void *data)
{
    static const Refusal refusals[] = {
        [LINK_BAD_TLS] = REFUSED_TLS,
        [LINK_STALLED] = REFUSED_STALLED,
        [LINK_BAD_VERSION] = REFUSED_VERSION,
        [LINK_MISPLACED_FRAME] = REFUSED_MALFORMED,
        [LINK_OVERSIZED_FRAME] = REFUSED_OVERSIZED,
        [LINK_CLOGGED] = REFUSED_CLOGGED,
    };
    Connection *connection = data;
    connection->link = NULL;
    /* A member that is frozen stalls every dial, which its last error tells well enough. */
    if (end >= LINK_BAD_TLS && !(end == LINK_STALLED && connection->side == LINK_DIALLED)) {
        cluster_count(cluster_of(connection), refusals[end]);
        note_refusal(connection->links, &connection->key, connection->address, reason);
    }
    fail(connection, reason, end == LINK_REFUSED);
}

static const LinkHandlers handlers = { .ready = on_ready, .frame = on_frame, .closed = on_closed };

static void begin_greeting(Connection *connection, int fd)
{
    Node *node = connection->links->node;
    connection->stage = STAGE_GREETING;
    connection->link = link_new_tls(node->loop, fd, node->identity, connection->side, &handlers, connection);
    link_set_deadline(connection->link, GREETING_MS);
}

/* Accepting */

/* The oldest gives way, so that links that stall cannot keep a member out. */
static void make_room_for_stranger(Links *links)
{
    Connection *oldest = NULL;
    unsigned count = 0;
    for (const GList *item = links->all.tail; item; item = item->prev) {
        Connection *connection = item->data;
        if (connection->side == LINK_ACCEPTED && connection->stage != STAGE_ESTABLISHED) {
            oldest = connection;
            count++;
        }
    }
    if (count >= MAX_STRANGERS)
        refuse_for(oldest, REFUSED_CROWDED, "too many links are waiting to greet");
}

static void on_accepted(int fd, void *links)
{
    make_room_for_stranger(links);
    socket_tune(fd);
    begin_greeting(
        connection_new(links, (Connection){ .side = LINK_ACCEPTED, .address = socket_peer_host(fd) }), fd);
}

void links_listen(Links *links, int fd)
{
    links->listener = listener_new(links->node->loop, fd, on_accepted, links);
}

/* Dialling */

static void connect_slowly(void *data)
{
    Connection *connection = data;
    connection->fd = socket_connect(connection->address, CONNECT_MS, connection->links->cancel_fd,
                                    &connection->connect_error);
}

static void on_connected(void *data)
{
    Connection *connection = data;
    if (connection->fd < 0) {
        fail(connection, connection->connect_error->message, false);
        return;
    }
    begin_greeting(connection, connection->fd);
    if (connection->links->is_stopped)
        fail(connection, "the node is stopping", false);
}

static void dial(Links *links, const char *address, Connection model)
{
    model.side = LINK_DIALLED;
    model.address = g_strdup(address);
    background_run(links->node->background, connect_slowly, on_connected, connection_new(links, model));
}

void links_dial(Links *links, const PublicKey *peer, const char *address, Purpose purpose)
{
    dial(links, address, (Connection){ .key = *peer, .purpose = purpose });
}

void links_join(Links *links, const Token *token, JoinEnded *ended, void *context)
{
    dial(links, token->address,
         (Connection){
             .key = token->inviter,
             .join_request = cluster_join_request(links->node->cluster, token),
             .join_ended = ended,
             .join_context = context,
         });
}

unsigned links_work_links_under_way(const Links *links, const PublicKey *peer)
{
    unsigned count = 0;
    for (const GList *item = links->all.head; item; item = item->next) {
        const Connection *connection = item->data;
        count += connection->purpose == PURPOSE_WORK && key_equal(&connection->key, peer);
    }
    return count;
}

/* All of them */

bool links_send(Links *links, const PublicKey *peer, FrameType type, uint64_t id, Bytes body)
{
    const Connection *connection = g_hash_table_lookup(links->control_links, peer);
    if (connection)
        link_send(connection->link, type, id, body);
    return connection != NULL;
}

void links_hang_up(Links *links, const PublicKey *peer, const char *reason)
{
    Connection *connection = g_hash_table_lookup(links->control_links, peer);
    if (connection)
        connection_free(connection, reason);
}

void links_close_all(Links *links, const char *reason)
{
    g_autoptr(GList) all = g_list_copy(links->all.head);
    for (const GList *item = all; item; item = item->next) {
        Connection *connection = item->data;
        if (connection->stage == STAGE_ESTABLISHED)
            connection_free(connection, reason);
        else if (connection->stage != STAGE_CONNECTING)
            fail(connection, reason, false);
    }
}

const char *links_last_refusal(const Links *links)
{
    return links->last_refusal;
}

Links *links_new(Node *node)
{
    Links *links = g_new(Links, 1);
    *links = (Links){ .node = node,
                      .control_links = digest_table_new(NULL),
                      .cancel_fd = eventfd(0, EFD_CLOEXEC) };
    return links;
}

void links_stop(Links *links)
{
    links->is_stopped = true;
    eventfd_write(links->cancel_fd, 1);
    g_clear_pointer(&links->listener, listener_free);
    links_close_all(links, "the node is stopping");
}

void links_free(Links *links)
{
    g_hash_table_unref(links->control_links);
    close(links->cancel_fd);
    g_free(links);
}
