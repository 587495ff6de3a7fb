#include "node/scan/own_links.h"

struct OwnLinks {
    GRWLock lock;
    GArray *ports;                /* sorted */
    bool is_used[UINT16_MAX + 1]; /* by port number, which settles nearly every packet */
};

OwnLinks *own_links_new(void)
{
    OwnLinks *links = g_new0(OwnLinks, 1);
    g_rw_lock_init(&links->lock);
    links->ports = g_array_new(false, false, sizeof(MemberPort));
    return links;
}

void own_links_free(OwnLinks *links)
{
    g_array_unref(links->ports);
    g_rw_lock_clear(&links->lock);
    g_free(links);
}

static int compare_ports(const void *a, const void *b)
{
    const MemberPort *left = a, *right = b;
    if (left->port != right->port || left->ipv6 != right->ipv6)
        return left->port != right->port ? left->port - right->port : left->ipv6 - right->ipv6;
    return memcmp(&left->address, &right->address, sizeof left->address);
}

void own_links_set(OwnLinks *links, GArray *ports)
{
    g_array_sort(ports, compare_ports);
    g_rw_lock_writer_lock(&links->lock);
    g_array_unref(links->ports);
    links->ports = ports;
    memset(links->is_used, false, sizeof links->is_used);
    for (guint i = 0; i < ports->len; i++)
        links->is_used[g_array_index(ports, MemberPort, i).port] = true;
    g_rw_lock_writer_unlock(&links->lock);
}

static bool is_member_port(const OwnLinks *links, const Address *address, uint16_t port, bool ipv6)
{
    return links->is_used[port] &&
           g_array_binary_search(links->ports, &(MemberPort){ *address, port, ipv6 }, compare_ports, NULL);
}

static bool is_own(const OwnLinks *links, const Endpoints *ends)
{
    return ends->ip_proto == IPPROTO_TCP &&
           (is_member_port(links, &ends->source, ends->source_port, ends->ipv6) ||
            is_member_port(links, &ends->destination, ends->destination_port, ends->ipv6));
}

PacketRun own_links_sift(OwnLinks *links, const PacketRun *run, GPtrArray *kept, Counters *counters)
{
    g_ptr_array_set_size(kept, (int)run->count);
    PacketRun rest = *run;
    rest.packets = (Packet **)kept->pdata;
    rest.count = 0;
    g_rw_lock_reader_lock(&links->lock);
    for (size_t i = 0; i < run->count; i++)
        if (!is_own(links, &run->packets[i]->header.ends))
            kept->pdata[rest.count++] = run->packets[i];
    g_rw_lock_reader_unlock(&links->lock);
    counters_raise(counters, COUNT_CLUSTER_LINKS, run->count - rest.count);
    return rest;
}
