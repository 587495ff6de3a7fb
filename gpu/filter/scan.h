/* The search of one span for the keys of its plan: what gates, probes and all three filters share. */
#pragma once

#include "gpu/base/words.h"
#include "gpu/filter/index.h"

typedef struct {
    const Index *index;
    const uint8_t *text; /* with BATCH_PADDING readable bytes on either side */
    uint32_t length;
    uint32_t unit;

    /* Told of each key that is in the span, at least once. */
    void (*found)(void *context, uint32_t unit, uint32_t key);
    void *context;
} SpanScan;

PORTABLE void scan_tell(const SpanScan *scan, uint32_t key)
{
    scan->found(scan->context, scan->unit, key);
}

/* The one test that decides whether a key is found, so every way of searching finds the same. */
PORTABLE bool key_is_at(const Key *key, const SpanScan *scan, int32_t start)
{
    uint32_t end = (uint32_t)start + key->length;
    if (start < key->earliest || end > key->reach || end > scan->length)
        return false;
    uint64_t differences = 0;
    for (uint32_t i = 0; i < key->length; i += sizeof(uint64_t))
        differences |= (load_u64(scan->text + start + i) ^ load_u64(key->bytes + i))
                       << bits_beyond(key->length - i);
    return (key->flags & KEY_NOCASE ? differences & FOLD_MASK : differences) == 0;
}

PORTABLE bool clue_fits(const Clue *clue, const uint8_t *place)
{
    return (load_u64(place + clue->sample_at) & FOLD_MASK) << clue->unused_bits == clue->sample;
}

/* Tries each clue of a bucket at `place`. */
PORTABLE void scan_follow(const SpanScan *scan, const Filter *filter, uint32_t bucket, int32_t place)
{
    const uint32_t *starts = INDEX_TABLE(scan->index, uint32_t, filter->clues.starts);
    const Clue *clues = INDEX_TABLE(scan->index, Clue, filter->clues.items);
    const Key *keys = INDEX_TABLE(scan->index, Key, scan->index->keys);
    for (const Clue *clue = clues + starts[bucket], *end = clues + starts[bucket + 1]; clue < end; clue++)
        if (clue_fits(clue, scan->text + place) && key_is_at(&keys[clue->key], scan, place + clue->key_at))
            scan_tell(scan, clue->key);
}

/* How many bytes of the span a filter must read. */
PORTABLE uint32_t scan_extent(const SpanScan *scan, const Filter *filter)
{
    return scan->length < filter->reach ? scan->length : filter->reach;
}

PORTABLE bool range16_has(Range16 range, uint16_t value)
{
    return (uint16_t)(value - range.low) <= (uint16_t)(range.high - range.low);
}

PORTABLE bool gate_admits(const Gate *gate, const Unit *unit)
{
    return range16_has(gate->destination_ports, unit->destination_port) &&
           range16_has(gate->source_ports, unit->source_port) && (gate->app_protos >> unit->app_proto & 1) &&
           range16_has(gate->payload_size, unit->payload_size);
}

/* Tries gate `first` and every `step`-th after it, so that threads can share a span. */
PORTABLE void scan_some_gates(const SpanScan *scan, const KeyPlan *plan, const Unit *unit, uint32_t first,
                              uint32_t step)
{
    const Gate *gates = INDEX_TABLE(scan->index, Gate, plan->gates);
    for (size_t i = first, count = plan->gate_count; i < count; i += step)
        if (gate_admits(&gates[i], unit))
            scan_tell(scan, gates[i].key);
}

PORTABLE void scan_gates(const SpanScan *scan, const KeyPlan *plan, const Unit *unit)
{
    scan_some_gates(scan, plan, unit, 0, 1);
}

/* The hash of the first and the last word of the probe's bytes from `at`. */
PORTABLE uint32_t probe_hash(const FilterProbe *probe, const uint8_t *at)
{
    uint64_t first = load_u64(at) & probe->mask, last = load_u64(at + probe->last_word) & probe->mask;
    return (uint32_t)((first * UINT64_C(0x9e3779b97f4a7c15) +
                       (last + probe->least_length) * UINT64_C(0xbf58476d1ce4e5ba)) >>
                      32);
}

/* The bit that a hash has in its bucket's word. */
PORTABLE uint32_t bucket_bit(uint32_t hash, uint32_t shift)
{
    return UINT32_C(1) << (hash >> (shift - 5) & 31);
}

PORTABLE bool bucket_may_have(const uint32_t *words, uint32_t shift, uint32_t hash)
{
    uint32_t bit = hash >> (shift - 5);
    return words[bit / 32] >> bit % 32 & 1;
}

PORTABLE void scan_probed_keys(const SpanScan *scan, const Probes *probes, uint32_t bucket)
{
    const uint32_t *starts = INDEX_TABLE(scan->index, uint32_t, probes->keys.starts);
    const uint32_t *numbers = INDEX_TABLE(scan->index, uint32_t, probes->keys.items);
    for (uint32_t i = starts[bucket]; i < starts[bucket + 1]; i++) {
        const Key *key = INDEX_TABLE(scan->index, Key, scan->index->keys) + numbers[i];
        if (key_is_at(key, scan,
                      key->flags & KEY_AT_END ? (int32_t)scan->length - key->length : key->earliest))
            scan_tell(scan, numbers[i]);
    }
}

/* See scan_some_gates(). */
PORTABLE void scan_some_probes(const SpanScan *scan, const KeyPlan *plan, uint32_t first, uint32_t step)
{
    const Probes *probes = &plan->probes;
    const FilterProbe *list = INDEX_TABLE(scan->index, FilterProbe, probes->list);
    const uint32_t *words = INDEX_TABLE(scan->index, uint32_t, probes->words);
    const uint32_t length = scan->length, shift = probes->shift;
    for (const FilterProbe *probe = list + first, *end = list + probes->count;
         probe < end && probe->least_length <= length; probe += step) {
        const uint8_t *at = scan->text + (probe->at_end ? length : probe->least_length) - probe->width;
        if (!(probe->openings[0] >> at[0] % 64 & 1) || !(probe->openings[1] >> at[1] % 64 & 1))
            continue;
        uint32_t hash = probe_hash(probe, at);
        if (bucket_may_have(words, shift, hash))
            scan_probed_keys(scan, probes, hash >> shift);
    }
}

PORTABLE void scan_probes(const SpanScan *scan, const KeyPlan *plan)
{
    scan_some_probes(scan, plan, 0, 1);
}
