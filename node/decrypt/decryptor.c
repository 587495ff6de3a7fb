#include "node/decrypt/decryptor.h"

#include "node/decrypt/connections.h"
#include "node/decrypt/deferral.h"
#include "node/decrypt/delivery.h"

struct Decryptor {
    Front front;
    Connections *connections;
    Deferral *deferral;
    bool defers; /* the items of the present run go through the deferral */
    Delivery delivery;
    Position first_secrets; /* of the captures, or POSITION_LAST */
    PacketRun ready;        /* but for its packets */
    bool has_run;
};

static void deliver(void *context, const Item *item)
{
    Decryptor *decryptor = context;
    if (decryptor->defers)
        deferral_add(decryptor->deferral, item);
    else
        delivery_take(&decryptor->delivery, item);
}

Decryptor *decryptor_new(const DecryptorSetup *setup)
{
    Decryptor *decryptor = g_new0(Decryptor, 1);
    Front *front = &decryptor->front;
    front->keys = setup->keys;
    front->keys_may_come = keys_may_grow(setup->keys);
    front->schedule = schedule_new();
    front->pool = pool_new(setup->memcap);
    front->counters = setup->counters;
    front->emit = deliver;
    front->context = decryptor;
    decryptor->connections = connections_new(front, setup->settings, setup->flow_settings);
    decryptor->deferral = deferral_new(setup->dispatcher);
    decryptor->first_secrets = POSITION_LAST;
    delivery_init(&decryptor->delivery, front->schedule, setup->counters, setup->names_connections);
    return decryptor;
}

void decryptor_free(Decryptor *decryptor)
{
    if (!decryptor)
        return;
    connections_free(decryptor->connections);
    deferral_free(decryptor->deferral);
    delivery_clear(&decryptor->delivery);
    pool_free(decryptor->front.pool);
    schedule_free(decryptor->front.schedule);
    g_free(decryptor);
}

/* Where a run begins depends on the number of shards, so only a packet's own position says what it is shown.
 */
static void take_packet(Decryptor *decryptor, Packet *packet)
{
    Front *front = &decryptor->front;
    front->keys_may_come |= !position_before(packet->header.position, decryptor->first_secrets);
    if (front->keys_may_come || keys_come_first(front->keys))
        connections_take(decryptor->connections, packet);
    else
        front->emit(front->context, &(Item){ ITEM_PACKET, packet });
}

static void begin_run(Decryptor *decryptor)
{
    delivery_reset(&decryptor->delivery);
    decryptor->defers = deferral_takes_run(decryptor->deferral);
}

static void end_run(Decryptor *decryptor, Position reached, bool paused)
{
    decryptor->ready = (PacketRun){ .reached = reached, .paused = paused };
    decryptor->has_run = !decryptor->defers;
    if (decryptor->defers)
        deferral_end_run(decryptor->deferral, &decryptor->ready);
}

void decryptor_take(Decryptor *decryptor, const PacketRun *run)
{
    begin_run(decryptor);
    for (size_t i = 0; i < run->secrets_count; i++) {
        keys_take_embedded(decryptor->front.keys, &run->secrets[i]);
        if (position_before(run->secrets[i].since, decryptor->first_secrets))
            decryptor->first_secrets = run->secrets[i].since;
    }
    for (size_t i = 0; i < run->count; i++)
        take_packet(decryptor, run->packets[i]);
    connections_advance(decryptor->connections, run->reached.clock);
    end_run(decryptor, run->reached, run->paused);
}

void decryptor_finish(Decryptor *decryptor)
{
    begin_run(decryptor);
    connections_finish(decryptor->connections);
    end_run(decryptor, decryptor->ready.reached, true);
}

bool decryptor_next(Decryptor *decryptor, PacketRun *run)
{
    if (decryptor->has_run)
        *run = decryptor->ready;
    else if (!deferral_deliver(decryptor->deferral, &decryptor->delivery, run))
        return false;
    decryptor->has_run = false;
    run->packets = (Packet *const *)decryptor->delivery.packets->pdata;
    run->count = decryptor->delivery.packets->len;
    return true;
}

const uint64_t *decryptor_connections(const Decryptor *decryptor)
{
    return (const uint64_t *)decryptor->delivery.connections->data;
}
