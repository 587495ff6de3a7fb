/* The pcap format (draft-ietf-opsawg-pcap). */
#include <glib.h>

#include "node/capture/format.h"

enum { FILE_HEADER_SIZE = 24, LINK_TYPE_MASK = 0xffff };

typedef struct {
    uint32_t magic, ticks_per_second;
    uint8_t record_header_size;
} Variant;

static const Variant variants[] = {
    { 0xa1b2c3d4, 1000000, 16 },
    { 0xa1b23c4d, 1000000000, 16 },
    { 0xa1b2cd34, 1000000, 24 }, /* from some Linux tools, which add an interface and a protocol */
};

static uint32_t big_endian_magic(Bytes head)
{
    Cursor cursor = cursor_over(head);
    return cursor_be(&cursor, 4);
}

static const Variant *variant_of(Bytes head)
{
    uint32_t magic = big_endian_magic(head);
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++)
        if (magic == variants[i].magic || GUINT32_SWAP_LE_BE(magic) == variants[i].magic)
            return &variants[i];
    return NULL;
}

static bool recognise(Bytes head)
{
    return variant_of(head) != NULL;
}

static RecordKind read_file_header(Layout *layout, Bytes bytes, CaptureRecord *record)
{
    if (bytes.length < FILE_HEADER_SIZE)
        return record_needs(record, FILE_HEADER_SIZE);
    const Variant *variant = variant_of(bytes);
    if (!variant)
        return record_damaged(record, "the file changed while it was read");
    layout->generation++;
    layout->big_endian = big_endian_magic(bytes) == variant->magic;
    layout->record_header_size = variant->record_header_size;
    layout->interface_count = 1;
    layout->interfaces[0] = (Interface){
        .link_type = layout_u32(layout, bytes.at + 20) & LINK_TYPE_MASK,
        .ticks_per_second = variant->ticks_per_second,
    };
    record->size = FILE_HEADER_SIZE;
    return RECORD_OTHER;
}

static RecordKind read_record(Layout *layout, Bytes bytes, CaptureRecord *record)
{
    if (layout->interface_count == 0)
        return read_file_header(layout, bytes, record);
    if (bytes.length < layout->record_header_size)
        return record_needs(record, layout->record_header_size);

    uint32_t fraction = layout_u32(layout, bytes.at + 4), captured = layout_u32(layout, bytes.at + 8);
    record->size = layout->record_header_size + (uint64_t)captured;
    if (record->size > MAX_RECORD_SIZE)
        return record_damaged(record, "a packet has an impossible length");
    if (record->size > bytes.length)
        return RECORD_PARTIAL;

    const Interface *interface = &layout->interfaces[0];
    record->frame = (Frame){
        .bytes = { bytes.at + layout->record_header_size, captured },
        .link_type = interface->link_type,
        .cut = captured < layout_u32(layout, bytes.at + 12),
        .time = layout_u32(layout, bytes.at) * SECOND +
                (interface->ticks_per_second == SECOND ? fraction : fraction / 1000),
    };
    return RECORD_FRAME;
}

static size_t plausible_size(const Layout *layout, Bytes bytes)
{
    if (bytes.length < layout->record_header_size || layout->interface_count == 0)
        return 0;
    uint32_t captured = layout_u32(layout, bytes.at + 8), original = layout_u32(layout, bytes.at + 12);
    bool plausible = captured > 0 && captured <= original && original < MAX_RECORD_SIZE &&
                     layout_u32(layout, bytes.at + 4) < layout->interfaces[0].ticks_per_second;
    return plausible ? layout->record_header_size + captured : 0;
}

const Format pcap_format = { recognise, read_record, plausible_size };
