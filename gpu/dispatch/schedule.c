#include "gpu/dispatch/schedule.h"

enum {
    MAX_ATTEMPTS = 3,           /* away from the worker, which then matches the batch itself */
    FIXED_WEIGHT = 64 << 10,    /* a round trip, in bytes that take as long */
    RUN_AHEAD = 4,              /* how many times its own matching a worker can wait with no loss */
    PEER_PATIENCE_US = 3000000, /* the least silence after which an engine that has work is stalled */
    GPU_PATIENCE_US = 10000000,
    PROBE_US = 50000,       /* an engine that was passed over is measured again this soon, at the earliest */
    PREPARING_US = 1000000, /* an engine that is preparing may run out of time without saying so */
    RECHECK_PERIOD = 128,
};

/*
 * A GPU lets batches gather, which delays its answers and says nothing of its pace. A worker takes longer
 * than this to fill its queue, so it loses nothing.
 */
enum { GPU_LEEWAY_US = 12000 };

static const double FIRST_CPU_PACE = 0.001;

static double smooth(double average, double sample)
{
    return average > 0 ? average + (sample - average) / 4 : sample;
}

static int64_t cpu_time_us(const Schedule *schedule, const Ticket *ticket)
{
    return (int64_t)((schedule->cpu_pace > 0 ? schedule->cpu_pace : FIRST_CPU_PACE) * ticket->size);
}

static int64_t patience_us(const Station *station)
{
    int64_t least = station->kind == ENGINE_IS_GPU ? GPU_PATIENCE_US : PEER_PATIENCE_US;
    return CLAMP(4 * station->latency_us, least, 4 * least);
}

static int64_t stalls_at_us(const Station *station)
{
    return station->in_flight > 0 ? station->progress_us + patience_us(station) : SCHEDULE_NEVER;
}

bool schedule_is_stalled(const Station *station, int64_t now_us)
{
    return now_us >= stalls_at_us(station);
}

/* An idle station whose measure is stale seems instant, so that it gets one batch to prove itself. */
static int64_t answer_time_us(const Station *station, const Ticket *ticket, int64_t now_us)
{
    if (station->in_flight == 0 && now_us >= station->probe_us)
        return 0;
    if (station->pace == 0)
        return patience_us(station) + station->in_flight;
    return (int64_t)(station->pace * (double)(station->load + ticket->size + FIXED_WEIGHT));
}

/* `peers` speaks of a node's own batches; those that must stay on this host go where is fastest. */
static EngineChoice choice_for(const Schedule *schedule, const Ticket *ticket)
{
    return schedule->choice == ENGINE_PEERS && !ticket->may_travel ? ENGINE_AUTO : schedule->choice;
}

static bool is_allowed(EngineChoice choice, const Station *station, const Ticket *ticket)
{
    if (station->kind == ENGINE_IS_GPU)
        return choice == ENGINE_AUTO || choice == ENGINE_GPU;
    return ticket->may_travel && (choice == ENGINE_AUTO || choice == ENGINE_PEERS);
}

/* Whether it can take the batch now or is likely to soon. */
static bool is_promising(const Station *station, const Ticket *ticket, int64_t now_us)
{
    if (station->broken || schedule_is_stalled(station, now_us) ||
        (ticket->awaited && ticket->awaited->station == station))
        return false;
    bool is_silent = station->in_flight > 0 && now_us - station->progress_us >= ticket->patience_us;
    if (ticket->patience_us > 0 && (is_silent || station->state == ENGINE_PREPARING))
        return false;
    return station->state == ENGINE_PREPARING || (station->state == ENGINE_READY && station->credits > 0);
}

/* A batch that takes longer to send than to match goes only as a probe, which keeps both measures fresh. */
static bool is_too_dear(const Schedule *schedule, const Station *station, int64_t now_us)
{
    return schedule->cpu_pace > 0 && station->send_pace >= schedule->cpu_pace &&
           (station->in_flight > 0 || now_us < station->probe_us);
}

/* When to stop counting on the attempt that is out. */
static int64_t give_up_us(const Schedule *schedule, const Ticket *ticket, bool idle, int64_t now_us)
{
    const Flight *flight = ticket->awaited;
    if (flight->station->broken)
        return now_us;
    int64_t late_us = MIN(stalls_at_us(flight->station), flight->sent_us + 4 * patience_us(flight->station));
    if (!idle || choice_for(schedule, ticket) != ENGINE_AUTO)
        return late_us;

    /* An idle core waits only for an answer that should come sooner than its own. */
    int64_t own_us = cpu_time_us(schedule, ticket);
    return flight->expected_us - now_us > own_us ? now_us : MIN(late_us, flight->expected_us + own_us);
}

