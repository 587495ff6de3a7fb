/* How the state changes: by this node's own records, and by those that it is sent. */
#include "node/cluster/fabric.h"

enum { CHORE_RETRY_MS = 2000, PRESENCE_PERIOD_MS = 5000, PRESENCE_BURST = 64 };

Claim claim_about(const Member *member, RecordKind kind)
{
    Claim claim = { .kind = kind, .subject = member->key, .role = member->grant->says.role };
    g_strlcpy(claim.name, member_name(member), sizeof claim.name);
    if (kind == RECORD_REMOVAL)
        g_strlcpy(claim.address, member_address(member), sizeof claim.address);
    return claim;
}

Record *sign_claim(const Cluster *cluster, const Ledger *ledger, Claim claim)
{
    const Member *me = ledger_member(ledger, &cluster->self.key);
    claim.cluster = ledger->cluster;
    claim.signer = cluster->self.key;
    claim.time = wall_s(cluster);
    if (me && me->grant && claim.kind != RECORD_PRESENCE)
        claim.warrant = me->grant->id;
    return record_sign(&claim, cluster->host->sign, cluster->context);
}

bool draft_sign(const Cluster *cluster, State *draft, Claim claim, GError **error)
{
    g_autoptr(Record) record = sign_claim(cluster, draft->ledger, claim);
    if (!ledger_accepts(draft->ledger, record))
        return FAIL(error, "this node's role does not allow that");
    ledger_add(draft->ledger, record);
    return true;
}

/*
 * Whoever may sign in a series could end it, with a serial that none can outrank. An honest one is a count.
 * The bound rises with the clock, so what follows a record that just meets it soon meets it too.
 */
bool serial_is_plausible(const Cluster *cluster, const Record *record)
{
    return record->says.serial <= UINT32_MAX + wall_s(cluster);
}

bool may_succeed(const Cluster *cluster, const Record *last, GError **error)
{
    return !last || serial_is_plausible(cluster, last) ||
           FAIL(error, "%s has signed a record that leaves no room for later ones: remove that member",
                member_name(ledger_member(cluster_ledger(cluster), &last->says.signer)));
}

bool draft_ruling(const Cluster *cluster, State *draft, Claim claim, GError **error)
{
    g_autoptr(GPtrArray) records = ledger_records(draft->ledger);
    g_autoptr(GByteArray) kept = g_byte_array_new();
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        if (record->says.kind != RECORD_PRESENCE && key_equal(&record->says.signer, &claim.subject) &&
            serial_is_plausible(cluster, record))
            g_byte_array_append(kept, record->id.bytes, sizeof record->id);
    }
    claim.kept = bytes_of_array(kept);
    return draft_sign(cluster, draft, claim, error);
}

bool draft_presence(const Cluster *cluster, State *draft, Standing standing, GError **error)
{
    const Record *last = ledger_member(draft->ledger, &cluster->self.key)->presence;
    Claim claim = { .kind = RECORD_PRESENCE,
                    .serial = last ? last->says.serial + 1 : 1,
                    .standing = standing };
    g_strlcpy(claim.address, cluster->self.address, sizeof claim.address);
    g_strlcpy(claim.zone, cluster->self.zone, sizeof claim.zone);
    return draft_sign(cluster, draft, claim, error);
}

bool draft_decree(const Cluster *cluster, State *draft, Topic topic, const Hash *matter, Bytes body,
                  GError **error)
{
    const Record *last = ledger_decree(draft->ledger, topic, matter);
    Claim claim = { .kind = RECORD_DECREE,
                    .serial = last ? last->says.serial + 1 : 1,
                    .topic = topic,
                    .matter = *matter,
                    .body = body };
    return may_succeed(cluster, last, error) && draft_sign(cluster, draft, claim, error);
}

/* A recovery key signs on whichever node it is brought to. */
static bool may_be_signed_here(const Cluster *cluster, const Ledger *ledger, const PublicKey *signer)
{
    return key_equal(signer, &cluster->self.key) || member_is_recovery_key(ledger_member(ledger, signer));
}

GPtrArray *records_added(const Ledger *before, const Ledger *after)
{
    g_autoptr(GPtrArray) records = ledger_records(after);
    GPtrArray *added = g_ptr_array_new();
    for (guint i = 0; i < records->len; i++)
        if (!ledger_record(before, &((const Record *)records->pdata[i])->id))
            g_ptr_array_add(added, records->pdata[i]);
    return added;
}

