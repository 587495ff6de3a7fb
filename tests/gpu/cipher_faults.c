/* Cipher batches on a stand-in GPU that fails or stalls, and what they leave in memory. */
#include "gpu/cipher/key.h"
#include "tests/gpu/injector.h"
#include "tests/gpu/specimens.h"
#include "tests/gpu/stand_in/cipher_kernels.h"
#include "tests/gpu/stand_in/stand_in.h"
#include "tests/support/pinning.h"

static Specimens *some_specimens(Dispatcher *dispatcher)
{
    Specimens *specimens = specimens_new(dispatcher);
    for (size_t i = 0; i < 30; i++) {
        g_autoptr(CipherKey) key = random_key(i % CIPHER_KIND_COUNT);
        g_assert_true(specimens_add(specimens, key, 5, 100 * i));
    }
    return specimens;
}

/* Returns whether the batch took that many calls. */
static bool survive_error(int calls, cudaError_t error)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    g_autoptr(Specimens) specimens = some_specimens(dispatcher);
    inject((CudaFault){ .after = calls, .error = error });
    cipher_batch_send(specimens_batch(specimens));
    bool is_from_gpu = cipher_batch_finish(specimens_batch(specimens), LONG_PATIENCE_US);
    bool has_failed = injected_fault_struck();
    inject((CudaFault){ 0 });

    specimens_check(specimens);
    g_assert_true(is_from_gpu != has_failed);
    g_assert_cmpuint(dispatcher_status(dispatcher).gpus, ==,
                     !has_failed || error == cudaErrorMemoryAllocation);
    return has_failed;
}

static void test_falls_back_at_each_error(void)
{
    int calls = 0;
    while (survive_error(calls, cudaErrorLaunchFailure) && survive_error(calls, cudaErrorMemoryAllocation))
        calls++;
    g_assert_cmpint(calls, >=, 3 + CIPHER_KIND_COUNT);
    g_assert_cmpint(cuda_resources_held(), ==, 0);
}

static void test_does_without_a_stalled_gpu(void)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    g_autoptr(Specimens) specimens = some_specimens(dispatcher);
    stand_in_hold(true);
    cipher_batch_send(specimens_batch(specimens));
    stand_in_await_waiters(1);
    g_assert_true(cipher_batch_is_out(specimens_batch(specimens)));
    g_assert_false(cipher_batch_finish(specimens_batch(specimens), 0));
    specimens_check(specimens);

    g_clear_pointer(&specimens, specimens_free);
    stand_in_hold(false);
}

static void assert_lacks(const void *memory, size_t size, const void *secret)
{
    g_assert_null(memmem(memory, size, secret, BLOCK_SIZE));
}

/* The pool hands out the buffers that it got last. */
static void assert_pool_lacks(Dispatcher *dispatcher, const void *secret)
{
    PoolBuffer *buffers[] = { dispatcher_take_buffer(dispatcher), dispatcher_take_buffer(dispatcher) };
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++) {
        assert_lacks(buffers[i]->bytes, BATCH_MAX_SIZE, secret);
        buffer_pool_give_back(buffers[i]);
    }
}

static void test_leaves_no_key_or_clear_text(void)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    pin_buffers_ahead(dispatcher, 2);
    for (CipherKind kind = 0; kind < CIPHER_KIND_COUNT; kind++) {
        g_autoptr(CipherKey) key = random_key(kind);
        const Bytes clear = BYTES("what nobody else may read");
        uint8_t sealed[64], tag[CIPHER_TAG_SIZE];
        cipher_seal(key, &(CipherMessage){ .text = clear }, sealed, tag);

        CipherBatch *batch = cipher_batch_new(dispatcher);
        cipher_batch_add(batch, CIPHER_SEAL, key, &(CipherMessage){ .text = clear });
        cipher_batch_add(batch, CIPHER_OPEN, key,
                         &(CipherMessage){ .text = { sealed, clear.length }, .tag = tag });
        cipher_batch_send(batch);
        g_assert_true(cipher_batch_finish(batch, LONG_PATIENCE_US));
        cipher_batch_free(batch);
        while (dispatcher_status(dispatcher).in_flight > 0)
            g_thread_yield();

        const uint8_t *secrets[] = { clear.at, cipher_key_expansion(key) };
        for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++) {
            assert_lacks(stand_in_last_cipher_job().blocks, 4096, secrets[i]);
            assert_pool_lacks(dispatcher, secrets[i]);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cipher/falls-back-at-each-error", test_falls_back_at_each_error);
    g_test_add_func("/cipher/does-without-a-stalled-gpu", test_does_without_a_stalled_gpu);
    g_test_add_func("/cipher/leaves-no-key-or-clear-text", test_leaves_no_key_or_clear_text);
    return g_test_run();
}
