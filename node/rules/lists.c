#include "node/rules/lists.h"

#include <arpa/inet.h>

#include "node/rules/lines.h"
#include "node/rules/words.h"
#include "proto/error.h"

/* Slots and bytes of all lists together, so that no table outgrows its 32-bit offsets. */
enum { MAX_SLOTS = 1 << 27, MAX_BYTES = 1 << 30 };

typedef struct {
    ListType type;
    char *file;
    uint32_t index;
    GError *failure; /* kept, so that a bad file is read once */
} Loaded;

struct Lists {
    Tables *tables;
    GHashTable *files;   /* from a name to its BundleEntry */
    GHashTable *by_name; /* to a Loaded */
};

/* A decoder returns the length of the entry, or 0 if the text is not one. It may write over the text. */
typedef size_t Decoder(char *text, uint8_t *entry);

static size_t decode_base64(char *text, uint8_t *entry)
{
    size_t digits = 0;
    while (g_ascii_isalnum(text[digits]) || text[digits] == '+' || text[digits] == '/')
        digits++;
    size_t padding = strspn(text + digits, "=");
    if (text[digits + padding] || padding > 2 || (digits + padding) % 4 != 0 || digits * 3 / 4 > UINT16_MAX)
        return 0;
    int state = 0;
    unsigned saved = 0;
    return g_base64_decode_step(text, digits + padding, entry, &state, &saved);
}

static size_t decode_hex(const char *text, size_t length, uint8_t *entry)
{
    if (strlen(text) != 2 * length)
        return 0;
    for (size_t i = 0; i < length; i++) {
        int high = g_ascii_xdigit_value(text[2 * i]), low = g_ascii_xdigit_value(text[2 * i + 1]);
        if (high < 0 || low < 0)
            return 0;
        entry[i] = (uint8_t)(high << 4 | low);
    }
    return length;
}

static size_t decode_md5(char *text, uint8_t *entry)
{
    return decode_hex(text, 16, entry);
}

static size_t decode_sha256(char *text, uint8_t *entry)
{
    return decode_hex(text, 32, entry);
}

static size_t decode_ipv4(char *text, uint8_t *entry)
{
    return inet_pton(AF_INET, text, entry) == 1 ? 4 : 0;
}

static size_t decode_ip(char *text, uint8_t *entry)
{
    struct in6_addr address;
    if (inet_pton(AF_INET6, text, &address) != 1)
        return decode_ipv4(text, entry);
    size_t length = IN6_IS_ADDR_V4MAPPED(&address) ? 4 : 16;
    memcpy(entry, address.s6_addr + 16 - length, length);
    return length;
}

static const struct {
    Decoder *decode;
    const char *expected;
} types[] = {
    [LIST_STRING] = { decode_base64, "a string in base64" },
    [LIST_MD5] = { decode_md5, "an MD5 hash of 32 hex digits" },
    [LIST_SHA256] = { decode_sha256, "a SHA-256 hash of 64 hex digits" },
    [LIST_IPV4] = { decode_ipv4, "an IPv4 address" },
    [LIST_IP] = { decode_ip, "an IP address" },
};

/* The first of equal entries counts. */
static void insert(Tables *tables, Run run, Bytes entry, uint16_t reputation)
{
    ListSlot *slots = &g_array_index(tables->of[TABLE_LIST_SLOTS], ListSlot, run.first);
    const uint8_t *bytes = (const uint8_t *)tables->of[TABLE_BYTES]->data;
    uint32_t at = list_hash(entry.at, entry.length) & (run.count - 1);
    for (; slots[at].length; at = (at + 1) & (run.count - 1))
        if (slots[at].length == entry.length && memcmp(bytes + slots[at].offset, entry.at, entry.length) == 0)
            return;
    slots[at] = (ListSlot){
        .offset = tables_add(tables, TABLE_BYTES, entry.at, entry.length).first,
        .length = (uint16_t)entry.length,
        .reputation = reputation,
    };
}

