#include "node/decrypt/cargo.h"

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

Cargo *cargo_new(void)
{
    Cargo *cargo = g_new0(Cargo, 1);
    cargo->entries = g_array_new(false, false, sizeof(Entry));
    g_array_set_clear_func(cargo->entries, entry_clear);
    cargo->large = g_ptr_array_new_with_free_func(g_free);
    return cargo;
}

void cargo_reset(Cargo *cargo)
{
    g_array_set_size(cargo->entries, 0);
    g_ptr_array_set_size(cargo->large, 0);
    arena_reset(&cargo->arena);
    cipher_batch_free(cargo->batch);
    *cargo = (Cargo){ .entries = cargo->entries, .arena = cargo->arena, .large = cargo->large };
}

void cargo_free(Cargo *cargo)
{
    cargo_reset(cargo);
    g_array_unref(cargo->entries);
    g_ptr_array_unref(cargo->large);
    arena_clear(&cargo->arena);
    g_free(cargo);
}

/* NULL stays NULL. */
static void *copy(Cargo *cargo, const void *data, size_t size)
{
    if (!data)
        return NULL;
    cargo->size += size;
    if (size <= ARENA_BLOCK_SIZE)
        return memcpy(arena_alloc(&cargo->arena, MAX(size, 1)), data, size);
    g_ptr_array_add(cargo->large, g_memdup2(data, size));
    return cargo->large->pdata[cargo->large->len - 1];
}

/* A part that lies in the frame is not copied again. */
static const uint8_t *copy_part(Cargo *cargo, const Packet *packet, const uint8_t *frame_copy, Bytes part)
{
    size_t offset = (uintptr_t)part.at - (uintptr_t)packet->frame;
    bool is_in_frame =
        frame_copy && offset <= packet->frame_size && part.length <= packet->frame_size - offset;
    return is_in_frame ? frame_copy + offset : copy(cargo, part.at, part.length);
}

/* All that the back reads of the packet in hand. */
static Packet *copy_header(Cargo *cargo, const Packet *packet)
{
    Packet bare = { packet->header };
    if (packet->header.flags & PACKET_TUNNELLED)
        bare.tunnel = copy(cargo, packet->tunnel, sizeof *packet->tunnel);
    return copy(cargo, &bare, sizeof bare);
}

static Packet *copy_captured(Cargo *cargo, const Packet *packet)
{
    Packet *own = copy(cargo, packet, sizeof *packet);
    own->frame = copy(cargo, packet->frame, packet->frame_size);
    own->payload = copy_part(cargo, packet, own->frame, packet_payload(packet));
    own->network = copy_part(cargo, packet, own->frame, (Bytes){ packet->network, packet->network_size });
    own->transport =
        copy_part(cargo, packet, own->frame, (Bytes){ packet->transport, packet->transport_size });
    own->tunnel = copy(cargo, packet->tunnel, sizeof *packet->tunnel);
    own->quoted = copy(cargo, packet->quoted, sizeof *packet->quoted);
    cargo->captured = packet;
    return cargo->captured_copy = own;
}

static Packet *copy_packet(Cargo *cargo, const Item *item)
{
    if (item->kind == ITEM_PACKET)
        return copy_captured(cargo, item->packet);
    return item->packet == cargo->captured ? cargo->captured_copy : copy_header(cargo, item->packet);
}

/* A record that is too short, or finds the batch full, is left to the back. */
static bool add_to_batch(Cargo *cargo, Dispatcher *dispatcher, const Item *item)
{
    if (item->kind != ITEM_RECORD || traffic_key_text_size(item->key, item->bytes.length) < 0)
        return false;
    if (!cargo->batch)
        cargo->batch = cipher_batch_new(dispatcher);
    uint8_t associated[TLS12_ASSOCIATED_SIZE];
    CipherMessage message = traffic_key_message(item->key, item->sequence, item->bytes, associated);
    return cipher_batch_add(cargo->batch, CIPHER_OPEN, item->key->cipher, &message);
}

/* A record's bytes are kept as well, in case an earlier one turns out to change the key. */
void cargo_add(Cargo *cargo, Dispatcher *dispatcher, const Item *item)
{
    Entry entry = { *item, add_to_batch(cargo, dispatcher, item) };
    entry.item.packet = copy_packet(cargo, item);
    entry.item.bytes.at = copy(cargo, item->bytes.at, item->bytes.length);
    if (item->flow)
        clear_flow_ref(item->flow);
    if (item->key)
        traffic_key_ref(item->key);
    g_array_append_val(cargo->entries, entry);
}

void cargo_end_run(Cargo *cargo, const PacketRun *run)
{
    cargo->run = (PacketRun){ .reached = run->reached, .paused = run->paused };
    cargo->run_count++;
    cargo->captured = NULL;
}

void cargo_deliver(Cargo *cargo, Delivery *delivery, int64_t patience_us)
{
    if (cargo->batch && cipher_batch_finish(cargo->batch, patience_us))
        delivery->counters->of[COUNT_TLS_GPU_RECORDS] += cipher_batch_count(cargo->batch);
    delivery_reset(delivery);
    for (uint32_t i = 0, stream = 0; i < cargo->entries->len; i++) {
        Entry *entry = &g_array_index(cargo->entries, Entry, i);
        if (entry->is_batched) {
            CipherResult result = cipher_batch_result(cargo->batch, stream++);
            entry->item.verdict = result.is_good ? TAG_GOOD : TAG_BAD;
            entry->item.text = result.text.at;
        }
        delivery_take(delivery, &entry->item);
    }
}
