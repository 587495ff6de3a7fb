/* Cipher batches against published vectors and OpenSSL: without a GPU, and on one if there is any. */
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "gpu/cipher/poly1305.h"
#include "tests/gpu/cipher_vectors.h"
#include "tests/gpu/specimens.h"

#ifndef RANDOM_STREAMS
#define RANDOM_STREAMS 100000
#endif

static bool has_gpu(Dispatcher *dispatcher)
{
    return dispatcher_choice(dispatcher) == ENGINE_GPU;
}

static void run(Dispatcher *dispatcher, CipherBatch *batch)
{
    cipher_batch_send(batch);
    g_assert_cmpint(cipher_batch_finish(batch, LONG_PATIENCE_US), ==, has_gpu(dispatcher));
}

static Bytes from_hex(GPtrArray *owner, const char *hex)
{
    size_t size = strlen(hex) / 2;
    uint8_t *bytes = g_malloc(size + 1);
    g_ptr_array_add(owner, bytes);
    g_assert_true(OPENSSL_hexstr2buf_ex(bytes, size, NULL, hex, '\0'));
    return (Bytes){ bytes, size };
}

static void assert_result(const CipherBatch *batch, uint32_t index, Bytes text)
{
    CipherResult result = cipher_batch_result(batch, index);
    g_assert_true(result.is_good);
    g_assert_cmpmem(result.text.at, result.text.length, text.at, text.length);
}

static void check_vector(Dispatcher *dispatcher, const Vector *vector)
{
    g_autoptr(GPtrArray) owner = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(CipherKey) key = cipher_key_new(vector->kind, from_hex(owner, vector->key).at);
    g_autoptr(CipherBatch) batch = cipher_batch_new(dispatcher);
    const Bytes clear = from_hex(owner, vector->clear), sealed = from_hex(owner, vector->sealed);
    CipherMessage message = { .associated = from_hex(owner, vector->associated), .text = sealed };
    memcpy(message.nonce, from_hex(owner, vector->nonce).at, sizeof message.nonce);

    if (vector->tag) {
        message.tag = from_hex(owner, vector->tag).at;
        g_assert_true(cipher_batch_add(batch, CIPHER_OPEN, key, &message));
        message.text = clear;
    }
    g_assert_true(cipher_batch_add(batch, vector->tag ? CIPHER_SEAL : CIPHER_KEYSTREAM, key, &message));
    run(dispatcher, batch);
    assert_result(batch, cipher_batch_count(batch) - 1, sealed);
    if (vector->tag) {
        assert_result(batch, 0, clear);
        g_assert_cmpmem(cipher_batch_result(batch, 1).tag, CIPHER_TAG_SIZE, message.tag, CIPHER_TAG_SIZE);
    }
}

static void passes_the_published_vectors(Dispatcher *dispatcher)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vectors); i++) {
        g_test_message("%s", vectors[i].source);
        check_vector(dispatcher, &vectors[i]);
    }
}

static void hides_text_that_fails_its_tag(Dispatcher *dispatcher)
{
    static const uint8_t zeros[5000];
    for (CipherKind kind = 0; kind < CIPHER_KIND_COUNT; kind++) {
        g_autoptr(CipherKey) key = random_key(kind);
        g_autoptr(CipherBatch) batch = cipher_batch_new(dispatcher);
        const CipherMessage message = { .text = { zeros, sizeof zeros }, .tag = zeros };
        g_assert_true(cipher_batch_add(batch, CIPHER_OPEN, key, &message));
        run(dispatcher, batch);
        CipherResult result = cipher_batch_result(batch, 0);
        g_assert_false(result.is_good);
        g_assert_cmpmem(result.text.at, result.text.length, zeros, sizeof zeros);
    }
}

/* Runs the batch, and starts another. Returns how many of its streams were forged. */
static unsigned turn_over(Dispatcher *dispatcher, Specimens **specimens)
{
    g_autoptr(Specimens) full = *specimens;
    run(dispatcher, specimens_batch(full));
    *specimens = specimens_new(dispatcher);
    return specimens_check(full);
}

/* Small enough for compute-sanitizer's racecheck. */
static void mixes_kinds_in_one_batch(Dispatcher *dispatcher)
{
    g_autoptr(Specimens) specimens = specimens_new(dispatcher);
    for (size_t i = 0; i < 45; i++) {
        g_autoptr(CipherKey) key = random_key(i % CIPHER_KIND_COUNT);
        g_assert_true(specimens_add(specimens, key, i, 101 * i));
    }
    turn_over(dispatcher, &specimens);
}

/* The lanes' shares change with each block, and repeat after 2048 bytes. */
static void equals_openssl_at_each_border(Dispatcher *dispatcher)
{
    g_autoptr(Specimens) specimens = specimens_new(dispatcher);
    for (CipherKind kind = 0; kind < CIPHER_KIND_COUNT; kind++) {
        g_autoptr(CipherKey) key = random_key(kind);
        for (size_t border = 16; border < 4200; border += 16)
            for (size_t size = border - 1; size <= border + 1; size++)
                g_assert_true(specimens_add(specimens, key, size % 3 * 13, size));
        for (size_t size = 0; size < 600; size++)
            g_assert_true(specimens_add(specimens, key, size, size % 35));
        g_assert_true(specimens_add(specimens, key, 5, CIPHER_MAX_TEXT));
        turn_over(dispatcher, &specimens);
    }
}

