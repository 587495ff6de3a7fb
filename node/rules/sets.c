#include "node/rules/sets.h"

#include <arpa/inet.h>

#include "node/rules/intervals.h"
#include "node/rules/words.h"
#include "proto/error.h"

/*
 * Variables can multiply each other, and may come from a peer. The items of a whole rule set bound the time
 * that takes. Those of one list, and the ranges that are kept, bound the memory.
 */
enum {
    MAX_DEPTH = 64,
    MAX_ITEMS = 1 << 25,
    MAX_LIST_ITEMS = 1 << 19,
    MAX_RANGES = 1 << 21,
    BYTES_PER_ITEM = 64
};

/* Ports are a family of their own, in the place of IPv4. */
typedef enum { FAMILY_32, FAMILY_128, FAMILIES } Family;

/* What a list names: arrays of Interval. */
typedef struct {
    GArray *included[FAMILIES], *excluded[FAMILIES];
} Members;

struct Sets {
    Tables *tables;
    GHashTable *variables[SET_KINDS];
    GHashTable *by_text[SET_KINDS];    /* to a Set */
    GHashTable *by_members[SET_KINDS]; /* from the hash of its intervals to a set's index */
    size_t items_left, ranges_left;
};

typedef struct {
    Sets *sets;
    SetKind kind;
    unsigned depth, items;
    bool negates;
    GError **error;
} Walk;

static const char *const kind_nouns[] = { [SET_OF_ADDRESSES] = "address", [SET_OF_PORTS] = "port" };

static Members members_new(void)
{
    Members members;
    for (Family family = 0; family < FAMILIES; family++) {
        members.included[family] = intervals_new();
        members.excluded[family] = intervals_new();
    }
    return members;
}

