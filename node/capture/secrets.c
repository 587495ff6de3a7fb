#include "node/capture/secrets.h"

#include "node/capture/chunk.h"

static void cut_piece(SecretsCutter *cutter, Chunk *chunk)
{
    SecretsBlock *block = &cutter->open;
    const Cut *cut = &chunk->cut;
    uint64_t start = MAX(block->start, cut->offset), end = MAX(start, MIN(block->end, cut->limit));
    cutter->is_open = end < block->end && !cut->last;
    SecretsPiece piece = {
        .text =
            bytes_head(bytes_after((Bytes){ chunk->bytes, chunk->length }, start - cut->offset), end - start),
        .since = block->since,
        .index = cutter->piece_count++,
        .ends_block = !cutter->is_open,
    };
    g_array_append_val(chunk->secrets_pieces, piece);
    chunk->needs_wiping = true;
}

void secrets_cut(SecretsCutter *cutter, Chunk *chunk)
{
    g_array_set_size(chunk->secrets_pieces, 0);
    if (cutter->is_open)
        cut_piece(cutter, chunk);
    for (unsigned i = 0; i < chunk->secrets_blocks->len; i++) {
        cutter->open = g_array_index(chunk->secrets_blocks, SecretsBlock, i);
        cutter->open.since.clock = MAX(cutter->open.since.clock, chunk->clock_before);
        cutter->open.since.serial += chunk->frames_before * SERIALS_PER_FRAME;
        cut_piece(cutter, chunk);
    }
    chunk->has_secrets = cutter->piece_count > 0;
}
