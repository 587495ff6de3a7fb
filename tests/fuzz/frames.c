/* The bytes that arrive on a link, and the messages in its frames. */
#include <sys/socket.h>
#include <unistd.h>

#include "net/link.h"
#include "net/loop.h"
#include "proto/brief.h"
#include "proto/messages.h"
#include "proto/work.h"
#include "tests/fuzz/targets.h"

static const Field *const schemas[] = {
    hello_fields,  join_fields, welcome_fields, heartbeat_fields, chunk_fields,
    credit_schema, bind_schema, terms_schema,   brief_schema,
};

typedef union {
    Hello hello;
    Join join;
    Welcome welcome;
    Heartbeat heartbeat;
    SetChunk chunk;
    CreditMessage credit;
    BindMessage bind;
    Terms terms;
    Brief brief;
} Message;

/* What the body says, in picket's own encoding; or NULL. */
static GBytes *recode(const Field *schema, Bytes body)
{
    Message message;
    memset(&message, 0, sizeof message);
    return fields_decode(schema, body, &message) ? fields_encode(schema, &message) : NULL;
}

static void assert_messages_settle(Bytes body)
{
    for (size_t i = 0; i < G_N_ELEMENTS(schemas); i++) {
        g_autoptr(GBytes) once = recode(schemas[i], body);
        g_autoptr(GBytes) twice = once ? recode(schemas[i], bytes_of_block(once)) : NULL;
        g_assert_true(!once || g_bytes_equal(once, twice));
    }
}

typedef struct {
    Bytes stream;
    uint8_t *room;     /* for a frame that is longer than the stream, and so never whole */
    GByteArray *heard; /* each frame's type and body, and why the link ended */
    bool is_closed;
} Hearer;

static uint8_t *place(G_GNUC_UNUSED Link *link, const FrameHeader *header, void *data)
{
    const Hearer *hearer = data;
    return header->length > hearer->stream.length ? hearer->room : NULL;
}

static void on_frame(G_GNUC_UNUSED Link *link, const FrameHeader *header, Bytes body, void *data)
{
    Hearer *hearer = data;
    g_assert_cmpuint(body.length, ==, header->length);
    list_append(g_byte_array_append(hearer->heard, &header->type, 1), body);
}

static void on_closed(G_GNUC_UNUSED Link *link, G_GNUC_UNUSED LinkEnd end, const char *reason, void *data)
{
    Hearer *hearer = data;
    g_assert_true(g_utf8_validate(reason, -1, NULL));
    list_append(hearer->heard, bytes_of_text(reason));
    hearer->is_closed = true;
}

static GByteArray *hear(Bytes stream, Channel channel, size_t piece_size)
{
    static const LinkHandlers handlers = { .place = place, .frame = on_frame, .closed = on_closed };
    static struct event_base *loop;
    if (!loop)
        loop = loop_new();
    int ends[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    g_autofree uint8_t *room = g_malloc(stream.length);
    Hearer hearer = { stream, room, g_byte_array_new() };
    link_set_channel(link_new_local(loop, ends[0], &handlers, &hearer), channel);
    while (!hearer.is_closed) {
        ssize_t sent = write(ends[1], stream.at, MIN(stream.length, piece_size));
        stream = bytes_after(stream, MAX(sent, 0));
        if (stream.length == 0)
            shutdown(ends[1], SHUT_WR);
        event_base_loop(loop, EVLOOP_NONBLOCK);
    }
    close(ends[1]);
    return hearer.heard;
}

/* A link hears the same however the bytes are cut. The first frame's flags choose a channel that needs no
 * TLS. */
void fuzz_frame(Bytes input)
{
    static const Channel channels[] = { CHANNEL_CONTROL, CHANNEL_LOCAL, CHANNEL_GREETING, CHANNEL_JOINING };
    if (input.length < FRAME_HEADER_SIZE)
        return;
    Channel channel = channels[frame_header_decode(input.at).flags % G_N_ELEMENTS(channels)];
    g_autoptr(GByteArray) whole = hear(input, channel, SIZE_MAX),
                          cut = hear(input, channel, input.length / 4);
    g_assert_cmpmem(whole->data, whole->len, cut->data, cut->len);
    assert_messages_settle(bytes_after(input, FRAME_HEADER_SIZE));
}

void sow_frame(void)
{
    g_autoptr(GByteArray) seed = g_byte_array_set_size(g_byte_array_new(), FRAME_HEADER_SIZE);
    fields_append(seed, heartbeat_fields, &(Heartbeat){ { { 1 } }, .attempt = 2, .objection = "né" });
    FrameHeader header = { PROTOCOL_NEWEST, FRAME_HEARTBEAT, .length = seed->len - FRAME_HEADER_SIZE };
    frame_header_encode(&header, seed->data);
    seed_keep("frame", bytes_of_array(seed));
}
