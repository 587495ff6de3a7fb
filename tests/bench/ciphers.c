#include "tests/bench/ciphers.h"

#include <openssl/rand.h>
#include <stdlib.h>

#include "gpu/cipher/batch.h"
#include "tests/bench/bench.h"
#include "tests/support/pinning.h"

enum { ROUND_TRIPS = 128, PATIENCE_US = 60 * G_USEC_PER_SEC };

/* One thread's records. */
typedef struct {
    const SealedRecord *first, *end;
    Dispatcher *dispatcher;
    unsigned rounds;
} Share;

void print_cipher_rate(CipherKind kind, const char *how, unsigned rounds, double seconds)
{
    static const char *const names[CIPHER_KIND_COUNT] = { "AES-128-GCM", "AES-256-GCM", "ChaCha20-Poly1305" };
    g_autofree char *label = g_strdup_printf("%s, %s", names[kind], how);
    print_rate(label, (double)rounds * RECORD_COUNT * RECORD_SIZE, seconds);
}

void check_opened(const SealedRecord *record, bool is_good, const void *text)
{
    if (is_good && (!text || memcmp(text, record->clear, RECORD_SIZE) == 0))
        return;
    fputs("picket-bench: a record was opened wrongly\n", stderr);
    exit(EXIT_FAILURE);
}

static void seal(SealedRecord *record, CipherKind kind)
{
    uint8_t secret[CIPHER_MAX_KEY_SIZE];
    RAND_bytes(secret, sizeof secret);
    RAND_bytes((uint8_t *)record, sizeof *record);
    record->key = cipher_key_new(kind, secret);
    record->message.associated = (Bytes){ record->header, sizeof record->header };
    record->message.text = (Bytes){ record->clear, RECORD_SIZE };
    record->message.tag = record->tag;
    cipher_seal(record->key, &record->message, record->text, record->tag);
    record->message.text.at = record->text;
}

static double time_threads(GThreadFunc work, Share all, unsigned count)
{
    g_autofree Share *shares = g_new(Share, count);
    g_autofree GThread **threads = g_new(GThread *, count);
    double start = seconds_now();
    for (unsigned i = 0; i < count; i++) {
        shares[i] = all;
        shares[i].first = all.first + i * RECORD_COUNT / count;
        shares[i].end = all.first + (i + 1) * RECORD_COUNT / count;
        threads[i] = g_thread_new("cipher", work, &shares[i]);
    }
    for (unsigned i = 0; i < count; i++)
        g_thread_join(threads[i]);
    return seconds_now() - start;
}

/* As in a scan, each clear text takes the place of the last. */
static void *open_with_openssl(void *data)
{
    const Share *share = data;
    uint8_t clear[RECORD_SIZE];
    for (unsigned round = 0; round < share->rounds; round++)
        for (const SealedRecord *record = share->first; record < share->end; record++)
            check_opened(record, cipher_open(record->key, &record->message, clear), NULL);
    return NULL;
}

static GPtrArray *pack(const Share *share)
{
    GPtrArray *batches = g_ptr_array_new_with_free_func((GDestroyNotify)cipher_batch_free);
    for (const SealedRecord *record = share->first; record < share->end;) {
        CipherBatch *batch = cipher_batch_new(share->dispatcher);
        while (record < share->end && cipher_batch_add(batch, CIPHER_OPEN, record->key, &record->message))
            record++;
        cipher_batch_send(batch);
        g_ptr_array_add(batches, batch);
    }
    return batches;
}

typedef enum { THEN_NOTHING, THEN_SEND_AGAIN, THEN_COMPARE } Then;

static void collect(GPtrArray *batches, const SealedRecord *record, Then then)
{
    for (guint i = 0; i < batches->len; i++) {
        CipherBatch *batch = batches->pdata[i];
        bool is_from_gpu = cipher_batch_finish(batch, PATIENCE_US);
        for (uint32_t index = 0; index < cipher_batch_count(batch); index++) {
            CipherResult result = cipher_batch_result(batch, index);
            check_opened(record++, is_from_gpu && result.is_good,
                         then == THEN_COMPARE ? result.text.at : NULL);
        }
        if (then == THEN_SEND_AGAIN)
            cipher_batch_send(batch);
    }
}

/* All that a scan does: it copies the records into batches, and wipes their clear text afterwards. */
static void *open_in_batches(void *data)
{
    const Share *share = data;
    for (unsigned round = 0; round < share->rounds; round++) {
        g_autoptr(GPtrArray) batches = pack(share);
        collect(batches, share->first, THEN_NOTHING);
    }
    return NULL;
}

/* From pinned memory to pinned memory, with one thread that only sends and checks the tags' verdicts. */
static double time_round_trips(const Share *all)
{
    g_autoptr(GPtrArray) batches = pack(all);
    collect(batches, all->first, THEN_COMPARE);
    double start = seconds_now();
    for (guint i = 0; i < batches->len; i++)
        cipher_batch_send(batches->pdata[i]);
    for (unsigned round = 1; round <= all->rounds; round++)
        collect(batches, all->first, round < all->rounds ? THEN_SEND_AGAIN : THEN_NOTHING);
    return seconds_now() - start;
}

/* On one core and on all, after a round that fills the caches. */
static void time_on_cores(CipherKind kind, const char *how, GThreadFunc work, Share all)
{
    const unsigned counts[] = { 1, g_get_num_processors() };
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autofree char *label = g_strdup_printf("%s, %u core%s", how, counts[i], counts[i] > 1 ? "s" : "");
        all.rounds = 1;
        time_threads(work, all, counts[i]);
        all.rounds = 4 * counts[i];
        print_cipher_rate(kind, label, all.rounds, time_threads(work, all, counts[i]));
    }
}

static void time_cipher(CipherKind kind, const Share *all)
{
    time_on_cores(kind, "OpenSSL", open_with_openssl, *all);
    if (!all->dispatcher)
        return;
#ifdef WITH_CUDA
    time_cipher_kernel(kind, all->first);
#endif
    print_cipher_rate(kind, "GPU, host to host", all->rounds, time_round_trips(all));
    time_on_cores(kind, "GPU and packing", open_in_batches, *all);
}

void time_ciphers(void)
{
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_GPU, NULL);
    g_autofree SealedRecord *records = g_new(SealedRecord, RECORD_COUNT);
    printf("\nOpening %d records of %d bytes, each under its own key; GPU: %s\n", RECORD_COUNT, RECORD_SIZE,
           dispatcher ? dispatcher_status(dispatcher).gpu_name : "none");
    if (dispatcher)
        pin_buffers_ahead(dispatcher,
                          2 * (RECORD_COUNT * RECORD_SIZE / BATCH_MAX_SIZE + g_get_num_processors() + 1));
    for (CipherKind kind = 0; kind < CIPHER_KIND_COUNT; kind++) {
        for (size_t i = 0; i < RECORD_COUNT; i++)
            seal(&records[i], kind);
        time_cipher(kind, &(Share){ records, records + RECORD_COUNT, dispatcher, ROUND_TRIPS });
        for (size_t i = 0; i < RECORD_COUNT; i++)
            cipher_key_free(records[i].key);
    }
}
