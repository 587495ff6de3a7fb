#include "node/control/calls.h"

#include "node/control/links.h"
#include "node/control/requests.h"

enum { ANSWER_MS = 8000 };

struct Call {
    Node *node;
    PublicKey to;
    uint64_t id;
    Letter request, reply;
    bool is_sent, is_answered;
    int64_t due_ms;
    char *failure;
};

Letter letter_decode(Bytes body)
{
    size_t length = strnlen((const char *)body.at, body.length);
    Bytes enclosure = bytes_after(body, length + 1);
    return (Letter){ json_loadb((const char *)body.at, length, 0, NULL),
                     g_bytes_new(enclosure.at, enclosure.length) };
}

static void letter_clear(Letter *letter)
{
    json_decref(letter->json);
    g_bytes_unref(letter->enclosure);
}

void letter_send(Node *node, const PublicKey *to, FrameType type, uint64_t id, const json_t *json,
                 Bytes enclosure)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    g_autoptr(GByteArray) body = g_byte_array_new();
    g_byte_array_append(body, (const uint8_t *)text, strlen(text) + (enclosure.length > 0));
    g_byte_array_append(body, enclosure.at, enclosure.length);
    if (key_equal(to, &node->self.key)) {
        requests_receive(node->requests, to, &(FrameHeader){ .type = type, .id = id }, bytes_of_array(body));
        node_wake(node);
    } else {
        links_send(node->links, to, type, id, bytes_of_array(body));
    }
}

Call *call_new(Node *node, const PublicKey *to, json_t *request, Bytes enclosure)
{
    Call *call = g_new(Call, 1);
    *call = (Call){
        .node = node,
        .to = *to,
        .id = ++node->last_call_id,
        .request = { json_incref(request), g_bytes_new(enclosure.at, enclosure.length) },
        .due_ms = steady_ms() + ANSWER_MS,
    };
    g_queue_push_tail(&node->calls, call);
    call_has_ended(call);
    return call;
}

void call_free(Call *call)
{
    if (!call)
        return;
    g_queue_remove(&call->node->calls, call);
    letter_clear(&call->request);
    letter_clear(&call->reply);
    g_free(call->failure);
    g_free(call);
}

static char *why_unreachable(const Call *call)
{
    const char *cause = cluster_sighting(call->node->cluster, &call->to).last_error;
    return g_strconcat(
        "cannot be reached: ", *cause ? cause : "there has been no link to it since this node started", NULL);
}

bool call_has_ended(Call *call)
{
    Node *node = call->node;
    if (call->is_answered || call->failure)
        return true;
    Reach reach =
        key_equal(&call->to, &node->self.key) ? REACH_LINKED : cluster_reach(node->cluster, &call->to);
    if (reach == REACH_LINKED && !call->is_sent) {
        call->is_sent = true;
        letter_send(node, &call->to, FRAME_REQUEST, call->id, call->request.json,
                    bytes_of_block(call->request.enclosure));
    } else if (reach == REACH_FAILED || (reach == REACH_PENDING && call->is_sent) ||
               steady_ms() >= call->due_ms) {
        call->failure = reach == REACH_LINKED ? g_strdup("did not answer in time") : why_unreachable(call);
    }
    return call->is_answered || call->failure;
}

const Letter *call_reply(const Call *call)
{
    return call->is_answered ? &call->reply : NULL;
}

json_t *call_result(const Call *call, GError **error)
{
    const json_t *status = json_object_get(call->reply.json, "status");
    const char *message = json_string_value(json_object_get(call->reply.json, "error"));
    json_t *result = json_object_get(call->reply.json, "result");
    if (json_is_integer(status) && json_integer_value(status) == 0 && result)
        return result;
    if (call->failure)
        (void)FAIL(error, "%s", call->failure);
    else
        (void)FAIL(error, "refused: %.500s", message ? message : "it did not understand the request");
    return NULL;
}

void calls_receive(Node *node, const PublicKey *from, uint64_t id, Bytes body)
{
    for (const GList *item = node->calls.head; item; item = item->next) {
        Call *call = item->data;
        if (call->id == id && key_equal(&call->to, from) && !call->is_answered && !call->failure) {
            call->reply = letter_decode(body);
            call->is_answered = true;
        }
    }
}
