#include "tests/gpu/stand_in/cipher_kernels.h"

#include <glib.h>

#include "gpu/cipher/chacha.h"
#include "gpu/cipher/gcm.h"
#include "tests/gpu/stand_in/stand_in.h"

typedef struct {
    CipherJob job;
    CipherKind kind;
} Launch;

static CipherJob last_job;
G_LOCK_DEFINE_STATIC(last_job);

static Block run_gcm(const CipherJob *job, const CipherStream *stream, const AesTable *table)
{
    Block tag = block_of(0, 0, 0, 0);
    for (uint32_t lane = CIPHER_LANES; lane-- > 0;)
        tag = block_xor(tag, gcm_run_lane(job->blocks, stream, table, aes_rounds(stream->kind), lane));
    return tag;
}

static Block run_chacha(const CipherJob *job, const CipherStream *stream)
{
    Residue sum = residue_of(0);
    Block pad;
    for (uint32_t lane = CIPHER_LANES; lane-- > 0;)
        sum = residue_add(sum, chacha_run_lane(job->blocks, stream, lane, &pad));
    return poly1305_tag(sum, pad);
}

static void run_stream(const CipherJob *job, CipherStream *stream, const AesTable *table)
{
    Block tag =
        stream->kind == CIPHER_CHACHA20_POLY1305 ? run_chacha(job, stream) : run_gcm(job, stream, table);
    if (stream_conclude(stream, tag))
        return;
    const Passage passage = passage_of(job->blocks, stream);
    for (uint32_t lane = 0; lane < CIPHER_LANES; lane++)
        passage_erase(&passage, lane);
}

static void run_kernel(void *arguments)
{
    const Launch *launch = arguments;
    AesTable table;
    for (uint32_t row = 0; row < AES_TABLE_ROWS; row++)
        aes_table_fill_row(&table, row);
    for (uint32_t i = launch->job.stream_count; i-- > 0;)
        if (launch->job.streams[i].kind == launch->kind)
            run_stream(&launch->job, &launch->job.streams[i], &table);
}

cudaError_t cipher_kernels_launch(const CipherJob *job, CipherKind kind, cudaStream_t stream)
{
    g_assert_cmpuint(job->stream_count, >, 0);
    G_LOCK(last_job);
    last_job = *job;
    G_UNLOCK(last_job);
    return stand_in_launch(stream, run_kernel, &(Launch){ *job, kind }, sizeof(Launch));
}

CipherJob stand_in_last_cipher_job(void)
{
    return last_job;
}
