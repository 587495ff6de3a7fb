/* The pcapng format (draft-ietf-opsawg-pcapng). */
#include <glib.h>

#include "node/capture/format.h"

enum {
    BLOCK_INTERFACE = 1,
    BLOCK_OBSOLETE_PACKET = 2,
    BLOCK_SIMPLE_PACKET = 3,
    BLOCK_ENHANCED_PACKET = 6,
    BLOCK_SECRETS = 10,
    BLOCK_SECTION = 0x0a0d0d0a,
};

enum { OPTION_END = 0, OPTION_RESOLUTION = 9, OPTION_TIME_OFFSET = 14 };
enum { BLOCK_OVERHEAD = 12 }; /* a type and a length before the body, and the length again after it */
enum { SECTION_FIELDS_SIZE = 16, PACKET_FIELDS_SIZE = 20 };
enum { MAJOR_VERSION = 1 }; /* another may lay out its blocks differently */

/* Far beyond any real time, and far enough from the end of Instant for timeouts to be added. */
#define MAX_SECONDS (INT64_C(1) << 37)

static bool has_byte_order(Bytes section, Bytes mark)
{
    return bytes_start_with(bytes_after(section, 8), mark);
}

static bool is_big_endian(Bytes section)
{
    return has_byte_order(section, BYTES("\x1a\x2b\x3c\x4d"));
}

static bool recognise(Bytes head)
{
    return bytes_start_with(head, BYTES("\n\r\r\n")) &&
           (is_big_endian(head) || has_byte_order(head, BYTES("\x4d\x3c\x2b\x1a")));
}

static uint64_t layout_u64(const Layout *layout, const uint8_t *at)
{
    Cursor cursor = cursor_over((Bytes){ at, 8 });
    return layout->big_endian ? cursor_be(&cursor, 8) : cursor_le(&cursor, 8);
}

/* A power of ten, or with the high bit a power of two. Returns 0 if it is too large. */
static uint64_t ticks_per_second(uint8_t resolution)
{
    uint64_t ticks = 1;
    for (unsigned i = 0; i < (resolution & 0x7f); i++)
        if (!g_uint64_checked_mul(&ticks, ticks, resolution & 0x80 ? 2 : 10))
            return 0;
    return ticks;
}

static void take_interface_options(const Layout *layout, Bytes options, Interface *interface)
{
    while (options.length >= 4 && layout_u16(layout, options.at) != OPTION_END) {
        uint16_t code = layout_u16(layout, options.at), size = layout_u16(layout, options.at + 2);
        Bytes value = bytes_head(bytes_after(options, 4), size);
        if (code == OPTION_RESOLUTION && value.length == 1)
            interface->ticks_per_second = ticks_per_second(value.at[0]);
        if (code == OPTION_TIME_OFFSET && value.length == 8)
            interface->time_offset_s =
                CLAMP((int64_t)layout_u64(layout, value.at), -MAX_SECONDS, MAX_SECONDS);
        options = bytes_after(options, 4 + (size + 3) / 4 * 4);
    }
}

static RecordKind read_interface(Layout *layout, Bytes body, CaptureRecord *record)
{
    if (body.length < 8)
        return record_damaged(record, "an interface block is too short");
    if (layout->interface_count == MAX_INTERFACES)
        return record_damaged(record, "a section has too many interfaces");
    Interface interface = {
        .link_type = layout_u16(layout, body.at),
        .snap_length = layout_u32(layout, body.at + 4),
        .ticks_per_second = SECOND,
    };
    take_interface_options(layout, bytes_after(body, 8), &interface);
    if (interface.ticks_per_second == 0)
        return record_damaged(record, "an interface has an impossible time resolution");
    layout->interfaces[layout->interface_count++] = interface;
    layout->generation++;
    return RECORD_OTHER;
}

static Instant time_of(const Interface *interface, uint64_t ticks)
{
    uint64_t rate = interface->ticks_per_second, fraction = ticks % rate;
    int64_t seconds = (int64_t)MIN(ticks / rate, MAX_SECONDS) + interface->time_offset_s;
    uint64_t microseconds =
        rate <= UINT64_MAX / SECOND ? fraction * SECOND / rate : fraction / (rate / SECOND);
    return MAX(seconds, 0) * SECOND + (Instant)microseconds;
}

static RecordKind read_packet(const Layout *layout, uint32_t type, Bytes body, CaptureRecord *record)
{
    if (body.length < PACKET_FIELDS_SIZE)
        return record_damaged(record, "a packet block is too short");
    uint32_t index =
        type == BLOCK_ENHANCED_PACKET ? layout_u32(layout, body.at) : layout_u16(layout, body.at);
    uint32_t captured = layout_u32(layout, body.at + 12);
    if (index >= layout->interface_count)
        return record_damaged(record, "a packet names an interface that was not described");
    if (captured > body.length - PACKET_FIELDS_SIZE)
        return record_damaged(record, "a packet is longer than its block");

    const Interface *interface = &layout->interfaces[index];
    uint64_t ticks = (uint64_t)layout_u32(layout, body.at + 4) << 32 | layout_u32(layout, body.at + 8);
    record->frame = (Frame){
        .bytes = { body.at + PACKET_FIELDS_SIZE, captured },
        .link_type = interface->link_type,
        .cut = captured < layout_u32(layout, body.at + 16),
        .time = time_of(interface, ticks),
    };
    return RECORD_FRAME;
}