static void members_clear(Members *members)
{
    for (Family family = 0; family < FAMILIES; family++) {
        g_array_unref(members->included[family]);
        g_array_unref(members->excluded[family]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Members, members_clear)

static Number highest(SetKind kind, Family family)
{
    return kind == SET_OF_PORTS ? UINT16_MAX : family == FAMILY_32 ? UINT32_MAX : ~(Number)0;
}

/* Takes the excluded from the included. A family that has only exclusions starts whole. */
static void members_settle(Members *members, SetKind kind)
{
    for (Family family = 0; family < FAMILIES; family++) {
        g_autoptr(GArray) included = members->included[family];
        GArray *excluded = members->excluded[family];
        if (included->len == 0 && excluded->len > 0)
            intervals_add(included, 0, highest(kind, family));
        intervals_normalise(included);
        intervals_normalise(excluded);
        members->included[family] = intervals_subtract(included, excluded);
    }
}

static bool parse_address(const char *text, Family family, Number *number)
{
    uint8_t bytes[16];
    if (!text || inet_pton(family == FAMILY_32 ? AF_INET : AF_INET6, text, bytes) != 1)
        return false;
    *number = 0;
    for (int i = 0; i < (family == FAMILY_32 ? 4 : 16); i++)
        *number = *number << 8 | bytes[i];
    return true;
}

/* The bits that vary within a network, from the length of its prefix or from a dotted mask. */
static bool parse_host_bits(const char *text, Family family, Number *bits)
{
    Number all = highest(SET_OF_ADDRESSES, family), mask;
    uint32_t prefix;
    if (parse_u32(text, 10, family == FAMILY_32 ? 32 : 128, &prefix))
        *bits = prefix == 128 ? 0 : all >> prefix;
    else if (family == FAMILY_32 && parse_address(text, family, &mask))
        *bits = all & ~mask;
    else
        return false;
    return (*bits & (*bits + 1)) == 0;
}

static bool parse_addresses(char *text, Family family, Interval *interval)
{
    bool is_range = strchr(text, '-');
    if (!parse_address(next_item(&text, is_range ? "-" : "/"), family, &interval->low))
        return false;
    if (is_range)
        return parse_address(trim(text), family, &interval->high) && interval->low <= interval->high;

    Number host_bits = 0;
    if (text && !parse_host_bits(trim(text), family, &host_bits))
        return false;
    *interval = (Interval){ interval->low & ~host_bits, interval->low | host_bits };
    return true;
}

static bool parse_ports(char *text, Interval *interval)
{
    if (!*text)
        return false;
    const char *first = next_item(&text, ":"), *last = text ? trim(text) : first;
    uint32_t low = 0, high = UINT16_MAX;
    if ((*first && !parse_u32(first, 10, UINT16_MAX, &low)) ||
        (*last && !parse_u32(last, 10, UINT16_MAX, &high)))
        return false;
    *interval = (Interval){ low, high };
    return low <= high;
}

static bool add_literal(Walk *walk, const char *text, GArray *const *target)
{
    if (is_word(text, "any")) {
        intervals_add(target[FAMILY_32], 0, highest(walk->kind, FAMILY_32));
        if (walk->kind == SET_OF_ADDRESSES)
            intervals_add(target[FAMILY_128], 0, highest(walk->kind, FAMILY_128));
        return true;
    }
    char copy[2 * INET6_ADDRSTRLEN + 8];
    Family family = walk->kind == SET_OF_ADDRESSES && strchr(text, ':') ? FAMILY_128 : FAMILY_32;
    Interval interval;
    if (g_strlcpy(copy, text, sizeof copy) >= sizeof copy ||
        !(walk->kind == SET_OF_PORTS ? parse_ports(copy, &interval)
                                     : parse_addresses(copy, family, &interval)))
        return FAIL(walk->error, "'%s' is not a valid %s", text, kind_nouns[walk->kind]);
    g_array_append_val(target[family], interval);
    return true;
}

static const char *variable_text(const Sets *sets, SetKind kind, const char *name)
{
    const char *text = sets->variables[kind] ? g_hash_table_lookup(sets->variables[kind], name) : NULL;
    return text ? text : usual_variable(kind, name);
}

static bool add_list(Walk *walk, char *list, Members *members);

/* A list within a list adds to its members; one that is negated is first settled by itself. */
static bool add_group(Walk *walk, char *list, bool negated, Members *members)
{
    if (!negated)
        return add_list(walk, list, members);
    g_auto(Members) inner = members_new();
    if (!add_list(walk, list, &inner))
        return false;
    members_settle(&inner, walk->kind);
    for (Family family = 0; family < FAMILIES; family++)
        g_array_append_vals(members->excluded[family], inner.included[family]->data,
                            inner.included[family]->len);
    return true;
}

static bool add_item(Walk *walk, char *item, Members *members)
{
    if (walk->sets->items_left == 0)
        return FAIL(walk->error, "the rule set has more than %d addresses and ports", MAX_ITEMS);
    walk->sets->items_left--;
    if (++walk->items > MAX_LIST_ITEMS)
        return FAIL(walk->error, "a list has more than %d items, with those of its variables",
                    MAX_LIST_ITEMS);

    bool negated = skip_prefix(&item, "!");
    walk->negates |= negated;
    if (*item == '[' && g_str_has_suffix(item, "]")) {
        item[strlen(item) - 1] = '\0';
        return add_group(walk, item + 1, negated, members);
    }
    if (*item != '$')
        return add_literal(walk, item, negated ? members->excluded : members->included);

    g_autofree char *list = g_strdup(variable_text(walk->sets, walk->kind, item + 1));
    if (!list)
        return FAIL(walk->error, "the variable %s is not defined; set it under vars.%s-groups", item,
                    kind_nouns[walk->kind]);
    walk->sets->items_left -=
        MIN(walk->sets->items_left, strlen(list) / BYTES_PER_ITEM); /* blanks take time too */
    return add_group(walk, list, negated, members);
}

/* As next_item(), for the commas that are outside brackets. */
static char *next_member(char **rest)
{
    char *member = *rest, *at = member;
    for (int depth = 0; *at && (*at != ',' || depth > 0); at++)
        depth += (*at == '[') - (*at == ']');
    *rest = *at ? at + 1 : NULL;
    *at = '\0';
    return trim(member);
}

static bool add_list(Walk *walk, char *list, Members *members)
{
    if (walk->depth == MAX_DEPTH)
        return FAIL(walk->error, "lists are nested too deeply, or a variable refers to itself");
    walk->depth++;
    do {
        if (!add_item(walk, next_member(&list), members))
            return false;
    } while (list && list[strspn(list, " \t")]);
    walk->depth--;
    return true;
}

static bool evaluate(Walk *walk, const char *text, Members *members)
{
    g_autofree char *list = g_strdup(text);
    if (!add_list(walk, list, members))
        return false;
    members_settle(members, walk->kind);
    return members->included[FAMILY_32]->len + members->included[FAMILY_128]->len > 0 ||
           FAIL(walk->error, "'%s' leaves no %s to match", text, kind_nouns[walk->kind]);
}

static Run add_ranges(Tables *tables, Family family, const GArray *intervals)
{
    Table table = family == FAMILY_32 ? TABLE_RANGES32 : TABLE_RANGES128;
    Run run = { .first = tables_count(tables, table), .count = intervals->len };
    for (unsigned i = 0; i < intervals->len; i++) {
        Interval interval = g_array_index(intervals, Interval, i);
        Range32 narrow = { (uint32_t)interval.low, (uint32_t)interval.high };
        Range128 wide;
        for (int word = 0; word < 4; word++) {
            wide.low[word] = (uint32_t)(interval.low >> (96 - 32 * word));
            wide.high[word] = (uint32_t)(interval.high >> (96 - 32 * word));
        }
        tables_add(tables, table, family == FAMILY_32 ? (const void *)&narrow : &wide, 1);
    }
    return run;
}

static uint32_t add_set(Tables *tables, SetKind kind, const Members *members)
{
    Run narrow = add_ranges(tables, FAMILY_32, members->included[FAMILY_32]);
    if (kind == SET_OF_PORTS)
        return tables_add(tables, TABLE_PORT_SETS, &narrow, 1).first;
    AddressSet set = { .v4 = narrow, .v6 = add_ranges(tables, FAMILY_128, members->included[FAMILY_128]) };
    return tables_add(tables, TABLE_ADDRESS_SETS, &set, 1).first;
}

static GBytes *members_key(const Members *members)
{
    g_autoptr(GByteArray) key = g_byte_array_new();
    for (Family family = 0; family < FAMILIES; family++) {
        const GArray *intervals = members->included[family];
        g_byte_array_append(key, (const uint8_t *)&intervals->len, sizeof intervals->len);
        g_byte_array_append(key, (const uint8_t *)intervals->data, intervals->len * sizeof(Interval));
    }
    Hash hash = hash_of(key->data, key->len);
    return g_bytes_new(&hash, sizeof hash);
}

static bool intern(Sets *sets, SetKind kind, const Members *members, uint32_t *index)
{
    g_autoptr(GBytes) key = members_key(members);
    size_t ranges = members->included[FAMILY_32]->len + members->included[FAMILY_128]->len;
    void *known;
    if (!g_hash_table_lookup_extended(sets->by_members[kind], key, NULL, &known)) {
        if (ranges > sets->ranges_left)
            return false;
        sets->ranges_left -= ranges;
        known = GUINT_TO_POINTER(add_set(sets->tables, kind, members));
        g_hash_table_insert(sets->by_members[kind], g_steal_pointer(&key), known);
    }
    *index = GPOINTER_TO_UINT(known);
    return true;
}

bool sets_compile(Sets *sets, SetKind kind, const char *text, Set *set, GError **error)
{
    const Set *known = g_hash_table_lookup(sets->by_text[kind], text);
    if (known) {
        *set = *known;
        return true;
    }
    Walk walk = { .sets = sets, .kind = kind, .error = error };
    g_auto(Members) members = members_new();
    if (!evaluate(&walk, text, &members))
        return false;
    set->negates = walk.negates;
    if (!intern(sets, kind, &members, &set->index))
        return FAIL(error, "the rule set has more than %d ranges of addresses and ports", MAX_RANGES);
    g_hash_table_insert(sets->by_text[kind], g_strdup(text), g_memdup2(set, sizeof *set));
    return true;
}

static bool check_variable(Sets *sets, SetKind kind, const char *name, GError **error)
{
    Walk walk = { .sets = sets, .kind = kind, .error = error };
    g_auto(Members) members = members_new();
    if (evaluate(&walk, variable_text(sets, kind, name), &members))
        return true;
    g_prefix_error(error, "vars.%s-groups.%s: ", kind_nouns[kind], name);
    return false;
}

bool sets_check_variables(Sets *sets, GError **error)
{
    for (SetKind kind = 0; kind < SET_KINDS; kind++) {
        g_autoptr(GList) names = sets->variables[kind] ? g_hash_table_get_keys(sets->variables[kind]) : NULL;
        names = g_list_sort(names, (GCompareFunc)strcmp);
        for (const GList *name = names; name; name = name->next)
            if (!check_variable(sets, kind, name->data, error))
                return false;
    }
    return true;
}

Sets *sets_new(const RuleSettings *settings, Tables *tables)
{
    Sets *sets = g_new(Sets, 1);
    *sets = (Sets){
        .tables = tables,
        .variables = { [SET_OF_ADDRESSES] = settings->address_groups,
                       [SET_OF_PORTS] = settings->port_groups },
        .items_left = MAX_ITEMS,
        .ranges_left = MAX_RANGES,
    };
    for (SetKind kind = 0; kind < SET_KINDS; kind++) {
        sets->by_text[kind] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        sets->by_members[kind] =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
        /* The first set of each kind is SET_ANY. */
        sets_compile(sets, kind, "any", &(Set){ 0 }, NULL);
    }
    return sets;
}

void sets_free(Sets *sets)
{
    for (SetKind kind = 0; kind < SET_KINDS; kind++) {
        g_hash_table_unref(sets->by_text[kind]);
        g_hash_table_unref(sets->by_members[kind]);
    }
    g_free(sets);
}
