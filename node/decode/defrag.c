#include "node/decode/defrag.h"

#include <glib.h>

#include "node/base/memory.h"
#include "node/decode/checksum.h"
#include "node/decode/layers.h"

enum { BUCKET_BITS = 16, MAX_DATAGRAM_SIZE = UINT16_MAX };
enum { BLOCK_SIZE = 8, MAX_BLOCKS = 8192 }; /* offsets count in blocks */

/*
 * Of one datagram's pieces: the largest in the smallest fragments, four times over. Repeats keep a datagram
 * young, so without a limit one could push out all others.
 */
enum { MAX_HELD_SIZE = 1 << 20 };

/* Compared as bytes, so it has no padding. */
typedef struct {
    Address source, destination;
    uint32_t id;
    uint16_t vlans[MAX_VLANS];
    uint8_t ip_proto;
    bool ipv6;
} Key;

typedef struct {
    uint16_t start, end;
} Extent;

typedef struct Piece {
    struct Piece *next; /* to arrive */
    Extent extent;
    uint16_t headers_size; /* 0 unless the datagram takes its headers from this piece */
    uint8_t bytes[];       /* the headers, then the data */
} Piece;

typedef struct Datagram {
    GList by_age;
    struct Datagram *next; /* in its bucket */
    Key key;
    Instant deadline;
    Piece *first, *last, *head;
    uint32_t piece_count, held_size;
    uint32_t size; /* of its data; UINT32_MAX until a piece says that no more follow */
    bool overlaps;
    uint64_t filled[MAX_BLOCKS / 64];
} Datagram;

struct Defrag {
    const DecodeSettings *settings;
    Pool *pool;
    uint64_t seed;
    GQueue by_age; /* the nearest deadline first */
    Datagram *buckets[1 << BUCKET_BITS];
    Extent owners[MAX_DATAGRAM_SIZE]; /* scratch: for each byte, the piece whose copy stands */
};

Defrag *defrag_new(const DecodeSettings *settings)
{
    Defrag *defrag = g_new0(Defrag, 1);
    defrag->settings = settings;
    defrag->pool = pool_new(settings->defrag_memcap);
    defrag->seed = (uint64_t)g_random_int() << 32 | g_random_int();
    return defrag;
}

void defrag_free(Defrag *defrag)
{
    defrag_finish(defrag, &(Counters){ 0 });
    pool_free(defrag->pool);
    g_free(defrag);
}

static Key key_of(const Fragment *fragment)
{
    const PacketHeader *header = &fragment->packet->header;
    Key key = { header->ends.source, header->ends.destination, fragment->id,
                .ip_proto = header->ends.ip_proto, .ipv6 = header->ends.ipv6 };
    memcpy(key.vlans, header->vlans, sizeof key.vlans);
    return key;
}

/* The link that points to the key's datagram, or the one at the end of its bucket. */
static Datagram **find_link(Defrag *defrag, const Key *key)
{
    uint32_t words[sizeof *key / sizeof(uint32_t)];
    memcpy(words, key, sizeof words);
    uint64_t hash = defrag->seed;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = (hash ^ hash >> 29 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);

    Datagram **link = &defrag->buckets[hash >> (64 - BUCKET_BITS)];
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0)
        link = &(*link)->next;
    return link;
}

static size_t piece_size(Extent extent, size_t headers_size)
{
    return sizeof(Piece) + headers_size + extent.end - extent.start;
}

/* Returns how many pieces it had. */
static uint32_t drop(Defrag *defrag, Datagram *datagram)
{
    uint32_t piece_count = datagram->piece_count;
    for (Piece *piece = datagram->first, *next; piece; piece = next) {
        next = piece->next;
        pool_release(defrag->pool, piece, piece_size(piece->extent, piece->headers_size));
    }
    *find_link(defrag, &datagram->key) = datagram->next;
    g_queue_unlink(&defrag->by_age, &datagram->by_age);
    pool_release(defrag->pool, datagram, sizeof *datagram);
    return piece_count;
}

static void expire(Defrag *defrag, Instant clock, Counters *counters)
{
    for (Datagram *oldest; (oldest = g_queue_peek_head(&defrag->by_age)) && oldest->deadline < clock;)
        counters_raise(counters, COUNT_FRAGMENTS_INCOMPLETE, drop(defrag, oldest));
}

void defrag_finish(Defrag *defrag, Counters *counters)
{
    expire(defrag, END_OF_TIME, counters);
}

/* Makes room at the expense of the oldest datagrams, up to `spared`. Returns NULL if that is not enough. */
static void *allocate(Defrag *defrag, size_t size, const Datagram *spared, Counters *counters)
{
    void *block;
    while (!(block = pool_alloc(defrag->pool, size)) && g_queue_peek_head(&defrag->by_age) != spared)
        counters_raise(counters, COUNT_DEFRAG_MEMCAP, drop(defrag, g_queue_peek_head(&defrag->by_age)));
    return block;
}

