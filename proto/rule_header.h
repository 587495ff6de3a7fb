/* Whether a rule's header admits a unit: protocols, flow state, addresses and ports. */
#pragma once

#include "proto/program.h"

PORTABLE uint32_t address_word(const Address *address, int index)
{
    const uint8_t *at = address->bytes + 4 * index;
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

PORTABLE bool ranges32_have(const Program *program, Run run, uint32_t value)
{
    const Range32 *range = program_ranges32(program) + run.first;
    for (uint32_t left = run.count; left > 1; left -= left / 2)
        range += range[left / 2].low <= value ? left / 2 : 0;
    return run.count > 0 && range->low <= value && value <= range->high;
}

/* Negative, zero or positive as the address is below, at or above the bound. */
PORTABLE int address_compare(const Address *address, const uint32_t bound[4])
{
    for (int i = 0; i < 4; i++)
        if (address_word(address, i) != bound[i])
            return address_word(address, i) < bound[i] ? -1 : 1;
    return 0;
}

PORTABLE bool ranges128_have(const Program *program, Run run, const Address *address)
{
    const Range128 *range = program_ranges128(program) + run.first;
    for (uint32_t left = run.count; left > 1; left -= left / 2)
        range += address_compare(address, range[left / 2].low) >= 0 ? left / 2 : 0;
    return run.count > 0 && address_compare(address, range->low) >= 0 &&
           address_compare(address, range->high) <= 0;
}

PORTABLE bool address_set_has(const Program *program, uint32_t set, const Unit *unit, const Address *address)
{
    if (set == SET_ANY)
        return true;
    const AddressSet *addresses = &program_address_sets(program)[set];
    return unit->flags & UNIT_IPV6 ? ranges128_have(program, addresses->v6, address)
                                   : ranges32_have(program, addresses->v4, address_word(address, 0));
}

PORTABLE bool port_set_has(const Program *program, uint32_t set, const Unit *unit, uint16_t port)
{
    return set == SET_ANY ||
           ((unit->flags & UNIT_HAS_PORTS) && ranges32_have(program, program_port_sets(program)[set], port));
}

PORTABLE bool rule_admits_ip_proto(const Rule *rule, uint8_t ip_proto)
{
    enum { ICMP = 1, ICMPV6 = 58 };
    if (rule->flags & RULE_ONLY_ICMP)
        return ip_proto == ICMP || ip_proto == ICMPV6;
    return rule->ip_proto == 0 || rule->ip_proto == ip_proto;
}

PORTABLE bool rule_state_matches(const Rule *rule, const Unit *unit)
{
    return (unit->flags & rule->required) == rule->required && (rule->app_protos >> unit->app_proto & 1) &&
           rule_admits_ip_proto(rule, unit->ip_proto) && unit->payload_size >= rule->min_payload &&
           unit->payload_size <= rule->max_payload;
}

PORTABLE bool rule_ports_match(const Program *program, const Rule *rule, const Unit *unit, bool swapped)
{
    return port_set_has(program, rule->destination_ports, unit,
                        swapped ? unit->source_port : unit->destination_port) &&
           port_set_has(program, rule->source_ports, unit,
                        swapped ? unit->destination_port : unit->source_port);
}

PORTABLE bool rule_addresses_match(const Program *program, const Rule *rule, const Unit *unit, bool swapped)
{
    return address_set_has(program, rule->source, unit, swapped ? &unit->destination : &unit->source) &&
           address_set_has(program, rule->destination, unit, swapped ? &unit->source : &unit->destination);
}

PORTABLE bool rule_header_matches(const Program *program, const Rule *rule, const Unit *unit)
{
    if (!rule_state_matches(rule, unit))
        return false;
    if (rule_ports_match(program, rule, unit, false) && rule_addresses_match(program, rule, unit, false))
        return true;
    return (rule->flags & RULE_EITHER_WAY) && rule_ports_match(program, rule, unit, true) &&
           rule_addresses_match(program, rule, unit, true);
}
