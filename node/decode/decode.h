/*
 * From a frame's bytes to packets. Decoding keeps nothing from one frame to the next; see defrag.h for that.
 */
#pragma once

#include "node/base/counters.h"
#include "node/decode/arena.h"
#include "node/decode/packet.h"
#include "node/decode/settings.h"

/* The link types that are decoded, by their numbers in capture files. */
enum {
    LINK_NULL = 0,
    LINK_ETHERNET = 1,
    LINK_PPP = 9,
    LINK_RAW_LINUX = 12,
    LINK_RAW_OPENBSD = 14,
    LINK_PPP_HDLC = 50,
    LINK_RAW = 101,
    LINK_CISCO_HDLC = 104,
    LINK_LOOP = 108,
    LINK_LINUX_SLL = 113,
    LINK_IPV4 = 228,
    LINK_IPV6 = 229,
    LINK_LINUX_SLL2 = 276,
    LINK_TYPE_LIMIT,
};

bool link_type_is_decoded(uint32_t link_type);

typedef struct {
    Bytes bytes;
    uint32_t link_type;
    bool cut;        /* by a snap length */
    bool unverified; /* its checksums count as good, as when the card is yet to fill them in */
    bool vouched; /* the card found its outermost TCP or UDP checksum good, but may have joined segments since
                   */
    uint8_t interface; /* of live traffic: which one it came on */
    Instant time;
    Instant clock;   /* the highest time so far */
    uint64_t number; /* of its record */
} Frame;

/* The packets of one frame have serials from `number * SERIALS_PER_FRAME` on, the innermost first. */
enum { SERIALS_PER_FRAME = 16 };

/* A piece of a datagram. */
typedef struct Fragment {
    struct Fragment *next;
    Packet *packet;
    Bytes headers; /* those that go in front of the reassembled data */
    Bytes data;
    uint32_t id;
    uint16_t offset;
    bool more;
    uint16_t next_header_at; /* for IPv6: the byte of `headers` that names the fragment header */
    uint8_t next_header;     /* and what the fragment header names in turn */
    uint8_t level;           /* how many tunnels and reassemblies lie around the packet */
} Fragment;

/* Collects packets, which point into their frames and last until decoder_reset(). */
typedef struct {
    const DecodeSettings *settings;
    Packet **packets; /* in the order of decoding */
    size_t count, capacity;
    Fragment *first_fragment, *last_fragment; /* that await reassembly */
    Counters counters;
    Arena arena;
    Packet blank; /* all zeros: a copy takes a few vector moves, where clearing takes a slow `rep stos` */
} Decoder;

/* A decoder starts as all zeros but its settings. */
void decoder_reset(Decoder *decoder);
void decoder_clear(Decoder *decoder);

/*
 * Adds the frame's packets: none if it has neither an IP header nor an event. Its link type must be decoded.
 */
void decode_frame(Decoder *decoder, const Frame *frame);

/* Adds the packets of a datagram that `last` completed. */
void decode_reassembled(Decoder *decoder, const Fragment *last, Bytes datagram);
