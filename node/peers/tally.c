#include "node/peers/tally.h"

#include "net/log.h"
#include "proto/fields.h"

PeerTally *peer_tally_new(const char *name, PeerTotals *totals)
{
    PeerTally *tally = g_atomic_rc_box_new0(PeerTally);
    g_strlcpy(tally->name, name, sizeof tally->name);
    tally->totals = totals;
    g_mutex_init(&tally->lock);
    return tally;
}

PeerTally *tally_ref(PeerTally *tally)
{
    return g_atomic_rc_box_acquire(tally);
}

static void tally_clear(void *tally)
{
    g_mutex_clear(&((PeerTally *)tally)->lock);
}

void tally_unref(PeerTally *tally)
{
    g_atomic_rc_box_release_full(tally, tally_clear);
}

/* Returns whether it differs from the one before. */
static bool replace_error(PeerTally *tally, const char *error)
{
    char text[sizeof tally->error];
    text_copy_printable(text, sizeof text, bytes_of_text(error));
    g_mutex_lock(&tally->lock);
    bool is_news = strcmp(tally->error, text) != 0;
    g_strlcpy(tally->error, text, sizeof tally->error);
    g_mutex_unlock(&tally->lock);
    return is_news;
}

void tally_note_error(PeerTally *tally, const char *error)
{
    if (replace_error(tally, error))
        log_info("work with %s: %s", tally->name, error);
}

void tally_note_refusal(PeerTally *tally, const char *reason)
{
    tally->totals->refused++;
    if (replace_error(tally, reason))
        log_refusal("work with %s: %.*s", tally->name, (int)sizeof tally->error, reason);
}

PeerStatus tally_status(PeerTally *tally)
{
    PeerStatus status = {
        .batches_sent = tally->batches_sent,
        .bytes_sent = tally->bytes_sent,
        .batches_served = tally->batches_served,
        .is_incompatible = tally->is_incompatible,
        .shard_bytes_sent = tally->shard_bytes_sent,
        .shard_bytes_served = tally->shard_bytes_served,
        .workers_served = tally->workers_served,
    };
    g_strlcpy(status.name, tally->name, sizeof status.name);
    g_mutex_lock(&tally->lock);
    g_strlcpy(status.error, tally->error, sizeof status.error);
    g_mutex_unlock(&tally->lock);
    return status;
}
