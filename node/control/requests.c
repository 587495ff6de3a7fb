#include "node/control/requests.h"

#include "net/inputs.h"
#include "node/control/calls.h"
#include "proto/fields.h"

enum { PROGRESS_MS = 200 };

struct Requests {
    Node *node;
    const RequestKind *local, *remote;
    GQueue tickets;
};

typedef enum { TICKET_RUNNING, TICKET_WAITING, TICKET_WORKING } TicketState;

/* A request, with what only this file needs to know of it. */
typedef struct {
    Request request;
    Link *caller; /* NULL if it is remote, or the caller is gone */
    uint64_t id;
    bool is_detached;
    TicketState state;
    Answerer *work, *next;
    GError *work_error;
    int64_t progress_due_ms;
    PublicKey forwarded_to; /* this and the next two are of a request that was forwarded */
    Call *call;
    Answerer *unanswered;
} Ticket;

Attachments attachments_new(void)
{
    return (Attachments){ .captures = inputs_new(), .logs = inputs_new(), .keylogs = inputs_new() };
}

void attachments_clear(Attachments *attached)
{
    g_bytes_unref(attached->bundle);
    g_array_unref(attached->captures);
    g_array_unref(attached->logs);
    g_array_unref(attached->keylogs);
}

/* Requests */

const char *request_argument(const Request *request, size_t index)
{
    return json_string_value(json_array_get(json_object_get(request->body, "arguments"), index));
}

const char *request_option(const Request *request, const char *name)
{
    return json_string_value(json_object_get(json_object_get(request->body, "options"), name));
}

bool request_may_see_clear_text(const Request *request)
{
    const Node *node = request->node;
    return !request->is_remote || key_equal(&request->asker, &node->self.key) ||
           node->config->scan.decrypt.send_to_peers;
}

void request_note(Request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(request->notes, json_text(note));
}

void request_note_lines(Request *request, const char *lines)
{
    g_auto(GStrv) list = g_strsplit(lines, "\n", -1);
    for (char **line = list; *line; line++)
        if (**line)
            request_note(request, "%s", *line);
}

static void send_to_asker(const Ticket *ticket, FrameType type, const json_t *body)
{
    const Request *request = &ticket->request;
    if (request->is_remote && !ticket->is_detached) {
        letter_send(request->node, &request->asker, type, ticket->id, body,
                    request->enclosure ? bytes_of_block(request->enclosure) : BYTES(""));
    } else if (ticket->caller) {
        g_autofree char *text = json_dumps(body, JSON_COMPACT);
        link_send(ticket->caller, type, ticket->id, bytes_of_text(text));
    }
}

json_t *request_reply(const Request *request, const GError *error)
{
    int status = !error ? 0 : error->domain == PICKET_ERROR ? error->code : ERROR_FAILED;
    return json_pack("{si sO* sO so*}", "status", status, "result", request->result, "notes", request->notes,
                     "error", error ? json_text(error->message) : NULL);
}

static void answer(Ticket *ticket, const GError *error)
{
    Request *request = &ticket->request;
    json_auto_t *reply = request_reply(request, error);
    if (request->free_data)
        request->free_data(request->data);
    attachments_clear(&request->attached);
    send_to_asker(ticket, FRAME_REPLY, reply);

    g_queue_remove(&request->node->requests->tickets, ticket);
    call_free(ticket->call);
    g_bytes_unref(request->enclosed);
    g_bytes_unref(request->enclosure);
    json_decref(request->body);
    json_decref(request->result);
    json_decref(request->notes);
    json_decref(request->progress);
    g_free(ticket);
}

static void answer_with(Ticket *ticket, ErrorCode code, const char *message)
{
    g_autoptr(GError) error = g_error_new_literal(PICKET_ERROR, code, message);
    answer(ticket, error);
}

static void proceed(Ticket *ticket, Answerer *serve)
{
    g_autoptr(GError) error = NULL;
    ticket->state = TICKET_RUNNING;
    serve(&ticket->request, &error);
    if (ticket->state == TICKET_RUNNING && !error)
        etcd_gate_leave(&ticket->request, &error);
    if (ticket->state == TICKET_RUNNING)
        answer(ticket, error);
}

