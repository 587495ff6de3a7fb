#include "node/control/scans/remote_scan.h"

#include "proto/fields.h"

enum {
    PATIENCE_MS = 6000,        /* for a link that broke to come back */
    CANCEL_MS = 3000,          /* for a member to stop, and to hand over the rest */
    MAX_PARTS_SIZE = 64 << 20, /* as JSON, which is some 300,000 files */
};

RemoteScan *remote_scan_new(Node *node, const Member *member, Spool *spool)
{
    RemoteScan *remote = g_new(RemoteScan, 1);
    *remote = (RemoteScan){ .node = node, .key = member->key, .spool = spool, .parts = json_array() };
    g_strlcpy(remote->name, member_name(member), sizeof remote->name);
    random_fill(&remote->id, sizeof remote->id);
    remote->id &= INT64_MAX;
    return remote;
}

void remote_scan_free(RemoteScan *remote)
{
    call_free(remote->call);
    for (size_t i = 0; i < G_N_ELEMENTS(remote->brief); i++)
        g_bytes_unref(remote->brief[i]);
    json_decref(remote->parts);
    json_decref(remote->outcome);
    g_free(remote->failure);
    spool_free(remote->spool);
    g_free(remote);
}

void remote_scan_brief(RemoteScan *remote, GBytes *shared, GBytes *own)
{
    remote->brief[0] = g_bytes_ref(shared);
    remote->brief[1] = g_bytes_ref(own);
}

static void end(RemoteScan *remote, const char *failure)
{
    remote->has_ended = true;
    remote->failure = g_strdup(failure);
    g_clear_pointer(&remote->call, call_free);
    spool_seal(remote->spool);
}

static void ask(RemoteScan *remote)
{
    Bytes shared = bytes_of_block(remote->brief[0]), own = bytes_of_block(remote->brief[1]);
    size_t given = (size_t)remote->given;
    Bytes rest = given < shared.length ? bytes_after(shared, given) : bytes_after(own, given - shared.length);
    json_int_t size = remote->heard_ms ? 0 : (json_int_t)(shared.length + own.length);
    json_auto_t *request =
        json_pack("{ss sI sI sI sI sI sb}", "command", "errand", "id", remote->id, "size", size, "given",
                  remote->given, "taken", remote->taken, "parts", (json_int_t)json_array_size(remote->parts),
                  "cancel", remote->cancelled_ms > 0);
    call_free(remote->call);
    remote->call = call_new(remote->node, &remote->key, request, bytes_head(rest, MAX_REQUEST_ENCLOSURE));
}

static uint64_t count_in(const json_t *object, const char *key)
{
    return (uint64_t)MAX(json_integer_value(json_object_get(object, key)), 0);
}

static void take_news(RemoteScan *remote, const json_t *result, Bytes records)
{
    g_autoptr(GError) error = NULL;
    const json_t *progress = json_object_get(result, "progress");
    remote->heard_ms = steady_ms();
    remote->given = (json_int_t)count_in(result, "given");
    remote->taken += (json_int_t)records.length;
    remote->progress = (ScanProgress){ count_in(progress, "bytes"), count_in(progress, "total_bytes"),
                                       count_in(progress, "alerts") };
    json_t *parts = json_object_get(result, "parts");
    if (json_array_extend(remote->parts, parts) == 0 && json_array_size(parts) > 0)
        remote->parts_size += json_dumpb(parts, NULL, 0, JSON_COMPACT);
    if (!spool_append(remote->spool, records, &error)) {
        remote->taken -= (json_int_t)records.length;
        g_prefix_error(&error, "was given up, since this node ");
        end(remote, error->message);
    } else if (remote->parts_size > MAX_PARTS_SIZE) {
        end(remote, "has more files than one scan takes");
    } else if (json_is_object(json_object_get(result, "outcome"))) {
        remote->outcome = json_incref(json_object_get(result, "outcome"));
        end(remote, NULL);
    }
}

static void take_answer(RemoteScan *remote)
{
    g_autoptr(GError) error = NULL;
    const Letter *reply = call_reply(remote->call);
    const json_t *result = call_result(remote->call, &error);
    if (result)
        take_news(remote, result, bytes_of_block(reply->enclosure));
    else if (reply || !remote->heard_ms || steady_ms() > remote->heard_ms + PATIENCE_MS)
        end(remote, error->message);
}

void remote_scan_step(RemoteScan *remote, bool is_cancelled)
{
    if (remote->has_ended)
        return;
    if (is_cancelled && !remote->cancelled_ms)
        remote->cancelled_ms = steady_ms();
    bool is_due = !remote->call || call_has_ended(remote->call);
    if (remote->call && is_due)
        take_answer(remote);
    if (!remote->has_ended && is_cancelled && steady_ms() > remote->cancelled_ms + CANCEL_MS)
        end(remote, "was cancelled, and not waited for any longer");
    if (!remote->has_ended && is_due)
        ask(remote);
}

bool remote_scan_next_part(RemoteScan *remote, Part *part, bool *is_resumed)
{
    json_t *entry = json_array_get(remote->parts, remote->parts_handed_on);
    if (!entry)
        return false;
    *part = (Part){ 0 };
    const char *key;
    json_int_t end_at;
    int resumed;
    if (json_unpack(entry, "{ss ss s?s sI sb}", "key", &key, "file", &part->name, "fault", &part->fault,
                    "end", &end_at, "resumed", &resumed) != 0 ||
        !hash_parse(key, &part->key) || end_at < remote->part_at) {
        g_clear_pointer(&remote->outcome, json_decref);
        if (!remote->failure)
            end(remote, "sent a malformed list of its files");
        return false;
    }
    if (end_at > remote->taken)
        return false;
    part->records =
        (FileExtent){ spool_extent(remote->spool).fd, (uint64_t)remote->part_at, (uint64_t)end_at };
    *is_resumed = resumed;
    remote->part_at = end_at;
    remote->parts_handed_on++;
    return true;
}
