#include "node/cluster/ledger.h"

static guint digest_hash(const void *digest)
{
    guint hash;
    memcpy(&hash, digest, sizeof hash);
    return hash;
}

static gboolean digest_equal(const void *a, const void *b)
{
    G_STATIC_ASSERT(sizeof(Hash) == sizeof(PublicKey));
    return memcmp(a, b, sizeof(Hash)) == 0;
}

GHashTable *digest_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(digest_hash, digest_equal, NULL, free_value);
}

static void member_free(void *data)
{
    Member *member = data;
    g_ptr_array_unref(member->rulings);
    g_free(member);
}

static int compare_matters(const void *a, const void *b)
{
    const Claim *x = a, *y = b;
    if (x->topic != y->topic)
        return x->topic < y->topic ? -1 : 1;
    return memcmp(&x->matter, &y->matter, sizeof(Hash));
}

Ledger *ledger_new(const Hash *cluster)
{
    Ledger *ledger = g_new(Ledger, 1);
    *ledger = (Ledger){
        .cluster = *cluster,
        .rulings = g_ptr_array_new(),
        .pushes = g_ptr_array_new(),
        .decrees = g_tree_new(compare_matters),
        .members = g_ptr_array_new_with_free_func(member_free),
        .records_by_id = digest_table_new((GDestroyNotify)record_unref),
        .members_by_key = digest_table_new(NULL),
    };
    return ledger;
}

void ledger_free(Ledger *ledger)
{
    if (!ledger)
        return;
    g_hash_table_unref(ledger->members_by_key);
    g_hash_table_unref(ledger->records_by_id);
    g_ptr_array_unref(ledger->members);
    g_tree_unref(ledger->decrees);
    g_ptr_array_unref(ledger->pushes);
    g_ptr_array_unref(ledger->rulings);
    g_free(ledger);
}

const Record *ledger_record(const Ledger *ledger, const Hash *id)
{
    return g_hash_table_lookup(ledger->records_by_id, id);
}

const Member *ledger_member(const Ledger *ledger, const PublicKey *key)
{
    return g_hash_table_lookup(ledger->members_by_key, key);
}

const Record *ledger_top_push(const Ledger *ledger)
{
    return ledger->pushes->len > 0 ? ledger->pushes->pdata[0] : NULL;
}

const Record *ledger_decree(const Ledger *ledger, Topic topic, const Hash *matter)
{
    return g_tree_lookup(ledger->decrees, &(Claim){ .topic = topic, .matter = *matter });
}

GPtrArray *ledger_decrees(const Ledger *ledger, Topic topic)
{
    GPtrArray *decrees = g_ptr_array_new();
    for (GTreeNode *at = g_tree_lower_bound(ledger->decrees, &(Claim){ .topic = topic });
         at && ((const Claim *)g_tree_node_key(at))->topic == topic; at = g_tree_node_next(at))
        g_ptr_array_add(decrees, g_tree_node_value(at));
    return decrees;
}

/* What counts */

static const Record *warrant_of(const Ledger *ledger, const Record *record)
{
    return ledger_record(ledger, &record->says.warrant);
}

static Right right_needed(const Record *record)
{
    const Claim *says = &record->says;
    bool is_about_pushes =
        says->kind == RECORD_PUSH ||
        (says->kind == RECORD_DECREE && says->topic < FIRST_GOVERNED_TOPIC && !hash_is_set(&says->matter));
    return is_about_pushes ? RIGHT_PUSH : RIGHT_GOVERN;
}

/* Whether `ruling` makes void a record that was signed under `warrant`. */
static bool voids(const Record *ruling, const Record *record, const Record *warrant)
{
    if (!key_equal(&ruling->says.subject, &record->says.signer) || record_keeps(ruling, &record->id))
        return false;
    return ruling->says.kind == RECORD_REMOVAL ||
           (record_outranks(ruling, warrant) && !role_has(ruling->says.role, right_needed(record)));
}

/* The record's warrant, if that is the signer's and gave it the right. */
static const Record *fitting_warrant(const Ledger *ledger, const Record *record)
{
    const Record *warrant = warrant_of(ledger, record);
    bool fits = warrant && warrant->says.kind == RECORD_GRANT &&
                key_equal(&warrant->says.subject, &record->says.signer) &&
                role_has(warrant->says.role, right_needed(record));
    return fits ? warrant : NULL;
}

static bool is_warranted(const Ledger *ledger, const Record *record)
{
    const Record *warrant = fitting_warrant(ledger, record);
    if (!warrant)
        return false;
    const GPtrArray *rulings = ledger_member(ledger, &record->says.signer)->rulings;
    for (guint i = 0; i < rulings->len; i++)
        if (voids(rulings->pdata[i], record, warrant))
            return false;
    return true;
}