static GPtrArray *records_signed_here(const Cluster *cluster, const Ledger *before, const Ledger *after)
{
    GPtrArray *records = records_added(before, after);
    for (guint i = records->len; i-- > 0;)
        if (!may_be_signed_here(cluster, after, &((const Record *)records->pdata[i])->says.signer))
            g_ptr_array_remove_index(records, i);
    return records;
}

/* Sends out this node's own new records. Those of others spread when heartbeats show that digests differ. */
static void announce(const Cluster *cluster, const GPtrArray *records)
{
    g_autoptr(GByteArray) list = g_byte_array_new();
    for (guint i = 0; i < records->len; i++)
        list_append(list, bytes_of_block(((const Record *)records->pdata[i])->encoded));
    for (guint i = 0; i < cluster->contacts->len && list->len > 0; i++) {
        const Peer *peer = cluster->contacts->pdata[i];
        if (peer->is_linked)
            cluster->host->send(cluster->context, &peer->key, FRAME_RECORDS, bytes_of_array(list));
    }
}

static void adopt(Cluster *cluster, State *state)
{
    g_autoptr(State) before = cluster->state;
    g_autoptr(GPtrArray) own = records_signed_here(cluster, before->ledger, state->ledger);
    cluster->state = state;
    audit_changes(cluster, before->ledger, state->ledger);
    announce(cluster, own);
    membership_review(cluster);
    cluster->fabric->publish(cluster, before->ledger, own);
}

/* A newcomer's grant is in the store already, so it may enter even if it has lost sight of that. */
bool draft_commit(Cluster *cluster, State **draft, GError **error)
{
    g_autoptr(GPtrArray) added = records_added(cluster_ledger(cluster), (*draft)->ledger);
    if (added->len > 0 && member_is_current(cluster_me(cluster)) && !cluster_takes_changes(cluster, error))
        return false;
    if (!save_now(cluster, *draft, error))
        return false;
    adopt(cluster, g_steal_pointer(draft));
    return true;
}

Outcome draft_offer(Cluster *cluster, State **draft, Turn turn, GError **error)
{
    return cluster->fabric->offer(cluster, draft, turn, error);
}

/*
 * A removal becomes void when its signer turns out to have lost its rights at the same time. An admin that
 * had accepted it signs it again, so that the key stays out.
 */
static void uphold_removals(const Cluster *cluster, State *draft)
{
    const GPtrArray *members = cluster_ledger(cluster)->members;
    for (guint i = 0; i < members->len; i++) {
        const Member *before = members->pdata[i], *after = ledger_member(draft->ledger, &before->key);
        if (before->removal && !(after && after->removal))
            draft_sign(cluster, draft, before->removal->says, NULL);
    }
}

/* The present key of a member that one admin removed while another gave it a new key; or NULL. */
static const Member *escaped_successor(const Ledger *ledger, const Member *member)
{
    const Member *successor = NULL;
    bool was_expelled = false;
    for (guint i = 0; i < member->rulings->len; i++) {
        const Claim *says = &((const Record *)member->rulings->pdata[i])->says;
        if (!bytes_are_zero(BYTES_OF(&says->successor)))
            successor = ledger_member(ledger, &says->successor);
        else
            was_expelled |= says->kind == RECORD_REMOVAL;
    }
    for (guint hops = ledger->members->len; was_expelled && hops > 0 && successor && successor->removal;
         hops--)
        successor = ledger_member(ledger, &successor->removal->says.successor);
    return was_expelled && member_is_current(successor) && !member_has(successor, RIGHT_GOVERN) ? successor
                                                                                                : NULL;
}

/* A change of key is no way out of a removal. An admin's own change needs no chasing: it becomes void. */
static void chase_successors(const Cluster *cluster, State *draft)
{
    for (guint i = 0; i < draft->ledger->members->len; i++) {
        const Member *escaped = escaped_successor(draft->ledger, draft->ledger->members->pdata[i]);
        if (escaped)
            draft_ruling(cluster, draft, claim_about(escaped, RECORD_REMOVAL), NULL);
    }
}

/*
 * Any member can sign presences without end, and each costs every node a write and a line of its audit log.
 * So they are rationed, but for its departure. One that is passed over comes again, since the digests differ.
 */
