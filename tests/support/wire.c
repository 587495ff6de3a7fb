#include "tests/support/wire.h"

#include <fcntl.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool put_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) > 0;
    return close(fd) == 0 && written;
}

static bool become_root_of_new_users(void)
{
    g_autofree char *users = g_strdup_printf("0 %u 1", geteuid());
    g_autofree char *groups = g_strdup_printf("0 %u 1", getegid());
    return unshare(CLONE_NEWUSER) == 0 && put_text("/proc/self/setgroups", "deny") &&
           put_text("/proc/self/uid_map", users) && put_text("/proc/self/gid_map", groups);
}

bool wire_isolate(void)
{
    if (unshare(CLONE_NEWNET) != 0 && !(become_root_of_new_users() && unshare(CLONE_NEWNET) == 0))
        return false;
    int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    bool is_up = ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){ .ifr_name = "lo", .ifr_flags = IFF_UP }) == 0;
    close(fd);
    return is_up;
}

bool wire_ip(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *words = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = g_strconcat("env PATH=/usr/sbin:/usr/bin:/sbin:/bin ip ", words, NULL);
    int status;
    return g_spawn_command_line_sync(line, NULL, NULL, &status, NULL) && status == 0;
}

/* With IPv6 on, an interface that comes up would speak. */
bool wire_add(const char *name)
{
    put_text("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    return wire_ip("link add name %s mtu 65535 type veth peer name %s-far mtu 65535", name, name) &&
           wire_ip("link set dev %s-far up", name) && wire_ip("link set dev %s up", name);
}

/* Bypassing the queue also bypasses the moment after a link comes up in which that drops all frames. */
void wire_send(const char *name, Traffic *traffic)
{
    g_autofree char *far = g_strconcat(name, "-far", NULL);
    struct sockaddr_ll address = { .sll_family = AF_PACKET, .sll_ifindex = (int)if_nametoindex(far) };
    int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    g_assert_no_errno(setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &(int){ 1 }, sizeof(int)));
    for (unsigned i = 0; i < traffic->frames->len; i++) {
        const GByteArray *frame = g_array_index(traffic->frames, TrafficFrame, i).bytes;
        g_assert_no_errno(
            sendto(fd, frame->data, frame->len, 0, (struct sockaddr *)&address, sizeof address));
    }
    close(fd);
    g_array_set_size(traffic->frames, 0);
}
