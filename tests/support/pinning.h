/* The pool pins its buffers by and by, on a thread of its own, which would blur what is timed or counted. */
#pragma once

#include "gpu/dispatch/pool.h"

static inline void pin_buffers_ahead(Dispatcher *dispatcher, unsigned count)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func((GDestroyNotify)buffer_pool_give_back);
    while (taken->len < count)
        g_ptr_array_add(taken, dispatcher_take_buffer(dispatcher));
}
