/* Links over socket pairs: framing, caps, back-pressure, descriptors and TLS. */
#include <sys/socket.h>
#include <unistd.h>

#include "net/link.h"
#include "net/loop.h"
#include "net/socket.h"
#include "proto/fields.h"

/* One end of a link, and all that its handlers were told. */
typedef struct {
    Link *link;
    GString *frames; /* "type:id:body " for each */
    GByteArray *last_body;
    unsigned count;
    bool is_ready;
    int descriptor;
    LinkEnd end;
    char *reason;
} End;

typedef struct {
    struct event_base *loop;
    int fds[2];
    End near, far;
} Fixture;

static void on_ready(G_GNUC_UNUSED Link *link, void *context)
{
    ((End *)context)->is_ready = true;
}

static void on_frame(Link *link, const FrameHeader *header, Bytes body, void *context)
{
    End *end = context;
    g_string_append_printf(end->frames, "%s:%u:%.*s ", frame_type_name(header->type), (unsigned)header->id,
                           (int)MIN(body.length, 8), body.at);
    g_byte_array_append(g_byte_array_set_size(end->last_body, 0), body.at, body.length);
    end->descriptor = link_take_descriptor(link);
    end->count++;
}

static void on_closed(G_GNUC_UNUSED Link *link, LinkEnd how, const char *reason, void *context)
{
    End *end = context;
    end->link = NULL;
    end->end = how;
    end->reason = g_strdup(reason);
}

static const LinkHandlers handlers = { .ready = on_ready, .frame = on_frame, .closed = on_closed };

static void set_up(Fixture *f, G_GNUC_UNUSED const void *row)
{
    f->loop = loop_new();
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, f->fds));
    f->near = (End){ .frames = g_string_new(""), .last_body = g_byte_array_new() };
    f->far = (End){ .frames = g_string_new(""), .last_body = g_byte_array_new() };
}

static void end_clear(End *end)
{
    if (end->link)
        link_close(end->link, NULL);
    g_string_free(end->frames, true);
    g_byte_array_unref(end->last_body);
    g_free(end->reason);
}

static void tear_down(Fixture *f, G_GNUC_UNUSED const void *row)
{
    end_clear(&f->near);
    end_clear(&f->far);
    event_base_free(f->loop);
}

#define RUN_UNTIL(f, condition) \
    while (!(condition))        \
    g_assert_cmpint(event_base_loop((f)->loop, EVLOOP_ONCE), ==, 0)

static void open_near(Fixture *f)
{
    f->near.link = link_new_local(f->loop, f->fds[0], &handlers, &f->near);
}

static void open_tls(Fixture *f)
{
    g_autoptr(Identity) near = identity_generate();
    g_autoptr(Identity) far = identity_generate();
    f->near.link = link_new_tls(f->loop, f->fds[0], near, LINK_ACCEPTED, &handlers, &f->near);
    f->far.link = link_new_tls(f->loop, f->fds[1], far, LINK_DIALLED, &handlers, &f->far);
    RUN_UNTIL(f, f->near.is_ready && f->far.is_ready);
    g_assert_true(key_equal(link_peer_key(f->near.link), identity_key(far)));
    g_assert_true(key_equal(link_peer_key(f->far.link), identity_key(near)));
    link_set_channel(f->near.link, CHANNEL_WORK);
    link_set_channel(f->far.link, CHANNEL_WORK);
}

static void write_raw(const Fixture *f, Bytes bytes)
{
    g_assert_cmpint(write(f->fds[1], bytes.at, bytes.length), ==, (ssize_t)bytes.length);
    event_base_loop(f->loop, EVLOOP_NONBLOCK);
}

static void append_frame(GByteArray *out, uint8_t type, uint64_t id, Bytes body)
{
    uint8_t prefix[FRAME_HEADER_SIZE];
    frame_header_encode(&(FrameHeader){ PROTOCOL_NEWEST, type, .length = body.length, .id = id }, prefix);
    g_byte_array_append(g_byte_array_append(out, prefix, sizeof prefix), body.at, body.length);
}

static void test_split_at_every_byte(Fixture *f, G_GNUC_UNUSED const void *row)
{
    g_autoptr(GByteArray) stream = g_byte_array_new();
    append_frame(stream, FRAME_REQUEST, 1, BYTES("first"));
    append_frame(stream, FRAME_REPLY, 2, BYTES(""));
    append_frame(stream, 200, 3, BYTES("of a later release"));
    append_frame(stream, FRAME_PROGRESS, 4, BYTES("last"));
    open_near(f);
    for (size_t cut = 1; cut < stream->len; cut++) {
        write_raw(f, bytes_head(bytes_of_array(stream), cut));
        write_raw(f, bytes_after(bytes_of_array(stream), cut));
        g_assert_cmpstr(f->near.frames->str, ==, "request:1:first reply:2: progress:4:last ");
        g_string_truncate(f->near.frames, 0);

        uint8_t answer[256];
        g_assert_cmpint(read(f->fds[1], answer, sizeof answer), >, FRAME_HEADER_SIZE);
        g_assert_cmpuint(frame_header_decode(answer).type, ==, FRAME_REFUSAL);
        g_assert_cmpuint(frame_header_decode(answer).id, ==, 3);
    }
}

