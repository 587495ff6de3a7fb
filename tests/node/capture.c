/* Files, pipes and folders in, the same packets out, on any number of shards and with any size of chunk. */
#include <archive.h>
#include <archive_entry.h>
#include <glib-unix.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "node/capture/feed.h"
#include "tests/support/seeds.h"
#include "tests/support/traffic.h"

enum { MAX_SHARDS = 8 };

typedef struct {
    unsigned shards;
    size_t chunk_size;
} Shape;

static const Shape shapes[] = { { 1, 0 }, { 1, 61 }, { 3, 0 }, { 3, 500 }, { MAX_SHARDS, 37 } };

/* What came out of a feed. */
typedef struct {
    char *packets; /* a line for each, in order */
    char *remarks; /* faults and notices, or the error */
    Counters counters;
} Outcome;

static void outcome_clear(Outcome *outcome)
{
    g_free(outcome->packets);
    g_free(outcome->remarks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Outcome, outcome_clear)

static char *describe(const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    g_autofree char *digest =
        g_compute_checksum_for_data(G_CHECKSUM_MD5, packet->payload, header->payload_size);
    return g_strdup_printf("%016" PRIx64 " %" PRId64 " %" PRId64 " %" PRIu64 " %x %s\n",
                           header->position.serial, header->position.clock, header->time, header->number,
                           header->flags, digest);
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *join(GPtrArray *lines)
{
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("", (char **)lines->pdata);
}

/* What the frames give with no file in between. */
static char *packets_of(Traffic *traffic)
{
    size_t count;
    Packet *const *packets = traffic_packets(traffic, &count);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(lines, describe(packets[i]));
    return join(lines);
}

typedef struct {
    Feed *feed;
    unsigned shard;
    Counters counters;
    GPtrArray *lines;
} Lane;

static void *drain(void *context)
{
    Lane *lane = context;
    Position reached = { 0 };
    for (PacketRun run; feed_next(lane->feed, lane->shard, &lane->counters, &run); reached = run.reached) {
        for (size_t i = 0; i < run.count; i++) {
            g_assert_false(position_before(run.packets[i]->header.position, reached));
            reached = run.packets[i]->header.position;
            g_ptr_array_add(lane->lines, describe(run.packets[i]));
        }
        g_assert_false(position_before(run.reached, reached));
    }
    return NULL;
}

static Outcome read_inputs(GArray *inputs, CaptureSettings settings, Shape shape)
{
    settings.decode = decode_defaults;
    settings.chunk_size = shape.chunk_size;
    g_autoptr(GError) error = NULL;
    g_autoptr(Feed) feed = feed_new(inputs, &settings, shape.shards, &error);
    if (!feed)
        return (Outcome){ .remarks = g_strdup(error->message) };

    Lane lanes[MAX_SHARDS];
    GThread *threads[MAX_SHARDS];
    for (unsigned i = 0; i < shape.shards; i++) {
        lanes[i] = (Lane){ feed, i, .lines = g_ptr_array_new_with_free_func(g_free) };
        threads[i] = g_thread_new("shard", drain, &lanes[i]);
    }
    Outcome outcome = { 0 };
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < shape.shards; i++) {
        g_thread_join(threads[i]);
        g_ptr_array_extend_and_steal(lines, lanes[i].lines);
        counters_add(&outcome.counters, &lanes[i].counters);
    }
    outcome.packets = join(lines);

    g_autoptr(GPtrArray) remarks = g_ptr_array_new();
    g_ptr_array_extend(remarks, (GPtrArray *)feed_faults(feed), NULL, NULL);
    g_ptr_array_extend(remarks, (GPtrArray *)feed_notices(feed), NULL, NULL);
    outcome.remarks = join(remarks);
    return outcome;
}

static GArray *inputs_of(int fd)
{
    GArray *inputs = inputs_new();
    Input input = { g_strdup("input"), fd };
    g_array_append_val(inputs, input);
    return inputs;
}

static void write_all(int fd, GBytes *content)
{
    size_t size;
    const void *bytes = g_bytes_get_data(content, &size);
    g_assert_cmpint(size ? write(fd, bytes, size) : 0, ==, size);
}

static Outcome read_file(GBytes *content, CaptureSettings settings, Shape shape)
{
    seed_keep("capture", bytes_of_block(content));
    int fd = memfd_create("capture", 0);
    write_all(fd, content);
    g_autoptr(GArray) inputs = inputs_of(fd);
    return read_inputs(inputs, settings, shape);
}

/* The content must fit a pipe's buffer. */
static Outcome read_pipe(GBytes *content, Shape shape)
{
    int ends[2];
    g_assert_true(g_unix_open_pipe(ends, 0, NULL));
    write_all(ends[1], content);
    close(ends[1]);
    g_autoptr(GArray) inputs = inputs_of(ends[0]);
    return read_inputs(inputs, (CaptureSettings){ 0 }, shape);
}

/* From a file and a pipe, in every shape. `remarks` is a pattern with `*`. */
static void assert_reads_as(GBytes *content, const char *packets, const char *remarks)
{
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(shapes); i++) {
        Shape shape = shapes[i / 2];
        g_auto(Outcome) outcome =
            i % 2 ? read_pipe(content, shape) : read_file(content, (CaptureSettings){ 0 }, shape);
        g_assert_cmpstr(outcome.packets, ==, packets);
        if (!g_pattern_match_simple(remarks, outcome.remarks))
            g_assert_cmpstr(outcome.remarks, ==, remarks);
    }
}

