/* The literal filters and the search for a content, against a naive search on seeded random input. */
#include "gpu/filter/filter.h"
#include "gpu/filter/sieve.h"
#include "gpu/filter/tables.h"
#include "gpu/filter/vector.h"
#include "gpu/search.h"

typedef struct {
    const char *name;
    Bytes alphabet; /* empty for every byte */
    uint32_t key_count, min_length, max_length, rounds;
} Shape;

static const Shape shapes[] = {
    { "one-key", { (const uint8_t *)"abAB", 4 }, 1, 2, 12, 200 },
    { "two-letters", { (const uint8_t *)"ab", 2 }, 40, 2, KEY_MAX_LENGTH, 20 },
    { "cases-and-zeros", { (const uint8_t *)"aAzZ@`\0 \xff", 9 }, 200, 2, 10, 20 },
    { "long-keys", { (const uint8_t *)"abcdefgh", 8 }, 30, 12, KEY_MAX_LENGTH, 20 },
    { "any-bytes", { NULL, 0 }, 300, 2, KEY_MAX_LENGTH, 10 },
    { "many-keys", { NULL, 0 }, 8000, 6, 8, 1 },
};

static void (*const builders[])(const KeySet *, GByteArray *, Filter *) = {
    [FILTER_QGRAM] = qgram_build,
    [FILTER_AC] = ac_build,
    [FILTER_B2G] = b2g_build,
};

static uint32_t below(GRand *random, size_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (gint32)limit);
}

static void fill(GRand *random, Bytes alphabet, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes[i] =
            alphabet.length ? alphabet.at[below(random, alphabet.length)] : (uint8_t)below(random, 256);
}

static void repeat_start(uint8_t *bytes, size_t count, size_t period)
{
    for (size_t i = period; i < count; i++)
        bytes[i] = bytes[i - period];
}

static Key random_key(GRand *random, const Shape *shape)
{
    Key key = {
        .length = (uint8_t)(shape->min_length + below(random, shape->max_length - shape->min_length + 1)),
        .reach = below(random, 4) ? UINT32_MAX : 1 + below(random, 400),
        .earliest = (uint16_t)(below(random, 4) ? 0 : below(random, HEAD_SIZE + 1)),
        .flags = below(random, 2) ? KEY_NOCASE : 0,
    };
    fill(random, shape->alphabet, key.bytes, key.length);
    if (below(random, 8) == 0)
        repeat_start(key.bytes, key.length, 1 + below(random, 2));
    return filters_can_find(key_bytes(&key)) ? key : random_key(random, shape);
}

/* Noise with runs and keys in it. The padding has them too, and some keys straddle the span's ends. */
static void plant(GRand *random, const Shape *shape, const Key *keys, uint8_t *padded, size_t size)
{
    fill(random, shape->alphabet, padded, size);
    for (size_t i = 0; i < 4 + size / 64; i++) {
        const Key *key = &keys[below(random, shape->key_count)];
        size_t ends[] = { BATCH_PADDING - below(random, 2),
                          size - BATCH_PADDING - key->length + below(random, 2) };
        size_t at = below(random, 4) ? below(random, size - key->length) : ends[below(random, 2)];
        memcpy(padded + at, key->bytes, key->length);
        if (below(random, 4) == 0)
            padded[at + below(random, key->length)] ^= 0x20;
        if (below(random, 16) == 0)
            repeat_start(padded + at, MIN(size - at, 400), 2);
    }
}

static bool is_there_naively(const Key *key, const SpanScan *scan)
{
    uint8_t ignored = key->flags & KEY_NOCASE ? 0x20 : 0;
    for (uint32_t start = key->earliest; start + key->length <= MIN(scan->length, key->reach); start++) {
        uint32_t same = 0;
        while (same < key->length && (scan->text[start + same] | ignored) == (key->bytes[same] | ignored))
            same++;
        if (same == key->length)
            return true;
    }
    return false;
}

static void note_key(void *found, uint32_t unit G_GNUC_UNUSED, uint32_t key)
{
    ((bool *)found)[key] = true;
}

static void assert_found(const SpanScan *scan, const bool *expected, uint32_t count)
{
    g_assert_cmpmem(scan->context, count, expected, count);
    memset(scan->context, 0, count);
}

/* Whole with each kernel that this processor has, and block by block as on a device. */
static void check_filter(const SpanScan *scan, const Filter *filter, const bool *expected, uint32_t count)
{
    for (Vectors vectors = 0; vectors < VECTORS_COUNT; vectors++)
        if (qgram_kernel(vectors)) {
            filter_scan_span(scan, filter, qgram_kernel(vectors));
            assert_found(scan, expected, count);
        }
    for (uint32_t from = 0, extent = scan_extent(scan, filter); from < extent; from += QGRAM_BLOCK)
        filter_scan(scan, filter, from, MIN(from + QGRAM_BLOCK, extent));
    assert_found(scan, expected, count);
}

