#include "node/flow/lookahead.h"

#include "node/base/prefetch.h"

/*
 * A stage takes a group of packets at a time. Even a prefetch waits for its address to be translated, and
 * such waits overlap only if they follow each other closely.
 */
enum { GROUP = 8 };

/* How many groups each stage is behind the first. */
enum { AT_PACKET, AT_KEY, AT_FLOW, AT_CONTENT, AT_PARSER, AT_TRANSACTION };

static_assert((AT_TRANSACTION + 1) * GROUP <= LOOKAHEAD_RING, "a key lasts until its packet's turn");

/* A flow that had a packet within so many frames of the input is taken to be in the cache still. */
enum { RECENT_FRAMES = 256 };

/* So much is fetched of a stream and of a payload. The processor follows a longer one by itself. */
enum { HEAD_START = 256, FULL_PAYLOAD = 1536 };

PREFETCHER fetch_slot(const Lookahead *lookahead, Upcoming *upcoming, const Packet *packet)
{
    flow_key_fill(&upcoming->key, packet, lookahead->with_vlans, lookahead->seed);
    __builtin_prefetch(flow_index_home(lookahead->index, &upcoming->key));
}

PREFETCHER fetch_flow(const Lookahead *lookahead, Upcoming *upcoming)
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

PREFETCHER fetch_content(Upcoming *upcoming, const Packet *packet)
{
    const Content *content = content_of(upcoming);
    if (content && (uint32_t)packet->header.number - upcoming->guess->last_frame > RECENT_FRAMES)
        prefetch(content, sizeof *content);
    else
        upcoming->guess = NULL;
}

PREFETCHER fetch_parser(const Content *content)
{
    if (!content)
        return;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        prefetch_head(store_bytes(&content->halves[side].stream.block), HEAD_START);
    const Parser *parser = content->session.parser;
    const Conversation *conversation = &content->session.conversation;
    if (parser)
        prefetch(conversation->state, MIN(parser->state_size, HEAD_START));
    if (parser && conversation->first)
        prefetch(conversation->first, parser->prefetched_size);
}

PREFETCHER fetch_transaction(const Content *content, const Packet *packet)
{
    prefetch_to_copy(bytes_head(packet_payload(packet), FULL_PAYLOAD));
    const Transaction *transaction = content ? content->session.conversation.first : NULL;
    if (transaction && content->session.parser->prefetch)
        content->session.parser->prefetch(transaction);
}

PREFETCHER run_stage(Lookahead *lookahead, size_t stage)
{
    size_t first = (lookahead->steps - stage) * GROUP; /* beyond all packets until the stage has begun */
    for (size_t i = first; i < lookahead->count && i < first + GROUP; i++) {
        Upcoming *upcoming = &lookahead->ring[i % LOOKAHEAD_RING];
        const Packet *packet = lookahead->packets[i];
        if (stage == AT_PACKET)
            prefetch(packet, sizeof *packet);
        else if (stage == AT_KEY)
            fetch_slot(lookahead, upcoming, packet);
        else if (stage == AT_FLOW)
            fetch_flow(lookahead, upcoming);
        else if (stage == AT_CONTENT)
            fetch_content(upcoming, packet);
        else if (stage == AT_PARSER)
            fetch_parser(content_of(upcoming));
        else
            fetch_transaction(content_of(upcoming), packet);
    }
}

const FlowKey *lookahead_key(Lookahead *lookahead, size_t number)
{
    for (; lookahead->steps <= number / GROUP + AT_TRANSACTION; lookahead->steps++)
#pragma GCC unroll 6
        for (size_t stage = AT_PACKET; stage <= AT_TRANSACTION; stage++)
            run_stage(lookahead, stage);
    return &lookahead->ring[number % LOOKAHEAD_RING].key;
}

void lookahead_forget_flows(Lookahead *lookahead)
{
    for (size_t i = 0; i < LOOKAHEAD_RING; i++)
        lookahead->ring[i].guess = NULL;
}
