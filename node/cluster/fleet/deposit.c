/*
 * Records on their way from the ledger into etcd. A node stores its own at once. Any other that etcd lacks it
 * stores after a wait, which is how a mesh moves in, and how a rollback or a restored snapshot is made good.
 *
 * One transaction is under way at a time, and it is over only when the mirror shows what it did.
 */
#include "node/cluster/fleet/parts.h"
#include "node/etcd/messages.h"

enum {
    MAX_OPERATIONS = 100, /* etcd's defaults allow 128, and 1.5 MiB */
    MAX_BYTES = 1 << 20,
    ECHO_MS = 2000,
    ADMIN_WAIT_MS = 1000,
    OTHERS_WAIT_MS = 3000,
    SPREAD_MS_PER_MEMBER = 100,
    WARN_FOR_MS = 3600 * 1000,
};

struct Deposit {
    GHashTable *owed;     /* the names of this node's own records, until etcd has them */
    GHashTable *expected; /* the names that etcd is known to have had, and may have lost */
    GHashTable *obsolete; /* the names of what this node's own records have superseded */
    bool needs_review, was_reviewed, lacks_records, is_moving_in;
    int64_t store_due_ms; /* for the records of others */

    Exchange *transaction;
    int64_t awaited_revision, echo_due_ms;
    unsigned stale_listings; /* the mirror's count when it was last found to lag; it must list again first */
    Retry retry;

    char *loss; /* the last, as a sentence */
    int64_t lost_ms;
};

static GHashTable *name_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void add_names(GHashTable *names, const GPtrArray *records)
{
    for (guint i = 0; i < records->len; i++)
        g_hash_table_add(names, name_in(RECORDS, ((const Record *)records->pdata[i])->id.bytes));
}

static bool has_name(GHashTable *names, const Record *record)
{
    g_autofree char *name = name_in(RECORDS, record->id.bytes);
    return g_hash_table_contains(names, name);
}

/* A key with no presence was granted a moment ago, by records that may still be on their way to etcd. */
Deposit *deposit_new(const Cluster *cluster)
{
    Deposit *deposit = g_new(Deposit, 1);
    *deposit = (Deposit){ name_set_new(), name_set_new(), name_set_new(), .needs_review = true };
    const Member *me = cluster_me(cluster);
    if (me && me->presence) {
        g_autoptr(GPtrArray) records = ledger_records(cluster_ledger(cluster));
        g_ptr_array_remove(records, (Record *)me->presence); /* the node may have stopped before storing it */
        add_names(deposit->expected, records);
    }
    return deposit;
}

void deposit_free(Deposit *deposit, Gateway *gateway)
{
    exchange_close(gateway, &deposit->transaction);
    g_hash_table_unref(deposit->owed);
    g_hash_table_unref(deposit->expected);
    g_hash_table_unref(deposit->obsolete);
    g_free(deposit->loss);
    g_free(deposit);
}

void deposit_note(Deposit *deposit, const char *name, bool is_gone)
{
    deposit->needs_review = true;
    if (is_gone)
        g_hash_table_add(deposit->expected, g_strdup(name));
}

void deposit_publish(Cluster *cluster, const Ledger *before, const GPtrArray *signed_here)
{
    Deposit *deposit = cluster->fleet->deposit;
    const Ledger *after = cluster_ledger(cluster);
    deposit->needs_review = true;
    add_names(deposit->owed, signed_here);
    if (signed_here->len > 0 && hash_equal(&before->cluster, &after->cluster)) {
        g_autoptr(GPtrArray) dropped = records_added(after, before);
        add_names(deposit->obsolete, dropped);
    }
}

/* Comparing the ledger with etcd */

/* In an order in which a ledger accepts them. A node that is out of its cluster answers only for its own. */
static GPtrArray *missing_records(const Cluster *cluster)
{
    g_autoptr(GPtrArray) records = ledger_records(cluster_ledger(cluster));
    GPtrArray *missing = g_ptr_array_new();
    if (intake_is_trespassing(cluster))
        return missing;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        g_autofree char *name = name_in(RECORDS, record->id.bytes);
        const MirrorEntry *entry = mirror_find(cluster->fleet->shared, name);
        bool is_superseded =
            record->says.kind == RECORD_PRESENCE && intake_is_rationing(cluster->fleet->intake);
        bool is_ours = g_hash_table_contains(cluster->fleet->deposit->owed, name) ||
                       (member_is_current(cluster_me(cluster)) && !is_superseded) ||
                       key_equal(&record->says.signer, &cluster->self.key);
        if (is_ours && !(entry && g_bytes_equal(entry->value, record->encoded)))
            g_ptr_array_add(missing, records->pdata[i]);
    }
    return missing;
}

