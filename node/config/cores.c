#include "node/config/cores.h"

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

/* A container's share of CPU time, rounded up to whole cores. */
static unsigned quota_cores(void)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/sys/fs/cgroup/cpu.max", &text, NULL, NULL))
        return UINT_MAX;
    char *rest;
    uint64_t quota = g_ascii_strtoull(text, &rest, 10), period = g_ascii_strtoull(rest, NULL, 10);
    return quota && period ? (unsigned)((quota + period - 1) / period) : UINT_MAX;
}

unsigned usable_cores(void)
{
    cpu_set_t set;
    bool known = sched_getaffinity(0, sizeof set, &set) == 0;
    unsigned allowed = known ? (unsigned)CPU_COUNT(&set) : g_get_num_processors(), quota = quota_cores();
    return MIN(allowed, quota);
}
