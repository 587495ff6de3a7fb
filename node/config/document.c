#include "node/config/document.h"

#include <yaml.h>

#include "proto/byte_order_mark.h"
#include "proto/error.h"

/* An alias can make a loop or multiply a file, and so can an include. */
enum { MAX_DEPTH = 64, MAX_NODES = 1000000 };

/* Text that was copied from a web page has these, and YAML takes them for letters. */
#define NO_BREAK_SPACE "\xc2\xa0"
static const char no_break_advice[] = "a no-break space (U+00A0) stands where YAML needs a plain one";

/* A walk through one file. */
typedef struct {
    Document *document;
    const char *path;
    yaml_document_t *yaml;
    GString *key;      /* of the node in hand */
    unsigned *visited; /* nodes so far, in all files */
} Walk;

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)

static void entry_free(void *pointer)
{
    DocumentEntry *entry = pointer;
    g_free(entry->key);
    g_free(entry->value);
    g_free(entry->origin);
    g_free(entry);
}

Document *document_new(void)
{
    Document *document = g_new(Document, 1);
    document->entries = g_ptr_array_new_with_free_func(entry_free);
    document->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    document->written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return document;
}

void document_free(Document *document)
{
    g_hash_table_unref(document->written);
    g_hash_table_unref(document->by_key);
    g_ptr_array_unref(document->entries);
    g_free(document);
}

const char *document_value(const Document *document, const char *key)
{
    const DocumentEntry *entry = g_hash_table_lookup(document->by_key, key);
    return entry ? entry->value : NULL;
}

/* Suricata takes `_` for `-` in every key but a variable's name. */
static char *canonical_key(const char *key)
{
    char *copy = g_strdup(key);
    return g_str_has_prefix(key, "vars.") ? copy : g_strdelimit(copy, "_", '-');
}

void document_put(Document *document, const char *key, const char *value, const char *origin)
{
    g_autofree char *canonical = canonical_key(key);
    DocumentEntry *entry = g_hash_table_lookup(document->by_key, canonical);
    if (!entry) {
        entry = g_new0(DocumentEntry, 1);
        entry->key = g_steal_pointer(&canonical);
        g_ptr_array_add(document->entries, entry);
        g_hash_table_insert(document->by_key, entry->key, entry);
    }
    g_free(entry->value);
    g_free(entry->origin);
    entry->value = g_strdup(value);
    entry->origin = g_strdup(origin);
}

/* Forgets what an earlier mention of this key has put under it. */
static void start_afresh(Document *document, const char *key)
{
    if (g_hash_table_add(document->written, canonical_key(key)))
        return;
    g_autofree char *section = canonical_key(key);
    size_t length = strlen(section);
    for (unsigned i = document->entries->len; i-- > 0;) {
        const DocumentEntry *entry = document->entries->pdata[i];
        if (g_str_has_prefix(entry->key, section) && (!entry->key[length] || entry->key[length] == '.')) {
            g_hash_table_remove(document->by_key, entry->key);
            g_ptr_array_remove_index(document->entries, i);
        }
    }
}

bool document_assign(Document *document, const char *assignment, GError **error)
{
    g_auto(GStrv) halves = g_strsplit(assignment, "=", 2);
    if (g_strv_length(halves) != 2 || !*g_strstrip(halves[0])) {
        g_set_error(error, PICKET_ERROR, ERROR_USAGE, "--set %s: expected KEY=VALUE", assignment);
        return false;
    }
    document_put(document, halves[0], g_strstrip(halves[1]), ORIGIN_SET);
    return true;
}

static bool read_file(Walk walk, unsigned depth, GError **error);
static bool walk_node(const Walk *walk, const yaml_node_t *node, unsigned depth, GError **error);

static const char *scalar_text(const yaml_node_t *node)
{
    static const char *const nulls[] = { "~", "null", "Null", "NULL", NULL };
    const char *text = (const char *)node->data.scalar.value;
    return node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && g_strv_contains(nulls, text) ? "" : text;
}

static char *node_origin(const Walk *walk, const yaml_node_t *node)
{
    return g_strdup_printf("%s:%zu", walk->path, node->start_mark.line + 1);
}

static bool refuse(const Walk *walk, const yaml_node_t *node, const char *cause, GError **error)
{
    g_autofree char *origin = node_origin(walk, node);
    return FAIL(error, "%s: %s", origin, cause);
}

/* Reads the file that `node` names, relative to the including one, under the key in hand. */
static bool include_file(const Walk *walk, const yaml_node_t *node, unsigned depth, GError **error)
{
    if (node->type != YAML_SCALAR_NODE)
        return refuse(walk, node, "`include` takes the name of a file, or a list of them", error);
    const char *name = scalar_text(node);
    if (!*name)
        return true;
    g_autofree char *folder = g_path_get_dirname(walk->path);
    g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    Walk inner = *walk;
    inner.path = path;
    return read_file(inner, depth + 1, error);
}

static bool include_files(const Walk *walk, const yaml_node_t *node, unsigned depth, GError **error)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return include_file(walk, node, depth, error);
    for (yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
         item++)
        if (!include_file(walk, yaml_document_get_node(walk->yaml, *item), depth, error))
            return false;
    return true;
}

static bool walk_child(const Walk *walk, const char *name, int index, unsigned depth, GError **error)
{
    size_t length = walk->key->len;
    g_string_append_printf(walk->key, "%s%s", length ? "." : "", name);
    start_afresh(walk->document, walk->key->str);
    bool done = walk_node(walk, yaml_document_get_node(walk->yaml, index), depth + 1, error);
    g_string_truncate(walk->key, length);
    return done;
}

