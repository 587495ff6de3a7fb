/*
 * The schedule, driven by a seeded simulation of workers and of engines that are slow, freeze, fail or
 * vanish.
 */
#include "gpu/dispatch/schedule.h"

enum { WORKERS = 3, PEERS = 4, BATCHES = 60, SIZE = 1 << 20, BUILD_US = 1000, MATCH_US = 1000 };

typedef struct {
    Station station;
    int64_t service_us, free_at_us;
    int64_t trouble_at_us; /* from then on, what it is sent ends as `trouble`, after `trouble_us` */
    int64_t trouble_us;
    AttemptEnd trouble;
    unsigned used;
} Peer;

typedef struct {
    Ticket ticket;
    unsigned reports; /* that counted */
} Batch;

typedef struct {
    Batch batches[BATCHES];
    unsigned submitted, applied;
    int64_t busy_until_us, wake_us;
    Batch *matching;
} Worker;

typedef struct {
    Flight flight;
    Batch *batch;
    int64_t lands_us;
    AttemptEnd end;
} Journey;

typedef struct {
    Schedule schedule;
    Station *stations[PEERS];
    Peer peers[PEERS];
    Worker workers[WORKERS];
    GList *journeys;
    int64_t now_us, done_us;
    unsigned matched_here;
} World;

static void world_init(World *world, EngineChoice choice, const int64_t *service_us, size_t count)
{
    *world = (World){ .schedule = { choice, world->stations, count }, .now_us = 1 };
    for (size_t i = 0; i < count; i++) {
        world->peers[i] =
            (Peer){ { ENGINE_IS_PEER, ENGINE_READY, 4 }, service_us[i], .trouble_at_us = SCHEDULE_NEVER };
        world->stations[i] = &world->peers[i].station;
    }
}

static void send_batch(World *world, Batch *batch, Peer *peer)
{
    g_assert_false(peer->station.broken);
    g_assert_cmpuint(peer->station.in_flight, <, peer->station.credits);
    peer->free_at_us = MAX(peer->free_at_us, world->now_us) + peer->service_us;
    Journey *journey = g_new(Journey, 1);
    *journey = (Journey){ .batch = batch, .lands_us = peer->free_at_us, .end = ATTEMPT_ANSWERED };
    if (journey->lands_us >= peer->trouble_at_us) {
        journey->lands_us += peer->trouble_us;
        journey->end = peer->trouble;
    }
    schedule_send(&batch->ticket, &peer->station, &journey->flight, world->now_us);
    world->journeys = g_list_append(world->journeys, journey);
}

static void land_journeys(World *world)
{
    for (GList *item = world->journeys, *next; item; item = next) {
        next = item->next;
        Journey *journey = item->data;
        if (journey->lands_us > world->now_us)
            continue;
        bool counts = schedule_land(&journey->batch->ticket, &journey->flight, journey->end, world->now_us);
        journey->batch->reports += counts;
        ((Peer *)journey->flight.station)->used += counts;
        world->journeys = g_list_delete_link(world->journeys, item);
        g_free(journey);
    }
}

/* Returns whether it made a move. */
static bool make_moves(World *world, Worker *worker, bool idle)
{
    worker->wake_us = SCHEDULE_NEVER;
    for (unsigned i = worker->applied; i < worker->submitted; i++) {
        Batch *batch = &worker->batches[i];
        if (batch->ticket.settled)
            continue;
        Move move =
            schedule_decide(&world->schedule, &batch->ticket, idle && i == worker->applied, world->now_us);
        if (move.kind == MOVE_WAIT) {
            g_assert_cmpint(move.until_us, >, world->now_us);
            worker->wake_us = MIN(worker->wake_us, move.until_us);
            continue;
        }
        if (move.kind == MOVE_SEND) {
            send_batch(world, batch, (Peer *)move.station);
        } else {
            worker->matching = batch;
            worker->busy_until_us = world->now_us + MATCH_US;
        }
        return true;
    }
    return false;
}

