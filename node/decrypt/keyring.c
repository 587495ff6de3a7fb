#include "node/decrypt/keyring.h"

#include <glib.h>
#include <sys/mman.h>

enum { SHELF_SIZE = 1024, NAME_WORDS = RANDOM_SIZE / sizeof(uint32_t) };

typedef struct {
    SecretName name; /* first, so that a name finds its entry */
    TlsSecret secret;
    Position since;
} Entry;

typedef struct {
    size_t count;
    Entry entries[SHELF_SIZE];
} Shelf;

struct Keyring {
    GHashTable *entries; /* a set of those on the shelves */
    GQueue shelves;      /* the oldest first */
    size_t shelf_limit;
    uint64_t forgotten;
};

/* A capture chooses its names, so the hash is a random one of a universal family (multiply-shift). */
static uint64_t factors[NAME_WORDS + 1];

static void draw_factors(void)
{
    static size_t drawn;
    if (!g_once_init_enter(&drawn))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++)
        factors[i] = (uint64_t)g_random_int() << 32 | g_random_int();
    g_once_init_leave(&drawn, 1);
}

static unsigned name_hash(const void *data)
{
    const SecretName *name = data;
    uint32_t words[NAME_WORDS];
    memcpy(words, name->random, sizeof words);
    uint64_t sum = factors[NAME_WORDS] * name->kind;
    for (size_t i = 0; i < NAME_WORDS; i++)
        sum += factors[i] * words[i];
    return (unsigned)(sum >> 32);
}

static gboolean names_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(SecretName)) == 0;
}

static Shelf *shelf_new(void)
{
    Shelf *shelf = mmap(NULL, sizeof *shelf, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (shelf == MAP_FAILED)
        return NULL;
    madvise(shelf, sizeof *shelf, MADV_DONTDUMP);
    return shelf;
}

static void shelf_free(void *data)
{
    Shelf *shelf = data;
    explicit_bzero(shelf->entries, shelf->count * sizeof *shelf->entries);
    munmap(shelf, sizeof *shelf);
}

Keyring *keyring_new(size_t limit)
{
    draw_factors();
    Keyring *ring = g_new0(Keyring, 1);
    ring->entries = g_hash_table_new(name_hash, names_equal);
    ring->shelf_limit = limit / SHELF_SIZE + 2; /* so that `limit` stay when a shelf goes */
    return ring;
}

void keyring_free(Keyring *ring)
{
    g_hash_table_unref(ring->entries);
    g_queue_clear_full(&ring->shelves, shelf_free);
    g_free(ring);
}

static void forget_oldest(Keyring *ring)
{
    Shelf *shelf = g_queue_pop_head(&ring->shelves);
    for (size_t i = 0; i < shelf->count; i++)
        g_hash_table_remove(ring->entries, &shelf->entries[i]);
    ring->forgotten += shelf->count;
    shelf_free(shelf);
}

static Entry *new_entry(Keyring *ring)
{
    Shelf *shelf = g_queue_peek_tail(&ring->shelves);
    if (!shelf || shelf->count == SHELF_SIZE) {
        if (ring->shelves.length == ring->shelf_limit)
            forget_oldest(ring);
        shelf = shelf_new();
        if (!shelf)
            return NULL;
        g_queue_push_tail(&ring->shelves, shelf);
    }
    return &shelf->entries[shelf->count++];
}

static bool secrets_equal(const TlsSecret *a, const TlsSecret *b)
{
    return bytes_equal((Bytes){ a->bytes, a->length }, (Bytes){ b->bytes, b->length });
}

KeyringAnswer keyring_add(Keyring *ring, const SecretName *name, const TlsSecret *secret, Position since)
{
    Entry *entry = g_hash_table_lookup(ring->entries, name);
    if (entry)
        return secrets_equal(&entry->secret, secret) ? KEYRING_REPEATED : KEYRING_CONTRADICTED;
    entry = new_entry(ring);
    if (!entry)
        return KEYRING_NO_MEMORY;
    entry->name = *name;
    entry->secret = *secret;
    entry->since = since;
    g_hash_table_add(ring->entries, entry);
    return KEYRING_ADDED;
}

const TlsSecret *keyring_find(const Keyring *ring, const SecretName *name, Position now)
{
    const Entry *entry = g_hash_table_lookup(ring->entries, name);
    return entry && !position_before(now, entry->since) ? &entry->secret : NULL;
}

uint64_t keyring_forgotten(const Keyring *ring)
{
    return ring->forgotten;
}
