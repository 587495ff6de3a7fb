#include "node/peers/roster.h"

/* For so long a peer that was too slow is taken to be so. That grows while each new try finds it so again. */
enum { LEAST_MEMORY_US = G_USEC_PER_SEC / 2, MOST_MEMORY_US = 128 * G_USEC_PER_SEC, MEMORY_GROWTH = 4 };

typedef struct {
    Sender *sender;
    uint64_t id;
    double capacity;
    int64_t slow_until_us, memory_us;
} Entry;

static Entry *find(const Roster *roster, uint64_t id)
{
    for (unsigned i = 0; i < roster->entries->len; i++)
        if (((Entry *)roster->entries->pdata[i])->id == id)
            return roster->entries->pdata[i];
    return NULL;
}

static GArray *list(Helpers *helpers, void *binding)
{
    Roster *roster = (Roster *)helpers;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&roster->lock);
    GArray *found = g_array_new(false, false, sizeof(Helper));
    for (unsigned i = 0; i < roster->entries->len; i++) {
        const Entry *entry = roster->entries->pdata[i];
        int64_t overdue_us = g_get_monotonic_time() - entry->slow_until_us;
        Helper helper = { .id = entry->id,
                          .capacity = overdue_us < MOST_MEMORY_US ? entry->capacity : 0,
                          .deserves_a_try = overdue_us >= 0 };
        if (sender_offers_help(entry->sender, binding, &helper))
            g_array_append_val(found, helper);
    }
    return found;
}

static WorkerPipe *engage(Helpers *helpers, uint64_t id, void *binding, GBytes *shard_settings, Bell *bell)
{
    Roster *roster = (Roster *)helpers;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&roster->lock);
    const Entry *entry = find(roster, id);
    return entry ? sender_engage(entry->sender, binding, shard_settings, bell) : NULL;
}

static void note_slow(Helpers *helpers, uint64_t id, double capacity)
{
    Roster *roster = (Roster *)helpers;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&roster->lock);
    Entry *entry = find(roster, id);
    int64_t now_us = g_get_monotonic_time();
    if (!entry || now_us < entry->slow_until_us)
        return;
    int64_t grown_us = now_us < entry->slow_until_us + MOST_MEMORY_US ? MEMORY_GROWTH * entry->memory_us : 0;
    entry->memory_us = CLAMP(grown_us, LEAST_MEMORY_US, MOST_MEMORY_US);
    entry->slow_until_us = now_us + entry->memory_us;
    entry->capacity = capacity;
}

void roster_init(Roster *roster)
{
    *roster = (Roster){ { list, engage, note_slow }, .entries = g_ptr_array_new_with_free_func(g_free) };
    g_mutex_init(&roster->lock);
}

void roster_clear(Roster *roster)
{
    g_ptr_array_unref(roster->entries);
    g_mutex_clear(&roster->lock);
}

void roster_add(Roster *roster, Sender *sender)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&roster->lock);
    g_ptr_array_add(roster->entries, g_memdup2(&(Entry){ sender, ++roster->last_id }, sizeof(Entry)));
}

void roster_remove(Roster *roster, Sender *sender)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&roster->lock);
    for (unsigned i = roster->entries->len; i-- > 0;)
        if (((Entry *)roster->entries->pdata[i])->sender == sender)
            g_ptr_array_remove_index(roster->entries, i);
}
