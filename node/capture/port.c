#include "node/capture/port.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/log.h"
#include "proto/error.h"

enum { DROP_WARNING_PERIOD_US = 10 * G_USEC_PER_SEC };

static void close_tap(void *tap)
{
    ((Tap *)tap)->close(tap);
}

static bool open_taps(Port *port, const Device *device, GError **error)
{
    const InterfaceSettings *settings = &port->settings;
    bool opened = settings->uses_libpcap || port->is_virtual || !rings_suit(device)
                      ? libpcap_open(settings, port->taps, error)
                      : rings_open(settings, device, port->taps, error);
    if (!opened)
        g_ptr_array_set_size(port->taps, 0);
    port->device_index = device->index;
    port->is_broken = false;
    return opened;
}

/* Says what has changed. `complaint` is NULL while the port captures. */
static void report(Port *port, const char *complaint)
{
    port->is_up = !complaint;
    if (g_strcmp0(complaint, port->complaint) == 0)
        return;
    if (complaint)
        log_warning("%s: %s; waiting for it", port->settings.name, complaint);
    else
        log_notice("%s is up", port->settings.name);
    g_free(port->complaint);
    port->complaint = g_strdup(complaint);
}

bool port_open(Port *port, const InterfaceSettings *settings, GError **error)
{
    port->settings = *settings;
    port->taps = g_ptr_array_new_with_free_func(close_tap);
    port->control_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (port->control_socket < 0)
        return FAIL(error, "cannot capture on %s: %s", settings->name, g_strerror(errno));
    Device device = device_named(port->control_socket, settings->name);
    port->is_virtual = device.index == 0;
    if ((port->is_virtual || device.is_up) && !open_taps(port, &device, error)) {
        g_prefix_error(error, "cannot capture on %s: ", settings->name);
        return false;
    }
    report(port, port->taps->len > 0 ? NULL : "the interface is down");
    return true;
}

void port_clear(Port *port)
{
    g_ptr_array_unref(port->taps);
    g_free(port->complaint);
    if (port->control_socket >= 0)
        close(port->control_socket);
}

void port_count_drops(Port *port)
{
    for (unsigned i = 0; i < port->taps->len; i++) {
        Tap *tap = port->taps->pdata[i];
        port->drops += tap->take_drops(tap);
    }
    int64_t now_us = g_get_monotonic_time();
    if (port->drops == port->drops_told || now_us < port->quiet_until_us)
        return;
    log_warning("%s: %" PRIu64 " packets came too fast and were dropped", port->settings.name,
                port->drops - port->drops_told);
    port->drops_told = port->drops;
    port->quiet_until_us = now_us + DROP_WARNING_PERIOD_US;
}

static bool has_deaf_taps(const Port *port, const Device *device)
{
    const Tap *first = port->taps->len > 0 ? port->taps->pdata[0] : NULL;
    return first && (port->is_broken || device->index != port->device_index || device_has_left(first->fd));
}

/* The kernel resumes a socket whose interface was only down, so that no frame is missed when it is up. */
bool port_tend(Port *port, bool is_drained)
{
    Device device = port->is_virtual ? (Device){ .is_up = true }
                                     : device_named(port->control_socket, port->settings.name);
    bool closes = is_drained && has_deaf_taps(port, &device);
    if (closes)
        g_ptr_array_set_size(port->taps, 0);

    g_autoptr(GError) error = NULL;
    bool opens = port->taps->len == 0 && device.is_up && open_taps(port, &device, &error);
    if (closes && opens)
        log_warning("%s: capturing broke off and has begun again; packets may be missing",
                    port->settings.name);
    const char *absence = device.index > 0 ? "the interface is down" : "the interface is gone";
    report(port, error ? error->message : device.is_up ? NULL : absence);
    return closes || opens;
}
