#include "node/decrypt/frames.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <unistd.h>

#include "net/inputs.h"
#include "node/decode/checksum.h"
#include "node/decode/decode.h"
#include "proto/error.h"

enum { SNAP_LENGTH = 256 << 10, IPV4_SIZE = 20, IPV4_CHECKSUM_AT = 10, TCP_SIZE = 20, TCP_CHECKSUM_AT = 16 };

struct FrameWriter {
    char *name;
    pcap_t *pcap;
    pcap_dumper_t *dumper;
    int cause; /* of the first failure */
    GByteArray *frame;
};

FrameWriter *frame_writer_new(int fd, const char *name, GError **error)
{
    pcap_t *pcap = pcap_open_dead(DLT_EN10MB, SNAP_LENGTH);
    FILE *file = fdopen(fd, "w");
    pcap_dumper_t *dumper =
        pcap && file ? pcap_dump_fopen(pcap, file) : NULL; /* which closes it if it fails */
    if (!dumper) {
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "cannot write %s: %s", name, g_strerror(errno));
        g_clear_pointer(&pcap, pcap_close);
        return NULL;
    }
    FrameWriter *writer = g_new(FrameWriter, 1);
    *writer = (FrameWriter){ g_strdup(name), pcap, dumper, .frame = g_byte_array_new() };
    return writer;
}

bool frame_writer_close(FrameWriter *writer, GError **error)
{
    if (writer->cause == 0 && (pcap_dump_flush(writer->dumper) != 0 ||
                               !writes_have_arrived(fileno(pcap_dump_file(writer->dumper)))))
        writer->cause = errno;
    bool written =
        writer->cause == 0 || FAIL(error, "cannot write %s: %s", writer->name, g_strerror(writer->cause));
    pcap_dump_close(writer->dumper);
    pcap_close(writer->pcap);
    g_byte_array_unref(writer->frame);
    g_free(writer->name);
    g_free(writer);
    return written;
}

bool frame_writer_has_failed(const FrameWriter *writer)
{
    return writer->cause != 0;
}

static void write_frame(FrameWriter *writer, Instant time, Bytes frame)
{
    struct pcap_pkthdr header = { { time / SECOND, time % SECOND },
                                  MIN(frame.length, SNAP_LENGTH),
                                  frame.length };
    pcap_dump((u_char *)writer->dumper, &header, frame.at);
    if (writer->cause == 0 && ferror(pcap_dump_file(writer->dumper)))
        writer->cause = errno;
}

static void put(GByteArray *frame, const void *bytes, size_t length)
{
    g_byte_array_append(frame, bytes, (unsigned)length);
}

static void put_number(GByteArray *frame, uint32_t value, size_t width)
{
    uint32_t big = GUINT32_TO_BE(value);
    put(frame, (const uint8_t *)&big + sizeof big - width, width);
}

static void begin_frame(GByteArray *frame, const Stations *stations, const PacketHeader *header)
{
    g_byte_array_set_size(frame, 0);
    put(frame, stations, sizeof *stations);
    for (unsigned i = 0; i < header->vlan_count; i++) {
        put_number(frame, ETHERTYPE_VLAN, 2);
        put_number(frame, header->vlans[i], 2);
    }
    put_number(frame, header->ends.ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP, 2);
}

void frame_writer_copy(FrameWriter *writer, const Packet *packet)
{
    Bytes frame = { packet->frame, packet->frame_size };
    if (packet->link_type == LINK_ETHERNET) {
        write_frame(writer, packet->header.time, frame);
    } else if (packet->header.flags & (PACKET_IPV4 | PACKET_IPV6)) {
        begin_frame(writer->frame, &(Stations){ 0 }, &packet->header);
        put(writer->frame, packet->network, (size_t)(frame.at + frame.length - packet->network));
        write_frame(writer, packet->header.time, (Bytes){ writer->frame->data, writer->frame->len });
    }
}

/* Of the frame's bytes from `start` on, and of whatever `sum` has. */
static void set_checksum(GByteArray *frame, size_t start, size_t field, uint64_t sum)
{
    uint16_t checksum =
        ~checksum_fold(sum + checksum_add((Bytes){ frame->data + start, frame->len - start }));
    memcpy(frame->data + start + field, &checksum, sizeof checksum);
}

/* Returns the addresses, where they stand in the frame. */
static Bytes put_ip_header(GByteArray *frame, const PacketHeader *header, size_t payload_size)
{
    enum { DONT_FRAGMENT = 0x4000 };
    size_t start = frame->len, width = header->ends.ipv6 ? 16 : 4;
    if (header->ends.ipv6) {
        put_number(frame, 6U << 28, 4);
        put_number(frame, payload_size, 2);
        put_number(frame, IPPROTO_TCP << 8 | header->ttl, 2);
    } else {
        put_number(frame, 0x45 << 8 | header->tos, 2);
        put_number(frame, IPV4_SIZE + payload_size, 2);
        put_number(frame, (uint32_t)header->ip_id << 16 | DONT_FRAGMENT, 4);
        put_number(frame, (uint32_t)header->ttl << 24 | IPPROTO_TCP << 16, 4);
    }
    put(frame, header->ends.source.bytes, width);
    put(frame, header->ends.destination.bytes, width);
    if (!header->ends.ipv6)
        set_checksum(frame, start, IPV4_CHECKSUM_AT, 0);
    return (Bytes){ frame->data + frame->len - 2 * width, 2 * width };
}

void frame_writer_make(FrameWriter *writer, const Stations *stations, const PacketHeader *header,
                       Bytes payload)
{
    GByteArray *frame = writer->frame;
    size_t size = TCP_SIZE + payload.length;
    begin_frame(frame, stations, header);
    uint64_t pseudo_header =
        checksum_add(put_ip_header(frame, header, size)) + g_htons(IPPROTO_TCP) + g_htons(size);

    size_t start = frame->len;
    put_number(frame, (uint32_t)header->ends.source_port << 16 | header->ends.destination_port, 4);
    put_number(frame, header->tcp.sequence, 4);
    put_number(frame, header->tcp.acknowledgement, 4);
    put_number(frame, TCP_SIZE / 4 << 12 | (header->tcp.flags & ~TCP_URG), 2);
    put_number(frame, UINT16_MAX, 2);
    put_number(frame, 0, 4);
    put(frame, payload.at, payload.length);
    set_checksum(frame, start, TCP_CHECKSUM_AT, pseudo_header);
    write_frame(writer, header->time, (Bytes){ frame->data, frame->len });
}