bool request_wait(Request *request, Answerer *next)
{
    Ticket *ticket = (Ticket *)request;
    ticket->state = TICKET_WAITING;
    ticket->next = next;
    return true;
}

static void do_work(void *data)
{
    Ticket *ticket = data;
    ticket->work(&ticket->request, &ticket->work_error);
}

static void finish_work(void *data)
{
    Ticket *ticket = data;
    g_autoptr(GError) error = g_steal_pointer(&ticket->work_error);
    node_wake(ticket->request.node);
    if (error)
        answer(ticket, error);
    else
        ticket->state = TICKET_WAITING;
}

bool request_work(Request *request, Answerer *work, Answerer *next)
{
    Ticket *ticket = (Ticket *)request;
    ticket->state = TICKET_WORKING;
    ticket->work = work;
    ticket->next = next;
    background_run(request->node->background, do_work, finish_work, ticket);
    return true;
}

static bool await_forwarded(Request *request, GError **error)
{
    const Ticket *ticket = (Ticket *)request;
    if (!call_has_ended(ticket->call))
        return request_wait(request, await_forwarded);
    if (!call_reply(ticket->call))
        return ticket->unanswered(request, error);
    const json_t *reply = call_reply(ticket->call)->json, *status = json_object_get(reply, "status");
    const char *message = json_string_value(json_object_get(reply, "error"));
    json_array_extend(request->notes, json_object_get(reply, "notes"));
    request->result = json_incref(json_object_get(reply, "result"));
    if (json_is_integer(status) && json_integer_value(status) == 0)
        return true;
    g_set_error_literal(error, PICKET_ERROR,
                        json_integer_value(status) == ERROR_PARTIAL ? ERROR_PARTIAL : ERROR_FAILED,
                        message ? message : "the other node did not understand the request");
    return false;
}

bool request_forward(Request *request, const Member *member, Answerer *unanswered)
{
    Ticket *ticket = (Ticket *)request;
    ticket->forwarded_to = member->key;
    ticket->unanswered = unanswered;
    ticket->call = call_new(request->node, &member->key, request->body, BYTES(""));
    return request_wait(request, await_forwarded);
}

bool request_unanswered(Request *request, GError **error)
{
    const Ticket *ticket = (const Ticket *)request;
    call_result(ticket->call, error);
    g_prefix_error(error, "%s ",
                   member_name(ledger_member(cluster_ledger(request->node->cluster), &ticket->forwarded_to)));
    return false;
}

static Ticket *ticket_new(Requests *requests, uint64_t id, Bytes body, Attachments attached)
{
    Letter letter = letter_decode(body);
    Ticket *ticket = g_new(Ticket, 1);
    *ticket = (Ticket){
        .request = { .node = requests->node,
                     .body = letter.json,
                     .enclosed = letter.enclosure,
                     .attached = attached,
                     .received_ms = steady_ms(),
                     .notes = json_array() },
        .id = id,
    };
    g_queue_push_tail(&requests->tickets, ticket);
    return ticket;
}

Request *request_detach(const Request *request, Answerer *serve)
{
    Ticket *ticket = ticket_new(request->node->requests, 0, BYTES("{}"), attachments_new());
    ticket->is_detached = true;
    ticket->request.is_remote = request->is_remote;
    ticket->request.asker = request->asker;
    request_wait(&ticket->request, serve);
    return &ticket->request;
}

static bool asks_for(const Request *request, const RequestKind *kind)
{
    for (size_t i = 0; i < kind->fewest_arguments; i++)
        if (!request_argument(request, i))
            return false;
    return g_strcmp0(json_string_value(json_object_get(request->body, "command")), kind->name) == 0;
}

static const RequestKind *find_kind(const RequestKind *kinds, const Request *request)
{
    while (kinds->name && !asks_for(request, kinds))
        kinds++;
    return kinds->name ? kinds : NULL;
}