static bool is_ruling(const Record *record)
{
    return record->says.kind == RECORD_GRANT || record->says.kind == RECORD_REMOVAL;
}

static bool voids_own_warrant(const Ledger *ledger, const Record *ruling)
{
    const Record *link = warrant_of(ledger, ruling);
    for (const Record *above; (above = warrant_of(ledger, link)); link = above)
        if (voids(ruling, link, above))
            return true;
    return false;
}

/* A departure is final, whatever else its key has signed. */
static bool presence_is_newer(const Record *presence, const Member *member)
{
    bool departs = presence->says.standing == STANDING_LEFT;
    if (departs != (member_standing(member) == STANDING_LEFT))
        return departs;
    return !member->presence || record_outranks(presence, member->presence);
}

static bool push_is_remembered(const Ledger *ledger, const Record *push)
{
    return ledger->pushes->len < LEDGER_MAX_PUSHES ||
           record_outranks(push, ledger->pushes->pdata[LEDGER_MAX_PUSHES - 1]);
}

static bool decree_is_latest(const Ledger *ledger, const Record *decree)
{
    const Record *latest = g_tree_lookup(ledger->decrees, &decree->says);
    return !latest || record_outranks(decree, latest);
}

bool ledger_accepts(const Ledger *ledger, const Record *record)
{
    const Claim *says = &record->says;
    if (ledger_record(ledger, &record->id))
        return false;
    if (!hash_equal(&says->cluster, &ledger->cluster))
        return says->kind == RECORD_GRANT && hash_equal(&record->id, &ledger->cluster);

    const Member *signer = ledger_member(ledger, &says->signer);
    switch (says->kind) {
    case RECORD_GRANT:
    case RECORD_REMOVAL:
        return is_warranted(ledger, record) && !voids_own_warrant(ledger, record);
    case RECORD_PRESENCE:
        return signer && !signer->removal && presence_is_newer(record, signer);
    case RECORD_PUSH:
        return is_warranted(ledger, record) && push_is_remembered(ledger, record);
    case RECORD_DECREE:
        return is_warranted(ledger, record) && decree_is_latest(ledger, record);
    default:
        return false;
    }
}

bool ledger_is_contested_by(const Ledger *ledger, const Record *record)
{
    const Record *warrant = is_ruling(record) ? fitting_warrant(ledger, record) : NULL;
    if (!warrant || ledger_record(ledger, &record->id) ||
        key_equal(&record->says.subject, &record->says.signer))
        return false;
    const GPtrArray *rulings = ledger_member(ledger, &record->says.signer)->rulings;
    for (guint i = 0; i < rulings->len; i++) {
        const Record *rival = rulings->pdata[i], *rival_warrant = warrant_of(ledger, rival);
        if (rival_warrant && voids(rival, record, warrant) && voids(record, rival, rival_warrant))
            return true;
    }
    return false;
}

/* Changes */

static Member *member_for(Ledger *ledger, const PublicKey *key)
{
    Member *member = g_hash_table_lookup(ledger->members_by_key, key);
    if (!member) {
        member = g_new(Member, 1);
        *member = (Member){ .key = *key, .rulings = g_ptr_array_new() };
        g_ptr_array_add(ledger->members, member);
        g_hash_table_insert(ledger->members_by_key, &member->key, member);
    }
    return member;
}

static void forget(Ledger *ledger, const Record *record)
{
    if (record)
        g_hash_table_remove(ledger->records_by_id, &record->id);
}

static void file_ruling(Ledger *ledger, Record *ruling)
{
    Member *member = member_for(ledger, &ruling->says.subject);
    const Record **latest = ruling->says.kind == RECORD_GRANT ? &member->grant : &member->removal;
    if (!*latest || record_outranks(ruling, *latest))
        *latest = ruling;
    if (member->removal)
        forget(ledger, g_steal_pointer(&member->presence));
    g_ptr_array_add(member->rulings, ruling);
    g_ptr_array_add(ledger->rulings, ruling);
}

static void file_presence(Ledger *ledger, Record *presence)
{
    Member *member = member_for(ledger, &presence->says.signer);
    forget(ledger, member->presence);
    member->presence = presence;
}

static void file_push(Ledger *ledger, Record *push)
{
    guint place = 0;
    while (place < ledger->pushes->len && record_outranks(ledger->pushes->pdata[place], push))
        place++;
    g_ptr_array_insert(ledger->pushes, (gint)place, push);
    if (ledger->pushes->len > LEDGER_MAX_PUSHES)
        forget(ledger, g_ptr_array_steal_index(ledger->pushes, LEDGER_MAX_PUSHES));
}

