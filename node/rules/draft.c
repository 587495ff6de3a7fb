#include "node/rules/draft.h"

#include "node/session/protocols.h"
#include "proto/rule_header.h"

Draft *draft_new(const Catalog *catalog, uint64_t disabled_protocols)
{
    Draft *draft = g_new(Draft, 1);
    *draft = (Draft){
        .catalog = catalog,
        .disabled_protocols = disabled_protocols,
        .unrecognised_protocols = protocols_with(TRAIT_UNRECOGNISED),
        .parsed_protocols = protocols_with(TRAIT_BUFFERS),
        .file_protocols = protocols_with(TRAIT_FILES),
        .text = g_string_new(NULL),
        .cause = g_string_new(NULL),
        .metadata = g_string_new(NULL),
        .sections = g_array_new(FALSE, TRUE, sizeof(DraftSection)),
        .transforms = g_array_new(FALSE, TRUE, sizeof(DraftTransform)),
        .ops = g_array_new(FALSE, TRUE, sizeof(DraftOp)),
        .marks = g_array_new(FALSE, TRUE, sizeof(DraftMark)),
        .facts = g_array_new(FALSE, TRUE, sizeof(FactTest)),
        .thresholds = g_array_new(FALSE, TRUE, sizeof(Threshold)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    return draft;
}

void draft_free(Draft *draft)
{
    g_string_free(draft->text, TRUE);
    g_string_free(draft->cause, TRUE);
    g_string_free(draft->metadata, TRUE);
    g_array_unref(draft->sections);
    g_array_unref(draft->transforms);
    g_array_unref(draft->ops);
    g_array_unref(draft->marks);
    g_ptr_array_unref(draft->warnings);
    g_array_unref(draft->facts);
    g_array_unref(draft->thresholds);
    g_free(draft);
}

void draft_reset(Draft *draft)
{
    memset(&draft->parsed, 0, sizeof draft->parsed);
    draft->parsed.section = NO_SECTION;
    draft->parsed.rule.app_protos = ANY_PROTOCOL;
    draft->parsed.rule.max_payload = UINT16_MAX;
    draft->parsed.info.gid = 1;
    draft->keyword = NULL;
    g_string_truncate(draft->text, 0);
    g_string_truncate(draft->metadata, 0);
    g_array_set_size(draft->sections, 0);
    g_array_set_size(draft->transforms, 0);
    g_array_set_size(draft->ops, 0);
    g_array_set_size(draft->marks, 0);
    g_array_set_size(draft->facts, 0);
    g_array_set_size(draft->thresholds, 0);
    g_ptr_array_set_size(draft->warnings, 0);
}

static bool overrides(Draft *draft, RuleVerdict verdict)
{
    if (verdict <= draft->parsed.verdict)
        return false;
    draft->parsed.verdict = verdict;
    g_string_truncate(draft->cause, 0);
    return true;
}

bool draft_refuse(Draft *draft, const char *format, ...)
{
    if (!overrides(draft, VERDICT_INVALID))
        return false;
    if (draft->keyword)
        g_string_printf(draft->cause, "%s: ", draft->keyword->name);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(draft->cause, format, arguments);
    va_end(arguments);
    return false;
}

bool draft_lack(Draft *draft, const char *feature, const char *format, ...)
{
    if (!overrides(draft, VERDICT_UNSUPPORTED))
        return false;
    draft->parsed.lacking = feature;
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(draft->cause, format, arguments);
    va_end(arguments);
    g_string_append(draft->cause, " is not supported");
    return false;
}

bool draft_decline(Draft *draft, const char *cause)
{
    if (overrides(draft, VERDICT_UNMET))
        g_string_assign(draft->cause, cause);
    return false;
}

void draft_warn(Draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(draft->warnings, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static const char *first_protocol_name(uint64_t protocols)
{
    return app_proto_name(__builtin_ctzll(protocols));
}

bool draft_may_name(Draft *draft, uint64_t protocols)
{
    const char *name = first_protocol_name(protocols);
    if (!(protocols & ~draft->disabled_protocols))
        return draft_refuse(draft, "%s is turned off under app-layer.protocols", name);
    return protocols & ~draft->unrecognised_protocols || draft_lack(draft, name, "the protocol %s", name);
}

bool draft_use_buffer(Draft *draft, const Keyword *keyword)
{
    Parsed *parsed = &draft->parsed;
    parsed->buffer_directions |= keyword->direction;
    if (keyword->ip_proto && !rule_admits_ip_proto(&parsed->rule, keyword->ip_proto))
        return draft_refuse(draft, "the rule is for another protocol");
    uint64_t with_buffer = keyword->is_of_files ? draft->file_protocols : keyword->protocols;
    if (!with_buffer)
        return true;

    uint64_t protocols = parsed->rule.app_protos & with_buffer;
    if (!protocols)
        return draft_refuse(draft, "does not go with a rule for %s",
                            first_protocol_name(parsed->rule.app_protos));
    if (!draft_may_name(draft, protocols))
        return false;
    if (!(protocols & draft->parsed_protocols))
        return draft_lack(draft, first_protocol_name(protocols), "'%s' in %s", keyword->name,
                          first_protocol_name(protocols));
    parsed->rule.app_protos = protocols;
    return true;
}

bool draft_stick(Draft *draft, const Keyword *keyword)
{
    Parsed *parsed = &draft->parsed;
    if (parsed->sticky_is_new) {
        unsigned unused = draft_current_section(draft);
        if (draft_section(draft, unused)->op_count == 0)
            return draft_refuse(draft, "%s is not followed by a content or another test",
                                parsed->sticky->name);
    }
    parsed->sticky = keyword;
    parsed->sticky_is_new = keyword != NULL;
    parsed->sticky_transforms = (Run){ .first = draft->transforms->len };
    parsed->section = NO_SECTION;
    return true;
}

static void *append_zeroed(GArray *array)
{
    g_array_set_size(array, array->len + 1);
    return array->data + (size_t)(array->len - 1) * g_array_get_element_size(array);
}

static bool same_transforms(const Draft *draft, Run a, Run b)
{
    if (a.count != b.count)
        return false;
    for (uint32_t i = 0; i < a.count; i++) {
        const DraftTransform *left = draft_transform(draft, a.first + i),
                             *right = draft_transform(draft, b.first + i);
        if (left->keyword != right->keyword || left->transform.mode != right->transform.mode ||
            left->transform.offset != right->transform.offset ||
            left->transform.bytes != right->transform.bytes || !bytes_equal(left->argument, right->argument))
            return false;
    }
    return true;
}

static unsigned add_section(Draft *draft, const Keyword *keyword, Run transforms)
{
    DraftSection *section = append_zeroed(draft->sections);
    section->keyword = keyword;
    section->transforms = transforms;
    return draft->sections->len - 1;
}

static unsigned find_section(Draft *draft, const Keyword *keyword, Run transforms)
{
    for (unsigned i = draft->sections->len; i-- > 0;) {
        const DraftSection *section = draft_section(draft, i);
        bool same_buffer = section->keyword && keyword ? section->keyword->buffer == keyword->buffer
                                                       : section->keyword == keyword;
        if (same_buffer && !section->decodes && same_transforms(draft, section->transforms, transforms))
            return i;
    }
    return add_section(draft, keyword, transforms);
}

unsigned draft_current_section(Draft *draft)
{
    Parsed *parsed = &draft->parsed;
    if (parsed->section == NO_SECTION)
        parsed->section = parsed->sticky && parsed->sticky->traits & KEYWORD_MANY
                              ? add_section(draft, parsed->sticky, parsed->sticky_transforms)
                              : find_section(draft, parsed->sticky, parsed->sticky_transforms);
    parsed->sticky_is_new = false;
    return parsed->section;
}

unsigned draft_shared_section(Draft *draft, const Keyword *keyword)
{
    return find_section(draft, keyword, (Run){ 0 });
}

unsigned draft_new_section(Draft *draft, const Keyword *keyword)
{
    return add_section(draft, keyword, (Run){ 0 });
}

DraftOp *draft_add_op(Draft *draft, unsigned section, OpCode code)
{
    DraftOp *op = append_zeroed(draft->ops);
    op->op.code = code;
    op->op.flags = draft->negated ? OP_NEGATED : 0;
    op->keyword = draft->keyword;
    op->section = section;
    draft_section(draft, section)->op_count++;
    return op;
}

DraftTransform *draft_add_transform(Draft *draft)
{
    DraftTransform *transform = append_zeroed(draft->transforms);
    transform->transform.code = draft->keyword->transform;
    transform->keyword = draft->keyword;
    draft->parsed.sticky_transforms.count++;
    return transform;
}

DraftMark *draft_add_mark(Draft *draft, MarkScope scope, MarkVerb verb, const char *name)
{
    DraftMark *mark = append_zeroed(draft->marks);
    mark->op.scope = scope;
    mark->op.verb = verb;
    mark->name = name;
    return mark;
}

void draft_add_fact(Draft *draft, Fact fact, Sides sides, Comparison comparison)
{
    FactTest test = { .fact = fact, .sides = sides, .comparison = comparison };
    g_array_append_val(draft->facts, test);
}

DraftOp *draft_find_op(const Draft *draft, unsigned end, unsigned section, uint32_t codes)
{
    while (end-- > 0) {
        DraftOp *op = draft_op(draft, end);
        if (codes >> op->op.code & 1 && (section == NO_SECTION || op->section == section))
            return op;
    }
    return NULL;
}

/* The place of the variable, or else the first free one; MAX_VARIABLES if there is none. */
static unsigned variable_place(const Draft *draft, const char *name)
{
    unsigned place = 0;
    while (place < MAX_VARIABLES && draft->parsed.variables[place] &&
           !g_str_equal(draft->parsed.variables[place], name))
        place++;
    return place;
}

uint8_t draft_variable(Draft *draft, const char *name)
{
    unsigned place = variable_place(draft, name);
    if (place == MAX_VARIABLES || !draft->parsed.variables[place])
        return draft_refuse(draft, "'%s' is no number, and no earlier byte_extract or byte_math sets it",
                            name);
    return place + 1;
}

uint8_t draft_define_variable(Draft *draft, const char *name)
{
    unsigned place = variable_place(draft, name);
    if (place == MAX_VARIABLES)
        return draft_lack(draft, "variables", "a rule with more than %d variables", MAX_VARIABLES);
    draft->parsed.variables[place] = name;
    return place + 1;
}

bool draft_operand(Draft *draft, const char *word, int32_t min, int32_t max, Operand *operand)
{
    if (!word || !(g_ascii_isalpha(*word) || *word == '_'))
        return parse_i32(word, min, max, &operand->value);
    operand->variable = draft_variable(draft, word);
    return operand->variable != 0;
}
