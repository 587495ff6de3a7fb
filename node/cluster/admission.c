/* The ways into a cluster: founding it, and being invited. */
#include "node/cluster/governance.h"

#include "node/cluster/fabric.h"

bool cluster_may_join(const Cluster *cluster, GError **error)
{
    const Member *me = cluster_me(cluster);
    return !member_is_current(me) ||
           FAIL(error, "this node is a member already, as %s: run `picketctl leave` first", member_name(me));
}

bool cluster_may_use_token(const Cluster *cluster, const Token *token, GError **error)
{
    return cluster_may_join(cluster, error) && cluster_takes_changes(cluster, error) &&
           cluster->fabric->is_shared_with(cluster, &token->inviter, error);
}

/* The rule set in use stays so until the new cluster has one. */
static bool enter_with(Cluster *cluster, State **draft, GError **error)
{
    (*draft)->active = cluster->state->active;
    if (!draft_presence(cluster, *draft, STANDING_ACTIVE, error) || !draft_commit(cluster, draft, error))
        return false;
    cluster->is_split = false;
    return true;
}

bool cluster_found(Cluster *cluster, GError **error)
{
    if (!cluster_may_join(cluster, error) || !cluster_takes_changes(cluster, error) ||
        !cluster->fabric->is_vacant(cluster, error))
        return false;
    Claim claim = { .kind = RECORD_GRANT, .subject = cluster->self.key, .role = ROLE_ADMIN };
    g_strlcpy(claim.name, cluster->self.name, sizeof claim.name);
    cluster->host->random(cluster->context, &claim.nonce, sizeof claim.nonce);
    g_autoptr(Ledger) none = ledger_new(&(Hash){ 0 });
    g_autoptr(Record) founding = sign_claim(cluster, none, claim);
    g_autoptr(State) draft = state_new(&founding->id);
    ledger_add(draft->ledger, founding);
    return enter_with(cluster, &draft, error);
}

GBytes *cluster_join_request(const Cluster *cluster, const Token *token)
{
    Join join = { .secret = token->secret, .may_rename = cluster->self.name_is_default };
    g_strlcpy(join.name, cluster->self.name, sizeof join.name);
    return fields_encode(join_fields, &join);
}

static bool name_is_taken(const Ledger *ledger, const char *name)
{
    for (guint i = 0; i < ledger->members->len; i++)
        if (member_is_current(ledger->members->pdata[i]) &&
            g_str_equal(member_name(ledger->members->pdata[i]), name))
            return true;
    return false;
}

static bool choose_name(const Ledger *ledger, const Join *join, char name[NAME_SIZE], GError **error)
{
    if (!name_is_valid(join->name, error))
        return false;
    g_strlcpy(name, join->name, NAME_SIZE);
    for (unsigned number = 2; join->may_rename && name_is_taken(ledger, name); number++)
        g_snprintf(name, NAME_SIZE, "%.50s-%u", join->name, number);
    return !name_is_taken(ledger, name) ||
           FAIL(error,
                "a member is called %s already: start the new node with another --name, or run "
                "`picketctl remove %s` on an admin",
                name, name);
}

static bool may_return(const Member *known, GError **error)
{
    return member_is_current(known) ||
           FAIL(error, "the key was a member's once, and cannot return: join from a new state folder");
}

/* A newcomer that is known has had its grant, and asks again because it was pending or the answer was lost.
 */
static bool draft_place(Cluster *cluster, State *draft, const Application *application, GError **error)
{
    Join join = { 0 };
    if (!fields_decode(join_fields, application->request, &join))
        join = (Join){ 0 };
    Invitation *invitation = find_invitation(cluster, draft, &application->key, &join.secret, error);
    if (!invitation) {
        cluster_count(cluster, REFUSED_TOKEN);
        return false;
    }
    const Member *known = ledger_member(draft->ledger, &application->key);
    Claim claim = { .kind = RECORD_GRANT,
                    .subject = application->key,
                    .role = invitation->role,
                    .token = invitation->secret };
    if (known ? !may_return(known, error)
              : !choose_name(draft->ledger, &join, claim.name, error) ||
                    !draft_sign(cluster, draft, claim, error))
        return false;
    if (bytes_are_zero(BYTES_OF(&invitation->redeemer)))
        invitation->redeemer = application->key;
    return true;
}

