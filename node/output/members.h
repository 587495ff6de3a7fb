/* The members that EVE's record types share. */
#pragma once

#include "node/output/eve.h"

/* One record on its way into one log. */
typedef struct {
    const Judged *judged;
    const OutputSettings *settings;
    const LogSettings *log;
    const EveSource *source;
    GString *out;
} EveDraft;

/* One end of a packet. */
typedef struct {
    const Address *address;
    uint16_t port;
    bool ipv6, has_port;
    Bytes alias; /* stands for the address, unless it is empty */
} Party;

bool has_ports(const Endpoints *ends);
void put_party(GString *out, const char *ip_key, const char *port_key, Party party);
void put_ends(GString *out, const Endpoints *ends, bool with_ports);
void put_ip_proto(GString *out, uint8_t ip_proto);
void put_vlans(GString *out, const uint16_t *vlans, unsigned count);
void put_app_protos(GString *out, const FlowState *state);
/* Of the "flow" object: the packets, the bytes and the start. */
void put_flow_counts(GString *out, const Flow *flow, const FlowState *state);

/* If the log asks for that, `xff` replaces the client. */
Party draft_party(const EveDraft *draft, const Endpoints *ends, bool is_source, Bytes xff);
/* Opens the record, and puts the time and what identifies the flow and the interface. */
void draft_open(const EveDraft *draft);
/* The same, and all up to `community_id`. `ends` stand for the packet's; `xff` may replace the client. */
void draft_open_for_packet(const EveDraft *draft, const char *type, const Endpoints *ends, Bytes xff);
/* "metadata" and "community_id". */
void draft_put_common(const EveDraft *draft);
/* Puts "host" and the like, and closes the record. */
void draft_close(const EveDraft *draft);