static Move decide_at_leisure(const Schedule *schedule, const Ticket *ticket, bool idle, int64_t now_us)
{
    EngineChoice choice = choice_for(schedule, ticket);
    int64_t late_us = ticket->awaited ? give_up_us(schedule, ticket, idle, now_us) : now_us;
    if (now_us < late_us)
        return (Move){ MOVE_WAIT, .until_us = late_us };

    /* `auto` never waits for a credit, and an idle core does not send a late batch on a second journey. */
    Move move = { MOVE_MATCH_HERE, .until_us = SCHEDULE_NEVER };
    if (ticket->attempts >= MAX_ATTEMPTS || (choice == ENGINE_AUTO && idle && ticket->attempts > 0))
        return move;
    int64_t best_us = choice == ENGINE_AUTO ? RUN_AHEAD * cpu_time_us(schedule, ticket) : SCHEDULE_NEVER;
    for (size_t i = 0; i < schedule->station_count; i++) {
        Station *station = schedule->stations[i];
        if (!is_allowed(choice, station, ticket) || !is_promising(station, ticket, now_us) ||
            (choice == ENGINE_AUTO && is_too_dear(schedule, station, now_us)))
            continue;
        int64_t answer_us =
            answer_time_us(station, ticket, now_us) - (station->kind == ENGINE_IS_GPU ? GPU_LEEWAY_US : 0);
        if (station->state == ENGINE_READY && station->in_flight < station->credits && answer_us < best_us) {
            move = (Move){ MOVE_SEND, station };
            best_us = answer_us;
        } else if (choice != ENGINE_AUTO && move.kind != MOVE_SEND) {
            int64_t again_us = station->state == ENGINE_READY ? stalls_at_us(station) : now_us + PREPARING_US;
            move = (Move){ MOVE_WAIT, .until_us = MIN(move.until_us, again_us) };
        }
    }
    return move;
}

Move schedule_decide(const Schedule *schedule, const Ticket *ticket, bool idle, int64_t now_us)
{
    int64_t due_us = ticket->patience_us > 0 ? ticket->due_us : SCHEDULE_NEVER;
    if (now_us >= due_us)
        return (Move){ MOVE_MATCH_HERE };
    Move move = decide_at_leisure(schedule, ticket, idle, now_us);
    move.until_us = MIN(move.until_us, due_us);
    return move;
}

void schedule_hurry(Ticket *ticket, int64_t patience_us, int64_t now_us)
{
    ticket->patience_us = patience_us;
    ticket->due_us = now_us + patience_us;
}

void schedule_send(Ticket *ticket, Station *station, Flight *flight, int64_t now_us)
{
    uint64_t weight = ticket->size + FIXED_WEIGHT;
    *flight = (Flight){
        .station = station,
        .sent_us = now_us,
        .expected_us = now_us + answer_time_us(station, ticket, now_us),
        .weight = weight,
        .load = station->load + weight,
    };
    if (station->in_flight++ == 0)
        station->progress_us = station->tallied_us = now_us;
    station->load += weight;
    ticket->attempts++;
    ticket->in_flight++;
    ticket->awaited = flight;
}

static void measure(Station *station, const Flight *flight, int64_t now_us)
{
    station->latency_us = MAX(now_us - flight->sent_us, 1);
    double sample = (double)station->latency_us / (double)flight->load;
    station->pace = flight->sent_us >= station->probe_us ? sample : smooth(station->pace, sample);
    station->probe_us = now_us + CLAMP(4 * station->latency_us, PROBE_US, PEER_PATIENCE_US);
    station->progress_us = now_us;
}

static bool settle(Ticket *ticket)
{
    bool is_first = !ticket->settled;
    ticket->settled = true;
    return is_first;
}

bool schedule_land(Ticket *ticket, const Flight *flight, AttemptEnd end, int64_t now_us)
{
    Station *station = flight->station;
    station->busy_us += now_us - station->tallied_us;
    station->tallied_us = now_us;
    station->in_flight--;
    station->load -= flight->weight;
    station->broken |= end == ATTEMPT_FAILED;
    ticket->in_flight--;
    if (ticket->awaited == flight)
        ticket->awaited = NULL;

    /* A batch that was taken back after its time says, as an answer would, that the station is slow. */
    if (end == ATTEMPT_ANSWERED || (ticket->settled && now_us > flight->expected_us))
        measure(station, flight, now_us);
    return end == ATTEMPT_ANSWERED && !station->broken && settle(ticket);
}

bool schedule_matched_here(Schedule *schedule, Ticket *ticket, int64_t elapsed_us)
{
    if (ticket->size >= FIXED_WEIGHT)
        schedule->cpu_pace = smooth(schedule->cpu_pace, (double)MAX(elapsed_us, 1) / ticket->size);
    return settle(ticket);
}

void schedule_abandon(Ticket *ticket)
{
    settle(ticket);
}

bool schedule_wants_recheck(Station *station)
{
    return station->kind == ENGINE_IS_PEER &&
           (station->reports_used++ % RECHECK_PERIOD == 0 || station->broken);
}
