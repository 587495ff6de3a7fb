/* The literal filters and the search for a content, against a naive search on seeded random input. */
#include "gpu/filter/avx2.h"
#include "gpu/filter/filter.h"
#include "gpu/filter/sieve.h"
#include "gpu/filter/sweep.h"
#include "gpu/filter/tables.h"
#include "gpu/interpreter/search.h"
#include "proto/batch_builder.h"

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

/* Noise with runs and keys in it. */
static void plant(GRand *random, const Shape *shape, const Key *keys, uint8_t *text, size_t size)
{
    fill(random, shape->alphabet, text, size);
    for (size_t i = 0; i < 4 + size / 64; i++) {
        const Key *key = &keys[below(random, shape->key_count)];
        size_t at = below(random, size - key->length);
        memcpy(text + at, key->bytes, key->length);
        if (below(random, 4) == 0)
            text[at + below(random, key->length)] ^= 0x20;
        if (below(random, 64) == 0)
            repeat_start(text + at, MIN(size - at, 900), 2);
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

enum { BODY_SIZE = 12000, SPAN_COUNT = 16, MAX_WINDOW = 6000 };

/* Just inside the span, or a byte beyond it. */
static void put_keys_on_edges(GRand *random, const Key *key, uint8_t *text, uint32_t length)
{
    memcpy(text + length + below(random, 2) - key->length, key->bytes, key->length);
    if (below(random, 2))
        memcpy(text - below(random, 2), key->bytes, key->length);
}

/*
 * Windows of one body, as two flows carry it. Some lie in the body itself, and the others in a copy, which
 * may have been changed. There are keys around them too.
 */
static BatchHeader *random_batch(GRand *random, const Shape *shape, const Key *keys)
{
    static const uint32_t max_lengths[] = { 3, 10, 40, 70, 300, 1100, 2000, 2000, MAX_WINDOW, MAX_WINDOW };
    uint8_t *buffer = g_malloc(BATCH_MAX_SIZE), body[BODY_SIZE + 2 * BATCH_PADDING];
    plant(random, shape, keys, body, sizeof body);
    BatchBuilder builder;
    batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    uint32_t body_at = batch_add_bytes(&builder, (Bytes){ body, sizeof body }) + BATCH_PADDING;
    for (uint32_t i = 0, base = 0; i < SPAN_COUNT;
         i++, base += below(random, (BODY_SIZE - MAX_WINDOW) / SPAN_COUNT)) {
        Span span = { body_at + base, below(random, max_lengths[below(random, G_N_ELEMENTS(max_lengths))]),
                      base };
        if (below(random, 2)) {
            span.offset = batch_add_bytes(&builder, (Bytes){ body + base, span.length + 2 * BATCH_PADDING }) +
                          BATCH_PADDING;
            if (below(random, 2))
                put_keys_on_edges(random, &keys[below(random, shape->key_count)], buffer + span.offset,
                                  span.length);
        }
        batch_add_unit(&builder, &(Unit){ .source_port = below(random, 4) == 0 });
        batch_add_span(&builder, span);
    }
    batch_finish(&builder);
    batch_builder_clear(&builder);
    return (BatchHeader *)buffer;
}

/* For each span, whether each key is there. */
typedef struct {
    uint32_t key_count;
    bool *found, *expected;
} Outcome;

static void note_key(void *context, uint32_t span_number, uint32_t key)
{
    const Outcome *outcome = context;
    outcome->found[span_number * outcome->key_count + key] = true;
}

static void assert_found(const Outcome *outcome)
{
    size_t size = (size_t)SPAN_COUNT * outcome->key_count;
    g_assert_cmpmem(outcome->found, size, outcome->expected, size);
    memset(outcome->found, 0, size);
}

/* In one sweep with each kernel that this processor has, and block by block as on a device. */
static void check_filter(Sweep sweep, const Filter *filter)
{
    for (Vectors vectors = 0; vectors < VECTORS_COUNT; vectors++) {
        sweep.kernel = qgram_kernel(vectors);
        if (vectors != VECTORS_NONE && !(sweep.kernel && filter->algorithm == FILTER_QGRAM))
            continue;
        sweep_plan(&sweep, &(KeyPlan){ .filters[FILTER_WHOLE] = *filter });
        assert_found(sweep.context);
    }
    for (uint32_t number = 0; number < sweep.count; number++) {
        SpanScan scan = sweep_scan(&sweep, number);
        for (uint32_t from = 0, extent = scan_extent(&scan, filter); from < extent; from += QGRAM_BLOCK)
            filter_scan(&scan, filter, from, MIN(from + QGRAM_BLOCK, extent));
    }
    assert_found(sweep.context);
}

static void check_spans(GRand *random, const Shape *shape, const Index *index, const Filter *filters,
                        const Filter *sieve)
{
    const Key *keys = INDEX_TABLE(index, Key, index->keys);
    g_autofree BatchHeader *batch = random_batch(random, shape, keys);
    g_autofree bool *found = g_new0(bool, (size_t)SPAN_COUNT * shape->key_count);
    g_autofree bool *expected = g_new(bool, (size_t)SPAN_COUNT * shape->key_count);
    Outcome outcome = { shape->key_count, found, expected };
    const Sweep sweep = { index, batch, batch_spans(batch), SPAN_COUNT, NULL, note_key, &outcome };
    for (uint32_t number = 0; number < SPAN_COUNT; number++) {
        SpanScan scan = sweep_scan(&sweep, number);
        for (uint32_t key = 0; key < shape->key_count; key++)
            expected[number * shape->key_count + key] = is_there_naively(&keys[key], &scan);
    }
    for (FilterAlgorithm algorithm = FILTER_QGRAM; algorithm <= FILTER_B2G; algorithm++)
        check_filter(sweep, &filters[algorithm]);
    if (avx2_is_usable()) {
        sweep_plan(&sweep, &(KeyPlan){ .sieve = *sieve });
        assert_found(&outcome);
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

enum { WINDOW_SIZE = 1100, SECOND_BASE = 300 };

/* Searches a window from the start of `first`, and one from SECOND_BASE of `second`, for the index's one key.
 */
static void check_two_windows(const Index *index, const Filter *filter, const uint8_t *first,
                              const uint8_t *second)
{
    g_autofree uint8_t *buffer = g_malloc(BATCH_MAX_SIZE);
    BatchBuilder builder;
    batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    for (uint32_t base = 0; base <= SECOND_BASE; base += SECOND_BASE) {
        uint32_t offset = batch_add_bytes(&builder, (Bytes){ base ? second + base : first, WINDOW_SIZE });
        batch_add_unit(&builder, &(Unit){ 0 });
        batch_add_span(&builder, (Span){ offset, WINDOW_SIZE, base });
    }
    const BatchHeader *batch = batch_finish(&builder);
    batch_builder_clear(&builder);

    bool found[2] = { false };
    const Sweep sweep = {
        index, batch, batch_spans(batch), 2, qgram_best_kernel(), note_key, &(Outcome){ 1, found }
    };
    sweep_plan(&sweep, &(KeyPlan){ .filters[FILTER_WHOLE] = *filter });
    for (uint32_t number = 0; number < sweep.count; number++) {
        SpanScan scan = sweep_scan(&sweep, number);
        g_assert_cmpint(found[number], ==, is_there_naively(INDEX_TABLE(index, Key, index->keys), &scan));
    }
}

/* The key ends at every offset in turn: alone, in a second window that differs from the first, and after a
 * run. */
static void test_windows_that_overlap(const void *data)
{
    const Key key = *(const Key *)data;
    g_autoptr(Rarity) rarity = rarity_new(&(Program){ 0 });
    g_autoptr(GByteArray) block = g_byte_array_new();
    block_add(block, &(Index){ 0 }, sizeof(Index));
    uint32_t keys_at = block_add(block, &key, sizeof key);
    Filter filter = { .reach = UINT32_MAX, .algorithm = FILTER_QGRAM };
    qgram_build(&(KeySet){ &key, &(uint32_t){ 0 }, 1, rarity }, block, &filter);
    Index *index = (Index *)block->data;
    index->keys = keys_at;

    static const uint8_t blank[SECOND_BASE + WINDOW_SIZE];
    for (size_t end = key.length; end <= sizeof blank; end++) {
        uint8_t body[sizeof blank] = { 0 };
        memcpy(body + end - key.length, key.bytes, key.length);
        check_two_windows(index, &filter, body, body);
        check_two_windows(index, &filter, blank, body);
        memset(body, key.bytes[0], end - key.length);
        check_two_windows(index, &filter, body, body);
    }
}

/* Each place of a block has two bits of qgram_mark(), and one of a kernel's. */
static uint16_t squeezed(uint32_t marks)
{
    uint32_t kept = 0;
    for (uint32_t place = 0; place < BLOCK_PLACES; place++)
        kept |= (marks >> QGRAM_STRIDE * place & 1) << place;
    return (uint16_t)kept;
}

static void test_kernels_mark_alike(void)
{
    enum { SHIFT = 3, BLOCKS = KERNEL_MAX_BLOCKS, GAP = 5 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint16_t words[(1 << (16 - SHIFT)) + 1], expected[BLOCKS], marks[BLOCKS];
    uint8_t text[BLOCKS * QGRAM_BLOCK + GAP + BATCH_PADDING];
    fill(random, (Bytes){ 0 }, (uint8_t *)words, sizeof words);
    fill(random, (Bytes){ 0 }, text, sizeof text);
    const Piece pieces[] = { { text, 1 }, { text + QGRAM_BLOCK + GAP, BLOCKS - 1 } };
    for (size_t i = 0; i < BLOCKS; i++)
        expected[i] = squeezed(qgram_mark(words, SHIFT, text + i * QGRAM_BLOCK + (i > 0 ? GAP : 0)));
    for (Vectors vectors = VECTORS_AVX2; vectors < VECTORS_COUNT; vectors++)
        if (qgram_kernel(vectors)) {
            qgram_kernel(vectors)(words, SHIFT, pieces, G_N_ELEMENTS(pieces), marks);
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
    static const Key longest = { "the rarest QZXJ is in the middle", UINT32_MAX, .length = KEY_MAX_LENGTH };
    static const Key early_run = { "qqqqqqqq", .reach = 100, .length = 8 };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        g_autofree char *path = g_strconcat("/filters/agree-with-naive-search/", shapes[i].name, NULL);
        g_test_add_data_func(path, &shapes[i], test_filters_agree_with_naive_search);
    }
    g_test_add_data_func("/filters/windows-that-overlap/longest-key", &longest, test_windows_that_overlap);
    g_test_add_data_func("/filters/windows-that-overlap/early-run", &early_run, test_windows_that_overlap);
    g_test_add_func("/filters/kernels-mark-alike", test_kernels_mark_alike);
    g_test_add_func("/filters/aligned-loads-give-any-word", test_aligned_loads_give_any_word);
    g_test_add_func("/search/finds-the-first", test_search_finds_the_first);
    return g_test_run();
}
