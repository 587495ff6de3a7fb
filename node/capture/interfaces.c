/*
 * A cut copies frames out of the taps, always the oldest that any of them has. It stops at a tap that is
 * filling, since that may hold an older one. The copy frees the rings at once, whatever the workers are
 * doing.
 */
#include "node/capture/interfaces.h"

#include <poll.h>
#include <sys/socket.h>

#include "node/capture/chunk.h"
#include "node/capture/port.h"

/* A tap, and its frame that is next. */
typedef struct {
    Tap *tap;
    uint8_t port;
    TapState state;
    Frame frame;
} Head;

typedef struct {
    Supply supply;
    Input input;
    Port ports[MAX_LIVE_INTERFACES];
    const char *names[MAX_LIVE_INTERFACES];
    unsigned port_count;
    GArray *heads;   /* of Head */
    GArray *watched; /* of struct pollfd */
    int64_t next_tick_us;
} Interfaces;

/* In a chunk, each frame's bytes follow its Frame. */
enum { MAX_FRAME_SIZE = MAX_RECORD_SIZE - sizeof(Frame) };

static RecordKind read_copied(G_GNUC_UNUSED Layout *layout, Bytes bytes, CaptureRecord *record)
{
    memcpy(&record->frame, bytes.at, sizeof(Frame));
    record->size = sizeof(Frame) + record->frame.bytes.length;
    return RECORD_FRAME;
}

static const Format copied_format = { .read = read_copied };

static void copy_frame(Chunk *chunk, Frame frame)
{
    uint8_t *record = chunk->bytes + chunk->length;
    size_t length = MIN(frame.bytes.length, MAX_FRAME_SIZE);
    frame.cut |= length < frame.bytes.length;
    frame.bytes = (Bytes){ memcpy(record + sizeof frame, frame.bytes.at, length), length };
    memcpy(record, &frame, sizeof frame);
    chunk->length += sizeof frame + length;
}

static Head *head_at(const Interfaces *interfaces, unsigned index)
{
    return &g_array_index(interfaces->heads, Head, index);
}

/* NULL if no frame can be taken now. `is_idle` then says whether none is on its way either. */
static Head *oldest_head(Interfaces *interfaces, bool *is_idle)
{
    Head *oldest = NULL;
    bool is_filling = false;
    for (unsigned i = 0; i < interfaces->heads->len; i++) {
        Head *head = head_at(interfaces, i);
        if (head->state != TAP_FRAME)
            head->state = head->tap->next(head->tap, &head->frame);
        is_filling |= head->state == TAP_FILLING;
        if (head->state == TAP_FRAME && (!oldest || head->frame.time < oldest->frame.time))
            oldest = head;
    }
    *is_idle = !oldest && !is_filling;
    return is_filling ? NULL : oldest;
}

static bool interfaces_are_ready(Supply *supply)
{
    return oldest_head((Interfaces *)supply, &(bool){ 0 }) != NULL;
}

/* Lists the taps that a port has now. Those that it had were drained. */
static void renew_heads(Interfaces *interfaces, uint8_t port)
{
    for (unsigned i = interfaces->heads->len; i-- > 0;)
        if (head_at(interfaces, i)->port == port)
            g_array_remove_index(interfaces->heads, i);
    const GPtrArray *taps = interfaces->ports[port].taps;
    for (unsigned i = 0; i < taps->len; i++)
        g_array_append_vals(interfaces->heads, &(Head){ taps->pdata[i], port }, 1);
}

static void tend_port(Interfaces *interfaces, uint8_t index)
{
    Port *port = &interfaces->ports[index];
    bool is_drained = true;
    for (unsigned i = 0; i < interfaces->heads->len; i++) {
        const Head *head = head_at(interfaces, i);
        if (head->port != index)
            continue;
        port->is_broken |= head->state == TAP_BROKEN;
        is_drained &= head->state == TAP_EMPTY || head->state == TAP_BROKEN;
    }
    port_count_drops(port);
    if (port_tend(port, is_drained))
        renew_heads(interfaces, index);
}

/* Returns whether a tick was due. */
static bool tick(Interfaces *interfaces)
{
    int64_t now_us = g_get_monotonic_time();
    if (now_us < interfaces->next_tick_us)
        return false;
    interfaces->next_tick_us = now_us + SUPPLY_TICK_MS * G_TIME_SPAN_MILLISECOND;
    for (unsigned i = 0; i < interfaces->port_count; i++)
        tend_port(interfaces, i);
    return true;
}

static void watch(GArray *watched, int fd)
{
    g_array_append_vals(watched, &(struct pollfd){ fd, POLLIN }, 1);
}

