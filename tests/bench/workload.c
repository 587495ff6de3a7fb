/*
 * A workload that needs no download: web pages, downloads and DNS, in made-up words, and rules on those
 * words.
 */
#include "tests/bench/bench.h"
#include "tests/support/traffic.h"

enum { FLOWS = 6000, RULES = 20000, COMMON_WORDS = 3000, MAX_BODY = 60000, PLANT_ONE_IN = 50 };

/* The same number always gives the same word. Numbers from COMMON_WORDS on are the rules' own. */
static void append_word(GString *out, uint32_t number)
{
    static const char consonants[] = "bcdfghklmnprstvw", vowels[] = "aeio";
    uint64_t bits = (number + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);
    for (unsigned left = number < COMMON_WORDS ? 1 + number % 4 : 5; left > 0; left--, bits <<= 6) {
        g_string_append_c(out, consonants[bits >> 60]);
        g_string_append_c(out, vowels[bits >> 58 & 3]);
    }
}

static void append_any_word(GString *out, GRand *rand, bool may_alert)
{
    bool plant = may_alert && g_rand_int_range(rand, 0, PLANT_ONE_IN) == 0;
    append_word(out, plant ? COMMON_WORDS + g_rand_int_range(rand, 0, RULES)
                           : g_rand_int_range(rand, 0, COMMON_WORDS));
}

static void write_rules(const char *path)
{
    static const struct {
        const char *before, *after;
    } shapes[] = {
        { "http any any -> any any (flow:to_server; http.uri; content:\"/", "\"; nocase;" },
        { "http any any -> any any (flow:to_client; file.data; content:\"", "\"; pcre:\"/^\\s\\w+/R\";" },
        { "dns any any -> any any (dns.query; content:\"", ".test\"; endswith;" },
        { "tcp any any -> any any (flow:established; content:\"", "\"; content:\" \"; within:9;" },
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < RULES; i++) {
        g_string_append_printf(text, "alert %s", shapes[i % G_N_ELEMENTS(shapes)].before);
        append_word(text, COMMON_WORDS + i);
        g_string_append_printf(text, "%s sid:%u;)\n", shapes[i % G_N_ELEMENTS(shapes)].after, i + 1);
    }
    g_assert_true(g_file_set_contents(path, text->str, (gssize)text->len, NULL));
}

static Bytes bytes_of_string(const GString *string)
{
    return (Bytes){ (const uint8_t *)string->str, string->len };
}

static void add_query(Traffic *traffic, GRand *rand, const char *client)
{
    g_autoptr(GString) query = g_string_new_len("\0\1\1\0\0\1\0\0\0\0\0\0?", 13);
    append_any_word(query, rand, true);
    query->str[12] = (char)(query->len - 13);
    g_string_append_len(query, "\4test\0\0\1\0\1", 10);
    traffic_udp(traffic, client, "192.0.2.53:53", bytes_of_string(query));
}

static GString *make_body(GRand *rand)
{
    GString *body = g_string_new(NULL);
    bool is_text = g_rand_boolean(rand);
    append_any_word(body, rand, true);
    for (size_t size = (size_t)g_rand_int_range(rand, 100, MAX_BODY); body->len < size;) {
        uint32_t noise = g_rand_int(rand);
        if (is_text)
            append_any_word(g_string_append_c(body, ' '), rand, false);
        else
            g_string_append_len(body, (const char *)&noise, sizeof noise);
    }
    return body;
}

static void add_exchange(Traffic *traffic, GRand *rand, const char *client)
{
    enum { BYTES_PER_ACK = 2 * 1460 };
    TrafficTcp *tcp = traffic_connect(traffic, client, "192.0.2.80:80");
    g_autoptr(GString) message = g_string_new("GET /");
    append_any_word(message, rand, true);
    g_string_append(message, " HTTP/1.1\r\nHost: www.test\r\nUser-Agent: bench\r\nAccept: */*\r\n\r\n");
    traffic_say(tcp, TO_SERVER, bytes_of_string(message));

    g_autoptr(GString) body = make_body(rand);
    g_string_printf(message, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n", body->len);
    g_string_append_len(message, body->str, (gssize)body->len);
    for (Bytes left = bytes_of_string(message); left.length > 0; left = bytes_after(left, BYTES_PER_ACK))
        traffic_say(tcp, TO_CLIENT, bytes_head(left, BYTES_PER_ACK));
    traffic_close(tcp);
}

void workload_write(const char *capture_path, const char *rules_path)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    g_autoptr(Traffic) traffic = traffic_new();
    for (unsigned i = 0; i < FLOWS; i++) {
        g_autofree char *client = g_strdup_printf("10.0.%u.%u:%u", i / 250, 1 + i % 250, 20000 + i);
        add_query(traffic, rand, client);
        add_exchange(traffic, rand, client);
    }
    traffic_save(traffic, capture_path);
    write_rules(rules_path);
}
