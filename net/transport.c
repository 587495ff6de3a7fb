#include "net/transport.h"

#include <errno.h>
#include <event2/util.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

static const Io end_of_stream = { .status = IO_LOST, .reason = "the other end closed the link" };

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
} Ancillary;

Transport transport_open(int fd, SSL *tls)
{
    evutil_make_socket_nonblocking(fd);
    if (tls && !SSL_set_fd(tls, fd))
        g_error("out of memory for a link");
    return (Transport){ .fd = fd, .tls = tls, .descriptor = -1 };
}

void transport_drop_descriptor(Transport *transport)
{
    if (transport->descriptor >= 0)
        close(transport->descriptor);
    transport->descriptor = -1;
}

void transport_close(Transport *transport)
{
    transport_drop_descriptor(transport);
    SSL_free(transport->tls);
    close(transport->fd);
}

/* SSL_get_error() reads both of these, so neither may hold anything older than the call that it explains. */
static void forget_errors(void)
{
    ERR_clear_error();
    errno = 0;
}

static Io tls_outcome(const Transport *transport, int result, size_t count)
{
    switch (SSL_get_error(transport->tls, result)) {
    case SSL_ERROR_NONE:
        return (Io){ .status = IO_DONE, .count = count };
    case SSL_ERROR_WANT_READ:
        return (Io){ .status = IO_WANTS_READ };
    case SSL_ERROR_WANT_WRITE:
        return (Io){ .status = IO_WANTS_WRITE };
    case SSL_ERROR_SSL: {
        const char *reason = ERR_reason_error_string(ERR_get_error());
        ERR_clear_error(); /* the queue is the thread's, and others read it too */
        return (Io){ .status = IO_BAD_TLS, .reason = reason ? reason : "unknown error" };
    }
    default:
        /* OpenSSL 3.0 takes it for a failure if the flush after a key update meets a full socket. */
        if (errno == EAGAIN && SSL_want_write(transport->tls))
            return (Io){ .status = IO_WANTS_WRITE };
        return errno ? (Io){ .status = IO_LOST, .reason = g_strerror(errno) } : end_of_stream;
    }
}

static Io socket_outcome(ssize_t count, IoStatus when_blocked)
{
    if (count > 0)
        return (Io){ .status = IO_DONE, .count = count };
    if (count == 0)
        return end_of_stream;
    if (errno == EAGAIN || errno == EINTR)
        return (Io){ .status = when_blocked };
    return (Io){ .status = IO_LOST, .reason = g_strerror(errno) };
}

/* Once it takes the other end to have shut down, OpenSSL returns from the read. */
static void count_aside(int is_sent, G_GNUC_UNUSED int version, int content_type,
                        G_GNUC_UNUSED const void *message, G_GNUC_UNUSED size_t length, SSL *tls, void *data)
{
    Transport *transport = data;
    if (!is_sent && content_type == SSL3_RT_HANDSHAKE && ++transport->asides > TRANSPORT_MAX_ASIDES)
        SSL_set_shutdown(tls, SSL_RECEIVED_SHUTDOWN);
}

Io transport_handshake(Transport *transport)
{
    if (!transport->tls)
        return (Io){ .status = IO_DONE };
    forget_errors();
    Io io = tls_outcome(transport, SSL_do_handshake(transport->tls), 0);
    if (io.status == IO_DONE) {
        SSL_set_msg_callback(transport->tls, count_aside);
        SSL_set_msg_callback_arg(transport->tls, transport);
    }
    return io;
}

static Io read_local(Transport *transport, struct iovec room)
{
    Ancillary ancillary;
    struct msghdr message = {
        .msg_iov = &room,
        .msg_iovlen = 1,
        .msg_control = &ancillary,
        .msg_controllen = CMSG_LEN(sizeof(int)), /* the kernel closes any descriptor after the first */
    };
    ssize_t count = recvmsg(transport->fd, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *passed = count > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (passed && passed->cmsg_type == SCM_RIGHTS && passed->cmsg_len == CMSG_LEN(sizeof(int))) {
        transport_drop_descriptor(transport);
        memcpy(&transport->descriptor, CMSG_DATA(passed), sizeof(int));
    }
    return socket_outcome(count, IO_WANTS_READ);
}

Io transport_read(Transport *transport, uint8_t *room, size_t size)
{
    if (!transport->tls)
        return read_local(transport, (struct iovec){ room, size });
    size_t count = 0;
    forget_errors();
    int result = SSL_read_ex(transport->tls, room, size, &count);
    if (transport->asides > TRANSPORT_MAX_ASIDES)
        return (Io){ .status = IO_BAD_TLS, .reason = "handshake messages keep coming, and no data" };
    if (result == 1)
        transport->asides = 0;
    return tls_outcome(transport, result, count);
}

static Io write_local(const Transport *transport, Bytes bytes, int descriptor)
{
    struct iovec data = { (void *)bytes.at, bytes.length };
    struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
    Ancillary ancillary = { .room = { 0 } };
    if (descriptor >= 0) {
        message.msg_control = &ancillary;
        message.msg_controllen = sizeof ancillary;
        ancillary.header.cmsg_len = CMSG_LEN(sizeof(int));
        ancillary.header.cmsg_level = SOL_SOCKET;
        ancillary.header.cmsg_type = SCM_RIGHTS;
        memcpy(ancillary.room + CMSG_LEN(0), &descriptor, sizeof(int));
    }
    return socket_outcome(sendmsg(transport->fd, &message, MSG_NOSIGNAL), IO_WANTS_WRITE);
}

/* Writes are partial, so each is one record. The update goes out ahead of the next. */
static void count_record(Transport *transport)
{
    if (++transport->records_under_key >= TRANSPORT_RECORDS_PER_KEY &&
        SSL_key_update(transport->tls, SSL_KEY_UPDATE_NOT_REQUESTED))
        transport->records_under_key = 0;
}

Io transport_write(Transport *transport, Bytes bytes, int descriptor)
{
    if (!transport->tls)
        return write_local(transport, bytes, descriptor);
    size_t count = 0;
    forget_errors();
    int result = SSL_write_ex(transport->tls, bytes.at, bytes.length, &count);
    if (result == 1)
        count_record(transport);
    return tls_outcome(transport, result, count);
}

/* A call for each record of 16 KiB would cost more than the cipher, and wake the other end as often. */
void transport_gather(Transport *transport)
{
    enum { GATHERED_SIZE = 288 << 10 }; /* a frame of packets, and still within a core's cache */
    BIO *socket = SSL_get_wbio(transport->tls), *buffer = BIO_new(BIO_f_buffer());
    if (!buffer || BIO_set_write_buffer_size(buffer, GATHERED_SIZE) != 1 || !BIO_up_ref(socket))
        g_error("out of memory for a link's buffer");
    SSL_set0_wbio(transport->tls, BIO_push(buffer, socket));
}

Io transport_flush(Transport *transport)
{
    BIO *out = transport->tls ? SSL_get_wbio(transport->tls) : NULL;
    forget_errors();
    if (!out || BIO_flush(out) > 0)
        return (Io){ .status = IO_DONE };
    return BIO_should_retry(out) ? (Io){ .status = IO_WANTS_WRITE } : socket_outcome(-1, IO_WANTS_WRITE);
}
