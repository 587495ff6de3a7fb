/* What follows a match: flowbits, pass, thresholds, xbits, the order of alerts, and their records. */
#include "tests/support/scanning.h"

#define UDP "alert udp any any -> any any "
#define HTTP "alert http any any -> any any "

/*
 * A script is a list of datagrams, a second apart. Each is a client's digit, a server's digit and the
 * payload: "12a" goes from 10.0.0.1 to 192.0.2.2, and "12<a" comes back. "+60" waits a minute.
 */
static Traffic *datagrams(const char *script)
{
    Traffic *traffic = traffic_new();
    traffic->tick = SECOND;
    g_auto(GStrv) words = g_strsplit(script, " ", -1);
    for (char **word = words; *word; word++) {
        if (**word == '+') {
            traffic->now += g_ascii_strtoll(*word, NULL, 10) * SECOND;
            continue;
        }
        g_autofree char *client = g_strdup_printf("10.0.0.%c:4000", (*word)[0]);
        g_autofree char *server = g_strdup_printf("192.0.2.%c:5000", (*word)[1]);
        bool back = (*word)[2] == '<';
        traffic_udp(traffic, back ? server : client, back ? client : server, bytes_of_text(*word + 2 + back));
    }
    return traffic;
}

typedef struct {
    const char *name, *rules, *script, *sids, *thresholds;
} Case;

/* clang-format off */
static const Case cases[] = {
    { "flowbits/stay-in-their-flow",
      UDP "(content:\"a\"; flowbits:set,x; noalert; sid:1;)\n" UDP "(content:\"b\"; flowbits:isset,x; sid:2;)",
      "11b 11a 21b 11b", "2" },
    { "flowbits/setter-goes-first",
      UDP "(content:\"a\"; flowbits:isset,x; sid:1;)\n" UDP "(content:\"a\"; flowbits:set,x; sid:2;)",
      "11a", "2 1" },
    { "flowbits/alternatives",
      UDP "(content:\"a\"; flowbits:set,y; noalert; sid:1;)\n" UDP "(content:\"c\"; flowbits:set,x; noalert; sid:3;)\n"
      UDP "(content:\"b\"; flowbits:isset,x|y; sid:2;)",
      "11b 11a 11b 21c 21b", "2 2" },
    { "flowbits/toggle-and-unset",
      UDP "(content:\"t\"; flowbits:toggle,x; noalert; sid:1;)\n" UDP "(content:\"u\"; flowbits:unset,x; noalert; sid:3;)\n"
      UDP "(content:\"b\"; flowbits:isset,x; sid:2;)",
      "11t 11b 11t 11b 11t 11u 11b", "2" },
    { "flowint/counts",
      UDP "(content:\"a\"; flowint:seen,+,1; noalert; sid:1;)\n" UDP "(content:\"b\"; flowint:seen,>=,2; sid:2;)",
      "11b 11a 11b 11a 11b 21b", "2" },
    { "xbits/cross-flows-and-expire",
      UDP "(content:\"a\"; xbits:set,x,track ip_src,expire 10; noalert; sid:1;)\n"
      UDP "(content:\"b\"; xbits:isset,x,track ip_src; sid:2;)",
      "11a 12b 22b +10 13b", "2" },
    { "xbits/lead-on-to-a-flowbit",
      UDP "(content:\"a\"; xbits:set,x,track ip_dst; noalert; sid:1;)\n"
      UDP "(content:\"b\"; xbits:isset,x,track ip_dst; flowbits:set,y; noalert; sid:2;)\n"
      UDP "(content:\"c\"; flowbits:isset,y; sid:3;)",
      "21b 21c 11a 21b 21c 31c", "3" },
    { "pass/hides-its-packet",
      UDP "(content:\"a\"; sid:1;)\npass udp any any -> any any (content:\"p\"; sid:2;)", "11ap 11a", "1" },
    { "pass/by-address-hides-the-flow",
      UDP "(content:\"a\"; sid:1;)\npass ip 10.0.0.1 any -> any any (sid:2;)", "11a 11<a 11a 21a", "1" },
    { "ip-only/once-each-way",
      "alert ip [10.0.0.1,172.16.0.0/16] any <> any any (sid:1;)", "11a 11a 11<a 11<a 21a", "1 1" },
    { "header/needs-no-content",
      UDP "(dsize:2; sid:1;)\nalert udp any 5000 -> any any (ttl:64; sid:2;)", "11a 11aa 11<a", "1 2" },
    { "threshold/limit",
      UDP "(content:\"a\"; threshold:type limit,track by_src,count 2,seconds 60; sid:1;)",
      "11a 12a 13a 21a +60 11a", "1 1 1 1" },
    { "threshold/every",
      UDP "(content:\"a\"; threshold:type threshold,track by_dst,count 2,seconds 60; sid:1;)",
      "11a 21a 31a 12a 41a 11a", "1 1" },
    { "threshold/both",
      UDP "(content:\"a\"; threshold:type both,track by_rule,count 2,seconds 60; sid:1;)",
      "11a 22a 33a 44a +60 11a", "1" },
    { "threshold/backoff",
      UDP "(content:\"a\"; threshold:type backoff,track by_flow,count 1,multiplier 2; sid:1;)",
      "11a 11a 11a 11a 11a", "1 1 1" },
    { "threshold/detection-filter",
      UDP "(content:\"a\"; detection_filter:track by_src,count 2,seconds 60; sid:1;)",
      "11a 11a 11a 11a +60 11a", "1 1" },
    { "threshold/suppress", UDP "(content:\"a\"; sid:1;)", "11a 21a", "1",
      "suppress gen_id 1, sig_id 1, track by_src, ip 10.0.0.1" },
};
/* clang-format on */

