/*
 * Chunks go round a ring. Three counts follow each other along it: chunks cut, chunks accepted by the
 * sequencer, and for each shard the chunks taken. A slot is cut anew once every shard has left it.
 *
 * No thread waits for another that could itself be waiting here: the shard that is furthest behind always has
 * a chunk to take or a free slot to cut, and whoever decodes the chunk that is next for the sequencer also
 * has it accept those that were waiting behind.
 */
#include "node/capture/feed.h"

#include <stdalign.h>
#include <stdatomic.h>

#include "node/capture/playlist.h"
#include "node/capture/sequencer.h"
#include "proto/large.h"

enum {
    LONE_CHUNK_SIZE = 256 * 1024,    /* stays in one core's cache from the read to the batch */
    SHARED_CHUNK_SIZE = 1024 * 1024, /* gives each of many shards a run worth its handover */
    SLOTS_PER_SHARD = 4,
    CHUNK_GROWTH = 5, /* the smallest packets, once decoded, make a chunk take so many times its size */
};

typedef struct {
    alignas(64) Chunk *chunk; /* made when it is first needed */
    atomic_uint users;        /* the shards that have not left it yet */
    bool decoded;
} Slot;

typedef struct {
    alignas(64) uint64_t taken;
    Slot *held; /* of its latest run */
} Shard;

struct Feed {
    const CaptureSettings *settings;
    CaptureFilter *filter;
    Supply *own_supply; /* or NULL */
    size_t chunk_size;
    Shard *shards;
    Slot *slots;
    unsigned shard_count, slot_count;

    /* A shard takes an accepted chunk without the lock. */
    atomic_uint_fast64_t accepted, bytes_read;
    atomic_bool cancelled;

    GMutex lock; /* over what follows, and each slot's `decoded` */
    GCond changed;
    uint64_t cut;
    bool exhausted;
    bool reading; /* a thread uses the supply outside the lock */
    Supply *supply;
    bool accepting; /* a thread uses the sequencer, which is always outside the lock */
    Sequencer *sequencer;
};

Feed *feed_on_supply(Supply *supply, const CaptureSettings *settings, unsigned shards, GError **error)
{
    g_autoptr(Feed) feed = g_new0(Feed, 1);
    g_mutex_init(&feed->lock);
    g_cond_init(&feed->changed);
    feed->settings = settings;
    feed->supply = supply;
    feed->chunk_size = shards == 1 ? LONE_CHUNK_SIZE : SHARED_CHUNK_SIZE;
    if (settings->chunk_size > 0)
        feed->chunk_size = settings->chunk_size;
    feed->shard_count = shards;
    feed->shards = g_aligned_alloc0(shards, sizeof(Shard), alignof(Shard));
    feed->slot_count = shards == 1 ? 1 : shards * SLOTS_PER_SHARD;
    feed->slots = g_aligned_alloc0(feed->slot_count, sizeof(Slot), alignof(Slot));
    feed->sequencer = sequencer_new(settings, supply->remarks);

    if (settings->filter) {
        feed->filter = capture_filter_new(settings->filter, error);
        if (!feed->filter)
            return NULL;
    }
    return g_steal_pointer(&feed);
}

Feed *feed_new(GArray *inputs, const CaptureSettings *settings, unsigned shards, GError **error)
{
    g_autoptr(Supply) playlist = playlist_new(inputs, error);
    Feed *feed = playlist ? feed_on_supply(playlist, settings, shards, error) : NULL;
    if (feed)
        feed->own_supply = g_steal_pointer(&playlist);
    return feed;
}

void feed_free(Feed *feed)
{
    if (!feed)
        return;
    for (unsigned i = 0; i < feed->slot_count; i++)
        g_clear_pointer(&feed->slots[i].chunk, chunk_free);
    g_aligned_free(feed->slots);
    g_aligned_free(feed->shards);
    g_clear_pointer(&feed->filter, capture_filter_free);
    sequencer_free(feed->sequencer);
    g_clear_pointer(&feed->own_supply, supply_free);
    g_cond_clear(&feed->changed);
    g_mutex_clear(&feed->lock);
    g_free(feed);
}

/* Smaller chunks cost less speed than fewer do. Even a small one takes a huge page. */
void feed_keep_within(Feed *feed, size_t memory)
{
    if (feed->chunk_size * CHUNK_GROWTH * SLOTS_PER_SHARD <= memory)
        return;
    feed->chunk_size = MIN(feed->chunk_size, LONE_CHUNK_SIZE);
    feed->slot_count = MIN(feed->slot_count, feed->shard_count * MAX(memory / HUGE_PAGE, 1));
}

