#include "node/decrypt/delivery.h"

#include "node/flow/flows.h"

/* With one more record, this much fits the window of a connection that does not scale it. */
enum { MAX_UNACKNOWLEDGED = UINT16_MAX - LONGEST_RECORD };

typedef struct {
    uint32_t next, acked;  /* sequence numbers */
    bool owes_packet;      /* to acknowledge, or since what was acknowledged is inspected at the next one */
    uint8_t header_length; /* of the handshake message that is being passed over */
    uint8_t header[MESSAGE_HEADER_SIZE];
    uint32_t message_left;
} ClearSide;

struct ClearFlow {
    Endpoints ends;
    ClearSide sides[2];
    bool is_begun;
    unsigned references;
    Pool *pool;
};

ClearFlow *clear_flow_new(Pool *pool, const Endpoints *ends, const uint32_t starts[2])
{
    ClearFlow *flow = pool_alloc(pool, sizeof *flow);
    if (!flow)
        return NULL;
    *flow = (ClearFlow){ .ends = *ends, .references = 1, .pool = pool };
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        flow->sides[side] = (ClearSide){ .next = starts[side], .acked = starts[side], .owes_packet = true };
    return flow;
}

ClearFlow *clear_flow_ref(ClearFlow *flow)
{
    flow->references++;
    return flow;
}

void clear_flow_unref(ClearFlow *flow)
{
    if (--flow->references == 0)
        pool_release(flow->pool, flow, sizeof *flow);
}

void delivery_init(Delivery *delivery, KeySchedule *schedule, Counters *counters, bool names_connections)
{
    *delivery = (Delivery){ schedule, counters, g_ptr_array_new(),
                            names_connections ? g_array_new(false, false, sizeof(uint64_t)) : NULL };
}

void delivery_clear(Delivery *delivery)
{
    g_ptr_array_unref(delivery->packets);
    g_clear_pointer(&delivery->connections, g_array_unref);
    arena_clear(&delivery->arena);
}

void delivery_reset(Delivery *delivery)
{
    g_ptr_array_set_size(delivery->packets, 0);
    if (delivery->connections)
        g_array_set_size(delivery->connections, 0);
    arena_reset(&delivery->arena);
}

static void list_packet(Delivery *delivery, const Item *item, Packet *packet)
{
    g_ptr_array_add(delivery->packets, packet);
    if (delivery->connections)
        g_array_append_val(delivery->connections, item->connection);
}

static void *keep(Delivery *delivery, const void *data, size_t size)
{
    return memcpy(arena_alloc(&delivery->arena, size), data, size);
}

/* A packet of that side, at the time and in the VLAN and tunnel of the one in hand. */
static Packet *add_packet(Delivery *delivery, const Item *item, Direction side, Bytes payload)
{
    enum {
        INHERITED = PACKET_IPV4 | PACKET_IPV6 | PACKET_HAS_TRANSPORT | PACKET_HAS_PORTS | PACKET_TUNNELLED
    };
    const Packet *model = item->packet;
    Packet *packet = arena_alloc(&delivery->arena, sizeof *packet);
    *packet = (Packet){ .header = model->header, .payload = payload.at };
    PacketHeader *header = &packet->header;
    header->ends = ends_toward(&item->flow->ends, side);
    header->flags = (header->flags & INHERITED) | PACKET_DECRYPTED;
    header->size = 0;
    header->payload_size = (uint16_t)payload.length;
    header->tcp = (TcpFields){ 0 };
    header->events = (EventList){ 0 };
    if (header->flags & PACKET_TUNNELLED)
        packet->tunnel = keep(delivery, model->tunnel, sizeof *model->tunnel);
    list_packet(delivery, item, packet);
    return packet;
}

/* Each segment acknowledges all that the peer has sent. The first is announced: see packet_is_signal(). */
static void add_segment(Delivery *delivery, const Item *item, Direction side, uint8_t flags, Bytes payload)
{
    ClearSide *own = &item->flow->sides[side], *peer = &item->flow->sides[direction_opposite(side)];
    if (!item->flow->is_begun)
        add_packet(delivery, item, side, BYTES(""));
    item->flow->is_begun = true;
    add_packet(delivery, item, side, payload)->header.tcp = (TcpFields){
        .sequence = own->next, .acknowledgement = peer->next, .window = UINT16_MAX, .flags = TCP_ACK | flags
    };
    uint32_t length = (uint32_t)payload.length + (flags & TCP_FIN ? 1 : 0);
    peer->owes_packet |= length > 0 || peer->acked != peer->next;
    peer->acked = peer->next;
    own->next += length;
    own->owes_packet = false;
}

