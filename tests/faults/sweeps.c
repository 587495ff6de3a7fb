/*
 * Runs a command once for each place at which a fault can strike. Each run gives the whole output, or else
 * names the cause and exits as the manual says. With `-m thorough`, each place that allocates fails at its
 * later calls too.
 */
#include <glib/gstdio.h>
#include <zlib.h>

#include "tests/decrypt/trial.h"
#include "tests/faults/saboteur.h"
#include "tests/faults/victim.h"
#include "tests/support/folder.h"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED true
#elif defined(__has_feature)
#define IS_SANITIZED (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define IS_SANITIZED false
#endif

enum { NOT_LOADED = 127, FILLER_FRAMES = 900, PCAP_HEADER = 24, RECORD_HEADER = 16, REPEATS = 40 };

#define LAST_RULE "alert udp any any -> any any (content:\"last\"; pcre:\"/w.rd$/\"; sid:4;)\n"
#define SETTINGS \
    "bpf-filter: not port 7\noutputs: [eve-log: {enabled: yes, types: [alert]}, fast: {enabled: yes}]\n"
#define FILES "-S rules -S more --tls-keylog keys -l out --summary out/summary"
#define NO_MEMORY "[Mm]emory|not allocate|creating thread"
#define NODE "picket --state out/state --listen 127.0.0.1:0 --engine cpu --threads 2"
#define CTL "picketctl --state out/state scan in " FILES

static const Command scan = { "scan", "picket -r in -c settings --engine cpu --threads 2 " FILES,
                              "out/eve.json" };
static const Command series = { "series", "picket -r in --independent --engine cpu --threads 2 " FILES,
                                "out/eve.json", .resumes = true };
static const Command decrypt = { "decrypt",
                                 "picket decrypt -r in --tls-keylog keys -w out/clear --summary out/summary",
                                 "out/clear" };
static const Command node = { "node", CTL, "out/eve.json", NODE, .strikes_node = true };
static const Command picketctl = { "picketctl", CTL, "out/eve.json", NODE };

/* What the manual promises for a kind of fault. */
typedef struct {
    const char *name;
    const char *cause;    /* a regular expression for the message */
    const char *statuses; /* a digit each */
    bool leaves_gaps;     /* a scan may go on without a part of the traffic, if its summary tells */
} Kind;

static const Kind memory = { "memory", NO_MEMORY, "13", true };
static const Kind thread = { "thread", "creating thread", "1" };
static const Kind descriptor = { "descriptor", "open files|files open|open at once", "13" };
static const Kind writing = { "write", "No space left", "1" };
static const Kind reading = { "read", "Input/output error", "13" };
static const Kind shrinking = { "shrink", "has shrunk", "3" };
static const Kind address_space = { "address-space", NO_MEMORY, "13", true };
static const Kind file_size_limit = { "file-size", "File too large", "1" };

/* The second capture takes more than one chunk, and its last packet alerts. */
static GBytes *long_capture;
static size_t first_record_end;

