/*
 * How a body or file that is still growing is cut into the windows that rules see, as Suricata cuts it.
 * The first window waits for `minimal_size` bytes. Each later one has the new bytes, and enough old ones to
 * fill `window`; if the new bytes fill it alone, a quarter of it is added in front.
 */
#pragma once

#include "node/parse/settings.h"

/* The latest window, as offsets. All zeros before the first. */
typedef struct {
    uint32_t start, end;
} BodyWindow;

static inline uint32_t body_limit(const BodySettings *settings)
{
    return settings->limit ? settings->limit : UINT32_MAX;
}

/* `size` is of the bytes so far, within the limit. `complete` says that no more will come. */
static inline bool window_is_due(BodyWindow last, uint32_t size, bool complete, const BodySettings *settings)
{
    return size > last.end && (complete || size >= settings->minimal_size);
}

/*
 * It never starts more than `settings->window` bytes before the end of a window that passed the minimal size.
 */
static inline BodyWindow window_next(BodyWindow last, uint32_t size, const BodySettings *settings)
{
    if (last.end <= settings->minimal_size)
        return (BodyWindow){ 0, size };
    uint32_t fresh = size - last.end;
    uint32_t repeated = fresh < settings->window ? settings->window - fresh : settings->window / 4;
    return (BodyWindow){ last.end > repeated ? last.end - repeated : 0, size };
}
