/* The life of flows: found or opened by a packet, ended by silence, by a successor or for lack of memory. */
#include "node/flow/flows.h"

#include "node/base/prefetch.h"
#include "node/flow/eviction.h"
#include "node/flow/index.h"
#include "node/flow/inner.h"
#include "node/flow/lookahead.h"
#include "node/flow/moments.h"

enum {
    MEMORY_RESERVE = 16,     /* flows are evicted once less than this fraction of the cap is free */
    LEAST_RESERVE = 1 << 20, /* or so many bytes, which a packet that begins a compressed body may need */
    ROUNDS_PER_CAP = 64, /* a round of eviction frees this fraction more, since it waits for the reports */
    LONGEST_ROUND = 4 << 20, /* or so many bytes, since packets wait for it */
};

struct FlowTable {
    FlowTableSetup setup;
    AppContext app;
    HashSeed seed;
    FlowIndex index;
    Agenda agenda; /* holds each flow once, no later than its deadline */
    FlowRecord *retired;
    Instant clock;
    size_t crowded;    /* the pool's use at which eviction starts */
    size_t round_size; /* see ROUNDS_PER_CAP */
    bool ending;
    Lookahead lookahead;
    Eviction eviction;
};

FlowTable *flow_table_new(const FlowTableSetup *setup)
{
    FlowTable *table = g_new0(FlowTable, 1);
    table->setup = *setup;
    table->app = (AppContext){ .settings = setup->app_settings,
                               .pool = setup->pool,
                               .counters = setup->counters,
                               .wanted = setup->wanted,
                               .event_protos = setup->event_protos,
                               .records_files = setup->records_files };
    table->seed = hash_seed_random();
    size_t cap = pool_cap(setup->pool);
    table->crowded = cap - MAX(cap / MEMORY_RESERVE, MIN(LEAST_RESERVE, cap / 4));
    table->round_size = MIN(cap / ROUNDS_PER_CAP, LONGEST_ROUND);
    return table;
}

static Visit visit_to(FlowTable *table, FlowRecord *record)
{
    return (Visit){ .setup = &table->setup, .app = &table->app, .record = record };
}

static void free_record(FlowRecord *record, Pool *pool)
{
    store_clear(&record->flow.marks, pool);
    pool_release(pool, record, record_size(record->flow.ends.ip_proto));
}

/* Deadlines */

static const FlowTimeouts *timeouts_of(const FlowTable *table, const FlowRecord *record)
{
    const FlowSettings *settings = table->setup.settings;
    switch (record->flow.ends.ip_proto) {
    case IPPROTO_TCP:
        return &settings->tcp_timeouts;
    case IPPROTO_UDP:
        return &settings->udp_timeouts;
    case IPPROTO_ICMP:
        return &settings->icmp_timeouts;
    default:
        return &settings->default_timeouts;
    }
}

static Instant after_seconds(Instant clock, uint32_t seconds)
{
    Instant sum;
    return __builtin_add_overflow(clock, MAX(seconds, 1) * SECOND, &sum) ? END_OF_TIME : sum;
}

static Instant deadline_of(const FlowTable *table, const FlowRecord *record)
{
    const FlowTimeouts *timeouts = timeouts_of(table, record);

    if (record_is_tcp(record) && tcp_is_over(record->tcp))
        return after_seconds(table->clock, timeouts->closed_s);
    return after_seconds(table->clock,
                         record_is_established(record) ? timeouts->established_s : timeouts->new_s);
}

/*
 * The earliest deadline that any packet from now on could give the flow. An appointment that is no later
 * stays right whatever happens, so that packets never touch the agenda.
 */
static Instant earliest_deadline(const FlowTable *table, const FlowRecord *record)
{
    const FlowTimeouts *timeouts = timeouts_of(table, record);
    uint32_t seconds = MIN(timeouts->new_s, timeouts->established_s);
    return after_seconds(table->clock, record_is_tcp(record) ? MIN(seconds, timeouts->closed_s) : seconds);
}

/* Ending */

/* A connection that carried payload but was never reassembled is why most scans miss alerts. */
static void count_untracked(const Visit *visit)
{
    const FlowRecord *record = visit->record;
    if (!record_is_tcp(record) || !record->carried_payload || record->tcp->phase >= PHASE_ESTABLISHED ||
        record->had_bad_syn)
        return;
    bool one_sided = !record->seen[TO_SERVER] || !record->seen[TO_CLIENT];
    visit_count(visit, COUNT_TCP_NO_HANDSHAKE, record->tcp->phase == PHASE_NONE || !one_sided);
    visit_count(visit, COUNT_TCP_ONE_SIDED, one_sided);
}

static void end_flow(FlowTable *table, FlowRecord *record, Position position, Ending ending)
{
    if (record->ended)
        return;
    Visit visit = visit_to(table, record);
    Instant time = MIN(position.clock, table->clock);
    table->app.now = time;
    pool_charge(table->setup.pool, &record->account);
    count_untracked(&visit);
    if (record->flow.counterpart)
        inner_end(&visit, position, time);
    moments_of_end(&visit, position, time);
    record->history.ending = ending;
    if (table->setup.tells_ends)
        moment_after_end(&visit, position, time);
    pool_charge(table->setup.pool, NULL);
    if (!table->ending)
        flow_index_remove(&table->index, record);
    record->ended = true;
}

