#include "node/peers/lodgers.h"

#include "proto/work.h"

typedef struct {
    uint64_t id;
    Lodger *lodger;
} Room;

static Room *find(const Lodgers *lodgers, uint64_t id)
{
    for (GList *item = lodgers->rooms.head; item; item = item->next)
        if (((Room *)item->data)->id == id)
            return item->data;
    return NULL;
}

static void vacate(Lodgers *lodgers, Room *room)
{
    g_queue_remove(&lodgers->rooms, room);
    lodger_evict(room->lodger);
    g_free(room);
}

static void refuse(Lodgers *lodgers, uint64_t id, const char *reason)
{
    g_autofree char *message = g_strconcat("its shards were refused: ", reason, NULL);
    if (lodgers->origin->service->credits > 0)
        tally_note_refusal(lodgers->guest->tally, message);
    link_send(lodgers->guest->link, FRAME_REFUSAL, id, bytes_head(bytes_of_text(reason), FRAME_MAX_TEXT));
}

void lodgers_engage(Lodgers *lodgers, uint64_t id, Binding *binding, Bytes charter)
{
    if (!binding || find(lodgers, id)) {
        endpoint_reject(lodgers->guest, "a worker names rules that are not bound, or an id that is in use");
        return;
    }
    Charter *decoded = charter_decode(charter);
    if (!decoded) {
        endpoint_reject(lodgers->guest, "a worker's settings are malformed");
        return;
    }
    Room room = { id, lodger_new(lodgers->origin, lodgers->guest, binding, decoded) };
    if (room.lodger)
        g_queue_push_tail(&lodgers->rooms, g_memdup2(&room, sizeof room));
    else
        refuse(lodgers, id, "cluster.shard-memcap has no room for another worker");
}

/* Frames that crossed a refusal on the wire find no worker, and are dropped. */
uint8_t *lodgers_place(Lodgers *lodgers, const FrameHeader *header)
{
    const Room *room = find(lodgers, header->id);
    uint8_t *place = room ? lodger_place(room->lodger, header->length) : NULL;
    lodgers->receiving = place ? room->lodger : NULL;
    if (room && !place)
        endpoint_reject(lodgers->guest, "packets came beyond a worker's window");
    return place;
}

void lodgers_give(Lodgers *lodgers)
{
    if (lodgers->receiving)
        lodger_give(g_steal_pointer(&lodgers->receiving));
}

void lodgers_cancel(Lodgers *lodgers, uint64_t id)
{
    Room *room = find(lodgers, id);
    if (room)
        vacate(lodgers, room);
}

static void attend(Lodgers *lodgers, Room *room)
{
    const char *reason;
    LodgerState state = lodger_state(room->lodger, &reason);
    for (GBytes *result; (result = lodger_take_result(room->lodger));)
        link_send_borrowed(lodgers->guest->link, FRAME_RESULT, room->id, BYTES(""), bytes_of_block(result),
                           (GDestroyNotify)g_bytes_unref, result);
    if (state == LODGER_WORKING && lodgers->origin->service->credits == 0)
        reason = "this node does not serve shards";
    if (room->lodger == lodgers->receiving || (state == LODGER_WORKING && !reason))
        return;
    if (reason)
        refuse(lodgers, room->id, reason);
    vacate(lodgers, room);
}

void lodgers_pump(Lodgers *lodgers)
{
    for (GList *item = lodgers->rooms.head, *next; item; item = next) {
        next = item->next;
        attend(lodgers, item->data);
    }
}

void lodgers_clear(Lodgers *lodgers)
{
    while (lodgers->rooms.length > 0)
        vacate(lodgers, g_queue_peek_head(&lodgers->rooms));
}
