/* The device's own ways to search for a content and to mark q-grams, against the plain ones. */
#include <glib.h>

#include "gpu/interpreter/search.h"
#include "gpu/stages/marking.h"
#include "proto/batch.h"

static void fill(GRand *random, const char *letters, uint8_t *bytes, uint32_t length)
{
    for (uint32_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)letters[g_rand_int_range(random, 0, (int)strlen(letters))];
}

static void test_finds_the_first(void)
{
    enum { LONGEST = 80 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[LONGEST];
        Literal literal = { bytes, g_rand_int_range(random, 1, round % 4 ? 8 : LONGEST),
                            g_rand_boolean(random) };
        uint32_t places = g_rand_int_range(random, 1, round % 10 ? 300 : 5000);
        uint32_t before = BATCH_PADDING + round % 16,
                 size = before + places + literal.length - 1 + BATCH_PADDING;
        g_autofree uint8_t *block = g_malloc(size);
        fill(random, round % 3 ? "az`{" : "aaaaaaaaaaaaz", bytes, literal.length);
        fill(random, round % 7 < 2 ? "aazzAZ`{@[" : "aZ----------", block, size);

        /* At times it stands just outside the text, or lacks its last byte. */
        int at = g_rand_int_range(random, -2, (int)places + 2);
        memcpy(block + before + at, bytes, literal.length - (round % 5 == 0));
        g_assert_cmpuint(warp_search(literal, block + before, places), ==,
                         search_places_plainly(literal, block + before, places));
    }
}

static void test_marks_alike(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autofree uint16_t *table = g_new(uint16_t, 1 << 16);
    for (uint32_t i = 0; i < 1 << 16; i++) {
        uint32_t bits = g_rand_int(random);
        table[i] = (uint16_t)(bits | bits >> 16);
    }
    for (uint32_t round = 0; round < 20000; round++) {
        alignas(sizeof(Wide)) uint32_t block[QGRAM_BLOCK / 2];
        for (size_t i = 0; i < G_N_ELEMENTS(block); i++)
            block[i] = g_rand_int(random);
        g_assert_cmphex(mark_block(table, round % 7, (const uint8_t *)block), ==,
                        qgram_mark(table, round % 7, (const uint8_t *)block));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lanes/mark-alike", test_marks_alike);
    g_test_add_func("/lanes/find-the-first", test_finds_the_first);
    return g_test_run();
}
