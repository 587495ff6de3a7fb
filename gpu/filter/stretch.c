#include "gpu/filter/stretch.h"

#include "gpu/filter/avx2.h"
#include "gpu/filter/leads.h"

enum { WORD_BITS = 64, BLOCKS_IN_A_WORD = WORD_BITS / BLOCK_PLACES, MARKS_AT_ONCE = 4, SPARE_SITES = 8 };

/* Blocks and places are numbered through the stretch. */
typedef struct {
    Pass pass;
    uint32_t piece_count, block_count;
    Piece pieces[KERNEL_MAX_BLOCKS];
    Site origins[KERNEL_MAX_BLOCKS]; /* by piece: where place 0 would be, if the piece reached back to it */
    uint16_t last_marks[KERNEL_MAX_BLOCKS]; /* by piece: the places of its last block that lie in the span */
    uint8_t piece_of_block[2 * KERNEL_MAX_BLOCKS];
    uint16_t marks[KERNEL_MAX_BLOCKS + BLOCKS_IN_A_WORD];
} Stretch;

static Site site_of(const Stretch *stretch, uint32_t place)
{
    return stretch->origins[stretch->piece_of_block[place / BLOCK_PLACES]] + place * QGRAM_STRIDE;
}

/* A run of one byte may mark every place. */
static bool is_in_a_run(const Stretch *stretch, uint32_t block)
{
    if (stretch->marks[block] != UINT16_MAX)
        return false;
    const Sweep *sweep = stretch->pass.sweep;
    Site site = site_of(stretch, block * BLOCK_PLACES);
    SpanScan scan = sweep_scan(sweep, site_span(site));
    return qgram_block_repeats(&scan, site_offset(site) + QGRAM_LEAD - sweep->spans[site_span(site)].offset);
}

static uint64_t word_of_marks(const Stretch *stretch, uint32_t block)
{
    return load_u64((const uint8_t *)&stretch->marks[block]);
}

/* Takes the lowest few marks of a word. Writing them whether they are there or not spares a mispredicted
 * branch. */
AVX2 static inline uint32_t *list_lowest(uint32_t *out, uint32_t block, uint64_t *marks)
{
    int count = __builtin_popcountll(*marks);
    for (int i = 0; i < MARKS_AT_ONCE; i++) {
        out[i] = block * BLOCK_PLACES + (uint32_t)_tzcnt_u64(*marks);
        *marks &= *marks - 1;
    }
    return out + MIN(count, MARKS_AT_ONCE);
}

AVX2 static inline uint32_t *list_word(const Stretch *stretch, uint32_t *out, uint32_t block)
{
    uint64_t marks = word_of_marks(stretch, block);
    if (__builtin_popcountll(marks) >= BLOCK_PLACES)
        for (uint32_t i = 0; i < BLOCKS_IN_A_WORD; i++)
            if (is_in_a_run(stretch, block + i))
                marks &= ~((uint64_t)UINT16_MAX << BLOCK_PLACES * i);
    while (marks)
        out = list_lowest(out, block, &marks);
    return out;
}

/* Returns how many places are marked. */
AVX2 static uint32_t list_places(const Stretch *stretch, uint32_t *places)
{
    static_assert(KERNEL_MAX_BLOCKS <= BLOCKS_IN_A_WORD * WORD_BITS,
                  "one word has a bit for each word of marks");
    uint64_t marked = 0;
    for (uint32_t word = (stretch->block_count + BLOCKS_IN_A_WORD - 1) / BLOCKS_IN_A_WORD; word-- > 0;)
        marked = 2 * marked + (word_of_marks(stretch, word * BLOCKS_IN_A_WORD) != 0);
    uint32_t *end = places;
    for (; marked; marked &= marked - 1)
        end = list_word(stretch, end, BLOCKS_IN_A_WORD * (uint32_t)_tzcnt_u64(marked));
    return (uint32_t)(end - places);
}

