#include "node/control/sensor/member_ports.h"

#include "net/socket.h"

enum { COMPARE_MS = 250, LOOK_UP_MS = 60000 };

/* Counted, since a look-up may outlast the sensor. */
struct MemberPorts {
    Node *node;
    OwnLinks *links;
    GStrv addresses; /* of the latest look-up */
    int64_t compared_ms, looked_up_ms;
    bool is_looking_up;
};

MemberPorts *member_ports_new(Node *node)
{
    MemberPorts *ports = g_rc_box_new(MemberPorts);
    *ports = (MemberPorts){ node, own_links_new(), g_new0(char *, 1) };
    return ports;
}

static void member_ports_clear(void *data)
{
    MemberPorts *ports = data;
    own_links_free(ports->links);
    g_strfreev(ports->addresses);
}

void member_ports_free(MemberPorts *ports)
{
    g_rc_box_release_full(ports, member_ports_clear);
}

OwnLinks *member_ports_links(const MemberPorts *ports)
{
    return ports->links;
}

static MemberPort port_of(const struct sockaddr_storage *place)
{
    const struct sockaddr_in *v4 = (const struct sockaddr_in *)place;
    const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)place;
    if (place->ss_family == AF_INET)
        return (MemberPort){ { .words = { v4->sin_addr.s_addr } }, ntohs(v4->sin_port) };
    MemberPort port = { .port = ntohs(v6->sin6_port), .ipv6 = true };
    memcpy(port.address.bytes, &v6->sin6_addr, sizeof port.address.bytes);
    return port;
}

static void look_up(void *data)
{
    const MemberPorts *ports = data;
    GArray *found = g_array_new(false, false, sizeof(MemberPort));
    for (char **address = ports->addresses; *address; address++) {
        g_autoptr(GArray) places = socket_places(*address);
        for (guint i = 0; i < places->len; i++) {
            MemberPort port = port_of(&g_array_index(places, struct sockaddr_storage, i));
            if (port.port != 0)
                g_array_append_val(found, port);
        }
    }
    own_links_set(ports->links, found);
}

static void end_look_up(void *data)
{
    MemberPorts *ports = data;
    ports->is_looking_up = false;
    member_ports_free(ports);
}

/* This node's port may be seen under the address that it binds, as well as the one that it tells of. */
static GStrv list_addresses(const Node *node)
{
    g_autoptr(GStrvBuilder) addresses = g_strv_builder_new();
    const GPtrArray *members = cluster_ledger(node->cluster)->members;
    for (guint i = 0; i < members->len; i++)
        if (member_is_current(members->pdata[i]) && member_address(members->pdata[i])[0])
            g_strv_builder_add(addresses, member_address(members->pdata[i]));
    if (node->config->cluster.listen)
        g_strv_builder_add(addresses, node->config->cluster.listen);
    return g_strv_builder_end(addresses);
}

void member_ports_step(MemberPorts *ports)
{
    if (ports->is_looking_up || steady_ms() < ports->compared_ms + COMPARE_MS)
        return;
    ports->compared_ms = steady_ms();
    g_auto(GStrv) addresses = list_addresses(ports->node);
    if (g_strv_equal((const char *const *)addresses, (const char *const *)ports->addresses) &&
        steady_ms() < ports->looked_up_ms + LOOK_UP_MS)
        return;
    g_strfreev(ports->addresses);
    ports->addresses = g_steal_pointer(&addresses);
    ports->looked_up_ms = steady_ms();
    ports->is_looking_up = true;
    background_run(ports->node->background, look_up, end_look_up, g_rc_box_acquire(ports));
}
