/* Takes the place of the GPU engine in a build without CUDA. */
#include "gpu/cuda/engine.h"
#include "proto/error.h"

GPtrArray *gpu_engines_open(GError **error)
{
    g_set_error(error, PICKET_ERROR, ERROR_FAILED,
                "this picket was built without CUDA; install nvcc and build it again");
    return NULL;
}
