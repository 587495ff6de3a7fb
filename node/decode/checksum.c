#include "node/decode/checksum.h"

typedef uint32_t Lanes __attribute__((vector_size(32)));

/* Read from byte N on, this masks all but the last N bytes of a vector. */
static const uint32_t tail_mask[16] = { [8] = ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u };

/*
 * Sums an even number of bytes that fills at least one vector. Each lane holds two words. `whole` adds lanes
 * and wraps; `high` adds their upper words, which leaves the sum of the lower words as the difference.
 */
__attribute__((always_inline)) static inline uint64_t add_lanes(const uint8_t *at, size_t size)
{
    Lanes whole, mask;
    memcpy(&whole, at + size - sizeof whole, sizeof whole);
    memcpy(&mask, (const uint8_t *)tail_mask + size % sizeof mask, sizeof mask);
    whole &= mask;
    Lanes high = whole >> 16;

#pragma GCC unroll 2
    for (size_t i = 0; i < size / sizeof(Lanes); i++) {
        Lanes next;
        memcpy(&next, at + i * sizeof next, sizeof next);
        whole += next;
        high += next >> 16;
    }

    Lanes words = whole - (high << 16) + high;
    uint32_t sum = 0;
    for (unsigned i = 0; i < sizeof words / sizeof(uint32_t); i++)
        sum += words[i];
    return sum;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static uint64_t add_lanes_avx2(const uint8_t *at, size_t size)
{
    return add_lanes(at, size);
}
#endif

static uint64_t add_even(const uint8_t *at, size_t size)
{
    if (size < sizeof(Lanes)) {
        uint16_t last = 0;
        if (size % 4)
            memcpy(&last, at + size - sizeof last, sizeof last);
        return checksum_add_words(at, size - size % 4) + last;
    }
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return add_lanes_avx2(at, size);
#endif
    return add_lanes(at, size);
}

uint64_t checksum_add(Bytes bytes)
{
    if (bytes.length == 0)
        return 0;
    uint64_t odd_byte = bytes.at[bytes.length - 1] * (bytes.length % 2);
    if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
        odd_byte <<= 8;
    return add_even(bytes.at, bytes.length - bytes.length % 2) + odd_byte;
}

uint16_t checksum_faults(const Packet *packet)
{
    enum { UDP_CHECKSUM_AT = 6 };
    const PacketHeader *header = &packet->header;
    Bytes ip = { packet->network, packet->network_size };
    uint16_t faults = header->flags & PACKET_IPV4 && !checksum_of_ipv4_holds(ip) ? PACKET_WRONG_IP_SUM : 0;
    if (!(header->flags & PACKET_HAS_TRANSPORT))
        return faults;

    Bytes message = { packet->transport, packet->transport_size + header->payload_size };
    bool is_omitted = header->ends.ip_proto == IPPROTO_UDP && !header->ends.ipv6 &&
                      bytes_start_with(bytes_after(message, UDP_CHECKSUM_AT), BYTES("\0\0"));
    return faults | (is_omitted || checksum_of_message_holds(packet, message) ? 0 : PACKET_WRONG_SUM);
}
