#include "node/config/summary.h"

#include <errno.h>
#include <inttypes.h>

#include "net/log.h"
#include "node/base/json_text.h"
#include "proto/error.h"

static json_t *rules_part(const Ruleset *ruleset)
{
    HashText hash = hash_text(&ruleset->hash);
    return json_pack("{sI sI sI ss}", "loaded", (json_int_t)ruleset->count, "invalid",
                     (json_int_t)ruleset->invalid, "unsupported", (json_int_t)ruleset->unsupported, "hash",
                     hash.text);
}

static json_t *batches_part(const BatchCounts *batches)
{
    return json_pack("{sI sI sI sI}", "cpu", (json_int_t)batches->cpu, "gpu", (json_int_t)batches->gpu,
                     "peers", (json_int_t)batches->peers, "retried", (json_int_t)batches->retried);
}

static json_t *shards_part(const ShardCounts *shards)
{
    return json_pack("{sI sI sI sI}", "local", (json_int_t)shards->local, "peers", (json_int_t)shards->peers,
                     "retried", (json_int_t)shards->retried, "bytes_sent", (json_int_t)shards->bytes_sent);
}

/* Those of one kind that are not zero. */
static json_t *counters_part(const Counters *counters, CounterKind kind)
{
    json_t *part = json_object();
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        if (counters->of[counter] && counter_info(counter)->kind == kind)
            json_object_set_new(part, counter_info(counter)->name, json_integer(counters->of[counter]));
    return part;
}

static json_t *sentences_part(const GPtrArray *sentences)
{
    json_t *part = json_array();
    for (unsigned i = 0; sentences && i < sentences->len; i++)
        json_array_append_new(part, json_text(sentences->pdata[i]));
    return part;
}

json_t *summary_new(const Ruleset *ruleset, double load_seconds, const ScanResult *result)
{
    json_t *summary = json_pack("{so*}", "rules", ruleset ? rules_part(ruleset) : NULL);
    if (!result)
        return summary;
    const Counters *counters = &result->counters;
    json_object_set_new(summary, "load_seconds", json_real(load_seconds));
    json_object_set_new(summary, "scan_seconds", json_real(result->seconds));
    json_object_set_new(summary, "packets", json_integer(counters->of[COUNT_PACKETS]));
    json_object_set_new(summary, "bytes", json_integer(counters->of[COUNT_BYTES]));
    json_object_set_new(summary, "alerts", json_integer(counters->of[COUNT_ALERTS]));
    json_object_set_new(summary, "batches", batches_part(&result->batches));
    json_object_set_new(summary, "shards", shards_part(&result->shards));
    json_object_set_new(summary, "not_inspected", counters_part(counters, COUNTER_BLIND));
    json_object_set_new(summary, "counters", counters_part(counters, COUNTER_INFO));
    json_object_set_new(summary, "faults", sentences_part(result->faults));
    json_object_set_new(summary, "cancelled", json_boolean(result->cancelled));
    return summary;
}

bool summary_write(const json_t *summary, const char *path, GError **error)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
    bool written =
        json_dumpf(summary, file, JSON_INDENT(2) | JSON_REAL_PRECISION(9)) == 0 && fputc('\n', file) > 0;
    if (fclose(file) != 0 || !written)
        return FAIL(error, "cannot write %s: %s", path, g_strerror(errno));
    return true;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void summary_log_rules(const Ruleset *ruleset, double load_seconds)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_append_printf(out, "Loaded %u rule%s in %.2f s", ruleset->count, plural(ruleset->count),
                           load_seconds);
    if (ruleset->invalid || ruleset->unsupported)
        g_string_append_printf(out, "; skipped %u invalid and %u unsupported", ruleset->invalid,
                               ruleset->unsupported);
    log_notice("%s.", out->str);
}

static void describe_totals(const ScanResult *result, GString *out)
{
    const uint64_t *counts = result->counters.of;
    g_autofree char *size = g_format_size(counts[COUNT_BYTES]);
    g_string_append_printf(out, "%s %" PRIu64 " packet%s (%s) in %.2f s: %" PRIu64 " alert%s.\n",
                           result->cancelled ? "Stopped after" : "Scanned", counts[COUNT_PACKETS],
                           plural(counts[COUNT_PACKETS]), size, result->seconds, counts[COUNT_ALERTS],
                           plural(counts[COUNT_ALERTS]));
}

static void describe_decryption(const Counters *counters, GString *out)
{
    uint64_t count = counters->of[COUNT_TLS_DECRYPTED];
    g_autofree char *size = g_format_size(counters->of[COUNT_TLS_CLEAR_BYTES]);
    g_string_append_printf(out, "Decrypted %" PRIu64 " TLS connection%s, with %s of clear text.\n", count,
                           plural(count), size);
}

