#include "node/flow/lookahead.h"

#include "node/base/prefetch.h"

/* How many packets each stage is behind the first. */
enum { AT_KEY = 2, AT_FLOW = 4, AT_CONTENT = 6, AT_PARSER = 7, AT_TRANSACTION = 8, AT_USE = 9 };

static_assert((int)AT_USE < LOOKAHEAD_RING, "a key lasts until its packet's turn");

/* A flow that had a packet within so many frames of the input is taken to be in the cache still. */
enum { RECENT_FRAMES = 256 };

/* Of a payload or a window. The processor follows a longer one by itself. */
enum { HEAD_START = 256 };

static void fetch_slot(Lookahead *lookahead, Upcoming *upcoming, const Packet *packet)
{
    flow_key_fill(&upcoming->key, packet, lookahead->with_vlans, lookahead->seed);
    flow_index_prefetch(lookahead->index, &upcoming->key);
}

static void fetch_flow(const Lookahead *lookahead, Upcoming *upcoming)
{
    upcoming->guess = flow_index_guess(lookahead->index, &upcoming->key);
    if (upcoming->guess)
        prefetch(upcoming->guess, sizeof(FlowRecord) + sizeof(Tcp));
}

/* The flow may have ended since the last stage. */
static const Content *content_of(const Upcoming *upcoming)
{
    return upcoming->guess && !upcoming->guess->ended ? upcoming->guess->content : NULL;
}

static void fetch_content(Upcoming *upcoming, const Packet *packet)
{
    const Content *content = content_of(upcoming);
    if (content && (uint32_t)packet->header.number - upcoming->guess->last_frame > RECENT_FRAMES)
        prefetch(content, sizeof *content);
    else
        upcoming->guess = NULL;
}

static void fetch_parser(const Content *content)
{
    const Session *session = &content->session;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        prefetch_head(store_bytes(&content->halves[side].stream.block), HEAD_START);
    if (!session->parser)
        return;
    prefetch(session->conversation.state, MIN(session->parser->state_size, HEAD_START));
    if (session->conversation.first)
        prefetch(session->conversation.first, session->parser->prefetched_size);
}

static void fetch_transaction(const Content *content)
{
    const Transaction *transaction = content->session.conversation.first;
    if (transaction && content->session.parser->prefetch)
        content->session.parser->prefetch(transaction);
}

/* NULL if no packet is at that stage. */
static Upcoming *at_stage(Lookahead *lookahead, size_t stage)
{
    size_t number = lookahead->steps - stage;
    return number < lookahead->count ? &lookahead->ring[number % LOOKAHEAD_RING] : NULL;
}

static const Content *content_at_stage(Lookahead *lookahead, size_t stage)
{
    const Upcoming *upcoming = at_stage(lookahead, stage);
    return upcoming ? content_of(upcoming) : NULL;
}

static void step(Lookahead *lookahead)
{
    Packet *const *packets = lookahead->packets;
    Upcoming *upcoming;
    const Content *content;
    if (at_stage(lookahead, 0))
        prefetch(packets[lookahead->steps], sizeof(Packet));
    if ((upcoming = at_stage(lookahead, AT_KEY)))
        fetch_slot(lookahead, upcoming, packets[lookahead->steps - AT_KEY]);
    if ((upcoming = at_stage(lookahead, AT_FLOW)))
        fetch_flow(lookahead, upcoming);
    if ((upcoming = at_stage(lookahead, AT_CONTENT)))
        fetch_content(upcoming, packets[lookahead->steps - AT_CONTENT]);
    if ((content = content_at_stage(lookahead, AT_PARSER)))
        fetch_parser(content);
    if ((content = content_at_stage(lookahead, AT_TRANSACTION)))
        fetch_transaction(content);
    if (at_stage(lookahead, AT_TRANSACTION))
        prefetch_head(packet_payload(packets[lookahead->steps - AT_TRANSACTION]), HEAD_START);
    lookahead->steps++;
}

const FlowKey *lookahead_key(Lookahead *lookahead, size_t number)
{
    while (lookahead->steps <= number + AT_USE)
        step(lookahead);
    return &lookahead->ring[number % LOOKAHEAD_RING].key;
}
