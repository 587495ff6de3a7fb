#include "gpu/cipher/device.h"

#include "gpu/cipher/kernels.h"

static cudaError_t enqueue_work(const CipherShipment *shipment, Block *blocks, cudaStream_t stream)
{
    const CipherJob job = { blocks, (CipherStream *)(blocks + shipment->streams_at), shipment->stream_count };
    cudaError_t error =
        cudaMemcpyAsync(blocks, shipment->in, shipment->end * sizeof(Block), cudaMemcpyHostToDevice, stream);
    for (CipherKind kind = 0; kind < CIPHER_KIND_COUNT && error == cudaSuccess; kind++)
        if (shipment->kinds >> kind & 1)
            error = cipher_kernels_launch(&job, kind, stream);
    if (error != cudaSuccess)
        return error;
    return cudaMemcpyAsync(shipment->out, blocks, shipment->keys_at * sizeof(Block), cudaMemcpyDeviceToHost,
                           stream);
}

/* The keys may have arrived though a later call failed, so the wiping is tried in any case. */
int shipment_enqueue(const CipherShipment *shipment, const ChorePlace *place)
{
    cudaError_t error = enqueue_work(shipment, place->memory, place->stream);
    cudaError_t wipe_error = cudaMemsetAsync(place->memory, 0, shipment->end * sizeof(Block), place->stream);
    return (int)(error != cudaSuccess ? error : wipe_error);
}