/* It has no time, and belongs to the first interface. */
static RecordKind read_simple_packet(const Layout *layout, Bytes body, CaptureRecord *record)
{
    if (body.length < 4 || layout->interface_count == 0)
        return record_damaged(record, "a simple packet block has no length or no interface");
    const Interface *interface = &layout->interfaces[0];
    uint32_t original = layout_u32(layout, body.at);
    uint32_t captured = interface->snap_length ? MIN(original, interface->snap_length) : original;
    if (captured > body.length - 4)
        return record_damaged(record, "a packet is longer than its block");
    record->frame = (Frame){
        .bytes = { body.at + 4, captured },
        .link_type = interface->link_type,
        .cut = captured < original,
    };
    return RECORD_FRAME;
}

static RecordKind read_section(Layout *layout, Bytes bytes, CaptureRecord *record)
{
    if (bytes.length < BLOCK_OVERHEAD + SECTION_FIELDS_SIZE)
        return record_needs(record, BLOCK_OVERHEAD + SECTION_FIELDS_SIZE);
    Cursor length = cursor_over(bytes_after(bytes, 4)), version = cursor_over(bytes_after(bytes, 12));
    record->size = is_big_endian(bytes) ? cursor_be(&length, 4) : cursor_le(&length, 4);
    if (!recognise(bytes) || record->size < BLOCK_OVERHEAD + SECTION_FIELDS_SIZE || record->size % 4)
        return record_damaged(record, "a section header is malformed");
    if ((is_big_endian(bytes) ? cursor_be(&version, 2) : cursor_le(&version, 2)) != MAJOR_VERSION)
        return record_damaged(record, "a section is not of pcapng version 1");
    layout->big_endian = is_big_endian(bytes);
    layout->interface_count = 0;
    layout->generation++;
    return RECORD_OTHER;
}

/* Secrets of other protocols than TLS are passed over. */
static RecordKind read_secrets(const Layout *layout, Bytes bytes, CaptureRecord *record)
{
    enum { HEADER_SIZE = 16, TLS_KEY_LOG = 0x544c534b };
    if (record->size < HEADER_SIZE + 4)
        return RECORD_OTHER;
    if (bytes.length < HEADER_SIZE)
        return record_needs(record, HEADER_SIZE);
    record->secrets_start = HEADER_SIZE;
    record->secrets_end = MIN(HEADER_SIZE + (uint64_t)layout_u32(layout, bytes.at + 12), record->size - 4);
    return layout_u32(layout, bytes.at + 8) == TLS_KEY_LOG ? RECORD_SECRETS : RECORD_OTHER;
}

static bool is_packet(uint32_t type)
{
    return type == BLOCK_ENHANCED_PACKET || type == BLOCK_SIMPLE_PACKET || type == BLOCK_OBSOLETE_PACKET;
}

static RecordKind read_block(Layout *layout, Bytes bytes, CaptureRecord *record)
{
    if (bytes.length < BLOCK_OVERHEAD)
        return record_needs(record, BLOCK_OVERHEAD);
    uint32_t type = layout_u32(layout, bytes.at), size = layout_u32(layout, bytes.at + 4);
    if (type == BLOCK_SECTION)
        return read_section(layout, bytes, record);

    bool wanted = is_packet(type) || type == BLOCK_INTERFACE;
    record->size = size;
    if (size < BLOCK_OVERHEAD || size % 4 || (wanted && size > MAX_RECORD_SIZE))
        return record_damaged(record, "a block has an impossible length");
    if (!wanted)
        return type == BLOCK_SECRETS ? read_secrets(layout, bytes, record) : RECORD_OTHER;
    if (size > bytes.length)
        return RECORD_PARTIAL;
    if (layout_u32(layout, bytes.at + size - 4) != size)
        return record_damaged(record, "the two lengths of a block differ");

    Bytes body = { bytes.at + 8, size - BLOCK_OVERHEAD };
    if (type == BLOCK_INTERFACE)
        return read_interface(layout, body, record);
    return type == BLOCK_SIMPLE_PACKET ? read_simple_packet(layout, body, record)
                                       : read_packet(layout, type, body, record);
}

static size_t plausible_size(const Layout *layout, Bytes bytes)
{
    if (bytes.length < BLOCK_OVERHEAD || !is_packet(layout_u32(layout, bytes.at)))
        return 0;
    uint32_t size = layout_u32(layout, bytes.at + 4);
    bool plausible = size > BLOCK_OVERHEAD && size % 4 == 0 && size <= bytes.length &&
                     layout_u32(layout, bytes.at + size - 4) == size;
    return plausible ? size : 0;
}

const Format pcapng_format = { recognise, read_block, plausible_size };
