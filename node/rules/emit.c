#include "node/rules/emit.h"

void emitter_init(Emitter *emitter, const Bundle *source, const RuleSettings *settings, GStringChunk *strings)
{
    *emitter = (Emitter){
        .strings = strings,
        .fact_tests = g_array_sized_new(FALSE, FALSE, sizeof(FactTest), 1),
        .mark_ops = g_array_sized_new(FALSE, FALSE, sizeof(MarkOp), 1),
        .mark_names = g_ptr_array_new(),
        .regexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .key = g_string_new(NULL),
    };
    tables_init(&emitter->tables);
    emitter->sets = sets_new(settings, &emitter->tables);
    emitter->lists = lists_new(source, &emitter->tables);
    for (size_t scope = 0; scope < G_N_ELEMENTS(emitter->marks); scope++)
        emitter->marks[scope] = g_hash_table_new(g_str_hash, g_str_equal);
}

void emitter_clear(Emitter *emitter)
{
    for (size_t scope = 0; scope < G_N_ELEMENTS(emitter->marks); scope++)
        g_hash_table_unref(emitter->marks[scope]);
    lists_free(emitter->lists);
    sets_free(emitter->sets);
    tables_clear(&emitter->tables);
    g_string_free(emitter->key, TRUE);
    g_hash_table_unref(emitter->regexes);
    g_ptr_array_unref(emitter->mark_names);
    g_array_unref(emitter->mark_ops);
    g_array_unref(emitter->fact_tests);
}

static bool resolve_header(Emitter *emitter, Parsed *parsed, GError **error)
{
    Set source, destination, source_ports, destination_ports;
    if (!sets_compile(emitter->sets, SET_OF_ADDRESSES, parsed->source, &source, error) ||
        !sets_compile(emitter->sets, SET_OF_PORTS, parsed->source_ports, &source_ports, error) ||
        !sets_compile(emitter->sets, SET_OF_ADDRESSES, parsed->destination, &destination, error) ||
        !sets_compile(emitter->sets, SET_OF_PORTS, parsed->destination_ports, &destination_ports, error))
        return false;
    parsed->rule.source = source.index;
    parsed->rule.destination = destination.index;
    parsed->rule.source_ports = source_ports.index;
    parsed->rule.destination_ports = destination_ports.index;
    /* Suricata tries a rule with a negated address on every packet. */
    parsed->info.ip_only &= !source.negates && !destination.negates;
    return true;
}

bool emitter_resolve(Emitter *emitter, Draft *draft)
{
    g_autoptr(GError) error = NULL;
    if (!resolve_header(emitter, &draft->parsed, &error))
        return draft_refuse(draft, "%s", error->message);
    for (unsigned i = 0; i < draft->ops->len; i++) {
        DraftOp *op = draft_op(draft, i);
        if (op->op.code != OP_LIST)
            continue;
        if (!op->list.path && !lists_have(emitter->lists, op->list.name))
            return draft_lack(draft, op->keyword->name,
                              "a list such as '%s', for which no rule says 'load FILE',", op->list.name);
        if (!lists_compile(emitter->lists, &op->list, &op->op.list.list, &error))
            return draft_refuse(draft, "%s: %s", op->keyword->name, error->message);
    }
    return true;
}

static uint32_t add_regex(Emitter *emitter, Bytes pattern, uint32_t options)
{
    g_string_printf(emitter->key, "%x/", options);
    g_string_append_len(emitter->key, (const char *)pattern.at, (gssize)pattern.length);
    void *index;
    if (g_hash_table_lookup_extended(emitter->regexes, emitter->key->str, NULL, &index))
        return GPOINTER_TO_UINT(index);
    Regex regex = { .pattern = tables_add(&emitter->tables, TABLE_BYTES, pattern.at, pattern.length),
                    .options = options };
    uint32_t added = tables_add(&emitter->tables, TABLE_REGEXES, &regex, 1).first;
    g_hash_table_insert(emitter->regexes, g_strdup(emitter->key->str), GUINT_TO_POINTER(added));
    return added;
}

static Run add_transforms(Emitter *emitter, const Draft *draft, const DraftSection *section)
{
    static const Transform magic = { .code = TRANSFORM_MAGIC };
    Tables *tables = &emitter->tables;
    uint32_t first = tables_count(tables, TABLE_TRANSFORMS);
    if (section->keyword && section->keyword->buffer == BUF_FILE_HEAD)
        tables_add(tables, TABLE_TRANSFORMS, &magic, 1);
    for (uint32_t i = 0; i < section->transforms.count; i++) {
        DraftTransform *step = draft_transform(draft, section->transforms.first + i);
        if (step->transform.code == TRANSFORM_PCREXFORM)
            step->transform.regex = add_regex(emitter, step->argument, 0);
        else if (step->argument.length > 0)
            step->transform.argument =
                tables_add(tables, TABLE_BYTES, step->argument.at, step->argument.length);
        tables_add(tables, TABLE_TRANSFORMS, &step->transform, 1);
    }
    return (Run){ first, tables_count(tables, TABLE_TRANSFORMS) - first };
}

