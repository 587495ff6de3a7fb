#include "gpu/cipher/key.h"

static void *fill_table(void *table)
{
    for (uint32_t row = 0; row < AES_TABLE_ROWS; row++)
        aes_table_fill_row(table, row);
    return table;
}

static const AesTable *host_table(void)
{
    static AesTable table;
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, fill_table, &table);
}

/* In a block of four equal columns, ShiftRows changes nothing. */
static uint32_t substitute_word(const AesTable *table, uint32_t word)
{
    return aes_last_round(table, 0, block_of(word, word, word, word)).words[0];
}

static uint32_t *schedule_word(GcmKey *expanded, unsigned index)
{
    return &expanded->round_keys[index / 4].words[index % 4];
}

/* FIPS 197, section 5.2. */
static void schedule_rounds(const CipherKey *key, const AesTable *table, GcmKey *expanded)
{
    const unsigned key_words = (unsigned)cipher_key_size(key->kind) / sizeof(uint32_t);
    uint32_t constant = 1;
    memcpy(expanded->round_keys, &key->secret, sizeof key->secret);
    for (unsigned i = key_words; i < 4 * (aes_rounds(key->kind) + 1); i++) {
        uint32_t word = *schedule_word(expanded, i - 1);
        if (i % key_words == 0) {
            word = substitute_word(table, rotate_left(word, 24)) ^ constant;
            constant = aes_multiply(constant, 2);
        } else if (i % key_words == 4) {
            word = substitute_word(table, word);
        }
        *schedule_word(expanded, i) = *schedule_word(expanded, i - key_words) ^ word;
    }
}

static GcmKey *gcm_key_new(const CipherKey *key)
{
    const AesTable *table = host_table();
    GcmKey *expanded = g_new0(GcmKey, 1);
    schedule_rounds(key, table, expanded);

    GhashNumber *hash_key = &expanded->powers[CIPHER_LANES - 1];
    *hash_key = wide_from_block(
        aes_encrypt(table, 0, expanded->round_keys, aes_rounds(key->kind), block_of(0, 0, 0, 0)));
    for (GhashNumber *power = hash_key; power > expanded->powers; power--)
        power[-1] = ghash_multiply(*power, *hash_key);
    return expanded;
}

const void *cipher_key_expansion(CipherKey *key)
{
    if (key->kind == CIPHER_CHACHA20_POLY1305)
        return &key->secret;
    if (!key->expanded)
        key->expanded = gcm_key_new(key);
    return key->expanded;
}
