/*
 * The request `errand`, by which an admin hands over a brief and then fetches what the scan gives. Each
 * request says how far the admin has got, so one that had no answer can be made again.
 */
#include "node/capture/source.h"
#include "node/control/calls.h"
#include "node/control/scans/errand.h"
#include "proto/errand.h"

enum {
    MAX_OPEN_COMMISSIONS = 16,
    MAX_PARTS_SENT = 256,
    HOLD_MS = 200,    /* a request waits so long for news */
    LEASE_MS = 20000, /* an admin that has not asked for so long is gone */
};

/* One admin's errand, from the first byte of its brief until the admin stops asking. */
typedef struct {
    Request *request; /* detached; it carries the commission from step to step */
    json_int_t id;
    GByteArray *brief; /* NULL once it is whole */
    json_int_t brief_size;
    Errand *errand;
    bool has_ended;
    int64_t asked_ms;
} Commission;

static json_int_t number_in(const Request *request, const char *key)
{
    return MAX(json_integer_value(json_object_get(request->body, key)), 0);
}

static Commission *find(const Request *request)
{
    for (const GList *item = request->node->commissions.head; item; item = item->next) {
        Commission *commission = item->data;
        if (commission->id == number_in(request, "id") &&
            key_equal(&commission->request->asker, &request->asker))
            return commission;
    }
    return NULL;
}

static void commission_free(void *data)
{
    Commission *commission = data;
    g_queue_remove(&commission->request->node->commissions, commission);
    g_clear_pointer(&commission->errand, errand_free);
    g_clear_pointer(&commission->brief, g_byte_array_unref);
    g_free(commission);
}

static bool tend(Request *request, G_GNUC_UNUSED GError **error)
{
    Commission *commission = request->data;
    const Member *asker = ledger_member(cluster_ledger(request->node->cluster), &request->asker);
    bool is_abandoned = steady_ms() > commission->asked_ms + LEASE_MS || !member_has(asker, RIGHT_GOVERN);
    request->is_interrupted |= is_abandoned;
    commission->has_ended =
        commission->errand ? errand_step(commission->errand) != NULL : request->is_interrupted;
    return (commission->has_ended && is_abandoned) || request_wait(request, tend);
}

static Commission *commission_new(const Request *request, GError **error)
{
    Node *node = request->node;
    json_int_t size = number_in(request, "size");
    unsigned open = 0;
    for (const GList *item = node->commissions.head; item; item = item->next)
        open += !((const Commission *)item->data)->has_ended;
    const char *objection = size == 0               ? "it knows of no such scan, so it may have restarted"
                            : size > BRIEF_MAX_SIZE ? "the rules are too large to send: push them"
                            : open >= MAX_OPEN_COMMISSIONS ? "it has too many scans for others under way"
                            : node->stopping_since_ms      ? "it is stopping"
                                                           : NULL;
    if (objection) {
        (void)FAIL(error, "%s", objection);
        return NULL;
    }
    Commission *commission = g_new(Commission, 1);
    *commission =
        (Commission){ request_detach(request, tend), number_in(request, "id"), g_byte_array_new(), size };
    commission->request->data = commission;
    commission->request->free_data = commission_free;
    g_queue_push_tail(&node->commissions, commission);
    return commission;
}

static bool take_brief(Commission *commission, const Request *request, GError **error)
{
    GByteArray *brief = commission->brief;
    Bytes piece =
        bytes_head(bytes_of_block(request->enclosed), (size_t)(commission->brief_size - brief->len));
    if (number_in(request, "given") == brief->len)
        g_byte_array_append(brief, piece.at, piece.length);
    if (brief->len < commission->brief_size)
        return true;
    commission->errand = errand_new(commission->request,
                                    g_byte_array_free_to_bytes(g_steal_pointer(&commission->brief)), error);
    commission->request->is_interrupted |= !commission->errand;
    node_wake(request->node);
    return commission->errand != NULL;
}

static GBytes *read_records(const Spool *spool, uint64_t taken)
{
    FileExtent all = spool_extent(spool);
    size_t wanted = taken < all.end ? MIN(all.end - taken, MAX_REPLY_ENCLOSURE) : 0;
    uint8_t *records = g_malloc(wanted);
    spool_discard(spool, MIN(taken, all.end));
    return g_bytes_new_take(records, file_read_at(all.fd, taken, records, wanted, NULL));
}

/* The outcome comes only with the last of the records and parts. */
static bool answer_with_news(Request *request, GError **error)
{
    const Commission *commission = find(request);
    if (!commission || !commission->errand)
        return FAIL(error, "the scan was given up");
    Errand *errand = commission->errand;
    json_t *outcome = errand_step(errand);
    json_auto_t *parts = errand_parts(errand, (size_t)number_in(request, "parts"), MAX_PARTS_SENT);
    uint64_t taken = (uint64_t)number_in(request, "taken"), size = spool_extent(errand_spool(errand)).end;
    if (!outcome && size <= taken && json_array_size(parts) == 0 &&
        steady_ms() < request->received_ms + HOLD_MS)
        return request_wait(request, answer_with_news);

    request->enclosure = read_records(errand_spool(errand), taken);
    if (size > taken && g_bytes_get_size(request->enclosure) == 0)
        return FAIL(error, "it cannot read back %s", spool_name(errand_spool(errand)));
    bool is_last =
        taken + g_bytes_get_size(request->enclosure) >= size && json_array_size(parts) < MAX_PARTS_SENT;
    request->result =
        json_pack("{sI sO* sO sO*}", "given", commission->brief_size, "progress",
                  commission->request->progress, "parts", parts, "outcome", is_last ? outcome : NULL);
    return true;
}

bool serve_errand(Request *request, GError **error)
{
    Commission *commission = find(request);
    if (!commission && !(commission = commission_new(request, error)))
        return false;
    commission->asked_ms = steady_ms();
    commission->request->is_interrupted |= json_is_true(json_object_get(request->body, "cancel"));
    if (commission->brief && commission->request->is_interrupted)
        return FAIL(error, "the scan was cancelled before it began");
    if (commission->brief && !take_brief(commission, request, error))
        return false;
    if (!commission->brief)
        return answer_with_news(request, error);
    request->result = json_pack("{sI}", "given", (json_int_t)commission->brief->len);
    return true;
}
