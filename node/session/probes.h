/*
 * Tests of whether an opening has the form of one protocol. They are as lax as Suricata's, and several would
 * accept nearly anything: a probe runs only on its protocol's ports, or to confirm a pattern.
 */
#pragma once

#include "node/session/protocols.h"

typedef enum { VERDICT_NO, VERDICT_YES, VERDICT_REVERSED /* yes, and sent by the other side */ } Verdict;

typedef Verdict Probe(const Opening *opening);

Probe probe_anything, probe_dcerpc_tcp, probe_dcerpc_udp, probe_dhcp, probe_dns, probe_ftp_greeting,
    probe_ftp_quit, probe_ftp_user, probe_http2_settings, probe_ike, probe_kerberos, probe_ldap, probe_mdns,
    probe_mqtt, probe_nfs, probe_ntp, probe_pop3, probe_quic, probe_rdp, probe_sip_uri, probe_smb,
    probe_smtp_greeting, probe_snmp, probe_sslv2_hello, probe_tftp;