/* Finds or begins the fragment's datagram, and renews its deadline. */
static Datagram *datagram_of(Defrag *defrag, const Fragment *fragment, Instant clock, Counters *counters)
{
    Key key = key_of(fragment);
    Datagram *datagram = *find_link(defrag, &key);
    if (datagram) {
        g_queue_unlink(&defrag->by_age, &datagram->by_age);
    } else {
        datagram = allocate(defrag, sizeof *datagram, NULL, counters);
        if (!datagram)
            return NULL;
        *datagram = (Datagram){ .by_age.data = datagram, .key = key, .size = UINT32_MAX };
        *find_link(defrag, &key) = datagram;
    }
    datagram->deadline = clock + defrag->settings->defrag_timeout_s * SECOND;
    g_queue_push_tail_link(&defrag->by_age, &datagram->by_age);
    return datagram;
}

static size_t blocks_for(size_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE;
}

/* Marks the blocks that the fragment fills, and returns whether any of them was filled before. */
static bool fill_blocks(Datagram *datagram, Extent extent, bool more)
{
    size_t end = more ? extent.end / BLOCK_SIZE : blocks_for(extent.end);
    bool overlaps = false;
    for (size_t block = extent.start / BLOCK_SIZE; block < end; block++) {
        overlaps |= datagram->filled[block / 64] >> block % 64 & 1;
        datagram->filled[block / 64] |= UINT64_C(1) << block % 64;
    }
    return overlaps;
}

static bool is_complete(const Datagram *datagram)
{
    if (!datagram->head || datagram->size == UINT32_MAX)
        return false;
    size_t word = 0;
    while (word < G_N_ELEMENTS(datagram->filled) - 1 && datagram->filled[word] == UINT64_MAX)
        word++;
    uint64_t holes = ~datagram->filled[word];
    return holes == 0 || 64 * word + __builtin_ctzll(holes) >= blocks_for(datagram->size);
}

/* Returns false at the memory cap. */
static bool add_piece(Defrag *defrag, Datagram *datagram, const Fragment *fragment, Counters *counters)
{
    Extent extent = { fragment->offset, fragment->offset + fragment->data.length };
    size_t headers_size = extent.start == 0 && !datagram->head ? fragment->headers.length : 0;
    Piece *piece = allocate(defrag, piece_size(extent, headers_size), datagram, counters);
    if (!piece)
        return false;
    *piece = (Piece){ .extent = extent, .headers_size = headers_size };
    memcpy(piece->bytes, fragment->headers.at, headers_size);
    memcpy(piece->bytes + headers_size, fragment->data.at, fragment->data.length);
    if (headers_size > 0) {
        datagram->head = piece;
        if (datagram->key.ipv6)
            piece->bytes[fragment->next_header_at] = fragment->next_header;
    }

    *(datagram->first ? &datagram->last->next : &datagram->first) = piece;
    datagram->last = piece;
    datagram->piece_count++;
    datagram->held_size += piece_size(extent, headers_size);
    if (!fragment->more)
        datagram->size = MIN(datagram->size, extent.end);

    bool overlaps = fill_blocks(datagram, extent, fragment->more);
    if (overlaps)
        event_list_add(&fragment->packet->header.events,
                       datagram->key.ipv6 ? EVENT_IPV6_FRAG_OVERLAP : EVENT_IPV4_FRAG_OVERLAP);
    datagram->overlaps |= overlaps || (fragment->more && extent.end % BLOCK_SIZE);
    return true;
}

/*
 * Whether the receiver lets a piece overwrite an earlier one (Novak, "Target-Based Fragmentation
 * Reassembly").
 */
static bool overwrites(HostSystem system, Extent later, Extent earlier)
{
    switch (system) {
    case HOST_BSD:
    case HOST_HPUX10:
    case HOST_IRIX:
        return later.start < earlier.start;
    case HOST_BSD_RIGHT:
        return later.end >= earlier.end;
    case HOST_LINUX:
    case HOST_OLD_LINUX:
        return later.start <= earlier.start;
    case HOST_SOLARIS:
        return later.start < earlier.start && later.end >= earlier.end;
    case HOST_WINDOWS:
    case HOST_VISTA:
    case HOST_WINDOWS2K3:
        return later.start < earlier.start && later.end > earlier.end;
    default:
        return system == HOST_LAST;
    }
}

static void join_pieces(const Datagram *datagram, uint8_t *out)
{
    for (const Piece *piece = datagram->first; piece; piece = piece->next)
        if (piece->extent.start < datagram->size)
            memcpy(out + piece->extent.start, piece->bytes + piece->headers_size,
                   MIN(piece->extent.end, datagram->size) - piece->extent.start);
}