static bool walk_pair(const Walk *walk, const yaml_node_pair_t *pair, unsigned depth, GError **error)
{
    const yaml_node_t *key = yaml_document_get_node(walk->yaml, pair->key);
    const yaml_node_t *value = yaml_document_get_node(walk->yaml, pair->value);
    if (key->type != YAML_SCALAR_NODE)
        return refuse(walk, key, "a key must be plain text", error);
    const char *name = scalar_text(key);
    if (strstr(name, NO_BREAK_SPACE))
        return refuse(walk, key, no_break_advice, error);
    if (g_str_equal(name, "include"))
        return include_files(walk, value, depth, error);
    if (g_str_equal(name, "<<"))
        return walk_node(walk, value, depth + 1, error);
    return walk_child(walk, name, pair->value, depth, error);
}

static bool walk_mapping(const Walk *walk, const yaml_node_t *node, unsigned depth, GError **error)
{
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++)
        if (!walk_pair(walk, pair, depth, error))
            return false;
    return true;
}

static bool walk_sequence(const Walk *walk, const yaml_node_t *node, unsigned depth, GError **error)
{
    const yaml_node_item_t *items = node->data.sequence.items.start;
    if (items == node->data.sequence.items.top) {
        g_autofree char *origin = node_origin(walk, node);
        document_put(walk->document, walk->key->str, "", origin);
    }
    for (ptrdiff_t i = 0; i < node->data.sequence.items.top - items; i++) {
        g_autofree char *number = g_strdup_printf("%td", i);
        if (!walk_child(walk, number, items[i], depth, error))
            return false;
    }
    return true;
}

static bool walk_scalar(const Walk *walk, const yaml_node_t *node, unsigned depth, GError **error)
{
    const char *tag = (const char *)node->tag;
    if (g_str_equal(tag, "!include"))
        return include_file(walk, node, depth, error);
    if (tag[0] == '!')
        return refuse(walk, node, "a value that starts with `!` needs quotes", error);
    if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && strstr(scalar_text(node), ":" NO_BREAK_SPACE))
        return refuse(walk, node, no_break_advice, error);
    g_autofree char *origin = node_origin(walk, node);
    document_put(walk->document, walk->key->str, scalar_text(node), origin);
    return true;
}

static bool walk_node(const Walk *walk, const yaml_node_t *node, unsigned depth, GError **error)
{
    if (depth > MAX_DEPTH || ++*walk->visited > MAX_NODES)
        return refuse(walk, node, "nested too deeply; does an include or an alias refer to itself?", error);
    if (node->type == YAML_MAPPING_NODE)
        return walk_mapping(walk, node, depth, error);
    if (node->type == YAML_SEQUENCE_NODE)
        return walk_sequence(walk, node, depth, error);
    return walk_scalar(walk, node, depth, error);
}

static bool walk_root(const Walk *walk, unsigned depth, GError **error)
{
    const yaml_node_t *root = yaml_document_get_root_node(walk->yaml);
    if (!root || (root->type == YAML_SCALAR_NODE && !*scalar_text(root)))
        return true;
    if (root->type != YAML_MAPPING_NODE && walk->key->len == 0)
        return refuse(walk, root, "not a configuration: expected lines of `key: value`", error);
    return walk_node(walk, root, depth, error);
}

static void start_parser(yaml_parser_t *parser, Bytes text)
{
    if (!yaml_parser_initialize(parser))
        g_error("out of memory");
    yaml_parser_set_input_string(parser, text.at, text.length);
}

/* libyaml takes time by the square of the depth, so that is checked before it loads the whole text. */
static bool check_nesting(const char *path, Bytes text, GError **error)
{
    g_auto(yaml_parser_t) parser;
    start_parser(&parser, text);
    unsigned depth = 0;
    for (yaml_event_t event; yaml_parser_parse(&parser, &event) && event.type != YAML_NO_EVENT;) {
        depth += event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT;
        depth -= event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT;
        size_t line = event.start_mark.line + 1;
        yaml_event_delete(&event);
        if (depth > MAX_DEPTH + 1)
            return FAIL(error, "%s:%zu: nested too deeply", path, line);
    }
    return true;
}

static bool read_file(Walk walk, unsigned depth, GError **error)
{
    g_autofree char *text = NULL;
    size_t length;
    if (!g_file_get_contents(walk.path, &text, &length, error))
        return false;

    /* libyaml skips a byte-order mark but counts it as a column, after which it refuses a `%YAML` line. */
    Bytes input = bytes_after_order_mark((Bytes){ (const uint8_t *)text, length });
    if (!check_nesting(walk.path, input, error))
        return false;

    g_auto(yaml_parser_t) parser;
    yaml_document_t yaml;
    start_parser(&parser, input);
    if (!yaml_parser_load(&parser, &yaml))
        return FAIL(error, "%s:%zu: not valid YAML: %s%s", walk.path, parser.problem_mark.line + 1,
                    parser.problem ? parser.problem : "out of memory",
                    strstr(text, "\n\t") ? "; indent with spaces, not tabs" : "");

    walk.yaml = &yaml;
    bool done = walk_root(&walk, depth, error);
    yaml_document_delete(&yaml);
    return done;
}

bool document_read(Document *document, const char *path, GError **error)
{
    g_autoptr(GString) key = g_string_new(NULL);
    unsigned visited = 0;
    return read_file((Walk){ .document = document, .path = path, .key = key, .visited = &visited }, 0, error);
}
