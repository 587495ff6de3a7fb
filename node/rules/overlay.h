/*
 * What one node lays over a rule set: its own files, and rules that are taken out or silenced. The outcome is
 * a bundle like any other, so a peer of any release compiles it alike.
 */
#pragma once

#include "proto/bundle.h"

/* The names of the entries that an overlay adds begin so, but for lists, which keep the name that rules use.
 */
#define OVERLAY_FOLDER "local/"

/* Filled in by one thread, and read-only from then on. */
typedef struct Overlay Overlay;

/* Keeps a reference to `layer`, which may be NULL. */
Overlay *overlay_new(Bundle *layer);
Overlay *overlay_ref(Overlay *overlay);
void overlay_unref(Overlay *overlay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Overlay, overlay_unref)

void overlay_disable(Overlay *overlay, uint32_t gid, uint32_t sid);
/* `addresses` are as in a rule, on one line, and stand for either end; "" stands for all. */
void overlay_suppress(Overlay *overlay, uint32_t gid, uint32_t sid, const char *addresses);

/*
 * Where the layer and the set both have a sid, the higher rev counts, and in a tie the layer's. `left_out`
 * gets the number of the set's rules that were disabled or so replaced. The other rules keep their line
 * numbers.
 */
Bundle *overlay_apply(const Overlay *overlay, Bundle *set, uint32_t *left_out, GError **error);