/* Many hosts, fragments, a step back in time, and payloads that are captures themselves. */
static Traffic *sample(void)
{
    g_autoptr(Traffic) carried = traffic_new();
    for (unsigned i = 0; i < 8; i++)
        traffic_udp(carried, "10.9.9.9:9", "10.8.8.8:8", BYTES("decoy"));
    g_autoptr(GBytes) decoy = traffic_pcap(carried);
    Bytes payload;
    payload.at = g_bytes_get_data(decoy, &payload.length);

    Traffic *traffic = traffic_new();
    for (unsigned i = 0; i < 40; i++) {
        g_autofree char *client = g_strdup_printf("10.0.0.%u:1000", i);
        traffic->now -= i == 20 ? SECOND : 0;
        traffic_udp(traffic, client, "10.1.0.1:53", bytes_head(payload, i % 2 ? payload.length : i));
        if (i % 5 == 1)
            traffic_fragment(traffic, 200);
    }
    return traffic;
}

/* Writes other formats than traffic_pcap() does. */
typedef struct {
    GByteArray *out;
    bool big_endian;
} Writer;

static void put(Writer *writer, uint64_t value, unsigned width)
{
    for (unsigned i = 0; i < width; i++)
        g_byte_array_append(writer->out, &(uint8_t){ value >> 8 * (writer->big_endian ? width - 1 - i : i) },
                            1);
}

static void put_words(Writer *writer, const uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(writer, words[i], 4);
}

static TrafficFrame *frame_at(const Traffic *traffic, unsigned index)
{
    return &g_array_index(traffic->frames, TrafficFrame, index);
}

static GBytes *as_nanosecond_pcap(const Traffic *traffic)
{
    Writer writer = { g_byte_array_new() };
    put_words(&writer, (uint32_t[]){ 0xa1b23c4d, 0x00040002, 0, 0, 65535, LINK_ETHERNET }, 6);
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        const TrafficFrame *frame = frame_at(traffic, i);
        uint32_t size = frame->bytes->len;
        put_words(&writer,
                  (uint32_t[]){ frame->time / SECOND, frame->time % SECOND * 1000 + 999, size, size }, 4);
        g_byte_array_append(writer.out, frame->bytes->data, size);
    }
    return g_byte_array_free_to_bytes(writer.out);
}

static void put_section(Writer *writer)
{
    put_words(writer, (uint32_t[]){ 0x0a0d0d0a, 28, 0x1a2b3c4d }, 3);
    put(writer, 1, 2);
    put(writer, 0, 2);
    put_words(writer, (uint32_t[]){ ~0u, ~0u, 28 }, 3);
}

