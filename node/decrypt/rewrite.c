#include "node/decrypt/rewrite.h"

#include "node/flow/flows.h"

/* A connection that has clear text. Arrays are by Direction. */
typedef struct {
    uint64_t name; /* first, as the key of its table */
    Endpoints ends;
    uint32_t starts[2]; /* the sequence numbers at which TLS began */
    bool has_text, has_syn, is_answered;
    Stations stations[2];
} Opened;

typedef struct {
    const Rewrite *rewrite;
    GHashTable *opened;
    uint64_t replaced_frame; /* the number of the latest */
} Rewriter;

typedef void Pass(Rewriter *rewriter, const Packet *packet, uint64_t connection);

static bool is_clear_segment(const Packet *packet)
{
    return packet->header.flags & PACKET_DECRYPTED && !packet_is_signal(packet);
}

/* The first pass. Directions are those of a connection's first clear segment. */
static void survey(Rewriter *rewriter, const Packet *packet, uint64_t connection)
{
    const PacketHeader *header = &packet->header;
    if (!is_clear_segment(packet))
        return;
    Opened *opened = g_hash_table_lookup(rewriter->opened, &connection);
    if (!opened) {
        opened = g_new(Opened, 1);
        *opened = (Opened){ connection, header->ends, { header->tcp.sequence, header->tcp.acknowledgement } };
        g_hash_table_add(rewriter->opened, opened);
    }
    opened->has_text |= header->payload_size > 0;
}

static void note_stations(Opened *opened, const Packet *packet, Direction direction)
{
    if (packet->link_type != LINK_ETHERNET || packet->frame_size < sizeof(Stations))
        return;
    Stations *own = &opened->stations[direction], *peer = &opened->stations[direction_opposite(direction)];
    memcpy(own, packet->frame, sizeof *own);
    memcpy(peer->source, own->destination, ETH_ALEN);
    memcpy(peer->destination, own->source, ETH_ALEN);
}

/* What the capture lacks of TCP's handshake, before `first`: the first segment that has an ACK. */
static void make_up_handshake(FrameWriter *writer, const Opened *opened, const PacketHeader *first,
                              Direction direction)
{
    bool is_answer = first->tcp.flags & TCP_SYN;
    Direction client = is_answer ? direction_opposite(direction) : direction,
              server = direction_opposite(client);
    uint32_t client_start = is_answer ? first->tcp.acknowledgement : first->tcp.sequence;
    PacketHeader header = *first;
    header.ends = ends_toward(&opened->ends, client);
    header.tcp = (TcpFields){ client_start - 1, .flags = TCP_SYN };
    frame_writer_make(writer, &opened->stations[client], &header, BYTES(""));
    if (is_answer)
        return;
    header.ends = ends_toward(&opened->ends, server);
    header.tcp = (TcpFields){ first->tcp.acknowledgement - 1, client_start, .flags = TCP_SYN | TCP_ACK };
    frame_writer_make(writer, &opened->stations[server], &header, BYTES(""));
    header.ends = first->ends;
    header.tcp = (TcpFields){ client_start, first->tcp.acknowledgement, .flags = TCP_ACK };
    frame_writer_make(writer, &opened->stations[client], &header, BYTES(""));
}

static bool is_after(uint32_t sequence, uint32_t other)
{
    return (int32_t)(sequence - other) > 0;
}

/* How much of the payload was said before STARTTLS, or by or to a proxy. */
static size_t size_before_tls(const Opened *opened, const PacketHeader *header, Direction direction)
{
    uint32_t first = header->tcp.sequence + (header->tcp.flags & TCP_SYN ? 1 : 0);
    return is_after(opened->starts[direction], first)
               ? MIN(opened->starts[direction] - first, header->payload_size)
               : 0;
}

/* That stays, and so does TCP's handshake. */
static bool precedes_tls(const Opened *opened, const PacketHeader *header, Direction direction)
{
    if (header->tcp.flags & (TCP_SYN | TCP_FIN | TCP_RST))
        return header->tcp.flags & TCP_SYN;
    if (header->payload_size > 0)
        return size_before_tls(opened, header, direction) > 0;
    return !is_after(header->tcp.sequence, opened->starts[direction]) &&
           !is_after(header->tcp.acknowledgement, opened->starts[direction_opposite(direction)]);
}

