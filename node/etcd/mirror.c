#include "node/etcd/mirror.h"

#include "node/etcd/messages.h"
#include "proto/fields.h"

enum {
    PAGE_KEYS = 500,
    MAX_BYTES = 256 << 20, /* of a copy, and of a listing */
    BYTES_PER_KEY = 256,   /* what a key is charged beside its name and value */
};

#define TOO_LARGE "etcd holds more under this cluster's prefix than picket reads, which is 256 MiB"

typedef struct {
    GHashTable *entries; /* from a name to its MirrorEntry */
    size_t bytes;
} Table;

/* It is applied only once it is whole. */
typedef struct {
    Table found;
    char *anchor;     /* the copy's newest key, if only what was written since is listed */
    int64_t revision; /* this and the next are those of the first page */
    int64_t count;
    Exchange *page;
} Listing;

struct Mirror {
    Gateway *gateway;
    char *prefix;
    MirrorChanged *changed;
    void *context;
    Table copy;
    Listing listing;
    Exchange *watch;
    bool wants_listing;
    MirrorStatus status;
};

/* Tables */

static void entry_free(void *entry)
{
    g_bytes_unref(((MirrorEntry *)entry)->value);
    g_free(entry);
}

static Table table_new(void)
{
    return (Table){ g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free) };
}

static size_t cost_of(const char *name, const MirrorEntry *entry)
{
    return entry ? BYTES_PER_KEY + strlen(name) + g_bytes_get_size(entry->value) : 0;
}

static void table_set(Table *table, const char *name, const MirrorEntry *entry)
{
    table->bytes += cost_of(name, entry) - cost_of(name, g_hash_table_lookup(table->entries, name));
    if (entry) {
        MirrorEntry own = { g_bytes_ref(entry->value), entry->revision };
        g_hash_table_insert(table->entries, g_strdup(name), g_memdup2(&own, sizeof own));
    } else {
        g_hash_table_remove(table->entries, name);
    }
}

const MirrorEntry *mirror_find(const Mirror *mirror, const char *name)
{
    return g_hash_table_lookup(mirror->copy.entries, name);
}

bool mirror_is_empty(const Mirror *mirror)
{
    return g_hash_table_size(mirror->copy.entries) == 0;
}

bool mirror_has_any(const Mirror *mirror, MirrorTest *test, const void *context)
{
    GHashTableIter iterator;
    void *entry;
    for (g_hash_table_iter_init(&iterator, mirror->copy.entries);
         g_hash_table_iter_next(&iterator, NULL, &entry);)
        if (test(entry, context))
            return true;
    return false;
}

static void apply(Mirror *mirror, const char *name, const MirrorEntry *entry)
{
    const MirrorEntry *before = mirror_find(mirror, name);
    bool differs = before && entry ? !g_bytes_equal(before->value, entry->value) : before != entry;
    table_set(&mirror->copy, name, entry);
    if (differs)
        mirror->changed(mirror->context, name, entry);
}

/* A key is any bytes. Escaping makes it a text that is safe to print, and keeps different keys apart. */
static char *read_name(const Mirror *mirror, const json_t *pair)
{
    g_autoptr(GBytes) key = etcd_read_bytes(pair, "key");
    Bytes name = bytes_after(bytes_of_block(key), strlen(mirror->prefix));
    g_autofree char *escaped = name.length > 0 ? g_uri_escape_bytes(name.at, name.length, NULL) : NULL;
    GString *text = g_string_new(escaped);
    g_string_replace(text, "%2F", "/", 0); /* if GLib were told to let slashes pass, it would let zeros too */
    return g_string_free(text, false);
}

/* Reads a pair into a listing; or with no listing, into the copy. */
static void take_pair(Mirror *mirror, const json_t *pair, Table *listed, bool is_deleted)
{
    g_autofree char *name = read_name(mirror, pair);
    g_autoptr(GBytes) value = etcd_read_bytes(pair, "value");
    MirrorEntry entry = { value, etcd_read_number(pair, "mod_revision") };
    if (listed)
        table_set(listed, name, &entry);
    else
        apply(mirror, name, is_deleted ? NULL : &entry);
}

/* Listing */

