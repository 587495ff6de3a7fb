#include "tests/cluster/world.h"

#include <stdio.h>

#include "proto/error.h"

enum { DIAL_TIMEOUT_MS = 3000, EPOCH_S = 1700000000 };

typedef enum {
    EVENT_HELLO,
    EVENT_ACCEPTED,
    EVENT_REFUSED, /* its body is a dismissal, or empty */
    EVENT_DIAL_TIMEOUT,
    EVENT_FRAME,
    EVENT_CLOSED,
    EVENT_STAGED,
    EVENT_WRITTEN, /* its link is the serial of the save */
} EventKind;

typedef struct {
    EventKind kind;
    int64_t due_ms;
    unsigned serial;
    Host *from, *to;
    unsigned life; /* of `to` */
    unsigned link;
    PublicKey from_key, to_key;
    FrameType type;
    GBytes *body;
    Hash set;
} Event;

unsigned world_below(World *world, unsigned limit)
{
    return g_rand_int(world->random) % limit;
}

void world_fault(World *world, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!world->fault)
        world->fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void host_trace(const Host *host, const char *format, ...)
{
    if (!host->world->is_traced)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("# %7.1f s  %-4s %s\n", (double)host->world->now_ms / 1000, host->self.name, text);
}

unsigned world_new_set(World *world, size_t size)
{
    unsigned number = world->set_count++;
    uint8_t *content = memset(g_malloc(size), (int)number, size);
    world->set_hashes[number] = hash_of(content, size);
    world->sets[number] = g_bytes_new_take(content, size);
    return number;
}

unsigned world_find_set(const World *world, const Hash *set)
{
    for (unsigned i = 0; i < world->set_count; i++)
        if (hash_equal(&world->set_hashes[i], set))
            return i;
    return MAX_SETS;
}

static uint64_t bit_of(const Host *host, const Hash *set)
{
    unsigned number = world_find_set(host->world, set);
    return number < MAX_SETS ? UINT64_C(1) << number : 0;
}

/* A key's first byte is the index of its host. */
static PublicKey new_key(Host *host)
{
    PublicKey key;
    for (size_t i = 0; i < sizeof key; i++)
        key.bytes[i] = i == 0 ? host->index : world_below(host->world, 255) + 1;
    return key;
}

static Host *owner_of(const Host *host, const PublicKey *key)
{
    return &host->world->hosts[key->bytes[0]];
}

/* The network */

static void event_free(void *event)
{
    g_bytes_unref(((Event *)event)->body);
    g_free(event);
}

static int compare_events(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
    const Event *a = first, *b = second;
    return a->due_ms != b->due_ms ? (int)(a->due_ms - b->due_ms) : (int)a->serial - (int)b->serial;
}

static void schedule(Host *from, Host *to, int64_t due_ms, Event event)
{
    World *world = from->world;
    event.due_ms = due_ms;
    event.serial = ++world->serial;
    event.from = from;
    event.to = to;
    event.life = to->life;
    event.from_key = from->self.key;
    g_sequence_insert_sorted(world->events, g_memdup2(&event, sizeof event), compare_events, NULL);
}

/* What is not lost arrives in order, as on TCP. That single frames can be lost is harsher than TCP. */
static void transmit(Host *from, Host *to, Event event)
{
    World *world = from->world;
    if (from->side != to->side || world_below(world, 100) < world->loss_percent) {
        g_bytes_unref(event.body);
        return;
    }
    int64_t *arrival_ms = &from->last_arrival_ms[to->index];
    int64_t due_ms = world->now_ms + 1 + world_below(world, world->max_delay_ms + 1);
    *arrival_ms = MAX(*arrival_ms, due_ms);
    schedule(from, to, *arrival_ms, event);
}

static void close_link(Host *host, Host *other)
{
    if (host->links[other->index])
        transmit(host, other, (Event){ EVENT_CLOSED, .link = host->links[other->index] });
    host->links[other->index] = 0;
}

/* The host, as its cluster sees it */

static Clock sim_now(void *context)
{
    const Host *host = context;
    return (Clock){ host->world->now_ms, EPOCH_S + host->world->now_ms / 1000 + host->wall_shift_s };
}

static void sim_random(void *context, void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)bytes)[i] = world_below(((Host *)context)->world, 256);
}

