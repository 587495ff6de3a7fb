/* Records on their way from etcd into the ledger. One that is forged is left where it is, and reported. */
#include "node/cluster/fleet/parts.h"

/* A merge copies and saves the whole ledger, so the larger that is, the longer records are gathered. */
enum { GATHER_MS_PER_MEMBER = 5, LONGEST_GATHER_MS = 3000, RATION_MS = 5000 };

/* A genuine record that the ledger does not have. It may count once others have come. */
typedef struct {
    Record *record;
    int64_t revision;
} Loose;

struct Intake {
    GHashTable *noted;   /* the names that have changed since the last merge */
    GHashTable *loose;   /* from a name to its Loose */
    GHashTable *ignored; /* from a name to what is wrong with it */
    bool has_new_ledger, is_rationing, has_other_founding;
    int64_t merged_ms;
};

static void loose_free(void *loose)
{
    record_unref(((Loose *)loose)->record);
    g_free(loose);
}

static GHashTable *name_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

Intake *intake_new(void)
{
    Intake *intake = g_new(Intake, 1);
    *intake = (Intake){ name_table_new(NULL), name_table_new(loose_free), name_table_new(NULL) };
    return intake;
}

void intake_free(Intake *intake)
{
    g_hash_table_unref(intake->noted);
    g_hash_table_unref(intake->loose);
    g_hash_table_unref(intake->ignored);
    g_free(intake);
}

static bool has_cluster(const Cluster *cluster)
{
    return hash_is_set(&cluster_ledger(cluster)->cluster);
}

/* A node merges nothing until it has joined, however long that takes, so it must forget what goes meanwhile.
 */
void intake_note(Cluster *cluster, const char *name, bool is_gone)
{
    if (is_gone && !has_cluster(cluster))
        g_hash_table_remove(cluster->fleet->intake->noted, name);
    else
        g_hash_table_add(cluster->fleet->intake->noted, g_strdup(name));
}

void intake_ledger_changed(Intake *intake)
{
    intake->has_new_ledger = true;
}

/* Outside a cluster nothing counts, and the welcome will spare most records a second check. */
bool intake_is_done(const Cluster *cluster)
{
    return g_hash_table_size(cluster->fleet->intake->noted) == 0 || !has_cluster(cluster);
}

bool intake_is_trespassing(const Cluster *cluster)
{
    if (!cluster->fleet->intake->has_other_founding)
        return false;
    g_autofree char *founding = founding_name(cluster);
    return !mirror_find(cluster->fleet->shared, founding);
}

bool intake_is_rationing(const Intake *intake)
{
    return intake->is_rationing;
}

/* Makes the entry loose if it is genuine and new. Returns what is wrong with it, or NULL. */
static const char *examine(Cluster *cluster, const char *name, const MirrorEntry *entry)
{
    g_autoptr(Record) record = record_decode(bytes_of_block(entry->value));
    g_autofree char *due_name = record ? name_in(RECORDS, record->id.bytes) : NULL;
    if (!record || !g_str_equal(name, due_name))
        return "it is not the record that its key names";
    const Record *known = ledger_record(cluster_ledger(cluster), &record->id);
    if (known && g_bytes_equal(known->encoded, record->encoded))
        return NULL;
    if (!record_is_genuine(record, cluster->host->verify))
        return "its signature is wrong";
    Loose loose = { g_steal_pointer(&record), entry->revision };
    g_hash_table_insert(cluster->fleet->intake->loose, g_strdup(name), g_memdup2(&loose, sizeof loose));
    return NULL;
}

static void examine_noted(void *name, G_GNUC_UNUSED void *same, void *context)
{
    Cluster *cluster = context;
    Intake *intake = cluster->fleet->intake;
    const MirrorEntry *entry = mirror_find(cluster->fleet->shared, name);
    g_hash_table_remove(intake->loose, name);
    g_hash_table_remove(intake->ignored, name);
    const char *fault = entry ? examine(cluster, name, entry) : NULL;
    if (fault)
        g_hash_table_insert(intake->ignored, g_strdup(name), (char *)fault);
}

static int compare_revisions(const void *a, const void *b)
{
    const Loose *x = a, *y = b;
    return (x->revision > y->revision) - (x->revision < y->revision);
}

static void merge_loose(Cluster *cluster)
{
    g_autoptr(GList) in_order =
        g_list_sort(g_hash_table_get_values(cluster->fleet->intake->loose), compare_revisions);
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (const GList *item = in_order; item; item = item->next)
        g_ptr_array_add(records, ((const Loose *)item->data)->record);
    merge_genuine_records(cluster, records);
}