static void stop(Mirror *mirror)
{
    exchange_close(mirror->gateway, &mirror->watch);
    exchange_close(mirror->gateway, &mirror->listing.page);
    g_clear_pointer(&mirror->listing.found.entries, g_hash_table_unref);
    g_free(mirror->listing.anchor);
    mirror->listing = (Listing){ 0 };
    mirror->status.is_current = false;
}

static void fail(Mirror *mirror, int64_t now_ms, const char *failure)
{
    retry_later(&mirror->status.retry, now_ms, failure);
    mirror->status.failures++;
    stop(mirror);
}

/* The next page starts at the last key with a zero byte added, and is read at the first page's revision. */
static void ask_for_page(Mirror *mirror, const json_t *last_pair)
{
    Listing *listing = &mirror->listing;
    json_t *request = etcd_range(mirror->prefix);
    json_object_set_new(request, "limit", etcd_number(PAGE_KEYS));
    if (listing->anchor)
        json_object_set_new(request, "min_mod_revision",
                            etcd_number(mirror_find(mirror, listing->anchor)->revision));
    if (last_pair) {
        g_autoptr(GByteArray) key = g_bytes_unref_to_array(etcd_read_bytes(last_pair, "key"));
        g_byte_array_append(key, &(uint8_t){ 0 }, 1);
        json_object_set_new(request, "key", etcd_bytes(bytes_of_array(key)));
        json_object_set_new(request, "revision", etcd_number(listing->revision));
    }
    exchange_close(mirror->gateway, &listing->page);
    listing->page = mirror->gateway->open(mirror->gateway, "kv/range", request);
}

static char *newest_name(const Mirror *mirror)
{
    GHashTableIter iterator;
    void *name, *entry;
    const char *newest = NULL;
    int64_t highest = 0;
    for (g_hash_table_iter_init(&iterator, mirror->copy.entries);
         g_hash_table_iter_next(&iterator, &name, &entry);) {
        if (((const MirrorEntry *)entry)->revision > highest) {
            highest = ((const MirrorEntry *)entry)->revision;
            newest = name;
        }
    }
    return g_strdup(newest);
}

static void begin_listing(Mirror *mirror, char *anchor)
{
    stop(mirror);
    mirror->listing = (Listing){ .found = table_new(), .anchor = anchor };
    ask_for_page(mirror, NULL);
}

/*
 * Whether the copy and what is new add up to what etcd holds: its history has the anchor's write, and no key
 * was deleted since. The count of a range is that of all its keys, whatever its filters and its limit.
 */
static bool continues_copy(const Mirror *mirror)
{
    const Listing *listing = &mirror->listing;
    const MirrorEntry *ours = mirror_find(mirror, listing->anchor),
                      *theirs = g_hash_table_lookup(listing->found.entries, listing->anchor);
    int64_t count = g_hash_table_size(mirror->copy.entries);
    g_autoptr(GList) names = g_hash_table_get_keys(listing->found.entries);
    for (const GList *name = names; name; name = name->next)
        count += !mirror_find(mirror, name->data);
    return theirs && theirs->revision == ours->revision && g_bytes_equal(theirs->value, ours->value) &&
           count == listing->count;
}

static void apply_found(void *name, void *entry, void *mirror)
{
    apply(mirror, name, entry);
}

static void drop_unlisted(Mirror *mirror)
{
    g_autoptr(GList) names = g_hash_table_get_keys(mirror->copy.entries);
    for (const GList *item = names; item; item = item->next) {
        g_autofree char *name = g_strdup(item->data);
        if (!g_hash_table_contains(mirror->listing.found.entries, name))
            apply(mirror, name, NULL);
    }
}

static void begin_watch(Mirror *mirror)
{
    json_t *range = etcd_range(mirror->prefix);
    json_object_set_new(range, "start_revision", etcd_number(mirror->status.revision + 1));
    mirror->watch =
        mirror->gateway->open(mirror->gateway, METHOD_WATCH, json_pack("{so}", "create_request", range));
}

static void conclude_listing(Mirror *mirror)
{
    const Listing *listing = &mirror->listing;
    if (listing->anchor && !continues_copy(mirror)) {
        begin_listing(mirror, NULL);
        return;
    }
    g_hash_table_foreach(listing->found.entries, apply_found, mirror);
    if (!listing->anchor) {
        drop_unlisted(mirror);
        mirror->status.full_listings++;
    }
    mirror->status.revision = listing->revision;
    mirror->status.listings++;
    stop(mirror);
    begin_watch(mirror);
}