static void put_interface(Writer *writer, uint16_t link_type, uint8_t digits)
{
    put_words(writer, (uint32_t[]){ 1, 28 }, 2);
    put(writer, link_type, 2);
    put(writer, 0, 6);
    put(writer, 9, 2);
    put(writer, 1, 2);
    g_byte_array_append(writer->out, (uint8_t[4]){ digits }, 4);
    put(writer, 28, 4);
}

static void put_packet(Writer *writer, uint32_t interface, uint64_t ticks, Bytes frame)
{
    uint32_t padding = -frame.length % 4, size = 32 + frame.length + padding;
    put_words(writer, (uint32_t[]){ 6, size, interface, ticks >> 32, ticks, frame.length, frame.length }, 7);
    g_byte_array_append(writer->out, frame.at, frame.length);
    put(writer, 0, padding);
    put(writer, size, 4);
}

static void put_unknown_block(Writer *writer, uint32_t size)
{
    put_words(writer, (uint32_t[]){ 0xbad, size }, 2);
    for (uint32_t done = 12; done < size; done += 4)
        put(writer, 6, 4);
    put(writer, size, 4);
}

/* Sections of alternating byte order. Each gains a second interface, raw and in nanoseconds, half way. */
static GBytes *as_pcapng(const Traffic *traffic)
{
    Writer writer = { g_byte_array_new() };
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        if (i % 20 == 0) {
            writer.big_endian = !writer.big_endian;
            put_section(&writer);
            put_interface(&writer, LINK_ETHERNET, 6);
            put_unknown_block(&writer, 5000);
        }
        if (i % 20 == 10)
            put_interface(&writer, LINK_RAW, 9);
        const TrafficFrame *frame = frame_at(traffic, i);
        Bytes bytes = { frame->bytes->data, frame->bytes->len };
        if (i % 20 > 10 && i % 2)
            put_packet(&writer, 1, frame->time * 1000, bytes_after(bytes, 14));
        else
            put_packet(&writer, 0, frame->time, bytes);
    }
    return g_byte_array_free_to_bytes(writer.out);
}

static GBytes *compressed(GBytes *content, int filter)
{
    static uint8_t buffer[65536];
    size_t size;
    struct archive *archive = archive_write_new();
    archive_write_add_filter(archive, filter);
    archive_write_set_format_raw(archive);
    archive_write_set_bytes_in_last_block(archive, 1);
    archive_write_open_memory(archive, buffer, sizeof buffer, &size);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_header(archive, entry);
    archive_write_data(archive, g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    archive_entry_free(entry);
    g_assert_cmpint(archive_write_free(archive), ==, ARCHIVE_OK);
    return g_bytes_new(buffer, size);
}

static void every_format_gives_the_same_packets(void)
{
    static GBytes *(*const formats[])(const Traffic *) = { traffic_pcap, as_nanosecond_pcap, as_pcapng };
    g_autoptr(Traffic) traffic = sample();
    g_autofree char *packets = packets_of(traffic);
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(GBytes) content = formats[i](traffic);
        assert_reads_as(content, packets, "");
    }
}

static const int filters[] = { ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_XZ,
                               ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_LZ4 };

static void compression_is_seen_through(void)
{
    g_autoptr(Traffic) traffic = sample();
    g_autofree char *packets = packets_of(traffic);
    g_autoptr(GBytes) plain = as_pcapng(traffic);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        g_autoptr(GBytes) content = compressed(plain, filters[i]);
        assert_reads_as(content, packets, "");
    }
}

static void a_cut_keeps_every_whole_packet(void)
{
    g_autoptr(Traffic) traffic = sample();
    g_autoptr(GBytes) whole = traffic_pcap(traffic);
    traffic_take_frame(traffic);
    g_autoptr(GBytes) shorter = traffic_pcap(traffic);
    g_autofree char *packets = packets_of(traffic);
    size_t offset = g_bytes_get_size(shorter);
    g_autofree char *fault = g_strdup_printf("input is cut short at offset %zu;*", offset);

    for (size_t size = offset + 1; size < g_bytes_get_size(whole); size += 50) {
        g_autoptr(GBytes) content = g_bytes_new_from_bytes(whole, 0, size);
        assert_reads_as(content, packets, fault);
    }
}