static Allowance *allowance_for(const Cluster *cluster, const Ledger *ledger, const Claim *says)
{
    Peer *peer = says->kind == RECORD_PRESENCE ? find_peer(cluster, &says->signer) : NULL;
    bool departs = says->standing == STANDING_LEFT && member_is_current(ledger_member(ledger, &says->signer));
    return peer && !departs ? &peer->presences : NULL;
}

/* Fails if the record is forged. `verify` is NULL if that was ruled out already. */
static bool merge_record(Cluster *cluster, State **draft, const Record *record, VerifyFunction *verify)
{
    const Ledger *ledger = *draft ? (*draft)->ledger : cluster_ledger(cluster);
    bool is_accepted = ledger_accepts(ledger, record);
    if (!is_accepted && (cluster->is_split || !ledger_is_contested_by(ledger, record)))
        return true;
    Allowance *allowance = allowance_for(cluster, ledger, &record->says);
    if (allowance &&
        !allowance_remains(allowance, now_ms(cluster), (int64_t)PRESENCE_BURST * PRESENCE_PERIOD_MS))
        return true;
    if (verify && !record_is_genuine(record, verify)) {
        cluster_count(cluster, REFUSED_FORGED_RECORD);
        return false;
    }
    if (allowance)
        allowance_spend(allowance, now_ms(cluster), PRESENCE_PERIOD_MS);
    if (is_accepted) {
        *draft = *draft ? *draft : state_copy(cluster->state);
        ledger_add((*draft)->ledger, record);
    } else {
        cluster->is_split = true;
        audit(cluster, "%s and %s removed or demoted each other, which splits the cluster",
              member_name(ledger_member(ledger, &record->says.signer)), record->says.name);
    }
    return true;
}

/* A key that was shut out must not get back in through a crash. */
static bool has_new_removal(const Ledger *before, const Ledger *after)
{
    for (guint i = 0; i < after->rulings->len; i++) {
        const Record *ruling = after->rulings->pdata[i];
        if (ruling->says.kind == RECORD_REMOVAL && !ledger_record(before, &ruling->id))
            return true;
    }
    return false;
}

/* What others signed takes effect even if the disk is full, because a removal cannot wait for room. */
static void conclude_merge(Cluster *cluster, State *draft)
{
    if (!draft)
        return;
    uphold_removals(cluster, draft);
    chase_successors(cluster, draft);
    if (has_new_removal(cluster_ledger(cluster), draft->ledger))
        save_now_or_later(cluster, draft);
    else
        cluster->saving.is_owed = true;
    adopt(cluster, draft);
}

bool merge_records(Cluster *cluster, Bytes list)
{
    State *draft = NULL;
    bool is_sound = true;
    for (Cursor cursor = cursor_over(list); cursor.left > 0 && is_sound;) {
        g_autoptr(Record) record = record_decode(cursor_counted(&cursor, 4));
        is_sound = record && merge_record(cluster, &draft, record, cluster->host->verify);
    }
    conclude_merge(cluster, draft);
    return is_sound;
}

/* One that came before its warrant is taken in a later pass. */
void merge_genuine_records(Cluster *cluster, const GPtrArray *records)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    g_ptr_array_extend(left, (GPtrArray *)records, NULL, NULL);
    State *draft = NULL;
    for (guint tried = 0; tried != left->len;) {
        guint kept = 0;
        tried = left->len;
        for (guint i = 0; i < tried; i++) {
            const Record *record = left->pdata[i];
            merge_record(cluster, &draft, record, NULL);
            if (!draft || !ledger_record(draft->ledger, &record->id))
                left->pdata[kept++] = left->pdata[i];
        }
        g_ptr_array_set_size(left, (gint)kept);
    }
    conclude_merge(cluster, draft);
}

static bool presence_is_stale(const Cluster *cluster)
{
    const Member *me = cluster_me(cluster);
    return member_is_current(me) && !(g_str_equal(member_address(me), cluster->self.address) &&
                                      g_str_equal(member_zone(me), cluster->self.zone));
}

void do_chores(Cluster *cluster)
{
    if (now_ms(cluster) < cluster->chores_due_ms || !presence_is_stale(cluster))
        return;
    cluster->chores_due_ms = now_ms(cluster) + CHORE_RETRY_MS;
    State *draft = state_copy(cluster->state);
    draft_presence(cluster, draft, member_standing(cluster_me(cluster)), NULL);
    save_now_or_later(cluster, draft);
    adopt(cluster, draft);
}
