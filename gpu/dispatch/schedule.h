/*
 * Where each batch is matched, and which of its reports counts. This is a state machine that is handed its
 * time, in microseconds: it has no thread, lock or clock, and the dispatcher or a simulation drives it.
 */
#pragma once

#include "gpu/dispatch/engines.h"

#define SCHEDULE_NEVER INT64_MAX

/* An engine as the schedule sees it. The driver sets the first five members, and zeroes the rest. */
typedef struct {
    EngineKind kind;
    EngineState state; /* for the batch that is about to be decided */
    unsigned credits;
    bool broken;
    double send_pace; /* see Engine */

    unsigned in_flight;
    uint64_t load;       /* the weight of the batches in flight */
    double pace;         /* microseconds to answer for each byte of load; 0 until it is measured */
    int64_t latency_us;  /* of the last answer */
    int64_t progress_us; /* when it last answered, or was given work while idle */
    int64_t probe_us;    /* from then on `pace` is stale */
    int64_t busy_us;     /* for how long it has had a batch, up to `tallied_us` */
    int64_t tallied_us;
    uint64_t reports_used;
} Station;

/* One attempt. It stays in place from schedule_send() until schedule_land(). */
typedef struct {
    Station *station;
    int64_t sent_us, expected_us;
    uint64_t weight, load; /* its own, and the station's with it */
} Flight;

/* One batch. The driver sets the first two members, and zeroes the rest. */
typedef struct {
    uint32_t size;
    bool may_travel; /* to a peer */

    int64_t patience_us, due_us; /* see schedule_hurry() */
    bool settled;                /* it has its report, or was abandoned */
    unsigned attempts, in_flight;
    const Flight *awaited; /* the newest attempt, while it is out */
} Ticket;

typedef struct {
    EngineChoice choice;
    Station **stations;
    size_t station_count;
    double cpu_pace; /* microseconds for each byte; 0 until it is measured */
} Schedule;

typedef enum { MOVE_WAIT, MOVE_SEND, MOVE_MATCH_HERE } MoveKind;

typedef struct {
    MoveKind kind;
    Station *station; /* MOVE_SEND */
    int64_t until_us; /* MOVE_WAIT: ask again then, or sooner if a flight lands or a station changes */
} Move;

/* Whether it has batches, and has been silent for so long that it gets no more. */
bool schedule_is_stalled(const Station *station, int64_t now_us);

/* What to do about a ticket that is not settled. `idle` says that its worker has nothing else to do. */
Move schedule_decide(const Schedule *schedule, const Ticket *ticket, bool idle, int64_t now_us);

/*
 * The ticket is matched here once it has waited so long, and goes to no station that has been silent so long.
 */
void schedule_hurry(Ticket *ticket, int64_t patience_us, int64_t now_us);

void schedule_send(Ticket *ticket, Station *station, Flight *flight, int64_t now_us);

/* Each of these two returns whether this is the report that counts, which is true once for a ticket. */
bool schedule_land(Ticket *ticket, const Flight *flight, AttemptEnd end, int64_t now_us);
bool schedule_matched_here(Schedule *schedule, Ticket *ticket, int64_t elapsed_us);

/* No report will count for it any more. */
void schedule_abandon(Ticket *ticket);

/*
 * Notes that a report of this station is about to be used, and says whether to match that batch again first.
 */
bool schedule_wants_recheck(Station *station);