/* Ed25519 would take nearly all of the time. A message ends in its record's id. */
static Signature stamp(const PublicKey *signer, Bytes message)
{
    Signature signature;
    memcpy(signature.bytes, signer, sizeof *signer);
    memcpy(signature.bytes + sizeof *signer, message.at + message.length - sizeof(Hash), sizeof(Hash));
    return signature;
}

static Signature sim_sign(void *context, Bytes message)
{
    return stamp(&((Host *)context)->self.key, message);
}

static Signature sign_offline(void *key, Bytes message)
{
    return stamp(key, message);
}

Signer world_recovery_key(World *world, unsigned number)
{
    return (Signer){ world->recovery_keys[number], sign_offline, &world->recovery_keys[number] };
}

static bool sim_verify(const PublicKey *signer, Bytes message, const Signature *signature)
{
    Signature right = stamp(signer, message);
    return bytes_equal(BYTES_OF(&right), BYTES_OF(signature));
}

static bool sim_save(void *context, Bytes state, GError **error)
{
    Host *host = context;
    if (host->disk_is_full)
        return FAIL(error, "the disk is full");
    g_bytes_unref(host->saved);
    host->saved = g_bytes_new(state.at, state.length);
    host->saved_serial = ++host->world->serial;
    return true;
}

static void sim_save_soon(void *context, GBytes *state)
{
    Host *host = context;
    World *world = host->world;
    schedule(host, host, world->now_ms + world_below(world, world->max_delay_ms + 1),
             (Event){ EVENT_WRITTEN, .link = ++world->serial, .body = g_bytes_ref(state) });
}

static void sim_audit(void *host, const char *sentence)
{
    host_trace(host, "audit: %s", sentence);
}

static void sim_dial(void *context, const PublicKey *peer, const char *address)
{
    Host *host = context, *other = owner_of(host, peer);
    if (member_is_recovery_key(ledger_member(cluster_ledger(host->cluster), peer)))
        world_fault(host->world, "%s dialled a recovery key", host->self.name);
    unsigned link = ++host->world->serial;
    host->dials[other->index] = link;
    schedule(host, host, host->world->now_ms + DIAL_TIMEOUT_MS,
             (Event){ EVENT_DIAL_TIMEOUT, .link = link, .to_key = *peer });
    if (g_str_equal(address, other->self.address))
        transmit(host, other,
                 (Event){ EVENT_HELLO, .link = link, .to_key = *peer,
                          .body = cluster_hello(host->cluster, PURPOSE_CONTROL) });
}

static bool is_linked(const Host *host, const PublicKey *peer)
{
    unsigned index = owner_of(host, peer)->index;
    return host->links[index] && key_equal(&host->link_keys[index], peer);
}

static void sim_hang_up(void *host, const PublicKey *peer, G_GNUC_UNUSED const char *reason)
{
    if (is_linked(host, peer))
        close_link(host, owner_of(host, peer));
}

static GBytes *without_decrees(Bytes list)
{
    GByteArray *kept = g_byte_array_new();
    for (Cursor cursor = cursor_over(list); cursor.left > 0;) {
        Bytes item = cursor_counted(&cursor, 4);
        g_autoptr(Record) record = record_decode(item);
        if (record->says.kind <= RECORD_PUSH)
            list_append(kept, item);
    }
    return g_byte_array_free_to_bytes(kept);
}

static GBytes *as_old_heartbeat(Bytes body)
{
    GByteArray *kept = g_byte_array_new();
    for (Cursor cursor = cursor_over(body); cursor.left > 0;) {
        uint8_t tag = cursor_u8(&cursor);
        Bytes value = cursor_counted(&cursor, 4);
        if (tag <= 8 || (tag >= 16 && tag <= 22))
            list_append(g_byte_array_append(kept, &tag, 1), value);
    }
    return g_byte_array_free_to_bytes(kept);
}

static GBytes *as_understood(const Host *from, const Host *to, FrameType type, Bytes body)
{
    if (type == FRAME_HEARTBEAT && (from->is_old || to->is_old))
        return as_old_heartbeat(body);
    return type == FRAME_RECORDS && to->is_old ? without_decrees(body) : g_bytes_new(body.at, body.length);
}

