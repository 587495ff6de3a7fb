/* One walk over the members both writes and reads them, so the two cannot disagree. */
#include "node/shard/settings.h"

#include "node/base/counters.h"
#include "node/base/events.h"
#include "proto/bundle.h"
#include "proto/work.h"

typedef struct {
    GByteArray *out; /* NULL while reading */
    Cursor in;       /* a value out of its range overruns it */
    GStringChunk *texts;
} Walk;

static uint64_t pass_number(Walk *walk, uint64_t value, size_t width, uint64_t most)
{
    if (walk->out) {
        array_append_be(walk->out, value, width);
        return value;
    }
    value = cursor_be(&walk->in, width);
    if (value <= most)
        return value;
    cursor_take(&walk->in, SIZE_MAX);
    return 0;
}

#define AT_MOST(walk, member, most) ((member) = pass_number(walk, member, sizeof(member), most))
#define NUMBER(walk, member) AT_MOST(walk, member, UINT64_MAX)
#define FLAG(walk, member) AT_MOST(walk, member, true)

static void pass_text(Walk *walk, const char **text)
{
    bool is_set = pass_number(walk, *text != NULL, 1, true);
    if (walk->out) {
        if (*text)
            list_append(walk->out, bytes_of_text(*text));
    } else if (!is_set) {
        *text = NULL;
    } else {
        Bytes read = cursor_counted(&walk->in, 4);
        *text = g_string_chunk_insert_len(walk->texts, (const char *)read.at, (gssize)read.length);
    }
}

static void pass_timeouts(Walk *walk, FlowTimeouts *timeouts)
{
    NUMBER(walk, timeouts->new_s);
    NUMBER(walk, timeouts->established_s);
    NUMBER(walk, timeouts->closed_s);
}

static void pass_flow(Walk *walk, FlowSettings *flow)
{
    NUMBER(walk, flow->flow_memcap);
    NUMBER(walk, flow->stream_memcap);
    NUMBER(walk, flow->reassembly_memcap);
    pass_timeouts(walk, &flow->tcp_timeouts);
    pass_timeouts(walk, &flow->udp_timeouts);
    pass_timeouts(walk, &flow->icmp_timeouts);
    pass_timeouts(walk, &flow->default_timeouts);
    FLAG(walk, flow->track_vlans);
    FLAG(walk, flow->midstream);
    FLAG(walk, flow->async_oneside);
    AT_MOST(walk, flow->midstream_policy, MIDSTREAM_PASS);
    NUMBER(walk, flow->depth);
    NUMBER(walk, flow->chunk_size[TO_SERVER]);
    NUMBER(walk, flow->chunk_size[TO_CLIENT]);
    FLAG(walk, flow->randomize_chunk_size);
    NUMBER(walk, flow->randomize_chunk_percent);
    AT_MOST(walk, flow->urgent_policy, URGENT_GAP);
}

static void pass_body(Walk *walk, BodySettings *body)
{
    NUMBER(walk, body->limit);
    NUMBER(walk, body->minimal_size);
    NUMBER(walk, body->window);
}

static void pass_app(Walk *walk, AppSettings *app)
{
    for (AppProto proto = 0; proto < APP_PROTO_COUNT; proto++) {
        AT_MOST(walk, app->modes[proto], PROTOCOL_PARSED);
        AT_MOST(walk, app->ports[proto].count, MAX_DETECTION_PORTS);
        for (unsigned i = 0; i < MAX_DETECTION_PORTS; i++)
            NUMBER(walk, app->ports[proto].of[i]);
    }
    pass_body(walk, &app->http.request_body);
    pass_body(walk, &app->http.response_body);
    NUMBER(walk, app->http.layer_limit);
    FLAG(walk, app->http.double_decode_path);
    FLAG(walk, app->http.double_decode_query);
    pass_body(walk, &app->smtp_files);
    FLAG(walk, app->ftp_follow_auth_tls);
}

static void pass_host_policy(Walk *walk, HostPolicy *policy)
{
    AT_MOST(walk, policy->count, MAX_HOST_NETWORKS);
    for (HostNetwork *network = policy->networks; network < policy->networks + policy->count; network++) {
        for (size_t i = 0; i < sizeof network->address.bytes; i++)
            NUMBER(walk, network->address.bytes[i]);
        FLAG(walk, network->ipv6);
        AT_MOST(walk, network->prefix, network->ipv6 ? 128 : 32);
        AT_MOST(walk, network->system, HOST_SYSTEM_COUNT - 1);
    }
}

static void pass_alert_options(Walk *walk, AlertOptions *alert)
{
    FLAG(walk, alert->payload);
    FLAG(walk, alert->payload_printable);
    FLAG(walk, alert->payload_length);
    FLAG(walk, alert->packet);
    NUMBER(walk, alert->payload_limit);
    FLAG(walk, alert->app_layer);
    FLAG(walk, alert->flow);
    FLAG(walk, alert->rule_metadata);
    FLAG(walk, alert->rule_text);
}

