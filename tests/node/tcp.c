/* Segments in, raw windows out: tracking and reassembly, as a flow table's observer sees them. */
#include "tests/node/flow_probe.h"

#define HANDSHAKE ">S <SA >A "
#define CLOSE " >FA <FA >A"

/*
 * A script has a word for each segment: its direction, its flags, and then any of
 *
 *     +3 -3   its sequence number lies so far from the sender's next, which then stays as it is
 *     ~3      its acknowledgement lies so far from the receiver's next
 *     !3      its urgent pointer
 *     *       it has a Fast Open cookie
 *     :text   its payload
 *
 * A word such as `>?3` is three bytes that the capture has missed. For the transcript see FlowProbe.
 */
typedef struct {
    const char *name, *script, *transcript;
    const char *system; /* of every host */
    bool midstream, async_oneside;
    uint32_t depth, chunk_size, first_sequence;
    UrgentPolicy urgent_policy;
    MidstreamPolicy midstream_policy;
} Row;

/* clang-format off */
static const Row rows[] = {
    { "windows/wait-for-the-close", HANDSHAKE ">A:ab <A:cd >A:ef <A" CLOSE, "8>abef 9<cd" },
    { "windows/wait-for-the-end", HANDSHAKE ">A:ab <A:cd", "end>ab end<cd" },
    { "windows/fall-due-at-the-chunk-size", HANDSHAKE ">A:ab <A >A:cd <A >A:ef", "8>abcd end>ef", .chunk_size = 4 },
    { "windows/hold-only-acknowledged-bytes", HANDSHAKE ">A:abcdef <A~-2 >A", "6>abcd end>ef", .chunk_size = 4 },
    { "order/reversed", HANDSHAKE ">A+4:ef >A+2:cd >A+0:ab", "end>abcdef" },
    { "order/wraps-around", HANDSHAKE ">A+2:cdef >A+0:ab", "end>abcdef", .first_sequence = UINT32_MAX - 3 },
    { "order/acknowledged-before-seen", HANDSHAKE "<A~2 >A:ab", "end>ab" },
    { "gap/splits-the-window", HANDSHAKE ">A:ab >?2 >A:ef <A" CLOSE, "7>ab 7>ef" },
    { "gap/leading", HANDSHAKE ">?2 >A:cd", "end>cd" },
    { "retransmission/is-stored-once", HANDSHAKE ">A:ab >A-2:abcd", "end>abcd" },
    { "retransmission/old-one-is-a-packet", HANDSHAKE ">A:ab >A:cd <A >A-4:XY", "7>(XY) end>abcd" },
    { "overlap/keeps-first-copy", HANDSHAKE ">A:abc >A-3:XYZ", "end>abc" },
    { "overlap/earlier-start-wins", HANDSHAKE ">A+2:cd >A+1:XYZ >A+0:a", "end>aXYZ" },
    { "overlap/vista-keeps-all", HANDSHAKE ">A+2:cd >A+1:XYZ >A+0:a", "end>aXcd", "vista" },
    { "overlap/windows-ignores-longer", HANDSHAKE ">A+1:bc >A+1:XYZ >A+0:a", "end>abcZ", "windows" },
    { "overlap/linux-prefers-longer", HANDSHAKE ">A+1:bc >A+1:XYZ >A+0:a", "end>aXYZ", "linux" },
    { "overlap/solaris-prefers-later-end", HANDSHAKE ">A+1:bc >A+2:YZ >A+0:a", "end>abYZ", "solaris" },
    { "invalid/out-of-window", HANDSHAKE ">A+70000:xx >A:ab", "4>(xx) end>ab" },
    { "invalid/acknowledgement", HANDSHAKE ">A+0~70000:xx >A:ab", "4>(xx) end>ab" },
    { "invalid/no-flags", HANDSHAKE ">P+0:xx >A:ab", "4>(xx) end>ab" },
    { "keep-alive", HANDSHAKE ">A:ab <A >A-1:x >A:c", "6>(x) end>abc" },
    { "reset/flushes-its-sender", HANDSHAKE ">A:ab <A:cd >R", "6>ab end<cd" },
    { "reset/out-of-place-is-ignored", HANDSHAKE ">A:ab >R+9 >A:cd", "end>abcd" },
    { "reset/in-window-counts-on-linux", HANDSHAKE ">A:ab >R+9", "5>ab", "linux" },
    { "reset/sender-goes-on", HANDSHAKE ">R >A:ab", "end>ab" },
    { "reset/payload-is-a-packet", HANDSHAKE ">RA:ab", "4>(ab)" },
    { "handshake/missing", ">A:ab <A:cd", "1>(ab) 2<(cd)" },
    { "handshake/last-ack-missing", ">S <SA <A:ab", "end<ab" },
    { "handshake/split", ">S <S >SA-1 <A >A:ab", "end>ab" },
    { "handshake/syns-differ", ">S >S+50 >S+90 <SA >A:ab", "end>ab" },
    { "handshake/wrong-answer", ">S <SA~5 >A:ab", "3>(ab)" },
    { "fast-open/accepted", ">S*:ab <SA >A:cd", "end>abcd" },
    { "fast-open/refused", ">S+0*:ab >?1 <SA >A:abcd", "end>abcd" },
    { "fast-open/not-asked-for", ">S+0:ab >?1 <SA >A:abcd", "1>(ab) end>abcd" },
    { "reuse/after-the-close", HANDSHAKE ">A:ab <FA >FA <A " HANDSHAKE ">A:cd", "8>ab end>cd" },
    { "reuse/after-the-clients-fin", HANDSHAKE ">A:ab >FA <A " HANDSHAKE ">A:cd", "7>ab end>cd" },
    { "reuse/not-while-open", HANDSHAKE ">A:ab >S+99 >A:cd", "end>abcd" },
    { "midstream/joins", ">A:ab <A:cd", "end>ab end<cd", .midstream = true },
    { "midstream/joins-at-the-answer", ">?1 <SA >A:ab", "end>ab", .midstream = true },
    { "midstream/passed", ">A:ab <A:cd", "", .midstream_policy = MIDSTREAM_PASS },
    { "one-sided/off", ">S >A:ab", "2>(ab)" },
    { "one-sided/on", ">S >A >A:ab >A:cd", "end>abcd", .async_oneside = true },
    { "urgent/out-of-band", HANDSHAKE ">AU!2:aXb >AU-3!2:aXb >A:c", "end>abc" },
    { "urgent/inline", HANDSHAKE ">AU!2:aXb", "end>aXb", .urgent_policy = URGENT_INLINE },
    { "urgent/gap", HANDSHAKE ">AU!2:aXb", "end>a end>b", .urgent_policy = URGENT_GAP },
    { "urgent/drop", HANDSHAKE ">AU!2:aXb", "4>(aXb)", .urgent_policy = URGENT_DROP },
    { "depth/leaves-packets", HANDSHAKE ">A:ab <A >A:cd >A:ef", "6>abc 7>(ef)", .depth = 3 },
};
/* clang-format on */