static void deliver_text(Delivery *delivery, const Item *item, Bytes text)
{
    const ClearSide *own = &item->flow->sides[item->side];
    if (own->next - own->acked > MAX_UNACKNOWLEDGED)
        add_segment(delivery, item, direction_opposite(item->side), 0, BYTES(""));
    add_segment(delivery, item, item->side, TCP_PSH, text);
    counters_raise(delivery->counters, COUNT_TLS_CLEAR_BYTES, text.length);
}

/* The sequence numbers go on, as if each SYN had come just before the side's next byte. */
static void restart(Delivery *delivery, const Item *item)
{
    const ClearSide *client = &item->flow->sides[TO_SERVER], *server = &item->flow->sides[TO_CLIENT];
    add_segment(delivery, item, TO_CLIENT, 0, BYTES(""));
    add_segment(delivery, item, TO_SERVER, TCP_RST, BYTES(""));
    add_packet(delivery, item, TO_SERVER, BYTES(""))->header.tcp =
        (TcpFields){ client->next - 1, .flags = TCP_SYN };
    add_packet(delivery, item, TO_CLIENT, BYTES(""))->header.tcp =
        (TcpFields){ server->next - 1, client->next, .flags = TCP_SYN | TCP_ACK };
    add_segment(delivery, item, TO_SERVER, 0, BYTES(""));
}

/* What a record may have held becomes a gap, so that the bytes around it are not read as neighbours. */
static void leave_gap(const Item *item)
{
    ptrdiff_t size = traffic_key_text_size(item->key, item->bytes.length) - item->key->suite.is_tls13;
    item->flow->sides[item->side].next += (uint32_t)MAX(size, 0);
}

/* Passes over the messages that follow a handshake. Returns whether they end with a key update. */
static bool ends_with_key_update(ClearSide *side, Bytes messages)
{
    bool updates = false;
    for (Cursor cursor = cursor_over(messages); cursor.left > 0;) {
        if (side->header_length < MESSAGE_HEADER_SIZE) {
            side->header[side->header_length++] = cursor_u8(&cursor);
            side->message_left =
                (uint32_t)side->header[1] << 16 | (uint32_t)side->header[2] << 8 | side->header[3];
        } else {
            side->message_left -= (uint32_t)cursor_take(&cursor, MIN(side->message_left, cursor.left)).length;
        }
        bool is_whole = side->header_length == MESSAGE_HEADER_SIZE && side->message_left == 0;
        updates = is_whole && side->header[0] == KEY_UPDATE;
        if (is_whole)
            side->header_length = 0;
    }
    return updates;
}

/* NULL if the tag fails. */
static const uint8_t *opened_text(Delivery *delivery, const Item *item, TrafficKey *key, uint64_t sequence)
{
    if (item->verdict != TAG_UNTRIED && key == item->key)
        return item->verdict == TAG_GOOD ? item->text : NULL;
    uint8_t *text = arena_alloc(&delivery->arena, item->bytes.length);
    return traffic_key_open(key, sequence, item->bytes, text) ? text : NULL;
}

static void take_record(Delivery *delivery, const Item *item)
{
    uint64_t sequence = item->sequence;
    TrafficKey *key = traffic_key_in_force(item->key, &sequence);
    const uint8_t *text = opened_text(delivery, item, key, sequence);
    if (!text) {
        counters_raise(delivery->counters, COUNT_TLS_BAD_TAG, 1);
        leave_gap(item);
        return;
    }
    RecordContent content = traffic_key_content(key, item->bytes, text);
    if (content.type == APPLICATION_DATA && content.bytes.length > 0)
        deliver_text(delivery, item, content.bytes);
    else if (content.type == HANDSHAKE &&
             ends_with_key_update(&item->flow->sides[item->side], content.bytes) &&
             !traffic_key_update(key, delivery->schedule, sequence))
        counters_raise(delivery->counters, COUNT_TLS_MEMCAP, 1);
}

void delivery_take(Delivery *delivery, const Item *item)
{
    switch (item->kind) {
    case ITEM_PACKET:
        list_packet(delivery, item, item->packet);
        break;
    case ITEM_RECORD:
        take_record(delivery, item);
        break;
    case ITEM_LOST:
        leave_gap(item);
        break;
    case ITEM_REVELATION:
        add_packet(delivery, item, item->side,
                   (Bytes){ keep(delivery, item->bytes.at, item->bytes.length), item->bytes.length });
        break;
    case ITEM_TURN:
        if (item->flow->sides[item->side].owes_packet)
            add_segment(delivery, item, item->side, 0, BYTES(""));
        break;
    case ITEM_RESTART:
        restart(delivery, item);
        break;
    case ITEM_FIN:
    case ITEM_RESET:
        add_segment(delivery, item, item->side, item->kind == ITEM_FIN ? TCP_FIN : TCP_RST, BYTES(""));
        break;
    }
}