static void mark(Stretch *stretch)
{
    const Sweep *sweep = stretch->pass.sweep;
    const QgramTables *tables = &stretch->pass.filter->qgram;
    sweep->kernel(INDEX_TABLE(sweep->index, uint16_t, tables->words), tables->shift, stretch->pieces,
                  stretch->piece_count, stretch->marks);
    for (uint32_t piece = 0, end = 0; piece < stretch->piece_count; piece++) {
        end += stretch->pieces[piece].block_count;
        stretch->marks[end - 1] &= stretch->last_marks[piece];
    }
    memset(&stretch->marks[stretch->block_count], 0, sizeof(uint64_t));
}

AVX2 static void search_stretch(Stretch *stretch)
{
    Site sites[KERNEL_MAX_BLOCKS * BLOCK_PLACES + SPARE_SITES];
    mark(stretch);
    uint32_t count = list_places(stretch, sites);
    for (uint32_t i = 0; i < count; i++)
        sites[i] = site_of(stretch, sites[i]);
    leads_follow(&stretch->pass, sites, count);
    stretch->piece_count = stretch->block_count = 0;
}

/* Adds as much of `size` bytes from `site` as there is room for, and returns how much that is. */
AVX2 static inline uint32_t add_piece(Stretch *stretch, Site site, uint32_t size)
{
    uint32_t piece = stretch->piece_count++, first_block = stretch->block_count;
    size = MIN(size, (KERNEL_MAX_BLOCKS - first_block) * QGRAM_BLOCK);
    uint32_t block_count = (size + QGRAM_BLOCK - 1) / QGRAM_BLOCK;
    stretch->pieces[piece] =
        (Piece){ (const uint8_t *)stretch->pass.sweep->batch + site_offset(site), block_count };
    stretch->origins[piece] = site - first_block * QGRAM_BLOCK;
    stretch->last_marks[piece] = UINT16_MAX >> -size % QGRAM_BLOCK / QGRAM_STRIDE;
    /* A few vector stores, whose excess the next piece overwrites. */
    for (size_t done = 0; done < KERNEL_MAX_BLOCKS; done += sizeof(__m256i))
        _mm256_storeu_si256((__m256i *)&stretch->piece_of_block[first_block + done],
                            _mm256_set1_epi8((char)piece));
    stretch->block_count += block_count;
    return size;
}

AVX2 static inline void add_part(Stretch *stretch, uint32_t number, uint32_t from, uint32_t to)
{
    Site start = number << SITE_OFFSET_BITS | (stretch->pass.sweep->spans[number].offset - QGRAM_LEAD);
    while (from < to) {
        from += add_piece(stretch, start + from, to - from);
        if (stretch->block_count == KERNEL_MAX_BLOCKS)
            search_stretch(stretch);
    }
}

/*
 * A window searches its own start even if that is shared, since the window before it passes over the later
 * blocks of a run. It takes up again where a key could reach beyond the shared bytes.
 */
AVX2 static inline void add_span(Stretch *stretch, uint32_t number)
{
    enum { OWN_START = HEAD_SIZE + 4 * KEY_MAX_LENGTH };
    const Pass *pass = &stretch->pass;
    uint32_t shared = pass->overlaps[number].shared, from = 0;
    if (shared > OWN_START + KEY_MAX_LENGTH) {
        add_part(stretch, number, 0, OWN_START);
        from = shared - KEY_MAX_LENGTH;
    }
    add_part(stretch, number, from, MIN(pass->sweep->spans[number].length, pass->filter->reach));
}

AVX2 void stretches_search(const Sweep *sweep, const Filter *filter, const SpanList *spans)
{
    Stretch stretch; /* no initialiser: it is large, and a sweep may be short */
    stretch.pass.sweep = sweep;
    stretch.pass.filter = filter;
    stretch.piece_count = stretch.block_count = 0;
    overlaps_find(sweep, filter, spans, stretch.pass.overlaps);
    for (uint32_t i = 0; i < spans->count; i++)
        add_span(&stretch, spans->numbers[i]);
    if (stretch.block_count > 0)
        search_stretch(&stretch);
}