static void sim_send(void *context, const PublicKey *peer, FrameType type, Bytes body)
{
    Host *host = context, *other = owner_of(host, peer);
    host->world->record_frames += type == FRAME_RECORDS;
    if (is_linked(host, peer))
        transmit(host, other,
                 (Event){ EVENT_FRAME, .link = host->links[other->index], .type = type,
                          .body = as_understood(host, other, type, body) });
}

static GBytes *sim_read_set(void *context, const Hash *set)
{
    const Host *host = context;
    return host->stored & bit_of(host, set) ? g_bytes_ref(host->world->sets[world_find_set(host->world, set)])
                                            : NULL;
}

static void sim_stage(void *context, const Hash *set, GBytes *source)
{
    Host *host = context;
    World *world = host->world;
    if (!g_bytes_equal(source, world->sets[world_find_set(world, set)]))
        world_fault(world, "%s put a rule set together wrongly", host->self.name);
    schedule(host, host, world->now_ms + world_below(world, 500), (Event){ EVENT_STAGED, .set = *set });
}

static void sim_activate(void *context, const Hash *set)
{
    Host *host = context;
    if (!(host->compiled & bit_of(host, set)))
        world_fault(host->world, "%s activated a set that it had not staged", host->self.name);
    g_autoptr(State) on_disk = state_decode(bytes_of_block(host->saved), NULL);
    if (!hash_equal(&on_disk->active, set))
        world_fault(host->world, "%s activated a set that a restart would undo", host->self.name);
    host->ever_active |= bit_of(host, set);
    host_trace(host, "activates set %u", world_find_set(host->world, set));
}

static void sim_discard(void *context, const Hash *set)
{
    Host *host = context;
    host->compiled &= ~bit_of(host, set);
    for (unsigned i = 0; i < host->world->set_count; i++)
        if (!cluster_needs_set(host->cluster, &host->world->set_hashes[i]))
            host->stored &= ~(UINT64_C(1) << i);
}

static const ClusterHost sim_host = {
    .now = sim_now,
    .random = sim_random,
    .sign = sim_sign,
    .verify = sim_verify,
    .save = sim_save,
    .save_soon = sim_save_soon,
    .audit = sim_audit,
    .dial = sim_dial,
    .hang_up = sim_hang_up,
    .send = sim_send,
    .read_set = sim_read_set,
    .stage = sim_stage,
    .activate = sim_activate,
    .discard = sim_discard,
};

/* Events */

/* As the real mesh does, it keeps the link that the lower key dialled. */
static void establish(const Event *event, bool dialled)
{
    Host *host = event->to, *other = event->from;
    bool ours_is_lower = key_compare(&host->self.key, &event->from_key) < 0;
    if (is_linked(host, &event->from_key) && host->dialled[other->index] != dialled &&
        dialled != ours_is_lower) {
        transmit(host, other, (Event){ EVENT_CLOSED, .link = event->link });
        return;
    }
    if (host->links[other->index] && !is_linked(host, &event->from_key))
        cluster_link_down(host->cluster, &host->link_keys[other->index], "its host has a new key");
    close_link(host, other);
    host->links[other->index] = event->link;
    host->link_keys[other->index] = event->from_key;
    host->dialled[other->index] = dialled;
    cluster_link_up(host->cluster, &event->from_key);
}

static bool admits(const Event *event)
{
    Cluster *cluster = event->to->cluster;
    Purpose purpose;
    if (cluster_admit(cluster, &event->from_key, bytes_of_block(event->body), &purpose, NULL))
        return true;
    transmit(
        event->to, event->from,
        (Event){ EVENT_REFUSED, .link = event->link, .body = cluster_dismissal(cluster, &event->from_key) });
    return false;
}

static void on_hello(const Event *event)
{
    if (!key_equal(&event->to_key, &event->to->self.key) || !admits(event))
        return;
    transmit(event->to, event->from,
             (Event){ EVENT_ACCEPTED, .link = event->link,
                      .body = cluster_hello(event->to->cluster, PURPOSE_CONTROL) });
    establish(event, false);
}

static bool ends_dial(const Event *event, const Host *other)
{
    unsigned *dial = &event->to->dials[other->index];
    if (*dial != event->link)
        return false;
    *dial = 0;
    return true;
}