static void pass_record_options(Walk *walk, RecordOptions *records)
{
    FLAG(walk, records->http_extended);
    NUMBER(walk, records->http_all_fields);
    pass_text(walk, &records->http_fields);
    FLAG(walk, records->dns_requests);
    FLAG(walk, records->dns_responses);
    FLAG(walk, records->dns_detailed);
    FLAG(walk, records->dns_grouped);
    pass_text(walk, &records->dns_types);
    FLAG(walk, records->tls_extended);
    FLAG(walk, records->tls_resumption);
}

static void pass_log(Walk *walk, LogSettings *log)
{
    AT_MOST(walk, log->types, (1U << RECORD_TYPE_COUNT) - 1);
    FLAG(walk, log->metadata);
    FLAG(walk, log->capture_name);
    FLAG(walk, log->community_id);
    NUMBER(walk, log->community_id_seed);
    FLAG(walk, log->xff.enabled);
    AT_MOST(walk, log->xff.mode, XFF_OVERWRITE);
    AT_MOST(walk, log->xff.deployment, XFF_FORWARD);
    pass_text(walk, &log->xff.header);
    pass_alert_options(walk, &log->alert);
    pass_record_options(walk, &log->records);
}

static void pass_zone(Walk *walk, Zone *zone)
{
    AT_MOST(walk, zone->count, ZONE_MAX_PERIODS);
    for (ZonePeriod *period = zone->periods; period < zone->periods + zone->count; period++) {
        NUMBER(walk, period->since_s);
        period->offset_s = (int32_t)pass_number(walk, (uint32_t)period->offset_s, 4, UINT32_MAX);
    }
}

static void pass_settings(Walk *walk, ShardSettings *shard_settings)
{
    pass_flow(walk, &shard_settings->flow);
    pass_app(walk, &shard_settings->app);
    pass_host_policy(walk, &shard_settings->host_policy);
    pass_log(walk, &shard_settings->output.logs[0]);
    pass_text(walk, &shard_settings->output.sensor_name);
    pass_text(walk, &shard_settings->capture);
    NUMBER(walk, shard_settings->memcap);
    pass_zone(walk, &shard_settings->zone);
}

static bool is_sound(const ShardSettings *shard_settings)
{
    enum { DAY_S = 24 * 3600 };
    for (uint32_t i = 0; i < shard_settings->zone.count; i++)
        if (shard_settings->zone.periods[i].offset_s < -DAY_S ||
            shard_settings->zone.periods[i].offset_s > DAY_S)
            return false;
    return shard_settings->zone.count > 0 && shard_settings->output.logs[0].xff.header;
}

ShardSettings *shard_settings_decode(Bytes encoded)
{
    g_autoptr(ShardSettings) shard_settings = g_new0(ShardSettings, 1);
    shard_settings->flow = flow_defaults;
    shard_settings->app = app_defaults;
    shard_settings->output = output_defaults;
    shard_settings->texts = g_string_chunk_new(256);
    Walk walk = { .in = cursor_over(encoded), .texts = shard_settings->texts };
    pass_settings(&walk, shard_settings);
    return !walk.in.overrun && walk.in.left == 0 && is_sound(shard_settings)
               ? g_steal_pointer(&shard_settings)
               : NULL;
}

void shard_settings_free(ShardSettings *shard_settings)
{
    g_string_chunk_free(shard_settings->texts);
    g_free(shard_settings);
}

static bool is_same_memory(const void *a, const void *b, size_t size)
{
    return memcmp(a, b, size) == 0;
}

/* A setting that the walk does not know comes back with its default, which tells if it was changed. */
static bool survives(const ShardSettings *shard_settings, Bytes encoded)
{
    g_autoptr(ShardSettings) echo =
        encoded.length <= SHARD_SETTINGS_MAX_SIZE ? shard_settings_decode(encoded) : NULL;
    return echo && is_same_memory(&echo->flow, &shard_settings->flow, sizeof echo->flow) &&
           is_same_memory(&echo->app, &shard_settings->app, sizeof echo->app) &&
           shard_settings->output.log_count == 1 && shard_settings->output.logs[0].format == FORMAT_EVE;
}

GBytes *shard_settings_encode(const ShardSettings *shard_settings)
{
    g_autofree ShardSettings *copy = g_memdup2(shard_settings, sizeof *shard_settings);
    Walk walk = { .out = g_byte_array_new() };
    pass_settings(&walk, copy);
    g_autoptr(GBytes) encoded = g_byte_array_free_to_bytes(walk.out);
    return survives(shard_settings, bytes_of_block(encoded)) ? g_steal_pointer(&encoded) : NULL;
}

uint64_t shard_dialect(void)
{
    g_autoptr(GString) traits = g_string_new(NULL);
    g_string_printf(traits, "%s %d %d", PICKET_VERSION, SHARD_VERSION, APP_PROTO_COUNT);
    for (Counter counter = 0; counter < COUNTER_COUNT; counter++)
        g_string_append_printf(traits, " %s", counter_info(counter)->name);
    for (Event event = 0; event < EVENT_COUNT; event++)
        g_string_append_printf(traits, " %s", event_info(event)->name);
    Hash hash = hash_of(traits->str, traits->len);
    Cursor digest = cursor_over((Bytes){ hash.bytes, sizeof hash.bytes });
    return cursor_be(&digest, 8) | 1;
}
