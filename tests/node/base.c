/* The pool, the store and the JSON writer. */
#include <malloc.h>

#include "node/base/json.h"
#include "node/base/memory.h"

static void pool_keeps_to_its_cap(void)
{
    Pool *pool = pool_new(4096);
    void *first = pool_alloc(pool, 4000);
    g_assert_nonnull(first);
    g_assert_null(pool_alloc(pool, 4000));
    pool_release(pool, first, 4000);
    g_assert_cmpuint(pool_used(pool), ==, 0);
    pool_free(pool);
}

static size_t allocated_bytes(void)
{
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

/* A slab's alignment may take as much address space again as the slab. */
static void pool_stays_bounded_as_sizes_drift(void)
{
    enum { CAP = 8 << 20 };
    size_t before = allocated_bytes();
    Pool *pool = pool_new(CAP);
    for (size_t size = 512; size <= 128 << 10; size += size / 4) {
        g_autoptr(GPtrArray) blocks = g_ptr_array_new();
        for (void *block; (block = pool_alloc(pool, size));)
            g_ptr_array_add(blocks, block);
        g_assert_cmpuint(pool_used(pool), >, CAP - 2 * size);
        g_assert_cmpuint(allocated_bytes(), <, before + 4 * (size_t)CAP);
        for (unsigned i = 0; i < blocks->len; i++)
            pool_release(pool, blocks->pdata[i], size);
    }
    pool_free(pool);
}

typedef struct {
    uint8_t *at;
    size_t size;
} Block;

/* Sizes fall from round to round, so that the small blocks are cut from the large ones. */
static void pool_blocks_are_aligned_and_apart(void)
{
    enum { BLOCKS = 251 };
    Pool *pool = pool_new(256 << 20);
    Block blocks[BLOCKS] = { 0 };
    for (int32_t largest = 300 << 10; largest > 0; largest = largest * 2 / 3) {
        for (int turn = 0; turn < 2 * BLOCKS; turn++) {
            uint8_t number = (uint8_t)g_test_rand_int_range(0, BLOCKS);
            Block *block = &blocks[number];
            g_assert_true(!block->at ||
                          (block->at[0] == number && !memcmp(block->at, block->at + 1, block->size - 1)));
            pool_release(pool, block->at, block->size);
            block->size = 1 + (size_t)g_test_rand_int_range(0, largest);
            block->at = memset(pool_alloc(pool, block->size), number, block->size);
            g_assert_cmpuint((uintptr_t)block->at % (block->size < 64 ? 16 : 64), ==, 0);
        }
    }
    for (int i = 0; i < BLOCKS; i++)
        pool_release(pool, blocks[i].at, blocks[i].size);
    pool_free(pool);
}

static void store_keeps_its_bytes_as_it_grows(void)
{
    Pool *pool = pool_new(1 << 24);
    Store store = { 0 };
    for (int i = 0; i < 100000; i++)
        g_assert_true(store_append(&store, pool, BYTES("0123456789")));
    store_drop(&store, 999993);
    g_assert_cmpmem(store.at, store.length, "3456789", 7);
    store_clear(&store, pool);
    g_assert_cmpuint(pool_used(pool), ==, 0);
    pool_free(pool);
}

static void json_is_valid_whatever_the_bytes(void)
{
    g_autoptr(GString) out = g_string_new(NULL);
    json_open_object(out, NULL);
    json_put_bytes(out, "a", BYTES("\"\\\n\xc3\xa9\xff"));
    json_open_array(out, "b");
    json_put_number(out, NULL, 1);
    json_put_bool(out, NULL, true);
    json_close_array(out);
    json_close_object(out);
    g_assert_cmpstr(out->str, ==, "{\"a\":\"\\\"\\\\\\n\xc3\xa9\\\\xff\",\"b\":[1,true]}");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pool/keeps-to-its-cap", pool_keeps_to_its_cap);
    g_test_add_func("/pool/stays-bounded-as-sizes-drift", pool_stays_bounded_as_sizes_drift);
    g_test_add_func("/pool/blocks-are-aligned-and-apart", pool_blocks_are_aligned_and_apart);
    g_test_add_func("/store/keeps-its-bytes-as-it-grows", store_keeps_its_bytes_as_it_grows);
    g_test_add_func("/json/is-valid-whatever-the-bytes", json_is_valid_whatever_the_bytes);
    return g_test_run();
}