static void on_accepted(const Event *event)
{
    if (!ends_dial(event, event->from))
        return;
    if (admits(event))
        establish(event, true);
    else
        cluster_dial_failed(event->to->cluster, &event->from_key, "refused here", true);
}

static void on_closed(const Event *event)
{
    if (event->to->links[event->from->index] != event->link)
        return;
    event->to->links[event->from->index] = 0;
    cluster_link_down(event->to->cluster, &event->to->link_keys[event->from->index], "closed");
}

static void on_refused(const Event *event)
{
    bool is_dial = ends_dial(event, event->from);
    if (event->body)
        cluster_receive(event->to->cluster, &event->from_key, FRAME_DISMISSAL, bytes_of_block(event->body));
    if (is_dial)
        cluster_dial_failed(event->to->cluster, &event->from_key, "refused", true);
    else
        on_closed(event);
}

/* A later dial to another key of the same host may have taken this one's place, so it fails in any case. */
static void on_dial_timeout(const Event *event)
{
    const Host *other = owner_of(event->to, &event->to_key);
    if (ends_dial(event, other) || !key_equal(&event->to_key, &other->self.key))
        cluster_dial_failed(event->to->cluster, &event->to_key, "timed out", false);
}

static void on_frame(const Event *event)
{
    Host *host = event->to;
    if (host->links[event->from->index] != event->link)
        return;
    if (!member_is_current(ledger_member(cluster_ledger(host->cluster), &event->from_key)))
        world_fault(host->world, "%s kept its link to a key that is no member's", host->self.name);
    cluster_receive(host->cluster, &event->from_key, event->type, bytes_of_block(event->body));
}

static void on_staged(const Event *event)
{
    Host *host = event->to;
    uint64_t bit = bit_of(host, &event->set);
    Staging staging = { .is_usable = !host->disk_is_full || (host->stored & bit), .rule_count = 1 };
    if (staging.is_usable) {
        host->stored |= bit;
        host->compiled |= bit;
    }
    if (!staging.is_usable || (host->indigestible & bit))
        staging.objection = staging.is_usable ? "a rule is invalid" : "the disk is full";
    cluster_staged(host->cluster, &event->set, &staging);
}

static void on_written(const Event *event)
{
    g_autoptr(GError) error = NULL;
    if (event->link > event->to->saved_serial)
        sim_save(event->to, bytes_of_block(event->body), &error);
    cluster_saved(event->to->cluster, error ? error->message : NULL);
}

static void deliver(Event *event)
{
    static void (*const handlers[])(const Event *) = {
        [EVENT_HELLO] = on_hello,     [EVENT_ACCEPTED] = on_accepted,
        [EVENT_REFUSED] = on_refused, [EVENT_DIAL_TIMEOUT] = on_dial_timeout,
        [EVENT_FRAME] = on_frame,     [EVENT_CLOSED] = on_closed,
        [EVENT_STAGED] = on_staged,   [EVENT_WRITTEN] = on_written,
    };
    if (event->to->cluster && event->life == event->to->life)
        handlers[event->kind](event);
}

/* Hosts */

bool host_is_awake(const Host *host)
{
    return host->cluster && host->paused_until_ms <= host->world->now_ms;
}

bool host_warns_of(const Host *host, const char *words)
{
    g_autoptr(GPtrArray) warnings = cluster_warnings(host->cluster);
    for (guint i = 0; i < warnings->len; i++)
        if (strstr(warnings->pdata[i], words))
            return true;
    return false;
}

void host_start(Host *host)
{
    State *state = host->saved ? state_decode(bytes_of_block(host->saved), NULL) : state_new(&(Hash){ 0 });
    g_assert_nonnull(state);
    host->ever_active |= bit_of(host, &state->active); /* it inspects with no other until that is compiled */
    host->life++;
    host->paused_until_ms = 0;
    host->cluster = cluster_new(&host->self, state, &sim_host, host);
}

void host_crash(Host *host, bool noticed)
{
    for (unsigned i = 0; i < host->world->host_count; i++) {
        if (noticed)
            close_link(host, &host->world->hosts[i]);
        host->links[i] = host->dials[i] = 0;
    }
    host->compiled = 0;
    g_clear_pointer(&host->cluster, cluster_free);
}

