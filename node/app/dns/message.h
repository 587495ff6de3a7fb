/* Reads a DNS message (RFC 1035, section 4) where it lies. */
#pragma once

#include "node/parse/writer.h"

enum {
    DNS_HEADER_SIZE = 12,
    DNS_NAME_LIMIT = 1025, /* a longer name is cut */

    DNS_RESPONSE = 0x8000,
    DNS_AUTHORITATIVE = 0x0400,
    DNS_TRUNCATED = 0x0200,
    DNS_RECURSION_DESIRED = 0x0100,
    DNS_RECURSION_AVAILABLE = 0x0080,
    DNS_Z = 0x0040,
};

enum {
    DNS_A = 1,
    DNS_NS = 2,
    DNS_CNAME = 5,
    DNS_SOA = 6,
    DNS_NULL = 10,
    DNS_PTR = 12,
    DNS_MX = 15,
    DNS_TXT = 16,
    DNS_AAAA = 28,
    DNS_SRV = 33,
    DNS_OPT = 41,
    DNS_SSHFP = 44,
};

typedef enum { DNS_QUERIES, DNS_ANSWERS, DNS_AUTHORITIES, DNS_ADDITIONALS, DNS_SECTION_COUNT } DnsSection;

typedef struct {
    uint16_t id, flags;
    uint16_t counts[DNS_SECTION_COUNT];
} DnsHeader;

/* Fields that the message is too short for are 0. */
DnsHeader dns_header(Bytes message);

static inline unsigned dns_opcode(const DnsHeader *header)
{
    return header->flags >> 11 & 0xf;
}

static inline unsigned dns_rcode(const DnsHeader *header)
{
    return header->flags & 0xf;
}

/* Faults that leave a message usable. */
enum {
    DNS_FLAW_NAME_CUT = 1 << 0,
    DNS_FLAW_LOOP = 1 << 1,
    DNS_FLAW_TOO_MANY_LABELS = 1 << 2,
    DNS_FLAW_AUTHORITIES = 1 << 3,
    DNS_FLAW_ADDITIONALS = 1 << 4,
};

/* A place in a message. Whatever is malformed overruns the cursor. */
typedef struct {
    Bytes message;
    Cursor cursor;
    unsigned flaws;
} DnsReader;

/* At the first query. */
DnsReader dns_reader(Bytes message);

/* Writes the name with dots between its labels, and returns it. */
Bytes dns_read_name(DnsReader *reader, Writer *writer);

typedef struct {
    Bytes name;
    uint16_t type;
    uint32_t ttl;   /* not for a query */
    DnsReader data; /* not for a query */
} DnsRecord;

DnsRecord dns_read_record(DnsReader *reader, DnsSection section, Writer *writer);

/* The host that a record of type NS, CNAME, SOA, PTR or MX points to. Empty for another type. */
Bytes dns_read_target(DnsRecord *record, Writer *writer);

/*
 * Returns whether the queries and answers are well-formed. Sets the counts of further sections that are not
 * to 0, and adds to `flaws`.
 */
bool dns_check(Bytes message, DnsHeader *header, unsigned *flaws);

/* Whether a message of `size` bytes may begin with `start`. */
bool dns_is_plausible(Bytes start, size_t size);