/* The flow must be out of the agenda. */
static void retire(FlowTable *table, FlowRecord *record, Position position, Ending ending)
{
    end_flow(table, record, position, ending);
    record->next_retired = table->retired;
    table->retired = record;
}

/* Eviction */

static bool is_crowded(const FlowTable *table)
{
    return pool_used(table->setup.pool) > table->crowded;
}

/* Frees what has retired. */
static void settle(FlowTable *table, Position position)
{
    table->setup.settle(table->setup.context, position);
    lookahead_forget_flows(&table->lookahead);
}

/* What an evicted flow holds is still inspected, which can itself take memory: a body may yet be inflated. */
static void evict(FlowTable *table, Position position, size_t wanted)
{
    size_t ceiling = pool_used(table->setup.pool) + table->round_size;
    for (size_t freed = 0; freed < wanted && agenda_count(&table->agenda) > 0;) {
        FlowRecord *record =
            agenda_take(&table->agenda, eviction_choose(&table->eviction, &table->agenda)).record;
        freed += record_held(record);
        counters_raise(table->setup.counters, COUNT_FLOW_EVICTED, !record->ended);
        retire(table, record, position, ENDING_EVICTION);
        if (pool_used(table->setup.pool) > ceiling)
            settle(table, position);
    }
    settle(table, position);
}

/* No flow is evicted for memory that only waits for a report. */
G_GNUC_NO_INLINE static void make_room(FlowTable *table, Position position)
{
    settle(table, position);
    size_t used = pool_used(table->setup.pool), roomy = table->crowded - table->round_size;
    if (used > roomy)
        evict(table, position, used - roomy);
}

/* Time */

void flow_table_advance(FlowTable *table, Instant clock)
{
    table->clock = MAX(table->clock, clock);
    while (agenda_count(&table->agenda) > 0 && agenda_at(&table->agenda, 0)->when.clock < clock) {
        Appointment next = agenda_take(&table->agenda, 0);
        if (next.record->ended || next.record->deadline <= next.when.clock) {
            retire(table, next.record, next.when, ENDING_TIMEOUT);
            if (is_crowded(table))
                make_room(table, next.when);
        } else {
            next.when.clock = MIN(next.record->deadline, earliest_deadline(table, next.record));
            agenda_add(&table->agenda, next);
        }
    }
}

static bool has_last_words(const FlowTable *table, const FlowRecord *record)
{
    return table->setup.tells_ends || moments_remain(record) || record->flow.counterpart;
}

/* Flows with nothing left to tell go at once and in any order, which spares sorting and fetching them again.
 */
static void begin_ending(FlowTable *table)
{
    enum { FETCHED_AHEAD = 8 };
    size_t kept = 0, count = agenda_count(&table->agenda);
    table->ending = true;
    pool_charge(table->setup.pool, NULL);
    flow_index_clear(&table->index, table->setup.pool);
    for (size_t i = 0; i < count; i++) {
        prefetch(agenda_at(&table->agenda, MIN(i + FETCHED_AHEAD, count - 1))->record, sizeof(FlowRecord));
        Appointment appointment = *agenda_at(&table->agenda, i);
        appointment.when.clock = END_OF_TIME;
        if (has_last_words(table, appointment.record)) {
            *agenda_at(&table->agenda, kept++) = appointment;
        } else {
            end_flow(table, appointment.record, appointment.when, ENDING_SHUTDOWN);
            transactions_free(g_steal_pointer(&table->app.retired), table->setup.pool);
            free_record(appointment.record, table->setup.pool);
        }
    }
    agenda_rebuild(&table->agenda, kept);
}

bool flow_table_end_next(FlowTable *table)
{
    if (!table->ending)
        begin_ending(table);
    if (agenda_count(&table->agenda) == 0)
        return false;
    Appointment next = agenda_take(&table->agenda, 0);
    for (size_t i = 0; i < MIN(agenda_count(&table->agenda), 3); i++) /* the next two are among these */
        prefetch(agenda_at(&table->agenda, i)->record, sizeof(FlowRecord));
    retire(table, next.record, next.when, ENDING_SHUTDOWN);
    if (is_crowded(table))
        settle(table, next.when);
    return true;
}

/* Packets */

static FlowRecord *allocate_record(FlowTable *table, uint8_t ip_proto)
{
    Pool *pool = table->setup.pool;
    pool_charge(pool, NULL);
    bool has_room = flow_index_reserve(&table->index, pool) && agenda_reserve(&table->agenda, pool);
    return has_room ? pool_alloc0(pool, record_size(ip_proto)) : NULL;
}

