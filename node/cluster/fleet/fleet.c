/* Puts the parts of a fleet together as a fabric. */
#include "node/cluster/fleet/parts.h"

enum {
    SILENT_AFTER_MS = 4000,
    AWAY_AFTER_MS = 3000, /* a change of leader takes less, and is not worth a word */
    CALL_AGAIN_MS = 3 * CALL_MS,
};

char *name_in(const char *folder, const uint8_t digest[sizeof(Hash)])
{
    Hash hash;
    memcpy(hash.bytes, digest, sizeof hash);
    return g_strconcat(folder, hash_text(&hash).text, NULL);
}

char *founding_name(const Cluster *cluster)
{
    return name_in(RECORDS, cluster_ledger(cluster)->cluster.bytes);
}

/* Why this node cannot read or write records just now, or NULL. */
static const char *fleet_failure(const Cluster *cluster)
{
    const Fleet *fleet = cluster->fleet;
    const MirrorStatus *shared = mirror_status(fleet->shared);
    const Retry *writing = deposit_retry(fleet->deposit);
    if (shared->retry.failure[0])
        return shared->retry.failure;
    if (writing->failure[0])
        return writing->failure;
    if (member_is_current(cluster_me(cluster)) && intake_is_trespassing(cluster))
        return fleet->trespass;
    bool is_silent = !shared->is_current && cluster->ticked_ms - fleet->current_ms >= SILENT_AFTER_MS;
    return is_silent || !shared->full_listings ? "etcd has not answered" : NULL;
}

static Arrears arrears(const Cluster *cluster)
{
    const Fleet *fleet = cluster->fleet;
    const MirrorStatus *shared = mirror_status(fleet->shared);
    const Retry *writing = deposit_retry(fleet->deposit);
    int64_t since_ms = writing->failure[0] ? MIN(writing->since_ms, fleet->current_ms) : fleet->current_ms;
    const char *failure = fleet_failure(cluster);
    return (Arrears){
        .has_store = true,
        .is_behind = !shared->is_current || !intake_is_done(cluster) || census_is_behind(fleet->census),
        .is_busy = deposit_is_waiting(fleet->deposit),
        .unstored = deposit_unstored(fleet->deposit),
        .failure = failure,
        .failing_ms = failure ? cluster->ticked_ms - since_ms : 0,
        .failures = shared->failures,
    };
}

/* A node does not watch its own beacon, but what deletes the founding record has likely deleted that too. */
static void note_record(Cluster *cluster, const char *name, bool is_gone)
{
    intake_note(cluster, name, is_gone);
    deposit_note(cluster->fleet->deposit, name, is_gone);
    g_autofree char *founding = is_gone ? founding_name(cluster) : NULL;
    if (g_strcmp0(name, founding) == 0)
        beacon_write_again(cluster->fleet->beacon);
}

static void on_shared_changed(void *context, const char *name, const MirrorEntry *entry)
{
    Cluster *cluster = context;
    Fleet *fleet = cluster->fleet;
    if (g_str_has_prefix(name, NOTICES)) {
        census_note(fleet->census, name + strlen(NOTICES));
        fleet->has_notice = true;
    } else if (g_str_has_prefix(name, RECORDS)) {
        note_record(cluster, name, !entry);
    }
}

static void tell_of_absence(Cluster *cluster)
{
    Arrears now = arrears(cluster);
    bool is_away = now.failure && (cluster->fleet->was_away || now.failing_ms >= AWAY_AFTER_MS);
    if (is_away && !cluster->fleet->was_away)
        audit(cluster, "going on with what this node knows, without %s", now.failure);
    if (!is_away && cluster->fleet->was_away)
        audit(cluster, "etcd is back");
    cluster->fleet->was_away = is_away;
}

/* Records come before notices, or a proposal would be seen to end before the push that it has become. */
static void receive(Cluster *cluster)
{
    Fleet *fleet = cluster->fleet;
    const MirrorStatus *shared = mirror_status(fleet->shared);
    bool was_current = shared->is_current;
    unsigned listings = shared->listings;
    fleet->has_notice = false;
    mirror_step(fleet->shared, now_ms(cluster));
    if (was_current || shared->is_current || (shared->listings != listings && !shared->retry.failure[0]))
        fleet->current_ms = now_ms(cluster);
    intake_step(cluster, !was_current || fleet->has_notice || deposit_is_waiting(fleet->deposit));
    census_step(cluster);
    deposit_step(cluster);
    tell_of_absence(cluster);
}

static void transmit(Cluster *cluster)
{
    deposit_step(cluster);
    beacon_step(cluster);
    topology_keep_neighbours(cluster);
}

static void publish(Cluster *cluster, const Ledger *before, const GPtrArray *signed_here)
{
    Fleet *fleet = cluster->fleet;
    deposit_publish(cluster, before, signed_here);
    intake_ledger_changed(fleet->intake);
    census_ledger_changed(fleet->census);
    topology_ledger_changed(fleet->topology);
}

static bool takes_changes(const Cluster *cluster, GError **error)
{
    const char *failure = fleet_failure(cluster);
    return !failure || FAIL(error, "nothing can change while etcd is away (%s)", failure);
}

