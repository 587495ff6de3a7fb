#include "proto/bundle.h"

#include <openssl/sha.h>

#include "proto/bytes.h"
#include "proto/error.h"
#include "proto/large.h"

#define MAGIC BYTES("PKRS")

enum { VERSION = 1, HEADER_SIZE = 4 + 2 + 4, ENTRY_HEADER_SIZE = 1 + 2 + 4 };
enum { MAX_ENTRIES = 1 << 16, MAX_NAME_LENGTH = 1024 };

Hash hash_of(const void *bytes, size_t length)
{
    Hash hash;
    SHA256(bytes, length, hash.bytes);
    return hash;
}

HashText hash_text(const Hash *hash)
{
    HashText hex;
    for (size_t i = 0; i < sizeof hash->bytes; i++)
        g_snprintf(hex.text + 2 * i, 3, "%02x", hash->bytes[i]);
    return hex;
}

bool hash_parse(const char *text, Hash *hash)
{
    if (strlen(text) != 2 * sizeof *hash || text[strspn(text, G_CSET_DIGITS "abcdefABCDEF")])
        return false;
    for (size_t i = 0; i < sizeof *hash; i++)
        hash->bytes[i] = g_ascii_xdigit_value(text[2 * i]) * 16 + g_ascii_xdigit_value(text[2 * i + 1]);
    return true;
}

static void append_printable(GString *out, const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        g_string_append_unichar(out, g_unichar_isprint(character) ? character : '_');
    }
}

char *bundle_name_for(const char *path)
{
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    g_auto(GStrv) parts = g_strsplit(valid, "/", -1);
    GString *name = g_string_new(NULL);
    for (char **part = parts; *part; part++) {
        if (g_str_equal(*part, "") || g_str_equal(*part, "."))
            continue;
        if (name->len > 0)
            g_string_append_c(name, '/');
        append_printable(name, g_str_equal(*part, "..") ? "__" : *part);
    }
    if (name->len == 0)
        g_string_append_c(name, '_');
    return g_string_free(name, FALSE);
}

static void entry_clear(void *element)
{
    BundleEntry *entry = element;
    g_free(entry->name);
    g_bytes_unref(entry->content);
}

GArray *bundle_entries_new(void)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(BundleEntry));
    g_array_set_clear_func(entries, entry_clear);
    return entries;
}

static uint8_t *put_counted(uint8_t *at, const void *bytes, size_t length, size_t width)
{
    at = bytes_put_be(at, length, width);
    return length ? mempcpy(at, bytes, length) : at;
}

static bool check_size(size_t size, GError **error)
{
    return size <= BUNDLE_MAX_SIZE ||
           FAIL(error, "the rule set is larger than %d MiB", BUNDLE_MAX_SIZE >> 20);
}

Bundle *bundle_new(const GArray *entries, GError **error)
{
    size_t size = HEADER_SIZE;
    for (unsigned i = 0; i < entries->len; i++) {
        const BundleEntry *entry = &g_array_index(entries, BundleEntry, i);
        size += ENTRY_HEADER_SIZE + strlen(entry->name) + g_bytes_get_size(entry->content);
    }
    if (!check_size(size, error))
        return NULL;

    uint8_t *block = large_alloc0(size);
    uint8_t *at = mempcpy(block, MAGIC.at, MAGIC.length);
    at = bytes_put_be(at, VERSION, 2);
    at = bytes_put_be(at, entries->len, 4);
    for (unsigned i = 0; i < entries->len; i++) {
        const BundleEntry *entry = &g_array_index(entries, BundleEntry, i);
        at = bytes_put_be(at, entry->kind, 1);
        at = put_counted(at, entry->name, strlen(entry->name), 2);
        at = put_counted(at, g_bytes_get_data(entry->content, NULL), g_bytes_get_size(entry->content), 4);
    }
    g_autoptr(GBytes) encoded = g_bytes_new_take(block, size);
    return bundle_decode(encoded, error);
}

static bool decode_entry(Cursor *cursor, GBytes *encoded, BundleEntry *entry, GError **error)
{
    uint8_t kind = cursor_u8(cursor);
    Bytes name = cursor_counted(cursor, 2);
    Bytes content = cursor_counted(cursor, 4);
    if (cursor->overrun)
        return FAIL(error, "the rule set is cut short");
    if (kind > ENTRY_THRESHOLD)
        return FAIL(error, "the rule set has a file of the unknown kind %u", kind);

    g_autofree char *text = g_strndup((const char *)name.at, MIN(name.length, MAX_NAME_LENGTH));
    g_autofree char *safe = bundle_name_for(text);
    if (!bytes_equal(name, bytes_of_text(safe)))
        return FAIL(error, "the rule set has a file whose name is not a plain relative path: %s", safe);

    const uint8_t *start = g_bytes_get_data(encoded, NULL);
    *entry = (BundleEntry){
        .kind = kind,
        .name = g_steal_pointer(&safe),
        .content = g_bytes_new_from_bytes(encoded, content.at - start, content.length),
    };
    return true;
}

static bool decode_entries(GBytes *encoded, GArray *entries, GError **error)
{
    Cursor cursor = cursor_over((Bytes){ g_bytes_get_data(encoded, NULL), g_bytes_get_size(encoded) });
    if (!bytes_equal(cursor_take(&cursor, MAGIC.length), MAGIC) || cursor.left < HEADER_SIZE - MAGIC.length)
        return FAIL(error, "this is not a rule set");
    unsigned version = cursor_be(&cursor, 2), count = cursor_be(&cursor, 4);
    if (version != VERSION)
        return FAIL(error, "the rule set has version %u, and this picket reads version %d", version, VERSION);
    if (count > MAX_ENTRIES)
        return FAIL(error, "the rule set has more than %d files", MAX_ENTRIES);

    g_autoptr(GTree) names = g_tree_new((GCompareFunc)strcmp);
    for (unsigned i = 0; i < count; i++) {
        BundleEntry entry;
        if (!decode_entry(&cursor, encoded, &entry, error))
            return false;
        g_array_append_val(entries, entry);
        if (g_tree_lookup(names, entry.name))
            return FAIL(error, "the rule set has two files named %s", entry.name);
        g_tree_insert(names, entry.name, entry.name);
    }
    return cursor.left == 0 || FAIL(error, "the rule set has %zu bytes after its last file", cursor.left);
}

Bundle *bundle_decode(GBytes *encoded, GError **error)
{
    g_autoptr(GArray) entries = bundle_entries_new();
    if (!check_size(g_bytes_get_size(encoded), error) || !decode_entries(encoded, entries, error))
        return NULL;

    Bundle *bundle = g_atomic_rc_box_new(Bundle);
    *bundle = (Bundle){
        .entries = g_steal_pointer(&entries),
        .encoded = g_bytes_ref(encoded),
        .hash = hash_of(g_bytes_get_data(encoded, NULL), g_bytes_get_size(encoded)),
    };
    return bundle;
}

Bundle *bundle_ref(Bundle *bundle)
{
    return g_atomic_rc_box_acquire(bundle);
}

static void bundle_clear(void *box)
{
    Bundle *bundle = box;
    g_array_unref(bundle->entries);
    g_bytes_unref(bundle->encoded);
}

void bundle_unref(Bundle *bundle)
{
    g_atomic_rc_box_release_full(bundle, bundle_clear);
}
