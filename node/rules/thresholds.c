#include "node/rules/thresholds.h"

#include "node/rules/lines.h"
#include "node/rules/problems.h"
#include "node/rules/words.h"
#include "proto/error.h"

/* Each of these is copied to every rule. */
enum { MAX_GLOBAL_FILTERS = 256 };

typedef enum {
    FIELD_TYPE,
    FIELD_TRACK,
    FIELD_COUNT,
    FIELD_SECONDS,
    FIELD_MULTIPLIER,
    FIELD_NEW_ACTION,
    FIELD_TIMEOUT,
    FIELD_GID,
    FIELD_SID,
    FIELD_IP,
    FIELDS,
} Field;

#define HAS(field) (1U << FIELD_##field)

typedef struct {
    uint32_t given; /* a bit for each Field */
    uint32_t values[FIELDS];
    const char *addresses;
} Fields;

static const Name field_names[] = {
    { "type", FIELD_TYPE },
    { "track", FIELD_TRACK },
    { "count", FIELD_COUNT },
    { "seconds", FIELD_SECONDS },
    { "multiplier", FIELD_MULTIPLIER },
    { "new_action", FIELD_NEW_ACTION },
    { "timeout", FIELD_TIMEOUT },
    { "gen_id", FIELD_GID },
    { "sig_id", FIELD_SID },
    { "ip", FIELD_IP },
    { NULL },
};

static const Name type_names[] = {
    { "limit", THRESHOLD_LIMIT },
    { "threshold", THRESHOLD_EVERY },
    { "both", THRESHOLD_BOTH },
    { "backoff", THRESHOLD_BACKOFF },
    { NULL },
};

static const Name track_names[] = {
    { "by_src", TRACK_SOURCE },
    { "by_dst", TRACK_DESTINATION },
    { "by_either", TRACK_EITHER },
    { "by_both", TRACK_BOTH },
    { "by_rule", TRACK_RULE },
    { "by_flow", TRACK_FLOW },
    { NULL },
};

static const Name action_names[] = {
    { "alert", ACTION_ALERT },
    { "drop", ACTION_DROP },
    { "pass", ACTION_PASS },
    { "reject", ACTION_REJECT },
    { NULL },
};

/* "NAME VALUE, ..." in any order, but that `ip` takes the rest, since a list of addresses has commas too. */
static bool parse_fields(char *text, Fields *fields)
{
    static const Name *const value_names[FIELDS] = {
        [FIELD_TYPE] = type_names,
        [FIELD_TRACK] = track_names,
        [FIELD_NEW_ACTION] = action_names,
    };
    *fields = (Fields){ 0 };
    while (text) {
        uint32_t field;
        if (!parse_name(next_word(&text), field_names, &field) || fields->given >> field & 1)
            return false;
        fields->given |= 1U << field;
        if (field == FIELD_IP) {
            fields->addresses = text;
            break;
        }
        const char *value = next_item(&text, ",");
        if (!(value_names[field] ? parse_name(value, value_names[field], &fields->values[field])
                                 : parse_u32(value, 10, UINT32_MAX, &fields->values[field])))
            return false;
    }
    return true;
}

/* Fails unless the fields are just those that the type needs, and its `track` is one that it can keep. */
static bool make_threshold(const Fields *fields, ThresholdType type, Threshold *threshold)
{
    enum {
        BY_HOST = 1 << TRACK_SOURCE | 1 << TRACK_DESTINATION,
        BY_ANYTHING = BY_HOST | 1 << TRACK_BOTH | 1 << TRACK_RULE | 1 << TRACK_FLOW,
        RATE = HAS(TRACK) | HAS(COUNT) | HAS(SECONDS),
    };
    static const struct {
        uint32_t fields, tracks;
    } needs[] = {
        [THRESHOLD_LIMIT] = { HAS(TYPE) | RATE, BY_ANYTHING },
        [THRESHOLD_EVERY] = { HAS(TYPE) | RATE, BY_ANYTHING },
        [THRESHOLD_BOTH] = { HAS(TYPE) | RATE, BY_ANYTHING },
        [THRESHOLD_BACKOFF] = { HAS(TYPE) | HAS(TRACK) | HAS(COUNT) | HAS(MULTIPLIER), 1 << TRACK_FLOW },
        [THRESHOLD_DETECTION_FILTER] = { RATE, BY_HOST | 1 << TRACK_FLOW },
        [THRESHOLD_RATE_FILTER] = { RATE | HAS(NEW_ACTION) | HAS(TIMEOUT), BY_ANYTHING },
        [THRESHOLD_SUPPRESS] = { HAS(TRACK) | HAS(IP), BY_HOST | 1 << TRACK_EITHER },
    };
    *threshold = (Threshold){
        .type = type,
        .track = fields->values[FIELD_TRACK],
        .count = fields->values[FIELD_COUNT],
        .seconds = fields->values[FIELD_SECONDS],
        .multiplier = fields->values[FIELD_MULTIPLIER],
        .new_action = fields->values[FIELD_NEW_ACTION],
        .timeout_seconds = fields->values[FIELD_TIMEOUT],
    };
    return fields->given == needs[type].fields && needs[type].tracks >> threshold->track & 1 &&
           (type != THRESHOLD_BACKOFF || (threshold->count > 0 && threshold->multiplier > 1));
}

