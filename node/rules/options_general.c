/* The keywords that name and describe a rule, and that govern its alerts. */
#include "node/base/version.h"
#include "node/rules/options.h"
#include "node/rules/thresholds.h"

static bool refuse_repeat(Draft *draft)
{
    return draft_refuse(draft, "is given twice");
}

static char *lowered(char *text)
{
    for (char *at = text; *at; at++)
        *at = g_ascii_tolower(*at);
    return text;
}

bool compile_msg(Draft *draft, char *value)
{
    if (draft->parsed.info.message)
        return refuse_repeat(draft);
    draft->parsed.info.message = value;
    char *out = strchr(value, '\\');
    if (!out)
        return true;
    for (const char *at = out; *at; at++)
        if (*at != '\\' || *++at)
            *out++ = *at;
        else
            break;
    *out = '\0';
    return true;
}

static bool compile_id(Draft *draft, const char *value, uint32_t *id)
{
    return *id ? refuse_repeat(draft) : parse_u32(value, 10, UINT32_MAX, id) && *id != 0;
}

bool compile_sid(Draft *draft, char *value)
{
    return compile_id(draft, value, &draft->parsed.info.sid);
}

bool compile_rev(Draft *draft, char *value)
{
    return compile_id(draft, value, &draft->parsed.info.rev);
}

bool compile_gid(Draft *draft, char *value)
{
    return parse_u32(value, 10, UINT32_MAX, &draft->parsed.info.gid);
}

/* Of several priorities, or of several classes, the most urgent counts. */
bool compile_priority(Draft *draft, char *value)
{
    Parsed *parsed = &draft->parsed;
    uint32_t priority;
    if (!parse_u32(value, 10, INT32_MAX, &priority))
        return false;
    parsed->info.priority = parsed->has_priority ? MIN(parsed->info.priority, priority) : priority;
    parsed->has_priority = true;
    return true;
}

bool compile_classtype(Draft *draft, char *value)
{
    static const Class unknown = { .description = "Unknown Classtype", .priority = DEFAULT_PRIORITY };
    Parsed *parsed = &draft->parsed;
    const Class *class = catalog_class(draft->catalog, lowered(value));
    if (!class) {
        if (!g_ascii_isalpha(*value) || value[strspn(value, G_CSET_a_2_z G_CSET_DIGITS "-_")])
            return false;
        draft_warn(draft, "the classtype '%s' is not defined, so its priority is %d", value,
                   DEFAULT_PRIORITY);
        class = &unknown;
    }
    if (!parsed->info.category || class->priority < parsed->class_priority) {
        parsed->info.category = class->description;
        parsed->class_priority = class->priority;
    }
    return true;
}

bool compile_reference(Draft *draft, char *value)
{
    char *system = next_item(&value, ",");
    if (!*system || !value || !*value)
        return false;
    if (!catalog_has_reference(draft->catalog, lowered(system)))
        draft_warn(draft, "the reference system '%s' is not defined", system);
    return true;
}

bool compile_metadata(Draft *draft, char *value)
{
    if (draft->metadata->len > 0)
        g_string_append(draft->metadata, ", ");
    g_string_append(draft->metadata, value);
    return true;
}

bool compile_target(Draft *draft, char *value)
{
    static const Name targets[] = { { "src_ip", TARGET_SOURCE },
                                    { "dest_ip", TARGET_DESTINATION },
                                    { NULL } };
    uint32_t target;
    if (!parse_name(value, targets, &target))
        return false;
    if (draft->parsed.info.target != TARGET_NONE && draft->parsed.info.target != target)
        return refuse_repeat(draft);
    draft->parsed.info.target = target;
    return true;
}

bool compile_noalert(Draft *draft, G_GNUC_UNUSED char *value)
{
    draft->parsed.info.silent = true;
    return true;
}

bool compile_alert(Draft *draft, G_GNUC_UNUSED char *value)
{
    draft->parsed.info.silent = false;
    return true;
}

/* Suricata lets a second one pass while a sticky buffer is set, and rule sets rely on it. Both then apply. */
static bool add_threshold(Draft *draft, const Threshold *threshold)
{
    if (draft->thresholds->len > 0 && !draft->parsed.sticky)
        return draft_refuse(draft, "a rule may have only one threshold or detection_filter");
    g_array_append_vals(draft->thresholds, threshold, 1);
    return true;
}

bool compile_threshold(Draft *draft, char *value)
{
    Threshold threshold;
    return parse_threshold(value, &threshold) && add_threshold(draft, &threshold);
}

bool compile_detection_filter(Draft *draft, char *value)
{
    Threshold threshold;
    return parse_detection_filter(value, &threshold) && add_threshold(draft, &threshold);
}

/* Tagging selects packets for a packet log. It changes no alert, so only its form is checked. */
bool compile_tag(G_GNUC_UNUSED Draft *draft, char *value)
{
    const char *scope = next_item(&value, ",");
    if (!is_word(scope, "session") && !is_word(scope, "host"))
        return false;
    if (!value)
        return true;
    uint32_t count;
    if (!parse_u32(next_item(&value, ","), 10, UINT32_MAX, &count))
        return false;
    const char *unit = next_item(&value, ","), *side = trim(value);
    return (is_word(unit, "packets") || is_word(unit, "bytes") || is_word(unit, "seconds")) &&
           (!side || is_word(side, "src") || is_word(side, "dst"));
}

/* The matcher chooses each rule's key itself. */
bool compile_prefilter(Draft *draft, G_GNUC_UNUSED char *value)
{
    return draft->ops->len + draft->facts->len + draft->marks->len > 0 || draft->parsed.has_flow ||
           draft_refuse(draft, "needs a keyword before it");
}

static bool read_version(const char *word, uint64_t *version)
{
    g_autofree char *copy = g_strdup(word);
    char *rest = copy;
    *version = 0;
    for (int part = 0; part < 3; part++) {
        uint32_t number = 0;
        if (rest && !parse_u32(next_item(&rest, "."), 10, UINT16_MAX, &number))
            return false;
        *version = *version << 16 | number;
    }
    return !rest;
}

/* Bounds such as ">= 7.0.4 < 8", all of which must hold. */
static bool test_version_bounds(char *text, bool *hold)
{
    *hold = true;
    do {
        bool below = skip_prefix(&text, "<"), above = !below && skip_prefix(&text, ">");
        bool inclusive = skip_prefix(&text, "=");
        const char *word = next_word(&text);
        uint64_t bound;
        if (!(below || above) || !word || !read_version(word, &bound))
            return false;
        *hold &= bound == SURICATA_VERSION ? inclusive : below == (SURICATA_VERSION < bound);
    } while (*text);
    return true;
}

static bool test_requirement(const char *kind, char *text, bool *met)
{
    *met = false;
    if (is_word(kind, "feature")) {
        *met = is_word(text, "ja3") || is_word(text, "ja4");
    } else if (is_word(kind, "keyword")) {
        const Spelling *spelling = keyword_find(lowered(text));
        *met = spelling && spelling->keyword;
    } else if (is_word(kind, "version")) {
        for (bool hold; text; *met |= hold)
            if (!test_version_bounds(next_item(&text, "|"), &hold))
                return false;
    }
    return true;
}

bool compile_requires(Draft *draft, char *value)
{
    while (value) {
        char *requirement = next_item(&value, ",");
        g_autofree char *cause = g_strconcat("the rule requires ", requirement, NULL);
        const char *kind = next_word(&requirement);
        bool met;
        if (!kind || !test_requirement(kind, requirement, &met))
            return false;
        if (!met)
            return draft_decline(draft, cause);
    }
    return true;
}
