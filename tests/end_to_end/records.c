/* Capture + configuration = records. The expected texts are Suricata 8's for the same traffic. */
#include <glib/gstdio.h>
#include <unistd.h>

#include "tests/support/scanning.h"

#define ALL_TYPES \
    "types: [alert, flow, dns, ssh, smtp, files, {http: {extended: yes}}, {tls: {extended: yes}}]"
#define RANDOM "thirty-two bytes, hardly random."

static const char RULES[] =
    "alert http any any -> any any (msg:\"m\"; http.uri; content:\"/a\"; "
    "flowbits:set,seen; metadata:k v; target:dest_ip; "
    "threshold:type limit,track by_dst,count 1,seconds 600; sid:1;)\n"
    "alert udp any any -> any 9 (content:\"one\"; sid:2;)\n"
    "alert tls any any -> any any (flow:to_client; tls.random; content:\"hardly\"; sid:3;)\n";

static void converse(Traffic *traffic, const char *client, const char *server, Direction first,
                     const char *const *turns)
{
    TrafficTcp *tcp = traffic_connect(traffic, client, server);
    for (Direction side = first; *turns; turns++, side = direction_opposite(side))
        traffic_say(tcp, side, bytes_of_text(*turns));
    traffic_close(tcp);
}

static void fetch(Traffic *traffic, const char *client)
{
    converse(traffic, client, "10.0.0.2:80", TO_SERVER,
             (const char *[]){ "GET /a HTTP/1.1\r\nHost: h\r\nX-Forwarded-For: 192.0.2.1, 192.0.2.2\r\n\r\n",
                               "HTTP/1.1 200 OK\r\nServer: s\r\nContent-Length: 2\r\n\r\nhi", NULL });
}

static void resume_tls(Traffic *traffic)
{
    TrafficTcp *tcp = traffic_connect(traffic, "10.0.0.1:4002", "10.0.0.2:443");
    traffic_say(tcp, TO_SERVER, BYTES("\x16\3\1\0\x2f\1\0\0\x2b\3\3" RANDOM "\2id\0\2\0\x2f\1\0"));
    traffic_say(tcp, TO_CLIENT, BYTES("\x16\3\3\0\x2c\2\0\0\x28\3\3" RANDOM "\2id\0\x2f\0\x14\3\3\0\1\1"));
    traffic_close(tcp);
}

static Traffic *day_of_traffic(void)
{
    Traffic *traffic = traffic_new();
    fetch(traffic, "10.0.0.1:4000");
    fetch(traffic, "10.0.0.1:4001");
    resume_tls(traffic);
    converse(traffic, "10.0.0.1:4003", "10.0.0.2:22", TO_SERVER,
             (const char *[]){ "SSH-2.0-c\r\n", "SSH-2.0-s\r\n", NULL });
    converse(traffic, "10.0.0.1:4004", "10.0.0.2:25", TO_CLIENT,
             (const char *[]){ "220 hi\r\n", "HELO c\r\n", "250 ok\r\n", "MAIL FROM:<a@b>\r\n", "250 ok\r\n",
                               "RCPT TO:<c@d>\r\n", "250 ok\r\n", "DATA\r\n", "354 go\r\n",
                               "From: a@b\r\nContent-Disposition: attachment; filename=f\r\n\r\nabc\r\n.\r\n",
                               "250 ok\r\n", NULL });
    traffic_udp(traffic, "10.0.0.1:4005", "10.0.0.2:53", BYTES("\0\7\1\0\0\1\0\0\0\0\0\0\1x\0\0\1\0\1"));
    traffic_udp(traffic, "10.0.0.2:53", "10.0.0.1:4005",
                BYTES("\0\7\x81\x80\0\1\0\1\0\0\0\0\1x\0\0\1\0\1\xc0\x0c\0\1\0\1\0\0\0\5\0\4\1\2\3\4"));
    traffic->now += 100 * SECOND;
    traffic_udp(traffic, "10.0.0.1:4006", "10.0.0.2:9", BYTES("one\0\n"));
    return traffic;
}

