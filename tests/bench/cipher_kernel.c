/* One cipher's kernel alone, on one job that holds all the records. */
#include "gpu/cipher/kernels.h"
#include "gpu/cipher/key.h"
#include "tests/bench/bench.h"
#include "tests/bench/ciphers.h"

enum { COPIES = 16 };

typedef struct {
    struct {
        Block associated, text[RECORD_SIZE / BLOCK_SIZE];
    } records[RECORD_COUNT];
    CipherStream streams[RECORD_COUNT];
    GcmKey keys[RECORD_COUNT];
} Image;

static void require_cuda(cudaError_t error)
{
    if (error != cudaSuccess)
        g_error("CUDA: %s", cudaGetErrorString(error));
}

static void lay_out(Image *image, size_t index, CipherKind kind, const SealedRecord *record)
{
    CipherStream *stream = &image->streams[index];
    *stream = (CipherStream){
        .key_at = (uint32_t)((Block *)&image->keys[index] - (Block *)image),
        .text_at = (uint32_t)(image->records[index].text - (Block *)image),
        .associated_size = RECORD_HEADER_SIZE,
        .text_size = RECORD_SIZE,
        .kind = (uint8_t)kind,
        .operation = CIPHER_OPEN,
    };
    memcpy(&stream->tag, record->tag, CIPHER_TAG_SIZE);
    memcpy(stream->nonce, record->message.nonce, CIPHER_NONCE_SIZE);
    memcpy(&image->records[index].associated, record->header, RECORD_HEADER_SIZE);
    memcpy(image->records[index].text, record->text, RECORD_SIZE);
    memcpy(&image->keys[index], cipher_key_expansion(record->key), cipher_expansion_size(kind));
}

/* A kernel works in place, so each round has its own copy, which also keeps it out of the device's cache. */
static double time_copies(CipherKind kind, const Image *image, Image *copies, unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++)
        require_cuda(cudaMemcpy(&copies[i], i == 0 ? image : copies, sizeof *image, cudaMemcpyDefault));
    require_cuda(cudaDeviceSynchronize());
    double start = seconds_now();
    for (unsigned i = 0; i < rounds; i++) {
        const CipherJob job = { (Block *)&copies[i], copies[i].streams, RECORD_COUNT };
        require_cuda(cipher_kernels_launch(&job, kind, NULL));
    }
    require_cuda(cudaDeviceSynchronize());
    return seconds_now() - start;
}

void time_cipher_kernel(CipherKind kind, const SealedRecord *records)
{
    g_autofree Image *image = g_new0(Image, 1);
    for (size_t i = 0; i < RECORD_COUNT; i++)
        lay_out(image, i, kind, &records[i]);

    Image *copies = NULL;
    require_cuda(cudaMalloc((void **)&copies, COPIES * sizeof *image));
    time_copies(kind, image, copies, 1);
    double seconds = time_copies(kind, image, copies, COPIES);
    require_cuda(cudaMemcpy(image, &copies[COPIES - 1], sizeof *image, cudaMemcpyDefault));
    require_cuda(cudaFree(copies));

    for (size_t i = 0; i < RECORD_COUNT; i++)
        check_opened(&records[i], image->streams[i].is_good, image->records[i].text);
    print_cipher_rate(kind, "GPU, kernel", COPIES, seconds);
}