static void switch_key(Host *host, PublicKey key)
{
    host_crash(host, true);
    host->self.key = key;
    host->next_key = (PublicKey){ 0 };
    host_start(host);
}

void host_wipe(Host *host)
{
    g_clear_pointer(&host->saved, g_bytes_unref);
    host->stored = 0;
    switch_key(host, new_key(host));
}

bool host_join(Host *newcomer, Host *inviter, const Token *token, bool loses_welcome, GError **error)
{
    if (!cluster_may_join(newcomer->cluster, error))
        return false;
    if (cluster_me(newcomer->cluster))
        switch_key(newcomer, new_key(newcomer));
    g_autoptr(GBytes) request = cluster_join_request(newcomer->cluster, token);
    g_autoptr(GBytes) welcome =
        cluster_redeem(inviter->cluster, &newcomer->self.key, bytes_of_block(request), error);
    if (welcome && newcomer->is_old) {
        Welcome fields = { 0 };
        fields_decode(welcome_fields, bytes_of_block(welcome), &fields);
        g_autoptr(GBytes) records = without_decrees(fields.records);
        fields.records = bytes_of_block(records);
        g_bytes_unref(welcome);
        welcome = fields_encode(welcome_fields, &fields);
    }
    return welcome && !loses_welcome && cluster_enter(newcomer->cluster, bytes_of_block(welcome), error);
}

bool host_rekey(Host *host, Host *admin)
{
    if (bytes_are_zero(BYTES_OF(&host->next_key)))
        host->next_key = new_key(host);
    return cluster_replace_key(admin->cluster, &host->self.key, &host->next_key, NULL);
}

static void tick(Host *host)
{
    if (ledger_member(cluster_ledger(host->cluster), &host->next_key) && !host->disk_is_full &&
        cluster_flush(host->cluster, NULL))
        switch_key(host, host->next_key);
    cluster_tick(host->cluster);
}

/* The world */

/* What is due for a paused host stays in the queue, in order, as it would in its sockets. */
static void deliver_due_events(World *world)
{
    GSequenceIter *place = g_sequence_get_begin_iter(world->events);
    while (!g_sequence_iter_is_end(place) &&
           ((const Event *)g_sequence_get(place))->due_ms <= world->now_ms) {
        Event *event = g_sequence_get(place);
        bool is_held = event->to->paused_until_ms > world->now_ms;
        if (!is_held)
            deliver(event);
        GSequenceIter *next = g_sequence_iter_next(place);
        if (!is_held)
            g_sequence_remove(place);
        place = next;
    }
}

/* Hosts tick before they read, which is the worse order for one that has just woken. */
void world_run(World *world, int64_t duration_ms)
{
    for (int64_t end_ms = world->now_ms + duration_ms; world->now_ms < end_ms;) {
        world->now_ms += CLUSTER_TICK_MS;
        for (unsigned i = 0; i < world->host_count; i++)
            if (host_is_awake(&world->hosts[i]))
                tick(&world->hosts[i]);
        deliver_due_events(world);
    }
}

World *world_new(uint32_t seed, unsigned host_count)
{
    g_assert(host_count > 0);
    World *world = g_new0(World, 1);
    world->random = g_rand_new_with_seed(seed);
    world->now_ms = CLUSTER_TICK_MS;
    world->host_count = host_count;
    world->events = g_sequence_new(event_free);
    for (unsigned i = 0; i < host_count; i++) {
        Host *host = &world->hosts[i];
        *host = (Host){ .world = world, .index = i };
        host->self.key = new_key(host);
        g_snprintf(host->self.name, NAME_SIZE, "n%u", i);
        g_snprintf(host->self.address, ADDRESS_SIZE, "n%u:1", i);
        host_start(host);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(world->recovery_keys); i++)
        world->recovery_keys[i] = new_key(&world->hosts[0]);
    return world;
}

void world_free(World *world)
{
    for (unsigned i = 0; i < world->host_count; i++) {
        cluster_free(world->hosts[i].cluster);
        g_bytes_unref(world->hosts[i].saved);
    }
    for (unsigned i = 0; i < world->set_count; i++)
        g_bytes_unref(world->sets[i]);
    g_sequence_free(world->events);
    g_rand_free(world->random);
    g_free(world->fault);
    g_free(world);
}
