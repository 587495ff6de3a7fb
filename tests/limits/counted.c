/* Just within a parser's limit nothing is counted, and just past it, its counter is 1. */
#include "tests/support/scanning.h"

#define MAIL "EHLO a\r\nMAIL FROM:<a@b>\r\nRCPT TO:<b@c>\r\nDATA\r\n"
#define FORM \
    "POST / HTTP/1.1\r\nContent-Length: 20000\r\nContent-Type: multipart/form-data; boundary=b\r\n\r\n"
#define DNS_HEADER "\1\1\1\0\0\1\0\0\0\0\0\0"

static const char rules[] = "alert ip any any -> any any (file.data; content:\"needle\"; sid:1;)\n";

/* The client sends `lead`, so many times `repeated`, and `end`. */
typedef struct {
    const char *name;
    unsigned port;
    const char *lead, *repeated, *end;
    size_t most;
} Row;

static const Row rows[] = {
    { "http/repeated-field", 80, "GET / HTTP/1.1\r\nA: a\r\n", "A: a\r\n", "\r\n", 64 },
    { "http/line-of-a-form", 80, FORM "--b\r\nX:", "a", "\r\n\r\n", 16380 },
    { "ssh/banner", 22, "SSH-2.0-", "a", "\r\n", 4086 },
    { "ftp/command", 21, "USER ", "a", "\r\n", 4089 },
    { "smtp/command", 25, "EHLO ", "a", "\r\n", 4089 },
    { "smtp/header-field", 25, MAIL "X:", "a", "\r\n\r\n.\r\n", 8190 },
    { "smtp/file-name", 25, MAIL "Content-Disposition: attachment; filename=", "a", "\r\n\r\n.\r\n", 255 },
};

static json_int_t counted(const Traffic *traffic, const char *counter)
{
    g_autoptr(Scanned) scanned = scan_traffic(traffic, (Scanning){ rules, .flags = "--engine cpu" });
    return scanned_blind(scanned, counter);
}

static json_int_t counted_of_text(const Row *row, size_t repeats)
{
    g_autoptr(GString) text = g_string_new(row->lead);
    while (repeats-- > 0)
        g_string_append(text, row->repeated);
    g_autoptr(Traffic) traffic = traffic_new();
    g_autofree char *server = g_strdup_printf("192.0.2.1:%u", row->port);
    traffic_say(traffic_connect(traffic, "10.0.0.1:1000", server), TO_SERVER,
                bytes_of_text(g_string_append(text, row->end)->str));
    return counted(traffic, "field_limit");
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_assert_cmpint(counted_of_text(row, row->most), ==, 0);
    g_assert_cmpint(counted_of_text(row, row->most + 1), ==, 1);
}

static void test_dns_name(void)
{
    g_autoptr(GString) query = g_string_new_len(DNS_HEADER, sizeof DNS_HEADER - 1);
    for (int label = 0; label < 20; label++)
        g_string_append_printf(query, "%c%063d", 63, 0);
    g_string_append_len(query, "\0\0\1\0\1", 5);
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_udp(traffic, "10.0.0.1:1000", "192.0.2.1:53", BYTES(DNS_HEADER "\1a\0\0\1\0\1"));
    traffic_udp(traffic, "10.0.0.1:1000", "192.0.2.1:53", (Bytes){ (const uint8_t *)query->str, query->len });
    g_assert_cmpint(counted(traffic, "field_limit"), ==, 1);
}

static void test_tls_message(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_say(traffic_connect(traffic, "10.0.0.1:1000", "192.0.2.1:443"), TO_SERVER,
                BYTES("\x16\3\1\0\x10\1\4\0\1\3\3 a hello ."));
    g_assert_cmpint(counted(traffic, "field_limit"), ==, 1);
}

static void test_events(void)
{
    g_autoptr(Traffic) traffic = traffic_new();
    traffic_say(traffic_connect(traffic, "10.0.0.1:1000", "192.0.2.1:80"), TO_SERVER,
                BYTES("POST\t/\tHTTP/1.1\r\n folded\r\nno colon\r\nbad name: a\r\nA: a\r\nA: a\r\nA: a\r\n"
                      "Authorization: Odd\r\nContent-Length: 1\r\nContent-Length: 2\r\n"
                      "Transfer-Encoding: chunked\r\n\r\n1;a\r\na\r\nz\r\n"));
    g_assert_cmpint(counted(traffic, "event_limit"), ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/counted/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_row);
    }
    g_test_add_func("/counted/dns/name", test_dns_name);
    g_test_add_func("/counted/tls/message", test_tls_message);
    g_test_add_func("/counted/events", test_events);
    return g_test_run();
}