/* As `cat a.gz b.gz` makes, or a parallel compressor. */
static void compressed_streams_follow_each_other(void)
{
    g_autoptr(Traffic) traffic = sample();
    g_autofree char *packets = packets_of(traffic);
    g_autoptr(GBytes) plain = traffic_pcap(traffic);
    size_t size = g_bytes_get_size(plain);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        GByteArray *joined = g_byte_array_new();
        for (size_t offset = 0; offset < size; offset += size / 3) {
            g_autoptr(GBytes) part = g_bytes_new_from_bytes(plain, offset, MIN(size / 3, size - offset));
            g_autoptr(GBytes) stream = compressed(part, filters[i]);
            g_byte_array_append(joined, g_bytes_get_data(stream, NULL), g_bytes_get_size(stream));
        }
        g_autoptr(GBytes) content = g_byte_array_free_to_bytes(joined);
        assert_reads_as(content, packets, "");
    }
}

/* Each format ends with a few bytes that only check what came before. */
static void a_compressed_cut_keeps_every_whole_packet(void)
{
    g_autoptr(Traffic) traffic = sample();
    g_autofree char *packets = packets_of(traffic);
    g_autoptr(GBytes) plain = traffic_pcap(traffic);
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        g_autoptr(GBytes) whole = compressed(plain, filters[i]);
        g_autoptr(GByteArray) bytes = g_bytes_unref_to_array(g_bytes_ref(whole));
        g_byte_array_append(bytes, g_bytes_get_data(whole, NULL), 5);
        g_autoptr(GBytes) in_next_stream = g_bytes_new(bytes->data, bytes->len);
        assert_reads_as(in_next_stream, packets, "input is damaged at offset * data is cut short);*");
        if (filters[i] == ARCHIVE_FILTER_ZSTD) /* which libarchive writes with no check */
            continue;
        g_autoptr(GBytes) in_check = g_bytes_new_from_bytes(whole, 0, g_bytes_get_size(whole) - 2);
        assert_reads_as(in_check, packets, "input is damaged at offset * data is cut short);*");
    }
}

static void damage_ends_the_file(void)
{
    g_autoptr(Traffic) traffic = sample();
    GByteArray *bytes = g_bytes_unref_to_array(traffic_pcap(traffic));
    g_array_set_size(traffic->frames, 10);
    g_autoptr(GBytes) sound = traffic_pcap(traffic);
    bytes->data[g_bytes_get_size(sound) + 8] = 0x7f;
    g_autoptr(GBytes) content = g_byte_array_free_to_bytes(bytes);

    g_autofree char *packets = packets_of(traffic);
    g_autofree char *fault =
        g_strdup_printf("input is damaged at offset %zu *inspected", g_bytes_get_size(sound));
    assert_reads_as(content, packets, fault);
}

static void blocks_that_break_the_format_end_the_file(void)
{
    static const struct {
        uint32_t words[7];
        const char *fault;
    } rows[] = {
        { { 0x0a0d0d0a, 28, 0x1a2b3c4d, 2, ~0u, ~0u, 28 }, "*not of pcapng version 1*" },
        { { 0x0a0d0d0a, 16, 0x1a2b3c4d, 1 }, "*section header is malformed*" },
        { { 3, 28, 13, 0, 0, 0, 28 }, "*packet is longer than its block*" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Writer writer = { g_byte_array_new() };
        put_section(&writer);
        put_interface(&writer, LINK_ETHERNET, 6);
        put_words(&writer, rows[i].words, G_N_ELEMENTS(rows[i].words));
        g_autoptr(GBytes) content = g_byte_array_free_to_bytes(writer.out);
        assert_reads_as(content, "", rows[i].fault);
    }
}

static void mangled_files_read_alike_in_every_shape(void)
{
    g_autoptr(Traffic) traffic = sample();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned round = 0; round < 30; round++) {
        GByteArray *bytes = g_bytes_unref_to_array(round % 2 ? as_pcapng(traffic) : traffic_pcap(traffic));
        for (unsigned i = 0; i < 30; i++)
            bytes->data[g_rand_int_range(random, 24, (int)bytes->len)] = g_rand_int(random);
        g_autoptr(GBytes) content = g_byte_array_free_to_bytes(bytes);
        g_auto(Outcome) plain = read_file(content, (CaptureSettings){ 0 }, shapes[0]);
        assert_reads_as(content, plain.packets, plain.remarks);
    }
}

