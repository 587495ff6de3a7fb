#include "gpu/filter/gates.h"

static Range16 port_bounds(const Program *program, uint32_t set)
{
    Run run = set == SET_ANY ? (Run){ 0, 0 } : program_port_sets(program)[set];
    if (run.count == 0)
        return (Range16){ 0, UINT16_MAX };
    const Range32 *ranges = program_ranges32(program) + run.first;
    return (Range16){ (uint16_t)ranges[0].low, (uint16_t)ranges[run.count - 1].high };
}

Gate gate_for(const Program *program, const Rule *rule)
{
    bool either_way = rule->flags & RULE_EITHER_WAY;
    return (Gate){
        .app_protos = rule->app_protos,
        .source_ports = port_bounds(program, either_way ? SET_ANY : rule->source_ports),
        .destination_ports = port_bounds(program, either_way ? SET_ANY : rule->destination_ports),
        .payload_size = { rule->min_payload, rule->max_payload },
    };
}

enum { FEW_PORTS = 512, PORT_HTTP = 80, PORT_HTTPS = 443, SMALL_PAYLOAD = 700 };

#define BUSY_PROTOS (UINT64_C(1) << APP_HTTP | UINT64_C(1) << APP_TLS)

static bool bounds_are_quiet(Range16 ports)
{
    return ports.high - ports.low < FEW_PORTS && !range16_has(ports, PORT_HTTP) &&
           !range16_has(ports, PORT_HTTPS);
}

bool gate_is_quiet(const Program *program, const Rule *rule)
{
    Gate gate = gate_for(program, rule);
    return !(gate.app_protos & BUSY_PROTOS) || gate.payload_size.high <= SMALL_PAYLOAD ||
           bounds_are_quiet(gate.source_ports) || bounds_are_quiet(gate.destination_ports);
}

/* Whether the set is a few ports, none of which carries the bulk of a link's bytes. */
static bool ports_are_quiet(const Program *program, uint32_t set)
{
    if (set == SET_ANY)
        return false;
    Run run = program_port_sets(program)[set];
    const Range32 *ranges = program_ranges32(program) + run.first;
    uint32_t count = 0;
    for (uint32_t i = 0; i < run.count; i++)
        count += ranges[i].high - ranges[i].low + 1;
    return count <= FEW_PORTS && !ranges32_have(program, run, PORT_HTTP) &&
           !ranges32_have(program, run, PORT_HTTPS);
}

bool header_is_quiet(const Program *program, const Rule *rule)
{
    return !(rule->app_protos & BUSY_PROTOS) || ports_are_quiet(program, rule->source_ports) ||
           ports_are_quiet(program, rule->destination_ports);
}
