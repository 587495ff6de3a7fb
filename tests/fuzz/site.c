#include "tests/fuzz/site.h"

#include <stdalign.h>

#include "node/config/config.h"
#include "node/decrypt/decryptor.h"
#include "node/rules/keyword_table.h"
#include "node/rules/options.h"
#include "proto/batch_builder.h"
#include "tests/fuzz/input.h"
#include "tests/support/rules.h"

#define RULE(options) "alert ip any any <> any any (" options ")\n"

/* clang-format off */
static const char written_rules[] =
    RULE("content:\"a\"; flowbits:set,a; flowint:n,+,1; sid:1;")
    RULE("content:\"b\"; flowbits:isset,a; xbits:set,x,track ip_pair,expire 5; sid:2;")
    RULE("dsize:>0; xbits:isset,x,track ip_pair; threshold:type both,track by_src,count 2,seconds 9; sid:3;")
    RULE("content:\"c\"; byte_extract:1,0,n,relative; byte_jump:1,n; pcre:\"/(\\w)\\1/R\"; sid:4;")
    RULE("content:\"d\"; asn1:double_overflow, relative_offset 0; sid:5;")
    RULE("http.uri; content:\"/\"; url_decode; from_base64; sid:6;")
    RULE("http.referer; absent; sid:7;")
    RULE("decode-event:ipv4.trunc_pkt; sid:8;")
    RULE("app-layer-event:http.missing_host_header; sid:9;")
    "pass tcp any any -> any any (content:\"pass\"; sid:10;)\n";
/* clang-format on */

static Ruleset *rules_for_every_buffer(void)
{
    g_autoptr(GString) text = g_string_new(written_rules);
    unsigned sid = 100;
    for (const KeywordGroup *group = keyword_groups; group->title; group++)
        for (const Keyword *keyword = group->keywords; keyword->name; keyword++)
            if (keyword->compile == compile_sticky)
                g_string_append_printf(text, RULE("%s; content:\"a\"; sid:%u;"), keyword->name, sid++);
    g_autoptr(Bundle) bundle = bundle_of_files((const char *[]){ "site.rules", text->str, NULL });
    g_autoptr(GArray) problems = problems_new();
    return ruleset_bind(bundle, &(RuleSettings){ 0 }, problems, NULL);
}

static ScanSettings settings_for_every_record(void)
{
    static Config *config;
    config = config_load(NULL, NULL, NULL);
    ScanSettings settings = config->scan;
    settings.threads = 1;
    settings.capture.chunk_size = 4096;
    settings.capture.decode.verify_checksums = false;
    settings.flow.midstream = true;
    settings.flow.flow_memcap = settings.flow.stream_memcap = settings.flow.reassembly_memcap = SITE_MEMCAP;
    settings.decrypt.memcap = settings.detect.threshold_memcap = SITE_MEMCAP;
    settings.decrypt.max_keys = 64;
    LogSettings *log = &settings.output.logs[0];
    log->types = ((1U << RECORD_TYPE_COUNT) - 1) & ~(1U << RECORD_STATS);
    log->community_id = log->xff.enabled = log->records.http_extended = log->records.tls_extended = true;
    log->alert.payload = log->alert.payload_printable = log->alert.packet = true;
    log->records.http_all_fields = 1 << TO_SERVER | 1 << TO_CLIENT;
    return settings;
}

const Site *site_get(void)
{
    static Site site;
    if (!site.ruleset) {
        site = (Site){ settings_for_every_record(), rules_for_every_buffer() };
        site.matcher = matcher_new(site.ruleset->program, &matcher_defaults);
        site.dispatcher = dispatcher_new(ENGINE_CPU, NULL);
        site.plan = plan_new(site.ruleset);
    }
    return &site;
}

void site_scan(Bytes capture)
{
    const Site *site = site_get();
    g_autoptr(GArray) inputs = inputs_of(capture), output = inputs_of(BYTES(""));
    const ScanJob job = {
        .settings = &site->settings,
        .inputs = inputs,
        .ruleset = site->ruleset,
        .matcher = site->matcher,
        .dispatcher = site->dispatcher,
        .output_fd = g_array_index(output, Input, 0).fd,
        .output_name = "output",
    };
    g_autoptr(Scan) scan = scan_new(&job, NULL);
    ScanResult result = { 0 };
    g_assert_true(!scan || scan_run(scan, &result, NULL));
    g_autoptr(GMappedFile) eve = g_mapped_file_new_from_fd(job.output_fd, false, NULL);
    assert_json_lines((Bytes){ (uint8_t *)g_mapped_file_get_contents(eve), g_mapped_file_get_length(eve) });
}

