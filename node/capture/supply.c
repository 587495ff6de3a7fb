#include "node/capture/supply.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "proto/error.h"

bool supply_init(Supply *supply, GError **error)
{
    supply->remarks =
        (Remarks){ g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free) };
    supply->stopped_at = END_OF_TIME;
    supply->stop_fd = eventfd(0, EFD_CLOEXEC);
    return supply->stop_fd >= 0 || FAIL(error, "cannot start reading: %s", g_strerror(errno));
}

void supply_free(Supply *supply)
{
    g_ptr_array_unref(supply->remarks.faults);
    g_ptr_array_unref(supply->remarks.notices);
    if (supply->stop_fd >= 0)
        close(supply->stop_fd);
    supply->free(supply);
}

void supply_stop(Supply *supply)
{
    Instant never = END_OF_TIME;
    atomic_compare_exchange_strong(&supply->stopped_at, &never, g_get_real_time());
    eventfd_write(supply->stop_fd, 1);
}
