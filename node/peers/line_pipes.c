/* The origin's end of a work link, as far as shards go: it carries the pipes of workers on the peer. */
#include "gpu/dispatch/pool.h"
#include "node/peers/line.h"
#include "node/shard/worker_pipe.h"

/* So few wait in the link that a batch or a cancellation is not held up for long. */
enum { MAX_UNWRITTEN_FRAMES = 3 };

typedef struct {
    uint64_t id;
    WorkerPipe *pipe;
    GBytes *shard_settings; /* until it is sent */
} CarriedPipe;

typedef struct {
    PeerLine *line;
    PacketFrame *frame;
} Writing;

static void carried_pipe_free(CarriedPipe *carried)
{
    worker_pipe_close(carried->pipe, NULL);
    worker_pipe_unref(carried->pipe);
    g_bytes_unref(carried->shard_settings);
    g_free(carried);
}

WorkerPipe *line_pipes_add(PeerLine *line, Slot *slot, GBytes *shard_settings, Bell *bell)
{
    PipeCarrier carrier = { (void (*)(void *))endpoint_wake, (GDestroyNotify)endpoint_unref,
                            endpoint_ref(&line->endpoint) };
    CarriedPipe *carried = g_new(CarriedPipe, 1);
    *carried = (CarriedPipe){ work_worker_id(++line->serial, slot - line->slots),
                              worker_pipe_new(bell, carrier), g_bytes_ref(shard_settings) };
    slot->since_us = g_get_monotonic_time();
    g_queue_push_tail(&line->pipes, carried);
    return worker_pipe_ref(carried->pipe);
}

static void on_written(void *data)
{
    Writing *writing = data;
    writing->line->unwritten_frames--;
    endpoint_wake(&writing->line->endpoint);
    worker_pipe_free_frame(writing->frame);
    g_free(writing);
}

static bool send_frame(PeerLine *line, CarriedPipe *carried)
{
    Link *link = line->endpoint.link;
    if (carried->shard_settings) {
        link_send(link, FRAME_ENGAGE, carried->id, bytes_of_block(carried->shard_settings));
        g_clear_pointer(&carried->shard_settings, g_bytes_unref);
    }
    PacketFrame *frame = worker_pipe_take_frame(carried->pipe);
    if (!frame)
        return false;
    line->unwritten_frames++;
    line->endpoint.tally->bytes_sent += frame->size;
    line->endpoint.tally->shard_bytes_sent += frame->size;
    link_send_borrowed(link, FRAME_PACKETS, carried->id, BYTES(""),
                       (Bytes){ frame->buffer->bytes, frame->size }, on_written,
                       g_memdup2(&(Writing){ line, frame }, sizeof(Writing)));
    return true;
}

/* Returns what the peer did wrong, or NULL. */
static const char *drop_closed(PeerLine *line)
{
    const char *fault = NULL;
    for (GList *item = line->pipes.head, *next; item; item = next) {
        CarriedPipe *carried = item->data;
        next = item->next;
        if (!worker_pipe_is_closed(carried->pipe))
            continue;
        fault = fault ? fault : worker_pipe_fault(carried->pipe);
        link_send(line->endpoint.link, FRAME_CANCEL, carried->id, BYTES(""));
        g_queue_delete_link(&line->pipes, item);
        carried_pipe_free(carried);
    }
    return fault;
}

const char *line_pipes_pump(PeerLine *line)
{
    const char *fault = drop_closed(line);
    for (unsigned idle = 0; idle < line->pipes.length && line->unwritten_frames < MAX_UNWRITTEN_FRAMES;) {
        g_queue_push_tail_link(&line->pipes, g_queue_pop_head_link(&line->pipes));
        idle = send_frame(line, g_queue_peek_tail(&line->pipes)) ? 0 : idle + 1;
    }
    return fault;
}

/* Only the line's own thread takes one away, so it may be used without the lock. */
static CarriedPipe *find(PeerLine *line, uint64_t id)
{
    CarriedPipe *found = NULL;
    g_mutex_lock(&line->sender->lock);
    for (GList *item = line->pipes.head; item && !found; item = item->next)
        found = ((CarriedPipe *)item->data)->id == id ? item->data : NULL;
    g_mutex_unlock(&line->sender->lock);
    return found;
}

void line_pipes_take_result(PeerLine *line, uint64_t id, Bytes body)
{
    const CarriedPipe *carried = find(line, id);
    if (carried)
        worker_pipe_put_result(carried->pipe, g_bytes_new(body.at, body.length));
}

void line_pipes_take_refusal(PeerLine *line, uint64_t id, Bytes text)
{
    const CarriedPipe *carried = find(line, id);
    if (!carried)
        return;
    char reason[FRAME_MAX_TEXT];
    text_copy_printable(reason, sizeof reason, text);
    g_autofree char *message = g_strconcat("it gave shards back: ", reason, NULL);
    tally_note_error(line->endpoint.tally, message);
    worker_pipe_close(carried->pipe, NULL);
}

void line_pipes_clear(PeerLine *line)
{
    g_queue_clear_full(&line->pipes, (GDestroyNotify)carried_pipe_free);
}
