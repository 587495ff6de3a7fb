/* For picket-stand-in. CUDA_FAULT names the function from whose first call on all fail, or is `stall`. */
#include <glib.h>

#include "tests/gpu/injector.h"
#include "tests/gpu/stand_in/stand_in.h"

__attribute__((constructor)) static void follow_environment(void)
{
    const char *fault = g_getenv("CUDA_FAULT");
    if (g_strcmp0(fault, "stall") == 0)
        stand_in_hold(true);
    else if (fault)
        inject((CudaFault){ .call = fault, .error = cudaErrorLaunchFailure, .is_sticky = true });
}