static Scanned *scan_with(const Traffic *traffic, const char *options, unsigned threads)
{
    g_autofree char *path = NULL,
                    *yaml = g_strdup_printf("sensor-name: s1\noutputs: [{eve-log: {%s}}]", options);
    close(g_file_open_tmp("picket-XXXXXX.yaml", &path, NULL));
    g_assert_true(g_file_set_contents_full(path, yaml, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autofree char *quoted = g_shell_quote(path),
                    *flags = g_strdup_printf("-c %s --threads %u", quoted, threads);
    Scanned *scanned = scan_traffic(traffic, (Scanning){ .rules = RULES, .flags = flags });
    g_assert_no_errno(g_remove(path));
    return scanned;
}

typedef struct {
    const char *name, *options;
    unsigned count;      /* of the lines that match */
    const char *pattern; /* with ' for " */
} Case;

static const Case cases[] = {
    { "alerts-only-by-default", "community-id: no", 3, "{*" },
    { "host", ALL_TYPES, 3, "*'alert'*,'host':'s1'}" },
    { "http", ALL_TYPES, 2,
      "*'event_type':'http','src_ip':'10.0.0.1'*'metadata':{'flowbits':['seen']},'tx_id':0,'http':{'hostname'"
      ":'h',"
      "'url':'/a','xff':'192.0.2.1, "
      "192.0.2.2','http_method':'GET','protocol':'HTTP/1.1','status':200,'length':2}*" },
    { "http/brief", "types: [http]", 2, "*'url':'/a','xff':'192.0.2.1, 192.0.2.2'},*" },
    { "http/custom", "types: [{http: {custom: [server]}}]", 2,
      "*2.2','response_headers':[{'name':'Server','value':'s'}]}*" },
    { "fileinfo/http", ALL_TYPES, 2,
      "*'fileinfo','src_ip':'10.0.0.2'*'app_proto':'http','fileinfo':{'filename':'/"
      "a','gaps':false,'state':'CLOSED',"
      "'stored':false,'size':2,'tx_id':0}*" },
    { "fileinfo/smtp", ALL_TYPES, 1, "*'app_proto':'smtp','fileinfo':{'filename':'f'*" },
    { "dns", ALL_TYPES, 1,
      "*'dns':{'version':3,'type':'response','tx_id':1,'id':7,'flags':'8180'*'ttl':5,'rdata':'1.2.3.4'}],"
      "'grouped':{'A':['1.2.3.4']}}*" },
    { "dns/requests-off", "types: [{dns: {requests: no}}]", 1, "{*" },
    { "dns/other-types", "types: [{dns: {types: [mx, aaaa]}}]", 0, "{*" },
    { "dns/grouped-only", "types: [{dns: {formats: [grouped]}}]", 1, "*'rrtype':'A'}],'grouped'*" },
    { "tls", ALL_TYPES, 1, "*'tls':{'session_resumed':true,'version':'TLS 1.2','ja4':'t12i*" },
    { "tls/alert-names-no-resumption", "types: [alert]", 1, "*'signature_id':3,*'tls':{'version':*" },
    { "tls/resumption-off", "types: [{tls: {session-resumption: no}}]", 0, "{*" },
    { "ssh", ALL_TYPES, 1,
      "*'ssh':{'client':{'proto_version':'2.0','software_version':'c'},'server':{'proto_version':'2.0',*" },
    { "smtp", ALL_TYPES, 1,
      "*'tx_id':0,'smtp':{'helo':'c','mail_from':'<a@b>','rcpt_to':['<c@d>']},'email':{'from':'a@b',*" },
    { "flow/each-once", "types: [flow]", 7, "{*" },
    { "flow/tcp", ALL_TYPES, 1,
      "*'src_port':4000*'state':'closed','reason':'timeout','alerted':true,'tx_cnt':1}*'tcp':{'tcp_flags':'"
      "1b',*" },
    { "flow/alert-held-back", ALL_TYPES, 1, "*'src_port':4001*'alerted':false*" },
    { "flow/open-at-the-end", ALL_TYPES, 1, "*'age':0,'state':'new','reason':'shutdown','alerted':true}*" },
    { "alert/payload", "types: [{alert: {payload: yes, payload-printable: yes, payload-length: yes}}]", 1,
      "*'payload':'b25lAAo=','payload_length':5,'payload_printable':'one.\\n','stream':0,*" },
    { "alert/stream", "types: [{alert: {payload-printable: yes, payload-buffer-size: 6}}]", 1,
      "*'payload_printable':'GET /a','stream':1,*" },
    { "alert/packet", "types: [{alert: {packet: yes}}]", 3,
      "*'packet':'*','packet_info':{'linktype':1,'linktype_name':'EN10MB'}*" },
    { "alert/rule-text", "types: [{alert: {metadata: {rule: {raw: yes}}}}]", 1,
      "*'metadata':{'k':['v']},'rule':'alert http *sid:1;)'}*" },
    { "alert/no-metadata", "metadata: no, types: [{alert: {metadata: no}}]", 1,
      "*'wire/pcap','tx_id':0,*'port':80}},'app_proto':'http','direction':'to_server','host':'s1'}" },
    { "xff/extra", "xff: {enabled: yes}", 1, "*'src_ip':'10.0.0.1'*'xff':'192.0.2.2'},*" },
    { "xff/overwrite", "xff: {enabled: yes, mode: overwrite, deployment: forward}, types: [files]", 2,
      "*'src_ip':'10.0.0.2','src_port':80,'dest_ip':'192.0.2.1',*" },
    { "xff/overwrite-source", "xff: {enabled: yes, mode: overwrite}", 1,
      "*'src_ip':'192.0.2.2',*'source':{'ip':'192.0.2.2','port':4000},'target':{'ip':'10.0.0.2',*" },
    { "stats", "types: [alert, stats]", 1,
      "*'event_type':'stats','stats':{'uptime':*'flow':{*'total':7,*'alert':3,*" },
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_autoptr(Traffic) traffic = day_of_traffic();
    g_autoptr(Scanned) scanned = scan_with(traffic, row->options, 1);
    g_autofree char *pattern = g_strdelimit(g_strdup(row->pattern), "'", '"');
    g_auto(GStrv) lines = g_strsplit(scanned->eve, "\n", -1);
    unsigned count = 0;
    for (char **line = lines; *line; line++)
        count += g_pattern_match_simple(pattern, *line);
    if (count != row->count)
        g_test_fail_printf("%u lines match, not %u, in:\n%s", count, row->count, scanned->eve);
}

/* There are enough flows to fill several sheets, both as they time out and at the end of the input. */
static void test_threads_change_nothing(void)
{
    g_autoptr(Traffic) traffic = day_of_traffic();
    for (unsigned i = 0; i < 3000; i++) {
        g_autofree char *client = g_strdup_printf("10.1.%u.%u:5000", i / 250, i % 250 + 1);
        fetch(traffic, client);
        traffic->now += SECOND / 20;
    }
    g_autoptr(Scanned) one = scan_with(traffic, ALL_TYPES, 1), five = scan_with(traffic, ALL_TYPES, 5);
    g_assert_cmpuint(json_array_size(one->alerts), >, 9000);
    g_assert_true(g_str_equal(one->eve, five->eve));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/records/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/records/threads-change-nothing", test_threads_change_nothing);
    return g_test_run();
}
