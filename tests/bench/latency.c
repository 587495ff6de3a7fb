/* How long an alert takes from its packet to the log, on a link that is otherwise silent. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/log.h"
#include "node/config/interfaces.h"
#include "node/live/sensor.h"
#include "tests/bench/bench.h"
#include "tests/support/wire.h"

enum { SAMPLES = 300, MAX_GAP_US = 20000, GIVE_UP_MS = 5000, PROMISE_MS = 100 };

#define PROBE "picket-bench latency probe"

static void *run_sensor(void *sensor)
{
    g_autoptr(GError) error = NULL;
    require(sensor_run(sensor, &(ScanResult){ 0 }, &error), &error);
    return NULL;
}

static int compare_times(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The datagrams go to a socket of our own on loopback. */
static void take_samples(const char *log, double times_ms[static SAMPLES])
{
    int changes = inotify_init1(IN_NONBLOCK), fd = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = { AF_INET, g_htons(9), { g_htonl(INADDR_LOOPBACK) } };
    g_assert_no_errno(inotify_add_watch(changes, log, IN_MODIFY));
    g_assert_no_errno(bind(fd, (struct sockaddr *)&address, sizeof address));
    for (unsigned i = 0; i < SAMPLES; i++) {
        g_usleep(g_random_int_range(0, MAX_GAP_US));
        for (char events[4096]; read(changes, events, sizeof events) > 0;)
            ;
        double start = seconds_now();
        g_assert_no_errno(sendto(fd, PROBE, strlen(PROBE), 0, (struct sockaddr *)&address, sizeof address));
        poll(&(struct pollfd){ changes, POLLIN }, 1, GIVE_UP_MS);
        times_ms[i] = 1000 * (seconds_now() - start);
    }
    close(fd);
    close(changes);
}

static void print_times(double times_ms[static SAMPLES])
{
    qsort(times_ms, SAMPLES, sizeof *times_ms, compare_times);
    unsigned in_time = 0;
    while (in_time < SAMPLES && times_ms[in_time] <= PROMISE_MS)
        in_time++;
    printf("  median %.1f ms, 99th percentile %.1f ms, worst %.1f ms; %u of %d within %d ms\n",
           times_ms[SAMPLES / 2], times_ms[SAMPLES * 99 / 100 - 1], times_ms[SAMPLES - 1], in_time, SAMPLES,
           PROMISE_MS);
    fflush(stdout);
}

static void time_sensor(const Config *config, const char *log)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) chosen = g_array_new(false, false, sizeof(InterfaceSettings));
    require(interfaces_choose(config, (char *[]){ "lo", NULL }, false, chosen, &error), &error);
    g_autoptr(Supply) supply = interfaces_open((const InterfaceSettings *)chosen->data, chosen->len, &error);
    require(supply, &error);
    g_autoptr(Dispatcher) dispatcher = dispatcher_new(ENGINE_CPU, NULL);
    SensorSetup setup = {
        .config = config, .supply = supply, .dispatcher = dispatcher, .has_own_rules = true
    };
    g_autoptr(Sensor) sensor = sensor_new(&setup, &error);
    require(sensor, &error);

    GThread *thread = g_thread_new("worker", run_sensor, sensor);
    double times_ms[SAMPLES];
    take_samples(log, times_ms);
    sensor_stop(sensor);
    g_thread_join(thread);
    print_times(times_ms);
}

static void time_in_folder(Config *config, const char *folder)
{
    g_autofree char *log = g_build_filename(folder, "eve.json", NULL);
    g_autofree char *rule = g_build_filename(folder, "probe.rules", NULL);
    g_assert_true(g_file_set_contents(
        rule, "alert udp any any -> any 9 (content:\"" PROBE "\"; sid:1999999999;)", -1, NULL));
    g_ptr_array_add(config->rule_files, g_strdup(rule));
    config->log_folder = folder;
    config->scan.output = output_defaults;
    time_sensor(config, log);
    g_remove(rule);
    g_remove(log);
}

static void keep_silent(G_GNUC_UNUSED void *context, G_GNUC_UNUSED LogLevel level,
                        G_GNUC_UNUSED const char *text)
{
}

void time_alert_latency(const Bench *bench)
{
    puts("\nFrom a packet to its alert in eve.json, on a quiet link");
    fflush(stdout);
    pid_t child = fork();
    if (child != 0) {
        waitpid(child, NULL, 0);
        return;
    }
    log_set_writer(keep_silent, NULL); /* what is wrong with the rules has been said */
    g_autofree char *folder = wire_isolate() ? g_dir_make_tmp("picket-bench-XXXXXX", NULL) : NULL;
    if (folder) {
        time_in_folder(bench->config, folder);
        g_rmdir(folder);
    } else {
        puts("  not measured: a network namespace cannot be made");
        fflush(stdout);
    }
    _exit(EXIT_SUCCESS);
}
