#include "node/scan/remote_worker.h"

#include "gpu/dispatch/pool.h"
#include "node/capture/format.h"
#include "node/shard/packets.h"
#include "node/shard/results.h"
#include "proto/work.h"

enum {
    FRAME_TARGET = 256 << 10,  /* stays in the cache from the copy to the cipher */
    FRAME_PATIENCE_US = 20000, /* then a frame goes as it is, since the merge waits for every worker */
    BALLAST_SIZE = 512 << 10,
    MAX_GRANTS = 1 << 24,
    MAX_HELD_SIZE = 256 << 20, /* of its findings in the merge */
    MAX_LAG_FRAMES = 4096,     /* a worker's sheets hold findings back for little over half as many */
};

/* A frame, from when it is begun until it is answered. */
typedef struct {
    PacketFrame *frame; /* until it is sent */
    size_t size, packet_bytes;
    PacketsHead head;
    int64_t since_us; /* when it was begun, and then when it was sent */
} Consignment;

struct RemoteWorker {
    WorkerPipe *pipe;
    Assignment *assignment;
    ResultBounds bounds;

    Consignment *open;
    Position reached; /* by the lane */
    GQueue held, out; /* closed frames: those that wait for room in the peer's window, and those in it */
    size_t window_size, backlog_bytes;

    uint64_t answers, opening_answers; /* it is ready after so many */
    Position milestone;                /* of the frame that was answered at the latest check of its lag */
    bool is_crowded, has_finished;
    int64_t answered_us, round_trip_us;
    PartnerRound round;
    uint64_t batches, bytes_sent;
};

static void consignment_free(void *data)
{
    Consignment *frame = data;
    g_clear_pointer(&frame->frame, worker_pipe_free_frame);
    g_free(frame);
}

static bool is_ready(const RemoteWorker *remote)
{
    return remote->answers >= remote->opening_answers;
}

static void open_frame(RemoteWorker *remote, int64_t now_us)
{
    remote->open = g_new(Consignment, 1);
    *remote->open =
        (Consignment){ worker_pipe_new_frame(remote->pipe), PACKETS_HEAD_SIZE, .since_us = now_us };
}

static void send_held(RemoteWorker *remote)
{
    for (Consignment *frame; (frame = g_queue_peek_head(&remote->held));) {
        if (remote->out.length == WINDOW_FRAMES || remote->window_size + frame->size > WINDOW_SIZE)
            return;
        g_queue_push_tail_link(&remote->out, g_queue_pop_head_link(&remote->held));
        frame->since_us = g_get_monotonic_time();
        remote->window_size += frame->size;
        remote->bytes_sent += frame->frame->size = frame->size;
        worker_pipe_send(remote->pipe, g_steal_pointer(&frame->frame));
    }
}

static void close_frame(RemoteWorker *remote, PacketsHead head)
{
    Consignment *frame = remote->open;
    frame->head = head;
    packets_put_head(frame->frame->buffer->bytes, head);
    remote->backlog_bytes += frame->packet_bytes;
    g_queue_push_tail(&remote->held, frame);
    send_held(remote);
    open_frame(remote, g_get_monotonic_time());
}

RemoteWorker *remote_worker_new(WorkerPipe *pipe, Assignment *assignment, Plan *plan, bool logs_flows,
                                bool sounds)
{
    RemoteWorker *remote = g_new0(RemoteWorker, 1);
    remote->pipe = pipe;
    remote->assignment = assignment;
    remote->opening_answers = sounds ? 3 : 1;
    remote->reached = assignment->reached;
    remote->bounds = (ResultBounds){ plan, logs_flows, assignment->reached.serial };
    open_frame(remote, 0);
    close_frame(remote, (PacketsHead){ remote->reached });
    return remote;
}

void remote_worker_free(RemoteWorker *remote)
{
    consignment_free(remote->open);
    g_queue_clear_full(&remote->held, consignment_free);
    g_queue_clear_full(&remote->out, consignment_free);
    worker_pipe_close(remote->pipe, NULL);
    worker_pipe_unref(remote->pipe);
    g_free(remote);
}

void remote_worker_give(RemoteWorker *remote, const Packet *packet)
{
    static_assert(FRAME_TARGET + MAX_RECORD_SIZE + PACKET_MAX_OVERHEAD <= PACKETS_MAX_SIZE,
                  "any packet fits");
    if (remote->open->size >= FRAME_TARGET)
        close_frame(remote, (PacketsHead){ packet->header.position });
    Consignment *frame = remote->open;
    uint8_t *start = frame->frame->buffer->bytes;
    frame->size = packets_put(start + frame->size, packet) - start;
    frame->packet_bytes += packet->frame_size;
    remote->round.given_bytes += packet->frame_size;
    fingerprint_add(&remote->assignment->given, packet);
}