static GPtrArray *records_among(GHashTable *names, const GPtrArray *records)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++)
        if (has_name(names, records->pdata[i]))
            g_ptr_array_add(found, records->pdata[i]);
    return found;
}

static void report_loss(Cluster *cluster, unsigned count)
{
    Deposit *deposit = cluster->fleet->deposit;
    if (deposit->is_moving_in) {
        audit(cluster, "etcd has nothing under %s, so this node's %u records are copied there",
              cluster->fleet->prefix, count);
        return;
    }
    g_free(deposit->loss);
    deposit->loss =
        g_strdup_printf("etcd was rolled back or restored: it lacked %u of the records that this node "
                        "has seen, which stay in force and are stored again",
                        count);
    deposit->lost_ms = now_ms(cluster);
    cluster->refusals[REFUSED_ROLLBACK] += count;
    audit(cluster, "%s", deposit->loss);
}

/* Admins go first, and the others are spread out, so that a record is stored by few. */
static int64_t wait_before_storing(const Cluster *cluster)
{
    if (cluster->fleet->deposit->is_moving_in)
        return 0;
    if (member_has(cluster_me(cluster), RIGHT_GOVERN))
        return ADMIN_WAIT_MS;
    uint64_t spread_ms = ((uint64_t)cluster->peers->len + 1) * SPREAD_MS_PER_MEMBER;
    return OTHERS_WAIT_MS + (int64_t)(random_number(cluster) % spread_ms);
}

static void review(Cluster *cluster)
{
    Deposit *deposit = cluster->fleet->deposit;
    g_autoptr(GPtrArray) missing = missing_records(cluster);
    g_autoptr(GPtrArray) lost = records_among(deposit->expected, missing);
    g_autoptr(GPtrArray) owed = records_among(deposit->owed, missing);
    deposit->is_moving_in = !deposit->was_reviewed && mirror_is_empty(cluster->fleet->shared);
    if (lost->len > 0)
        report_loss(cluster, lost->len);
    g_hash_table_remove_all(deposit->expected);
    g_hash_table_remove_all(deposit->owed);
    add_names(deposit->owed, owed);

    bool lacks_records = missing->len > owed->len;
    if (lacks_records && !deposit->lacks_records)
        deposit->store_due_ms = now_ms(cluster) + wait_before_storing(cluster);
    deposit->lacks_records = lacks_records;
    if (missing->len == 0)
        deposit->retry = (Retry){ 0 };
    deposit->needs_review = false;
    deposit->was_reviewed = true;
}

/* Transactions */

/* Returns how many of the records there was room for. */
static guint add_puts(const Fleet *fleet, json_t *operations, const GPtrArray *records)
{
    guint count = 0;
    for (size_t bytes = 0; count < MIN(records->len, MAX_OPERATIONS) && bytes < MAX_BYTES; count++) {
        const Record *record = records->pdata[count];
        g_autofree char *name = name_in(RECORDS, record->id.bytes);
        g_autofree char *key = g_strconcat(fleet->prefix, SHARED, name, NULL);
        json_array_append_new(operations, etcd_put(key, record->encoded, 0));
        bytes += g_bytes_get_size(record->encoded);
    }
    return count;
}

/* What a failure leaves undeleted does no harm: it no longer counts. */
static void add_deletions(const Fleet *fleet, json_t *operations)
{
    GHashTableIter iterator;
    void *name;
    g_hash_table_iter_init(&iterator, fleet->deposit->obsolete);
    while (json_array_size(operations) < MAX_OPERATIONS && g_hash_table_iter_next(&iterator, &name, NULL)) {
        g_autofree char *key = g_strconcat(fleet->prefix, SHARED, name, NULL);
        if (mirror_find(fleet->shared, name))
            json_array_append_new(operations, etcd_delete(key));
        g_hash_table_iter_remove(&iterator);
    }
}

/* Takes over `conditions`, which may be NULL. */
static void begin_transaction(const Fleet *fleet, json_t *conditions, json_t *operations)
{
    fleet->deposit->transaction = fleet->gateway->open(
        fleet->gateway, "kv/txn", json_pack("{so* sO}", "compare", conditions, "success", operations));
}

