/*
 * Keeping the disk up with the state. What this node acknowledges is saved at once. What it only learns is
 * saved behind its back, many changes in one write, so that a slow disk does not make it miss heartbeats.
 */
#include "node/cluster/machine.h"

enum { RETRY_MS = 2000 };

static void note_failure(Cluster *cluster, const char *failure)
{
    Saving *saving = &cluster->saving;
    g_free(saving->error);
    saving->error = g_strdup(failure);
    saving->is_owed = true;
    saving->due_ms = now_ms(cluster) + RETRY_MS;
}

bool save_now(Cluster *cluster, const State *state, GError **error)
{
    Saving *saving = &cluster->saving;
    g_autoptr(GBytes) encoded = state_encode(state);
    if (!cluster->host->save(cluster->context, bytes_of_block(encoded), error))
        return false;
    g_clear_pointer(&saving->error, g_free);
    saving->is_owed = false;
    saving->is_overtaken = true;
    saving->due_ms = 0;
    return true;
}

void save_now_or_later(Cluster *cluster, const State *state)
{
    g_autoptr(GError) error = NULL;
    if (!save_now(cluster, state, &error))
        note_failure(cluster, error->message);
}

void saving_tick(Cluster *cluster, const Hash *next_active)
{
    Saving *saving = &cluster->saving;
    State next = *cluster->state;
    next.active = *next_active;
    bool is_wanted = saving->is_owed || !hash_equal(next_active, &cluster->state->active);
    if (!is_wanted || saving->is_under_way || now_ms(cluster) < saving->due_ms)
        return;
    *saving = (Saving){ .is_under_way = true, .active = *next_active, .error = saving->error };
    g_autoptr(GBytes) encoded = state_encode(&next);
    cluster->host->save_soon(cluster->context, encoded);
}

void cluster_saved(Cluster *cluster, const char *failure)
{
    Saving *saving = &cluster->saving;
    saving->is_under_way = false;
    if (saving->is_overtaken)
        return;
    if (failure) {
        note_failure(cluster, failure);
    } else {
        g_clear_pointer(&saving->error, g_free);
        cluster->state->active = saving->active;
    }
}

bool saving_is_behind(const Cluster *cluster)
{
    return !cluster->saving.error && (cluster->saving.is_owed || cluster->saving.is_under_way);
}

bool cluster_flush(Cluster *cluster, GError **error)
{
    return !(cluster->saving.is_owed || cluster->saving.is_under_way) ||
           save_now(cluster, cluster->state, error);
}
