#include "gpu/filter/qgram.h"

#include "gpu/filter/tables.h"

enum {
    WORDS_PER_GRAM = 3,
    MAX_WORD_BITS = 19,
    FOLDED_BYTES = 128,       /* the values of a byte that a table tells apart */
    CROWDING = RARITY_BIT / 2, /* the cost of each clue that a bucket already has */
};

typedef struct {
    const KeySet *set;
    uint32_t shift;
    uint32_t *words;
    uint32_t *loads; /* clues in each bucket */
    Sorter clues;
} Builder;

/* Bytes outside the key are zero. */
static uint32_t gram_at(const Key *key, int offset)
{
    return offset < 0 ? (uint32_t)load_u64(key->bytes) << 8 : (uint32_t)load_u64(key->bytes + offset);
}

static void add_gram(Builder *builder, uint32_t gram, bool knows_last_byte, const Clue *clue)
{
    uint32_t bucket = qgram_triple_hash(gram) >> builder->shift;
    builder->words[bucket] |= qgram_lower_bit(gram, builder->shift) | (knows_last_byte ? qgram_upper_bit(gram) : 0xffff0000);
    builder->loads[bucket]++;
    sorter_add(&builder->clues, bucket, clue);
}

/* Of a gram's first three bytes at most one is outside the key, and the gram enters with each value of it. */
static void add_grams(Builder *builder, const Key *key, int offset, Clue clue)
{
    uint32_t gram = gram_at(key, offset);
    bool knows_last_byte = offset + GRAM_SIZE <= key->length;
    clue = clue_moved(clue, offset);
    if (offset >= 0 && offset + GRAM_SIZE - 1 <= key->length) {
        add_gram(builder, gram, knows_last_byte, &clue);
        return;
    }
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++)
        if (byte == (byte & (uint8_t)FOLD_MASK))
            add_gram(builder, gram | byte << (offset < 0 ? 0 : 16), knows_last_byte, &clue);
}

/* The best even or odd offset for a gram. Only a key that has no other choice gets one with a gap. */
static int best_offset(const Builder *builder, const Key *key, int parity)
{
    int best = -parity, best_score = G_MININT;
    for (int offset = parity; offset + GRAM_SIZE - 1 <= key->length; offset += QGRAM_STRIDE) {
        Bytes gram = bytes_head(bytes_after(key_bytes(key), (size_t)offset), GRAM_SIZE);
        uint32_t load = builder->loads[qgram_triple_hash(gram_at(key, offset)) >> builder->shift];
        int score = rarity_of_gram(builder->set->rarity, gram) - (int)load * CROWDING;
        if (gram.length < GRAM_SIZE)
            score -= 4 * RARITY_BIT;
        if (score > best_score) {
            best_score = score;
            best = offset;
        }
    }
    return best;
}

static size_t gram_total(const KeySet *set)
{
    size_t total = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        uint32_t length = set->keys[set->numbers[i]].length;
        total += QGRAM_STRIDE + (length < GRAM_SIZE ? (GRAM_SIZE - length) * FOLDED_BYTES : 0);
    }
    return total;
}

void qgram_build(const KeySet *set, GByteArray *block, Filter *filter)
{
    uint32_t shift = hash_shift_for(gram_total(set) * WORDS_PER_GRAM / 2, MAX_WORD_BITS);
    uint32_t word_count = 1U << (32 - shift);
    g_autofree uint32_t *words = g_new0(uint32_t, word_count);
    g_autofree uint32_t *loads = g_new0(uint32_t, word_count);
    Builder builder = { set, shift, words, loads, sorter_new(sizeof(Clue)) };

    for (uint32_t i = 0; i < set->count; i++) {
        const Key *key = &set->keys[set->numbers[i]];
        Clue clue = clue_for(set, set->numbers[i], 0);
        for (int parity = 0; parity < QGRAM_STRIDE; parity++)
            add_grams(&builder, key, best_offset(&builder, key, parity), clue);
    }
    filter->qgram = (QgramTables){ block_add(block, words, word_count * sizeof *words), shift };
    filter->clues = sorter_finish(&builder.clues, word_count, block);
}