static uint8_t read_flags(const char **word)
{
    static const char letters[] = "FSRPAU";
    uint8_t flags = 0;
    for (; g_ascii_isupper(**word); ++*word)
        flags |= 1 << (strchr(letters, **word) - letters);
    return flags;
}

static int32_t read_number(const char **word, char sign)
{
    return **word == sign ? (int32_t)strtol(*word + 1, (char **)word, 10) : 0;
}

static void play(TrafficTcp *tcp, const char *word)
{
    Direction direction = *word++ == '>' ? TO_SERVER : TO_CLIENT;
    if (*word == '?') {
        tcp->next[direction] += read_number(&word, '?');
        return;
    }
    TrafficSegment segment = { .flags = read_flags(&word) };
    bool shifted = *word == '+' || *word == '-';
    segment.shift = read_number(&word, '+');
    segment.shift -= read_number(&word, '-');
    segment.ack_shift = read_number(&word, '~');
    segment.urgent_pointer = read_number(&word, '!');
    if (*word == '*') {
        segment.options = BYTES("\x22\x06"
                                "1234");
        word++;
    }
    segment.payload = bytes_of_text(*word == ':' ? word + 1 : "");
    traffic_segment(tcp, direction, segment);
    if (!shifted)
        tcp->next[direction] += segment.payload.length + (segment.flags & (TCP_SYN | TCP_FIN) ? 1 : 0);
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(Traffic) traffic = traffic_new();
    TrafficTcp *tcp = traffic_tcp(traffic, "10.0.0.1:40000", "192.0.2.1:9999");
    tcp->next[TO_SERVER] = row->first_sequence;
    g_auto(GStrv) words = g_strsplit(row->script, " ", -1);
    for (char **word = words; *word; word++)
        play(tcp, *word);

    g_autoptr(FlowProbe) probe = flow_probe_new();
    probe->settings.midstream = row->midstream;
    probe->settings.async_oneside = row->async_oneside;
    probe->settings.urgent_policy = row->urgent_policy;
    probe->settings.midstream_policy = row->midstream_policy;
    probe->settings.depth = row->depth;
    if (row->chunk_size)
        probe->settings.chunk_size[TO_SERVER] = row->chunk_size;
    if (row->system)
        host_policy_add(&probe->hosts, host_system_named(row->system), "0.0.0.0/0");
    g_assert_cmpstr(flow_probe_run(probe, traffic), ==, row->transcript);
}

static void test_bad_checksum(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:9999");
    traffic->bad_checksums = true;
    play(tcp, ">A+0:xx");
    traffic->bad_checksums = false;
    play(tcp, ">A:ab");
    g_autoptr(FlowProbe) probe = flow_probe_new();
    g_assert_cmpstr(flow_probe_run(probe, traffic), ==, "4>(xx) end>ab");
}

/* Pieces of one text, in any order and with any overlap, must give that text. */
static void test_shuffled(void)
{
    enum { ROUNDS = 100, SIZE = 6000 };
    for (int round = 0; round < ROUNDS; round++) {
        char text[SIZE + 1] = "";
        for (size_t i = 0; i < SIZE; i++)
            text[i] = (char)g_test_rand_int_range('a', 'z');
        g_autoptr(Traffic) traffic = traffic_new();
        TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:40000", "192.0.2.1:9999");
        for (int sent = 0; sent < SIZE;) {
            int start = g_test_rand_int_range(0, 8) ? g_test_rand_int_range(0, SIZE) : sent;
            Bytes piece = bytes_head(bytes_of_text(text + start), g_test_rand_int_range(1, 4 * round + 90));
            traffic_segment(tcp, TO_SERVER, (TrafficSegment){ .shift = start, .payload = piece });
            if (start == sent) {
                sent += (int)piece.length;
                traffic_segment(tcp, TO_CLIENT, (TrafficSegment){ .ack_shift = sent });
            }
        }
        g_autoptr(FlowProbe) probe = flow_probe_new();
        probe->settings.chunk_size[TO_SERVER] = 20 * round;
        flow_probe_run(probe, traffic);
        g_assert_cmpstr(probe->windows->str, ==, text);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/tcp/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    g_test_add_func("/tcp/invalid/checksum", test_bad_checksum);
    g_test_add_func("/tcp/order/shuffled", test_shuffled);
    return g_test_run();
}
