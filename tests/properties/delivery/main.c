/* However an HTTP exchange is cut, fragmented, reordered or repeated, its detections are the same. */
#include "proto/fields.h"
#include "tests/properties/delivery/exchange.h"

enum { SEEDS = 40, DELIVERIES = 8, FIRST_CLIENT_PORT = 20000, MSS = 1460 };
enum { SID_REQUEST = 1, SID_BODY /* and the next, by Direction */, SID_FIRST_PRINT = 4, PRINT_BITS = 4 };

/*
 * As in Suricata, these have a first form that is inspected only if it is acknowledged before the second is:
 * the raw header without the trailer, and the line of an interim response. Only what always comes is
 * compared.
 */
#define RAW_HEADER "http.header.raw; strip_whitespace"
#define IF_FINAL(buffer) ("http.stat_code; content:!\"100\"; " buffer)

#define IF_STEADY(buffer) ("http.content_type; content:\"" STEADY_TYPE "\"; " buffer)

/* Each buffer has rules for some bits of its digest, so that a change of any byte is likely to show. */
static char *fingerprint_rules(void)
{
    /* clang-format off */
    static const char *const buffers[2][16] = {
        [TO_SERVER] = { "http.method", "http.uri", "http.uri.raw", "http.request_line", "http.host", "http.user_agent",
                        "http.cookie", "http.header", RAW_HEADER, "http.header_names", "http.start",
                        "http.request_header", IF_STEADY("http.request_body") },
        [TO_CLIENT] = { IF_FINAL("http.stat_msg"), IF_FINAL("http.response_line"), "http.server", "http.cookie", "http.header",
                        RAW_HEADER, "http.header_names", "http.start", "http.response_header", "file.name",
                        IF_STEADY("file.data") },
    };
    /* clang-format on */
    GString *rules =
        g_string_new("alert http any any -> any any (http.uri.raw; content:\"/\"; sid:1;)\n"
                     "alert http any any -> any any (http.request_body; content:\"" NEEDLE "\"; sid:2;)\n"
                     "alert http any any -> any any (http.response_body; content:\"" NEEDLE "\"; sid:3;)\n");
    int sid = SID_FIRST_PRINT;
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        for (const char *const *buffer = buffers[side]; *buffer; buffer++)
            for (int bit = 0; bit < PRINT_BITS; bit++)
                g_string_append_printf(rules,
                                       "alert http any any -> any any (flow:%s; %s; to_md5; "
                                       "byte_test:1,&,1,%d; sid:%d;)\n",
                                       side == TO_SERVER ? "to_server" : "to_client", *buffer, bit, sid++);
    return g_string_free(rules, false);
}

typedef struct {
    bool ipv6;
    int longest;    /* segment; each has a random length up to this. 0 for full ones */
    int flight;     /* the most segments between acknowledgements */
    int fragmented; /* the percentage of segments that are */
    int repeated;   /* the percentage of segments that come again with other borders, and of frames that do as
                       they are */
    bool is_reordered; /* within each flight */
} Delivery;

static const Delivery plain = { .flight = 16 };

static Delivery invent_delivery(const Exchange *exchange)
{
    size_t size = 0;
    for (int i = 0; i < exchange->turn_count; i++)
        size += exchange->turns[i].bytes->len;
    static const int lengths[] = { 1, 3, 20, 200, MSS }, flights[] = { 1, 1, 4, 30 };
    Delivery delivery = { .longest = PICK(lengths) };
    delivery.longest = MAX(delivery.longest, (int)size / 1000);
    delivery.flight = PICK(flights);
    delivery.ipv6 = chance(50);
    delivery.fragmented = chance(50) ? 0 : pick(10, 100);
    delivery.repeated = chance(50) ? 0 : pick(10, 50);
    delivery.is_reordered = chance(50);
    return delivery;
}

static TrafficFrame *frame_at(Traffic *traffic, int index)
{
    return &g_array_index(traffic->frames, TrafficFrame, index);
}

/* Repeats and shuffles the frames from `first` on. Their times stay in order. */
static void disturb(Traffic *traffic, int first, const Delivery *delivery)
{
    for (int i = first, end = (int)traffic->frames->len; i < end; i++)
        if (chance(delivery->repeated))
            traffic_frame(traffic, bytes_of_array(frame_at(traffic, i)->bytes));
    for (int i = (int)traffic->frames->len - 1; i > first && delivery->is_reordered; i--) {
        TrafficFrame *one = frame_at(traffic, i), *other = frame_at(traffic, pick(first, i));
        GByteArray *bytes = one->bytes;
        one->bytes = other->bytes;
        other->bytes = bytes;
    }
}

/* Sends the turn's bytes from `start` up to `end`. The connection's next number is that of the byte at
 * `sent`. */
static void send_part(TrafficTcp *tcp, const Turn *turn, int start, int end, int sent,
                      const Delivery *delivery)
{
    Bytes payload = bytes_after(bytes_head(bytes_of_string(turn->bytes), end), start);
    traffic_segment(tcp, turn->direction, (TrafficSegment){ .shift = start - sent, .payload = payload });
    if (chance(delivery->fragmented))
        traffic_fragment(tcp->traffic,
                         8 * (size_t)pick(1 + (int)payload.length / 64, 2 + (int)payload.length / 8));
}