void site_check_findings(G_GNUC_UNUSED void *context, Findings *findings, G_GNUC_UNUSED Position reached)
{
    if (findings)
        assert_json_lines((Bytes){ (const uint8_t *)findings->lines.text->str, findings->lines.text->len });
    findings_free(findings);
}

static void take_decrypted(Worker *worker, const WorkerSetup *setup, const DecryptSettings *settings,
                           const char *keylog, const PacketRun *run)
{
    g_autoptr(GArray) file = inputs_of(bytes_of_text(keylog));
    g_autoptr(Keys) keys = keys_new(settings, &g_array_index(file, Input, 0), false, NULL);
    Decryptor *decryptor = decryptor_new(
        &(DecryptorSetup){ keys, NULL, settings, setup->flow_settings, settings->memcap, setup->counters });
    PacketRun clear;
    for (decryptor_take(decryptor, run); decryptor_next(decryptor, &clear);)
        worker_take(worker, &clear);
    for (decryptor_finish(decryptor); decryptor_next(decryptor, &clear);)
        worker_take(worker, &clear);
    decryptor_free(decryptor);
}

static WorkerSetup worker_setup(const ScanSettings *settings, Counters *counters)
{
    static Eve *eve;
    static Queue *queue;
    const Site *site = site_get();
    if (!eve) {
        eve = eve_new(site->ruleset, &site->settings.output, (EveSource){ 0 });
        queue = queue_new(site->dispatcher, site->matcher, NULL);
    }
    return (WorkerSetup){
        .plan = site->plan,
        .eve = eve,
        .flow_settings = &settings->flow,
        .app_settings = &settings->app,
        .host_policy = &settings->capture.decode.host_policy,
        .memcap = settings->flow.reassembly_memcap,
        .queue = queue,
        .counters = counters,
        .deliver = site_check_findings,
    };
}

Counters site_inspect(Traffic *traffic, const ScanSettings *settings, const char *keylog)
{
    Counters counters = { 0 };
    const WorkerSetup setup = worker_setup(settings, &counters);
    Worker *worker = worker_new(&setup);
    PacketRun run = { .reached = { traffic->now } };
    run.packets = traffic_packets(traffic, &run.count);
    if (keylog)
        take_decrypted(worker, &setup, &settings->decrypt, keylog, &run);
    else
        worker_take(worker, &run);
    worker_finish(worker);
    worker_free(worker);
    return counters;
}

Traffic *sample_traffic(void)
{
    Traffic *traffic = traffic_new();
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:1000", "10.0.0.2:80");
    traffic_say(tcp, TO_SERVER, BYTES("GET /ab HTTP/1.1\r\nHost: a\r\n\r\n"));
    traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nab"));
    traffic->vlan = 7;
    traffic_udp(traffic, "[2001:db8::1]:1000", "[2001:db8::2]:53",
                BYTES("\0\1\1\0\0\1\0\0\0\0\0\0\1a\0\0\1\0\1"));
    traffic_unreachable(traffic, "2001:db8::2", "2001:db8::1");
    traffic_ip(traffic, "10.1.0.1", "10.1.0.2", IPPROTO_IPV6, traffic_take_ip(traffic));
    return traffic;
}

const BatchHeader *sample_batch(Bytes content)
{
    static alignas(16) uint8_t buffer[BATCH_MAX_SIZE];
    static BatchBuilder builder;
    if (!builder.units)
        batch_builder_init(&builder);
    batch_begin(&builder, buffer);
    batch_add_unit(&builder, &(Unit){ .flags = UNIT_IPV4 | UNIT_TO_SERVER | UNIT_ESTABLISHED |
                                               UNIT_HAS_PORTS | UNIT_HAS_PACKET | UNIT_FIRST,
                                      .ip_proto = IPPROTO_TCP,
                                      .app_proto = APP_HTTP });
    uint32_t offset = batch_add_bytes(&builder, content);
    for (Buffer each = 0; each < BUFFER_COUNT; each++)
        batch_add_span(&builder, (Span){ offset, content.length, .buffer = each, .flags = SPAN_FRESH });
    return batch_finish(&builder);
}
