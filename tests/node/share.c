/* The sharing of shards, in a model of one lane and its peers whose speeds are known. */
#include "node/shard/share.h"

#include <glib.h>

enum { ROUND_US = 4000, WINDOW = 32 << 20, MAX_PEERS = 3 };

/* Paces are in microseconds for a byte. */
static const double READ_PACE = 0.00025, LOCAL_PACE = 0.00225, PACK_PACE = 0.0001, INPUT_BYTES = 2e9;
/* After so many bytes, most of the input is of shards that were dealt since. */
static const double TURNOVER_BYTES = 100e6;

typedef struct {
    const char *name;
    size_t peers;
    double by_cores, by_link; /* bytes in a microsecond, of each */
    double wire_pace;
    double freezes_at; /* a part of the input, or 0 */
    double least_gain; /* how many times as fast as the lane alone */
    bool ends_in_recall;
} Case;

typedef struct {
    Partner partner;
    double part, backlog, given; /* of the input now, not yet done, and in all */
    bool is_recalled;
} Peer;

typedef struct {
    const Case *row;
    Peer peers[MAX_PEERS];
    LaneGauge lane;
    double now_us;
} Model;

static double rate_of(const Model *model)
{
    const Case *row = model->row;
    bool is_frozen = row->freezes_at > 0 && model->lane.bytes > row->freezes_at * INPUT_BYTES;
    return is_frozen ? 0 : MIN(row->by_cores, row->by_link);
}

static LaneRound run_lane(const Model *model)
{
    double away = 0;
    bool waits = model->lane.bytes >= INPUT_BYTES;
    for (size_t i = 0; i < model->row->peers; i++) {
        away += model->peers[i].part;
        waits |= model->peers[i].backlog > WINDOW;
    }
    double pace = READ_PACE + (1 - away) * LOCAL_PACE + away * (PACK_PACE + model->row->wire_pace);
    double bytes = waits ? 0 : ROUND_US / pace, kept = (1 - away) * bytes;
    double stretch =
        pace / (pace - away * model->row->wire_pace); /* the link's thread takes turns on the core */
    return (LaneRound){ ROUND_US,
                        waits ? ROUND_US : 0,
                        bytes * READ_PACE * stretch,
                        bytes,
                        kept * LOCAL_PACE * stretch,
                        kept,
                        (bytes - kept) * PACK_PACE * stretch };
}

static void run_peer(const Model *model, Peer *peer, double bytes)
{
    double given = peer->part * bytes, done = MIN(peer->backlog + given, rate_of(model) * ROUND_US);
    peer->given += given;
    peer->backlog += given - done;
    peer->part += (peer->partner.weight - peer->part) * bytes / TURNOVER_BYTES;
    PartnerRound round = { given,
                           done,
                           done / model->row->by_cores,
                           1,
                           model->row->wire_pace,
                           peer->backlog,
                           .queued_us = peer->backlog / MAX(rate_of(model), 1),
                           .takes_shards = true };
    share_measure_partner(&peer->partner, &round, ROUND_US);
}

/* Returns whether work is left. */
static bool run_round(Model *model)
{
    LaneRound round = run_lane(model);
    share_measure_lane(&model->lane, &round);
    model->lane.remaining_bytes = MAX(INPUT_BYTES - model->lane.bytes, 0);
    model->now_us += ROUND_US;
    Partner *partners[MAX_PEERS];
    size_t count = 0;
    double left = model->lane.remaining_bytes;
    for (Peer *peer = model->peers; peer < model->peers + model->row->peers; peer++) {
        if (peer->partner.is_to_be_recalled) {
            model->now_us += model->lane.bytes * READ_PACE + peer->given * LOCAL_PACE;
            *peer = (Peer){ .is_recalled = true };
        } else if (!peer->is_recalled) {
            if (peer->partner.capacity == 0)
                peer->partner.capacity = share_first_guess(&model->lane, 1);
            run_peer(model, peer, round.bytes);
            partners[count++] = &peer->partner;
            left += peer->backlog;
        }
    }
    share_out(&model->lane, partners, count, ROUND_US);
    return left > 0;
}

static void test_case(const void *data)
{
    Model model = { data };
    while (run_round(&model))
        g_assert_cmpfloat(model.now_us, <, 60e6);
    double gain = INPUT_BYTES * (READ_PACE + LOCAL_PACE) / model.now_us;
    g_test_message("%.2f times as fast", gain);
    g_assert_cmpfloat(gain, >=, model.row->least_gain);
    g_assert_cmpint(model.peers[0].is_recalled, ==, model.row->ends_in_recall);
}

static void test_hiring(void)
{
    LaneGauge lane = { 0 };
    g_assert_false(share_would_pay(&lane, 400, 0.0005));
    share_measure_lane(&lane, &(LaneRound){ 2500, .bytes = 1e6, .local_us = 2250, .kept_bytes = 1e6 });
    g_assert_true(share_would_pay(&lane, 400, 0.0005));
    g_assert_false(share_would_pay(&lane, 12, 0.0005));
    g_assert_false(share_would_pay(&lane, 400, 0.003));

    lane.remaining_bytes = 1e9;
    g_assert_true(share_can_afford_a_try(&lane));
    share_measure_lane(&lane, &(LaneRound){ 2.5e6, .read_us = 2.5e5, .bytes = 1e9 });
    g_assert_false(share_can_afford_a_try(&lane));
}

int main(int argc, char **argv)
{
    static const Case cases[] = {
        { "/share/an-equal-peer", 1, 360, 1e4, 0.0005, .least_gain = 1.5 },
        { "/share/three-equal-peers", 3, 360, 1e4, 0.0005, .least_gain = 2.3 },
        { "/share/a-peer-of-half-the-speed", 1, 180, 1e4, 0.0005, .least_gain = 1.2 },
        { "/share/a-peer-of-thrice-the-speed", 1, 1080, 1e4, 0.0005, .least_gain = 2.2 },
        { "/share/a-gigabit-link", 1, 360, 118, 0.0005, .least_gain = 1.1 },
        { "/share/a-slow-link", 1, 360, 12, 0.0005, .least_gain = 0.97, .ends_in_recall = true },
        { "/share/sending-costs-more-than-it-saves", 1, 360, 1e4, 0.003, .least_gain = 0.99 },
        { "/share/a-peer-freezes", 1, 360, 1e4, 0.0005, 0.5, .least_gain = 0.75, .ends_in_recall = true },
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_case);
    g_test_add_func("/share/hires-only-who-would-pay", test_hiring);
    return g_test_run();
}
