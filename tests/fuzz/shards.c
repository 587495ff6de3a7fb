/* What an origin sends a remote worker, and what that sends back. */
#include "node/detect/arbiter.h"
#include "node/detect/worker.h"
#include "node/shard/packets.h"
#include "node/shard/results.h"
#include "node/shard/settings.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/site.h"
#include "tests/fuzz/targets.h"

static bool take_frame(Worker *worker, PacketReader *reader, Bytes body)
{
    if (packet_reader_begin(reader, body))
        return false;
    do {
        PacketRun run;
        if (packet_reader_next(reader, &run))
            return false;
        worker_take(worker, &run);
    } while (packet_reader_has_more(reader));
    if (reader->head.is_last)
        worker_finish(worker);
    return true;
}

static void take_frames(const WorkerSetup *setup, Bytes frames)
{
    Worker *worker = worker_new(setup);
    PacketReader reader = { 0 };
    bool is_sound = true;
    for (Parts parts = { frames }; parts_next(&parts);)
        is_sound = is_sound && take_frame(worker, &reader, parts.body);
    worker_free(worker);
    packet_reader_clear(&reader);
}

/* The input is shard settings, and then frames of packets. */
void fuzz_shard(Bytes input)
{
    const Site *site = site_get();
    g_autoptr(ShardSettings) shard_settings = shard_settings_decode(part_take(&input));
    if (!shard_settings)
        return;
    Counters counters = { 0 };
    const WorkerSetup setup = {
        .plan = site->plan,
        .eve = eve_new(site->ruleset, &shard_settings->output,
                       (EveSource){ .capture = shard_settings->capture }),
        .flow_settings = &shard_settings->flow,
        .app_settings = &shard_settings->app,
        .host_policy = &shard_settings->host_policy,
        .memcap = shard_settings->memcap,
        .queue = queue_new(site->dispatcher, site->matcher, NULL),
        .counters = &counters,
        .deliver = site_check_findings,
    };
    zone_adopt(&shard_settings->zone);
    take_frames(&setup, input);
    zone_adopt(NULL);
    queue_free(setup.queue);
    eve_free(setup.eve);
}

static void add_frame(GByteArray *seed, Packet *const *packets, size_t count, bool is_last)
{
    uint8_t frame[4096], *end = frame + PACKETS_HEAD_SIZE;
    packets_put_head(frame, (PacketsHead){ packets[count - 1]->header.position, .is_last = is_last });
    for (size_t i = 0; i < count; i++)
        end = packets_put(end, packets[i]);
    seed_add_part(seed, BYTES("F"));
    g_byte_array_append(seed, frame, end - frame);
}

void sow_shard(void)
{
    const ScanSettings *settings = &site_get()->settings;
    g_autoptr(GBytes) shard_settings =
        shard_settings_encode(&(ShardSettings){ settings->flow,
                                                settings->app,
                                                settings->capture.decode.host_policy,
                                                settings->output,
                                                "a.pcap",
                                                SITE_MEMCAP,
                                                { 2, { { 0, -3600 }, { 1000, 7200 } } } });
    g_autoptr(Traffic) traffic = sample_traffic();
    size_t count;
    Packet *const *packets = traffic_packets(traffic, &count);
    g_autoptr(GByteArray) seed = g_byte_array_new();
    seed_add_part(seed, bytes_of_block(shard_settings));
    add_frame(seed, packets, count / 2, false);
    add_frame(seed, packets + count / 2, count - count / 2, true);
    seed_keep("shard", bytes_of_array(seed));
}

void fuzz_result(Bytes input)
{
    const ResultBounds bounds = { site_get()->plan, true, .sent = { TRAFFIC_START, 1000 }, .is_last = true };
    ResultHead head;
    Findings *findings;
    if (result_decode(input, &bounds, &head, &findings) || !findings)
        return;
    Arbiter *arbiter = arbiter_new(&detect_defaults, &head.counters, NULL);
    for (unsigned i = 0; i < findings->list->len; i++) {
        const Finding *finding = &g_array_index(findings->list, Finding, i);
        if (finding->kind == FINDING_MATCH)
            arbiter_admits(arbiter, findings->plan, finding);
    }
    arbiter_free(arbiter);
    findings_free(findings);
}

void sow_result(void)
{
    Findings *findings = findings_new(site_get()->plan);
    g_string_append(findings->lines.text, "{\"a\":1}");
    log_lines_close(&findings->lines, (LogLine){ 0 });
    g_autoptr(GByteArray) seed = g_byte_array_new();
    result_put_head(seed, &(ResultHead){ POSITION_LAST, true });
    for (uint32_t rule = 0; rule < 10; rule++)
        result_put_finding(seed, findings,
                           &(Finding){ { 1, rule }, .rule = rule, .lines_end = 1, .has_flow = true });
    seed_keep("result", bytes_of_array(seed));
    findings_free(findings);
}
