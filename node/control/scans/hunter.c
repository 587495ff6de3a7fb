#include "node/control/scans/hunter.h"

#include "proto/fields.h"

enum {
    PATIENCE_MS = 6000,        /* for a link that broke to come back */
    CANCEL_MS = 3000,          /* for a member to stop, and to hand over the rest */
    MAX_PARTS_SIZE = 64 << 20, /* as JSON, which is some 300,000 files */
};

Hunter *hunter_new(Node *node, const Member *member, Spool *spool)
{
    Hunter *hunter = g_new(Hunter, 1);
    *hunter = (Hunter){ .node = node, .key = member->key, .spool = spool, .parts = json_array() };
    g_strlcpy(hunter->name, member_name(member), sizeof hunter->name);
    random_fill(&hunter->id, sizeof hunter->id);
    hunter->id &= INT64_MAX;
    return hunter;
}

void hunter_free(Hunter *hunter)
{
    call_free(hunter->call);
    for (size_t i = 0; i < G_N_ELEMENTS(hunter->brief); i++)
        g_bytes_unref(hunter->brief[i]);
    json_decref(hunter->parts);
    json_decref(hunter->outcome);
    g_free(hunter->failure);
    spool_free(hunter->spool);
    g_free(hunter);
}

void hunter_brief(Hunter *hunter, GBytes *shared, GBytes *own)
{
    hunter->brief[0] = g_bytes_ref(shared);
    hunter->brief[1] = g_bytes_ref(own);
}

static void end(Hunter *hunter, const char *failure)
{
    hunter->has_ended = true;
    hunter->failure = g_strdup(failure);
    g_clear_pointer(&hunter->call, call_free);
    spool_seal(hunter->spool);
}

static void ask(Hunter *hunter)
{
    Bytes shared = bytes_of_block(hunter->brief[0]), own = bytes_of_block(hunter->brief[1]);
    size_t given = (size_t)hunter->given;
    Bytes rest = given < shared.length ? bytes_after(shared, given) : bytes_after(own, given - shared.length);
    json_int_t size = hunter->heard_ms ? 0 : (json_int_t)(shared.length + own.length);
    json_auto_t *request =
        json_pack("{ss sI sI sI sI sI sb}", "command", "errand", "id", hunter->id, "size", size, "given",
                  hunter->given, "taken", hunter->taken, "parts", (json_int_t)json_array_size(hunter->parts),
                  "cancel", hunter->cancelled_ms > 0);
    call_free(hunter->call);
    hunter->call = call_new(hunter->node, &hunter->key, request, bytes_head(rest, MAX_REQUEST_ENCLOSURE));
}

static uint64_t count_in(const json_t *object, const char *key)
{
    return (uint64_t)MAX(json_integer_value(json_object_get(object, key)), 0);
}

static void take_news(Hunter *hunter, const json_t *result, Bytes records)
{
    g_autoptr(GError) error = NULL;
    const json_t *progress = json_object_get(result, "progress");
    hunter->heard_ms = steady_ms();
    hunter->given = (json_int_t)count_in(result, "given");
    hunter->taken += (json_int_t)records.length;
    hunter->progress = (ScanProgress){ count_in(progress, "bytes"), count_in(progress, "total_bytes"),
                                       count_in(progress, "alerts") };
    json_t *parts = json_object_get(result, "parts");
    if (json_array_extend(hunter->parts, parts) == 0 && json_array_size(parts) > 0)
        hunter->parts_size += json_dumpb(parts, NULL, 0, JSON_COMPACT);
    if (!spool_append(hunter->spool, records, &error)) {
        hunter->taken -= (json_int_t)records.length;
        g_prefix_error(&error, "was given up, since this node ");
        end(hunter, error->message);
    } else if (hunter->parts_size > MAX_PARTS_SIZE) {
        end(hunter, "has more files than one scan takes");
    } else if (json_is_object(json_object_get(result, "outcome"))) {
        hunter->outcome = json_incref(json_object_get(result, "outcome"));
        end(hunter, NULL);
    }
}

static void take_answer(Hunter *hunter)
{
    g_autoptr(GError) error = NULL;
    const Letter *reply = call_reply(hunter->call);
    const json_t *result = call_result(hunter->call, &error);
    if (result)
        take_news(hunter, result, bytes_of_block(reply->enclosure));
    else if (reply || !hunter->heard_ms || steady_ms() > hunter->heard_ms + PATIENCE_MS)
        end(hunter, error->message);
}

void hunter_step(Hunter *hunter, bool is_cancelled)
{
    if (hunter->has_ended)
        return;
    if (is_cancelled && !hunter->cancelled_ms)
        hunter->cancelled_ms = steady_ms();
    bool is_due = !hunter->call || call_has_ended(hunter->call);
    if (hunter->call && is_due)
        take_answer(hunter);
    if (!hunter->has_ended && is_cancelled && steady_ms() > hunter->cancelled_ms + CANCEL_MS)
        end(hunter, "was cancelled, and not waited for any longer");
    if (!hunter->has_ended && is_due)
        ask(hunter);
}

bool hunter_next_part(Hunter *hunter, Part *part, bool *is_resumed)
{
    json_t *entry = json_array_get(hunter->parts, hunter->parts_handed_on);
    if (!entry)
        return false;
    *part = (Part){ 0 };
    const char *key;
    json_int_t end_at;
    int resumed;
    if (json_unpack(entry, "{ss ss s?s sI sb}", "key", &key, "file", &part->name, "fault", &part->fault,
                    "end", &end_at, "resumed", &resumed) != 0 ||
        !hash_parse(key, &part->key) || end_at < hunter->part_at) {
        g_clear_pointer(&hunter->outcome, json_decref);
        if (!hunter->failure)
            end(hunter, "sent a malformed list of its files");
        return false;
    }
    if (end_at > hunter->taken)
        return false;
    part->records =
        (FileExtent){ spool_extent(hunter->spool).fd, (uint64_t)hunter->part_at, (uint64_t)end_at };
    *is_resumed = resumed;
    hunter->part_at = end_at;
    hunter->parts_handed_on++;
    return true;
}