static Outcome commit_places(Cluster *cluster, State **draft, GError **error)
{
    const GArray *before = cluster->state->invitations, *after = (*draft)->invitations;
    if ((*draft)->ledger->rulings->len > cluster_ledger(cluster)->rulings->len)
        return draft_offer(cluster, draft, TURN_ADMISSION, error);
    bool is_bound =
        before->len > 0 && memcmp(before->data, after->data, before->len * sizeof(Invitation)) != 0;
    return !is_bound || draft_commit(cluster, draft, error) ? OUTCOME_DONE : OUTCOME_FAILED;
}

static GBytes *welcome_new(const Ledger *ledger)
{
    g_autoptr(GByteArray) records = g_byte_array_new();
    ledger_append_all(ledger, records);
    return fields_encode(welcome_fields, &(Welcome){ ledger->cluster, bytes_of_array(records) });
}

void cluster_redeem_all(Cluster *cluster, Application *applications, size_t count)
{
    g_autoptr(State) draft = state_copy(cluster->state);
    for (Application *each = applications; each < applications + count; each++)
        draft_place(cluster, draft, each, &each->error);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) welcome = NULL;
    Outcome outcome = commit_places(cluster, &draft, &error);
    for (Application *each = applications; each < applications + count; each++) {
        if (!each->error && outcome == OUTCOME_FAILED) {
            each->error = g_error_copy(error);
        } else if (!each->error && ledger_member(cluster_ledger(cluster), &each->key)) {
            welcome = welcome ? welcome : welcome_new(cluster_ledger(cluster));
            each->welcome = g_bytes_ref(welcome);
        }
    }
}

GBytes *cluster_redeem(Cluster *cluster, const PublicKey *newcomer, Bytes request, GError **error)
{
    Application application = { *newcomer, request };
    cluster_redeem_all(cluster, &application, 1);
    if (application.error)
        g_propagate_error(error, application.error);
    return application.welcome;
}

/* Returns whether any record contests the ledger. */
static bool take_records(const Cluster *cluster, Ledger *ledger, Bytes list)
{
    bool is_contested = false;
    for (Cursor cursor = cursor_over(list); cursor.left > 0;) {
        g_autoptr(Record) record = record_decode(cursor_counted(&cursor, 4));
        if (!record || !record_is_genuine(record, cluster->host->verify))
            continue;
        is_contested |= ledger_is_contested_by(ledger, record);
        if (ledger_accepts(ledger, record))
            ledger_add(ledger, record);
    }
    return is_contested;
}

/*
 * A node that returns to a cluster keeps what it knew, so that an inviter that lags, or was removed, brings
 * no key back. Only to cross to the other side of a split does it start afresh.
 */
static State *state_after(const Cluster *cluster, const Welcome *welcome)
{
    if (hash_equal(&welcome->cluster, &cluster_ledger(cluster)->cluster)) {
        g_autoptr(State) merged = state_copy(cluster->state);
        if (!take_records(cluster, merged->ledger, welcome->records))
            return g_steal_pointer(&merged);
    }
    State *fresh = state_new(&welcome->cluster);
    take_records(cluster, fresh->ledger, welcome->records);
    return fresh;
}

bool cluster_enter(Cluster *cluster, Bytes body, GError **error)
{
    Welcome welcome = { 0 };
    if (!fields_decode(welcome_fields, body, &welcome) || !hash_is_set(&welcome.cluster))
        return FAIL(error, "the inviter's answer is malformed");
    /* A node that returns may have its grant from the store before it has the welcome. */
    bool is_return =
        cluster_arrears(cluster).has_store && hash_equal(&welcome.cluster, &cluster_ledger(cluster)->cluster);
    if (!is_return && !cluster_may_join(cluster, error))
        return false;
    g_autoptr(State) draft = state_after(cluster, &welcome);
    if (!member_is_current(ledger_member(draft->ledger, &cluster->self.key)))
        return FAIL(error, "the inviter has no right to admit this node: ask a current admin for a token");
    g_array_set_size(draft->invitations, 0);
    return enter_with(cluster, &draft, error);
}
