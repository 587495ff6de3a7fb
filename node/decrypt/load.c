#include "node/decrypt/load.h"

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

Load *load_new(void)
{
    Load *load = g_new0(Load, 1);
    load->entries = g_array_new(false, false, sizeof(Entry));
    g_array_set_clear_func(load->entries, entry_clear);
    load->large = g_ptr_array_new_with_free_func(g_free);
    return load;
}

void load_reset(Load *load)
{
    g_array_set_size(load->entries, 0);
    g_ptr_array_set_size(load->large, 0);
    arena_reset(&load->arena);
    cipher_batch_free(load->batch);
    *load = (Load){ .entries = load->entries, .arena = load->arena, .large = load->large };
}

void cipher_load_free(Load *load)
{
    load_reset(load);
    g_array_unref(load->entries);
    g_ptr_array_unref(load->large);
    arena_clear(&load->arena);
    g_free(load);
}

/* NULL stays NULL. */
static void *copy(Load *load, const void *data, size_t size)
{
    if (!data)
        return NULL;
    load->size += size;
    if (size <= ARENA_BLOCK_SIZE)
        return memcpy(arena_alloc(&load->arena, MAX(size, 1)), data, size);
    g_ptr_array_add(load->large, g_memdup2(data, size));
    return load->large->pdata[load->large->len - 1];
}

/* A part that lies in the frame is not copied again. */
static const uint8_t *copy_part(Load *load, const Packet *packet, const uint8_t *frame_copy, Bytes part)
{
    size_t offset = (uintptr_t)part.at - (uintptr_t)packet->frame;
    bool is_in_frame =
        frame_copy && offset <= packet->frame_size && part.length <= packet->frame_size - offset;
    return is_in_frame ? frame_copy + offset : copy(load, part.at, part.length);
}

/* All that the back reads of the packet in hand. */
static Packet *copy_header(Load *load, const Packet *packet)
{
    Packet bare = { packet->header };
    if (packet->header.flags & PACKET_TUNNELLED)
        bare.tunnel = copy(load, packet->tunnel, sizeof *packet->tunnel);
    return copy(load, &bare, sizeof bare);
}

static Packet *copy_captured(Load *load, const Packet *packet)
{
    Packet *own = copy(load, packet, sizeof *packet);
    own->frame = copy(load, packet->frame, packet->frame_size);
    own->payload = copy_part(load, packet, own->frame, packet_payload(packet));
    own->network = copy_part(load, packet, own->frame, (Bytes){ packet->network, packet->network_size });
    own->transport =
        copy_part(load, packet, own->frame, (Bytes){ packet->transport, packet->transport_size });
    own->tunnel = copy(load, packet->tunnel, sizeof *packet->tunnel);
    own->quoted = copy(load, packet->quoted, sizeof *packet->quoted);
    load->captured = packet;
    return load->captured_copy = own;
}

static Packet *copy_packet(Load *load, const Item *item)
{
    if (item->kind == ITEM_PACKET)
        return copy_captured(load, item->packet);
    return item->packet == load->captured ? load->captured_copy : copy_header(load, item->packet);
}

/* A record that is too short, or finds the batch full, is left to the back. */
static bool add_to_batch(Load *load, Dispatcher *dispatcher, const Item *item)
{
    if (item->kind != ITEM_RECORD || traffic_key_text_size(item->key, item->bytes.length) < 0)
        return false;
    if (!load->batch)
        load->batch = cipher_batch_new(dispatcher);
    uint8_t associated[TLS12_ASSOCIATED_SIZE];
    CipherMessage message = traffic_key_message(item->key, item->sequence, item->bytes, associated);
    return cipher_batch_add(load->batch, CIPHER_OPEN, item->key->cipher, &message);
}

/* A record's bytes are kept as well, in case an earlier one turns out to change the key. */
void load_add(Load *load, Dispatcher *dispatcher, const Item *item)
{
    Entry entry = { *item, add_to_batch(load, dispatcher, item) };
    entry.item.packet = copy_packet(load, item);
    entry.item.bytes.at = copy(load, item->bytes.at, item->bytes.length);
    if (item->flow)
        clear_flow_ref(item->flow);
    if (item->key)
        traffic_key_ref(item->key);
    g_array_append_val(load->entries, entry);
}

void load_end_run(Load *load, const PacketRun *run)
{
    load->run = (PacketRun){ .reached = run->reached, .paused = run->paused };
    load->run_count++;
    load->captured = NULL;
}

void load_deliver(Load *load, Delivery *delivery, int64_t patience_us)
{
    if (load->batch && cipher_batch_finish(load->batch, patience_us))
        delivery->counters->of[COUNT_TLS_GPU_RECORDS] += cipher_batch_count(load->batch);
    delivery_reset(delivery);
    for (uint32_t i = 0, stream = 0; i < load->entries->len; i++) {
        Entry *entry = &g_array_index(load->entries, Entry, i);
        if (entry->is_batched) {
            CipherResult result = cipher_batch_result(load->batch, stream++);
            entry->item.verdict = result.is_good ? TAG_GOOD : TAG_BAD;
            entry->item.text = result.text.at;
        }
        delivery_take(delivery, &entry->item);
    }
}
