#include "node/decrypt/connections.h"

#include "node/decrypt/held.h"
#include "node/decrypt/opening.h"
#include "node/decrypt/splice.h"
#include "node/flow/key.h"

enum {
    TICK = SECOND / 50,         /* waiting connections try again at each multiple of this */
    BRIEF_LIFE = 60 * SECOND,   /* of an idle connection with nothing to decrypt */
    MAX_HELD = 4 << 20,         /* of one connection while it waits */
    BYTES_PER_BUCKET = 2 << 10, /* of the memory cap */
    MEMORY_RESERVE = 8,         /* room is made once less than this fraction of the cap is free */
};

/* What is tried at a tick comes after the packets of that instant, and before the flows that end at it. */
#define SERIAL_RETRY (SERIAL_FLOW_END / 2)

typedef struct Connection {
    struct Connection *next; /* in its bucket */
    uint64_t hash, scope;
    GList by_age;
    GQueue *age_list; /* that it is in */
    Instant expiry;
    uint32_t first_sequence;
    uint32_t rival_sequence; /* of a later SYN, with `has_rival` */
    bool has_rival;
    Splice splice;

    HeldSegments held; /* it waits for a key while there are some; the rest is for that time */
    GList in_line;
    Instant patience_end;
    uint64_t retry_serial;
} Connection;

struct Connections {
    Front *front;
    const DecryptSettings *settings;
    const FlowSettings *flow_settings;
    HashSeed seed;
    Connection **buckets;
    size_t bucket_mask, crowded;
    GQueue brief, keyless, opened; /* every connection is in one of them, the longest idle first */
    GQueue waiting;                /* in the order in which they began to */
    Instant clock;
};

Connections *connections_new(Front *front, const DecryptSettings *settings, const FlowSettings *flow_settings)
{
    Connections *all = g_new(Connections, 1);
    size_t cap = pool_cap(front->pool), count = (size_t)1 << MIN(g_bit_storage(cap / BYTES_PER_BUCKET), 22);
    *all = (Connections){ front,
                          settings,
                          flow_settings,
                          hash_seed_random(),
                          g_new0(Connection *, count),
                          count - 1,
                          cap - cap / MEMORY_RESERVE };
    return all;
}

static void drop(Connections *all, Connection *connection)
{
    Pool *pool = all->front->pool;
    if (connection->held.first) {
        g_queue_unlink(&all->waiting, &connection->in_line);
        channel_count(connection->splice.channel, COUNT_TLS_NO_KEY);
    }
    while (connection->held.first)
        held_segments_drop_first(&connection->held, pool);
    splice_clear(&connection->splice, all->front, false);

    Connection **link = &all->buckets[connection->hash & all->bucket_mask];
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    g_queue_unlink(connection->age_list, &connection->by_age);
    pool_release(pool, connection, sizeof *connection);
}

static void drop_expired(Connections *all, Instant clock)
{
    GQueue *lists[] = { &all->brief, &all->keyless, &all->opened };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        while (lists[i]->head && ((Connection *)lists[i]->head->data)->expiry <= clock)
            drop(all, lists[i]->head->data);
}

void connections_free(Connections *all)
{
    drop_expired(all, END_OF_TIME);
    g_free((void *)all->buckets);
    g_free(all);
}

/* Waiting for keys */

/* Goes through the held segments, as if they came at `position`, until a key is missing again. */
static void retry(Connections *all, Connection *connection, Position position, bool is_last_try)
{
    Front *front = all->front;
    connection->splice.channel->impatient |= is_last_try;
    while ((front->packet = held_segments_first(&connection->held))) {
        front->packet->header.position = position;
        if (!splice_take(&connection->splice, front))
            return;
        held_segments_drop_first(&connection->held, front->pool);
    }
    g_queue_unlink(&all->waiting, &connection->in_line);
}

static void retry_all(Connections *all, Instant tick, bool is_last_try)
{
    keys_refresh(all->front->keys);
    for (GList *link = all->waiting.head, *next; link; link = next) {
        Connection *connection = link->data;
        next = link->next;
        retry(all, connection, (Position){ tick, connection->retry_serial },
              is_last_try || tick >= connection->patience_end);
    }
}

void connections_advance(Connections *all, Instant clock)
{
    if (clock <= all->clock)
        return;
    for (Instant tick = (all->clock + TICK - 1) / TICK * TICK; all->waiting.head && tick < clock;
         tick += TICK)
        retry_all(all, tick, false);
    all->clock = clock;
    drop_expired(all, clock);
}

void connections_finish(Connections *all)
{
    if (all->waiting.head)
        retry_all(all, all->clock, true);
}

/* Most that wait never get a key, so they must not push out those that have one. */
static bool hold(Connections *all, Connection *connection, const Packet *packet)
{
    Pool *pool = all->front->pool;
    return connection->held.size < MAX_HELD && pool_used(pool) < pool_cap(pool) / 2 &&
           held_segments_add(&connection->held, pool, packet);
}

static bool splice_takes(Connections *all, Connection *connection, Packet *packet)
{
    all->front->packet = packet;
    return splice_take(&connection->splice, all->front);
}

/* A key is usually in a followed log by the time that its records are captured. */
static void take_or_wait(Connections *all, Connection *connection, Packet *packet)
{
    if (splice_takes(all, connection, packet))
        return;
    keys_refresh(all->front->keys);
    if (splice_takes(all, connection, packet))
        return;
    if (!hold(all, connection, packet)) {
        connection->splice.channel->impatient = true;
        splice_takes(all, connection, packet);
        return;
    }
    connection->patience_end = all->clock + (Instant)all->settings->key_wait_ms * (SECOND / 1000);
    connection->retry_serial = SERIAL_RETRY + packet->header.position.serial;
    g_queue_push_tail_link(&all->waiting, &connection->in_line);
}

