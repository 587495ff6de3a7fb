#include "node/capture/chunk.h"

#include "node/capture/source.h"
#include "proto/large.h"

enum { READ_AHEAD = 4096 }; /* past the limit, so that the last record seldom takes a second read */

Chunk *chunk_new(size_t size, unsigned shard_count, const DecodeSettings *settings,
                 const CaptureFilter *filter)
{
    Chunk *chunk = g_new0(Chunk, 1);
    chunk->capacity = size + MAX_RECORD_SIZE;
    size_t packets_at = (chunk->capacity + 63) / 64 * 64, memory = in_whole_huge_pages(packets_at);
    chunk->bytes = huge_alloc(memory); /* each shard picks from all over it, and from its packets */
    chunk->decoder.arena = arena_over(chunk->bytes + packets_at, memory - packets_at);
    chunk->decoder.settings = settings;
    chunk->secrets_blocks = g_array_new(false, false, sizeof(SecretsBlock));
    chunk->secrets_pieces = g_array_new(false, false, sizeof(SecretsPiece));
    chunk->filter = filter;
    chunk->shard_count = shard_count;
    chunk->by_shard = g_array_new(false, false, sizeof(Packet *));
    chunk->shard_starts = g_new0(size_t, shard_count + 1);
    return chunk;
}

void chunk_free(Chunk *chunk)
{
    g_clear_error(&chunk->read_error);
    if (chunk->needs_wiping)
        explicit_bzero(chunk->bytes, chunk->capacity);
    g_aligned_free(chunk->bytes);
    g_array_unref(chunk->secrets_blocks);
    g_array_unref(chunk->secrets_pieces);
    decoder_clear(&chunk->decoder);
    g_array_unref(chunk->by_shard);
    g_free(chunk->shard_starts);
    g_free(chunk);
}

void chunk_begin(Chunk *chunk, Cut cut)
{
    chunk->cut = cut;
    chunk->length = 0;
    g_clear_error(&chunk->read_error);
}

/* Returns whether there are more bytes than before. */
static bool read_up_to(Chunk *chunk, uint64_t end)
{
    const Cut *cut = &chunk->cut;
    uint64_t from = cut->offset + chunk->length;
    end = MIN(end, cut->input_size);
    if (!cut->unread || end <= from || chunk->read_error)
        return false;
    size_t got = file_read_sized(cut->input->fd, cut->input_size, from, chunk->bytes + chunk->length,
                                 end - from, &chunk->read_error);
    chunk->length += got;
    return got > 0;
}

static Bytes bytes_from(const Chunk *chunk, uint64_t offset)
{
    return bytes_after((Bytes){ chunk->bytes, chunk->length }, offset - chunk->cut.offset);
}

static void tally_undecoded(Chunk *chunk, uint32_t link_type)
{
    chunk->decoder.counters.of[COUNT_LINK_TYPE]++;
    for (LinkTally *tally = chunk->undecoded; tally < chunk->undecoded + MAX_LINK_TALLIES; tally++) {
        if (tally->frames == 0 || tally->link_type == link_type) {
            *tally = (LinkTally){ link_type, tally->frames + 1 };
            return;
        }
    }
}

static void take_frame(Chunk *chunk, Frame *frame)
{
    Counters *counters = &chunk->decoder.counters;
    if (chunk->filter && !capture_filter_passes(chunk->filter, frame)) {
        counters->of[COUNT_FILTERED]++;
        return;
    }
    counters->of[COUNT_PACKETS]++;
    counters->of[COUNT_BYTES] += frame->bytes.length;
    frame->clock = chunk->clock = MAX(chunk->clock, frame->time);
    frame->number = ++chunk->frame_count;
    if (link_type_is_decoded(frame->link_type))
        decode_frame(&chunk->decoder, frame);
    else
        tally_undecoded(chunk, frame->link_type);
}

static void note_secrets(Chunk *chunk, const CaptureRecord *record)
{
    SecretsBlock block = { chunk->next + record->secrets_start,
                           chunk->next + record->secrets_end,
                           { chunk->clock, (chunk->frame_count + 1) * SERIALS_PER_FRAME } };
    g_array_append_val(chunk->secrets_blocks, block);
}

