/* AF_PACKET rings of version 3, which the kernel fills block by block. See packet(7) and packet_mmap.rst. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <net/ethernet.h>
#include <net/if_arp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "net/log.h"
#include "node/capture/filter.h"
#include "node/capture/format.h"
#include "node/capture/tap.h"
#include "proto/error.h"

enum {
    MIN_BLOCK_SIZE = 128 * 1024, /* holds the 64 KiB frames that segmentation and receive offload make */
    MAX_BLOCK_SIZE = 16 << 20,
    MIN_BLOCKS = 8,
    MAX_RING_SIZE = INT32_MAX,
    FRAME_OVERHEAD = 96, /* the ring's header and the link's, with padding */
    VLAN_TAG_SIZE = 4,
    MAC_PAIR_SIZE = 2 * ETH_ALEN,
};

typedef struct {
    Tap tap;
    uint32_t link_type;
    bool is_loopback;
    Verification verification;
    CaptureFilter *filter; /* NULL unless the filter is run here */

    uint8_t *memory;
    size_t block_size, block_count;
    size_t block;      /* the one in hand, or else the next */
    uint8_t *upcoming; /* in the block in hand; NULL if there is none */
    uint32_t left;     /* of its frames */
} Ring;

bool rings_suit(const Device *device)
{
    return device->hardware == ARPHRD_ETHER || device->hardware == ARPHRD_LOOPBACK ||
           device->hardware == ARPHRD_NONE;
}

/* Reading */

static struct tpacket_hdr_v1 *block_header(const Ring *ring)
{
    return &((struct tpacket_block_desc *)(ring->memory + ring->block * ring->block_size))->hdr.bh1;
}