static void send_turn(TrafficTcp *tcp, const Turn *turn, const Delivery *delivery)
{
    for (int sent = 0, size = (int)turn->bytes->len; sent < size;) {
        int first = (int)tcp->traffic->frames->len;
        for (int left = delivery->flight; left > 0 && sent < size; left--) {
            int length = delivery->longest ? pick(1, delivery->longest) : MSS, end = MIN(sent + length, size);
            send_part(tcp, turn, sent, end, sent, delivery);
            if (chance(delivery->repeated))
                send_part(tcp, turn, pick(MAX(end - MSS, 0), end - 1), end, sent, delivery);
            tcp->next[turn->direction] += end - sent;
            sent = end;
        }
        disturb(tcp->traffic, first, delivery);
        traffic_ack(tcp, !turn->direction);
    }
}

static void deliver(Traffic *traffic, const Exchange *exchange, int number, const Delivery *delivery)
{
    g_autofree char *client = g_strdup_printf(delivery->ipv6 ? "[2001:db8::1:%d]:%d" : "10.0.1.%d:%d", number,
                                              FIRST_CLIENT_PORT + number);
    TrafficTcp *tcp = traffic_tcp(traffic, client, delivery->ipv6 ? "[2001:db8::2]:80" : "10.0.0.2:80");
    for (Direction side = TO_SERVER; side <= TO_CLIENT; side++)
        tcp->next[side] = chance(30) ? UINT32_MAX - pick(0, 500) : g_random_int();
    traffic_handshake(tcp);
    for (int i = 0; i < exchange->turn_count; i++)
        send_turn(tcp, &exchange->turns[i], delivery);
    traffic_close(tcp);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A sorted list with an entry for each alert on that delivery's flow. */
static GPtrArray *detections_of(const Scanned *scanned, int number)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(scanned->alerts); i++) {
        int from, to, transaction, sid;
        g_assert_cmpint(json_unpack(json_array_get(scanned->alerts, i), "{si si si s{si}}", "src_port", &from,
                                    "dest_port", &to, "tx_id", &transaction, "alert", "signature_id", &sid),
                        ==, 0);
        if (MAX(from, to) == FIRST_CLIENT_PORT + number)
            g_ptr_array_add(found, g_strdup_printf("sid %d on transaction %d", sid, transaction));
    }
    g_ptr_array_sort(found, compare_texts);
    return found;
}

static int count_of(const GPtrArray *detections, int sid)
{
    g_autofree char *start = g_strdup_printf("sid %d ", sid);
    int count = 0;
    for (unsigned i = 0; i < detections->len; i++)
        count += g_str_has_prefix(detections->pdata[i], start);
    return count;
}

/* Returns the first entry that only one of them has, or NULL. */
static const char *first_difference(const GPtrArray *a, const GPtrArray *b)
{
    for (unsigned i = 0; i < MAX(a->len, b->len); i++) {
        int order = i == a->len ? 1 : i == b->len ? -1 : strcmp(a->pdata[i], b->pdata[i]);
        if (order != 0)
            return (order < 0 ? a : b)->pdata[i];
    }
    return NULL;
}

/* Saves only the two flows, each of which its own seed makes again. */
static void report(const Exchange *exchange, const char *rules, const uint32_t seeds[], int number,
                   const char *difference)
{
    g_autoptr(Traffic) traffic = traffic_new();
    deliver(traffic, exchange, 0, &plain);
    g_random_set_seed(seeds[number]);
    Delivery delivery = invent_delivery(exchange);
    deliver(traffic, exchange, number, &delivery);
    g_test_message(
        "%s differs with segments of up to %d bytes, %d in a flight, %d%% fragmented, %d%% repeated, %s",
        difference, delivery.longest, delivery.flight, delivery.fragmented, delivery.repeated,
        delivery.is_reordered ? "reordered" : "in order");
    property_fail(traffic, rules);
}

static void check_deliveries(void)
{
    g_auto(Exchange) exchange = exchange_invent();
    g_autoptr(Traffic) traffic = traffic_new();
    deliver(traffic, &exchange, 0, &plain);
    uint32_t seeds[DELIVERIES];
    for (int number = 1; number < DELIVERIES; number++) {
        g_random_set_seed(seeds[number] = g_random_int());
        Delivery delivery = invent_delivery(&exchange);
        deliver(traffic, &exchange, number, &delivery);
    }
    g_autofree char *rules = fingerprint_rules();
    g_autoptr(Scanned) scanned =
        property_scan(traffic, (Scanning){ rules, .flags = "--engine cpu --set packet-alert-max=1000" });

    g_autoptr(GPtrArray) wanted = detections_of(scanned, 0);
    for (int number = 1; number < DELIVERIES && !g_test_failed(); number++) {
        g_autoptr(GPtrArray) found = detections_of(scanned, number);
        if (first_difference(wanted, found))
            report(&exchange, rules, seeds, number, first_difference(wanted, found));
    }
    if (count_of(wanted, SID_REQUEST) != exchange.requests ||
        count_of(wanted, SID_BODY + TO_SERVER) != exchange.bodies[TO_SERVER] ||
        count_of(wanted, SID_BODY + TO_CLIENT) != exchange.bodies[TO_CLIENT]) {
        g_test_message("a request or a body was missed in the first flow");
        property_fail(traffic, rules);
    }
}

int main(int argc, char **argv)
{
    property_init(&argc, &argv, NULL);
    property_add("delivery", SEEDS, check_deliveries);
    return g_test_run();
}
