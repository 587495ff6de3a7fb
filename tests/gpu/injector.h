/*
 * Makes calls to CUDA fail, be that the real runtime or the stand-in. The linker puts the injector between
 * them and the GPU engine (--wrap). Safe from any thread.
 */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

typedef struct {
    const char *call;  /* the name of the only function that counts, or NULL for all */
    int after;         /* so many calls succeed first */
    cudaError_t error; /* cudaSuccess for no fault */
    bool is_sticky;    /* every later call fails too, as after a kernel's fault */
} CudaFault;

/* Takes the place of the fault before. */
void inject(CudaFault next);
bool injected_fault_struck(void);

/* From now on the matcher's kernels get a null pointer, which costs a real GPU its context. */
void inject_bad_pointer(void);

/* The names of the functions that can be made to fail, and NULL. */
extern const char *const injectable_calls[];

/* Memory, streams and events that were not given back. */
int cuda_resources_held(void);
