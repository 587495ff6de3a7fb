#include "tests/cluster/probe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/socket.h"

enum { PATIENCE_MS = 60000 };

int probe_connect(const TestNode *node)
{
    int fd = socket_connect(node->address, PATIENCE_MS, -1, NULL);
    g_assert_no_errno(fcntl(fd, F_SETFL, 0));
    return fd;
}

SSL *probe_open(const TestNode *node, const Identity *identity)
{
    SSL *probe = identity_new_tls(identity);
    SSL_set_fd(probe, probe_connect(node));
    g_assert_cmpint(SSL_connect(probe), ==, 1);
    return probe;
}

SSL *probe_accept(int listener, const Identity *identity)
{
    g_assert_cmpint(poll(&(struct pollfd){ listener, POLLIN }, 1, PATIENCE_MS), ==, 1);
    SSL *probe = identity_new_tls(identity);
    SSL_set_fd(probe, accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    g_assert_cmpint(SSL_accept(probe), ==, 1);
    return probe;
}

void probe_close(SSL *probe)
{
    close(SSL_get_fd(probe));
    SSL_free(probe);
}

static void write_all(SSL *probe, Bytes bytes)
{
    for (size_t count; bytes.length > 0; bytes = bytes_after(bytes, count))
        g_assert_true(SSL_write_ex(probe, bytes.at, bytes.length, &count));
}

static void read_all(SSL *probe, uint8_t *room, size_t size)
{
    for (size_t count; size > 0; room += count, size -= count)
        g_assert_true(SSL_read_ex(probe, room, size, &count));
}

void probe_send_header(SSL *probe, FrameHeader header)
{
    uint8_t prefix[FRAME_HEADER_SIZE];
    frame_header_encode(&header, prefix);
    write_all(probe, (Bytes){ prefix, sizeof prefix });
}

void probe_send(SSL *probe, uint8_t type, uint64_t id, Bytes body)
{
    probe_send_header(probe, (FrameHeader){ PROTOCOL_NEWEST, type, .length = body.length, .id = id });
    write_all(probe, body);
}

GBytes *probe_receive(SSL *probe, FrameHeader *header)
{
    uint8_t prefix[FRAME_HEADER_SIZE];
    read_all(probe, prefix, sizeof prefix);
    *header = frame_header_decode(prefix);
    uint8_t *body = g_malloc0(header->length + 1);
    read_all(probe, body, header->length);
    return g_bytes_new_take(body, header->length);
}

uint64_t probe_await(SSL *probe, FrameType type, const char *words)
{
    for (;;) {
        FrameHeader header;
        g_autoptr(GBytes) body = probe_receive(probe, &header);
        const char *text = g_bytes_get_data(body, NULL);
        if (header.type != type)
            continue;
        if (!strstr(text, words))
            g_error("expected '%s' in '%s'", words, text);
        return header.id;
    }
}
