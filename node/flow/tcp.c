#include "node/flow/tcp.h"

#include <glib.h>

enum { MAX_WINDOW_SCALE = 14 }; /* RFC 7323, 2.3 */

/* A packet, seen from its sender. */
typedef struct {
    const TcpArrival *arrival;
    const TcpFields *fields;
    Tcp *tcp;
    TcpSide *own, *peer;
    Direction direction;
    uint32_t start, end; /* the sequence numbers of its payload */
} Segment;

static bool before(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

static uint32_t later(uint32_t a, uint32_t b)
{
    return before(a, b) ? b : a;
}

static bool has(const Segment *segment, uint8_t flags)
{
    return segment->fields->flags & flags;
}

static void raise_event(const Segment *segment, Event event)
{
    event_list_add(&segment->arrival->header->events, event);
}

static TcpVerdict reject(const Segment *segment, Event event)
{
    raise_event(segment, event);
    return SEGMENT_REJECTED;
}

/* Only the sender's packets are captured, so nothing will ever acknowledge them. */
static bool is_one_sided(const Segment *segment)
{
    return segment->arrival->settings->async_oneside && !segment->peer->seen;
}

static void start_side(TcpSide *side, uint32_t initial)
{
    side->initial = initial;
    side->acked = 0;
    side->next = initial + 1;
    side->window_end = side->next + side->window;
}

static void acknowledge(TcpSide *side, uint32_t sequence)
{
    side->acked = (uint64_t)MAX(tcp_offset(side, sequence), (int64_t)side->acked);
}

static void offer_window(TcpSide *side, uint32_t window)
{
    side->window = window;
    side->window_end = later(side->window_end, tcp_acked_sequence(side) + window);
}

/* The handshake */

static void note_syn(const Segment *segment)
{
    const TcpFields *fields = segment->fields;
    start_side(segment->own, fields->sequence);
    segment->own->next = segment->end;
    segment->own->scale = MIN(fields->window_scale, MAX_WINDOW_SCALE);
    segment->own->timestamp = fields->options & TCP_HAS_TIMESTAMP ? fields->timestamp : 0;
    segment->tcp->offers[segment->direction] = fields->options;
    segment->peer->window = fields->window;
}

static bool both_offer(const Tcp *tcp, uint8_t option)
{
    return tcp->offers[TO_SERVER] & tcp->offers[TO_CLIENT] & option;
}

/* Whether the segment acknowledges its peer's SYN, with or without the data on it (RFC 7413, 4.2.2). */
static bool answers_syn(const Segment *segment)
{
    uint32_t answer = segment->fields->acknowledgement;
    if (answer == segment->peer->initial + 1 || answer == segment->peer->next)
        return true;
    if (segment->peer->ambiguous)
        start_side(segment->peer, answer - 1);
    return segment->peer->ambiguous;
}

static TcpVerdict take_syn_ack(const Segment *segment)
{
    Tcp *tcp = segment->tcp;
    note_syn(segment);
    if (!both_offer(tcp, TCP_HAS_WINDOW_SCALE))
        segment->own->scale = segment->peer->scale = 0;
    if (segment->peer->next != segment->fields->acknowledgement)
        raise_event(segment, EVENT_STREAM_3WHS_SYNACK_TFO_DATA_IGNORED);
    segment->peer->next = segment->fields->acknowledgement;
    acknowledge(segment->peer, segment->peer->next);
    segment->peer->window_end = segment->peer->next + segment->peer->window;
    tcp->phase = PHASE_SYN_RECEIVED;
    return SEGMENT_ACCEPTED;
}

static TcpVerdict take_syn_in_syn_sent(const Segment *segment)
{
    Tcp *tcp = segment->tcp;
    bool to_server = segment->direction == TO_SERVER;
    if (!has(segment, TCP_ACK)) {
        segment->own->ambiguous |= segment->own->seen && segment->own->initial != segment->fields->sequence;
        tcp->split |= !to_server;
        note_syn(segment);
        return SEGMENT_ACCEPTED;
    }
    if (to_server && !tcp->split)
        return reject(segment, EVENT_STREAM_3WHS_SYNACK_IN_WRONG_DIRECTION);
    if (!answers_syn(segment))
        return reject(segment, to_server ? EVENT_STREAM_4WHS_SYNACK_WITH_WRONG_ACK
                                         : EVENT_STREAM_3WHS_SYNACK_WITH_WRONG_ACK);
    if (to_server && segment->fields->sequence != segment->own->initial)
        return reject(segment, EVENT_STREAM_4WHS_SYNACK_WITH_WRONG_SYN);
    return take_syn_ack(segment);
}

static TcpVerdict take_syn_in_syn_received(const Segment *segment)
{
    bool to_server = segment->direction == TO_SERVER;
    bool repeated = segment->fields->sequence == segment->own->initial;
    if (!has(segment, TCP_ACK)) {
        if (!to_server)
            return reject(segment, EVENT_STREAM_3WHS_SYN_TOCLIENT_ON_SYN_RECV);
        return repeated ? SEGMENT_IDLE : reject(segment, EVENT_STREAM_3WHS_SYN_RESEND_DIFF_SEQ_ON_SYN_RECV);
    }
    if (to_server)
        return reject(segment, EVENT_STREAM_3WHS_SYNACK_TOSERVER_ON_SYN_RECV);
    if (segment->fields->acknowledgement != tcp_acked_sequence(segment->peer))
        return reject(segment, EVENT_STREAM_3WHS_SYNACK_RESEND_WITH_DIFFERENT_ACK);
    segment->own->ambiguous |= !repeated;
    return SEGMENT_IDLE;
}

static TcpVerdict take_late_syn(const Segment *segment)
{
    bool to_server = segment->direction == TO_SERVER;
    bool repeated = segment->fields->sequence == segment->own->initial;
    if (segment->tcp->phase > PHASE_ESTABLISHED)
        return reject(segment, EVENT_STREAM_SHUTDOWN_SYN_RESEND);
    if (!has(segment, TCP_ACK)) {
        if (!to_server)
            return reject(segment, EVENT_STREAM_EST_SYN_TOCLIENT);
        return reject(segment, repeated ? EVENT_STREAM_EST_SYN_RESEND : EVENT_STREAM_EST_SYN_RESEND_DIFF_SEQ);
    }
    if (to_server)
        return reject(segment, EVENT_STREAM_EST_SYNACK_TOSERVER);
    if (segment->fields->acknowledgement != tcp_acked_sequence(segment->peer))
        return reject(segment, EVENT_STREAM_EST_SYNACK_RESEND_WITH_DIFFERENT_ACK);
    return repeated ? SEGMENT_IDLE : reject(segment, EVENT_STREAM_EST_SYNACK_RESEND_WITH_DIFF_SEQ);
}

static TcpVerdict take_syn(const Segment *segment)
{
    switch (segment->tcp->phase) {
    case PHASE_SYN_SENT:
        return take_syn_in_syn_sent(segment);
    case PHASE_SYN_RECEIVED:
        return take_syn_in_syn_received(segment);
    default:
        return take_late_syn(segment);
    }
}

/* Picks a connection up at a segment, as if all before it had been sent and acknowledged. */
static void join(const Segment *segment)
{
    Tcp *tcp = segment->tcp;
    segment->own->window = segment->peer->window = (uint32_t)segment->fields->window << MAX_WINDOW_SCALE;
    segment->own->scale = segment->peer->scale = MAX_WINDOW_SCALE;
    start_side(segment->own, segment->start - 1);
    start_side(segment->peer, segment->fields->acknowledgement - 1);
    tcp->offers[TO_SERVER] = tcp->offers[TO_CLIENT] = segment->fields->options;
    tcp->joined = true;
    tcp->guessed = !has(segment, TCP_SYN);
    tcp->phase = tcp->guessed ? PHASE_ESTABLISHED : PHASE_SYN_RECEIVED;
}

/* Data and closing */

static bool acknowledgement_is_valid(const Segment *segment)
{
    const TcpSide *peer = segment->peer;
    uint32_t answer = segment->fields->acknowledgement, acked = tcp_acked_sequence(peer);
    if (!has(segment, TCP_ACK))
        return true;
    if (before(answer, acked))
        return peer->window == 0 || !before(answer, acked - peer->window);
    return answer == acked || !before(peer->window_end, answer) || is_one_sided(segment);
}

/* RFC 7323, 5. Linux lets a timestamp be one too old, and Windows lets it be 0. */
static bool timestamp_is_valid(const Segment *segment)
{
    const TcpFields *fields = segment->fields;
    if (!(fields->options & TCP_HAS_TIMESTAMP) || !both_offer(segment->tcp, TCP_HAS_TIMESTAMP))
        return true;
    return fields->timestamp == 0 || segment->own->timestamp == 0 ||
           !before(fields->timestamp + 1, segment->own->timestamp);
}

static bool is_keep_alive(const Segment *segment)
{
    return segment->end - segment->start <= 1 && segment->start + 1 == segment->own->next &&
           !has(segment, TCP_FIN) && segment->tcp->phase == PHASE_ESTABLISHED &&
           segment->fields->acknowledgement == tcp_acked_sequence(segment->peer);
}

/* An acknowledgement may overtake its data in a capture, so only what was both seen and answered is old. */
static bool is_before_acked(const Segment *segment)
{
    uint32_t acked = tcp_acked_sequence(segment->own);
    if (segment->start == segment->end && segment->tcp->phase > PHASE_ESTABLISHED)
        return false;
    return before(segment->end, acked) && !before(segment->own->next, segment->end);
}

static bool is_in_window(const Segment *segment)
{
    return !before(segment->own->window_end, segment->end) || segment->tcp->joined || is_one_sided(segment);
}

/* Sequence numbers count a FIN when Suricata's do, which `stream_size` can tell. */
static void advance_closing(const Segment *segment)
{
    Tcp *tcp = segment->tcp;
    bool to_server = segment->direction == TO_SERVER, fin = has(segment, TCP_FIN);
    if (has(segment, TCP_ACK))
        segment->peer->next = later(segment->peer->next, segment->fields->acknowledgement);

    if (fin && tcp->phase == PHASE_ESTABLISHED) {
        tcp->phase = to_server ? PHASE_CLOSE_WAIT : PHASE_FIN_WAIT;
        segment->own->next += !to_server;
    } else if (fin && tcp->phase == (to_server ? PHASE_FIN_WAIT : PHASE_CLOSE_WAIT)) {
        tcp->phase = to_server ? PHASE_TIME_WAIT : PHASE_LAST_ACK;
    } else if (!fin && (tcp->phase == PHASE_TIME_WAIT || (to_server && tcp->phase == PHASE_LAST_ACK)) &&
               !before(segment->start, segment->own->next)) {
        tcp->phase = PHASE_CLOSED;
    }
}

static TcpVerdict accept_segment(const Segment *segment)
{
    const TcpFields *fields = segment->fields;
    TcpSide *own = segment->own;
    own->next = later(own->next, segment->end);
    if (segment->start == own->next && fields->options & TCP_HAS_TIMESTAMP)
        own->timestamp = fields->timestamp;
    if (has(segment, TCP_ACK))
        acknowledge(segment->peer, fields->acknowledgement);
    offer_window(segment->peer, (uint32_t)fields->window << own->scale);
    if (is_one_sided(segment) && own->seen && !has(segment, TCP_FIN)) {
        acknowledge(own, segment->end);
        own->window_end = later(own->window_end, segment->end);
    }
    if (has(segment, TCP_FIN) || segment->tcp->phase > PHASE_ESTABLISHED)
        advance_closing(segment);
    return SEGMENT_ACCEPTED;
}

/* Rules name a fault by the phase in which it was found. */
typedef struct {
    Event invalid_ack, too_old, out_of_window;
} Faults;

static const Faults *faults_of(const Segment *segment)
{
    static const Faults first_fin = { EVENT_STREAM_FIN_INVALID_ACK, EVENT_STREAM_FIN_OUT_OF_WINDOW,
                                      EVENT_STREAM_FIN_OUT_OF_WINDOW };
    static const Faults by_phase[] = {
        [PHASE_ESTABLISHED] = { EVENT_STREAM_EST_INVALID_ACK, EVENT_STREAM_EST_PKT_BEFORE_LAST_ACK,
                                EVENT_STREAM_EST_PACKET_OUT_OF_WINDOW },
        [PHASE_FIN_WAIT] = { EVENT_STREAM_FIN1_INVALID_ACK, EVENT_STREAM_FIN1_ACK_WRONG_SEQ,
                             EVENT_STREAM_FIN1_ACK_WRONG_SEQ },
        [PHASE_CLOSE_WAIT] = { EVENT_STREAM_CLOSEWAIT_INVALID_ACK, EVENT_STREAM_CLOSEWAIT_PKT_BEFORE_LAST_ACK,
                               EVENT_STREAM_CLOSEWAIT_ACK_OUT_OF_WINDOW },
        [PHASE_TIME_WAIT] = { EVENT_STREAM_TIMEWAIT_INVALID_ACK, EVENT_STREAM_TIMEWAIT_ACK_WRONG_SEQ,
                              EVENT_STREAM_TIMEWAIT_ACK_WRONG_SEQ },
        [PHASE_LAST_ACK] = { EVENT_STREAM_LASTACK_INVALID_ACK, EVENT_STREAM_LASTACK_ACK_WRONG_SEQ,
                             EVENT_STREAM_LASTACK_ACK_WRONG_SEQ },
    };
    TcpPhase phase = segment->tcp->phase;
    return phase == PHASE_ESTABLISHED && has(segment, TCP_FIN) ? &first_fin : &by_phase[phase];
}

/* A segment without SYN or RST, once the handshake is over. */
static TcpVerdict take_data(const Segment *segment)
{
    TcpSide *own = segment->own;
    bool fin = has(segment, TCP_FIN);
    if (!own->seen)
        offer_window(own, own->window);
    if (!has(segment, TCP_ACK | TCP_FIN) || is_keep_alive(segment))
        return SEGMENT_IDLE;
    if (segment->start != segment->end && !before(tcp_acked_sequence(own), segment->end)) {
        raise_event(segment, EVENT_STREAM_PKT_SPURIOUS_RETRANSMISSION);
        if (is_before_acked(segment) || tcp_offset(own, segment->end) <= (int64_t)segment->arrival->settled)
            return SEGMENT_IDLE;
    }
    if (!timestamp_is_valid(segment))
        return reject(segment, EVENT_STREAM_PKT_INVALID_TIMESTAMP);
    if (!acknowledgement_is_valid(segment)) {
        raise_event(segment, EVENT_STREAM_PKT_INVALID_ACK);
        return reject(segment, faults_of(segment)->invalid_ack);
    }
    if (is_before_acked(segment) ||
        (fin && segment->tcp->phase == PHASE_ESTABLISHED && before(segment->end, own->next)))
        return reject(segment, faults_of(segment)->too_old);
    if (own->window == 0 && segment->start == own->next && segment->end - segment->start == 1 && !fin &&
        !is_one_sided(segment))
        return SEGMENT_IDLE; /* a probe of a closed window */
    if (!is_in_window(segment) && !(segment->start == segment->end && segment->start == own->next))
        return reject(segment, faults_of(segment)->out_of_window);
    return accept_segment(segment);
}

/* The capture may lack the handshake's last ACK, and the bytes after it, so later segments end it too. */
static TcpVerdict check_last_ack(const Segment *segment)
{
    bool in_order = segment->start == segment->own->next, to_server = segment->direction == TO_SERVER;
    if (is_one_sided(segment))
        return in_order ? SEGMENT_ACCEPTED : reject(segment, EVENT_STREAM_3WHS_ASYNC_WRONG_SEQ);
    if (has(segment, TCP_FIN) ||
        (!to_server && before(segment->peer->next, segment->fields->acknowledgement)))
        return SEGMENT_ACCEPTED;
    if (!to_server && segment->tcp->joined)
        return reject(segment, EVENT_STREAM_3WHS_ACK_IN_WRONG_DIR);
    bool after_loss = to_server && before(segment->own->next, segment->start) && is_in_window(segment);
    if ((in_order || after_loss) && answers_syn(segment))
        return SEGMENT_ACCEPTED;
    return reject(segment, in_order ? EVENT_STREAM_3WHS_RIGHT_SEQ_WRONG_ACK_EVASION
                                    : EVENT_STREAM_3WHS_WRONG_SEQ_WRONG_ACK);
}

static TcpVerdict finish_handshake(const Segment *segment)
{
    Tcp *tcp = segment->tcp;
    if (!has(segment, TCP_ACK | TCP_FIN) || (tcp->phase == PHASE_SYN_SENT && !is_one_sided(segment)) ||
        check_last_ack(segment) == SEGMENT_REJECTED)
        return SEGMENT_REJECTED;
    if (tcp->phase == PHASE_SYN_SENT)
        start_side(segment->peer, segment->fields->acknowledgement - 1);
    tcp->phase = PHASE_ESTABLISHED;
    TcpVerdict verdict = take_data(segment);
    if (verdict == SEGMENT_REJECTED)
        tcp->phase = PHASE_SYN_RECEIVED;
    return verdict;
}

/* Resets */

/* Most systems want the exact sequence number (RFC 5961, 3.2). */
static bool reset_is_in_place(const Segment *segment)
{
    const TcpSide *own = segment->own;
    const Endpoints *ends = &segment->arrival->header->ends;
    uint32_t acked = tcp_acked_sequence(own);
    if (segment->start == own->next || segment->tcp->lossy)
        return true;

    switch (is_one_sided(segment)
                ? HOST_HPUX11
                : host_policy_find(segment->arrival->hosts, &ends->destination, ends->ipv6)) {
    case HOST_HPUX11:
        return before(own->next, segment->start);
    case HOST_LINUX:
    case HOST_OLD_LINUX:
    case HOST_SOLARIS:
        return !before(segment->end, acked) && before(segment->start, own->next + own->window);
    default:
        return false;
    }
}

static TcpVerdict take_reset(const Segment *segment)
{
    Tcp *tcp = segment->tcp;
    uint32_t answer = segment->fields->acknowledgement;
    if (tcp->phase == PHASE_SYN_SENT) {
        if (segment->direction == TO_SERVER || !has(segment, TCP_ACK) || !answers_syn(segment))
            return SEGMENT_REJECTED;
    } else {
        if (answer != 0 && !acknowledgement_is_valid(segment))
            return reject(segment, EVENT_STREAM_RST_INVALID_ACK);
        if (!timestamp_is_valid(segment) || !reset_is_in_place(segment))
            return SEGMENT_REJECTED;
        if (has(segment, TCP_ACK) && answer != 0)
            acknowledge(segment->peer, answer);
        acknowledge(segment->own, segment->start);
    }
    segment->own->reset = true;
    tcp->reset_phase = tcp->phase;
    tcp->phase = PHASE_RESET;
    return SEGMENT_ACCEPTED;
}

/* A host that goes on after its RST did not send it, or its peer did not believe it. */
static bool outlives_reset(const Segment *segment)
{
    if (has(segment, TCP_RST) || !segment->own->reset || segment->peer->reset)
        return false;
    raise_event(segment, EVENT_STREAM_SUSPECTED_RST_INJECT);
    segment->own->reset = false;
    segment->tcp->phase = segment->tcp->reset_phase;
    return true;
}

static TcpVerdict take_first(const Segment *segment)
{
    const TcpArrival *arrival = segment->arrival;
    if (has(segment, TCP_RST))
        return reject(segment, EVENT_STREAM_RST_BUT_NO_SESSION);
    if (has(segment, TCP_FIN) && (!arrival->settings->midstream || segment->start == segment->end))
        return reject(segment, EVENT_STREAM_FIN_BUT_NO_SESSION);
    if (tcp_joins_at_answer(arrival->settings, arrival->header)) {
        join(segment);
        segment->own->next = segment->end;
        return SEGMENT_ACCEPTED;
    }
    if (has(segment, TCP_SYN) && !has(segment, TCP_ACK)) {
        note_syn(segment);
        segment->tcp->phase = PHASE_SYN_SENT;
        return SEGMENT_ACCEPTED;
    }
    if (!arrival->settings->midstream || !has(segment, TCP_ACK) || has(segment, TCP_SYN))
        return SEGMENT_REJECTED;
    join(segment);
    accept_segment(segment);
    segment->peer->window_end = segment->peer->next; /* until the peer shows itself */
    return SEGMENT_ACCEPTED;
}

static TcpVerdict take(const Segment *segment)
{
    const Tcp *tcp = segment->tcp;
    if (tcp->phase == PHASE_NONE)
        return take_first(segment);
    if (tcp->phase == PHASE_CLOSED || (tcp->phase == PHASE_RESET && !outlives_reset(segment)))
        return SEGMENT_IDLE;
    if (has(segment, TCP_RST))
        return take_reset(segment);
    if (has(segment, TCP_SYN))
        return has(segment, TCP_FIN) ? reject(segment, EVENT_STREAM_FIN_SYN) : take_syn(segment);
    return tcp->phase < PHASE_ESTABLISHED ? finish_handshake(segment) : take_data(segment);
}

TcpVerdict tcp_track(Tcp *tcp, const TcpArrival *arrival)
{
    const TcpFields *fields = &arrival->header->tcp;
    uint32_t start = fields->sequence + (fields->flags & TCP_SYN ? 1 : 0);
    const Segment segment = {
        .arrival = arrival,
        .fields = fields,
        .tcp = tcp,
        .own = &tcp->sides[arrival->direction],
        .peer = &tcp->sides[direction_opposite(arrival->direction)],
        .direction = arrival->direction,
        .start = start,
        .end = start + arrival->header->payload_size,
    };
    if (!has(&segment, TCP_ACK) && fields->acknowledgement != 0)
        raise_event(&segment, EVENT_STREAM_PKT_BROKEN_ACK);
    TcpVerdict verdict = take(&segment);
    segment.own->seen |= verdict != SEGMENT_REJECTED;
    return verdict;
}

bool tcp_joins_at_answer(const FlowSettings *settings, const PacketHeader *header)
{
    return (settings->midstream || settings->async_oneside) &&
           (header->tcp.flags & (TCP_SYN | TCP_ACK | TCP_RST | TCP_FIN)) == (TCP_SYN | TCP_ACK);
}

bool tcp_is_superseded(const Tcp *tcp, const FlowSettings *settings, const PacketHeader *header,
                       Direction direction)
{
    if ((header->tcp.flags & (TCP_SYN | TCP_ACK | TCP_RST | TCP_FIN)) != TCP_SYN &&
        !tcp_joins_at_answer(settings, header))
        return false;
    return tcp->phase == PHASE_NONE ||
           (tcp->phase >= PHASE_TIME_WAIT && header->tcp.sequence != tcp->sides[direction].initial);
}

void tcp_reverse(Tcp *tcp)
{
    const Tcp old = *tcp;
    for (Direction direction = TO_SERVER; direction <= TO_CLIENT; direction++) {
        tcp->sides[direction] = old.sides[direction_opposite(direction)];
        tcp->offers[direction] = old.offers[direction_opposite(direction)];
    }
    if (old.phase == PHASE_FIN_WAIT || old.phase == PHASE_CLOSE_WAIT)
        tcp->phase = old.phase == PHASE_FIN_WAIT ? PHASE_CLOSE_WAIT : PHASE_FIN_WAIT;
}
