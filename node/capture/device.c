#include "node/capture/device.h"

#include <glib.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/ioctl.h>

Device device_named(int socket, const char *name)
{
    Device device = { 0 };
    struct ifreq request = { 0 };
    if (g_strlcpy(request.ifr_name, name, sizeof request.ifr_name) >= sizeof request.ifr_name)
        return device;
    if (ioctl(socket, SIOCGIFINDEX, &request) == 0)
        device.index = request.ifr_ifindex;
    if (ioctl(socket, SIOCGIFFLAGS, &request) == 0)
        device.is_up = request.ifr_flags & IFF_UP;
    if (ioctl(socket, SIOCGIFHWADDR, &request) == 0)
        device.hardware = request.ifr_hwaddr.sa_family;
    if (ioctl(socket, SIOCGIFMTU, &request) == 0)
        device.mtu = request.ifr_mtu;
    return device;
}

bool device_has_left(int socket)
{
    struct sockaddr_ll address = { 0 };
    return getsockname(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof address }) == 0 &&
           address.sll_family == AF_PACKET && address.sll_ifindex < 0;
}