/* Most keys are freed while a batch has streams under them, and some serve several batches. */
static void equals_openssl_on_random_streams(Dispatcher *dispatcher)
{
    g_autoptr(Specimens) specimens = specimens_new(dispatcher);
    CipherKey *keys[64] = { NULL };
    unsigned forged = 0;
    for (unsigned i = 0; i < RANDOM_STREAMS; i++) {
        CipherKey **key = &keys[g_test_rand_int_range(0, G_N_ELEMENTS(keys))];
        if (!*key || g_test_rand_bit()) {
            cipher_key_free(*key);
            *key = random_key(g_test_rand_int_range(0, CIPHER_KIND_COUNT));
        }
        size_t text_size = g_test_rand_int_range(0, 20000 >> g_test_rand_int_range(0, 8));
        while (!specimens_add(specimens, *key, g_test_rand_int_range(0, 40), text_size))
            forged += turn_over(dispatcher, &specimens);
    }
    forged += turn_over(dispatcher, &specimens);
    g_test_message("%u streams, %u of them forged", RANDOM_STREAMS, forged);
    g_assert_cmpuint(forged, >, RANDOM_STREAMS / 16);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        cipher_key_free(keys[i]);
}

/* Here the keys and the streams themselves fill the buffer. */
static void refuses_what_has_no_room(Dispatcher *dispatcher)
{
    g_autoptr(Specimens) specimens = specimens_new(dispatcher);
    g_autoptr(CipherKey) first = random_key(CIPHER_AES_128_GCM);
    g_assert_false(specimens_add(specimens, first, 0, CIPHER_MAX_TEXT + 1));
    for (bool has_room = true; has_room;) {
        g_autoptr(CipherKey) key = random_key(CIPHER_AES_256_GCM);
        has_room = specimens_add(specimens, key, 0, 1);
    }
    g_assert_cmpuint(cipher_batch_count(specimens_batch(specimens)), >, 4096);
    turn_over(dispatcher, &specimens);
}

/*
 * Random messages never bring the sum near the modulus. With a multiplier of 1, two blocks add up to
 * 2^130 - 2 less what the second lacks of all ones.
 */
static void test_poly1305_reduces_near_the_modulus(void)
{
    for (uint32_t i = 0; i < 32; i++) {
        const uint32_t all = UINT32_MAX, pad = i % 2 * all;
        const Block key[] = { block_of(1 + i / 16, 0, 0, 0), block_of(pad, pad, pad, pad) };
        const Block text[] = { block_of(all, all, all, all), block_of(all - i / 2 % 8, all, all, all) };
        Residue sum = residue_of(0);
        for (size_t block = 0; block < G_N_ELEMENTS(text); block++)
            sum = poly1305_absorb(sum, text[block], poly1305_multiplier(key[0]));

        Block right;
        g_assert_nonnull(EVP_Q_mac(NULL, "POLY1305", NULL, NULL, NULL, key, sizeof key, (const uint8_t *)text,
                                   sizeof text, (uint8_t *)&right, sizeof right, NULL));
        g_assert_true(block_equal(poly1305_tag(sum, key[1]), right));
    }
}

typedef struct {
    const char *name;
    void (*run)(Dispatcher *dispatcher);
} Case;

static const Case cases[] = {
    { "passes-the-published-vectors", passes_the_published_vectors },
    { "hides-text-that-fails-its-tag", hides_text_that_fails_its_tag },
    { "mixes-kinds-in-one-batch", mixes_kinds_in_one_batch },
    { "equals-openssl-at-each-border", equals_openssl_at_each_border },
    { "equals-openssl-on-random-streams", equals_openssl_on_random_streams },
    { "refuses-what-has-no-room", refuses_what_has_no_room },
};

static void test_on_cpu(const void *data)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_CPU, NULL);
    ((const Case *)data)->run(dispatcher);
}

static void test_on_gpu(const void *data)
{
    g_autoptr(GError) lack = NULL;
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, &lack);
    if (dispatcher)
        ((const Case *)data)->run(dispatcher);
    else
        g_test_skip(lack->message);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cipher/poly1305-reduces-near-the-modulus", test_poly1305_reduces_near_the_modulus);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *on_cpu = g_strconcat("/cipher/cpu/", cases[i].name, NULL);
        g_autofree char *on_gpu = g_strconcat("/cipher/gpu/", cases[i].name, NULL);
        g_test_add_data_func(on_cpu, &cases[i], test_on_cpu);
        g_test_add_data_func(on_gpu, &cases[i], test_on_gpu);
    }
    return g_test_run();
}
