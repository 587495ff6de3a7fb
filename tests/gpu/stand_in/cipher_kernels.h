/* The ciphers' kernels on the stand-in for CUDA: the same code for each lane, run one after another. */
#pragma once

#include "gpu/cipher/kernels.h"

/* The job that was queued last. Its pointers are into the stand-in's memory. */
CipherJob stand_in_last_cipher_job(void);
