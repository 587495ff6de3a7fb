#include "gpu/filter/build.h"

#include <netinet/in.h>
#include <sys/mman.h>

#include "gpu/filter/avx2.h"
#include "gpu/filter/gates.h"
#include "gpu/filter/keys.h"
#include "gpu/filter/sieve.h"
#include "gpu/filter/tables.h"

typedef struct {
    const Program *program;
    const Rarity *rarity;
    FilterAlgorithm algorithm;
    bool with_sieves;
    GByteArray *block;
    GArray *keys; /* of Key, from every plan */
    Sorter rules; /* by key */
} Builder;

static uint32_t add_key(Builder *builder, const Key *key)
{
    g_array_append_vals(builder->keys, key, 1);
    return builder->keys->len - 1;
}

static void give_key(Builder *builder, uint32_t key, const KeyChoice *choice)
{
    if (!(choice->key.flags & KEY_WAKES))
        sorter_add(&builder->rules, key, &choice->rule);
}

static bool gate_serves(const Builder *builder, const Gate *gate, const Gate *bounds, const KeyChoice *choice)
{
    return memcmp(gate, bounds, offsetof(Gate, key)) == 0 &&
           g_array_index(builder->keys, Key, gate->key).flags == choice->key.flags;
}

/* Rules with the same bounds share a gate. */
static void add_gates(Builder *builder, const GPtrArray *choices, KeyPlan *plan)
{
    g_autoptr(GArray) gates = g_array_new(false, false, sizeof(Gate));
    for (guint i = 0; i < choices->len; i++) {
        const KeyChoice *choice = choices->pdata[i];
        Gate gate = gate_for(builder->program, &program_rules(builder->program)[choice->rule]);
        guint at = 0;
        while (at < gates->len && !gate_serves(builder, &g_array_index(gates, Gate, at), &gate, choice))
            at++;
        if (at == gates->len) {
            gate.key = add_key(builder, &choice->key);
            g_array_append_val(gates, gate);
        }
        give_key(builder, g_array_index(gates, Gate, at).key, choice);
    }
    plan->gate_count = gates->len;
    plan->gates = block_add(builder->block, gates->data, gates->len * sizeof(Gate));
}

static guint key_hash(const void *key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof(Key); i += sizeof hash)
        hash =
            ((hash << 32 | hash >> 32) ^ load_u64((const uint8_t *)key + i)) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean keys_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Key)) == 0;
}

/*
 * Rules with the same key share it. Returns the numbers of the keys, and sets `*awake` to how many at the
 * front have a rule that is not dormant.
 */
static GArray *add_keys(Builder *builder, const GPtrArray *choices, uint32_t *awake)
{
    g_autoptr(GHashTable) known = g_hash_table_new(key_hash, keys_equal);
    GArray *numbers = g_array_new(false, false, sizeof(uint32_t));
    for (int dormant = false; dormant <= true; dormant++) {
        *awake = numbers->len;
        for (guint i = 0; i < choices->len; i++) {
            KeyChoice *choice = choices->pdata[i];
            void *value = NULL;
            if (choice->is_dormant != dormant)
                continue;
            if (!g_hash_table_lookup_extended(known, &choice->key, NULL, &value)) {
                uint32_t number = add_key(builder, &choice->key);
                g_array_append_val(numbers, number);
                value = GUINT_TO_POINTER(number);
                g_hash_table_insert(known, &choice->key, value);
            }
            give_key(builder, GPOINTER_TO_UINT(value), choice);
        }
    }
    return numbers;
}

static uint32_t highest_reach(const KeySet *set)
{
    uint32_t reach = 0;
    for (uint32_t i = 0; i < set->count; i++)
        reach = MAX(reach, set->keys[set->numbers[i]].reach);
    return reach;
}

static Filter build_filter(const Builder *builder, const KeySet *set)
{
    static void (*const builders[])(const KeySet *, GByteArray *, Filter *) = {
        [FILTER_QGRAM] = qgram_build,
        [FILTER_AC] = ac_build,
        [FILTER_B2G] = b2g_build,
    };
    Filter filter = { .reach = highest_reach(set), .algorithm = builder->algorithm };
    builders[filter.algorithm](set, builder->block, &filter);
    return filter;
}

static void add_finder(Builder *builder, Buffer buffer, Finder finder, const GPtrArray *choices,
                       KeyPlan *plan)
{
    if (choices->len == 0)
        return;
    if (finder == FIND_BY_GATE) {
        add_gates(builder, choices, plan);
        return;
    }
    uint32_t awake = 0;
    g_autoptr(GArray) numbers = add_keys(builder, choices, &awake);
    KeySet set = { (const Key *)builder->keys->data, (const uint32_t *)numbers->data, numbers->len,
                   builder->rarity, finder == FIND_IN_WHOLE && buffer_is_long(buffer) };
    if (finder == FIND_BY_PROBE)
        plan->probes = probes_build(&set, builder->block);
    else
        plan->filters[finder] = build_filter(builder, &set);

    if (finder == FIND_IN_WHOLE && builder->with_sieves && awake <= SIEVE_MAX_KEYS) {
        set.count = awake;
        plan->sieve.reach = highest_reach(&set);
        sieve_build(&set, builder->block, &plan->sieve);
    }
}

