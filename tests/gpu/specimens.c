#include "tests/gpu/specimens.h"

typedef struct {
    CipherOperation operation;
    bool is_good;
    uint8_t tag[CIPHER_TAG_SIZE];
    size_t size;
    uint8_t text[];
} Answer;

struct Specimens {
    CipherBatch *batch;
    GPtrArray *answers;
};

/* GLib's generator takes a lock for each number, which is too slow for a gigabyte. */
static void fill_randomly(uint8_t *bytes, size_t size)
{
    uint64_t state = (uint32_t)g_test_rand_int();
    for (size_t i = 0; i < size; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        bytes[i] = (uint8_t)(state >> 56);
    }
}

CipherKey *random_key(CipherKind kind)
{
    uint8_t secret[CIPHER_MAX_KEY_SIZE];
    fill_randomly(secret, sizeof secret);
    return cipher_key_new(kind, secret);
}

Specimens *specimens_new(Dispatcher *dispatcher)
{
    Specimens *specimens = g_new(Specimens, 1);
    *specimens = (Specimens){ cipher_batch_new(dispatcher), g_ptr_array_new_with_free_func(g_free) };
    return specimens;
}

void specimens_free(Specimens *specimens)
{
    cipher_batch_free(specimens->batch);
    g_ptr_array_unref(specimens->answers);
    g_free(specimens);
}

CipherBatch *specimens_batch(const Specimens *specimens)
{
    return specimens->batch;
}

/* Flips one bit, as often in the tag as in all the rest. */
static void forge(uint8_t *bytes, size_t size)
{
    int from = g_test_rand_bit() ? (int)size - CIPHER_TAG_SIZE : 0;
    bytes[g_test_rand_int_range(from, (int)size)] ^= 1 << g_test_rand_int_range(0, 8);
}

bool specimens_add(Specimens *specimens, CipherKey *key, size_t associated_size, size_t text_size)
{
    static const CipherOperation operations[] = { CIPHER_OPEN, CIPHER_OPEN, CIPHER_SEAL, CIPHER_KEYSTREAM };
    const size_t size = associated_size + text_size + CIPHER_TAG_SIZE;
    g_autofree uint8_t *bytes = g_malloc(size);
    uint8_t *text = bytes + associated_size, *tag = text + text_size;
    CipherMessage message = { .associated = { bytes, associated_size },
                              .text = { text, text_size },
                              .tag = tag };
    fill_randomly(bytes, size);
    fill_randomly(message.nonce, sizeof message.nonce);

    g_autofree Answer *answer = g_malloc(sizeof *answer + text_size);
    *answer =
        (Answer){ operations[g_test_rand_int_range(0, G_N_ELEMENTS(operations))], true, .size = text_size };
    if (answer->operation == CIPHER_SEAL) {
        cipher_seal(key, &message, answer->text, answer->tag);
    } else if (answer->operation == CIPHER_KEYSTREAM) {
        cipher_keystream(key, message.nonce, text_size, answer->text);
    } else {
        bool is_forged = g_test_rand_int_range(0, 4) == 0;
        cipher_seal(key, &message, text, tag);
        if (is_forged)
            forge(bytes, size);
        answer->is_good = cipher_open(key, &message, answer->text);
        g_assert_true(answer->is_good != is_forged);
    }

    if (!cipher_batch_add(specimens->batch, answer->operation, key, &message))
        return false;
    g_ptr_array_add(specimens->answers, g_steal_pointer(&answer));
    return true;
}

unsigned specimens_check(const Specimens *specimens)
{
    unsigned forged = 0;
    g_assert_cmpuint(cipher_batch_count(specimens->batch), ==, specimens->answers->len);
    for (guint i = 0; i < specimens->answers->len; i++) {
        const Answer *answer = specimens->answers->pdata[i];
        CipherResult result = cipher_batch_result(specimens->batch, i);
        g_assert_cmpint(result.is_good, ==, answer->is_good);
        g_assert_cmpmem(result.text.at, result.text.length, answer->text, answer->size);
        if (answer->operation == CIPHER_SEAL)
            g_assert_cmpmem(result.tag, CIPHER_TAG_SIZE, answer->tag, CIPHER_TAG_SIZE);
        forged += !answer->is_good;
    }
    return forged;
}