static void take_segment(Connections *all, Connection *connection, Packet *packet)
{
    if (connection->held.first && !hold(all, connection, packet)) {
        keys_refresh(all->front->keys);
        retry(all, connection, packet->header.position, true);
    }
    if (!connection->held.first)
        take_or_wait(all, connection, packet);
}

/* The table */

static bool has_end(const Endpoints *ends, const Address *address, uint16_t port)
{
    return (ends->source_port == port && address_equal(&ends->source, address)) ||
           (ends->destination_port == port && address_equal(&ends->destination, address));
}

static Connection *find(const Connections *all, const FlowKey *key)
{
    Connection *connection = all->buckets[key->hash & all->bucket_mask];
    while (connection &&
           !(connection->hash == key->hash && connection->scope == key->scope &&
             has_end(&connection->splice.ends, &key->ends->source, key->ends->source_port) &&
             has_end(&connection->splice.ends, &key->ends->destination, key->ends->destination_port)))
        connection = connection->next;
    return connection;
}

static void keep_alive(Connections *all, Connection *connection)
{
    bool lasts = connection->splice.channel && !connection->splice.was_reset;
    if (connection->age_list)
        g_queue_unlink(connection->age_list, &connection->by_age);
    if (lasts)
        connection->age_list = connection->splice.channel->proven ? &all->opened : &all->keyless;
    else
        connection->age_list = &all->brief;
    connection->expiry =
        all->clock +
        (lasts ? MAX(all->flow_settings->tcp_timeouts.established_s, 1) * (Instant)SECOND : BRIEF_LIFE);
    g_queue_push_tail_link(connection->age_list, &connection->by_age);
}

/* Those with nothing to decrypt go first, at no loss. A flood of hellos pushes out only hellos. */
static void make_room(Connections *all)
{
    GQueue *longer = all->keyless.length >= all->opened.length ? &all->keyless : &all->opened;
    Connection *victim = g_queue_peek_head(all->brief.head ? &all->brief : longer);
    if (!victim)
        return;
    if (victim->splice.channel && !victim->splice.was_reset)
        channel_count(victim->splice.channel, COUNT_TLS_MEMCAP);
    drop(all, victim);
}

static Connection *add(Connections *all, const FlowKey *key, const PacketHeader *header)
{
    Connection *connection = pool_alloc0(all->front->pool, sizeof *connection);
    if (!connection) {
        counters_raise(all->front->counters, COUNT_TLS_MEMCAP, header->payload_size > 0);
        return NULL;
    }
    Connection **bucket = &all->buckets[key->hash & all->bucket_mask];
    connection->next = *bucket;
    connection->hash = key->hash;
    connection->scope = key->scope;
    connection->by_age.data = connection->in_line.data = connection;
    connection->first_sequence = header->tcp.sequence;
    connection->splice.ends = header->ends;
    connection->splice.name = header->position.serial;
    return *bucket = connection;
}

static bool is_rival(const Connection *connection, const TcpFields *fields)
{
    return (fields->flags & (TCP_SYN | TCP_ACK)) == TCP_SYN && fields->sequence != connection->first_sequence;
}

/* One end alone must not be able to stop decryption, so TLS that goes on gives way only to an answered SYN.
 */
static bool is_superseded(const Connection *connection, const TcpFields *fields)
{
    if (is_rival(connection, fields))
        return !connection->splice.channel || connection->splice.was_reset;
    return connection->has_rival && (fields->flags & (TCP_SYN | TCP_ACK)) == (TCP_SYN | TCP_ACK) &&
           fields->acknowledgement - (connection->rival_sequence + 1) <= UINT16_MAX;
}

/* NULL for a packet that is of no concern. A connection is followed from its SYN, or else from a hello. */
static Connection *connection_of(Connections *all, const Packet *packet)
{
    const PacketHeader *header = &packet->header;
    if (header->ends.ip_proto != IPPROTO_TCP || !(header->flags & PACKET_HAS_TRANSPORT) ||
        header->flags & (PACKET_BAD_CHECKSUM | PACKET_BAD_IP_CHECKSUM))
        return NULL;
    FlowKey key;
    flow_key_fill(&key, packet, all->flow_settings->track_vlans, &all->seed);
    if (key.kind != KEY_OWN)
        return NULL;
    Connection *connection = find(all, &key);
    if (connection && !is_superseded(connection, &header->tcp))
        return connection;
    if (connection && connection->held.first)
        retry(all, connection, header->position, true);
    if (connection)
        drop(all, connection);
    return header->tcp.flags & TCP_SYN || opening_may_be(packet_payload(packet), false)
               ? add(all, &key, header)
               : NULL;
}

void connections_take(Connections *all, Packet *packet)
{
    connections_advance(all, packet->header.position.clock);
    if (pool_used(all->front->pool) > all->crowded)
        make_room(all);
    Connection *connection = connection_of(all, packet);
    all->front->emit(all->front->context,
                     &(Item){ ITEM_PACKET, packet, connection ? connection->splice.name : 0 });
    if (!connection)
        return;
    if (is_rival(connection, &packet->header.tcp)) {
        connection->has_rival = true;
        connection->rival_sequence = packet->header.tcp.sequence;
    }
    take_segment(all, connection, packet);
    keep_alive(all, connection);
}
