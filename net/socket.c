#include "net/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "proto/error.h"

enum { KEEPALIVE_SECONDS = 10, GIVE_UP_MS = 30000, MAX_ADDRESS_LENGTH = 255 };

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

/* The host of `address`, which the caller frees; or NULL. `*port` points into `address`. */
static char *split_address(const char *address, const char **port, GError **error)
{
    const char *colon = strrchr(address, ':');
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, NULL, NULL) &&
        strlen(address) <= MAX_ADDRESS_LENGTH) {
        size_t length = colon - address;
        *port = colon + 1;
        if (length > 2 && address[0] == '[' && colon[-1] == ']')
            return g_strndup(address + 1, length - 2);
        if (length > 0 && strcspn(address, ":[]/ ") == length)
            return g_strndup(address, length);
    }
    g_set_error(error, PICKET_ERROR, ERROR_USAGE,
                "'%s' is not an address: write HOST:PORT, such as 192.0.2.1:7400 or [2001:db8::1]:7400",
                address);
    return NULL;
}

bool address_is_well_formed(const char *address, GError **error)
{
    const char *port;
    g_autofree char *host = split_address(address, &port, error);
    return host != NULL;
}

static AddressList *resolve(const char *address, GError **error)
{
    const char *port;
    g_autofree char *host = split_address(address, &port, error);
    AddressList *list = NULL;
    int failure = host ? getaddrinfo(host, port, &(AddressList){ .ai_socktype = SOCK_STREAM }, &list) : 0;
    if (failure)
        g_set_error(error, PICKET_ERROR, ERROR_FAILED, "cannot resolve %s: %s", host, gai_strerror(failure));
    return list;
}

GArray *socket_places(const char *address)
{
    GArray *places = g_array_new(false, true, sizeof(struct sockaddr_storage));
    g_autoptr(AddressList) list = resolve(address, NULL);
    for (const AddressList *item = list; item; item = item->ai_next) {
        struct sockaddr_storage place = { 0 };
        memcpy(&place, item->ai_addr, item->ai_addrlen);
        g_array_append_val(places, place);
    }
    return places;
}

static int open_stream(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Closes `fd` if it is open, without losing errno, and yields -1. */
static int abandon(int fd)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
    return -1;
}

static int explain(GError **error, const char *action, const char *place)
{
    g_set_error(error, PICKET_ERROR, ERROR_FAILED, "cannot %s %s: %s", action, place, g_strerror(errno));
    return -1;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

void socket_tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, GIVE_UP_MS);
}

static int listen_on(const struct sockaddr *place, socklen_t size)
{
    int fd = open_stream(place->sa_family);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    return bind(fd, place, size) == 0 && listen(fd, SOMAXCONN) == 0 ? fd : abandon(fd);
}

int socket_listen(const char *address, GError **error)
{
    g_autoptr(AddressList) list = resolve(address, error);
    if (!list)
        return -1;
    for (const AddressList *place = list; place; place = place->ai_next) {
        int fd = listen_on(place->ai_addr, place->ai_addrlen);
        if (fd >= 0)
            return fd;
    }
    return explain(error, "listen on", address);
}

static int connect_to(const AddressList *place, unsigned timeout_ms, int cancel_fd)
{
    int fd = open_stream(place->ai_family);
    if (fd < 0 || (connect(fd, place->ai_addr, place->ai_addrlen) < 0 && errno != EINPROGRESS))
        return abandon(fd);
    struct pollfd waits[] = { { .fd = fd, .events = POLLOUT }, { .fd = cancel_fd, .events = POLLIN } };
    int cause = ETIMEDOUT;
    if (TEMP_FAILURE_RETRY(poll(waits, G_N_ELEMENTS(waits), (int)timeout_ms)) > 0 && waits[0].revents)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof cause });
    errno = cause;
    return cause == 0 ? fd : abandon(fd);
}

int socket_connect(const char *address, unsigned timeout_ms, int cancel_fd, GError **error)
{
    g_autoptr(AddressList) list = resolve(address, error);
    if (!list)
        return -1;
    for (const AddressList *place = list; place; place = place->ai_next) {
        int fd = connect_to(place, timeout_ms, cancel_fd);
        if (fd >= 0) {
            socket_tune(fd);
            return fd;
        }
    }
    return explain(error, "connect to", address);
}

static int listen_local_at(const struct sockaddr_un *place)
{
    unlink(place->sun_path);
    int fd = listen_on((const struct sockaddr *)place, sizeof *place);
    return fd >= 0 && chmod(place->sun_path, 0600) == 0 ? fd : abandon(fd);
}

static int connect_local_at(const struct sockaddr_un *place)
{
    int fd = open_stream(AF_UNIX);
    return fd >= 0 && connect(fd, (const struct sockaddr *)place, sizeof *place) == 0 ? fd : abandon(fd);
}