static void describe_batches(const BatchCounts *batches, GString *out)
{
    g_string_append_printf(out,
                           "Batches: %" PRIu64 " on the CPU, %" PRIu64 " on a GPU, %" PRIu64
                           " on peers; %" PRIu64 " retried.\n",
                           batches->cpu, batches->gpu, batches->peers, batches->retried);
}

static void describe_shards(const ShardCounts *shards, GString *out)
{
    g_autofree char *size = g_format_size(shards->bytes_sent);
    g_string_append_printf(out,
                           "Shards: %" PRIu64 " here, %" PRIu64 " on peers (%s sent); %" PRIu64 " retried.\n",
                           shards->local, shards->peers, size, shards->retried);
}

static void describe_counters(const Counters *counters, CounterKind kind, const char *heading, GString *out)
{
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const CounterInfo *info = counter_info(counter);
        if (!counters->of[counter] || info->kind != kind)
            continue;
        g_string_append_printf(out, "%s%10" PRIu64 " %s\n", heading, counters->of[counter], info->meaning);
        heading = "";
    }
}

/* The commonest reasons for "no alerts", once they reach a twentieth of the traffic. */
static void describe_hints(const Counters *counters, GString *out)
{
    static const struct {
        Counter part, whole;
        const char *advice;
    } hints[] = {
        { COUNT_BAD_CHECKSUM, COUNT_PACKETS,
          "many checksums are bad, as they are where a network card computes them. -k none ignores them" },
        { COUNT_TCP_NO_HANDSHAKE, COUNT_FLOWS,
          "many connections began before the capture did. --set stream.midstream=true inspects them" },
        { COUNT_TCP_ONE_SIDED, COUNT_FLOWS,
          "many connections were captured one way only. --set stream.async-oneside=true inspects them" },
        { COUNT_SNAP_LENGTH, COUNT_PACKETS,
          "many packets were cut by a snap length. Capture them whole, as tcpdump -s 0 does" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (20 * counters->of[hints[i].part] > counters->of[hints[i].whole])
            g_string_append_printf(out, "Hint: %s.\n", hints[i].advice);
}

static void log_sentences(LogLevel level, const GPtrArray *sentences)
{
    for (unsigned i = 0; sentences && i < sentences->len; i++)
        log_at(level, "%s", (const char *)sentences->pdata[i]);
}

static void describe_counts(const ScanResult *result, bool verbose, GString *out)
{
    const BatchCounts *batches = &result->batches;
    describe_totals(result, out);
    if (result->counters.of[COUNT_TLS_DECRYPTED])
        describe_decryption(&result->counters, out);
    if (verbose || batches->gpu || batches->peers || batches->retried)
        describe_batches(batches, out);
    if (result->shards.peers || result->shards.retried)
        describe_shards(&result->shards, out);
    if (verbose)
        describe_counters(&result->counters, COUNTER_INFO, "Counted:\n", out);
    describe_counters(&result->counters, COUNTER_BLIND, "Not inspected:\n", out);
    describe_hints(&result->counters, out);
}

static void describe_sentences(const GPtrArray *sentences, const char *label, GString *out)
{
    for (unsigned i = 0; sentences && i < sentences->len; i++)
        g_string_append_printf(out, "%s: %s\n", label, (const char *)sentences->pdata[i]);
}

void summary_describe_counts(const ScanResult *result, GString *out)
{
    describe_counts(result, false, out);
}

void summary_describe_inputs(const ScanResult *result, GString *out)
{
    describe_sentences(result->notices, "Note", out);
    describe_sentences(result->faults, "Warning", out);
}

static void log_report(const ScanResult *result, const GString *counts)
{
    log_lines(LEVEL_NOTICE, counts->str);
    log_sentences(LEVEL_NOTICE, result->notices);
    log_sentences(LEVEL_WARNING, result->faults);
}

void summary_log_decryption(const ScanResult *result, bool verbose)
{
    g_autoptr(GString) out = g_string_new(NULL);
    describe_decryption(&result->counters, out);
    if (verbose)
        describe_counters(&result->counters, COUNTER_INFO, "Counted:\n", out);
    describe_counters(&result->counters, COUNTER_BLIND, "Not in clear text:\n", out);
    log_report(result, out);
}

void summary_log_scan(const ScanResult *result, bool verbose)
{
    g_autoptr(GString) out = g_string_new(NULL);
    describe_counts(result, verbose, out);
    log_report(result, out);
}