static void what_is_no_capture_is_refused(void)
{
    const struct {
        Bytes content;
        const char *error;
    } rows[] = {
        { BYTES(""), "input is empty" },
        { BYTES("alert tcp any any -> any any (sid:1;)"), "input is not a capture*" },
        { BYTES("\xd4\xc3\xb2\xa1\2\0"), "input ends inside its file header" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GBytes) content = g_bytes_new(rows[i].content.at, rows[i].content.length);
        assert_reads_as(content, NULL, rows[i].error);
    }
}

static void a_header_alone_is_fine(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    g_autoptr(GBytes) content = traffic_pcap(traffic);
    assert_reads_as(content, "", "");
}

static void other_link_types_are_named(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->link_type = 105;
    traffic_frame(traffic, BYTES("beacon"));
    g_autoptr(GBytes) content = traffic_pcap(traffic);
    assert_reads_as(content, "", "link type IEEE802_11 (105) is not decoded*: 1");
}

static void a_filter_leaves_packets_out(void)
{
    g_autoptr(Traffic) traffic = sample();
    g_autoptr(GBytes) content = as_pcapng(traffic);
    g_auto(Outcome) two =
        read_file(content, (CaptureSettings){ .filter = "host 10.0.0.2 or 10.0.0.9" }, shapes[3]);
    g_assert_cmpuint(two.counters.of[COUNT_PACKETS], ==, 2);
    g_assert_cmpuint(two.counters.of[COUNT_FILTERED], ==, traffic->frames->len - 2);
    g_auto(Outcome) refused = read_file(content, (CaptureSettings){ .filter = "port and" }, shapes[0]);
    g_assert_true(g_str_has_prefix(refused.remarks, "the BPF filter 'port and' is invalid"));
}

static void a_filter_is_read_for_each_link_type(void)
{
    static const struct {
        const char *filter;
        unsigned passed;
    } rows[] = {
        { "ip", 2 },
        { "arp", 0 },
        { "vlan", 1 },
        { "inbound", 2 },
    };
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES("twice"));
    Bytes frame = traffic_take_frame(traffic);
    Writer writer = { g_byte_array_new() };
    put_section(&writer);
    put_interface(&writer, LINK_ETHERNET, 6);
    put_interface(&writer, LINK_RAW, 6);
    put_packet(&writer, 0, 1, frame);
    put_packet(&writer, 1, 2, bytes_after(frame, 14));
    g_autoptr(GBytes) content = g_byte_array_free_to_bytes(writer.out);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(Outcome) outcome =
            read_file(content, (CaptureSettings){ .filter = rows[i].filter }, shapes[0]);
        g_assert_cmpuint(outcome.counters.of[COUNT_PACKETS], ==, rows[i].passed);
    }
}

static void offloaded_checksums_are_ignored_after_a_sample(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->bad_checksums = true;
    TrafficTcp *tcp = traffic_tcp(traffic, "10.0.0.1:1", "10.0.0.2:2");
    for (unsigned i = 0; i < 1500; i++)
        traffic_ack(tcp, TO_SERVER);
    g_autoptr(GBytes) content = traffic_pcap(traffic);

    static const unsigned bad[] = { [CHECKSUMS_AUTO] = 999, [CHECKSUMS_YES] = 1500, [CHECKSUMS_NO] = 0 };
    for (ChecksumChecks checks = 0; checks < G_N_ELEMENTS(bad); checks++) {
        g_auto(Outcome) outcome =
            read_file(content, (CaptureSettings){ .checksum_checks = checks }, shapes[3]);
        g_assert_cmpuint(outcome.counters.of[COUNT_BAD_CHECKSUM], ==, bad[checks]);
    }
}

