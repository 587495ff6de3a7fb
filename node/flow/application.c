#include "node/flow/application.h"

#include "node/flow/connection.h"
#include "node/session/protocols.h"

/* Recognition waits for the other side until one has sent so many bytes. */
enum { PATIENCE_BYTES = 100000 };

static bool is_protocol(AppProto proto)
{
    return proto != APP_NONE && proto != APP_FAILED;
}

static Recognition recognise(const Visit *visit, Direction side, Bytes bytes)
{
    const FlowRecord *record = visit->record;
    const FlowState *state = &record->state;
    if (protocol_has(state->expected_proto, TRAIT_ANNOUNCED))
        return (Recognition){ .proto = state->expected_proto };
    const Opening opening = {
        .ends = &record->flow.ends,
        .direction = side,
        .bytes = bytes,
        .other_side = state->side_proto[direction_opposite(side)],
        .expected = state->expected_proto,
        .midstream = visit->setup->settings->midstream,
    };
    return protocol_recognise(visit->setup->app_settings, &opening);
}

/* UDP */

/* Each side is judged by its first datagram, and the first protocol that is found holds. */
static void recognise_datagram(Visit *visit, Bytes payload)
{
    FlowState *state = &visit->record->state;
    Recognition found = recognise(visit, visit->direction, payload);
    state->side_proto[visit->direction] = is_protocol(found.proto) ? found.proto : APP_FAILED;
    if (is_protocol(state->app_proto)) {
        if (!is_protocol(found.proto))
            state->side_proto[visit->direction] = state->app_proto;
        else if (found.proto != state->app_proto)
            visit_raise(visit, EVENT_MISMATCH_PROTOCOL);
        return;
    }
    state->app_proto = state->side_proto[visit->direction];
    if (!is_protocol(found.proto))
        return;
    if (found.reversed)
        visit_reverse(visit);
    app_count_unparsed(visit->app, found.proto);
    Content *content = protocol_parser(found.proto) ? visit_content(visit) : NULL;
    if (content)
        session_start(&content->session, found.proto);
}

void application_take_datagram(Visit *visit)
{
    FlowRecord *record = visit->record;
    Bytes payload = packet_payload(visit->packet);
    if (record->state.side_proto[visit->direction] == APP_NONE)
        recognise_datagram(visit, payload);
    if (record->content)
        session_parse(&record->content->session, visit->direction, payload);
}

/* TCP */

static void give_up(Visit *visit)
{
    FlowState *state = &visit->record->state;
    Content *content = visit->record->content;
    if (state->side_proto[TO_SERVER] == APP_NONE && state->side_proto[TO_CLIENT] == APP_NONE)
        state->app_proto = APP_FAILED;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        if (state->side_proto[side] == APP_NONE)
            state->side_proto[side] = APP_FAILED;
    content->recognising = content->reading = false;
}

static void check_expectation(const Visit *visit, AppProto proto)
{
    AppProto expected = visit->record->state.expected_proto;
    if (expected == APP_NONE || expected == proto)
        return;
    visit_raise(visit, EVENT_UNEXPECTED_PROTOCOL);
    if (expected == APP_TLS)
        visit_raise(visit, EVENT_NO_TLS_AFTER_STARTTLS);
}

/* Neither side has been recognised: stops once neither can be, or too many bytes are waiting. */
static void consider_giving_up(Visit *visit, Direction side, size_t waiting)
{
    const Half *halves = visit->record->content->halves;
    bool hopeless =
        halves[TO_SERVER].unrecognised && (halves[TO_CLIENT].unrecognised || visit->record->tcp->guessed);
    if (!hopeless && waiting <= (halves[side].unrecognised ? PATIENCE_BYTES : 2 * PATIENCE_BYTES))
        return;
    if (!hopeless)
        visit_raise(visit, EVENT_PROTO_DETECTION_SKIPPED);
    check_expectation(visit, APP_FAILED);
    give_up(visit);
}

/* Settles on the protocol that one side was found to speak. Returns whether that side may be read now. */
static bool choose(Visit *visit, Direction side, AppProto proto)
{
    FlowState *state = &visit->record->state;
    Content *content = visit->record->content;
    bool upgraded = state->original_proto != APP_NONE;
    state->app_proto = proto;
    if (protocol_has(proto, TRAIT_CLIENT_FIRST) && !upgraded && side == TO_CLIENT &&
        content->first_speaker == TO_SERVER && !content->halves[TO_SERVER].unrecognised)
        return false;

    state->side_proto[side] = proto;
    content->recognising = false;
    /* The other side gets a second try, since probes are laxer once they know the protocol. */
    content->halves[direction_opposite(side)].unrecognised = false;
    check_expectation(visit, proto);
    if (protocol_has(proto, TRAIT_ANY_DEPTH))
        content->depth = 0;
    if (protocol_has(proto, TRAIT_CLIENT_FIRST) && !upgraded && content->first_speaker == TO_CLIENT) {
        visit_raise(visit, EVENT_WRONG_DIRECTION_FIRST_DATA);
        give_up(visit);
        return false;
    }
    app_count_unparsed(visit->app, proto);
    session_start(&content->session, proto);
    return true;
}

/* The side is the first that recognition may name. Returns whether it did; `side` follows a reversal. */
static bool recognise_first_side(Visit *visit, Direction *side, Recognition found, size_t waiting)
{
    FlowRecord *record = visit->record;
    if (!is_protocol(found.proto) && record->state.original_proto == APP_NONE) {
        AppProto announced = protocol_expected(visit->app, &record->flow.ends);
        if (announced != APP_NONE) {
            record->state.side_proto[direction_opposite(*side)] = announced;
            found = (Recognition){ .proto = announced };
        }
    }
    if (!is_protocol(found.proto)) {
        consider_giving_up(visit, *side, waiting);
        return false;
    }
    if (found.reversed && record->tcp->guessed && record->state.original_proto == APP_NONE) {
        visit_reverse(visit);
        *side = direction_opposite(*side);
    }
    return choose(visit, *side, found.proto);
}