static void case_gives_its_alerts(const void *data)
{
    const Case *row = data;
    g_autoptr(Traffic) traffic = datagrams(row->script);
    g_autoptr(Scanned) scanned =
        scan_traffic(traffic, (Scanning){ row->rules, row->thresholds, "--threads 3" });
    g_assert_cmpstr(scanned->sids, ==, row->sids);
}

static void rule_alerts_once_for_each_transaction(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:4000", "192.0.2.1:80");
    g_autofree char *body = g_strnfill(90000, 'x');
    for (int i = 0; i < 2; i++) {
        traffic_say(tcp, TO_SERVER, BYTES("GET / HTTP/1.1\r\nHost: a\r\n\r\n"));
        traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\nContent-Length: 90000\r\n\r\n"));
        for (size_t sent = 0; sent < 90000; sent += 9000)
            traffic_say(tcp, TO_CLIENT, bytes_head(bytes_of_text(body), 9000));
    }
    traffic_close(tcp);
    g_autoptr(Scanned) scanned =
        scan_traffic(traffic, (Scanning){ HTTP "(file.data; content:\"xxxx\"; sid:1;)" });
    g_assert_cmpstr(scanned->sids, ==, "1 1");
    g_assert_cmpint(json_integer_value(json_object_get(json_array_get(scanned->alerts, 1), "tx_id")), ==, 1);
}

static void files_that_are_tried_apart_are_counted(void)
{
#define PART(name, text) "--b\r\nContent-Disposition: form-data; filename=\"" name "\"\r\n\r\n" text "\r\n"
    static const char form[] = PART("1", "north") PART("2", "south") "--b--\r\n";
#undef PART
    g_autofree char *request =
        g_strdup_printf("POST / HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\n"
                        "Content-Length: %zu\r\n\r\n%s",
                        strlen(form), form);
    g_autoptr(Traffic) traffic = traffic_new();
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:4000", "192.0.2.1:80");
    traffic_say(tcp, TO_SERVER, bytes_of_text(request));
    traffic_close(tcp);

    g_autoptr(Scanned) one =
        scan_traffic(traffic, (Scanning){ HTTP "(file.data; content:\"south\"; sid:1;)" });
    g_assert_cmpstr(one->sids, ==, "1");
    g_assert_cmpint(scanned_blind(one, "files_apart"), ==, 0);
    Scanning across = { HTTP "(file.data; content:\"north\"; file.data; content:\"south\"; sid:1;)" };
    g_autoptr(Scanned) both = scan_traffic(traffic, across);
    g_assert_cmpint(scanned_blind(both, "files_apart"), ==, 1);
}

static void alerts_past_the_limit_are_counted(void)
{
    g_autoptr(Traffic) traffic = datagrams("11a");
    Scanning scanning = { UDP "(content:\"a\"; sid:1;)\n" UDP "(content:\"a\"; sid:2;)",
                          .flags = "--set packet-alert-max=1" };
    g_autoptr(Scanned) scanned = scan_traffic(traffic, scanning);
    g_assert_cmpstr(scanned->sids, ==, "1");
    g_assert_cmpint(scanned_blind(scanned, "packet_alert_max"), ==, 1);
}

