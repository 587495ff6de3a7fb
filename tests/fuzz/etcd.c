/*
 * A member of a fleet whose etcd says what the input does. Each part is one reply, of one of these kinds:
 *
 *     R   a record, which both watches deliver under the key that it belongs at
 *     W   JSON for each watch
 *     *   JSON that ends each other open exchange
 */
#include "node/cluster/fleet/parts.h"
#include "node/etcd/messages.h"
#include "tests/fuzz/input.h"
#include "tests/fuzz/members.h"
#include "tests/fuzz/targets.h"

#define PREFIX "/p/"

typedef struct {
    Exchange exchange;
    bool is_watch;
} Call;

typedef struct {
    Gateway gateway;
    GPtrArray *calls;
} Etcd;

static Exchange *open_call(Gateway *gateway, const char *method, json_t *request)
{
    g_assert_nonnull(request);
    json_decref(request);
    Call *call = g_new(Call, 1);
    *call = (Call){ { json_array() }, g_str_equal(method, METHOD_WATCH) };
    g_ptr_array_add(((Etcd *)gateway)->calls, call);
    return &call->exchange;
}

static void close_call(Gateway *gateway, Exchange *exchange)
{
    json_decref(exchange->replies);
    g_assert_true(g_ptr_array_remove(((Etcd *)gateway)->calls, exchange));
}

static void answer(Call *call, json_t *reply)
{
    const char *text;
    Exchange *exchange = &call->exchange;
    exchange->code = etcd_read_error(reply, &text);
    exchange->has_ended = exchange->code != CODE_OK || !call->is_watch;
    if (exchange->code == CODE_OK)
        json_array_append(exchange->replies, reply);
    else
        g_strlcpy(exchange->failure, "etcd failed", sizeof exchange->failure);
}

static json_t *event_for(Bytes value)
{
    g_autoptr(Record) record = record_decode(value);
    if (!record)
        return NULL;
    g_autofree char *key = record->says.kind == RECORD_BEACON
                               ? name_in(PREFIX SHARED NOTICES, record->says.signer.bytes)
                               : name_in(PREFIX SHARED RECORDS, record->id.bytes);
    return json_pack("{s[{s{so so}}]}", "events", "kv", "key", etcd_bytes(bytes_of_text(key)), "value",
                     etcd_bytes(value));
}

static void reply_to_calls(const Etcd *etcd, uint8_t kind, Bytes body)
{
    json_auto_t *reply =
        kind == 'R' ? event_for(body) : json_loadb((const char *)body.at, body.length, 0, NULL);
    for (unsigned i = 0; reply && i < etcd->calls->len; i++) {
        Call *call = etcd->calls->pdata[i];
        if (!call->exchange.has_ended && call->is_watch == (kind == 'R' || kind == 'W'))
            answer(call, reply);
    }
}

void fuzz_etcd(Bytes input)
{
    Etcd etcd = { { open_call, close_call }, g_ptr_array_new_with_free_func(g_free) };
    Cluster *cluster = member_start(NEWCOMER, NULL);
    fleet_start(cluster, &etcd.gateway, &(FleetSettings){ PREFIX, .lease_s = 10, .max_workers = 2 });
    member_tick(cluster);
    for (Parts parts = { input }; parts_next(&parts);) {
        reply_to_calls(&etcd, parts.kind, parts.body);
        member_tick(cluster);
    }
    cluster_free(cluster);
    g_assert_cmpuint(etcd.calls->len, ==, 0);
    g_ptr_array_unref(etcd.calls);
}

static void add_record(GByteArray *seed, const Record *record)
{
    seed_add_part(seed, BYTES("R"));
    g_byte_array_append(seed, g_bytes_get_data(record->encoded, NULL), g_bytes_get_size(record->encoded));
}

static Record *beacon_of(const Cluster *member)
{
    g_autoptr(GBytes) beat = fields_encode(heartbeat_fields, &(Heartbeat){ .proposal = { { 1 } }, 1 });
    g_autoptr(GByteArray) beats = g_byte_array_new();
    list_append(beats, bytes_of_block(beat));
    PublicKey called = key_of_member(NEWCOMER);
    g_autoptr(GBytes) body =
        fields_encode(beacon_fields, &(BeaconBody){ bytes_of_array(beats), BYTES_OF(&called) });
    return sign_claim(member, cluster_ledger(member), (Claim){ RECORD_BEACON, .body = bytes_of_block(body) });
}

/* clang-format off */
#define HEADER "\"header\":{\"revision\":\"5\"}"
#define PAIR "{\"key\":\"L3Avc2hhcmVkL3JlY29yZHMvYQ==\",\"value\":\"YQ==\",\"mod_revision\":\"4\"}"
#define SUCCESS PART_SEPARATOR "*{" HEADER ",\"ID\":\"7\",\"TTL\":\"10\",\"succeeded\":true}"

static const char opening[] =
    "*{" HEADER ",\"count\":\"1\",\"more\":true,\"kvs\":[" PAIR "]}" SUCCESS PART_SEPARATOR "W{" HEADER "}" SUCCESS;
static const char ending[] =
    "W{\"events\":[{\"type\":\"DELETE\",\"kv\":" PAIR "}]}" SUCCESS
    PART_SEPARATOR "W{\"canceled\":true,\"cancel_reason\":\"a\"}"
    PART_SEPARATOR "*{\"error\":{\"grpc_code\":5,\"message\":\"a\"}}" SUCCESS;
/* clang-format on */

static void sow_story(const Record *record)
{
    g_autoptr(GByteArray) seed = g_byte_array_new();
    seed_add_part(seed, bytes_of_text(opening));
    add_record(seed, record);
    seed_add_part(seed, bytes_of_text(ending));
    seed_keep("etcd", bytes_of_array(seed));
}

void sow_etcd(void)
{
    Cluster *founder = member_with_history();
    g_autoptr(GPtrArray) records = ledger_records(cluster_ledger(founder));
    g_autoptr(Record) beacon = beacon_of(founder);
    sow_story(beacon);
    for (unsigned i = 0; i < records->len; i++)
        sow_story(records->pdata[i]);
    cluster_free(founder);
}