static void add_op(Emitter *emitter, DraftOp *op)
{
    if (op->op.code == OP_PCRE)
        op->op.regex = add_regex(emitter, (Bytes){ op->pattern, op->length }, op->regex_options);
    if (op->op.code == OP_CONTENT) {
        for (uint32_t i = 0; op->op.flags & OP_NOCASE && i < op->length; i++)
            op->pattern[i] |= g_ascii_isupper(op->pattern[i]) ? 0x20 : 0;
        op->op.content.pattern = tables_add(&emitter->tables, TABLE_BYTES, op->pattern, op->length);
    }
    tables_add(&emitter->tables, TABLE_OPS, &op->op, 1);
}

static void add_section(Emitter *emitter, Draft *draft, unsigned index)
{
    const DraftSection *from = draft_section(draft, index);
    Section section;
    memset(&section, 0, sizeof section);
    section.first_buffer = from->keyword ? from->keyword->buffer : draft->parsed.first_raw;
    section.last_buffer = from->keyword ? from->keyword->buffer : draft->parsed.last_raw;
    section.flags = from->flags;
    section.transforms = add_transforms(emitter, draft, from);
    section.ops = (Run){ tables_count(&emitter->tables, TABLE_OPS), from->op_count };
    for (unsigned i = 0; i < draft->ops->len; i++)
        if (draft_op(draft, i)->section == index)
            add_op(emitter, draft_op(draft, i));
    tables_add(&emitter->tables, TABLE_SECTIONS, &section, 1);

    draft->parsed.rule.sections.count++;
    if (from->keyword)
        buffer_set_add(&draft->parsed.rule.needs, from->keyword->buffer);
}

/* Text that is not UTF-8 is taken for Latin-1. */
static const char *keep_text(Emitter *emitter, const char *text, size_t length)
{
    g_autofree char *converted =
        g_utf8_validate_len(text, length, NULL)
            ? NULL
            : g_convert(text, (gssize)length, "UTF-8", "ISO-8859-1", NULL, &length, NULL);
    return g_string_chunk_insert_len(emitter->strings, converted ? converted : text, (gssize)length);
}

static uint32_t mark_index(Emitter *emitter, MarkScope scope, const char *name)
{
    /* A host has one set of bits, whichever end of a packet it is. */
    GHashTable *names = emitter->marks[scope == MARK_DESTINATION ? MARK_SOURCE : scope];
    void *index;
    if (!g_hash_table_lookup_extended(names, name, NULL, &index)) {
        char *kept = g_string_chunk_insert(emitter->strings, name);
        index = GUINT_TO_POINTER(emitter->mark_names->len);
        g_ptr_array_add(emitter->mark_names, kept);
        g_hash_table_insert(names, kept, index);
    }
    return GPOINTER_TO_UINT(index);
}

static Run add_marks(Emitter *emitter, const Draft *draft)
{
    Run run = { emitter->mark_ops->len, draft->marks->len };
    for (unsigned i = 0; i < draft->marks->len; i++) {
        const DraftMark *mark = &g_array_index(draft->marks, DraftMark, i);
        MarkOp op = mark->op;
        op.name = mark_index(emitter, op.scope, mark->name);
        op.value_name = mark->value_name ? mark_index(emitter, op.scope, mark->value_name) : NO_MARK;
        g_array_append_val(emitter->mark_ops, op);
    }
    return run;
}

void emitter_add(Emitter *emitter, Draft *draft)
{
    draft->parsed.rule.sections.first = tables_count(&emitter->tables, TABLE_SECTIONS);
    for (unsigned i = 0; i < draft->sections->len; i++)
        if (draft_section(draft, i)->op_count > 0 || draft_section(draft, i)->flags)
            add_section(emitter, draft, i);

    RuleInfo *info = &draft->parsed.info;
    info->fact_tests = (Run){ emitter->fact_tests->len, draft->facts->len };
    g_array_append_vals(emitter->fact_tests, draft->facts->data, draft->facts->len);
    info->mark_ops = add_marks(emitter, draft);
    info->message = info->message ? keep_text(emitter, info->message, strlen(info->message)) : "";
    info->category = info->category ? info->category : "";

    if (draft->metadata->len > 0)
        info->metadata =
            g_string_chunk_insert_len(emitter->strings, draft->metadata->str, (gssize)draft->metadata->len);
}