static void run_worker(World *world, Worker *worker)
{
    while (worker->busy_until_us <= world->now_us) {
        Batch *matched = g_steal_pointer(&worker->matching);
        if (matched && schedule_matched_here(&world->schedule, &matched->ticket, MATCH_US)) {
            matched->reports++;
            world->matched_here++;
        }
        for (; worker->applied < worker->submitted && worker->batches[worker->applied].ticket.settled;
             worker->applied++)
            world->done_us = world->now_us;

        bool idle = worker->submitted == BATCHES || worker->submitted - worker->applied == QUEUE_MAX_DEPTH;
        if (make_moves(world, worker, idle))
            continue;
        if (idle)
            return;
        worker->batches[worker->submitted++].ticket = (Ticket){ .size = SIZE, .may_travel = true };
        worker->busy_until_us = world->now_us + BUILD_US;
    }
    worker->wake_us = worker->busy_until_us;
}

/* Runs until nothing more can happen, and checks that each batch then has exactly one report. */
static void world_run(World *world)
{
    while (world->now_us != SCHEDULE_NEVER) {
        land_journeys(world);
        int64_t next_us = SCHEDULE_NEVER;
        for (Worker *worker = world->workers; worker < world->workers + WORKERS; worker++) {
            run_worker(world, worker);
            next_us = MIN(next_us, worker->wake_us);
        }
        for (GList *item = world->journeys; item; item = item->next)
            next_us = MIN(next_us, ((Journey *)item->data)->lands_us);
        world->now_us = next_us;
    }
    for (Worker *worker = world->workers; worker < world->workers + WORKERS; worker++) {
        g_assert_cmpuint(worker->applied, ==, BATCHES);
        for (int i = 0; i < BATCHES; i++)
            g_assert_cmpuint(worker->batches[i].reports, ==, 1);
    }
    for (Peer *peer = world->peers; peer < world->peers + PEERS; peer++)
        g_assert_true(peer->station.in_flight == 0 && peer->station.load == 0);
}

static const int64_t HOUR_US = INT64_C(3600) * G_USEC_PER_SEC;

static void test_exactly_once(void)
{
    for (uint32_t seed = 0; seed < (g_test_slow() ? 10000 : 500); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        int64_t service_us[PEERS];
        for (int i = 0; i < PEERS; i++)
            service_us[i] = 1 << g_rand_int_range(random, 4, 22);
        World world;
        world_init(&world, seed % 2 ? ENGINE_AUTO : ENGINE_PEERS, service_us,
                   g_rand_int_range(random, 0, PEERS + 1));
        for (Peer *peer = world.peers; peer < world.peers + PEERS; peer++) {
            peer->station.credits = g_rand_int_range(random, 0, 9);
            peer->trouble_at_us = 1 << g_rand_int_range(random, 0, 26);
            peer->trouble_us = g_rand_boolean(random) ? HOUR_US : 1 << g_rand_int_range(random, 0, 25);
            peer->trouble = g_rand_int_range(random, ATTEMPT_ANSWERED, ATTEMPT_FAILED + 1);
        }
        world_run(&world);
        g_assert_cmpint(world.done_us, <, HOUR_US);
    }
}

static void test_auto_keeps_up_with_the_cpu(void)
{
    const int64_t alone_us = BATCHES * (BUILD_US + MATCH_US);
    for (int64_t service_us = 10; service_us < HOUR_US; service_us *= 3) {
        World world;
        world_init(&world, ENGINE_AUTO, &service_us, 1);
        world_run(&world);
        g_assert_cmpint(world.done_us, <=,
                        service_us < BUILD_US / WORKERS ? alone_us * 6 / 10 : alone_us * 105 / 100);
    }
}

static void test_slow_peer_gets_less(void)
{
    for (EngineChoice choice = ENGINE_AUTO; choice <= ENGINE_PEERS; choice += ENGINE_PEERS) {
        World world;
        world_init(&world, choice, (int64_t[]){ 3000, 300 }, 2);
        world_run(&world);
        g_assert_cmpuint(world.peers[0].used * 5, <, world.peers[1].used);
    }
}

static void test_peers_waits_for_a_slow_peer(void)
{
    World world;
    world_init(&world, ENGINE_PEERS, (int64_t[]){ 500000 }, 1);
    world_run(&world);
    g_assert_cmpuint(world.matched_here, ==, 0);
}

static void test_frozen_peer_costs_one_wait(void)
{
    for (size_t count = 1; count <= 2; count++) {
        World world;
        world_init(&world, ENGINE_PEERS, (int64_t[]){ 100, 200 }, count);
        world.peers[0].trouble_at_us = 10000;
        world.peers[0].trouble_us = HOUR_US;
        world_run(&world);
        g_assert_cmpint(world.done_us, <, 4 * G_USEC_PER_SEC);
        g_assert_cmpint(world.matched_here > 0, ==, count == 1);
    }
}