/* A datagram's fragments straddle the two files. */
static void a_folder_is_read_by_first_time(void)
{
    g_autoptr(Traffic) early = sample(), late = sample();
    g_autofree char *packets = packets_of(early);
    g_array_set_size(early->frames, 2);
    g_array_remove_range(late->frames, 0, 2);

    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_auto(GStrv) paths = g_new0(char *, 4);
    for (unsigned i = 0; i < 3; i++)
        paths[i] = g_strdup_printf("%s/%u", folder, i);
    traffic_save(late, paths[0]);
    g_file_set_contents(paths[1], "notes", -1, NULL);
    traffic_save(early, paths[2]);

    g_autoptr(GArray) inputs = inputs_new();
    g_assert_true(inputs_open(inputs, folder, NULL));
    for (unsigned i = 0; i < 3; i++)
        g_remove(paths[i]);
    g_remove(folder);
    g_auto(Outcome) outcome = read_inputs(inputs, (CaptureSettings){ 0 }, shapes[3]);
    g_assert_cmpstr(outcome.packets, ==, packets);
    g_assert_true(g_pattern_match_simple("*/1 is not a capture*skipped", outcome.remarks));
}

static void a_pipe_gives_what_it_has_and_can_be_cancelled(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.0.0.1:1", "10.0.0.2:2", BYTES("now"));
    g_autoptr(GBytes) content = traffic_pcap(traffic);
    int ends[2];
    g_assert_true(g_unix_open_pipe(ends, 0, NULL));
    write_all(ends[1], content);
    g_autoptr(GArray) inputs = inputs_of(ends[0]);
    CaptureSettings settings = { .decode = decode_defaults };
    g_autoptr(Feed) feed = feed_new(inputs, &settings, 1, NULL);

    Lane lane = { feed };
    PacketRun run;
    g_assert_true(feed_next(feed, 0, &lane.counters, &run));
    g_assert_true(run.count == 1 && run.paused);
    GThread *waiting = g_thread_new("shard", drain, &lane);
    g_usleep(10000);
    feed_cancel(feed);
    g_thread_join(waiting);
    close(ends[1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/capture/every-format-gives-the-same-packets", every_format_gives_the_same_packets);
    g_test_add_func("/capture/compression-is-seen-through", compression_is_seen_through);
    g_test_add_func("/capture/a-cut-keeps-every-whole-packet", a_cut_keeps_every_whole_packet);
    g_test_add_func("/capture/compressed-streams-follow-each-other", compressed_streams_follow_each_other);
    g_test_add_func("/capture/a-compressed-cut-keeps-every-whole-packet",
                    a_compressed_cut_keeps_every_whole_packet);
    g_test_add_func("/capture/damage-ends-the-file", damage_ends_the_file);
    g_test_add_func("/capture/blocks-that-break-the-format", blocks_that_break_the_format_end_the_file);
    g_test_add_func("/capture/mangled-files-read-alike", mangled_files_read_alike_in_every_shape);
    g_test_add_func("/capture/what-is-no-capture-is-refused", what_is_no_capture_is_refused);
    g_test_add_func("/capture/a-header-alone-is-fine", a_header_alone_is_fine);
    g_test_add_func("/capture/other-link-types-are-named", other_link_types_are_named);
    g_test_add_func("/capture/a-filter-leaves-packets-out", a_filter_leaves_packets_out);
    g_test_add_func("/capture/a-filter-is-read-for-each-link-type", a_filter_is_read_for_each_link_type);
    g_test_add_func("/capture/offloaded-checksums-are-ignored",
                    offloaded_checksums_are_ignored_after_a_sample);
    g_test_add_func("/capture/a-folder-is-read-by-first-time", a_folder_is_read_by_first_time);
    g_test_add_func("/capture/a-pipe-can-be-cancelled", a_pipe_gives_what_it_has_and_can_be_cancelled);
    return g_test_run();
}
