#include "node/decrypt/item_copies.h"

typedef struct {
    Item item;
    bool is_batched; /* its record is the batch's next stream */
} Entry;

static void entry_clear(void *data)
{
    Item *item = &((Entry *)data)->item;
    g_clear_pointer(&item->flow, clear_flow_unref);
    traffic_key_unref(item->key);
}

ItemCopies *item_copies_new(void)
{
    ItemCopies *copies = g_new0(ItemCopies, 1);
    copies->entries = g_array_new(false, false, sizeof(Entry));
    g_array_set_clear_func(copies->entries, entry_clear);
    copies->large = g_ptr_array_new_with_free_func(g_free);
    return copies;
}

void item_copies_reset(ItemCopies *copies)
{
    g_array_set_size(copies->entries, 0);
    g_ptr_array_set_size(copies->large, 0);
    arena_reset(&copies->arena);
    cipher_batch_free(copies->batch);
    *copies = (ItemCopies){ .entries = copies->entries, .arena = copies->arena, .large = copies->large };
}

void item_copies_free(ItemCopies *copies)
{
    item_copies_reset(copies);
    g_array_unref(copies->entries);
    g_ptr_array_unref(copies->large);
    arena_clear(&copies->arena);
    g_free(copies);
}

/* NULL stays NULL. */
static void *copy(ItemCopies *copies, const void *data, size_t size)
{
    if (!data)
        return NULL;
    copies->size += size;
    if (size <= ARENA_BLOCK_SIZE)
        return memcpy(arena_alloc(&copies->arena, MAX(size, 1)), data, size);
    g_ptr_array_add(copies->large, g_memdup2(data, size));
    return copies->large->pdata[copies->large->len - 1];
}

/* A part that lies in the frame is not copied again. */
static const uint8_t *copy_part(ItemCopies *copies, const Packet *packet, const uint8_t *frame_copy,
                                Bytes part)
{
    size_t offset = (uintptr_t)part.at - (uintptr_t)packet->frame;
    bool is_in_frame =
        frame_copy && offset <= packet->frame_size && part.length <= packet->frame_size - offset;
    return is_in_frame ? frame_copy + offset : copy(copies, part.at, part.length);
}

/* All that the back reads of the packet in hand. */
static Packet *copy_header(ItemCopies *copies, const Packet *packet)
{
    Packet bare = { packet->header };
    if (packet->header.flags & PACKET_TUNNELLED)
        bare.tunnel = copy(copies, packet->tunnel, sizeof *packet->tunnel);
    return copy(copies, &bare, sizeof bare);
}

static Packet *copy_captured(ItemCopies *copies, const Packet *packet)
{
    Packet *own = copy(copies, packet, sizeof *packet);
    own->frame = copy(copies, packet->frame, packet->frame_size);
    own->payload = copy_part(copies, packet, own->frame, packet_payload(packet));
    own->network = copy_part(copies, packet, own->frame, (Bytes){ packet->network, packet->network_size });
    own->transport =
        copy_part(copies, packet, own->frame, (Bytes){ packet->transport, packet->transport_size });
    own->tunnel = copy(copies, packet->tunnel, sizeof *packet->tunnel);
    own->quoted = copy(copies, packet->quoted, sizeof *packet->quoted);
    copies->captured = packet;
    return copies->captured_copy = own;
}

static Packet *copy_packet(ItemCopies *copies, const Item *item)
{
    if (item->kind == ITEM_PACKET)
        return copy_captured(copies, item->packet);
    return item->packet == copies->captured ? copies->captured_copy : copy_header(copies, item->packet);
}

/* A record that is too short, or finds the batch full, is left to the back. */
static bool add_to_batch(ItemCopies *copies, Dispatcher *dispatcher, const Item *item)
{
    if (item->kind != ITEM_RECORD || traffic_key_text_size(item->key, item->bytes.length) < 0)
        return false;
    if (!copies->batch)
        copies->batch = cipher_batch_new(dispatcher);
    uint8_t associated[TLS12_ASSOCIATED_SIZE];
    CipherMessage message = traffic_key_message(item->key, item->sequence, item->bytes, associated);
    return cipher_batch_add(copies->batch, CIPHER_OPEN, item->key->cipher, &message);
}

/* A record's bytes are kept as well, in case an earlier one turns out to change the key. */
void item_copies_add(ItemCopies *copies, Dispatcher *dispatcher, const Item *item)
{
    Entry entry = { *item, add_to_batch(copies, dispatcher, item) };
    entry.item.packet = copy_packet(copies, item);
    entry.item.bytes.at = copy(copies, item->bytes.at, item->bytes.length);
    if (item->flow)
        clear_flow_ref(item->flow);
    if (item->key)
        traffic_key_ref(item->key);
    g_array_append_val(copies->entries, entry);
}

void item_copies_end_run(ItemCopies *copies, const PacketRun *run)
{
    copies->run = (PacketRun){ .reached = run->reached, .paused = run->paused };
    copies->run_count++;
    copies->captured = NULL;
}

void item_copies_deliver(ItemCopies *copies, Delivery *delivery, int64_t patience_us)
{
    if (copies->batch && cipher_batch_finish(copies->batch, patience_us))
        counters_raise(delivery->counters, COUNT_TLS_GPU_RECORDS, cipher_batch_count(copies->batch));
    delivery_reset(delivery);
    for (uint32_t i = 0, stream = 0; i < copies->entries->len; i++) {
        Entry *entry = &g_array_index(copies->entries, Entry, i);
        if (entry->is_batched) {
            CipherResult result = cipher_batch_result(copies->batch, stream++);
            entry->item.verdict = result.is_good ? TAG_GOOD : TAG_BAD;
            entry->item.text = result.text.at;
        }
        delivery_take(delivery, &entry->item);
    }
}
