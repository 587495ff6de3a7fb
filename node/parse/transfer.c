#include "node/parse/transfer.h"

#include "node/base/json.h"
#include "node/parse/pieces.h"

enum { LEAST_HEAD = 512, LONGEST_HEAD = 32 << 10 };

void transfer_append(Transfer *transfer, Conversation *conversation, Bytes bytes)
{
    if (bytes.length == 0)
        return;
    if (transfer->window_shown)
        transfer->window.length = 0;
    transfer->window_shown = false;
    if (!transfer->head_shown && conversation_wants(conversation, BUF_FILE_HEAD))
        conversation_keep(conversation, &transfer->head,
                          bytes_head(bytes, LONGEST_HEAD - transfer->head.length));
    if (!conversation_wants(conversation, BUF_FILE_DATA) ||
        conversation_keep(conversation, &transfer->window, bytes))
        transfer->size += bytes.length;
}

static bool head_is_ready(const Transfer *transfer)
{
    return transfer->head.length >= (transfer->closed ? 1 : LEAST_HEAD);
}

static bool window_is_ready(const Transfer *transfer, const Conversation *conversation)
{
    return transfer->window.length > 0 &&
           (transfer->closed || transfer->size >= conversation->context->settings->smtp_files.minimal_size);
}

bool transfer_is_due(const Transfer *transfer, const Conversation *conversation)
{
    return (!transfer->name_shown && transfer->size > 0) || (transfer->closed && !transfer->end_shown) ||
           (!transfer->head_shown && head_is_ready(transfer)) ||
           (!transfer->window_shown && window_is_ready(transfer, conversation));
}

void transfer_take_step(Transfer *transfer, Conversation *conversation, bool recall, Step *step)
{
    bool head = head_is_ready(transfer), window = window_is_ready(transfer, conversation);
    step_add(step, BUF_FILE_NAME, store_bytes(&transfer->name), fresh_if(!transfer->name_shown));
    if (head)
        step_add(step, BUF_FILE_HEAD, store_bytes(&transfer->head), fresh_if(!transfer->head_shown));
    if (window)
        step_add_window(step, BUF_FILE_DATA, store_bytes(&transfer->window),
                        (uint32_t)MIN(transfer->size - transfer->window.length, INT32_MAX),
                        fresh_if(!transfer->window_shown) | (transfer->closed ? 0 : SPAN_UNFINISHED));
    if (transfer->closed)
        step_add_number(step, BUF_FILE_SIZE, transfer->size, fresh_if(!transfer->end_shown));
    if (!recall) {
        transfer->name_shown = true;
        transfer->head_shown = head;
        transfer->window_shown = window;
        transfer->end_shown = transfer->closed;
    }
}

static void put_members(GString *out, const Transfer *transfer, uint64_t size, const char *state,
                        uint64_t tx_id)
{
    json_put_bytes(out, "filename", store_bytes(&transfer->name));
    json_put_bool(out, "gaps", false);
    json_put_text(out, "state", state);
    json_put_bool(out, "stored", false);
    json_put_number(out, "size", size);
    json_put_number(out, "tx_id", tx_id);
}

void transfer_put_eve(GString *out, const Transfer *transfer, uint64_t size, bool closed, uint64_t tx_id)
{
    json_open_object(out, NULL);
    put_members(out, transfer, size, closed ? "CLOSED" : "UNKNOWN", tx_id);
    json_close_object(out);
}

void transfer_put_record(GString *out, const Transfer *transfer, AppProto proto, uint64_t tx_id)
{
    json_put_text(out, "app_proto", app_proto_name(proto));
    json_open_object(out, "fileinfo");
    put_members(out, transfer, transfer->size, transfer->closed ? "CLOSED" : "TRUNCATED", tx_id);
    json_close_object(out);
}

void transfer_clear(Transfer *transfer, Pool *pool)
{
    store_clear(&transfer->name, pool);
    store_clear(&transfer->head, pool);
    store_clear(&transfer->window, pool);
}
