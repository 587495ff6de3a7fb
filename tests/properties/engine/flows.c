/* Random flows. Their alphabets are small, so that a rule made for one often matches others. */
#include "tests/properties/engine/sketch.h"

#define ANY_BYTES BYTES("aaabbAB12 \0\1\2\3")
#define FIELD_BYTES BYTES("aaabbAB12  ")
#define PATH_BYTES BYTES("aaabbAB12")

/* A few are long enough to pass the part of a buffer that has a filter of its own. */
static GString *invent_text(const char *first, Bytes alphabet, const char *last)
{
    GString *text = g_string_new(first);
    append_random(text, alphabet, pick(1, 20));
    if (chance(15)) {
        append_random(text, BYTES("cdefghijklmnopqrstuvwxyz"), pick(90, 300));
        append_random(text, alphabet, pick(0, 20));
    }
    return g_string_append(text, last);
}

static Message invent_request(void)
{
    Message request = { .from_client = true, .texts[PAYLOAD] = g_string_new(NULL) };
    const GString *uri = request.texts[URI] = invent_text("/", PATH_BYTES, "");
    const GString *agent = request.texts[USER_AGENT] = invent_text("a", FIELD_BYTES, "b");
    const GString *body = request.texts[REQUEST_BODY] = invent_text("a", ANY_BYTES, "");
    g_string_printf(request.texts[PAYLOAD],
                    "POST %s HTTP/1.1\r\nUser-Agent: %s\r\nContent-Length: %zu\r\n\r\n", uri->str, agent->str,
                    body->len);
    g_string_append_len(request.texts[PAYLOAD], body->str, (gssize)body->len);
    return request;
}

FlowSketch flow_invent(int client_port)
{
    static const Host pairs[][2] = {
        { HOST_A, HOST_B }, { HOST_A, HOST_C }, { HOST_B, HOST_D }, { HOST_C, HOST_A }, { HOST6_A, HOST6_B },
    };
    static const int server_ports[] = { 80, 81, 9000 };
    const Host *hosts = PICK(pairs);
    FlowSketch flow = { .client = { hosts[0], client_port }, .server = { hosts[1], PICK(server_ports) } };
    flow.carrier = pick(OVER_UDP, OVER_HTTP);
    if (flow.carrier == OVER_HTTP) {
        flow.messages[flow.count++] = invent_request();
        return flow;
    }
    flow.count = pick(1, flow.carrier == OVER_UDP ? MAX_MESSAGES : 2);
    for (int i = 0; i < flow.count; i++) {
        flow.messages[i].from_client = i == 0 || (flow.carrier == OVER_UDP && chance(50));
        flow.messages[i].texts[PAYLOAD] = invent_text("", ANY_BYTES, "");
    }
    return flow;
}

void flow_clear(FlowSketch *flow)
{
    for (int i = 0; i < flow->count; i++)
        for (Source source = 0; source < SOURCES; source++)
            if (flow->messages[i].texts[source])
                g_string_free(flow->messages[i].texts[source], true);
}

static char *party_text(Party party)
{
    static const char *const addresses[] = {
        [HOST_A] = "10.0.0.1",  [HOST_B] = "10.0.1.2",       [HOST_C] = "192.0.2.3",
        [HOST_D] = "192.0.2.4", [HOST6_A] = "[2001:db8::1]", [HOST6_B] = "[2001:db8:1::2]",
    };
    return g_strdup_printf("%s:%d", addresses[party.host], party.port);
}

void flow_send(const FlowSketch *flow, Traffic *traffic, unsigned frames[MAX_MESSAGES])
{
    g_autofree char *client = party_text(flow->client), *server = party_text(flow->server);
    TrafficTcp *tcp = flow->carrier == OVER_UDP ? NULL : traffic_connect(traffic, client, server);
    for (int i = 0; i < flow->count; i++) {
        bool from_client = flow->messages[i].from_client;
        Bytes payload = bytes_of_string(flow->messages[i].texts[PAYLOAD]);
        frames[i] = traffic->frames->len + 1;
        if (tcp)
            traffic_say(tcp, from_client ? TO_SERVER : TO_CLIENT, payload);
        else
            traffic_udp(traffic, from_client ? client : server, from_client ? server : client, payload);
    }
    if (tcp)
        traffic_close(tcp);
}