static void record_has_the_fields_of_eve(void)
{
    g_autoptr(Traffic) traffic = datagrams("12a");
    Scanning scanning = { UDP "(msg:\"say \\\"a\\\"\"; content:\"a\"; flowbits:set,x; target:dest_ip; "
                              "classtype:misc-activity; metadata:k v, b\"ad w, k u; sid:7; rev:2;)" };
    g_autoptr(Scanned) scanned = scan_traffic(traffic, scanning);
    json_t *record = json_array_get(scanned->alerts, 0);
    g_assert_cmpint(json_integer_value(json_object_get(record, "flow_id")), <, INT64_C(1) << 51);
    json_object_del(record, "flow_id");
    json_object_del(record, "community_id");
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    g_assert_cmpstr(
        g_strdelimit(text, "\"", '\''), ==,
        "{'timestamp':'2023-11-14T22:13:20.000000+0000','pcap_cnt':1,'event_type':'alert',"
        "'src_ip':'10.0.0.1','src_port':4000,'dest_ip':'192.0.2.2','dest_port':5000,'proto':'UDP',"
        "'ip_v':4,'pkt_src':'wire/pcap','metadata':{'flowbits':['x']},"
        "'alert':{'action':'allowed','gid':1,'signature_id':7,'rev':2,'signature':'say \\'a\\'',"
        "'category':'Misc activity','severity':3,"
        "'source':{'ip':'10.0.0.1','port':4000},'target':{'ip':'192.0.2.2','port':5000},"
        "'metadata':{'b\\'ad':['w'],'k':['u','v']}},"
        "'app_proto':'failed','direction':'to_server','flow':{'pkts_toserver':1,'pkts_toclient':0,"
        "'bytes_toserver':43,'bytes_toclient':0,'start':'2023-11-14T22:13:20.000000+0000',"
        "'src_ip':'10.0.0.1','dest_ip':'192.0.2.2','src_port':4000,'dest_port':5000}}");
}

/* Many flows, over several chunks and batches. Some time out, some stay open, and the clock steps back. */
static Traffic *busy_traffic(void)
{
    Traffic *traffic = traffic_new();
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autofree char *filler = g_strnfill(1400, 'f');
    for (int i = 0; i < 4000; i++) {
        g_autofree char *client = g_strdup_printf("10.0.%d.%d:%d", i % 7, i % 50, 1024 + i);
        g_autofree char *server = g_strdup_printf("192.0.2.%d:80", g_rand_int_range(rand, 1, 30));
        TrafficTcp *tcp = traffic_connect(traffic, client, server);
        traffic_send(tcp, TO_SERVER, BYTES("GET /a HTTP/1.1\r\nHost: a\r\n\r\n"));
        if (g_rand_boolean(rand)) {
            traffic_say(tcp, TO_CLIENT, BYTES("HTTP/1.1 200 OK\r\n\r\n"));
            traffic_say(tcp, TO_CLIENT, bytes_of_text(filler));
            traffic_close(tcp);
        }
        traffic->now += g_rand_int_range(rand, -SECOND, 2 * SECOND);
    }
    return traffic;
}

static void output_is_the_same_on_any_number_of_threads(void)
{
    g_autoptr(Traffic) traffic = busy_traffic();
    Scanning scanning = {
        HTTP
        "(http.uri; content:\"/a\"; sid:1;)\n" HTTP
        "(http.uri; content:\"/a\"; threshold:type threshold,track by_dst,count 3,seconds 90; sid:2;)\n" HTTP
        "(file.data; content:\"ffff\"; xbits:toggle,x,track ip_src; sid:3;)\n" HTTP
        "(http.method; content:\"GET\"; xbits:isset,x,track ip_dst; sid:4;)",
        .flags = "--threads 1",
    };
    g_autoptr(Scanned) alone = scan_traffic(traffic, scanning);
    g_assert_cmpuint(json_array_size(alone->alerts), >, 6000);
    g_assert_nonnull(strstr(alone->eve, "flow timeout"));

    const char *const flags[] = { "--threads 3", "--threads 8" };
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        scanning.flags = flags[i];
        g_autoptr(Scanned) together = scan_traffic(traffic, scanning);
        g_assert_true(strcmp(alone->eve, together->eve) == 0);
    }
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", true);
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/detection/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], case_gives_its_alerts);
    }
    g_test_add_func("/detection/once-for-each-transaction", rule_alerts_once_for_each_transaction);
    g_test_add_func("/detection/files-tried-apart-are-counted", files_that_are_tried_apart_are_counted);
    g_test_add_func("/detection/alerts-past-the-limit-are-counted", alerts_past_the_limit_are_counted);
    g_test_add_func("/eve/record-has-its-fields", record_has_the_fields_of_eve);
    g_test_add_func("/eve/same-on-any-number-of-threads", output_is_the_same_on_any_number_of_threads);
    return g_test_run();
}