static FlowRecord *open_flow(FlowTable *table, const FlowKey *key, const PacketHeader *header)
{
    Counters *counters = table->setup.counters;
    uint8_t ip_proto = header->ends.ip_proto;
    FlowRecord *record = allocate_record(table, ip_proto);
    if (!record) { /* the index or the agenda is full, and there is no room to double it */
        evict(table, header->position, table->round_size);
        record = allocate_record(table, ip_proto);
    }
    if (!record) {
        counters_raise(counters, COUNT_FLOW_MEMCAP, 1);
        return NULL;
    }
    Flow *flow = &record->flow;
    flow->ends = header->ends;
    flow->id = flow_id_of(key, header->time);
    flow->start = header->time;
    memcpy(flow->vlans, header->vlans, sizeof flow->vlans);
    flow->vlan_count = header->vlan_count;
    flow->interface = header->interface;
    if (ip_proto == IPPROTO_ICMP || ip_proto == IPPROTO_ICMPV6) {
        flow->icmp_type = header->icmp.type;
        flow->icmp_code = header->icmp.code;
    }
    record->hash = key->hash;
    record->scope = key->scope;
    memcpy(record->ports, key->ports, sizeof record->ports);

    flow_index_insert(&table->index, record);
    Position when = { earliest_deadline(table, record), SERIAL_FLOW_END + header->position.serial };
    agenda_add(&table->agenda, (Appointment){ when, record });
    counters_raise(counters, COUNT_FLOWS, 1);
    counters_raise(counters, COUNT_TCP_FLOWS, ip_proto == IPPROTO_TCP);
    return record;
}

/* The packet's flow, which it may have to open, or NULL. */
static FlowRecord *flow_of(FlowTable *table, const FlowKey *key, const PacketHeader *header,
                           Direction *direction)
{
    if (key->kind == KEY_NONE)
        return NULL;
    FlowRecord *record = flow_index_find(&table->index, key, direction);
    if (key->kind == KEY_QUOTED) {
        *direction =
            record && address_equal(&header->ends.source, &record->flow.ends.source) ? TO_SERVER : TO_CLIENT;
        return record;
    }
    if (record) {
        /* As in Suricata, the carriers of a tunnel have no direction, and so are never established. */
        if (header->ends.ip_proto == IPPROTO_IPIP || header->ends.ip_proto == IPPROTO_IPV6)
            *direction = TO_SERVER;
        if (!record_is_tcp(record) || !(header->tcp.flags & TCP_SYN) || header->flags & PACKET_DECRYPTED ||
            !tcp_is_superseded(record->tcp, table->setup.settings, header, *direction))
            return record;
        end_flow(table, record, header->position, ENDING_REUSE);
    }
    *direction = TO_SERVER;
    return open_flow(table, key, header);
}

static void take_packet(FlowTable *table, Packet *packet, const FlowKey *key)
{
    const PacketHeader *header = &packet->header;
    flow_table_advance(table, header->position.clock);
    if (is_crowded(table))
        make_room(table, header->position);

    Visit visit = visit_to(table, NULL);
    visit.packet = packet;
    visit.record = flow_of(table, key, header, &visit.direction);
    if (!visit.record) {
        moment_without_flow(&table->setup, packet);
        return;
    }
    table->app.now = header->time;
    pool_charge(table->setup.pool, &visit.record->account);
    if (header->flags & PACKET_DECRYPTED)
        inner_take(&visit);
    else
        moments_of_packet(&visit, key->kind == KEY_QUOTED);
    visit.record->last_frame = (uint32_t)header->number;
    visit.record->deadline = deadline_of(table, visit.record);
}

void flow_table_take(FlowTable *table, Packet *const *packets, size_t count)
{
    table->lookahead =
        (Lookahead){ &table->index, &table->seed, table->setup.settings->track_vlans, packets, count };
    for (size_t i = 0; i < count; i++) {
        take_packet(table, packets[i], lookahead_key(&table->lookahead, i));
        if (packets[i]->header.events.overflowed)
            counters_raise(table->setup.counters, COUNT_EVENT_LIMIT, 1);
    }
}

/* Memory */

Retired flow_table_take_retired(FlowTable *table)
{
    FlowRecord *flows = g_steal_pointer(&table->retired);
    pool_charge(table->setup.pool, NULL);
    return (Retired){ flows ? &flows->flow : NULL, g_steal_pointer(&table->app.retired) };
}

void flow_table_release(FlowTable *table, Retired retired)
{
    transactions_free(retired.transactions, table->setup.pool);
    for (FlowRecord *record = (FlowRecord *)retired.flows, *next; record; record = next) {
        next = record->next_retired;
        free_record(record, table->setup.pool);
    }
}

void flow_table_free(FlowTable *table)
{
    if (!table)
        return;
    Pool *pool = table->setup.pool;
    pool_charge(pool, NULL);
    for (size_t i = 0; i < agenda_count(&table->agenda); i++) {
        Visit visit = visit_to(table, agenda_at(&table->agenda, i)->record);
        if (visit.record->flow.counterpart)
            inner_drop(&visit);
        visit_drop_content(&visit);
        visit.record->next_retired = table->retired;
        table->retired = visit.record;
    }
    flow_table_release(table, flow_table_take_retired(table));
    app_context_clear(&table->app);
    flow_index_clear(&table->index, pool);
    store_clear(&table->agenda.heap, pool);
    g_free(table);
}
