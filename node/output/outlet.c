#include "node/output/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Linux queues a write of this size to a Unix socket whole or not at all. */
enum { STREAM_PIECE = 32 << 10 };

/* What a pipe is asked to hold, and what its pages or a socket's buffers may waste beside a line. */
enum { PIPE_SIZE = 1 << 20, SLACK = 16 << 10 };

static const char STANDARD_OUTPUT[] = "/dev/stdout";

char *outlet_path(const Destination *destination, const char *folder, time_t now)
{
    if (destination->medium == MEDIUM_SYSLOG)
        return g_strdup(destination->syslog_socket);
    if (g_str_equal(destination->filename, "-"))
        return g_strdup(STANDARD_OUTPUT);
    struct tm local = { 0 };
    char name[PATH_MAX];
    localtime_r(&now, &local);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* the pattern is the operator's, by design */
    if (strftime(name, sizeof name, destination->filename, &local) == 0)
        g_strlcpy(name, destination->filename, sizeof name);
#pragma GCC diagnostic pop
    return folder && !g_path_is_absolute(name) ? g_build_filename(folder, name, NULL) : g_strdup(name);
}

time_t outlet_next_turn(Rotation rotation, time_t now)
{
    if (rotation.seconds == 0)
        return 0;
    struct tm local = { 0 };
    localtime_r(&now, &local);
    return now + rotation.seconds - (rotation.on_the_clock ? (now + local.tm_gmtoff) % rotation.seconds : 0);
}

Outlet outlet_on(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || S_ISREG(status.st_mode))
        return (Outlet){ fd, OUTLET_FILE };
    if (S_ISSOCK(status.st_mode))
        return (Outlet){ fd, OUTLET_STREAM };
    if (S_ISFIFO(status.st_mode))
        fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE); /* it does no harm if this is refused */
    return (Outlet){ fd, S_ISFIFO(status.st_mode) || isatty(fd) ? OUTLET_PIPE : OUTLET_FILE };
}

static int connect_to(const char *path, int type)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* A run that was killed may have left half a line, which is not to spoil the next. */
static void end_last_line(Outlet outlet, const char *path)
{
    off_t size = outlet.fd >= 0 && outlet.kind == OUTLET_FILE ? lseek(outlet.fd, 0, SEEK_END) : 0;
    int reading = size > 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (reading < 0)
        return;
    char last;
    if (pread(reading, &last, 1, size - 1) == 1 && last != '\n')
        outlet_write(outlet, BYTES("\n"), 0);
    close(reading);
}

static Outlet open_file(const char *path, bool waits)
{
    if (g_str_equal(path, STANDARD_OUTPUT))
        return outlet_on(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0777);
    Outlet outlet =
        outlet_on(open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (waits ? 0 : O_NONBLOCK), 0666));
    end_last_line(outlet, path);
    return outlet;
}

Outlet outlet_open(Medium medium, const char *path, bool waits)
{
    if (medium == MEDIUM_FILE)
        return open_file(path, waits);
    if (medium == MEDIUM_UNIX_STREAM)
        return (Outlet){ connect_to(path, SOCK_STREAM), OUTLET_STREAM };
    return (Outlet){ connect_to(path, SOCK_DGRAM), OUTLET_DATAGRAM };
}

typedef struct {
    size_t size, free; /* the size is 0 if the kernel does not say */
} Room;

/* Any two pages of a pipe that follow each other hold at least one page of bytes. */
static Room room_in(Outlet outlet)
{
    int size = 0, queued = 0;
    bool is_pipe = outlet.kind == OUTLET_PIPE;
    if (is_pipe)
        size = fcntl(outlet.fd, F_GETPIPE_SZ);
    else
        getsockopt(outlet.fd, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){ sizeof size });
    if (size < SLACK || ioctl(outlet.fd, is_pipe ? FIONREAD : SIOCOUTQ, &queued) != 0)
        return (Room){ 0 };
    return (Room){ size - SLACK, MAX(size - SLACK - (is_pipe ? 2 : 1) * (ssize_t)queued, 0) };
}

/*
 * How much of `lines` to write at once, so that a reader that stalls is left with whole ones. That is 0 while
 * the first is long and has no room. Only one that will never have room goes in pieces.
 */
static size_t piece_size(Outlet outlet, Bytes lines)
{
    size_t first = (size_t)((const uint8_t *)memchr(lines.at, '\n', lines.length) + 1 - lines.at);
    size_t sure = outlet.kind == OUTLET_PIPE ? PIPE_BUF : STREAM_PIECE;
    if (outlet.kind == OUTLET_DATAGRAM)
        return first;
    if (first <= sure)
        return (size_t)((const uint8_t *)memrchr(lines.at, '\n', MIN(lines.length, sure)) + 1 - lines.at);
    Room room = room_in(outlet);
    return first > room.size ? sure : first <= room.free ? first : 0;
}

/* O_NONBLOCK would reach whoever shares a pipe. One that polls as ready takes PIPE_BUF bytes at once. */
ssize_t outlet_write(Outlet outlet, Bytes lines, int wait_ms)
{
    if (outlet.kind == OUTLET_FILE)
        return TEMP_FAILURE_RETRY(write(outlet.fd, lines.at, lines.length));
    for (struct pollfd watched = { outlet.fd, POLLOUT }; poll(&watched, 1, wait_ms) > 0;) {
        bool is_deserted = outlet.kind != OUTLET_DATAGRAM && watched.revents & (POLLERR | POLLHUP);
        size_t size = is_deserted ? 1 : piece_size(outlet, lines); /* a byte is enough to learn the cause */
        if (size > 0)
            return TEMP_FAILURE_RETRY(outlet.kind == OUTLET_PIPE
                                          ? write(outlet.fd, lines.at, size)
                                          : send(outlet.fd, lines.at, size, MSG_DONTWAIT | MSG_NOSIGNAL));
        if (wait_ms-- == 0)
            break;
        g_usleep(G_TIME_SPAN_MILLISECOND); /* poll() cannot wait for a given amount of room */
    }
    errno = EAGAIN;
    return -1;
}

void outlet_take_back(Outlet outlet, size_t count)
{
    off_t end = outlet.kind == OUTLET_FILE && count > 0 ? lseek(outlet.fd, 0, SEEK_CUR) : -1;
    if (end >= (off_t)count && ftruncate(outlet.fd, end - (off_t)count) == 0)
        lseek(outlet.fd, 0, SEEK_END);
}