static void join_overlapping_pieces(Defrag *defrag, const Datagram *datagram, uint8_t *out)
{
    const Key *key = &datagram->key;
    HostSystem system = host_policy_find(&defrag->settings->host_policy, &key->destination, key->ipv6);
    memset(defrag->owners, 0, datagram->size * sizeof *defrag->owners);

    for (const Piece *piece = datagram->first; piece; piece = piece->next) {
        Extent extent = piece->extent;
        for (size_t i = extent.start; i < MIN(extent.end, datagram->size); i++) {
            if (defrag->owners[i].end == 0 || overwrites(system, extent, defrag->owners[i])) {
                defrag->owners[i] = extent;
                out[i] = piece->bytes[piece->headers_size + i - extent.start];
            }
        }
    }
}

static void put_be16(uint8_t *at, size_t value)
{
    at[0] = value >> 8;
    at[1] = value;
}

/* Makes the first fragment's IPv4 header that of a whole datagram. */
static void mend_ipv4_header(uint8_t *header, size_t header_size, size_t total_size)
{
    put_be16(header + 2, total_size);
    put_be16(header + 6, 0);
    put_be16(header + 10, 0);
    uint16_t checksum = ~checksum_fold(checksum_add_words(header, header_size));
    memcpy(header + 10, &checksum, sizeof checksum);
}

static void reassemble(Defrag *defrag, const Datagram *datagram, Decoder *decoder, const Fragment *last)
{
    size_t headers_size = datagram->head->headers_size, size = headers_size + datagram->size;
    uint8_t *out = arena_alloc(&decoder->arena, size);
    memcpy(out, datagram->head->bytes, headers_size);
    if (datagram->key.ipv6)
        put_be16(out + 4, size - IPV6_HEADER_SIZE);
    else
        mend_ipv4_header(out, headers_size, size);

    if (datagram->overlaps)
        join_overlapping_pieces(defrag, datagram, out + headers_size);
    else
        join_pieces(datagram, out + headers_size);
    decoder->counters.of[COUNT_REASSEMBLED]++;
    decode_reassembled(decoder, last, (Bytes){ out, size });
}

/* Says whether IP's length field can hold that much, and raises the event if not. */
static bool check_size(const Fragment *fragment, size_t headers_size, size_t data_size)
{
    PacketHeader *header = &fragment->packet->header;
    if (headers_size - (header->ends.ipv6 ? IPV6_HEADER_SIZE : 0) + data_size <= MAX_DATAGRAM_SIZE &&
        headers_size <= UINT16_MAX)
        return true;
    event_list_add(&header->events,
                   header->ends.ipv6 ? EVENT_IPV6_FRAG_PKT_TOO_LARGE : EVENT_IPV4_FRAG_PKT_TOO_LARGE);
    return false;
}

static void take_fragment(Defrag *defrag, Decoder *decoder, const Fragment *fragment, Instant clock)
{
    Counters *counters = &decoder->counters;
    expire(defrag, clock, counters);
    if (!check_size(fragment, fragment->headers.length, fragment->offset + fragment->data.length)) {
        counters_raise(counters, COUNT_MALFORMED_IP, 1);
        return;
    }
    Datagram *datagram = datagram_of(defrag, fragment, clock, counters);
    if (!datagram || !add_piece(defrag, datagram, fragment, counters)) {
        counters_raise(counters, COUNT_DEFRAG_MEMCAP, 1);
        return;
    }
    if (!is_complete(datagram)) {
        if (datagram->held_size > MAX_HELD_SIZE)
            counters_raise(counters, COUNT_FRAGMENT_LIMIT, drop(defrag, datagram));
        return;
    }
    if (check_size(fragment, datagram->head->headers_size, datagram->size))
        reassemble(defrag, datagram, decoder, fragment);
    else
        counters_raise(counters, COUNT_MALFORMED_IP, datagram->piece_count);
    drop(defrag, datagram);
}

static int compare_serials(const void *a, const void *b)
{
    uint64_t left = (*(Packet *const *)a)->header.position.serial;
    uint64_t right = (*(Packet *const *)b)->header.position.serial;
    return (left > right) - (left < right);
}

void defrag_take(Defrag *defrag, Decoder *decoder, Instant clock)
{
    size_t count_before = decoder->count;
    Fragment *waiting = g_steal_pointer(&decoder->first_fragment);
    while (waiting) {
        const Fragment *fragment = waiting;
        waiting = fragment->next;
        take_fragment(defrag, decoder, fragment, MAX(clock, fragment->packet->header.position.clock));

        /* A reassembled tunnel packet can carry a fragment in turn, which is then the next. */
        if (decoder->first_fragment) {
            decoder->last_fragment->next = waiting;
            waiting = g_steal_pointer(&decoder->first_fragment);
        }
    }
    if (decoder->count > count_before)
        qsort(decoder->packets, decoder->count, sizeof *decoder->packets, compare_serials);
}
