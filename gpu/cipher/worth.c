/* Where a GPU pays for opening records. */
#include "gpu/cipher/batch.h"

enum {
    /*
     * Copying records to a GPU and wiping their text costs a core as much as AES-NI does, and 16 cores
     * together can feed it only 20 GB/s. So it pays for a core that is slower than its share of that.
     */
    PAYS_BELOW_BYTES_PER_US = 1000,
    SAMPLE_SIZE = 64 << 10,
    SAMPLES = 8,
};

/* The best of several tries, since other work only ever adds time. */
static void *find_whether_core_is_slow(G_GNUC_UNUSED void *unused)
{
    static const uint8_t zeros[CIPHER_MAX_KEY_SIZE];
    g_autoptr(CipherKey) key = cipher_key_new(CIPHER_AES_128_GCM, zeros);
    g_autofree uint8_t *sample = g_malloc(SAMPLE_SIZE);
    bool is_slow = key != NULL;
    for (unsigned i = 0; i < SAMPLES && is_slow; i++) {
        int64_t start_us = g_get_monotonic_time();
        cipher_keystream(key, zeros, SAMPLE_SIZE, sample);
        is_slow = g_get_monotonic_time() - start_us > SAMPLE_SIZE / PAYS_BELOW_BYTES_PER_US;
    }
    return GINT_TO_POINTER(is_slow);
}

bool cipher_batch_pays(Dispatcher *dispatcher)
{
    static GOnce once = G_ONCE_INIT;
    EngineChoice choice = dispatcher_choice(dispatcher);
    if (choice == ENGINE_CPU || (choice != ENGINE_GPU && !g_once(&once, find_whether_core_is_slow, NULL)))
        return false;
    return dispatcher_status(dispatcher).gpus > 0;
}