bool parse_threshold(char *text, Threshold *threshold)
{
    Fields fields;
    return parse_fields(text, &fields) && make_threshold(&fields, fields.values[FIELD_TYPE], threshold);
}

bool parse_detection_filter(char *text, Threshold *threshold)
{
    Fields fields;
    return parse_fields(text, &fields) && make_threshold(&fields, THRESHOLD_DETECTION_FILTER, threshold) &&
           threshold->count > 0 && threshold->seconds > 0;
}

typedef struct {
    SourcePlace place;
    uint32_t
        gid; /* with `place.sid` 0 it is for all rules of this gid, and if that is 0 too, for all rules */
    Threshold threshold;
    bool silences; /* a `suppress` with no address */
    bool used;
} Filter;

struct Filters {
    GPtrArray *all;     /* of Filter, in the order of the files */
    GHashTable *by_sid; /* to a GPtrArray of Filter; under 0 are the global ones */
    GPtrArray *chosen;  /* those of the rule in hand */
    GArray *problems;
};

static const char *syntax_of(ThresholdType type)
{
    if (type == THRESHOLD_SUPPRESS)
        return "[, track by_src|by_dst|by_either, ip ADDRESSES]";
    if (type == THRESHOLD_RATE_FILTER)
        return ", track by_src|by_dst|by_both|by_rule|by_flow, count N, seconds N, "
               "new_action alert|drop|pass|reject, timeout N";
    return ", type limit|threshold|both, track by_src|by_dst|by_both|by_rule|by_flow, count N, seconds N";
}

static bool parse_filter(char *line, Sets *sets, Filter *filter, GError **error)
{
    static const Name commands[] = {
        { "threshold", THRESHOLD_LIMIT },
        { "event_filter", THRESHOLD_LIMIT },
        { "rate_filter", THRESHOLD_RATE_FILTER },
        { "suppress", THRESHOLD_SUPPRESS },
        { NULL },
    };
    const char *command = next_word(&line);
    uint32_t type;
    if (!parse_name(command, commands, &type))
        return FAIL(error, "expected threshold, event_filter, rate_filter or suppress");

    Fields fields;
    bool valid =
        parse_fields(next_item(&line, "#"), &fields) && fields.given & HAS(GID) && fields.given & HAS(SID);
    fields.given &= ~(HAS(GID) | HAS(SID));
    filter->gid = fields.values[FIELD_GID];
    filter->place.sid = fields.values[FIELD_SID];
    filter->silences = type == THRESHOLD_SUPPRESS && fields.given == 0;
    valid &= make_threshold(&fields, type == THRESHOLD_LIMIT ? fields.values[FIELD_TYPE] : type,
                            &filter->threshold) ||
             filter->silences;
    if (!valid)
        return FAIL(error, "expected '%s gen_id N, sig_id N%s'", command, syntax_of(type));
    if (filter->gid == 0 && filter->place.sid != 0)
        return FAIL(error, "gen_id 0 is for all rules, so sig_id must be 0 too");

    Set set = { .index = SET_ANY };
    if (fields.addresses && !sets_compile(sets, SET_OF_ADDRESSES, fields.addresses, &set, error))
        return false;
    filter->threshold.addresses = set.index;
    return true;
}

static bool add_filter(Filters *filters, const Filter *filter, GError **error)
{
    GPtrArray *of_sid = g_hash_table_lookup(filters->by_sid, GUINT_TO_POINTER(filter->place.sid));
    if (!of_sid) {
        of_sid = g_ptr_array_new();
        g_hash_table_insert(filters->by_sid, GUINT_TO_POINTER(filter->place.sid), of_sid);
    }
    if (filter->place.sid == 0 && of_sid->len == MAX_GLOBAL_FILTERS)
        return FAIL(error, "more than %d lines have sig_id 0; list their addresses in one",
                    MAX_GLOBAL_FILTERS);
    Filter *kept = g_memdup2(filter, sizeof *filter);
    g_ptr_array_add(filters->all, kept);
    g_ptr_array_add(of_sid, kept);
    return true;
}

