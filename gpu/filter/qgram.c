#include "gpu/filter/qgram.h"

#include "gpu/filter/tables.h"

enum {
    HASH_BITS = 16,
    CACHED_WORDS = 1 << 14,    /* a table up to this size stays in the fastest cache */
    FOLDED_BYTES = 128,        /* the values of a byte that a table tells apart */
    MAX_LONG_BITS = 22,
};

typedef struct {
    const KeySet *set;
    QgramTables tables;
    uint16_t *words;
    uint32_t *short_bits, *long_words;
    Sorter clues;
} Builder;

/* Bytes outside the key are zero. */
static uint32_t gram_at(const Key *key, int offset)
{
    return offset < 0 ? (uint32_t)load_u64(key->bytes) << 8 : (uint32_t)load_u64(key->bytes + offset);
}

/* Whether one of the gram's first three bytes is outside the key. */
static bool has_gap(const Key *key, int offset)
{
    return offset < 0 || offset + GRAM_SIZE - 1 > key->length;
}

static bool is_long(const Key *key, int offset)
{
    return offset >= 0 && offset + sizeof(uint64_t) <= key->length;
}

static void add_long_gram(Builder *builder, uint64_t bytes, const Clue *clue)
{
    const QgramTables *tables = &builder->tables;
    uint32_t hash = qgram_long_hash(bytes), bucket = hash >> tables->long_shift;
    builder->words[qgram_word((uint32_t)bytes, tables->shift)] |= qgram_bits((uint32_t)bytes);
    builder->long_words[bucket] |= bucket_bit(hash, tables->long_shift);
    sorter_add(&builder->clues, qgram_word_count(tables->shift) + bucket, clue);
}

static void add_gram(Builder *builder, uint32_t gram, bool knows_last_byte, const Clue *clue)
{
    uint32_t word = qgram_word(gram, builder->tables.shift);
    builder->words[word] |= qgram_bits(gram) | (knows_last_byte ? 0 : 0xff00);
    builder->short_bits[word / 32] |= UINT32_C(1) << word % 32;
    sorter_add(&builder->clues, word, clue);
}

/* A gram with a gap enters with each value that could fill it. */
static void add_grams(Builder *builder, const Key *key, int offset, Clue clue)
{
    uint32_t gram = gram_at(key, offset);
    bool knows_last_byte = offset + GRAM_SIZE <= key->length;
    clue = clue_moved(clue, offset);
    if (is_long(key, offset)) {
        add_long_gram(builder, load_u64(key->bytes + offset), &clue);
        return;
    }
    if (!has_gap(key, offset)) {
        add_gram(builder, gram, knows_last_byte, &clue);
        return;
    }
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++)
        if (byte == (byte & (uint8_t)FOLD_MASK))
            add_gram(builder, gram | byte << (offset < 0 ? 0 : 16), knows_last_byte, &clue);
}

static int score_offset(const Builder *builder, const Key *key, int offset)
{
    enum { COST_OF_SHORT = 3 * RARITY_BIT, COST_OF_PART = 3 * RARITY_BIT, COST_OF_GAP = 8 * RARITY_BIT };
    Bytes known = offset < 0 ? bytes_head(key_bytes(key), GRAM_SIZE - 1)
                             : bytes_head(bytes_after(key_bytes(key), (size_t)offset), GRAM_SIZE);
    int score = rarity_of_gram(builder->set->rarity, known) - (known.length < GRAM_SIZE ? COST_OF_PART : 0);
    uint32_t gram = gram_at(key, offset);
    if ((gram & (uint32_t)FOLD_MASK) == 0)
        return G_MININT;
    return score - (is_long(key, offset) ? 0 : COST_OF_SHORT) - (has_gap(key, offset) ? COST_OF_GAP : 0);
}

/* The best offset for a gram among `first` and those a stride further on. */
static int best_offset(const Builder *builder, const Key *key, int first)
{
    int best = first, best_score = score_offset(builder, key, first);
    for (int offset = first + QGRAM_STRIDE; !has_gap(key, offset); offset += QGRAM_STRIDE) {
        int score = score_offset(builder, key, offset);
        if (score > best_score) {
            best_score = score;
            best = offset;
        }
    }
    return best;
}

/* A false mark costs as much as a hundred look-ups, so a table that reads many bytes is as sparse as the cache allows. */
static uint32_t shift_for(const KeySet *set)
{
    enum { SPARSE = 32, MODERATE = 6, DENSE = 2 };
    size_t grams = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        uint32_t length = set->keys[set->numbers[i]].length;
        grams += QGRAM_STRIDE + (length < GRAM_SIZE ? (GRAM_SIZE - length) * FOLDED_BYTES : 0);
    }
    return hash_shift_for(MAX(MIN(grams * (set->is_bulk ? SPARSE : MODERATE), CACHED_WORDS), grams * DENSE), HASH_BITS) -
           (32 - HASH_BITS);
}

void qgram_build(const KeySet *set, GByteArray *block, Filter *filter)
{
    QgramTables tables = { .shift = shift_for(set), .long_shift = hash_shift_for(set->count, MAX_LONG_BITS) };
    uint32_t word_count = qgram_word_count(tables.shift), long_count = 1U << (32 - tables.long_shift);
    g_autofree uint16_t *words = g_new0(uint16_t, word_count + 1);
    g_autofree uint32_t *short_bits = g_new0(uint32_t, word_count / 32 + 1);
    g_autofree uint32_t *long_words = g_new0(uint32_t, long_count);
    Builder builder = { set, tables, words, short_bits, long_words, sorter_new(sizeof(Clue)) };

    for (uint32_t i = 0; i < set->count; i++) {
        const Key *key = &set->keys[set->numbers[i]];
        Clue clue = clue_for(set, set->numbers[i], 0);
        for (int first = -QGRAM_LEAD; first < QGRAM_STRIDE - QGRAM_LEAD; first++)
            add_grams(&builder, key, best_offset(&builder, key, first), clue);
    }
    tables.words = block_add(block, words, (word_count + 1) * sizeof *words);
    tables.short_bits = block_add(block, short_bits, (word_count / 32 + 1) * sizeof *short_bits);
    tables.long_words = block_add(block, long_words, long_count * sizeof *long_words);
    filter->qgram = tables;
    filter->clues = sorter_finish(&builder.clues, word_count + long_count, block);
}