static bool fill(Tables *tables, Run slots, Lines *lines, ListType type, GError **error)
{
    g_autofree uint8_t *entry = g_malloc(UINT16_MAX + 3);
    while (lines_next(lines)) {
        char *rest = lines_edit(lines);
        size_t length = types[type].decode(next_item(&rest, ","), entry);
        uint32_t reputation = 0;
        if (length == 0)
            return FAIL(error, "%s:%u: expected %s", lines->file, lines->number, types[type].expected);
        if (rest && !parse_u32(trim(rest), 10, UINT16_MAX, &reputation))
            return FAIL(error, "%s:%u: expected a reputation of 0 to 65535 after the comma", lines->file,
                        lines->number);
        insert(tables, slots, (Bytes){ entry, length }, (uint16_t)reputation);
    }
    return true;
}

static bool load(Lists *lists, const ListRequest *request, Loaded *loaded, GError **error)
{
    const BundleEntry *file = g_hash_table_lookup(lists->files, loaded->file);
    if (!file)
        return FAIL(error, "cannot read %s; put it beside the rule file", request->path);
    if (request->type == LIST_UNTYPED)
        return FAIL(error, "needs a type");

    Tables *tables = lists->tables;
    g_auto(Lines) lines = lines_of(file);
    size_t slot_count = (size_t)1 << g_bit_storage(lines_bound(&lines) * 3 / 2);
    if (tables_count(tables, TABLE_LIST_SLOTS) + slot_count > MAX_SLOTS ||
        tables_count(tables, TABLE_BYTES) + lines.rest.length > MAX_BYTES)
        return FAIL(error, "the lists of the rule set are too large");

    List list = { .slots = { tables_count(tables, TABLE_LIST_SLOTS), (uint32_t)slot_count } };
    g_array_set_size(tables->of[TABLE_LIST_SLOTS], list.slots.first + list.slots.count);
    loaded->index = tables_add(tables, TABLE_LISTS, &list, 1).first;
    return fill(tables, list.slots, &lines, request->type, error);
}

bool lists_have(const Lists *lists, const char *name)
{
    return g_hash_table_contains(lists->by_name, name);
}

bool lists_compile(Lists *lists, const ListRequest *request, uint32_t *index, GError **error)
{
    g_autofree char *file = request->path ? bundle_name_for(request->path) : NULL;
    Loaded *loaded = g_hash_table_lookup(lists->by_name, request->name);
    if (!loaded) {
        loaded = g_new(Loaded, 1);
        *loaded = (Loaded){ .type = request->type, .file = g_strdup(file) };
        g_hash_table_insert(lists->by_name, g_strdup(request->name), loaded);
        load(lists, request, loaded, &loaded->failure);
    }
    if (loaded->failure)
        return FAIL(error, "the list '%s': %s", request->name, loaded->failure->message);
    if ((request->type != LIST_UNTYPED && request->type != loaded->type) ||
        (file && !g_str_equal(file, loaded->file)))
        return FAIL(error, "an earlier rule gave the list '%s' another type or file", request->name);
    *index = loaded->index;
    return true;
}

static void loaded_free(void *data)
{
    Loaded *loaded = data;
    g_free(loaded->file);
    g_clear_error(&loaded->failure);
    g_free(loaded);
}

Lists *lists_new(const Bundle *source, Tables *tables)
{
    Lists *lists = g_new(Lists, 1);
    *lists = (Lists){
        .tables = tables,
        .files = g_hash_table_new(g_str_hash, g_str_equal),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, loaded_free),
    };
    for (unsigned i = 0; i < source->entries->len; i++) {
        BundleEntry *entry = &g_array_index(source->entries, BundleEntry, i);
        g_hash_table_insert(lists->files, entry->name, entry);
    }
    return lists;
}

void lists_free(Lists *lists)
{
    g_hash_table_unref(lists->files);
    g_hash_table_unref(lists->by_name);
    g_free(lists);
}