static void test_many_frames_in_one_read(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { COUNT = 3000 };
    g_autoptr(GByteArray) stream = g_byte_array_new();
    for (unsigned id = 0; id < COUNT; id++)
        append_frame(stream, FRAME_REQUEST, id, BYTES("x"));
    open_near(f);
    write_raw(f, bytes_of_array(stream));
    RUN_UNTIL(f, f->near.count == COUNT);
    g_assert_true(g_str_has_suffix(f->near.frames->str, "request:2998:x request:2999:x "));
}

static void test_bad_header(Fixture *f, const void *row)
{
    static const FrameHeader headers[] = {
        [LINK_BAD_VERSION] = { PROTOCOL_NEWEST + 1, FRAME_REQUEST },
        [LINK_MISPLACED_FRAME] = { PROTOCOL_NEWEST, FRAME_BATCH },
        [LINK_OVERSIZED_FRAME] = { PROTOCOL_NEWEST, FRAME_REQUEST, .length = UINT32_MAX },
    };
    uint8_t prefix[FRAME_HEADER_SIZE];
    frame_header_encode(&headers[GPOINTER_TO_UINT(row)], prefix);
    open_near(f);
    write_raw(f, (Bytes){ prefix, sizeof prefix });
    f->far.link = link_new_local(f->loop, f->fds[1], &handlers, &f->far);
    RUN_UNTIL(f, f->far.reason);
    g_assert_cmpuint(f->near.end, ==, GPOINTER_TO_UINT(row));
    g_assert_cmpuint(f->far.end, ==, LINK_REFUSED);
    g_assert_cmpstr(f->far.reason, ==, f->near.reason);
}

static void count_release(void *count)
{
    ++*(unsigned *)count;
}

static void test_peer_never_reads(Fixture *f, G_GNUC_UNUSED const void *row)
{
    static uint8_t block[1 << 20];
    unsigned sent = 0, released = 0;
    open_near(f);
    for (; f->near.link; sent++) {
        g_assert_cmpuint(sent, <, LINK_MAX_BACKLOG / sizeof block + 4);
        link_send_borrowed(f->near.link, FRAME_REPLY, sent, (Bytes){ block, sizeof block }, BYTES("tail"),
                           count_release, &released);
        event_base_loop(f->loop, EVLOOP_NONBLOCK);
    }
    g_assert_cmpuint(f->near.end, ==, LINK_CLOGGED);
    g_assert_cmpuint(released, ==, sent);
}

static void test_descriptor(Fixture *f, G_GNUC_UNUSED const void *row)
{
    int ends[2];
    g_assert_no_errno(pipe(ends));
    open_near(f);
    f->far.link = link_new_local(f->loop, f->fds[1], &handlers, &f->far);
    link_send(f->far.link, FRAME_REQUEST, 1, BYTES("before"));
    link_send_descriptor(f->far.link, 2, BYTES("pipe"), ends[1]);
    RUN_UNTIL(f, f->near.count == 2);

    char letter;
    g_assert_cmpint(write(f->near.descriptor, "p", 1), ==, 1);
    g_assert_cmpint(read(ends[0], &letter, 1), ==, 1);
}

static void test_large_borrowed_frame(Fixture *f, G_GNUC_UNUSED const void *row)
{
    enum { SIZE = 3 << 20 };
    g_autofree uint8_t *block = g_malloc(SIZE);
    random_fill(block, SIZE);
    unsigned released = 0;
    open_tls(f);
    link_send_borrowed(f->far.link, FRAME_BATCH, 7, BYTES("head"), (Bytes){ block, SIZE }, count_release,
                       &released);
    RUN_UNTIL(f, f->near.count == 1);
    g_assert_cmpmem(f->near.last_body->data + 4, f->near.last_body->len - 4, block, SIZE);
    g_assert_cmpuint(released, ==, 1);
}

static void test_goodbye(Fixture *f, G_GNUC_UNUSED const void *row)
{
    open_tls(f);
    link_send(f->near.link, FRAME_CREDIT, 1, BYTES("unread"));
    link_close(g_steal_pointer(&f->far.link), "not \033[1mnow");
    RUN_UNTIL(f, f->near.reason);
    g_assert_cmpuint(f->near.end, ==, LINK_REFUSED);
    g_assert_cmpstr(f->near.reason, ==, "not ?[1mnow");
}

