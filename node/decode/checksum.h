/* The Internet checksum (RFC 1071). Sums are of words in host order, which gives the same verdict. */
#pragma once

#include <glib.h>

#include "node/decode/packet.h"

/* The sum of at most 64 KiB, not yet folded. Sums of runs that start at even offsets may be added. */
uint64_t checksum_add(Bytes bytes);

/* 0xffff if the sum covers a correct checksum. */
static inline uint16_t checksum_fold(uint64_t sum)
{
    sum = (sum >> 32) + (sum & UINT32_MAX);
    sum = (sum >> 16) + (sum & UINT16_MAX);
    sum = (sum >> 16) + (sum & UINT16_MAX);
    return (uint16_t)((sum >> 16) + sum);
}

/* The same sum for a header: a few whole words of 32 bits. */
static inline uint64_t checksum_add_words(const uint8_t *at, size_t size)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < size; i += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, at + i, sizeof word);
        sum += word;
    }
    return sum;
}

static inline bool checksum_of_ipv4_holds(Bytes header)
{
    return checksum_fold(checksum_add_words(header.at, header.length)) == UINT16_MAX;
}

/* `message` is the packet's TCP, UDP or ICMP. All but ICMP over IPv4 cover a pseudo-header too. */
static inline bool checksum_of_message_holds(const Packet *packet, Bytes message)
{
    const Endpoints *ends = &packet->header.ends;
    const uint8_t *network = packet->network;
    uint64_t sum = checksum_add(message);
    if (ends->ip_proto != IPPROTO_ICMP) {
        sum += ends->ipv6 ? checksum_add_words(network + 8, 32) : checksum_add_words(network + 12, 8);
        sum += g_htons(ends->ip_proto) + g_htons(message.length);
    }
    return checksum_fold(sum) == UINT16_MAX;
}

/* The PACKET_WRONG_* bits of a decoded packet, whether or not its checksums were verified. */
uint16_t checksum_faults(const Packet *packet);
