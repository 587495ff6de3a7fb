/*
 * A stand-in for the CUDA runtime, on which the GPU engine's own host code and kernel bodies run on the CPU.
 *
 * It is strict where a device may be lenient. Queued work runs only when someone waits for it, new memory is
 * not zero, items and threads run out of order, and a pointer into the wrong memory or the wrong device fails
 * the test.
 */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

/* With none it acts as a host with no driver. It starts with one. */
void stand_in_set_devices(int count);

/* While it is held, nothing that was queued ends. */
void stand_in_hold(bool held);
/* Returns once this many threads wait for the hold to end. */
void stand_in_await_waiters(int count);

/* Fails the test unless the memory is on the stream's device. */
void stand_in_assert_reaches(cudaStream_t stream, const void *memory, size_t size);
/* Queues a function in place of a kernel. It is given a copy of the arguments. */
cudaError_t stand_in_launch(cudaStream_t stream, void (*kernel)(void *), const void *arguments, size_t size);

/* Copies and kernels that were queued and have not run. */
int stand_in_queued(void);
/* Kernels that were ever queued. */
int stand_in_launches(void);
