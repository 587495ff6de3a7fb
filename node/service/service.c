#include "node/service/service.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/inputs.h"
#include "node/service/messages.h"
#include "proto/error.h"

struct Service {
    const ServiceSettings *settings;
    Messages *messages;
    int pid_fd;        /* locked while the process lives, so that a stale file is known as one */
    int foreground_fd; /* until the process that was started has been let go */
};

Service *service_new(const ServiceSettings *settings, const char *log_folder)
{
    Service *service = g_new(Service, 1);
    *service = (Service){ settings, messages_open(&settings->messages, log_folder), -1, -1 };
    return service;
}

G_GNUC_NORETURN static void await_child(pid_t child, int fd)
{
    char ready;
    if (TEMP_FAILURE_RETRY(read(fd, &ready, 1)) == 1)
        _exit(0);
    int status;
    bool exited = waitpid(child, &status, 0) == child && WIFEXITED(status);
    _exit(exited ? WEXITSTATUS(status) : ERROR_FAILED);
}

static bool enter_background(Service *service, GError **error)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child < 0)
        return FAIL(error, "cannot go into the background: %s", g_strerror(errno));
    close(ends[child ? 1 : 0]);
    if (child)
        await_child(child, ends[0]);
    service->foreground_fd = ends[1];
    setsid();
    return true;
}

/* The terminal is kept until now, so that whoever started the process sees why it could not start. */
static void release_foreground(Service *service)
{
    int nowhere = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
    if (nowhere > STDERR_FILENO)
        close(nowhere);
    send(service->foreground_fd, "", 1, MSG_NOSIGNAL);
    close(service->foreground_fd);
    service->foreground_fd = -1;
}

static bool write_pid_file(Service *service, const char *path, GError **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return FAIL(error, "the process that wrote %s is still running", path);
    }
    if (fd >= 0 && ftruncate(fd, 0) == 0 && dprintf(fd, "%d\n", getpid()) > 0) {
        service->pid_fd = fd;
        return true;
    }
    int cause = errno;
    if (fd >= 0)
        close(fd);
    return FAIL(error, "cannot write %s: %s", path, g_strerror(cause));
}

bool service_start(Service *service, bool detach, GError **error)
{
    /* The signals to reload and to reopen may come before anything attends to them. */
    signal(SIGUSR2, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    const char *pid_file = service->settings->pid_file;
    return (!detach || enter_background(service, error)) &&
           (!pid_file || write_pid_file(service, pid_file, error));
}

/* The protocol of sd_notify(3): one datagram, to a path or to an abstract name after `@`. */
static void notify_systemd(const char *state)
{
    const char *name = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un place = { .sun_family = AF_UNIX };
    if (!name || g_strlcpy(place.sun_path, name, sizeof place.sun_path) >= sizeof place.sun_path)
        return;
    if (name[0] == '@')
        place.sun_path[0] = '\0';
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + strlen(name);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&place, length) < 0)
        log_warning("cannot notify systemd at %s: %s", name, g_strerror(errno));
    if (fd >= 0)
        close(fd);
}

void service_ready(Service *service)
{
    messages_open_file(service->messages);
    log_notice("Engine started.");
    g_autofree char *state = g_strdup_printf("READY=1\nMAINPID=%d\n", getpid());
    notify_systemd(state);
    if (service->foreground_fd >= 0)
        release_foreground(service);
}

void service_reopen_logs(Service *service)
{
    messages_open_file(service->messages);
}

void service_end(Service *service, const GError *failure)
{
    if (failure) {
        bool is_partial = g_error_matches(failure, PICKET_ERROR, ERROR_PARTIAL);
        messages_last_word(service->messages, is_partial ? LEVEL_WARNING : LEVEL_ERROR, failure->message);
    }
    struct stat made;
    if (service->pid_fd >= 0 && fstat(service->pid_fd, &made) == 0) {
        remove_own_file(service->settings->pid_file, &made);
        close(service->pid_fd);
    }
    messages_close(service->messages);
    g_free(service);
}