static void file_decree(Ledger *ledger, Record *decree)
{
    const Record *earlier = g_tree_lookup(ledger->decrees, &decree->says);
    g_tree_replace(ledger->decrees, &decree->says, decree);
    forget(ledger, earlier);
}

static void file(Ledger *ledger, const Record *record)
{
    Record *own = record_ref(record);
    g_hash_table_insert(ledger->records_by_id, &own->id, own);
    if (own->says.kind == RECORD_PRESENCE)
        file_presence(ledger, own);
    else if (own->says.kind == RECORD_PUSH)
        file_push(ledger, own);
    else if (own->says.kind == RECORD_DECREE)
        file_decree(ledger, own);
    else
        file_ruling(ledger, own);
}

/* A copy without what `ruling` makes void, nor what rested on that. `ruling` may be NULL. */
static Ledger *ledger_sifted(const Ledger *ledger, const Record *ruling)
{
    Ledger *copy = ledger_new(&ledger->cluster);
    g_autoptr(GPtrArray) records = ledger_records(ledger);
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i], *warrant = warrant_of(copy, record);
        if (ledger_accepts(copy, record) && !(ruling && warrant && voids(ruling, record, warrant)))
            file(copy, record);
    }
    return copy;
}

Ledger *ledger_copy(const Ledger *ledger)
{
    return ledger_sifted(ledger, NULL);
}

void ledger_add(Ledger *ledger, const Record *record)
{
    if (is_ruling(record) && ledger_member(ledger, &record->says.subject)) {
        g_autoptr(Ledger) sifted = ledger_sifted(ledger, record);
        Ledger before = *ledger;
        *ledger = *sifted;
        *sifted = before;
    }
    file(ledger, record);
}

/* Lists */

GPtrArray *ledger_records(const Ledger *ledger)
{
    GPtrArray *records = g_ptr_array_copy(ledger->rulings, NULL, NULL);
    g_ptr_array_extend(records, ledger->pushes, NULL, NULL);
    for (guint i = 0; i < ledger->members->len; i++) {
        const Member *member = ledger->members->pdata[i];
        if (member->presence)
            g_ptr_array_add(records, (Record *)member->presence);
    }
    for (GTreeNode *at = g_tree_node_first(ledger->decrees); at; at = g_tree_node_next(at))
        g_ptr_array_add(records, g_tree_node_value(at));
    return records;
}

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Hash));
}

static Hash digest_of(const Ledger *ledger, bool of_decrees)
{
    g_autoptr(GPtrArray) records = ledger_records(ledger);
    g_autoptr(GArray) ids = g_array_sized_new(false, false, sizeof(Hash), records->len + 1);
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        if ((record->says.kind == RECORD_DECREE) == of_decrees)
            g_array_append_val(ids, record->id);
    }
    g_array_sort(ids, compare_ids);
    return hash_of(ids->data, ids->len * sizeof(Hash));
}

Hash ledger_digest(const Ledger *ledger)
{
    return digest_of(ledger, false);
}

Hash ledger_decree_digest(const Ledger *ledger)
{
    return digest_of(ledger, true);
}

void ledger_append_all(const Ledger *ledger, GByteArray *list)
{
    g_autoptr(GPtrArray) records = ledger_records(ledger);
    for (guint i = 0; i < records->len; i++)
        list_append(list, bytes_of_block(((const Record *)records->pdata[i])->encoded));
}

void ledger_append_proof(const Ledger *ledger, const Record *record, GByteArray *list)
{
    g_autoptr(GSList) chain = NULL;
    for (; record; record = warrant_of(ledger, record))
        chain = g_slist_prepend(chain, record->encoded);
    for (const GSList *link = chain; link; link = link->next)
        list_append(list, bytes_of_block(link->data));
}

/* Members */

bool member_is_current(const Member *member)
{
    return member && !member->removal && member_standing(member) != STANDING_LEFT &&
           !member_is_recovery_key(member);
}

bool member_is_recovery_key(const Member *member)
{
    return member && member->grant && member->grant->says.is_for_recovery;
}

bool member_has(const Member *member, Right right)
{
    return member_is_current(member) && role_has(member->grant->says.role, right);
}

Standing member_standing(const Member *member)
{
    return member && member->presence ? member->presence->says.standing : STANDING_ACTIVE;
}

const char *member_name(const Member *member)
{
    return member ? (member->grant ? member->grant : member->removal)->says.name : "a stranger";
}

const char *member_address(const Member *member)
{
    const Record *latest = !member ? NULL : member->removal ? member->removal : member->presence;
    return latest ? latest->says.address : "";
}

const char *member_zone(const Member *member)
{
    return member && member->presence ? member->presence->says.zone : "";
}
