#include "node/flow/inner.h"

#include "node/flow/moments.h"

enum { INNER_SIZE = sizeof(FlowRecord) + sizeof(Tcp), WIDEST_SCALE = 14 };

/* The sequence numbers are made up, so there is no window to keep to. */
static TcpSide side_at(uint32_t next)
{
    return (TcpSide){ .initial = next - 1,
                      .next = next,
                      .window = UINT16_MAX,
                      .window_end = next + UINT16_MAX,
                      .scale = WIDEST_SCALE,
                      .seen = true };
}

static bool open_inner(const Visit *outer)
{
    FlowRecord *inner = pool_alloc0(outer->setup->pool, INNER_SIZE);
    if (!inner) {
        visit_count(outer, COUNT_FLOW_MEMCAP, 1);
        return false;
    }
    Flow *flow = &outer->record->flow;
    const TcpFields *fields = &outer->packet->header.tcp;
    inner->flow = *flow;
    inner->flow.marks = (Store){ 0 };
    inner->flow.counterpart = flow;
    inner->state = (FlowState){ .decrypted = true, .reversed = flow->reversed };
    inner->seen[TO_SERVER] = inner->seen[TO_CLIENT] = true;
    *inner->tcp = (Tcp){ .phase = PHASE_ESTABLISHED, .joined = true };
    inner->tcp->sides[outer->direction] = side_at(fields->sequence);
    inner->tcp->sides[direction_opposite(outer->direction)] = side_at(fields->acknowledgement);
    flow->counterpart = &inner->flow;
    return true;
}

static Visit visit_inside(const Visit *outer)
{
    Visit visit = *outer;
    visit.record = (FlowRecord *)outer->record->flow.counterpart;
    if (visit.record->flow.reversed != outer->record->flow.reversed)
        visit.direction = direction_opposite(visit.direction);
    return visit;
}

/* Rules and logs count the packets that were captured. This leaves room for the one in hand to be added. */
static void take_over_counts(const Visit *inner, const FlowState *outer)
{
    FlowState *state = &inner->record->state;
    memcpy(state->packets, outer->packets, sizeof state->packets);
    memcpy(state->bytes, outer->bytes, sizeof state->bytes);
    state->packets[inner->direction] -= inner->packet != NULL;
}

void inner_take(const Visit *outer)
{
    FlowRecord *record = outer->record;
    const Packet *packet = outer->packet;
    if (packet_is_signal(packet) && packet->header.payload_size > 0) {
        if (record->content)
            session_reveal(&record->content->session, outer->direction, packet_payload(packet));
    } else if (packet_is_signal(packet) || packet->header.tcp.flags & TCP_SYN) {
        if (record->flow.counterpart)
            inner_end(outer, packet->header.position, packet->header.time);
    } else if (record->flow.counterpart || open_inner(outer)) {
        Visit visit = visit_inside(outer);
        take_over_counts(&visit, &record->state);
        moments_of_packet(&visit, false);
    }
}

void inner_end(const Visit *outer, Position position, Instant time)
{
    Visit visit = visit_inside(outer);
    visit.packet = NULL;
    take_over_counts(&visit, &outer->record->state);
    moments_of_end(&visit, position, time);
    inner_drop(outer);
}

void inner_drop(const Visit *outer)
{
    Visit visit = visit_inside(outer);
    visit_drop_content(&visit);
    pool_release(outer->setup->pool, visit.record, INNER_SIZE);
    outer->record->flow.counterpart = NULL;
}
