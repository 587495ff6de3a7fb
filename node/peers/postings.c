/* The origin's end of a work link, as far as shards go: it carries the conduits of workers on the peer. */
#include "gpu/dispatch/pool.h"
#include "node/peers/line.h"
#include "node/shard/conduit.h"

/* So few wait in the link that a batch or a cancellation is not held up for long. */
enum { MAX_UNWRITTEN_LOADS = 3 };

typedef struct {
    uint64_t id;
    Conduit *conduit;
    GBytes *charter; /* until it is sent */
} Posting;

typedef struct {
    PeerLine *line;
    PacketFrame *load;
} Writing;

static void posting_free(Posting *posting)
{
    conduit_close(posting->conduit, NULL);
    conduit_unref(posting->conduit);
    g_bytes_unref(posting->charter);
    g_free(posting);
}

Conduit *postings_add(PeerLine *line, Slot *slot, GBytes *charter, Bell *bell)
{
    Courier courier = { (void (*)(void *))endpoint_wake, (GDestroyNotify)endpoint_unref,
                        endpoint_ref(&line->endpoint) };
    Posting *posting = g_new(Posting, 1);
    *posting = (Posting){ work_worker_id(++line->serial, slot - line->slots), conduit_new(bell, courier),
                          g_bytes_ref(charter) };
    slot->since_us = g_get_monotonic_time();
    g_queue_push_tail(&line->postings, posting);
    return conduit_ref(posting->conduit);
}

static void on_written(void *data)
{
    Writing *writing = data;
    writing->line->unwritten_loads--;
    endpoint_wake(&writing->line->endpoint);
    conduit_free_load(writing->load);
    g_free(writing);
}

static bool send_load(PeerLine *line, Posting *posting)
{
    Link *link = line->endpoint.link;
    if (posting->charter) {
        link_send(link, FRAME_ENGAGE, posting->id, bytes_of_block(posting->charter));
        g_clear_pointer(&posting->charter, g_bytes_unref);
    }
    PacketFrame *load = conduit_take_load(posting->conduit);
    if (!load)
        return false;
    line->unwritten_loads++;
    line->endpoint.tally->bytes_sent += load->size;
    line->endpoint.tally->shard_bytes_sent += load->size;
    link_send_borrowed(link, FRAME_PACKETS, posting->id, BYTES(""),
                       (Bytes){ load->buffer->bytes, load->size }, on_written,
                       g_memdup2(&(Writing){ line, load }, sizeof(Writing)));
    return true;
}

/* Returns what the peer did wrong, or NULL. */
static const char *drop_closed(PeerLine *line)
{
    const char *fault = NULL;
    for (GList *item = line->postings.head, *next; item; item = next) {
        Posting *posting = item->data;
        next = item->next;
        if (!conduit_is_closed(posting->conduit))
            continue;
        fault = fault ? fault : conduit_fault(posting->conduit);
        link_send(line->endpoint.link, FRAME_CANCEL, posting->id, BYTES(""));
        g_queue_delete_link(&line->postings, item);
        posting_free(posting);
    }
    return fault;
}

const char *postings_pump(PeerLine *line)
{
    const char *fault = drop_closed(line);
    for (unsigned idle = 0; idle < line->postings.length && line->unwritten_loads < MAX_UNWRITTEN_LOADS;) {
        g_queue_push_tail_link(&line->postings, g_queue_pop_head_link(&line->postings));
        idle = send_load(line, g_queue_peek_tail(&line->postings)) ? 0 : idle + 1;
    }
    return fault;
}

/* Only the line's own thread takes one away, so it may be used without the lock. */
static Posting *find(PeerLine *line, uint64_t id)
{
    Posting *found = NULL;
    g_mutex_lock(&line->sender->lock);
    for (GList *item = line->postings.head; item && !found; item = item->next)
        found = ((Posting *)item->data)->id == id ? item->data : NULL;
    g_mutex_unlock(&line->sender->lock);
    return found;
}

void postings_take_result(PeerLine *line, uint64_t id, Bytes body)
{
    const Posting *posting = find(line, id);
    if (posting)
        conduit_put_result(posting->conduit, g_bytes_new(body.at, body.length));
}

void postings_take_refusal(PeerLine *line, uint64_t id, Bytes text)
{
    const Posting *posting = find(line, id);
    if (!posting)
        return;
    char reason[FRAME_MAX_TEXT];
    text_copy_printable(reason, sizeof reason, text);
    g_autofree char *message = g_strconcat("it gave shards back: ", reason, NULL);
    tally_note_error(line->endpoint.tally, message);
    conduit_close(posting->conduit, NULL);
}

void postings_clear(PeerLine *line)
{
    g_queue_clear_full(&line->postings, (GDestroyNotify)posting_free);
}