static void read_file(Filters *filters, const BundleEntry *entry, Sets *sets)
{
    g_auto(Lines) lines = lines_of(entry);
    while (lines_next(&lines)) {
        Filter filter = { .place = { lines.file, lines.number } };
        g_autoptr(GError) error = NULL;
        if (!parse_filter(lines_edit(&lines), sets, &filter, &error) || !add_filter(filters, &filter, &error))
            problems_add_malformed(filters->problems, filter.place, lines.text, error->message);
    }
}

Filters *filters_new(const Bundle *source, Sets *sets, GArray *problems)
{
    Filters *filters = g_new(Filters, 1);
    *filters = (Filters){
        .all = g_ptr_array_new_with_free_func(g_free),
        .by_sid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .chosen = g_ptr_array_new(),
        .problems = problems,
    };
    for (unsigned i = 0; i < source->entries->len; i++)
        if (g_array_index(source->entries, BundleEntry, i).kind == ENTRY_THRESHOLD)
            read_file(filters, &g_array_index(source->entries, BundleEntry, i), sets);
    return filters;
}

void filters_free(Filters *filters)
{
    g_ptr_array_unref(filters->all);
    g_hash_table_unref(filters->by_sid);
    g_ptr_array_unref(filters->chosen);
    g_free(filters);
}

static void choose(Filters *filters, uint32_t gid, uint32_t sid)
{
    const GPtrArray *of_sid = g_hash_table_lookup(filters->by_sid, GUINT_TO_POINTER(sid));
    for (unsigned i = 0; of_sid && i < of_sid->len; i++) {
        Filter *filter = of_sid->pdata[i];
        if (filter->gid == 0 || filter->gid == gid) {
            filter->used = true;
            g_ptr_array_add(filters->chosen, filter);
        }
    }
}

/* A line for the rule's sid replaces its `threshold`. A global one is for rules that have no other. */
static void append_limits(const Filters *filters, const Threshold *own, uint32_t count, GArray *thresholds)
{
    bool is_fixed = count > 0 && own->type == THRESHOLD_DETECTION_FILTER;
    for (unsigned i = 0; i < filters->chosen->len; i++) {
        const Filter *filter = filters->chosen->pdata[i];
        if (filter->threshold.type > THRESHOLD_BACKOFF || (count > 0 && filter->place.sid == 0))
            continue;
        if (is_fixed) {
            problems_add(filters->problems, PROBLEM_WARNING, filter->place,
                         "the rule has a detection_filter, so this line does not apply");
        } else {
            own = &filter->threshold;
            count = 1;
        }
    }
    g_array_append_vals(thresholds, own, count);
}

static void append_chosen(const Filters *filters, ThresholdType type, RuleInfo *rule, GArray *thresholds)
{
    for (unsigned i = 0; i < filters->chosen->len; i++) {
        const Filter *filter = filters->chosen->pdata[i];
        if (filter->silences)
            rule->silent = true;
        else if (filter->threshold.type == type)
            g_array_append_val(thresholds, filter->threshold);
    }
}

void filters_apply(Filters *filters, RuleInfo *rule, const GArray *stated, GArray *thresholds)
{
    g_ptr_array_set_size(filters->chosen, 0);
    choose(filters, rule->gid, rule->sid);
    choose(filters, rule->gid, 0);

    Run own = rule->thresholds;
    rule->thresholds.first = thresholds->len;
    append_chosen(filters, THRESHOLD_SUPPRESS, rule, thresholds);
    append_limits(filters, own.count ? &g_array_index(stated, Threshold, own.first) : NULL, own.count,
                  thresholds);
    append_chosen(filters, THRESHOLD_RATE_FILTER, rule, thresholds);
    rule->thresholds.count = thresholds->len - rule->thresholds.first;
}

void filters_report_unused(const Filters *filters)
{
    for (unsigned i = 0; i < filters->all->len; i++) {
        const Filter *filter = filters->all->pdata[i];
        if (!filter->used && filter->place.sid != 0)
            problems_add(filters->problems, PROBLEM_WARNING, filter->place, "no such rule is loaded");
    }
}