/* Nothing is deleted before what supersedes it is stored, or other nodes would take that for a rollback. */
static void store_what_is_due(const Cluster *cluster)
{
    Deposit *deposit = cluster->fleet->deposit;
    bool stores_all = deposit->lacks_records && now_ms(cluster) >= deposit->store_due_ms;
    if (!stores_all && g_hash_table_size(deposit->owed) == 0 && g_hash_table_size(deposit->obsolete) == 0)
        return;
    g_autoptr(GPtrArray) missing = missing_records(cluster);
    g_autoptr(GPtrArray) due = stores_all ? g_ptr_array_ref(missing) : records_among(deposit->owed, missing);
    json_auto_t *operations = json_array();
    if (add_puts(cluster->fleet, operations, due) == due->len)
        add_deletions(cluster->fleet, operations);
    if (json_array_size(operations) > 0)
        begin_transaction(cluster->fleet, NULL, operations);
    else
        deposit->needs_review = true;
}

/* A copy that is only being refreshed will do, or a stream of commands could hold every change up. */
static bool is_ready(const Cluster *cluster)
{
    const Fleet *fleet = cluster->fleet;
    const MirrorStatus *shared = mirror_status(fleet->shared);
    return !deposit_is_waiting(fleet->deposit) && shared->listings > fleet->deposit->stale_listings &&
           !shared->retry.failure[0] && intake_is_done(cluster);
}

static void look_again(const Fleet *fleet)
{
    fleet->deposit->stale_listings = mirror_status(fleet->shared)->listings;
    mirror_refresh(fleet->shared);
}

/*
 * The turn's key is written with the records, so it is unchanged since the mirror's revision exactly if the
 * ledger has all that earlier turns stored. Of a transaction that is sent twice, one takes effect.
 */
Outcome deposit_offer(Cluster *cluster, const State *draft, Turn turn)
{
    static const char *const names[] = { [TURN_PUSH] = "push", [TURN_ADMISSION] = "admission" };
    const Fleet *fleet = cluster->fleet;
    if (!is_ready(cluster))
        return OUTCOME_PENDING;
    g_autoptr(GPtrArray) records = records_added(cluster_ledger(cluster), draft->ledger);
    g_autofree char *key = g_strconcat(fleet->prefix, "turns/", names[turn], NULL);
    json_auto_t *operations = json_pack("[o]", etcd_put(key, NULL, 0));
    add_puts(fleet, operations, records);
    begin_transaction(fleet,
                      json_pack("[o]", etcd_unchanged_since(key, mirror_status(fleet->shared)->revision)),
                      operations);
    return OUTCOME_PENDING;
}

/* After an error the transaction may still have been applied, which only a fresh listing can tell. */
static void end_transaction(const Cluster *cluster)
{
    const Fleet *fleet = cluster->fleet;
    Deposit *deposit = fleet->deposit;
    const json_t *reply = json_array_get(deposit->transaction->replies, 0);
    if (deposit->transaction->code == CODE_OK)
        deposit->retry = (Retry){ 0 };
    else
        retry_later(&deposit->retry, now_ms(cluster), deposit->transaction->failure);
    if (json_is_true(json_object_get(reply, "succeeded"))) {
        deposit->awaited_revision = etcd_read_revision(reply);
        deposit->echo_due_ms = now_ms(cluster) + ECHO_MS;
    } else {
        look_again(fleet);
    }
    exchange_close(fleet->gateway, &deposit->transaction);
}

static void await_echo(const Cluster *cluster)
{
    const Fleet *fleet = cluster->fleet;
    bool has_come = mirror_status(fleet->shared)->revision >= fleet->deposit->awaited_revision;
    bool is_overdue = !has_come && now_ms(cluster) >= fleet->deposit->echo_due_ms;
    if (is_overdue)
        look_again(fleet);
    if (is_overdue || (has_come && intake_is_done(cluster)))
        fleet->deposit->awaited_revision = 0;
}

void deposit_step(Cluster *cluster)
{
    Deposit *deposit = cluster->fleet->deposit;
    if (deposit->transaction && deposit->transaction->has_ended)
        end_transaction(cluster);
    if (deposit->awaited_revision)
        await_echo(cluster);
    if (!is_ready(cluster) || now_ms(cluster) < deposit->retry.due_ms)
        return;
    if (deposit->needs_review || deposit->retry.failure[0])
        review(cluster);
    store_what_is_due(cluster);
}

bool deposit_is_waiting(const Deposit *deposit)
{
    return deposit->transaction || deposit->awaited_revision;
}

unsigned deposit_unstored(const Deposit *deposit)
{
    return g_hash_table_size(deposit->owed);
}

const Retry *deposit_retry(const Deposit *deposit)
{
    return &deposit->retry;
}

void deposit_warn(const Cluster *cluster, GPtrArray *warnings)
{
    const Deposit *deposit = cluster->fleet->deposit;
    if (deposit->loss && cluster->ticked_ms - deposit->lost_ms < WARN_FOR_MS)
        g_ptr_array_add(warnings, g_strdup(deposit->loss));
}