static void test_hand_over(Fixture *f, G_GNUC_UNUSED const void *row)
{
    Fixture other = { .loop = loop_new() };
    open_tls(f);
    link_send(f->far.link, FRAME_CREDIT, 1, BYTES("moved"));
    f->near.is_ready = false;
    link_hand_over(f->near.link, other.loop, &handlers, &f->near);
    event_base_loop(f->loop, EVLOOP_NONBLOCK);
    g_assert_false(f->near.is_ready);
    RUN_UNTIL(&other, f->near.count == 1);
    g_assert_true(f->near.is_ready);
    link_close(g_steal_pointer(&f->near.link), NULL);
    event_base_free(other.loop);
}

static void test_handshake_fails(Fixture *f, const void *clear_text)
{
    g_autoptr(Identity) identity = identity_generate();
    f->near.link = link_new_tls(f->loop, f->fds[0], identity, LINK_ACCEPTED, &handlers, &f->near);
    link_set_deadline(f->near.link, clear_text ? 60000 : 10);
    if (clear_text)
        write_raw(f, bytes_of_text(clear_text));
    RUN_UNTIL(f, f->near.reason);
    g_assert_cmpuint(f->near.end, ==, clear_text ? LINK_BAD_TLS : LINK_STALLED);
    g_assert_false(f->near.is_ready);
}

static void on_late_frame(Link *link, const FrameHeader *header, Bytes body, void *context)
{
    link_set_deadline(link, 0);
    on_frame(link, header, body, context);
}

static void send_unpolled(G_GNUC_UNUSED evutil_socket_t fd, G_GNUC_UNUSED short what, void *fixture)
{
    g_autoptr(GByteArray) frame = g_byte_array_new();
    append_frame(frame, FRAME_PROGRESS, 1, BYTES("in time"));
    g_assert_cmpint(write(((Fixture *)fixture)->fds[1], frame->data, frame->len), ==, frame->len);
}

/* As when a process goes on after Ctrl-Z: its timers fire before it has polled its sockets again. */
static void test_deadline_after_pause(Fixture *f, G_GNUC_UNUSED const void *row)
{
    static const LinkHandlers patient = { .ready = on_ready, .frame = on_late_frame, .closed = on_closed };
    f->near.link = link_new_local(f->loop, f->fds[0], &patient, &f->near);
    RUN_UNTIL(f, f->near.is_ready);
    event_base_once(f->loop, -1, EV_TIMEOUT, send_unpolled, f, NULL);
    link_set_deadline(f->near.link, 1);
    g_usleep(20000);
    event_base_loop(f->loop, EVLOOP_NONBLOCK);
    g_assert_cmpstr(f->near.reason, ==, NULL);
    g_assert_cmpuint(f->near.count, ==, 1);
}

static void test_signatures(void)
{
    g_autoptr(Identity) made = identity_generate();
    g_autoptr(GBytes) pem = identity_encode(made);
    g_autoptr(Identity) loaded = identity_decode(bytes_of_block(pem), NULL);
    Signature signature = identity_sign(loaded, BYTES("text"));
    g_assert_true(signature_verify(identity_key(made), BYTES("text"), &signature));
    g_assert_false(signature_verify(identity_key(made), BYTES("test"), &signature));
    g_assert_null(identity_decode(bytes_head(bytes_of_block(pem), 50), NULL));
}

static void test_addresses(void)
{
    static const char *const good[] = { "127.0.0.1:1", "sensor-1.example.org:7400", "[::1]:65535" };
    static const char *const bad[] = {
        "", "7400", ":7400", "host:", "host:65536", "::1:7400", "[]:1", "a b:1"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
        g_assert_true(address_is_well_formed(good[i], NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(address_is_well_formed(bad[i], NULL));
}

static void add(const char *name, void (*test)(Fixture *, const void *), const void *row)
{
    g_test_add(name, Fixture, row, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/link/frames/split-at-every-byte", test_split_at_every_byte, NULL);
    add("/link/frames/many-in-one-read", test_many_frames_in_one_read, NULL);
    add("/link/refuses/version", test_bad_header, GUINT_TO_POINTER(LINK_BAD_VERSION));
    add("/link/refuses/misplaced", test_bad_header, GUINT_TO_POINTER(LINK_MISPLACED_FRAME));
    add("/link/refuses/oversized", test_bad_header, GUINT_TO_POINTER(LINK_OVERSIZED_FRAME));
    add("/link/refuses/peer-that-never-reads", test_peer_never_reads, NULL);
    add("/link/passes-a-descriptor", test_descriptor, NULL);
    add("/link/reads-before-it-calls-a-stall", test_deadline_after_pause, NULL);
    add("/link/tls/large-borrowed-frame", test_large_borrowed_frame, NULL);
    add("/link/tls/goodbye-gives-the-reason", test_goodbye, NULL);
    add("/link/tls/moves-to-another-loop", test_hand_over, NULL);
    add("/link/tls/refuses-clear-text", test_handshake_fails, "GET / HTTP/1.1\r\n\r\n");
    add("/link/tls/refuses-a-stall", test_handshake_fails, NULL);
    g_test_add_func("/identity/signs-and-verifies", test_signatures);
    g_test_add_func("/socket/addresses", test_addresses);
    return g_test_run();
}