/* A socket's path is limited to about 100 bytes, so a longer one goes through the folder's descriptor. */
static int open_local(const char *folder, int (*open_at)(const struct sockaddr_un *), const char *action,
                      GError **error)
{
    g_autofree char *path = g_build_filename(folder, CONTROL_SOCKET_NAME, NULL);
    struct sockaddr_un place = { .sun_family = AF_UNIX };
    int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (g_strlcpy(place.sun_path, path, sizeof place.sun_path) >= sizeof place.sun_path)
        g_snprintf(place.sun_path, sizeof place.sun_path, "/proc/self/fd/%d/" CONTROL_SOCKET_NAME, folder_fd);
    int fd = folder_fd >= 0 ? open_at(&place) : -1;
    abandon(folder_fd);
    return fd >= 0 ? fd : explain(error, action, path);
}

/* Whether it is a socket that nobody listens on any more. */
static bool is_stale(const struct sockaddr_un *place)
{
    struct stat status;
    if (lstat(place->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int fd = connect_local_at(place);
    abandon(fd);
    return fd < 0 && errno == ECONNREFUSED;
}

int socket_listen_path(const char *path, GError **error)
{
    struct sockaddr_un place = { .sun_family = AF_UNIX };
    if (g_strlcpy(place.sun_path, path, sizeof place.sun_path) >= sizeof place.sun_path) {
        errno = ENAMETOOLONG;
        return explain(error, "listen on", path);
    }
    if (is_stale(&place))
        unlink(path);
    int fd = open_stream(AF_UNIX);
    bool listens = fd >= 0 && bind(fd, (const struct sockaddr *)&place, sizeof place) == 0 &&
                   chmod(path, 0660) == 0 && listen(fd, SOMAXCONN) == 0;
    if (listens)
        return fd;
    abandon(fd);
    return explain(error, "listen on", path);
}

int socket_listen_local(const char *folder, GError **error)
{
    return open_local(folder, listen_local_at, "listen on", error);
}

int socket_connect_local(const char *folder, GError **error)
{
    return open_local(folder, connect_local_at, "connect to", error);
}

static char *numeric_host(const struct sockaddr *place)
{
    char host[NI_MAXHOST] = "an unknown host";
    socklen_t size = place->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    getnameinfo(place, size, host, sizeof host, NULL, 0, NI_NUMERICHOST);
    return g_strdup(host);
}

char *socket_resolve(const char *address, unsigned choice, GError **error)
{
    g_autoptr(AddressList) list = resolve(address, error);
    g_autoptr(GPtrArray) places = g_ptr_array_new();
    for (const AddressList *place = list; place; place = place->ai_next)
        g_ptr_array_add(places, place->ai_addr);
    return places->len > 0 ? numeric_host(places->pdata[choice % places->len]) : NULL;
}

static bool faces_outward(const struct ifaddrs *interface, int family)
{
    const struct sockaddr *place = interface->ifa_addr;
    if (!place || place->sa_family != family || (interface->ifa_flags & IFF_LOOPBACK) ||
        !(interface->ifa_flags & IFF_RUNNING))
        return false;
    return family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)place)->sin6_addr);
}

static char *own_host(int family)
{
    struct ifaddrs *interfaces = NULL;
    getifaddrs(&interfaces);
    const struct ifaddrs *interface = interfaces;
    while (interface && !faces_outward(interface, family))
        interface = interface->ifa_next;
    char *host =
        interface ? numeric_host(interface->ifa_addr) : g_strdup(family == AF_INET ? "127.0.0.1" : "::1");
    freeifaddrs(interfaces);
    return host;
}

char *socket_reachable_address(int fd, const char *address)
{
    struct sockaddr_storage bound = { 0 };
    getsockname(fd, (struct sockaddr *)&bound, &(socklen_t){ sizeof bound });
    char port[NI_MAXSERV] = "0";
    getnameinfo((struct sockaddr *)&bound, sizeof bound, NULL, 0, port, sizeof port, NI_NUMERICSERV);

    const char *asked_port;
    g_autofree char *bound_host = numeric_host((struct sockaddr *)&bound);
    bool is_wildcard = g_str_equal(bound_host, "0.0.0.0") || g_str_equal(bound_host, "::");
    g_autofree char *host =
        is_wildcard ? own_host(bound.ss_family) : split_address(address, &asked_port, NULL);
    g_assert(host);
    return strchr(host, ':') ? g_strdup_printf("[%s]:%s", host, port) : g_strdup_printf("%s:%s", host, port);
}

char *socket_peer_host(int fd)
{
    struct sockaddr_storage place = { 0 };
    getpeername(fd, (struct sockaddr *)&place, &(socklen_t){ sizeof place });
    return numeric_host((struct sockaddr *)&place);
}