/*
 * What is wrong with a genuine record that does not count, or NULL. One that was superseded, or made void by
 * a removal, is only waiting to be deleted.
 */
static const char *find_fault(const Ledger *ledger, const Claim *says)
{
    const Member *signer = ledger_member(ledger, &says->signer);
    if (!hash_equal(&says->cluster, &ledger->cluster))
        return "it is another cluster's";
    if (!signer)
        return "its signer is not a member";
    const Record *warrant = ledger_record(ledger, &says->warrant);
    Right needed = says->kind == RECORD_GRANT || says->kind == RECORD_REMOVAL ? RIGHT_GOVERN : RIGHT_PUSH;
    bool is_warranted =
        warrant && key_equal(&warrant->says.subject, &says->signer) && role_has(warrant->says.role, needed);
    return is_warranted || says->kind == RECORD_PRESENCE || says->kind > RECORD_DECREE
               ? NULL
               : "its signer has no right to it";
}

static gboolean judge_loose(void *name, void *loose, void *context)
{
    const Cluster *cluster = context;
    Intake *intake = cluster->fleet->intake;
    const Ledger *ledger = cluster_ledger(cluster);
    const Record *record = ((const Loose *)loose)->record;
    bool is_merged = ledger_record(ledger, &record->id);
    const char *fault = is_merged ? NULL : find_fault(ledger, &record->says);
    if (!fault)
        g_hash_table_remove(intake->ignored, name);
    else if (g_hash_table_contains(intake->noted, name))
        g_hash_table_insert(intake->ignored, g_strdup(name), (char *)fault);
    intake->is_rationing |= ledger_accepts(ledger, record);
    intake->has_other_founding |= !is_merged && !hash_is_set(&record->says.cluster);
    return is_merged;
}

/* A sentence about the ignored records among `names`, or NULL if there are none. A cluster that has the
 * prefix to itself has forged nothing. */
static char *describe_ignored(const Cluster *cluster, GHashTable *names, unsigned *count)
{
    const Fleet *fleet = cluster->fleet;
    g_autoptr(GList) all = intake_is_trespassing(cluster) ? NULL : g_hash_table_get_keys(names);
    const char *example = NULL;
    *count = 0;
    for (const GList *name = all; name; name = name->next) {
        if (g_hash_table_contains(fleet->intake->ignored, name->data)) {
            example = name->data;
            ++*count;
        }
    }
    return example ? g_strdup_printf("ignored %u forged %s in etcd, such as %s" SHARED "%.100s: %s", *count,
                                     *count == 1 ? "record" : "records", fleet->prefix, example,
                                     (const char *)g_hash_table_lookup(fleet->intake->ignored, example))
                   : NULL;
}

static bool is_due(const Cluster *cluster, bool is_urgent)
{
    const Intake *intake = cluster->fleet->intake;
    int64_t rest_ms = now_ms(cluster) - intake->merged_ms;
    int64_t gather_ms = MIN((int64_t)cluster->peers->len * GATHER_MS_PER_MEMBER, LONGEST_GATHER_MS);
    if (!intake_is_done(cluster) || (intake->has_new_ledger && g_hash_table_size(intake->loose) > 0))
        return is_urgent || rest_ms >= gather_ms;
    return intake->is_rationing && rest_ms >= RATION_MS;
}

void intake_step(Cluster *cluster, bool is_urgent)
{
    Intake *intake = cluster->fleet->intake;
    if (!is_due(cluster, is_urgent))
        return;
    g_hash_table_foreach(intake->noted, examine_noted, cluster);
    intake->is_rationing = intake->has_other_founding = false;
    merge_loose(cluster);
    g_hash_table_foreach_remove(intake->loose, judge_loose, cluster);
    unsigned count;
    g_autofree char *report = describe_ignored(cluster, intake->noted, &count);
    cluster->refusals[REFUSED_FORGED_RECORD] += count;
    if (report)
        audit(cluster, "%s", report);
    g_hash_table_remove_all(intake->noted);
    intake->has_new_ledger = false;
    intake->merged_ms = now_ms(cluster);
}

void intake_warn(const Cluster *cluster, GPtrArray *warnings)
{
    unsigned count;
    char *report = describe_ignored(cluster, cluster->fleet->intake->ignored, &count);
    if (report)
        g_ptr_array_add(warnings, report);
}