/* An interface that goes down leaves an error on its sockets, which would end every later wait at once. */
static void wait_for_frames(Interfaces *interfaces)
{
    GArray *watched = g_array_set_size(interfaces->watched, 0);
    if (interfaces->supply.stopped_at == END_OF_TIME)
        watch(watched, interfaces->supply.stop_fd);
    for (unsigned i = 0; i < interfaces->heads->len; i++)
        if (head_at(interfaces, i)->state == TAP_EMPTY || head_at(interfaces, i)->state == TAP_FILLING)
            watch(watched, head_at(interfaces, i)->tap->fd);

    struct pollfd *fds = (struct pollfd *)watched->data;
    int64_t left_us = MAX(interfaces->next_tick_us - g_get_monotonic_time(), 0);
    poll(fds, watched->len, (int)(left_us / G_TIME_SPAN_MILLISECOND) + 1);
    for (unsigned i = 0; i < watched->len; i++)
        if (fds[i].revents & POLLERR)
            getsockopt(fds[i].fd, SOL_SOCKET, SO_ERROR, &(int){ 0 }, &(socklen_t){ sizeof(int) });
}

/* Returns false once the supply has stopped, and all that came before is taken. */
static bool fill(Interfaces *interfaces, Chunk *chunk, size_t size)
{
    uint64_t packets[MAX_LIVE_INTERFACES] = { 0 }, bytes[MAX_LIVE_INTERFACES] = { 0 };
    Instant end = interfaces->supply.stopped_at;
    bool is_idle;
    Head *head;
    while ((head = oldest_head(interfaces, &is_idle)) && head->frame.time <= end && chunk->length < size) {
        head->frame.interface = head->port;
        head->state = TAP_EMPTY;
        copy_frame(chunk, head->frame);
        packets[head->port]++;
        bytes[head->port] += head->frame.bytes.length;
    }
    for (unsigned i = 0; i < interfaces->port_count; i++) {
        interfaces->ports[i].packets += packets[i];
        interfaces->ports[i].bytes += bytes[i];
    }
    chunk->cut.limit = chunk->length;
    chunk->cut.paused = !head;
    chunk->cut.clock = is_idle && chunk->length == 0 ? g_get_real_time() : 0;
    return chunk->length > 0 || (head ? head->frame.time <= end : !is_idle || end == END_OF_TIME);
}

static void interfaces_cut(Supply *supply, Chunk *chunk, size_t size)
{
    Interfaces *interfaces = (Interfaces *)supply;
    chunk_begin(chunk, (Cut){ .input = &interfaces->input, .input_size = OFFSET_UNKNOWN });
    chunk->layout.format = &copied_format;
    while (fill(interfaces, chunk, size)) {
        if (tick(interfaces) || chunk->length > 0)
            return;
        wait_for_frames(interfaces);
    }
    for (unsigned i = 0; i < interfaces->port_count; i++)
        port_count_drops(&interfaces->ports[i]);
    chunk->cut.input = NULL;
}

static void interfaces_tally(Supply *supply, const Chunk *chunk)
{
    Interfaces *interfaces = (Interfaces *)supply;
    const Decoder *decoder = &chunk->decoder;
    for (size_t i = 0; i < decoder->count && decoder->counters.of[COUNT_BAD_CHECKSUM] > 0; i++) {
        const PacketHeader *header = &decoder->packets[i]->header;
        if (header->ends.ip_proto == IPPROTO_TCP && header->flags & PACKET_BAD_CHECKSUM)
            interfaces->ports[header->interface].bad_checksums++;
    }
}

static void interfaces_count(Supply *supply, Counters *counters)
{
    const Interfaces *interfaces = (Interfaces *)supply;
    for (unsigned i = 0; i < interfaces->port_count; i++)
        counters->of[COUNT_KERNEL_DROPS] += interfaces->ports[i].drops;
}

static void interfaces_free(Supply *supply)
{
    Interfaces *interfaces = (Interfaces *)supply;
    for (unsigned i = 0; i < interfaces->port_count; i++)
        port_clear(&interfaces->ports[i]);
    g_array_unref(interfaces->heads);
    g_array_unref(interfaces->watched);
    g_free(interfaces);
}

Supply *interfaces_open(const InterfaceSettings *settings, unsigned count, GError **error)
{
    Interfaces *interfaces = g_new0(Interfaces, 1);
    interfaces->supply = (Supply){
        .is_ready = interfaces_are_ready,
        .cut = interfaces_cut,
        .tally = interfaces_tally,
        .count = interfaces_count,
        .free = interfaces_free,
        .interface_names = interfaces->names,
    };
    interfaces->heads = g_array_new(false, false, sizeof(Head));
    interfaces->watched = g_array_new(false, false, sizeof(struct pollfd));

    g_autoptr(Supply) supply = &interfaces->supply;
    if (!supply_init(supply, error))
        return NULL;
    for (unsigned i = 0; i < count; i++) {
        interfaces->names[interfaces->port_count++] = settings[i].name;
        if (!port_open(&interfaces->ports[i], &settings[i], error))
            return NULL;
        renew_heads(interfaces, i);
    }
    return g_steal_pointer(&supply);
}

unsigned interfaces_status(Supply *supply, InterfaceStatus status[static MAX_LIVE_INTERFACES])
{
    if (!supply->interface_names)
        return 0;
    const Interfaces *interfaces = (Interfaces *)supply;
    for (unsigned i = 0; i < interfaces->port_count; i++) {
        const Port *port = &interfaces->ports[i];
        status[i] = (InterfaceStatus){ port->settings.name, port->is_up, port->packets,
                                       port->bytes,         port->drops, port->bad_checksums };
    }
    return interfaces->port_count;
}
