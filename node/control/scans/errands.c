/*
 * The request `errand`, by which an admin hands over a brief and then fetches what the scan gives. Each
 * request says how far the admin has got, so one that had no answer can be made again.
 */
#include "node/capture/source.h"
#include "node/control/calls.h"
#include "node/control/scans/hosted_scan.h"
#include "proto/brief.h"

enum {
    MAX_OPEN_ERRANDS = 16,
    MAX_PARTS_SENT = 256,
    HOLD_MS = 200,    /* a request waits so long for news */
    LEASE_MS = 20000, /* an admin that has not asked for so long is gone */
};

/* One admin's errand, from the first byte of its brief until the admin stops asking. */
typedef struct {
    Request *request; /* detached; it carries the errand from step to step */
    json_int_t id;
    GByteArray *brief; /* NULL once it is whole */
    json_int_t brief_size;
    HostedScan *hosted;
    bool has_ended;
    int64_t asked_ms;
} Errand;

static json_int_t number_in(const Request *request, const char *key)
{
    return MAX(json_integer_value(json_object_get(request->body, key)), 0);
}

static Errand *find(const Request *request)
{
    for (const GList *item = request->node->errands.head; item; item = item->next) {
        Errand *errand = item->data;
        if (errand->id == number_in(request, "id") && key_equal(&errand->request->asker, &request->asker))
            return errand;
    }
    return NULL;
}

static void errand_free(void *data)
{
    Errand *errand = data;
    g_queue_remove(&errand->request->node->errands, errand);
    g_clear_pointer(&errand->hosted, hosted_scan_free);
    g_clear_pointer(&errand->brief, g_byte_array_unref);
    g_free(errand);
}

static bool tend(Request *request, G_GNUC_UNUSED GError **error)
{
    Errand *errand = request->data;
    const Member *asker = ledger_member(cluster_ledger(request->node->cluster), &request->asker);
    bool is_abandoned = steady_ms() > errand->asked_ms + LEASE_MS || !member_has(asker, RIGHT_GOVERN);
    request->is_interrupted |= is_abandoned;
    errand->has_ended = errand->hosted ? hosted_scan_step(errand->hosted) != NULL : request->is_interrupted;
    return (errand->has_ended && is_abandoned) || request_wait(request, tend);
}

static Errand *errand_new(const Request *request, GError **error)
{
    Node *node = request->node;
    json_int_t size = number_in(request, "size");
    unsigned open = 0;
    for (const GList *item = node->errands.head; item; item = item->next)
        open += !((const Errand *)item->data)->has_ended;
    const char *objection = size == 0                  ? "it knows of no such scan, so it may have restarted"
                            : size > BRIEF_MAX_SIZE    ? "the rules are too large to send: push them"
                            : open >= MAX_OPEN_ERRANDS ? "it has too many scans for others under way"
                            : node->stopping_since_ms  ? "it is stopping"
                                                       : NULL;
    if (objection) {
        (void)FAIL(error, "%s", objection);
        return NULL;
    }
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){ request_detach(request, tend), number_in(request, "id"), g_byte_array_new(), size };
    errand->request->data = errand;
    errand->request->free_data = errand_free;
    g_queue_push_tail(&node->errands, errand);
    return errand;
}

static bool take_brief(Errand *errand, const Request *request, GError **error)
{
    GByteArray *brief = errand->brief;
    Bytes piece = bytes_head(bytes_of_block(request->enclosed), (size_t)(errand->brief_size - brief->len));
    if (number_in(request, "given") == brief->len)
        g_byte_array_append(brief, piece.at, piece.length);
    if (brief->len < errand->brief_size)
        return true;
    errand->hosted =
        hosted_scan_new(errand->request, g_byte_array_free_to_bytes(g_steal_pointer(&errand->brief)), error);
    errand->request->is_interrupted |= !errand->hosted;
    node_wake(request->node);
    return errand->hosted != NULL;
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
    const Errand *errand = find(request);
    if (!errand || !errand->hosted)
        return FAIL(error, "the scan was given up");
    HostedScan *hosted = errand->hosted;
    json_t *outcome = hosted_scan_step(hosted);
    json_auto_t *parts = hosted_scan_parts(hosted, (size_t)number_in(request, "parts"), MAX_PARTS_SENT);
    uint64_t taken = (uint64_t)number_in(request, "taken"),
             size = spool_extent(hosted_scan_spool(hosted)).end;
    if (!outcome && size <= taken && json_array_size(parts) == 0 &&
        steady_ms() < request->received_ms + HOLD_MS)
        return request_wait(request, answer_with_news);

    request->enclosure = read_records(hosted_scan_spool(hosted), taken);
    if (size > taken && g_bytes_get_size(request->enclosure) == 0)
        return FAIL(error, "it cannot read back %s", spool_name(hosted_scan_spool(hosted)));
    bool is_last =
        taken + g_bytes_get_size(request->enclosure) >= size && json_array_size(parts) < MAX_PARTS_SENT;
    request->result =
        json_pack("{sI sO* sO sO*}", "given", errand->brief_size, "progress", errand->request->progress,
                  "parts", parts, "outcome", is_last ? outcome : NULL);
    return true;
}

bool serve_errand(Request *request, GError **error)
{
    Errand *errand = find(request);
    if (!errand && !(errand = errand_new(request, error)))
        return false;
    errand->asked_ms = steady_ms();
    errand->request->is_interrupted |= json_is_true(json_object_get(request->body, "cancel"));
    if (errand->brief && errand->request->is_interrupted)
        return FAIL(error, "the scan was cancelled before it began");
    if (errand->brief && !take_brief(errand, request, error))
        return false;
    if (!errand->brief)
        return answer_with_news(request, error);
    request->result = json_pack("{sI}", "given", (json_int_t)errand->brief->len);
    return true;
}