static bool is_vacant(const Cluster *cluster, GError **error)
{
    return mirror_is_empty(cluster->fleet->shared) || FAIL(error,
                                                           "etcd has a cluster under %s already: join it, or "
                                                           "give this one a cluster.etcd.prefix of its own",
                                                           cluster->fleet->prefix);
}

static bool is_signed_by(const MirrorEntry *entry, const void *key)
{
    g_autoptr(Record) record = record_decode(bytes_of_block(entry->value));
    return record && key_equal(&record->says.signer, key);
}

/* It only catches a wrong setting, so it checks no signature. */
static bool is_shared_with(const Cluster *cluster, const PublicKey *member, GError **error)
{
    return mirror_has_any(cluster->fleet->shared, is_signed_by, member) ||
           FAIL(error,
                "etcd does not have the inviter's cluster under %s: give this node the same --etcd and "
                "cluster.etcd.prefix as the inviter",
                cluster->fleet->prefix);
}

static Outcome offer(Cluster *cluster, State **draft, Turn turn, GError **error)
{
    return takes_changes(cluster, error) ? deposit_offer(cluster, *draft, turn) : OUTCOME_FAILED;
}

static void catch_up(Cluster *cluster, bool on_members)
{
    mirror_refresh(cluster->fleet->shared);
    if (on_members)
        census_take(cluster);
}

/* A call is a notice that every node reads, so it is made only to those that may well answer it. */
static bool may_call(const Cluster *cluster, const Peer *peer, bool has_address)
{
    Sighting seen = census_sight(cluster, peer);
    return cluster->self.address[0] && !fleet_failure(cluster) &&
           (seen.is_heard || peer->heard.attempt || (!has_address && seen.health != HEALTH_DEAD));
}

/* A member that cannot be dialled is called upon to dial this node. */
static Reach reach(Cluster *cluster, Peer *peer)
{
    const Member *member = ledger_member(cluster_ledger(cluster), &peer->key);
    if (!member_is_current(member) || !member_is_current(cluster_me(cluster)))
        return REACH_FAILED;
    peer_keep(cluster, peer);
    bool has_address = member_address(member)[0];
    if (peer->is_linked || (has_address && !peer->is_unreachable))
        return peer->is_linked ? REACH_LINKED : REACH_PENDING;
    if (!may_call(cluster, peer, has_address))
        return REACH_FAILED;
    if (!peer->called_ms || now_ms(cluster) - peer->called_ms >= CALL_AGAIN_MS) {
        peer->called_ms = now_ms(cluster);
        cluster->has_news = true;
    }
    return now_ms(cluster) - peer->called_ms < CALL_MS ? REACH_PENDING : REACH_FAILED;
}

static void warn(const Cluster *cluster, GPtrArray *warnings)
{
    const char *failure = fleet_failure(cluster), *unlit = beacon_failure(cluster->fleet->beacon);
    if (failure)
        g_ptr_array_add(warnings, g_strdup_printf("etcd is away, so nothing can change (%s)", failure));
    else if (unlit)
        g_ptr_array_add(warnings, g_strdup_printf("others may see this node as dead (%s)", unlit));
    intake_warn(cluster, warnings);
    deposit_warn(cluster, warnings);
}

static void free_fleet(Cluster *cluster)
{
    g_autofree Fleet *fleet = cluster->fleet;
    topology_free(fleet->topology);
    census_free(fleet->census);
    beacon_free(fleet->beacon);
    deposit_free(fleet->deposit, fleet->gateway);
    intake_free(fleet->intake);
    mirror_free(fleet->shared);
    g_free(fleet->trespass);
    g_free(fleet->prefix);
}

static const Fabric through_etcd = {
    .receive = receive,
    .transmit = transmit,
    .publish = publish,
    .takes_changes = takes_changes,
    .is_vacant = is_vacant,
    .is_shared_with = is_shared_with,
    .offer = offer,
    .catch_up = catch_up,
    .arrears = arrears,
    .sight = census_sight,
    .reach = reach,
    .seek_workers = topology_seek_workers,
    .choose_source = topology_choose_source,
    .warn = warn,
    .free = free_fleet,
    .sync_wait_ms = 4000,
};

void fleet_start(Cluster *cluster, Gateway *gateway, const FleetSettings *settings)
{
    Fleet *fleet = cluster->fleet = g_new(Fleet, 1);
    char *prefix = g_strconcat(settings->prefix, g_str_has_suffix(settings->prefix, "/") ? "" : "/", NULL);
    g_autofree char *shared = g_strconcat(prefix, SHARED, NULL);
    *fleet = (Fleet){
        .gateway = gateway,
        .settings = *settings,
        .prefix = prefix,
        .trespass = g_strdup_printf("etcd has another cluster under %s: check cluster.etcd.prefix", prefix),
        .shared = mirror_new(gateway, shared, on_shared_changed, cluster),
        .current_ms = now_ms(cluster),
        .intake = intake_new(),
        .deposit = deposit_new(cluster),
        .census = census_new(),
        .topology = topology_new(),
    };
    fleet->beacon = beacon_new(fleet);
    cluster->fabric = &through_etcd;
}

bool fleet_sign_off(Cluster *cluster)
{
    return beacon_put_out(cluster->fleet->beacon) || fleet_failure(cluster);
}