static Slot *slot_at(const Feed *feed, uint64_t index)
{
    return &feed->slots[index % feed->slot_count];
}

/* A thread waits on an idle supply only when no chunk is on its way, which its own shard would then miss. */
static bool can_cut(const Feed *feed)
{
    return !feed->exhausted && !feed->reading && slot_at(feed, feed->cut)->users == 0 &&
           (feed->accepted == feed->cut || feed->supply->is_ready(feed->supply));
}

static Slot *cut_next(Feed *feed)
{
    Slot *slot = slot_at(feed, feed->cut++);
    slot->users = feed->shard_count;
    if (!slot->chunk)
        slot->chunk = chunk_new(feed->chunk_size, feed->shard_count, &feed->settings->decode, feed->filter);

    Supply *supply = feed->supply;
    if (supply->is_quick && supply->is_quick(supply)) {
        supply->cut(supply, slot->chunk, feed->chunk_size);
        return slot;
    }
    feed->reading = true;
    g_mutex_unlock(&feed->lock);
    supply->cut(supply, slot->chunk, feed->chunk_size);
    g_mutex_lock(&feed->lock);
    feed->reading = false;
    feed->exhausted = !slot->chunk->cut.input;
    g_cond_broadcast(&feed->changed);
    return slot;
}

static void accept_decoded(Feed *feed, Counters *counters)
{
    feed->accepting = true;
    for (Slot *slot; (slot = slot_at(feed, feed->accepted))->decoded && !feed->cancelled;) {
        slot->decoded = false;
        g_mutex_unlock(&feed->lock);
        sequencer_accept(feed->sequencer, slot->chunk, counters);
        if (feed->supply->tally)
            feed->supply->tally(feed->supply, slot->chunk);
        g_mutex_lock(&feed->lock);
        if (!feed->reading && feed->supply->learn)
            feed->supply->learn(feed->supply, slot->chunk);
        feed->bytes_read = slot->chunk->cut.progress;
        feed->accepted++;
        g_cond_broadcast(&feed->changed);
    }
    feed->accepting = false;
}

/* Reads and decodes for everyone, or else waits, until the shard has a chunk to take. */
static void work_until_accepted(Feed *feed, const Shard *shard, Counters *counters)
{
    g_mutex_lock(&feed->lock);
    while (feed->accepted == shard->taken && !feed->cancelled) {
        if (!can_cut(feed)) {
            g_cond_wait(&feed->changed, &feed->lock);
            continue;
        }
        Slot *slot = cut_next(feed);
        g_mutex_unlock(&feed->lock);
        chunk_decode(slot->chunk);
        g_mutex_lock(&feed->lock);
        slot->decoded = true;
        if (!feed->accepting)
            accept_decoded(feed, counters);
    }
    g_mutex_unlock(&feed->lock);
}

static void wake_all(Feed *feed)
{
    g_mutex_lock(&feed->lock);
    g_cond_broadcast(&feed->changed);
    g_mutex_unlock(&feed->lock);
}

bool feed_next(Feed *feed, unsigned shard, Counters *counters, PacketRun *run)
{
    Shard *own = &feed->shards[shard];
    if (feed->cancelled || (own->held && !own->held->chunk->cut.input))
        return false;
    if (own->held && --own->held->users == 0)
        wake_all(feed);

    if (feed->accepted == own->taken)
        work_until_accepted(feed, own, counters);
    if (feed->cancelled)
        return false;
    own->held = slot_at(feed, own->taken++);
    *run = chunk_take_run(own->held->chunk, shard);
    return own->held->chunk->cut.input != NULL;
}

void feed_cancel(Feed *feed)
{
    feed->cancelled = true;
    supply_stop(feed->supply);
    wake_all(feed);
}

uint64_t feed_size(const Feed *feed)
{
    return feed->supply->size;
}

uint64_t feed_bytes_read(const Feed *feed)
{
    return feed->bytes_read;
}

void feed_count(const Feed *feed, Counters *counters)
{
    if (feed->supply->count)
        feed->supply->count(feed->supply, counters);
}

const GPtrArray *feed_faults(const Feed *feed)
{
    return feed->supply->remarks.faults;
}

void feed_add_fault(Feed *feed, const char *sentence)
{
    g_ptr_array_add(feed->supply->remarks.faults, g_strdup(sentence));
}

const GPtrArray *feed_notices(const Feed *feed)
{
    return feed->supply->remarks.notices;
}