void remote_worker_advance(RemoteWorker *remote, Position reached, int64_t now_us)
{
    remote->reached = reached;
    if (is_ready(remote) && now_us - remote->open->since_us >= FRAME_PATIENCE_US)
        close_frame(remote, (PacketsHead){ reached, .paused = remote->out.length == 0 });
}

void remote_worker_finish(RemoteWorker *remote)
{
    close_frame(remote, (PacketsHead){ remote->reached, .is_last = true });
}

/* The time between two answers leaves out the round trip, and whatever burst the link allows. */
static void sound_link(RemoteWorker *remote, int64_t arrived_us)
{
    for (unsigned i = 1; remote->answers == 1 && i < remote->opening_answers; i++) {
        remote->open->size = BALLAST_SIZE;
        close_frame(remote, (PacketsHead){ remote->reached, .is_ballast = true });
    }
    if (remote->answers > 1 && is_ready(remote))
        remote->round.link_rate = BALLAST_SIZE / (double)MAX(arrived_us - remote->answered_us, 1);
}

static void note_answer(RemoteWorker *remote, const ResultHead *head, int64_t arrived_us)
{
    Consignment *frame = g_queue_pop_head(&remote->out);
    int64_t latency_us = arrived_us - frame->since_us;
    remote->round_trip_us = remote->answers > 0 ? MIN(remote->round_trip_us, latency_us) : latency_us;
    remote->round.done_bytes += (double)frame->packet_bytes;
    remote->round.busy_us += frame->packet_bytes > 0 ? head->busy_us : 0;
    remote->window_size -= frame->size;
    remote->backlog_bytes -= frame->packet_bytes;
    if (remote->answers++ < remote->opening_answers)
        sound_link(remote, arrived_us);
    remote->answered_us = arrived_us;
    remote->has_finished = frame->head.is_last;
    consignment_free(frame);
}

/* The merge keeps all other workers' findings for as long as this one stays behind. */
static const char *check_lag(RemoteWorker *remote)
{
    if (remote->answers % MAX_LAG_FRAMES != 0)
        return NULL;
    bool lags = position_before(remote->bounds.reached, remote->milestone);
    remote->milestone = remote->bounds.sent;
    return lags ? "it has fallen far behind the frames that it answers" : NULL;
}

static const char *take_result(RemoteWorker *remote, const Arrived *result)
{
    const Consignment *oldest = g_queue_peek_head(&remote->out);
    if (!oldest)
        return "it answers no frame";
    remote->bounds.sent = oldest->head.reached;
    remote->bounds.is_last = oldest->head.is_last;
    ResultHead head;
    Findings *findings;
    const char *fault = result_decode(bytes_of_block(result->body), &remote->bounds, &head, &findings);
    if (fault)
        return fault;
    remote->bounds.reached = head.reached;
    remote->is_crowded = head.is_crowded;
    remote->batches = head.batches;
    assignment_deliver(remote->assignment, findings, head.reached, &head.counters);
    if (!head.answers)
        return NULL;
    note_answer(remote, &head, result->arrived_us);
    return check_lag(remote);
}

static bool takes_results(const RemoteWorker *remote)
{
    if (strand_held_size(remote->assignment->strand) <= MAX_HELD_SIZE)
        return !worker_pipe_fault(remote->pipe);
    worker_pipe_close(remote->pipe, NULL);
    return false;
}

void remote_worker_collect(RemoteWorker *remote)
{
    for (Arrived *result; takes_results(remote) && (result = worker_pipe_take_result(remote->pipe));) {
        const char *fault = take_result(remote, result);
        arrived_free(result);
        if (fault)
            worker_pipe_close(remote->pipe, fault);
    }
    send_held(remote);
}

RemoteState remote_worker_state(const RemoteWorker *remote)
{
    if (remote->has_finished)
        return REMOTE_FINISHED;
    if (worker_pipe_is_closed(remote->pipe))
        return REMOTE_LOST;
    if (!is_ready(remote))
        return REMOTE_STARTING;
    return remote->held.length > 0 ? REMOTE_BEHIND : REMOTE_WORKING;
}

PartnerRound remote_worker_take_round(RemoteWorker *remote, int64_t now_us)
{
    PartnerRound round = remote->round;
    const Consignment *oldest = g_queue_peek_head(&remote->out);
    remote->round = (PartnerRound){ 0 };
    round.backlog_bytes = (double)remote->backlog_bytes;
    round.takes_shards =
        is_ready(remote) && !remote->is_crowded && remote->assignment->grants->len < MAX_GRANTS;
    if (oldest)
        round.silent_us = (double)(now_us - MAX(oldest->since_us, remote->answered_us));
    if (oldest && is_ready(remote))
        round.queued_us = (double)(now_us - oldest->since_us - remote->round_trip_us);
    return round;
}

uint64_t remote_worker_batches(const RemoteWorker *remote)
{
    return remote->batches;
}

uint64_t remote_worker_bytes_sent(const RemoteWorker *remote)
{
    return remote->bytes_sent;
}
