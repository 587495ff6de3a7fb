/* What TLS needs beyond reading and writing: fresh keys, and an end to messages that carry nothing. */
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "net/transport.h"

typedef struct {
    Transport writer, reader;
} Pair;

static void set_up(Pair *pair, G_GNUC_UNUSED const void *row)
{
    int fds[2];
    g_assert_no_errno(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    g_autoptr(Identity) identity = identity_generate();
    pair->writer = transport_open(fds[0], identity_new_tls(identity));
    pair->reader = transport_open(fds[1], identity_new_tls(identity));
    SSL_set_connect_state(pair->writer.tls);
    SSL_set_accept_state(pair->reader.tls);
    g_assert_cmpuint(transport_handshake(&pair->writer).status, ==, IO_WANTS_READ);
    g_assert_cmpuint(transport_handshake(&pair->reader).status, ==, IO_WANTS_READ);
    g_assert_cmpuint(transport_handshake(&pair->writer).status, ==, IO_DONE);
    g_assert_cmpuint(transport_handshake(&pair->reader).status, ==, IO_DONE);
    transport_gather(&pair->writer);
}

static void tear_down(Pair *pair, G_GNUC_UNUSED const void *row)
{
    transport_close(&pair->writer);
    transport_close(&pair->reader);
}

static IoStatus pass_a_byte(Pair *pair)
{
    uint8_t byte;
    g_assert_cmpuint(transport_write(&pair->writer, BYTES("x"), -1).status, ==, IO_DONE);
    g_assert_cmpuint(transport_flush(&pair->writer).status, ==, IO_DONE);
    return transport_read(&pair->reader, &byte, 1).status;
}

static void test_keys_are_renewed(Pair *pair, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i < 2 * TRANSPORT_MAX_ASIDES; i++) {
        pair->writer.records_under_key = TRANSPORT_RECORDS_PER_KEY - 1;
        g_assert_cmpuint(pass_a_byte(pair), ==, IO_DONE);
        g_assert_cmpint(SSL_get_key_update_type(pair->writer.tls), ==, SSL_KEY_UPDATE_NOT_REQUESTED);
        g_assert_cmpuint(pass_a_byte(pair), ==, IO_DONE);
        g_assert_cmpint(SSL_get_key_update_type(pair->writer.tls), ==, SSL_KEY_UPDATE_NONE);
    }
}

/* The update is written when the socket and the gathered records leave it no room. */
static void test_renewal_waits_for_room(Pair *pair, G_GNUC_UNUSED const void *row)
{
    static uint8_t block[16 << 10];
    size_t written = 0, read = 0;
    while (written < 100 * sizeof block) {
        pair->writer.records_under_key = TRANSPORT_RECORDS_PER_KEY - 1;
        Io io = transport_write(&pair->writer, (Bytes){ block, sizeof block }, -1);
        written += io.count;
        if (io.status == IO_DONE)
            continue;
        g_assert_cmpuint(io.status, ==, IO_WANTS_WRITE);
        for (uint8_t room[4096]; (io = transport_read(&pair->reader, room, sizeof room)).status == IO_DONE;)
            read += io.count;
        g_assert_cmpuint(io.status, ==, IO_WANTS_READ);
    }
    g_assert_cmpuint(read, >, written / 2);
}

static void test_endless_updates(Pair *pair, G_GNUC_UNUSED const void *row)
{
    for (int i = 0; i < 10 * TRANSPORT_MAX_ASIDES; i++) {
        g_assert_true(SSL_key_update(pair->writer.tls, SSL_KEY_UPDATE_NOT_REQUESTED));
        g_assert_cmpint(SSL_do_handshake(pair->writer.tls), ==, 1);
    }
    g_assert_cmpuint(pass_a_byte(pair), ==, IO_BAD_TLS);
    g_assert_cmpuint(pair->reader.asides, ==, TRANSPORT_MAX_ASIDES + 1);
    g_assert_cmpuint(ERR_peek_error(), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/transport/keys/are-renewed", Pair, NULL, set_up, test_keys_are_renewed, tear_down);
    g_test_add("/transport/keys/renewal-waits-for-room", Pair, NULL, set_up, test_renewal_waits_for_room,
               tear_down);
    g_test_add("/transport/refuses-endless-updates", Pair, NULL, set_up, test_endless_updates, tear_down);
    return g_test_run();
}
