#include "gpu/filter/qgram.h"

#include "gpu/filter/tables.h"

enum {
    HASH_BITS = 16,
    MIN_WORDS = 1 << 10,
    CACHED_WORDS = 1 << 14, /* a table up to this size stays in the fastest cache */
    FOLDED_BYTES = 128,     /* the values of a byte that a table tells apart */
    MAX_BUCKET_BITS = 22,
};

/* What counts for and against a gram, in bits of rarity. */
enum { BONUS_KNOWN = 3, COST_CROWDED = 2, COST_SHORT_FORM = 3, COST_PART = 3, COST_GAP = 8 };

typedef struct {
    const KeySet *set;
    QgramTables tables;
    uint16_t *words;
    uint32_t *bucket_words;
    Sorter clues;
} Builder;

/* The byte before a key reads as zero. */
static uint64_t bytes_at(const Key *key, int offset)
{
    return offset < 0 ? load_u64(key->bytes) << 8 : load_u64(key->bytes + offset);
}

/* Whether one of the gram's first three bytes is outside the key. */
static bool has_gap(const Key *key, int offset)
{
    return offset < 0 || offset + GRAM_SIZE - 1 > key->length;
}

static Form form_for(const Key *key, int offset)
{
    int known = key->length - offset;
    if (offset < 0)
        return FORM_SECOND_PAIR;
    if (known >= GRAM_SIZE)
        return known >= (int)sizeof(uint64_t) ? FORM_EIGHT : FORM_FOUR;
    return known > 2 && (uint16_t)(bytes_at(key, offset) & FOLD_MASK) == 0 ? FORM_SECOND_PAIR
                                                                           : FORM_FIRST_PAIR;
}

static void add_clue(Builder *builder, const Key *key, int offset, Clue clue)
{
    uint32_t hash = qgram_form_hash(bytes_at(key, offset), form_for(key, offset)),
             shift = builder->tables.bucket_shift;
    builder->bucket_words[hash >> shift] |= bucket_bit(hash, shift);
    sorter_add(&builder->clues, hash >> shift, &clue);
}

/* A gram with a gap enters with each value that could fill it. */
static void add_grams(Builder *builder, const Key *key, int offset)
{
    uint32_t any_last_byte = offset + GRAM_SIZE <= key->length ? 0 : 0xff00;
    for (uint32_t filler = 0; filler <= (has_gap(key, offset) ? UINT8_MAX : 0); filler++) {
        uint32_t gram = (uint32_t)bytes_at(key, offset) | filler << (offset < 0 ? 0 : 16);
        builder->words[qgram_word(gram, builder->tables.shift)] |= qgram_bits(gram) | any_last_byte;
    }
}

/*
 * A gram that passes already lets nothing more through. One that joins others in a word lets their blends
 * through.
 */
static int cost_of_company(const Builder *builder, uint32_t gram)
{
    uint32_t word = builder->words[qgram_word(gram, builder->tables.shift)], bits = qgram_bits(gram);
    return (word & bits) == bits ? -BONUS_KNOWN : word ? COST_CROWDED : 0;
}

static int cost_of_offset(const Builder *builder, const Key *key, int offset)
{
    int cost = form_for(key, offset) == FORM_EIGHT ? 0 : COST_SHORT_FORM;
    if (has_gap(key, offset))
        return cost + COST_PART + COST_GAP;
    if (offset + GRAM_SIZE > key->length)
        return cost + COST_PART;
    return cost + cost_of_company(builder, (uint32_t)bytes_at(key, offset));
}

static int score_offset(const Builder *builder, const Key *key, int offset)
{
    /* Runs of zeros or spaces are too usual for any gram. */
    if ((uint32_t)(bytes_at(key, offset) & FOLD_MASK) == 0)
        return G_MININT;
    Bytes known = offset < 0 ? bytes_head(key_bytes(key), GRAM_SIZE - 1)
                             : bytes_head(bytes_after(key_bytes(key), (size_t)offset), GRAM_SIZE);
    return rarity_of_gram(builder->set->rarity, known) - cost_of_offset(builder, key, offset) * RARITY_BIT;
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

/*
 * A false mark costs as much as a hundred look-ups, so a table that reads many bytes is as sparse as the
 * cache allows.
 */
static uint32_t shift_for(const KeySet *set)
{
    enum { SPARSE = 32, MODERATE = 6, DENSE = 2 };
    size_t grams = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        uint32_t length = set->keys[set->numbers[i]].length;
        grams += QGRAM_STRIDE + (length < GRAM_SIZE ? (GRAM_SIZE - length) * FOLDED_BYTES : 0);
    }
    return hash_shift_for(
               MAX(CLAMP(grams * (set->is_bulk ? SPARSE : MODERATE), MIN_WORDS, CACHED_WORDS), grams * DENSE),
               HASH_BITS) -
           (32 - HASH_BITS);
}

void qgram_build(const KeySet *set, GByteArray *block, Filter *filter)
{
    enum { MIN_BUCKETS = 256 };
    QgramTables tables = {
        .shift = shift_for(set),
        .bucket_shift = hash_shift_for(MAX((size_t)set->count * QGRAM_STRIDE, MIN_BUCKETS), MAX_BUCKET_BITS),
    };
    uint32_t word_count = 1U << (HASH_BITS - tables.shift), bucket_count = 1U << (32 - tables.bucket_shift);
    g_autofree uint16_t *words = g_new0(uint16_t, word_count + 1);
    g_autofree uint32_t *bucket_words = g_new0(uint32_t, bucket_count);
    Builder builder = { set, tables, words, bucket_words, sorter_new(sizeof(Clue)) };

    for (uint32_t i = 0; i < set->count; i++) {
        const Key *key = &set->keys[set->numbers[i]];
        Clue clue = clue_for(set, set->numbers[i], 0);
        for (int first = -QGRAM_LEAD; first < QGRAM_STRIDE - QGRAM_LEAD; first++) {
            int offset = best_offset(&builder, key, first);
            add_grams(&builder, key, offset);
            add_clue(&builder, key, offset, clue_moved(clue, offset));
        }
    }
    tables.words = block_add(block, words, (word_count + 1) * sizeof *words);
    tables.bucket_words = block_add(block, bucket_words, bucket_count * sizeof *bucket_words);
    filter->qgram = tables;
    filter->clues = sorter_finish(&builder.clues, bucket_count, block);
}
