#include "node/scan/deputy.h"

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
    PacketFrame *load; /* until it is sent */
    size_t size, packet_bytes;
    PacketsHead head;
    int64_t since_us; /* when it was begun, and then when it was sent */
} Consignment;

struct Deputy {
    Conduit *conduit;
    Docket *docket;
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
    g_clear_pointer(&frame->load, conduit_free_load);
    g_free(frame);
}

static bool is_ready(const Deputy *deputy)
{
    return deputy->answers >= deputy->opening_answers;
}

static void open_frame(Deputy *deputy, int64_t now_us)
{
    deputy->open = g_new(Consignment, 1);
    *deputy->open = (Consignment){ conduit_new_load(deputy->conduit), PACKETS_HEAD_SIZE, .since_us = now_us };
}

static void send_held(Deputy *deputy)
{
    for (Consignment *frame; (frame = g_queue_peek_head(&deputy->held));) {
        if (deputy->out.length == WINDOW_FRAMES || deputy->window_size + frame->size > WINDOW_SIZE)
            return;
        g_queue_push_tail_link(&deputy->out, g_queue_pop_head_link(&deputy->held));
        frame->since_us = g_get_monotonic_time();
        deputy->window_size += frame->size;
        deputy->bytes_sent += frame->load->size = frame->size;
        conduit_send(deputy->conduit, g_steal_pointer(&frame->load));
    }
}

static void close_frame(Deputy *deputy, PacketsHead head)
{
    Consignment *frame = deputy->open;
    frame->head = head;
    packets_put_head(frame->load->buffer->bytes, head);
    deputy->backlog_bytes += frame->packet_bytes;
    g_queue_push_tail(&deputy->held, frame);
    send_held(deputy);
    open_frame(deputy, g_get_monotonic_time());
}

Deputy *deputy_new(Conduit *conduit, Docket *docket, Plan *plan, bool logs_flows, bool sounds)
{
    Deputy *deputy = g_new0(Deputy, 1);
    deputy->conduit = conduit;
    deputy->docket = docket;
    deputy->opening_answers = sounds ? 3 : 1;
    deputy->reached = docket->reached;
    deputy->bounds = (ResultBounds){ plan, logs_flows, docket->reached.serial };
    open_frame(deputy, 0);
    close_frame(deputy, (PacketsHead){ deputy->reached });
    return deputy;
}

void deputy_free(Deputy *deputy)
{
    consignment_free(deputy->open);
    g_queue_clear_full(&deputy->held, consignment_free);
    g_queue_clear_full(&deputy->out, consignment_free);
    conduit_close(deputy->conduit, NULL);
    conduit_unref(deputy->conduit);
    g_free(deputy);
}

void deputy_give(Deputy *deputy, const Packet *packet)
{
    static_assert(FRAME_TARGET + MAX_RECORD_SIZE + PACKET_MAX_OVERHEAD <= PACKETS_MAX_SIZE,
                  "any packet fits");
    if (deputy->open->size >= FRAME_TARGET)
        close_frame(deputy, (PacketsHead){ packet->header.position });
    Consignment *frame = deputy->open;
    uint8_t *start = frame->load->buffer->bytes;
    frame->size = packets_put(start + frame->size, packet) - start;
    frame->packet_bytes += packet->frame_size;
    deputy->round.given_bytes += packet->frame_size;
    fingerprint_add(&deputy->docket->given, packet);
}

void deputy_advance(Deputy *deputy, Position reached, int64_t now_us)
{
    deputy->reached = reached;
    if (is_ready(deputy) && now_us - deputy->open->since_us >= FRAME_PATIENCE_US)
        close_frame(deputy, (PacketsHead){ reached, .paused = deputy->out.length == 0 });
}

void deputy_finish(Deputy *deputy)
{
    close_frame(deputy, (PacketsHead){ deputy->reached, .is_last = true });
}

/* The time between two answers leaves out the round trip, and whatever burst the link allows. */
static void sound_link(Deputy *deputy, int64_t arrived_us)
{
    for (unsigned i = 1; deputy->answers == 1 && i < deputy->opening_answers; i++) {
        deputy->open->size = BALLAST_SIZE;
        close_frame(deputy, (PacketsHead){ deputy->reached, .is_ballast = true });
    }
    if (deputy->answers > 1 && is_ready(deputy))
        deputy->round.link_rate = BALLAST_SIZE / (double)MAX(arrived_us - deputy->answered_us, 1);
}

