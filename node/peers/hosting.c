#include "node/peers/hosting.h"

#include "proto/work.h"

typedef struct {
    uint64_t id;
    HostedWorker *hosted;
} Room;

static Room *find(const Hosting *hosting, uint64_t id)
{
    for (GList *item = hosting->rooms.head; item; item = item->next)
        if (((Room *)item->data)->id == id)
            return item->data;
    return NULL;
}

static void vacate(Hosting *hosting, Room *room)
{
    g_queue_remove(&hosting->rooms, room);
    hosted_worker_stop(room->hosted);
    g_free(room);
}

static void refuse(Hosting *hosting, uint64_t id, const char *reason)
{
    g_autofree char *message = g_strconcat("its shards were refused: ", reason, NULL);
    if (hosting->origin->service->credits > 0)
        tally_note_refusal(hosting->serving->tally, message);
    link_send(hosting->serving->link, FRAME_REFUSAL, id, bytes_head(bytes_of_text(reason), FRAME_MAX_TEXT));
}

void hosting_engage(Hosting *hosting, uint64_t id, Binding *binding, Bytes shard_settings)
{
    if (!binding || find(hosting, id)) {
        endpoint_reject(hosting->serving, "a worker names rules that are not bound, or an id that is in use");
        return;
    }
    ShardSettings *decoded = shard_settings_decode(shard_settings);
    if (!decoded) {
        endpoint_reject(hosting->serving, "a worker's settings are malformed");
        return;
    }
    Room room = { id, hosted_worker_new(hosting->origin, hosting->serving, binding, decoded) };
    if (room.hosted)
        g_queue_push_tail(&hosting->rooms, g_memdup2(&room, sizeof room));
    else
        refuse(hosting, id, "cluster.shard-memcap has no room for another worker");
}

/* Frames that crossed a refusal on the wire find no worker, and are dropped. */
uint8_t *hosting_place(Hosting *hosting, const FrameHeader *header)
{
    const Room *room = find(hosting, header->id);
    uint8_t *place = room ? hosted_worker_place(room->hosted, header->length) : NULL;
    hosting->receiving = place ? room->hosted : NULL;
    if (room && !place)
        endpoint_reject(hosting->serving, "packets came beyond a worker's window");
    return place;
}

void hosting_give(Hosting *hosting)
{
    if (hosting->receiving)
        hosted_worker_give(g_steal_pointer(&hosting->receiving));
}

void hosting_cancel(Hosting *hosting, uint64_t id)
{
    Room *room = find(hosting, id);
    if (room)
        vacate(hosting, room);
}

static void attend(Hosting *hosting, Room *room)
{
    const char *reason;
    HostedState state = hosted_worker_state(room->hosted, &reason);
    for (GBytes *result; (result = hosted_worker_take_result(room->hosted));)
        link_send_borrowed(hosting->serving->link, FRAME_RESULT, room->id, BYTES(""), bytes_of_block(result),
                           (GDestroyNotify)g_bytes_unref, result);
    if (state == HOSTED_WORKING && hosting->origin->service->credits == 0)
        reason = "this node does not serve shards";
    if (room->hosted == hosting->receiving || (state == HOSTED_WORKING && !reason))
        return;
    if (reason)
        refuse(hosting, room->id, reason);
    vacate(hosting, room);
}

void hosting_pump(Hosting *hosting)
{
    for (GList *item = hosting->rooms.head, *next; item; item = next) {
        next = item->next;
        attend(hosting, item->data);
    }
}

void hosting_clear(Hosting *hosting)
{
    while (hosting->rooms.length > 0)
        vacate(hosting, g_queue_peek_head(&hosting->rooms));
}
