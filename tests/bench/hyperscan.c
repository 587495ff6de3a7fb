/* Hyperscan on the literals that the matcher chose. It only finds them, and evaluates no rule. */
#include <hs/hs.h>

#include "gpu/filter/keys.h"
#include "tests/bench/bench.h"

/* NULL if the buffer has no literal. Anchors are kept, as Hyperscan's bounds on where a match ends. */
static hs_database_t *compile(const GArray *choices)
{
    g_autoptr(GPtrArray) patterns = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) bounds = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) flags = g_array_new(false, false, sizeof(unsigned));
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(unsigned));
    for (unsigned i = 0; i < choices->len; i++) {
        const Key *key = &g_array_index(choices, KeyChoice, i).key;
        if (key->length == 0 || (key->flags & KEY_WAKES))
            continue;
        GString *pattern = g_string_new(NULL);
        for (unsigned j = 0; j < key->length; j++)
            g_string_append_printf(pattern, "\\x%02x", key->bytes[j]);
        g_ptr_array_add(patterns, g_string_free(pattern, false));

        hs_expr_ext_t bound = { .min_offset = (unsigned)key->earliest + key->length,
                                .max_offset = key->reach };
        bound.flags = (key->earliest ? HS_EXT_FLAG_MIN_OFFSET : 0) |
                      (key->reach <= UINT16_MAX ? HS_EXT_FLAG_MAX_OFFSET : 0);
        g_ptr_array_add(bounds, g_memdup2(&bound, sizeof bound));
        unsigned flag = HS_FLAG_SINGLEMATCH | (key->flags & KEY_NOCASE ? HS_FLAG_CASELESS : 0);
        g_array_append_val(flags, flag);
        g_array_append_val(ids, i);
    }

    hs_database_t *database = NULL;
    hs_compile_error_t *error = NULL;
    if (ids->len > 0 &&
        hs_compile_ext_multi((const char *const *)patterns->pdata, (unsigned *)flags->data,
                             (unsigned *)ids->data, (const hs_expr_ext_t *const *)bounds->pdata, ids->len,
                             HS_MODE_BLOCK, NULL, &database, &error) != HS_SUCCESS)
        g_error("Hyperscan: %s", error->message);
    return database;
}

static void scan_batch(hs_database_t *const *databases, hs_scratch_t *scratch, const BatchHeader *batch)
{
    for (uint32_t i = 0; i < batch->span_count; i++) {
        const Span *span = &batch_spans(batch)[i];
        if (databases[span->buffer] && (span->flags & SPAN_FRESH))
            hs_scan(databases[span->buffer], (const char *)batch_span_bytes(batch, span), span->length, 0,
                    scratch, NULL, NULL);
    }
}

void time_hyperscan(const Bench *bench)
{
    GArray *choices[BUFFER_COUNT];
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        choices[i] = g_array_new(false, false, sizeof(KeyChoice));
    const Program *program = ruleset_program(bench->rules.ruleset);
    Rarity *rarity = rarity_new(program);
    keys_choose(program, rarity, choices);
    rarity_free(rarity);

    hs_database_t *databases[BUFFER_COUNT];
    hs_scratch_t *scratch = NULL;
    for (size_t i = 0; i < BUFFER_COUNT; i++) {
        databases[i] = compile(choices[i]);
        if (databases[i])
            hs_alloc_scratch(databases[i], &scratch);
        g_array_unref(choices[i]);
    }

    double start = seconds_now();
    for (unsigned i = 0; i < bench->batches->len; i++)
        scan_batch(databases, scratch, bench->batches->pdata[i]);
    print_rate("one core, Hyperscan (literals only)", (double)bench->batch_bytes, seconds_now() - start);

    hs_free_scratch(scratch);
    for (size_t i = 0; i < BUFFER_COUNT; i++)
        hs_free_database(databases[i]);
}