/* The bits of a view that pay for plans of their own. */
static uint32_t views_that_matter(Buffer buffer)
{
    if (buffer <= BUF_STREAM)
        return VIEW_TO_CLIENT | VIEW_REPEATED | VIEW_NOT_TCP;
    bool is_two_way =
        buffer == BUF_FILE_DATA || (buffer >= BUF_HTTP_START && buffer <= BUF_HTTP_HEADER_NAMES);
    return is_two_way ? VIEW_TO_CLIENT : 0;
}

/* The bits of `view` that rule it out. */
static uint32_t view_conflicts(const Rule *rule, uint32_t view)
{
    uint32_t conflicts = 0;
    if (rule->required & (view & VIEW_TO_CLIENT ? UNIT_TO_SERVER : UNIT_TO_CLIENT))
        conflicts |= VIEW_TO_CLIENT;
    if ((view & VIEW_REPEATED) && (rule->required & UNIT_FIRST))
        conflicts |= VIEW_REPEATED;
    if (view & VIEW_NOT_TCP ? rule->ip_proto == IPPROTO_TCP : !rule_admits_ip_proto(rule, IPPROTO_TCP))
        conflicts |= VIEW_NOT_TCP;
    return conflicts;
}

static void add_companions(const Program *program, const Rule *rule, BufferSet *companions)
{
    const Section *sections = program_sections(program) + rule->sections.first;
    for (const Section *section = sections; section < sections + rule->sections.count; section++)
        for (Buffer buffer = section->first_buffer; buffer <= section->last_buffer; buffer++)
            buffer_set_add(companions, buffer);
}

/* Returns its offset, or 0 if no rule is left in the view. */
static uint32_t add_plan(Builder *builder, Buffer buffer, uint32_t view, GArray *choices)
{
    KeyPlan plan = { 0 };
    g_autoptr(GPtrArray) wakers = g_ptr_array_new();
    GPtrArray *by_finder[FIND_BY_GATE + 1];
    for (Finder finder = 0; finder <= FIND_BY_GATE; finder++)
        by_finder[finder] = g_ptr_array_new();

    for (guint i = 0; i < choices->len; i++) {
        KeyChoice *choice = &g_array_index(choices, KeyChoice, i);
        const Rule *rule = &program_rules(builder->program)[choice->rule];
        if (view_conflicts(rule, view) & views_that_matter(buffer))
            continue;
        g_ptr_array_add(choice->key.flags & KEY_WAKES ? wakers : by_finder[choice->finder], choice);
        add_companions(builder->program, rule, &plan.companions);
    }

    add_finder(builder, buffer, FIND_IN_WHOLE, by_finder[FIND_IN_WHOLE], &plan);
    for (guint i = 0; i < wakers->len && plan_has_sieve(&plan); i++) {
        KeyChoice *waker = wakers->pdata[i];
        g_ptr_array_add(by_finder[waker->finder], waker);
    }
    for (Finder finder = 0; finder <= FIND_BY_GATE; finder++) {
        if (finder != FIND_IN_WHOLE)
            add_finder(builder, buffer, finder, by_finder[finder], &plan);
        g_ptr_array_unref(by_finder[finder]);
    }
    return buffer_set_is_empty(&plan.companions) ? 0 : block_add(builder->block, &plan, sizeof plan);
}

static void add_plans(Builder *builder, Index *index)
{
    GArray *choices[BUFFER_COUNT];
    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++)
        choices[buffer] = g_array_new(false, false, sizeof(KeyChoice));
    keys_choose(builder->program, builder->rarity, choices);

    for (Buffer buffer = 0; buffer < BUFFER_COUNT; buffer++) {
        for (uint32_t view = 0; view < VIEW_COUNT; view++) {
            uint32_t shared = view & views_that_matter(buffer);
            index->plans[view][buffer] = shared == view ? add_plan(builder, buffer, view, choices[buffer])
                                                        : index->plans[shared][buffer];
        }
        g_array_unref(choices[buffer]);
    }
}

/* Look-ups are scattered over the whole index, and with small pages many would miss the TLB. */
static Index *copy_to_huge_pages(const GByteArray *block)
{
    enum { HUGE_PAGE = 2 << 20 };
    if (block->len < HUGE_PAGE / 2)
        return memcpy(g_aligned_alloc(1, block->len, 16), block->data, block->len);
    size_t pages = block->len / HUGE_PAGE + 1;
    void *copy = g_aligned_alloc(pages, HUGE_PAGE, HUGE_PAGE);
    madvise(copy, pages * HUGE_PAGE, MADV_HUGEPAGE);
    return memcpy(copy, block->data, block->len);
}

Index *index_build(const Program *program, FilterAlgorithm algorithm)
{
    g_autoptr(Rarity) rarity = rarity_new(program);
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(Key));
    g_autoptr(GByteArray) block = g_byte_array_new();
    Builder builder = {
        .program = program,
        .rarity = rarity,
        .algorithm = algorithm == FILTER_AUTO ? FILTER_QGRAM : algorithm,
        .with_sieves = algorithm == FILTER_AUTO && avx2_is_usable(),
        .block = block,
        .keys = keys,
        .rules = sorter_new(sizeof(uint32_t)),
    };
    Index index = { 0 };
    block_add(builder.block, &index, sizeof index);
    add_plans(&builder, &index);

    index.keys = block_add(builder.block, keys->data, keys->len * sizeof(Key));
    index.rules = sorter_finish(&builder.rules, keys->len, builder.block);
    index.size = builder.block->len;
    memcpy(builder.block->data, &index, sizeof index);
    return copy_to_huge_pages(block);
}