/* The count is cleared so that any other means new frames, also while the kernel still has the block. */
static void give_block_back(Ring *ring)
{
    struct tpacket_hdr_v1 *header = block_header(ring);
    header->num_pkts = 0;
    __atomic_store_n(&header->block_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    ring->block = (ring->block + 1) % ring->block_count;
    ring->upcoming = NULL;
}

static TapState reach_frame(Ring *ring)
{
    while (ring->left == 0) {
        if (ring->upcoming)
            give_block_back(ring);
        const struct tpacket_hdr_v1 *header = block_header(ring);
        if (!(__atomic_load_n(&header->block_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            return __atomic_load_n(&header->num_pkts, __ATOMIC_RELAXED) > 0 ? TAP_FILLING : TAP_EMPTY;
        ring->upcoming = ring->memory + ring->block * ring->block_size + header->offset_to_first_pkt;
        ring->left = header->num_pkts;
    }
    return TAP_FRAME;
}

/* The card or the kernel takes the outer tag off. It goes back in place, into room that the ring reserves. */
static Bytes with_vlan_tag(struct tpacket3_hdr *header)
{
    uint8_t *start = (uint8_t *)header + header->tp_mac - VLAN_TAG_SIZE;
    uint16_t type = header->tp_status & TP_STATUS_VLAN_TPID_VALID ? header->hv1.tp_vlan_tpid : ETH_P_8021Q;
    uint16_t tag[] = { g_htons(type), g_htons(header->hv1.tp_vlan_tci) };
    memmove(start, start + VLAN_TAG_SIZE, MAC_PAIR_SIZE);
    memcpy(start + MAC_PAIR_SIZE, tag, sizeof tag);
    return (Bytes){ start, header->tp_snaplen + VLAN_TAG_SIZE };
}

static Frame frame_of(const Ring *ring, struct tpacket3_hdr *header)
{
    bool lost_tag = header->tp_status & TP_STATUS_VLAN_VALID && ring->link_type == LINK_ETHERNET &&
                    header->tp_snaplen >= MAC_PAIR_SIZE;
    bool offloaded = header->tp_status & TP_STATUS_CSUMNOTREADY;
    return (Frame){
        .bytes = lost_tag ? with_vlan_tag(header)
                          : (Bytes){ (uint8_t *)header + header->tp_mac, header->tp_snaplen },
        .link_type = ring->link_type,
        .cut = header->tp_snaplen < header->tp_len,
        .unverified = ring->verification == VERIFY_NONE || (offloaded && ring->verification != VERIFY_ALL),
        .vouched = header->tp_status & TP_STATUS_CSUM_VALID && ring->verification != VERIFY_ALL,
        .time = header->tp_sec * SECOND + header->tp_nsec / 1000,
    };
}

/* Loopback shows each frame twice, as it leaves and as it arrives. */
static bool is_echo(const Ring *ring, const struct tpacket3_hdr *header)
{
    const struct sockaddr_ll *address =
        (const void *)((const uint8_t *)header + TPACKET_ALIGN(sizeof *header));
    return ring->is_loopback && address->sll_pkttype == PACKET_OUTGOING;
}

static TapState ring_next(Tap *tap, Frame *frame)
{
    Ring *ring = (Ring *)tap;
    TapState state;
    while ((state = reach_frame(ring)) == TAP_FRAME) {
        struct tpacket3_hdr *header = (struct tpacket3_hdr *)ring->upcoming;
        ring->upcoming += header->tp_next_offset;
        ring->left--;
        __builtin_prefetch(ring->upcoming);
        if (is_echo(ring, header))
            continue;
        *frame = frame_of(ring, header);
        if (!ring->filter || capture_filter_passes(ring->filter, frame))
            break;
    }
    return state;
}

static uint64_t ring_take_drops(Tap *tap)
{
    struct tpacket_stats_v3 stats = { 0 };
    getsockopt(tap->fd, SOL_PACKET, PACKET_STATISTICS, &stats, &(socklen_t){ sizeof stats });
    return stats.tp_drops;
}

static void ring_close(Tap *tap)
{
    Ring *ring = (Ring *)tap;
    if (ring->memory)
        munmap(ring->memory, ring->block_size * ring->block_count);
    if (tap->fd >= 0)
        close(tap->fd);
    g_clear_pointer(&ring->filter, capture_filter_free);
    g_free(ring);
}

/* Opening */

static bool failed(const char *step, GError **error)
{
    return FAIL(error, "%s: %s%s", step, g_strerror(errno), errno == EPERM ? CAPTURE_RIGHTS_HINT : "");
}

static bool set_number(const Ring *ring, int option, uint32_t number)
{
    return setsockopt(ring->tap.fd, SOL_PACKET, option, &number, sizeof number) == 0;
}

static bool attach(const Ring *ring, Bytes program, GError **error)
{
    struct sock_fprog filter = { program.length / sizeof(struct sock_filter), (void *)program.at };
    return setsockopt(ring->tap.fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0 ||
           failed("the kernel refuses the filter", error);
}

/* Takes so many bytes of every frame. */
static bool attach_length(const Ring *ring, uint32_t length, GError **error)
{
    struct sock_filter only = BPF_STMT(BPF_RET | BPF_K, length);
    return attach(ring, (Bytes){ (const uint8_t *)&only, sizeof only }, error);
}

static void choose_sizes(Ring *ring, const InterfaceSettings *settings, const Device *device)
{
    uint64_t size = settings->ring_packets ? (uint64_t)settings->ring_packets * (device->mtu + FRAME_OVERHEAD)
                                           : settings->buffer_size / settings->rings;
    ring->block_size =
        (size_t)1 << g_bit_storage(CLAMP(settings->block_size, MIN_BLOCK_SIZE, MAX_BLOCK_SIZE) - 1);
    ring->block_count = MAX(MIN(size, MAX_RING_SIZE) / ring->block_size, MIN_BLOCKS);
}

static bool map_memory(Ring *ring, uint32_t timeout_ms, GError **error)
{
    struct tpacket_req3 request = {
        .tp_block_size = ring->block_size,
        .tp_block_nr = ring->block_count,
        .tp_frame_size = ring->block_size,
        .tp_frame_nr = ring->block_count,
        .tp_retire_blk_tov = timeout_ms,
    };
    if (!set_number(ring, PACKET_VERSION, TPACKET_V3) || !set_number(ring, PACKET_RESERVE, VLAN_TAG_SIZE) ||
        setsockopt(ring->tap.fd, SOL_PACKET, PACKET_RX_RING, &request, sizeof request) != 0)
        return failed("cannot make a ring", error);
    void *memory =
        mmap(NULL, ring->block_size * ring->block_count, PROT_READ | PROT_WRITE, MAP_SHARED, ring->tap.fd, 0);
    ring->memory = memory == MAP_FAILED ? NULL : memory;
    return ring->memory || failed("cannot map a ring", error);
}

static bool bind_to(const Ring *ring, const Device *device, bool promiscuous, GError **error)
{
    struct sockaddr_ll address = { AF_PACKET, g_htons(ETH_P_ALL), (int)device->index };
    struct packet_mreq wish = { (int)device->index, PACKET_MR_PROMISC };
    if (bind(ring->tap.fd, (struct sockaddr *)&address, sizeof address) != 0)
        return failed("cannot bind", error);
    return !promiscuous ||
           setsockopt(ring->tap.fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &wish, sizeof wish) == 0 ||
           failed("cannot enter promiscuous mode", error);
}

/* It takes no frame yet: until all rings have joined their group, each would get a copy. */
static bool add_ring(const InterfaceSettings *settings, const Device *device, GPtrArray *taps, GError **error)
{
    Ring *ring = g_new(Ring, 1);
    *ring = (Ring){
        .tap = { -1, ring_next, ring_take_drops, ring_close },
        .link_type = device->hardware == ARPHRD_NONE ? LINK_RAW : LINK_ETHERNET,
        .is_loopback = device->hardware == ARPHRD_LOOPBACK,
        .verification = settings->verification,
    };
    g_ptr_array_add(taps, ring);
    choose_sizes(ring, settings, device);
    ring->tap.fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (ring->tap.fd < 0)
        return failed("cannot make a packet socket", error);
    return attach_length(ring, 0, error) && map_memory(ring, settings->block_timeout_ms, error) &&
           bind_to(ring, device, !settings->spares_promiscuity, error);
}

/*
 * The kernel picks the group's id, since a fixed one could be another program's and split the traffic with
 * it.
 */
static bool fan_out(Ring *const *rings, unsigned count, Spread spread, GError **error)
{
    static const uint32_t modes[] = {
        [SPREAD_BY_FLOW] = PACKET_FANOUT_HASH,
        [SPREAD_BY_CPU] = PACKET_FANOUT_CPU,
        [SPREAD_BY_QUEUE] = PACKET_FANOUT_QM,
    };
    uint32_t group = 0;
    bool joined =
        set_number(rings[0], PACKET_FANOUT, (modes[spread] | PACKET_FANOUT_FLAG_UNIQUEID) << 16) &&
        getsockopt(rings[0]->tap.fd, SOL_PACKET, PACKET_FANOUT, &group, &(socklen_t){ sizeof group }) == 0;
    for (unsigned i = 1; i < count && joined; i++)
        joined = set_number(rings[i], PACKET_FANOUT, modes[spread] << 16 | (uint16_t)group);
    return joined || failed("cannot fan out", error);
}

/* The kernel filters a frame without its outer tag, so an expression about tags is run once that is back. */
static bool start_ring(Ring *ring, const char *expression, GError **error)
{
    if (!expression)
        return attach_length(ring, MAX_RECORD_SIZE, error);
    ring->filter = capture_filter_new(expression, error);
    if (!ring->filter)
        return false;
    Bytes program = capture_filter_program(ring->filter, ring->link_type);
    if (program.length == 0 || strstr(expression, "vlan"))
        return attach_length(ring, MAX_RECORD_SIZE, error);
    bool attached = attach(ring, program, error);
    g_clear_pointer(&ring->filter, capture_filter_free);
    return attached;
}

bool rings_open(const InterfaceSettings *settings, const Device *device, GPtrArray *taps, GError **error)
{
    for (unsigned i = 0; i < settings->rings; i++)
        if (!add_ring(settings, device, taps, error))
            return false;
    Ring *const *rings = (Ring *const *)taps->pdata + taps->len - settings->rings;
    if (settings->rings > 1 && !fan_out(rings, settings->rings, settings->spread, error))
        return false;
    for (unsigned i = 0; i < settings->rings; i++)
        if (!start_ring(rings[i], settings->filter, error))
            return false;
    if (rings[0]->filter && capture_filter_program(rings[0]->filter, rings[0]->link_type).length == 0)
        log_warning("%s: the BPF filter has no meaning on this kind of link, so all packets pass",
                    settings->name);
    return true;
}