static void save(const char *path, const void *bytes, gssize size)
{
    g_assert_true(g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static void save_compressed(const char *path, Traffic *traffic)
{
    g_autoptr(GBytes) capture = traffic_pcap(traffic);
    gzFile file = gzopen(path, "wb");
    gzwrite(file, g_bytes_get_data(capture, NULL), g_bytes_get_size(capture));
    g_assert_cmpint(gzclose(file), ==, Z_OK);
}

static void save_long_capture(void)
{
    save("in/2", g_bytes_get_data(long_capture, NULL), (gssize)g_bytes_get_size(long_capture));
}

static void make_inputs(void)
{
    g_autoptr(Trial) trial = trial_new();
    tls_exchange(trial_connect(trial, (TlsOptions){ 0 }));
    g_assert_no_errno(g_mkdir("in", 0700));
    save_compressed("in/1", trial->traffic);
    save("keys", trial->site->keylog->str, -1);
    save("rules", HTTP_RULES SNI_RULE(3), -1);
    g_assert_no_errno(g_mkdir("more", 0700));
    save("more/last.rules", LAST_RULE, -1);
    save("settings", SETTINGS, -1);

    static const uint8_t filler[1400];
    g_autoptr(Traffic) traffic = traffic_new();
    traffic->now += SECOND;
    for (unsigned i = 0; i < FILLER_FRAMES; i++)
        traffic_udp(traffic, "10.9.0.1:5000", "10.9.0.2:6000", (Bytes){ filler, sizeof filler });
    first_record_end = PCAP_HEADER + RECORD_HEADER + traffic_last(traffic)->bytes->len;
    traffic_udp(traffic, "10.9.0.1:5000", "10.9.0.2:7", BYTES("the last word"));
    traffic_udp(traffic, "10.9.0.1:5000", "10.9.0.2:6000", BYTES("the last word"));
    long_capture = traffic_pcap(traffic);
    save_long_capture();
}

static bool admits_a_gap(const Outcome *outcome, const Outcome *right)
{
    if (strstr(outcome->messages->str, "keys: line") &&
        strstr(outcome->messages->str, "is skipped: there is no memory"))
        return true;
    return g_bytes_get_size(outcome->output) <= g_bytes_get_size(right->output) && outcome->summary &&
           !json_equal(json_object_get(outcome->summary, "not_inspected"),
                       json_object_get(right->summary, "not_inspected"));
}

static bool is_whole(const Outcome *outcome, const Outcome *right)
{
    return outcome->status == 0 && g_bytes_equal(outcome->output, right->output);
}

static bool is_as_promised(const Kind *kind, const Outcome *outcome, const Outcome *right)
{
    bool names_cause = g_regex_match_simple(kind->cause, outcome->messages->str, 0, 0);
    if (outcome->node_status != 0 && (outcome->node_status != 1 || !names_cause))
        return false;
    if (outcome->status == 0)
        return is_whole(outcome, right) || (kind->leaves_gaps && admits_a_gap(outcome, right));
    return names_cause && outcome->status <= 9 && strchr(kind->statuses, '0' + outcome->status);
}

static void judge(bool is_right, const char *fault, const Outcome *outcome)
{
    if (is_right)
        return;
    g_printerr("%s: exit status %d, and %d of a node, after\n%s\n", fault, outcome->status,
               outcome->node_status, outcome->messages->str);
    g_test_fail();
}

static bool is_skipped(void)
{
    if (IS_SANITIZED)
        g_test_skip("a sanitizer has its own allocator, and needs descriptors and terabytes of addresses");
    return IS_SANITIZED;
}

/* Each call in turn */

typedef struct {
    const Command *command;
    const Kind *kind;
    bool is_for_good;
} Sweep;

/* Returns whether the command made that many calls. */
static bool sabotage(const Sweep *sweep, unsigned calls, const Outcome *right)
{
    g_autofree char *plan = g_strdup_printf("%s %u %d %d", sweep->kind->name, calls, sweep->is_for_good,
                                            g_test_thorough() ? REPEATS : 0);
    g_auto(Outcome) outcome = command_run_afresh(sweep->command, (Fault){ plan });
    judge(is_as_promised(sweep->kind, &outcome, right), plan, &outcome);
    if (sweep->kind == &shrinking)
        save_long_capture();
    if (sweep->command->resumes && outcome.status == 1) {
        g_auto(Outcome) resumed = command_run(sweep->command, (Fault){ 0 });
        judge(is_whole(&resumed, right), plan, &resumed);
    }
    return strstr(outcome.messages->str, SABOTAGE_MARK);
}

static void test_each_call(const void *data)
{
    const Sweep *sweep = data;
    if (is_skipped())
        return;
    g_auto(Outcome) right = command_run_afresh(sweep->command, (Fault){ 0 });
    g_assert_true(right.status == 0 && g_bytes_get_size(right.output) > 0);
    unsigned strikes = 0;
    while (sabotage(sweep, strikes, &right))
        strikes++;
    g_test_message("%u strikes", strikes);
    g_assert_cmpuint(strikes, >, 0);
}

/* clang-format off */
static const Sweep sweeps[] = {
    { &scan, &memory }, { &scan, &memory, true }, { &series, &memory }, { &decrypt, &memory },
    { &node, &memory }, { &picketctl, &memory },
    { &scan, &thread }, { &series, &thread, true }, { &node, &thread },
    { &scan, &descriptor }, { &series, &descriptor }, { &decrypt, &descriptor },
    { &node, &descriptor }, { &picketctl, &descriptor },
    { &scan, &writing }, { &series, &writing }, { &series, &writing, true }, { &decrypt, &writing },
    { &node, &writing },
    { &scan, &reading }, { &series, &reading }, { &decrypt, &reading }, { &node, &reading },
    { &scan, &shrinking }, { &series, &shrinking }, { &decrypt, &shrinking }, { &node, &shrinking },
};
/* clang-format on */

/* The kernel's own limits */

typedef struct {
    const Command *command;
    const Kind *kind;
    int resource;
    rlim_t first, step;
} Squeeze;

/* The limit rises until all is well. Under the lowest the program cannot even be loaded. */
static void test_each_limit(const void *data)
{
    const Squeeze *squeeze = data;
    if (is_skipped())
        return;
    g_auto(Outcome) right = command_run_afresh(squeeze->command, (Fault){ 0 });
    unsigned failures = 0;
    for (rlim_t limit = squeeze->first; !g_test_failed(); limit += squeeze->step) {
        g_auto(Outcome) outcome =
            command_run_afresh(squeeze->command, (Fault){ NULL, squeeze->resource, limit });
        if (is_whole(&outcome, &right))
            break;
        if (outcome.status == NOT_LOADED && failures == 0)
            continue;
        g_autofree char *name = g_strdup_printf("%s %ju", squeeze->kind->name, (uintmax_t)limit);
        judge(is_as_promised(squeeze->kind, &outcome, &right), name, &outcome);
        failures++;
    }
    g_assert_cmpuint(failures, >, 0);
}

static const Squeeze squeezes[] = {
    { &scan, &descriptor, RLIMIT_NOFILE, 3, 1 },
    { &series, &descriptor, RLIMIT_NOFILE, 3, 1 },
    { &decrypt, &descriptor, RLIMIT_NOFILE, 3, 1 },
    { &picketctl, &descriptor, RLIMIT_NOFILE, 3, 1 },
    { &scan, &address_space, RLIMIT_AS, 16 << 20, 4 << 20 },
    { &scan, &file_size_limit, RLIMIT_FSIZE, 1, 300 },
    { &series, &file_size_limit, RLIMIT_FSIZE, 1, 300 },
    { &decrypt, &file_size_limit, RLIMIT_FSIZE, 1, 250000 },
};

static void add_test(const Command *command, const Kind *kind, const char *suffix, const void *row,
                     GTestDataFunc test)
{
    g_autofree char *path = g_strconcat("/", command->name, "/", kind->name, suffix, NULL);
    g_test_add_data_func(path, row, test);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    for (const Sweep *sweep = sweeps; sweep < sweeps + G_N_ELEMENTS(sweeps); sweep++)
        add_test(sweep->command, sweep->kind, sweep->is_for_good ? "-for-good" : "", sweep, test_each_call);
    for (const Squeeze *squeeze = squeezes; squeeze < squeezes + G_N_ELEMENTS(squeezes); squeeze++)
        add_test(squeeze->command, squeeze->kind, "-limit", squeeze, test_each_limit);

    g_autofree char *folder = g_dir_make_tmp("picket-XXXXXX", NULL);
    g_assert_cmpint(g_chdir(folder), ==, 0);
    make_inputs();
    g_autofree char *size = g_strdup_printf("%zu", first_record_end);
    g_setenv("SABOTAGE_FILE", "in/2", true);
    g_setenv("SABOTAGE_SIZE", size, true);
    int status = g_test_run();
    folder_remove(folder);
    g_bytes_unref(long_capture);
    return status;
}