static void refuse_unknown(Ticket *ticket)
{
    answer_with(ticket, ERROR_USAGE,
                "the node, which is picket " PICKET_VERSION ", does not know that request");
}

static void step_ticket(Ticket *ticket)
{
    Request *request = &ticket->request;
    if (ticket->caller && steady_ms() >= ticket->progress_due_ms) {
        json_auto_t *nothing = json_object();
        send_to_asker(ticket, FRAME_PROGRESS, request->progress ? request->progress : nothing);
        ticket->progress_due_ms = steady_ms() + PROGRESS_MS;
    }
    if (ticket->state == TICKET_WAITING)
        proceed(ticket, ticket->next);
}

void requests_step(Requests *requests)
{
    g_autoptr(GList) tickets = g_list_copy(requests->tickets.head);
    for (const GList *item = tickets; item; item = item->next)
        step_ticket(item->data);
}

/* Other members */

static void serve_member(Requests *requests, const PublicKey *peer, const FrameHeader *header, Bytes body)
{
    Ticket *ticket = ticket_new(requests, header->id, body, attachments_new());
    ticket->request.is_remote = true;
    ticket->request.asker = *peer;
    const RequestKind *kind = find_kind(requests->remote, &ticket->request);
    if (!kind) {
        refuse_unknown(ticket);
    } else if (key_equal(peer, &requests->node->self.key) ||
               member_has(ledger_member(cluster_ledger(requests->node->cluster), peer), kind->right)) {
        ticket->request.gate.serve = kind->serve;
        proceed(ticket, kind->is_change ? etcd_gate_pass : kind->serve);
    } else {
        cluster_count(requests->node->cluster, REFUSED_ROLE);
        answer_with(ticket, ERROR_FAILED, "only an admin may ask that of another node");
    }
}

void requests_receive(Requests *requests, const PublicKey *peer, const FrameHeader *header, Bytes body)
{
    if (header->type == FRAME_REQUEST)
        serve_member(requests, peer, header, body);
    else
        calls_receive(requests->node, peer, header->id, body);
}

/* The control socket */

/* A later `picketctl` may have more flags. To pass over one would be to do something else than was asked. */
static bool enter_if_flags_are_known(Request *request, GError **error)
{
    const char *name;
    const json_t *value;
    json_object_foreach (json_object_get(request->body, "options"), name, value) {
        Flag flag = 0;
        while (flag < FLAG_COUNT && !g_str_equal(name, flag_name(flag)))
            flag++;
        if (flag == FLAG_COUNT) {
            g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                        "the node, which is picket " PICKET_VERSION ", does not know --%s", name);
            return false;
        }
    }
    return etcd_gate_enter(request, error);
}

void requests_take_local(Requests *requests, Link *caller, uint64_t id, Bytes body, Attachments attached)
{
    Ticket *ticket = ticket_new(requests, id, body, attached);
    ticket->caller = caller;
    const RequestKind *kind = find_kind(requests->local, &ticket->request);
    if (kind) {
        ticket->request.gate.serve = kind->serve;
        proceed(ticket, enter_if_flags_are_known);
    } else {
        refuse_unknown(ticket);
    }
}

void requests_interrupt(Requests *requests, const Link *caller, bool is_gone)
{
    for (const GList *item = requests->tickets.head; item; item = item->next) {
        Ticket *ticket = item->data;
        if (ticket->caller == caller) {
            ticket->request.is_interrupted = true;
            ticket->caller = is_gone ? NULL : ticket->caller;
        }
    }
}

Requests *requests_new(Node *node, const RequestKind *local, const RequestKind *remote)
{
    Requests *requests = g_new(Requests, 1);
    *requests = (Requests){ node, local, remote };
    return requests;
}

void requests_free(Requests *requests)
{
    while (requests->tickets.length > 0)
        answer_with(g_queue_peek_head(&requests->tickets), ERROR_FAILED,
                    "the node stopped before it had finished");
    g_free(requests);
}