/* The other side has named the protocol, which holds. Returns false while more bytes may tell this one's. */
static bool recognise_second_side(Visit *visit, Direction side, AppProto proto, size_t waiting)
{
    FlowState *state = &visit->record->state;
    if (proto == APP_NONE && waiting <= PATIENCE_BYTES)
        return false;
    if (!is_protocol(proto))
        visit_raise(visit, EVENT_PROTOCOL_ONLY_ONE_DIRECTION);
    else if (proto != state->app_proto)
        visit_raise(visit, EVENT_MISMATCH_PROTOCOL);
    state->side_proto[side] = is_protocol(proto) ? proto : APP_FAILED;
    return true;
}

/* Whether the side's first bytes may go to the parser. `side` follows a reversal. */
static bool recognise_side(Visit *visit, Direction *side, Bytes bytes)
{
    Content *content = visit->record->content;
    Half *half = &content->halves[*side];
    Recognition found =
        half->unrecognised ? (Recognition){ .proto = APP_FAILED } : recognise(visit, *side, bytes);
    half->unrecognised = found.proto == APP_FAILED;
    return content->recognising ? recognise_first_side(visit, side, found, bytes.length)
                                : recognise_second_side(visit, *side, found.proto, bytes.length);
}

static void skip_hole(Visit *visit, Direction side, uint64_t end)
{
    FlowRecord *record = visit->record;
    Content *content = record->content;
    Half *half = &content->halves[side];
    visit_raise(visit, EVENT_STREAM_REASSEMBLY_SEQ_GAP);
    record->tcp->lossy = record->history.has_gap[side] = true;
    if (content->recognising)
        give_up(visit);
    else if (record->state.side_proto[side] == APP_NONE)
        record->state.side_proto[side] = APP_FAILED;
    session_gap(&content->session, side, end - half->parsed);
    half->parsed = end;
}

static void rename_protocol(FlowState *state, const Conversation *conversation)
{
    if (conversation->renamed == APP_NONE || conversation->renamed == state->app_proto)
        return;
    state->original_proto = state->app_proto;
    state->app_proto = state->side_proto[TO_SERVER] = state->side_proto[TO_CLIENT] = conversation->renamed;
    app_count_unparsed(conversation->context, conversation->renamed);
}

static void parse(FlowRecord *record, Direction side, Bytes bytes)
{
    Content *content = record->content;
    Session *session = &content->session;
    session->conversation.flow_id = record->flow.id;
    content->halves[side].parsed += session_parse(session, side, bytes);
    record->flow.parent_id = session->conversation.parent_id;
    rename_protocol(&record->state, &session->conversation);
    content->halves[side].flush |= protocol_has(record->state.app_proto, TRAIT_SHORT_MESSAGES);

    for (Direction each = TO_SERVER; each <= TO_CLIENT; each++) {
        content->halves[each].flush |= session->conversation.flush_stream[each];
        session->conversation.flush_stream[each] = false;
    }
}

static bool wants_bytes(const Content *content)
{
    const Conversation *conversation = &content->session.conversation;
    return content->reading && !conversation->upgrade && !conversation->deaf;
}

/* The bytes that the side's reader can have next, after stepping over any hole that was acknowledged. */
static Bytes next_bytes(Visit *visit, Direction side, bool with_unacked)
{
    Half *half = &visit->record->content->halves[side];
    uint64_t acked = connection_acked(visit->record, side);
    Extent run = stream_run(&half->stream, half->parsed);
    if (run.start > half->parsed && run.start < run.end && acked > half->parsed)
        skip_hole(visit, side, MIN(run.start, acked));
    if (!with_unacked)
        run.end = MIN(run.end, acked);
    return run.start == half->parsed && run.start < run.end ? stream_bytes(&half->stream, run) : (Bytes){ 0 };
}

/* The side that spoke first is parsed first, even if it was the other that named the protocol. */
static void catch_up(Visit *visit, Direction side)
{
    Bytes bytes = next_bytes(visit, side, false);
    if (bytes.length > 0 &&
        (visit->record->state.side_proto[side] != APP_NONE || recognise_side(visit, &side, bytes)))
        parse(visit->record, side, bytes);
}

void application_read_stream(Visit *visit, Direction side, bool with_unacked)
{
    Content *content = visit->record->content;
    while (wants_bytes(content)) {
        Bytes bytes = next_bytes(visit, side, with_unacked);
        if (bytes.length == 0 || !wants_bytes(content))
            break;
        if (visit->record->state.side_proto[side] == APP_NONE) {
            bool first = content->recognising;
            if (!recognise_side(visit, &side, bytes))
                break;
            if (first && content->first_speaker != side)
                catch_up(visit, content->first_speaker);
            if (!wants_bytes(content))
                break;
        }
        parse(visit->record, side, bytes);
    }
    content->reading &= !content->session.conversation.deaf;
}

bool application_flushes_at_encryption(const FlowRecord *record)
{
    return protocol_has(record->state.app_proto, TRAIT_FLUSH_AT_ENCRYPTION);
}

void application_upgrade(Visit *visit)
{
    FlowState *state = &visit->record->state;
    Content *content = visit->record->content;
    state->original_proto = state->app_proto;
    state->expected_proto = content->session.conversation.upgrade_to;
    session_upgrade(&content->session, state->app_proto);
    content->recognising = content->reading = true;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++) {
        state->side_proto[side] = APP_NONE;
        content->halves[side].unrecognised = false;
    }
}
