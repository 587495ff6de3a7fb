#include "gpu/cipher/batch.h"

#include "gpu/cipher/device.h"
#include "gpu/cipher/key.h"
#include "gpu/dispatch/work.h"

enum { STREAM_BLOCKS = sizeof(CipherStream) / BLOCK_SIZE, MAX_BLOCKS = BATCH_MAX_SIZE / BLOCK_SIZE };

typedef enum { TRIP_NONE, TRIP_OUT, TRIP_DONE } Trip;

/* It is counted: its owner holds it, and so does a GPU while it is out. */
struct CipherBatch {
    Chore chore;
    Dispatcher *dispatcher;
    GArray *streams;     /* of CipherStream */
    GPtrArray *keys;     /* of each stream */
    uint32_t text_end;   /* in blocks, as is the next */
    uint32_t promised;   /* to texts, streams and keys */
    bool has_clear_text; /* in the input */

    /* The input is never written over, so it is still there if a GPU fails half way. */
    PoolBuffer *in, *out;
    PoolBuffer *spare; /* for the results, if a late GPU may yet write to `out` */
    Block *results;
    CipherShipment shipment;

    GMutex lock; /* guards the trip */
    GCond landed;
    Trip trip;
};

static Block *blocks_of(const PoolBuffer *buffer)
{
    return (Block *)buffer->bytes;
}

static CipherStream *streams_in(const CipherBatch *batch, Block *blocks)
{
    return (CipherStream *)(blocks + batch->text_end);
}

static void wipe(Block *blocks, uint32_t count)
{
    explicit_bzero(blocks, count * sizeof(Block));
}

/* A buffer's next batch may go to a peer, with whatever lies in its gaps. */
static void give_back(PoolBuffer *buffer, uint32_t secret_blocks)
{
    wipe(blocks_of(buffer), secret_blocks);
    buffer_pool_give_back(buffer);
}

static void batch_clear(void *data)
{
    CipherBatch *batch = data;
    give_back(batch->in, batch->has_clear_text ? batch->text_end : 0);
    give_back(batch->out, batch->text_end);
    if (batch->spare)
        give_back(batch->spare, batch->text_end);
    g_cond_clear(&batch->landed);
    g_mutex_clear(&batch->lock);
}

static int enqueue(Chore *chore, const ChorePlace *place)
{
    return shipment_enqueue(&((CipherBatch *)chore)->shipment, place);
}

static void land(Chore *chore, bool is_done)
{
    CipherBatch *batch = (CipherBatch *)chore;
    const CipherShipment *shipment = &batch->shipment;
    wipe(shipment->in + shipment->keys_at, shipment->end - shipment->keys_at);
    g_mutex_lock(&batch->lock);
    batch->trip = is_done ? TRIP_DONE : TRIP_NONE;
    g_cond_signal(&batch->landed);
    g_mutex_unlock(&batch->lock);
    g_atomic_rc_box_release_full(batch, batch_clear);
}

CipherBatch *cipher_batch_new(Dispatcher *dispatcher)
{
    CipherBatch *batch = g_atomic_rc_box_new(CipherBatch);
    *batch = (CipherBatch){
        .chore = { enqueue, land },
        .dispatcher = dispatcher,
        .streams = g_array_new(false, false, sizeof(CipherStream)),
        .keys = g_ptr_array_new_with_free_func((GDestroyNotify)cipher_key_free),
        .out = buffer_pool_take(dispatcher->pool),
        .in = buffer_pool_take(dispatcher->pool),
    };
    g_mutex_init(&batch->lock);
    g_cond_init(&batch->landed);
    return batch;
}

void cipher_batch_free(CipherBatch *batch)
{
    if (!batch)
        return;
    g_array_unref(batch->streams);
    g_ptr_array_unref(batch->keys);
    g_atomic_rc_box_release_full(batch, batch_clear);
}

uint32_t cipher_batch_count(const CipherBatch *batch)
{
    return batch->streams->len;
}

/* Bytes that are nowhere are zeros. Returns their place. */
static uint32_t append(CipherBatch *batch, Bytes bytes)
{
    uint32_t place = batch->text_end, count = blocks_for((uint32_t)bytes.length);
    uint8_t *to = (uint8_t *)(blocks_of(batch->in) + place);
    size_t copied = bytes.at ? bytes.length : 0;
    if (copied > 0)
        memcpy(to, bytes.at, copied);
    memset(to + copied, 0, count * sizeof(Block) - copied);
    batch->text_end += count;
    return place;
}

/* Room for a key is kept for each run of its streams, though it is laid out only once. */
static bool promise_room(CipherBatch *batch, const CipherKey *key, size_t associated_size, size_t text_size)
{
    if (associated_size > CIPHER_MAX_TEXT || text_size > CIPHER_MAX_TEXT)
        return false;
    uint32_t needed = STREAM_BLOCKS + blocks_for((uint32_t)associated_size) + blocks_for((uint32_t)text_size);
    if (batch->keys->len == 0 || batch->keys->pdata[batch->keys->len - 1] != key)
        needed += blocks_for(cipher_expansion_size(key->kind));
    if (needed > MAX_BLOCKS - batch->promised)
        return false;
    batch->promised += needed;
    return true;
}