static void walk(Chunk *chunk)
{
    CaptureRecord record;
    while (chunk->next < chunk->cut.limit && !chunk->stopped) {
        switch (chunk->layout.format->read(&chunk->layout, bytes_from(chunk, chunk->next), &record)) {
        case RECORD_FRAME:
            take_frame(chunk, &record.frame);
            chunk->next += record.size;
            break;
        case RECORD_SECRETS:
            note_secrets(chunk, &record);
            chunk->next += record.size;
            break;
        case RECORD_OTHER:
            chunk->next += record.size;
            break;
        case RECORD_PARTIAL:
            chunk->stopped = !read_up_to(chunk, chunk->next + record.size);
            break;
        case RECORD_DAMAGED:
            chunk->stopped = true;
            chunk->damage = record.damage;
            break;
        }
    }
}

void chunk_decode(Chunk *chunk)
{
    Cut *cut = &chunk->cut;
    read_up_to(chunk, cut->limit + READ_AHEAD);
    if (cut->first == OFFSET_UNKNOWN)
        cut->first = cut->offset + layout_guess_boundary(&chunk->layout, bytes_from(chunk, cut->offset));

    decoder_reset(&chunk->decoder);
    chunk->first_generation = chunk->layout.generation;
    chunk->next = cut->first;
    chunk->stopped = false;
    chunk->damage = NULL;
    chunk->frame_count = 0;
    chunk->clock = cut->clock;
    memset(chunk->undecoded, 0, sizeof chunk->undecoded);
    g_array_set_size(chunk->secrets_blocks, 0);
    walk(chunk);
    chunk_sort(chunk);
}

/* A counting sort, filled from the back so that each shard's end turns into its start. */
void chunk_sort(Chunk *chunk)
{
    const Decoder *decoder = &chunk->decoder;
    size_t *starts = chunk->shard_starts;
    memset(starts, 0, chunk->shard_count * sizeof *starts);
    starts[chunk->shard_count] = decoder->count;
    if (chunk->shard_count == 1)
        return;

    for (size_t i = 0; i < decoder->count; i++)
        starts[packet_shard(decoder->packets[i], chunk->shard_count)]++;
    for (unsigned shard = 1; shard < chunk->shard_count; shard++)
        starts[shard] += starts[shard - 1];
    g_array_set_size(chunk->by_shard, decoder->count);
    for (size_t i = decoder->count; i-- > 0;) {
        size_t place = --starts[packet_shard(decoder->packets[i], chunk->shard_count)];
        g_array_index(chunk->by_shard, Packet *, place) = decoder->packets[i];
    }
}

static void place_in_scan(const Chunk *chunk, PacketHeader *header)
{
    header->number += chunk->frames_before;
    header->position.serial += chunk->frames_before * SERIALS_PER_FRAME;
    header->position.clock = MAX(header->position.clock, chunk->clock_before);
    if (header->number >= chunk->first_unverified)
        header->flags &= ~(PACKET_BAD_CHECKSUM | PACKET_BAD_IP_CHECKSUM);
}

PacketRun chunk_take_run(Chunk *chunk, unsigned shard)
{
    Packet **sorted = chunk->shard_count == 1 ? chunk->decoder.packets : (Packet **)chunk->by_shard->data;
    size_t start = chunk->shard_starts[shard], end = chunk->shard_starts[shard + 1];
    for (size_t i = start; i < end; i++)
        place_in_scan(chunk, &sorted[i]->header);
    return (PacketRun){
        .packets = start < end ? &sorted[start] : NULL,
        .count = end - start,
        .reached = { MAX(chunk->clock_before, chunk->clock),
                     (chunk->frames_before + chunk->frame_count + 1) * SERIALS_PER_FRAME },
        .paused = chunk->cut.paused,
        .has_secrets = chunk->has_secrets,
        .secrets = (const SecretsPiece *)chunk->secrets_pieces->data,
        .secrets_count = chunk->secrets_pieces->len,
    };
}