/* A page whose revision was compacted meanwhile fails, and so the listing starts again at a newer one. */
static void read_page(Mirror *mirror, int64_t now_ms)
{
    Listing *listing = &mirror->listing;
    const json_t *page = json_array_get(listing->page->replies, 0), *pairs = json_object_get(page, "kvs");
    size_t count = json_array_size(pairs), known = g_hash_table_size(listing->found.entries);
    if (!listing->revision) {
        listing->revision = etcd_read_revision(page);
        listing->count = etcd_read_number(page, "count");
    }
    for (size_t i = 0; i < count; i++)
        take_pair(mirror, json_array_get(pairs, i), &listing->found, false);

    if (listing->page->code != CODE_OK)
        fail(mirror, now_ms, listing->page->failure);
    else if (listing->found.bytes > MAX_BYTES)
        fail(mirror, now_ms, TOO_LARGE);
    else if (!json_is_true(json_object_get(page, "more")))
        conclude_listing(mirror);
    else if (g_hash_table_size(listing->found.entries) == known)
        fail(mirror, now_ms, "etcd promised more keys, and sent none");
    else
        ask_for_page(mirror, json_array_get(pairs, count - 1));
}

/* Watching */

/* etcd never splits a revision's events between messages, unless it is asked to. */
static void take_events(Mirror *mirror, const json_t *events)
{
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i), *pair = json_object_get(event, "kv");
        take_pair(mirror, pair, NULL,
                  g_strcmp0(json_string_value(json_object_get(event, "type")), "DELETE") == 0);
        mirror->status.revision = MAX(mirror->status.revision, etcd_read_number(pair, "mod_revision"));
    }
}

static void explain_cancellation(const json_t *message, char failure[ETCD_FAILURE_SIZE])
{
    const char *reason = json_string_value(json_object_get(message, "cancel_reason"));
    g_autofree char *text =
        g_strconcat("etcd cancelled a watch: ", reason ? reason : "it was compacted", NULL);
    text_copy_printable(failure, ETCD_FAILURE_SIZE, bytes_of_text(text));
}

static void read_watch(Mirror *mirror, int64_t now_ms)
{
    char failure[ETCD_FAILURE_SIZE] = "";
    json_t *messages = mirror->watch->replies;
    for (size_t i = 0; i < json_array_size(messages) && !failure[0]; i++) {
        const json_t *message = json_array_get(messages, i);
        if (json_is_true(json_object_get(message, "canceled"))) {
            explain_cancellation(message, failure);
        } else {
            take_events(mirror, json_object_get(message, "events"));
            mirror->status.is_current = !mirror->wants_listing;
            mirror->status.retry = (Retry){ 0 };
        }
    }
    json_array_clear(messages);
    if (failure[0] || mirror->watch->has_ended)
        fail(mirror, now_ms, failure[0] ? failure : mirror->watch->failure);
    else if (mirror->copy.bytes > MAX_BYTES)
        fail(mirror, now_ms, TOO_LARGE);
}

void mirror_step(Mirror *mirror, int64_t now_ms)
{
    if (mirror->watch)
        read_watch(mirror, now_ms);
    else if (mirror->listing.page && mirror->listing.page->has_ended)
        read_page(mirror, now_ms);

    bool is_due = mirror->wants_listing || (!mirror->watch && now_ms >= mirror->status.retry.due_ms);
    if (is_due && !mirror->listing.page) {
        mirror->wants_listing = false;
        begin_listing(mirror, newest_name(mirror));
    }
}

void mirror_refresh(Mirror *mirror)
{
    mirror->wants_listing = true;
    mirror->status.is_current = false;
}

const MirrorStatus *mirror_status(const Mirror *mirror)
{
    return &mirror->status;
}

Mirror *mirror_new(Gateway *gateway, const char *prefix, MirrorChanged *changed, void *context)
{
    Mirror *mirror = g_new(Mirror, 1);
    *mirror = (Mirror){ gateway, g_strdup(prefix), changed, context, table_new() };
    return mirror;
}

void mirror_free(Mirror *mirror)
{
    stop(mirror);
    g_hash_table_unref(mirror->copy.entries);
    g_free(mirror->prefix);
    g_free(mirror);
}