static void note_answer(Deputy *deputy, const ResultHead *head, int64_t arrived_us)
{
    Consignment *frame = g_queue_pop_head(&deputy->out);
    int64_t latency_us = arrived_us - frame->since_us;
    deputy->round_trip_us = deputy->answers > 0 ? MIN(deputy->round_trip_us, latency_us) : latency_us;
    deputy->round.done_bytes += (double)frame->packet_bytes;
    deputy->round.busy_us += frame->packet_bytes > 0 ? head->busy_us : 0;
    deputy->window_size -= frame->size;
    deputy->backlog_bytes -= frame->packet_bytes;
    if (deputy->answers++ < deputy->opening_answers)
        sound_link(deputy, arrived_us);
    deputy->answered_us = arrived_us;
    deputy->has_finished = frame->head.is_last;
    consignment_free(frame);
}

/* The merge keeps all other workers' findings for as long as this one stays behind. */
static const char *check_lag(Deputy *deputy)
{
    if (deputy->answers % MAX_LAG_FRAMES != 0)
        return NULL;
    bool lags = position_before(deputy->bounds.reached, deputy->milestone);
    deputy->milestone = deputy->bounds.sent;
    return lags ? "it has fallen far behind the frames that it answers" : NULL;
}

static const char *take_result(Deputy *deputy, const Arrived *result)
{
    const Consignment *oldest = g_queue_peek_head(&deputy->out);
    if (!oldest)
        return "it answers no frame";
    deputy->bounds.sent = oldest->head.reached;
    deputy->bounds.is_last = oldest->head.is_last;
    ResultHead head;
    Findings *findings;
    const char *fault = result_decode(bytes_of_block(result->body), &deputy->bounds, &head, &findings);
    if (fault)
        return fault;
    deputy->bounds.reached = head.reached;
    deputy->is_crowded = head.is_crowded;
    deputy->batches = head.batches;
    docket_deliver(deputy->docket, findings, head.reached, &head.counters);
    if (!head.answers)
        return NULL;
    note_answer(deputy, &head, result->arrived_us);
    return check_lag(deputy);
}

static bool takes_results(const Deputy *deputy)
{
    if (strand_held_size(deputy->docket->strand) <= MAX_HELD_SIZE)
        return !conduit_fault(deputy->conduit);
    conduit_close(deputy->conduit, NULL);
    return false;
}

void deputy_collect(Deputy *deputy)
{
    for (Arrived *result; takes_results(deputy) && (result = conduit_take_result(deputy->conduit));) {
        const char *fault = take_result(deputy, result);
        arrived_free(result);
        if (fault)
            conduit_close(deputy->conduit, fault);
    }
    send_held(deputy);
}

DeputyState deputy_state(const Deputy *deputy)
{
    if (deputy->has_finished)
        return DEPUTY_FINISHED;
    if (conduit_is_closed(deputy->conduit))
        return DEPUTY_LOST;
    if (!is_ready(deputy))
        return DEPUTY_STARTING;
    return deputy->held.length > 0 ? DEPUTY_BEHIND : DEPUTY_WORKING;
}

PartnerRound deputy_take_round(Deputy *deputy, int64_t now_us)
{
    PartnerRound round = deputy->round;
    const Consignment *oldest = g_queue_peek_head(&deputy->out);
    deputy->round = (PartnerRound){ 0 };
    round.backlog_bytes = (double)deputy->backlog_bytes;
    round.takes_shards = is_ready(deputy) && !deputy->is_crowded && deputy->docket->grants->len < MAX_GRANTS;
    if (oldest)
        round.silent_us = (double)(now_us - MAX(oldest->since_us, deputy->answered_us));
    if (oldest && is_ready(deputy))
        round.queued_us = (double)(now_us - oldest->since_us - deputy->round_trip_us);
    return round;
}

uint64_t deputy_batches(const Deputy *deputy)
{
    return deputy->batches;
}

uint64_t deputy_bytes_sent(const Deputy *deputy)
{
    return deputy->bytes_sent;
}
