#include "node/control/scans/hunt_report.h"

#include "node/config/summary.h"
#include "node/control/scans/jobs.h"

enum { MAX_SENTENCES = 100, MAX_COUNTS = 256 }; /* that are taken from one member, and for one object */

static json_t *summary_of(const RemoteScan *remote)
{
    return json_object_get(remote->outcome, "result");
}

/* Adds the whole numbers of `part`, and with `nests` those of the objects in it. */
static void add_counts(json_t *sum, json_t *part, bool nests)
{
    const char *key;
    json_t *value;
    json_object_foreach (part, key, value) {
        json_t *so_far = json_object_get(sum, key);
        json_int_t total;
        if (!so_far && json_object_size(sum) >= MAX_COUNTS)
            continue;
        if (json_is_integer(value) && (!so_far || json_is_integer(so_far)) &&
            !__builtin_add_overflow(json_integer_value(so_far), json_integer_value(value), &total))
            json_object_set_new(sum, key, json_integer(total));
        if (!nests || !json_is_object(value) || g_str_equal(key, "rules"))
            continue;
        if (!so_far)
            json_object_set_new(sum, key, so_far = json_object());
        add_counts(so_far, value, false);
    }
}

static void take_longer(json_t *sum, const json_t *part, const char *key)
{
    double seconds = json_number_value(json_object_get(part, key));
    if (seconds > json_number_value(json_object_get(sum, key)))
        json_object_set_new(sum, key, json_real(seconds));
}

static void add_sentences(json_t *list, const RemoteScan *remote, const json_t *sentences)
{
    size_t count = json_array_size(sentences);
    for (size_t i = 0; i < MIN(count, MAX_SENTENCES); i++) {
        const char *text = json_string_value(json_array_get(sentences, i));
        g_autofree char *sentence = g_strdup_printf("%s: %.1000s", remote->name, text ? text : "");
        json_array_append_new(list, json_text(sentence));
    }
    if (count > MAX_SENTENCES)
        json_array_append_new(list, json_sprintf("%s: and %zu more", remote->name, count - MAX_SENTENCES));
}

/* Why the member did not scan all of its files, in words that follow its name; or NULL. */
static char *shortcoming_of(const RemoteScan *remote)
{
    const json_t *status = json_object_get(remote->outcome, "status");
    const char *message = json_string_value(json_object_get(remote->outcome, "error"));
    if (!remote->outcome)
        return g_strdup(remote->failure);
    if (json_is_integer(status) && json_integer_value(status) == 0)
        return NULL;
    return g_strdup_printf("%s%.500s", summary_of(remote) ? "is " : "did not scan: ", message ? message : "");
}

static const char *rules_of(const json_t *summary)
{
    const char *hash = json_string_value(json_object_get(json_object_get(summary, "rules"), "hash"));
    return hash && hash_parse(hash, &(Hash){ 0 }) ? hash : NULL;
}

static json_t *describe(const RemoteScan *remote, const char *shortcoming)
{
    const json_t *summary = summary_of(remote);
    const char *result = !shortcoming ? "done" : summary || remote->taken > 0 ? "partial" : "failed";
    json_t *row = json_pack("{ss ss ss? so}", "name", remote->name, "result", result, "rules",
                            rules_of(summary), "error", json_text(shortcoming));
    for (const char *const *key = (const char *[]){ "packets", "bytes", "alerts", "scan_seconds", NULL };
         *key; key++) {
        json_t *number = json_object_get(summary, *key);
        json_object_set(row, *key, json_is_number(number) ? number : json_null());
    }
    return row;
}

/* The summary's rules are those of the first member that scanned. */
static void add_summary(Request *request, const RemoteScan *remote)
{
    json_t *sum = request->result, *summary = summary_of(remote);
    const char *rules = rules_of(summary);
    add_counts(sum, summary, true);
    take_longer(sum, summary, "load_seconds");
    take_longer(sum, summary, "scan_seconds");
    add_sentences(json_object_get(sum, "faults"), remote, json_object_get(summary, "faults"));
    add_sentences(request->notes, remote, json_object_get(remote->outcome, "notes"));
    if (rules && !rules_of(sum)) {
        add_counts(json_object_get(sum, "rules"), json_object_get(summary, "rules"), false);
        json_object_set_new(json_object_get(sum, "rules"), "hash", json_string(rules));
    } else if (rules && !g_str_equal(rules, rules_of(sum))) {
        request_note(request, "Warning: %s scanned with another rule set, %.12s", remote->name, rules);
    }
}

/* `wanting` gets the member's name unless it scanned all. */
static void add_remote(Request *request, const RemoteScan *remote, GString *wanting)
{
    g_autofree char *shortcoming = shortcoming_of(remote);
    add_summary(request, remote);
    json_array_append_new(json_object_get(request->result, "nodes"), describe(remote, shortcoming));
    if (shortcoming) {
        request_note(request, "%s %s", remote->name, shortcoming);
        g_string_append_printf(wanting, "%s%s", wanting->len ? ", " : "", remote->name);
    }
}

/* The sum, as the closing report of one scan would give it. */
static void note_totals(Request *request, bool was_cancelled)
{
    const json_t *sum = request->result;
    ScanResult result = { .seconds = json_number_value(json_object_get(sum, "scan_seconds")),
                          .cancelled = was_cancelled };
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++) {
        const CounterInfo *info = counter_info(counter);
        const json_t *counts =
            json_object_get(sum, info->kind == COUNTER_BLIND ? "not_inspected" : "counters");
        result.counters.of[counter] = (uint64_t)json_integer_value(json_object_get(counts, info->name));
    }
    g_autoptr(GString) report = g_string_new(NULL);
    summary_describe_counts(&result, report);
    request_note_lines(request, report->str);
}

bool hunt_report(Request *request, const GPtrArray *remotes, const GPtrArray *faults, bool was_cancelled,
                 GError **error)
{
    request->result =
        json_pack("{s{si si si sn} sf sf si si si s{si si si si} s{} s{} s[] sb s[]}", "rules", "loaded", 0,
                  "invalid", 0, "unsupported", 0, "hash", "load_seconds", 0.0, "scan_seconds", 0.0, "packets",
                  0, "bytes", 0, "alerts", 0, "batches", "cpu", 0, "gpu", 0, "peers", 0, "retried", 0,
                  "not_inspected", "counters", "faults", "cancelled", was_cancelled, "nodes");
    g_autoptr(GString) wanting = g_string_new(NULL);
    for (guint i = 0; i < remotes->len; i++)
        add_remote(request, remotes->pdata[i], wanting);
    for (guint i = 0; i < faults->len; i++) {
        request_note(request, "Warning: %s", (const char *)faults->pdata[i]);
        json_array_append_new(json_object_get(request->result, "faults"), json_text(faults->pdata[i]));
    }
    note_totals(request, was_cancelled);
    if (was_cancelled && request_option(request, "independent"))
        request_note(request,
                     "The finished files' alerts are kept. The same command goes on, and then logs them.");
    else
        request_note_output(request);

    if (was_cancelled)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: the scan was cancelled");
    else if (wanting->len > 0)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: not all was scanned on %s",
                    wanting->str);
    else if (faults->len > 0)
        g_set_error(error, PICKET_ERROR, ERROR_PARTIAL, "done in part: not all of the input could be read");
    return !was_cancelled && wanting->len == 0 && faults->len == 0;
}
