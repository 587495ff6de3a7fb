/* The functions that the table of keywords names, by the file that has them. */
#pragma once

#include "node/rules/draft.h"

/* options_general.c */
Compile compile_msg, compile_sid, compile_gid, compile_rev, compile_priority, compile_classtype,
    compile_reference, compile_metadata, compile_target, compile_noalert, compile_alert, compile_threshold,
    compile_detection_filter, compile_tag, compile_requires, compile_prefilter;

/* options_content.c */
Compile compile_content, compile_uricontent, compile_nocase, compile_offset, compile_depth, compile_distance,
    compile_within, compile_startswith, compile_endswith, compile_fast_pattern, compile_rawbytes,
    compile_modifier, compile_substring, compile_substring_nocase, compile_fileext, compile_ftpdata_command;
/* Whether the rule has it as a content, rather than as a keyword such as `filename` that compiles to one. */
bool is_written_content(const DraftOp *op);

/* options_pcre.c */
Compile compile_pcre, compile_pcrexform;

/* options_bytes.c */
Compile compile_byte_test, compile_byte_jump, compile_byte_extract, compile_byte_math, compile_isdataat,
    compile_base64_decode, compile_base64_data, compile_entropy, compile_asn1, compile_rpc;

/* options_buffers.c */
Compile compile_sticky, compile_response_body, compile_pkt_data, compile_absent, compile_bsize,
    compile_urilen, compile_dataset, compile_datarep, compile_transform, compile_xor, compile_from_base64,
    compile_inflate;

/* options_numbers.c */
Compile compile_number, compile_is_true, compile_is_false, compile_date, compile_tls_version,
    compile_ssl_version, compile_ssl_state;
extern const Name dns_rcodes[], dns_rrtypes[];

/* options_packet.c */
Compile compile_fact, compile_dsize, compile_tcp_flags, compile_fragbits, compile_ipopts, compile_tos,
    compile_sameip, compile_ip_proto, compile_l3_proto, compile_checksum, compile_vlan_id;

/* options_flow.c */
Compile compile_flow, compile_flow_counter, compile_stream_size, compile_app_layer_protocol,
    compile_app_layer_event, compile_decode_event, compile_stream_event, compile_engine_event;
/* The protocols that a rule's name for one stands for; 0 if the name is none of Suricata's. */
uint64_t protocols_named(const char *name);

/* options_marks.c */
Compile compile_flowbits, compile_flowint, compile_xbits, compile_hostbits;

/* patterns.c */
PatternCheck check_host, check_method, check_md5_text, check_fingerprint, check_serial, check_lowercase,
    check_uppercase, check_no_whitespace, check_single_whitespace;
