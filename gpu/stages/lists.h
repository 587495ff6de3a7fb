/* A job's lists of hits and candidates, which hold each pair once. */
#pragma once

#include "gpu/filter/scan.h"
#include "gpu/stages/job.h"

enum { MAX_SET_STEPS = 256 }; /* a longer search means that the set is all but full */

typedef enum { LIST_HITS = 1, LIST_CANDIDATES = 2 } PairList;

/* True for the first thread to bring a pair. */
PORTABLE bool job_is_first(const DeviceJob *job, PairList list, UnitPair pair)
{
    uint64_t entry =
        (uint64_t)list << 62 | (uint64_t)pair.batch << 48 | (uint64_t)pair.unit << 32 | pair.number;
    uint64_t hash = entry * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t slot = (uint32_t)((hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
    for (uint32_t step = 0; step < MAX_SET_STEPS; step++) {
        uint64_t held =
            atomic_claim(&job->listed[(slot + step) & (job->capacity * SLOTS_PER_PAIR - 1)], entry);
        if (held == 0 || held == entry)
            return held == 0;
    }
    atomic_claim(&job->totals->overflowed, 1);
    return false;
}

PORTABLE void job_list_once(const DeviceJob *job, PairList list, UnitPair pair)
{
    if (!job_is_first(job, list, pair))
        return;
    uint32_t at = atomic_add(list == LIST_HITS ? &job->totals->hits : &job->totals->candidates, 1);
    if (at < job->capacity)
        (list == LIST_HITS ? job->hits : job->candidates)[at] = pair;
    else
        atomic_claim(&job->totals->overflowed, 1);
}

/* A list that overflowed is not worth reading. */
PORTABLE uint32_t job_list_length(const DeviceJob *job, PairList list)
{
    uint32_t length = list == LIST_HITS ? job->totals->hits : job->totals->candidates;
    return length <= job->capacity ? length : 0;
}

/* The SpanScan.unit of a job's scans holds the batch too. */
PORTABLE void job_note_key(void *job, uint32_t unit, uint32_t key)
{
    UnitPair hit = { key, (uint16_t)unit, (uint8_t)(unit >> 16) };
    job_list_once((const DeviceJob *)job, LIST_HITS, hit);
}

PORTABLE SpanScan job_scan(const DeviceJob *job, uint32_t batch, const Span *span)
{
    SpanScan scan = { job->tables.index, batch_span_bytes(job_batch(job, batch), span),
                      span->length,      batch << 16 | span->unit,
                      job_note_key,      (void *)job };
    return scan;
}
