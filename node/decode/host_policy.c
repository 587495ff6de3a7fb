#include "node/decode/host_policy.h"

#include <arpa/inet.h>
#include <glib.h>

HostSystem host_system_named(const char *name)
{
#define AS_NAME(id, text) text,
    static const char *const names[] = { HOST_SYSTEMS(AS_NAME) };
#undef AS_NAME
    HostSystem system = 0;
    while (system < HOST_SYSTEM_COUNT && g_ascii_strcasecmp(name, names[system]) != 0)
        system++;
    return system;
}

bool host_policy_add(HostPolicy *policy, HostSystem system, const char *network)
{
    g_auto(GStrv) parts = g_strsplit(network, "/", 2);
    HostNetwork added = { .ipv6 = strchr(network, ':') != NULL, .system = system };
    guint64 prefix = added.ipv6 ? 128 : 32;
    if (policy->count == MAX_HOST_NETWORKS || !parts[0] ||
        inet_pton(added.ipv6 ? AF_INET6 : AF_INET, parts[0], &added.address) != 1 ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, prefix, &prefix, NULL)))
        return false;
    added.prefix = prefix;
    policy->networks[policy->count++] = added;
    return true;
}

static bool network_holds(const HostNetwork *network, const Address *address, bool ipv6)
{
    unsigned whole = network->prefix / 8, bits = network->prefix % 8;
    return network->ipv6 == ipv6 && memcmp(network->address.bytes, address->bytes, whole) == 0 &&
           (bits == 0 || (network->address.bytes[whole] ^ address->bytes[whole]) >> (8 - bits) == 0);
}

HostSystem host_policy_find(const HostPolicy *policy, const Address *address, bool ipv6)
{
    const HostNetwork *best = NULL;
    for (const HostNetwork *network = policy->networks; network < policy->networks + policy->count; network++)
        if ((!best || network->prefix >= best->prefix) && network_holds(network, address, ipv6))
            best = network;
    return best ? best->system : HOST_BSD;
}