static void test_first_move(void)
{
    static const struct {
        EngineChoice choice;
        EngineKind kind;
        EngineState state;
        bool may_travel;
        MoveKind move;
    } rows[] = {
        { ENGINE_CPU, ENGINE_IS_GPU, ENGINE_READY, true, MOVE_MATCH_HERE },
        { ENGINE_GPU, ENGINE_IS_GPU, ENGINE_READY, true, MOVE_SEND },
        { ENGINE_GPU, ENGINE_IS_PEER, ENGINE_READY, true, MOVE_MATCH_HERE },
        { ENGINE_AUTO, ENGINE_IS_PEER, ENGINE_READY, false, MOVE_MATCH_HERE },
        { ENGINE_AUTO, ENGINE_IS_PEER, ENGINE_PREPARING, true, MOVE_MATCH_HERE },
        { ENGINE_PEERS, ENGINE_IS_PEER, ENGINE_PREPARING, true, MOVE_WAIT },
        { ENGINE_PEERS, ENGINE_IS_PEER, ENGINE_UNAVAILABLE, true, MOVE_MATCH_HERE },
        { ENGINE_PEERS, ENGINE_IS_GPU, ENGINE_READY, false, MOVE_SEND },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        Station station = { rows[i].kind, rows[i].state, .credits = 1 }, *stations[] = { &station };
        Schedule schedule = { rows[i].choice, stations, 1 };
        Ticket ticket = { SIZE, rows[i].may_travel };
        g_assert_cmpint(schedule_decide(&schedule, &ticket, false, 1).kind, ==, rows[i].move);
    }
}

static void test_dear_batches(void)
{
    Station peer = { ENGINE_IS_PEER, ENGINE_READY, 4, .send_pace = 0.002, .pace = 0.001, .probe_us = 1000 };
    Schedule schedule = { ENGINE_AUTO, (Station *[]){ &peer }, 1, .cpu_pace = 0.001 };
    Ticket ticket = { SIZE, true };
    g_assert_cmpint(schedule_decide(&schedule, &ticket, false, 1).kind, ==, MOVE_MATCH_HERE);
    g_assert_cmpint(schedule_decide(&schedule, &ticket, false, 1000).kind, ==, MOVE_SEND);
    schedule.cpu_pace = 0.003;
    g_assert_cmpint(schedule_decide(&schedule, &ticket, false, 1).kind, ==, MOVE_SEND);
}

static void test_hurried_batches(void)
{
    Station peer = { ENGINE_IS_PEER, ENGINE_READY, 4 };
    Schedule schedule = { ENGINE_PEERS, (Station *[]){ &peer }, 1 };
    Ticket first = { SIZE, true }, second = first;
    schedule_hurry(&first, 200, 1000);
    g_assert_cmpint(schedule_decide(&schedule, &first, true, 1000).kind, ==, MOVE_SEND);
    Flight flight;
    schedule_send(&first, &peer, &flight, 1000);
    g_assert_cmpint(schedule_decide(&schedule, &first, true, 1100).until_us, ==, 1200);
    g_assert_cmpint(schedule_decide(&schedule, &first, true, 1200).kind, ==, MOVE_MATCH_HERE);
    schedule_hurry(&second, 200, 1300);
    g_assert_cmpint(schedule_decide(&schedule, &second, true, 1300).kind, ==, MOVE_MATCH_HERE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/schedule/every-batch-is-applied-exactly-once", test_exactly_once);
    g_test_add_func("/schedule/auto/keeps-up-with-the-cpu", test_auto_keeps_up_with_the_cpu);
    g_test_add_func("/schedule/slow-peer-gets-less", test_slow_peer_gets_less);
    g_test_add_func("/schedule/auto/keeps-a-batch-that-is-dearer-to-send", test_dear_batches);
    g_test_add_func("/schedule/peers/waits-for-a-slow-peer", test_peers_waits_for_a_slow_peer);
    g_test_add_func("/schedule/peers/frozen-peer-costs-one-wait", test_frozen_peer_costs_one_wait);
    g_test_add_func("/schedule/first-move-follows-the-choice", test_first_move);
    g_test_add_func("/schedule/live/frozen-peer-costs-one-short-wait", test_hurried_batches);
    return g_test_run();
}