bool cipher_batch_add(CipherBatch *batch, CipherOperation operation, CipherKey *key,
                      const CipherMessage *message)
{
    Bytes associated = operation == CIPHER_KEYSTREAM ? (Bytes){ 0 } : message->associated;
    Bytes text = { operation == CIPHER_KEYSTREAM ? NULL : message->text.at, message->text.length };
    if (!promise_room(batch, key, associated.length, text.length))
        return false;

    append(batch, associated);
    CipherStream stream = {
        .text_at = append(batch, text),
        .associated_size = (uint32_t)associated.length,
        .text_size = (uint32_t)text.length,
        .kind = (uint8_t)key->kind,
        .operation = (uint8_t)operation,
    };
    memcpy(stream.nonce, message->nonce, sizeof stream.nonce);
    if (operation == CIPHER_OPEN)
        memcpy(&stream.tag, message->tag, sizeof stream.tag);
    g_array_append_val(batch->streams, stream);
    g_ptr_array_add(batch->keys, cipher_key_ref(key));
    batch->has_clear_text |= operation == CIPHER_SEAL;
    return true;
}

static uint32_t place_key(CipherShipment *shipment, CipherKey *key)
{
    if (key->placed_at == 0) {
        uint32_t size = cipher_expansion_size(key->kind);
        memcpy(shipment->in + shipment->end, cipher_key_expansion(key), size);
        key->placed_at = shipment->end;
        shipment->end += blocks_for(size);
        shipment->kinds |= 1U << key->kind;
    }
    return key->placed_at;
}

static CipherShipment lay_out(const CipherBatch *batch)
{
    const uint32_t count = batch->streams->len, keys_at = batch->text_end + count * STREAM_BLOCKS;
    CipherShipment shipment = {
        blocks_of(batch->in), blocks_of(batch->out), batch->text_end, keys_at, keys_at, count
    };
    CipherKey **keys = (CipherKey **)batch->keys->pdata;
    CipherStream *streams = streams_in(batch, shipment.in);
    for (uint32_t i = 0; i < count; i++) {
        streams[i] = g_array_index(batch->streams, CipherStream, i);
        streams[i].key_at = place_key(&shipment, keys[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        keys[i]->placed_at = 0;
    return shipment;
}

bool cipher_batch_is_out(CipherBatch *batch)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&batch->lock);
    return batch->trip == TRIP_OUT;
}

void cipher_batch_send(CipherBatch *batch)
{
    if (batch->streams->len == 0 || cipher_batch_is_out(batch))
        return;
    batch->shipment = lay_out(batch);
    batch->trip = TRIP_OUT;
    g_atomic_rc_box_acquire(batch);
    if (!dispatcher_send_chore(batch->dispatcher, &batch->chore))
        land(&batch->chore, false);
}

static Trip await_trip(CipherBatch *batch, int64_t patience_us)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&batch->lock);
    int64_t deadline_us = g_get_monotonic_time() + patience_us;
    while (batch->trip == TRIP_OUT && g_cond_wait_until(&batch->landed, &batch->lock, deadline_us))
        ;
    return batch->trip;
}

/* A keystream is what sealing makes of the zeros that the input has for it. */
static void run_twin(const CipherBatch *batch, uint32_t index)
{
    CipherStream *stream = &streams_in(batch, batch->results)[index];
    *stream = g_array_index(batch->streams, CipherStream, index);
    const Passage passage = passage_of(blocks_of(batch->in), stream);
    CipherMessage message = {
        .associated = { (const uint8_t *)passage.associated, passage.associated_size },
        .text = { (const uint8_t *)passage.text, passage.text_size },
        .tag = (const uint8_t *)&stream->tag,
    };
    memcpy(message.nonce, stream->nonce, sizeof message.nonce);

    uint8_t *out = (uint8_t *)(batch->results + stream->text_at);
    if (!passage.opens)
        cipher_seal(batch->keys->pdata[index], &message, out, (uint8_t *)&stream->tag);
    stream->is_good = !passage.opens || cipher_open(batch->keys->pdata[index], &message, out);
}

bool cipher_batch_finish(CipherBatch *batch, int64_t patience_us)
{
    Trip trip = await_trip(batch, patience_us);
    if (trip == TRIP_OUT && !batch->spare)
        batch->spare = buffer_pool_take(batch->dispatcher->pool);
    batch->results = blocks_of(trip == TRIP_OUT ? batch->spare : batch->out);
    for (uint32_t i = 0; trip != TRIP_DONE && i < batch->streams->len; i++)
        run_twin(batch, i);
    return trip == TRIP_DONE;
}

CipherResult cipher_batch_result(const CipherBatch *batch, uint32_t index)
{
    const CipherStream *stream = &streams_in(batch, batch->results)[index];
    Bytes text = { (const uint8_t *)(batch->results + stream->text_at), stream->text_size };
    return (CipherResult){ stream->is_good, text, (const uint8_t *)&stream->tag };
}
