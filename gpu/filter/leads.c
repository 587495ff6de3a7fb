/*
 * Each of three loops lists what is left for the next:
 *
 *     sites -> leads, each a site and a bucket -> trials, each a site and a clue -> keys
 *
 * Outcomes gather in the bits of a word, and a list grows by several items at once, of which the unwanted are
 * then overwritten. Neither takes a branch that depends on the text.
 */
#include "gpu/filter/leads.h"

#include "gpu/filter/avx2.h"

enum { WORD_BITS = 64, SITES_AT_ONCE = 128, MAX_TRIALS = 512, TRIALS_AT_ONCE = 4 };

typedef struct {
    Site site;
    uint32_t first_clue, end_clue;
} Lead;

typedef struct {
    uint32_t clues[MAX_TRIALS + TRIALS_AT_ONCE];
    Site sites[MAX_TRIALS + TRIALS_AT_ONCE];
} Trials;

/* Compares a clue's whole key, in the site's span and in the windows that overlap it there. */
static void try_key(const Pass *pass, const Clue *clue, Site site)
{
    const Key *key = INDEX_TABLE(pass->sweep->index, Key, pass->sweep->index->keys) + clue->key;
    const Span *spans = pass->sweep->spans;
    uint32_t number = site_span(site);
    int64_t in_body = (int64_t)spans[number].base + site_offset(site) + clue->key_at - spans[number].offset;
    for (; number != NO_SPAN && in_body >= spans[number].base; number = pass->overlaps[number].next) {
        SpanScan scan = sweep_scan(pass->sweep, number);
        if (key_is_at(key, &scan, (int32_t)(in_body - spans[number].base)))
            scan_tell(&scan, clue->key);
    }
}

AVX2 static void run_trials(const Pass *pass, const Trials *trials, size_t count)
{
    const Clue *clues = INDEX_TABLE(pass->sweep->index, Clue, pass->filter->clues.items);
    const uint8_t *batch = (const uint8_t *)pass->sweep->batch;
    for (size_t first = 0; first < count; first += WORD_BITS) {
        uint64_t fitting = 0;
        for (size_t i = MIN(first + WORD_BITS, count); i-- > first;)
            fitting =
                2 * fitting + clue_fits(&clues[trials->clues[i]], batch + site_offset(trials->sites[i]));
        for (; fitting; fitting &= fitting - 1) {
            size_t i = first + _tzcnt_u64(fitting);
            try_key(pass, &clues[trials->clues[i]], trials->sites[i]);
        }
    }
}

AVX2 static void try_leads(const Pass *pass, const Lead *leads, const Lead *end)
{
    Trials trials;
    size_t count = 0;
    for (; leads < end; leads++) {
        Lead lead = *leads;
        do {
            for (uint32_t i = 0; i < TRIALS_AT_ONCE; i++) {
                trials.clues[count + i] = lead.first_clue + i;
                trials.sites[count + i] = lead.site;
            }
            count += MIN(lead.end_clue - lead.first_clue, TRIALS_AT_ONCE);
            if (count > MAX_TRIALS) {
                run_trials(pass, &trials, count);
                count = 0;
            }
        } while ((lead.first_clue += TRIALS_AT_ONCE) < lead.end_clue);
    }
    run_trials(pass, &trials, count);
}

enum { LANES = 8, HASHES = FORM_COUNT * LANES };

typedef uint32_t Lanes __attribute__((vector_size(LANES * sizeof(uint32_t))));

/* The four bytes at each offset. */
AVX2 static inline Lanes gather(const void *bytes, Lanes offsets)
{
    return (Lanes)_mm256_i32gather_epi32(bytes, (__m256i)offsets, 1);
}

/* A bit for each hash of which bucket_may_have() holds. */
AVX2 static inline uint32_t buckets_may_have(const uint32_t *words, uint32_t shift, Lanes hashes)
{
    Lanes found = gather(words, (hashes >> shift) * (uint32_t)sizeof *words);
    return (uint32_t)_mm256_movemask_ps((__m256)(found << (~(hashes >> (shift - 5)) & 31)));
}

/* Hashes eight sites in one form after another. Returns a bit for each hash that passes. */
AVX2 static inline uint32_t ask_forms(const Pass *pass, const Site sites[LANES], uint32_t hashes[HASHES])
{
    const uint32_t *words = INDEX_TABLE(pass->sweep->index, uint32_t, pass->filter->qgram.bucket_words);
    const uint32_t shift = pass->filter->qgram.bucket_shift;
    const uint8_t *batch = (const uint8_t *)pass->sweep->batch;
    const Lanes offsets = (Lanes)_mm256_loadu_si256((const __m256i *)sites) % (1U << SITE_OFFSET_BITS);
    const Lanes low = gather(batch, offsets), high = gather(batch + sizeof(uint32_t), offsets);
    uint32_t passed = 0;
#pragma GCC unroll 4
    for (uint32_t form = 0; form < FORM_COUNT; form++) {
        uint64_t mask = qgram_form_mask(form);
        Lanes some = QGRAM_FORM_HASH(low & (uint32_t)mask, high & (uint32_t)(mask >> 32), form);
        _mm256_storeu_si256((__m256i *)hashes + form, (__m256i)some);
        passed |= buckets_may_have(words, shift, some) << form * LANES;
    }
    return passed;
}

/* For up to SITES_AT_ONCE sites. Returns the end of the list. */
AVX2 static Lead *list_leads(const Pass *pass, const Site *sites, size_t count, Lead *out)
{
    static_assert(2 * HASHES == WORD_BITS, "a word has the outcomes of two vectors of sites");
    const uint32_t *starts = INDEX_TABLE(pass->sweep->index, uint32_t, pass->filter->clues.starts);
    const uint32_t shift = pass->filter->qgram.bucket_shift, in_each_form = 0x01010101;
    uint32_t hashes[SITES_AT_ONCE * FORM_COUNT], passed[SITES_AT_ONCE / LANES] = { 0 };
    for (size_t first = 0; first < count; first += LANES)
        passed[first / LANES] = ask_forms(pass, sites + first, hashes + first * FORM_COUNT) &
                                ((1U << MIN(count - first, LANES)) - 1) * in_each_form;
    for (size_t first = 0; first < count; first += WORD_BITS / FORM_COUNT)
        for (uint64_t left = load_u64((const uint8_t *)&passed[first / LANES]); left; left &= left - 1) {
            size_t bit = _tzcnt_u64(left);
            uint32_t bucket = hashes[first * FORM_COUNT + bit] >> shift;
            *out++ = (Lead){ sites[first + bit / HASHES * LANES + bit % LANES], starts[bucket],
                             starts[bucket + 1] };
        }
    return out;
}

AVX2 void leads_follow(const Pass *pass, Site *sites, uint32_t count)
{
    Lead leads[SITES_AT_ONCE * FORM_COUNT];
    memset(sites + count, 0, LANES * sizeof *sites);
    for (size_t done = 0; done < count; done += SITES_AT_ONCE)
        try_leads(pass, leads, list_leads(pass, sites + done, MIN(count - done, SITES_AT_ONCE), leads));
}
