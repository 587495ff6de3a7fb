/*
 * The records of a capture file, pcap or pcapng. No I/O: each function is handed the bytes from a record on.
 */
#pragma once

#include "node/decode/decode.h"

enum {
    FORMAT_HEAD_SIZE = 24,        /* enough to recognise a file by */
    MAX_RECORD_SIZE = 512 * 1024, /* of one that has to be read whole; others are skipped at any size */
    MAX_INTERFACES = 1024,
};

typedef struct {
    uint32_t link_type, snap_length;
    uint64_t ticks_per_second;
    int64_t time_offset_s;
} Interface;

typedef struct Format Format;

/* What the records so far have said about those that follow. */
typedef struct {
    const Format *format;
    uint64_t generation; /* how many records of the file have changed it */
    bool big_endian;
    uint8_t record_header_size;
    uint32_t interface_count;
    Interface interfaces[MAX_INTERFACES];
} Layout;

typedef enum { RECORD_FRAME, RECORD_SECRETS, RECORD_OTHER, RECORD_PARTIAL, RECORD_DAMAGED } RecordKind;

typedef struct {
    uint64_t size; /* if it is partial: how many bytes to offer next time, at most MAX_RECORD_SIZE */
    Frame frame;   /* but for its clock and number */
    uint32_t secrets_start, secrets_end; /* of its key log, which may go past the bytes that were offered */
    const char *damage;                  /* what is wrong with it */
} CaptureRecord;

struct Format {
    bool (*recognise)(Bytes head);
    /* Changes the layout only for a RECORD_OTHER. */
    RecordKind (*read)(Layout *layout, Bytes bytes, CaptureRecord *record);
    /* The size of the record if it looks like a packet's, else 0. May err either way. */
    size_t (*plausible_size)(const Layout *layout, Bytes bytes);
};

extern const Format pcap_format, pcapng_format;

/* Sets up the layout for reading a file from its first byte. Returns false if it is no capture. */
bool layout_begin(Layout *layout, Bytes head);
void layout_copy(Layout *to, const Layout *from);

/* Where the first record probably starts, in bytes from the middle of a file; their length if nowhere. */
size_t layout_guess_boundary(const Layout *layout, Bytes bytes);

static inline uint16_t layout_u16(const Layout *layout, const uint8_t *at)
{
    return layout->big_endian ? at[0] << 8 | at[1] : at[1] << 8 | at[0];
}

static inline uint32_t layout_u32(const Layout *layout, const uint8_t *at)
{
    uint32_t little = (uint32_t)at[3] << 24 | (uint32_t)at[2] << 16 | (uint32_t)at[1] << 8 | at[0];
    return layout->big_endian ? __builtin_bswap32(little) : little;
}

static inline RecordKind record_needs(CaptureRecord *record, size_t size)
{
    record->size = size;
    return RECORD_PARTIAL;
}

static inline RecordKind record_damaged(CaptureRecord *record, const char *damage)
{
    record->damage = damage;
    return RECORD_DAMAGED;
}