static void check_spans(GRand *random, const Shape *shape, const Index *index, const Filter *filters,
                        const Filter *sieve)
{
    static const uint32_t max_lengths[] = { 3, 10, 40, 70, 300, 300, 1100, 9000 };
    const Key *keys = INDEX_TABLE(index, Key, index->keys);
    g_autofree bool *found = g_new0(bool, shape->key_count), *expected = g_new(bool, shape->key_count);
    for (size_t i = 0; i < G_N_ELEMENTS(max_lengths); i++) {
        uint32_t length = below(random, max_lengths[i]);
        g_autofree uint8_t *padded = g_malloc(length + 2 * BATCH_PADDING);
        plant(random, shape, keys, padded, length + 2 * BATCH_PADDING);
        SpanScan scan = { index, padded + BATCH_PADDING, length, 0, note_key, found };
        for (uint32_t key = 0; key < shape->key_count; key++)
            expected[key] = is_there_naively(&keys[key], &scan);
        for (FilterAlgorithm algorithm = FILTER_QGRAM; algorithm <= FILTER_B2G; algorithm++)
            check_filter(&scan, &filters[algorithm], expected, shape->key_count);
        if (sieve_is_usable()) {
            sieve_scan(&scan, sieve);
            assert_found(&scan, expected, shape->key_count);
        }
    }
}

static void test_filters_agree_with_naive_search(const void *data)
{
    const Shape *shape = data;
    g_autoptr(Rarity) rarity = rarity_new(&(Program){ 0 });
    g_autofree Key *keys = g_new(Key, shape->key_count);
    g_autofree uint32_t *numbers = g_new(uint32_t, shape->key_count);
    for (uint32_t seed = 0; seed < shape->rounds; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        for (uint32_t i = 0; i < shape->key_count; i++) {
            keys[i] = random_key(random, shape);
            numbers[i] = i;
        }
        g_autoptr(GByteArray) block = g_byte_array_new();
        block_add(block, &(Index){ 0 }, sizeof(Index));
        uint32_t keys_at = block_add(block, keys, shape->key_count * sizeof(Key));

        const KeySet set = { keys, numbers, shape->key_count, rarity };
        Filter filters[G_N_ELEMENTS(builders)], sieve = { .reach = UINT32_MAX };
        sieve_build(&set, block, &sieve);
        for (FilterAlgorithm algorithm = FILTER_QGRAM; algorithm <= FILTER_B2G; algorithm++) {
            filters[algorithm] = (Filter){ .reach = UINT32_MAX, .algorithm = algorithm };
            builders[algorithm](&set, block, &filters[algorithm]);
        }
        g_assert_cmpint(filters[FILTER_AC].ac.is_wide, ==, shape->key_count * AC_DEPTH > AC_NARROW_MARK);
        Index *index = (Index *)block->data;
        index->keys = keys_at;
        check_spans(random, shape, index, filters, &sieve);
    }
}

static void test_kernels_mark_alike(void)
{
    enum { SHIFT = 3, BLOCKS = KERNEL_MAX_BLOCKS };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint16_t words[(1 << (16 - SHIFT)) + 1];
    uint32_t expected[BLOCKS], marks[BLOCKS];
    uint8_t text[BLOCKS * QGRAM_BLOCK + BATCH_PADDING];
    fill(random, (Bytes){ 0 }, (uint8_t *)words, sizeof words);
    fill(random, (Bytes){ 0 }, text, sizeof text);
    qgram_kernel(VECTORS_NONE)(words, SHIFT, text, BLOCKS, expected);
    for (Vectors vectors = VECTORS_AVX2; vectors < VECTORS_COUNT; vectors++)
        if (qgram_kernel(vectors)) {
            qgram_kernel(vectors)(words, SHIFT, text, BLOCKS, marks);
            g_assert_cmpmem(marks, sizeof marks, expected, sizeof expected);
        }
}

static void test_aligned_loads_give_any_word(void)
{
    const uint64_t words[] = { 0x8877665544332211, 0xf0e0d0c0b0a09080, 0x0102030405060708 };
    for (size_t i = 0; i < 2 * sizeof *words; i++)
        g_assert_cmphex(load_u64_in_halves((const uint8_t *)words + i), ==,
                        load_u64((const uint8_t *)words + i));
}

static uint32_t search_naively(Literal literal, const uint8_t *text, uint32_t length)
{
    for (uint32_t at = 0; at + literal.length <= length; at++) {
        Bytes here = { text + at, literal.length }, wanted = { literal.bytes, literal.length };
        if (literal.nocase ? bytes_equal_nocase(here, wanted) : bytes_equal(here, wanted))
            return at;
    }
    return SEARCH_NONE;
}

static void test_search_finds_the_first(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 50000; round++) {
        uint8_t bytes[KEY_MAX_LENGTH + BATCH_PADDING] = { 0 };
        Literal literal = { bytes, 1 + below(random, below(random, 4) ? 6 : KEY_MAX_LENGTH),
                            below(random, 2) };
        uint32_t length = below(random, 200);
        g_autofree uint8_t *text = g_malloc(length + BATCH_PADDING);
        fill(random, BYTES("az`{"), bytes, literal.length);
        fill(random, BYTES("aazzAZ`{@["), text, length + BATCH_PADDING);
        memcpy(text + below(random, length + 1), bytes, literal.length - below(random, 2));
        uint32_t expected = search_naively(literal, text, length);
        g_assert_cmpuint(search_literal(literal, text, length), ==, expected);
        if (length >= literal.length)
            g_assert_cmpuint(search_places_plainly(literal, text, length - literal.length + 1), ==, expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autofree char *path = g_strconcat("/filters/agree-with-naive-search/", shapes[i].name, NULL);
        g_test_add_data_func(path, &shapes[i], test_filters_agree_with_naive_search);
    }
    g_test_add_func("/filters/kernels-mark-alike", test_kernels_mark_alike);
    g_test_add_func("/filters/aligned-loads-give-any-word", test_aligned_loads_give_any_word);
    g_test_add_func("/search/finds-the-first", test_search_finds_the_first);
    return g_test_run();
}