static void replace(FrameWriter *writer, Opened *opened, const Packet *packet, Direction direction)
{
    PacketHeader header = packet->header;
    note_stations(opened, packet, direction);
    if (!opened->is_answered && header.tcp.flags & TCP_ACK &&
        !(opened->has_syn && header.tcp.flags & TCP_SYN))
        make_up_handshake(writer, opened, &header, direction);
    opened->has_syn |= (header.tcp.flags & TCP_SYN) != 0;
    opened->is_answered |= (header.tcp.flags & TCP_ACK) != 0;
    if (!precedes_tls(opened, &header, direction))
        return;
    uint32_t peer_start = opened->starts[direction_opposite(direction)];
    if (header.tcp.flags & TCP_ACK && is_after(header.tcp.acknowledgement, peer_start))
        header.tcp.acknowledgement = peer_start;
    frame_writer_make(writer, &opened->stations[direction], &header,
                      bytes_head(packet_payload(packet), size_before_tls(opened, &header, direction)));
}

/* The second pass. Of a frame's packets the outermost comes last. */
static void transcribe(Rewriter *rewriter, const Packet *packet, uint64_t connection)
{
    const PacketHeader *header = &packet->header;
    FrameWriter *writer = rewriter->rewrite->writer;
    Opened *opened = connection ? g_hash_table_lookup(rewriter->opened, &connection) : NULL;
    if (!opened || !opened->has_text) {
        if (!(header->flags & (PACKET_DECRYPTED | PACKET_TUNNELLED | PACKET_REASSEMBLED)) &&
            header->number != rewriter->replaced_frame)
            frame_writer_copy(writer, packet);
        return;
    }
    Direction direction = ends_direction(&opened->ends, &header->ends);
    if (is_clear_segment(packet)) {
        frame_writer_make(writer, &opened->stations[direction], header, packet_payload(packet));
    } else if (!(header->flags & PACKET_DECRYPTED)) {
        rewriter->replaced_frame = header->number;
        replace(writer, opened, packet, direction);
    }
}

static void pass_over_ready(Rewriter *rewriter, Decryptor *decryptor, Pass *pass)
{
    for (PacketRun run; decryptor_next(decryptor, &run);)
        for (size_t i = 0; i < run.count; i++)
            pass(rewriter, run.packets[i], decryptor_connections(decryptor)[i]);
}

static Feed *read_through(Rewriter *rewriter, Pass *pass, Counters *counters, GError **error)
{
    const Rewrite *rewrite = rewriter->rewrite;
    Feed *feed = feed_new(rewrite->inputs, rewrite->capture, 1, error);
    if (!feed)
        return NULL;
    DecryptorSetup setup = rewrite->decryption;
    setup.counters = counters;
    setup.names_connections = true;
    Decryptor *decryptor = decryptor_new(&setup);
    for (PacketRun run; !frame_writer_has_failed(rewrite->writer) && feed_next(feed, 0, counters, &run);) {
        decryptor_take(decryptor, &run);
        pass_over_ready(rewriter, decryptor, pass);
    }
    decryptor_finish(decryptor);
    pass_over_ready(rewriter, decryptor, pass);
    decryptor_free(decryptor);
    return feed;
}

Feed *rewrite_run(const Rewrite *rewrite, GError **error)
{
    g_autoptr(GHashTable) opened = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    Rewriter rewriter = { rewrite, opened };
    keys_look_ahead(rewrite->decryption.keys, rewrite->inputs);
    g_autoptr(Feed) surveyed = read_through(&rewriter, survey, &(Counters){ 0 }, error);
    Feed *feed = surveyed ? read_through(&rewriter, transcribe, rewrite->decryption.counters, error) : NULL;

    /* What only the first pass could not read is left encrypted. */
    const GPtrArray *missed = feed && feed_faults(feed)->len == 0 ? feed_faults(surveyed) : NULL;
    for (guint i = 0; missed && i < missed->len; i++)
        feed_add_fault(feed, missed->pdata[i]);
    return feed;
}
