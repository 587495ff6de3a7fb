#include "node/rules/overlay.h"

#include "node/rules/lines.h"
#include "node/rules/parse.h"

struct Overlay {
    Bundle *layer;
    GHashTable *disabled;  /* of ids */
    GHashTable *revisions; /* from the id of each of the layer's rules to its rev */
    GString *suppressions; /* a threshold file */
};

static void *id_of(uint32_t gid, uint32_t sid)
{
    return GSIZE_TO_POINTER((uint64_t)gid << 32 | sid);
}

static void note_revisions(GHashTable *revisions, const BundleEntry *entry)
{
    g_auto(Lines) lines = lines_of(entry);
    while (entry->kind == ENTRY_RULES && lines_next(&lines)) {
        RuleLabel label = parse_label(lines_edit(&lines));
        if (label.sid)
            g_hash_table_insert(revisions, id_of(label.gid, label.sid), GUINT_TO_POINTER(label.rev));
    }
}

Overlay *overlay_new(Bundle *layer)
{
    Overlay *overlay = g_atomic_rc_box_new(Overlay);
    *overlay = (Overlay){
        .layer = layer ? bundle_ref(layer) : NULL,
        .disabled = g_hash_table_new(NULL, NULL),
        .revisions = g_hash_table_new(NULL, NULL),
        .suppressions = g_string_new(NULL),
    };
    for (guint i = 0; layer && i < layer->entries->len; i++)
        note_revisions(overlay->revisions, &g_array_index(layer->entries, BundleEntry, i));
    return overlay;
}

Overlay *overlay_ref(Overlay *overlay)
{
    return g_atomic_rc_box_acquire(overlay);
}

static void overlay_clear(void *box)
{
    Overlay *overlay = box;
    g_clear_pointer(&overlay->layer, bundle_unref);
    g_hash_table_unref(overlay->disabled);
    g_hash_table_unref(overlay->revisions);
    g_string_free(overlay->suppressions, true);
}

void overlay_unref(Overlay *overlay)
{
    g_atomic_rc_box_release_full(overlay, overlay_clear);
}

void overlay_disable(Overlay *overlay, uint32_t gid, uint32_t sid)
{
    g_hash_table_add(overlay->disabled, id_of(gid, sid));
}

void overlay_suppress(Overlay *overlay, uint32_t gid, uint32_t sid, const char *addresses)
{
    g_string_append_printf(overlay->suppressions, "suppress gen_id %u, sig_id %u%s%s\n", gid, sid,
                           addresses[0] ? ", track by_either, ip " : "", addresses);
}

static bool is_left_out(const Overlay *overlay, RuleLabel label, bool is_of_set)
{
    void *id = id_of(label.gid, label.sid), *rival;
    return g_hash_table_contains(overlay->disabled, id) ||
           (is_of_set && g_hash_table_lookup_extended(overlay->revisions, id, NULL, &rival) &&
            GPOINTER_TO_UINT(rival) >= label.rev);
}

/* Blanks each line of the rule in hand, backwards from its end. */
static void blank_rule(const uint8_t *text, uint8_t *end, const Lines *lines)
{
    uint32_t line_ends = lines->taken - lines->number + (end[-1] == (uint8_t)lines->line_end);
    for (uint8_t *at = end; at-- > text;) {
        if (*at != (uint8_t)lines->line_end)
            *at = ' ';
        else if (line_ends-- == 0)
            break;
    }
}

static GBytes *sift_rules(const Overlay *overlay, const BundleEntry *entry, bool is_of_set,
                          uint32_t *left_out)
{
    size_t length;
    const uint8_t *original = g_bytes_get_data(entry->content, &length);
    uint8_t *copy = NULL;
    g_auto(Lines) lines = lines_of(entry);
    while (lines_next(&lines)) {
        if (!is_left_out(overlay, parse_label(lines_edit(&lines)), is_of_set))
            continue;
        copy = copy ? copy : g_memdup2(original, length);
        blank_rule(copy, copy + length - lines.rest.length, &lines);
        *left_out += is_of_set;
    }
    return copy ? g_bytes_new_take(copy, length) : g_bytes_ref(entry->content);
}

/* An entry takes the place of an earlier one of its name. */
static void put_entry(GArray *entries, BundleEntry entry, bool may_replace)
{
    for (guint i = entries->len; may_replace && i-- > 0;)
        if (g_str_equal(g_array_index(entries, BundleEntry, i).name, entry.name))
            g_array_remove_index(entries, i);
    g_array_append_val(entries, entry);
}

static void add_entries(const Overlay *overlay, const Bundle *bundle, bool is_of_set, GArray *entries,
                        uint32_t *left_out)
{
    bool sifts = g_hash_table_size(overlay->disabled) + g_hash_table_size(overlay->revisions) > 0;
    for (guint i = 0; i < bundle->entries->len; i++) {
        const BundleEntry *entry = &g_array_index(bundle->entries, BundleEntry, i);
        BundleEntry copy = {
            .kind = entry->kind,
            .name =
                g_strconcat(is_of_set || entry->kind == ENTRY_LIST ? "" : OVERLAY_FOLDER, entry->name, NULL),
            .content = sifts && entry->kind == ENTRY_RULES ? sift_rules(overlay, entry, is_of_set, left_out)
                                                           : g_bytes_ref(entry->content),
        };
        put_entry(entries, copy, !is_of_set);
    }
}

Bundle *overlay_apply(const Overlay *overlay, Bundle *set, uint32_t *left_out, GError **error)
{
    const GString *suppressions = overlay->suppressions;
    *left_out = 0;
    if (!overlay->layer && g_hash_table_size(overlay->disabled) == 0 && suppressions->len == 0)
        return bundle_ref(set);
    g_autoptr(GArray) entries = bundle_entries_new();
    add_entries(overlay, set, true, entries, left_out);
    if (overlay->layer)
        add_entries(overlay, overlay->layer, false, entries, left_out);
    if (suppressions->len > 0)
        put_entry(entries,
                  (BundleEntry){ ENTRY_THRESHOLD, g_strdup(OVERLAY_FOLDER "(overrides)"),
                                 g_bytes_new(suppressions->str, suppressions->len) },
                  true);
    return bundle_new(entries, error);
}
