/*
 * The malformations that picket raises, under the names that rules use for them:
 * `decode-event:ipv4.trunc_pkt` is "decoder.ipv4.trunc_pkt", `stream-event:x` is "stream.x", and
 * `app-layer-event:http.x` is "http.x". An event of scope PACKET is raised on a packet, and one of scope
 * TRANSACTION is a span of BUF_APP_EVENT.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { SCOPE_PACKET, SCOPE_TRANSACTION } EventScope;

/* clang-format off */
#define EVENTS(ROW) \
    /* decoding */ \
    ROW(CHDLC_PKT_TOO_SMALL, PACKET, "decoder.chdlc.pkt_too_small") \
    ROW(DCE_PKT_TOO_SMALL, PACKET, "decoder.dce.pkt_too_small") \
    ROW(ERSPAN_HEADER_TOO_SMALL, PACKET, "decoder.erspan.header_too_small") \
    ROW(ERSPAN_UNSUPPORTED_VERSION, PACKET, "decoder.erspan.unsupported_version") \
    ROW(ESP_PKT_TOO_SMALL, PACKET, "decoder.esp.pkt_too_small") \
    ROW(ETHERNET_PKT_TOO_SMALL, PACKET, "decoder.ethernet.pkt_too_small") \
    ROW(ETHERNET_UNKNOWN_ETHERTYPE, PACKET, "decoder.ethernet.unknown_ethertype") \
    ROW(GENEVE_UNKNOWN_PAYLOAD_TYPE, PACKET, "decoder.geneve.unknown_payload_type") \
    ROW(GRE_PKT_TOO_SMALL, PACKET, "decoder.gre.pkt_too_small") \
    ROW(GRE_VERSION0_FLAGS, PACKET, "decoder.gre.version0_flags") \
    ROW(GRE_VERSION0_HDR_TOO_BIG, PACKET, "decoder.gre.version0_hdr_too_big") \
    ROW(GRE_VERSION0_MALFORMED_SRE_HDR, PACKET, "decoder.gre.version0_malformed_sre_hdr") \
    ROW(GRE_VERSION0_RECUR, PACKET, "decoder.gre.version0_recur") \
    ROW(GRE_VERSION1_CHKSUM, PACKET, "decoder.gre.version1_chksum") \
    ROW(GRE_VERSION1_FLAGS, PACKET, "decoder.gre.version1_flags") \
    ROW(GRE_VERSION1_HDR_TOO_BIG, PACKET, "decoder.gre.version1_hdr_too_big") \
    ROW(GRE_VERSION1_NO_KEY, PACKET, "decoder.gre.version1_no_key") \
    ROW(GRE_VERSION1_RECUR, PACKET, "decoder.gre.version1_recur") \
    ROW(GRE_VERSION1_ROUTE, PACKET, "decoder.gre.version1_route") \
    ROW(GRE_VERSION1_SSR, PACKET, "decoder.gre.version1_ssr") \
    ROW(GRE_VERSION1_WRONG_PROTOCOL, PACKET, "decoder.gre.version1_wrong_protocol") \
    ROW(GRE_WRONG_VERSION, PACKET, "decoder.gre.wrong_version") \
    ROW(ICMPV4_IPV4_EMB_ADDR_MISMATCH, PACKET, "decoder.icmpv4.ipv4_emb_addr_mismatch") \
    ROW(ICMPV4_IPV4_TRUNC_PKT, PACKET, "decoder.icmpv4.ipv4_trunc_pkt") \
    ROW(ICMPV4_IPV4_UNKNOWN_VER, PACKET, "decoder.icmpv4.ipv4_unknown_ver") \
    ROW(ICMPV4_PKT_TOO_SMALL, PACKET, "decoder.icmpv4.pkt_too_small") \
    ROW(ICMPV4_UNKNOWN_CODE, PACKET, "decoder.icmpv4.unknown_code") \
    ROW(ICMPV4_UNKNOWN_TYPE, PACKET, "decoder.icmpv4.unknown_type") \
    ROW(ICMPV6_EXPERIMENTATION_TYPE, PACKET, "decoder.icmpv6.experimentation_type") \
    ROW(ICMPV6_IPV6_TRUNC_PKT, PACKET, "decoder.icmpv6.ipv6_trunc_pkt") \
    ROW(ICMPV6_IPV6_UNKNOWN_VERSION, PACKET, "decoder.icmpv6.ipv6_unknown_version") \
    ROW(ICMPV6_MLD_MESSAGE_WITH_INVALID_HL, PACKET, "decoder.icmpv6.mld_message_with_invalid_hl") \
    ROW(ICMPV6_PKT_TOO_SMALL, PACKET, "decoder.icmpv6.pkt_too_small") \
    ROW(ICMPV6_UNASSIGNED_TYPE, PACKET, "decoder.icmpv6.unassigned_type") \
    ROW(ICMPV6_UNKNOWN_CODE, PACKET, "decoder.icmpv6.unknown_code") \
    ROW(ICMPV6_UNKNOWN_TYPE, PACKET, "decoder.icmpv6.unknown_type") \
    ROW(IEEE8021AH_HEADER_TOO_SMALL, PACKET, "decoder.ieee8021ah.header_too_small") \
    ROW(IPRAW_INVALID_IP_VERSION, PACKET, "decoder.ipraw.invalid_ip_version") \
    ROW(IPV4_FRAG_OVERLAP, PACKET, "decoder.ipv4.frag_overlap") \
    ROW(IPV4_FRAG_PKT_TOO_LARGE, PACKET, "decoder.ipv4.frag_pkt_too_large") \
    ROW(IPV4_HLEN_TOO_SMALL, PACKET, "decoder.ipv4.hlen_too_small") \
    ROW(IPV4_ICMPV6, PACKET, "decoder.ipv4.icmpv6") \
    ROW(IPV4_IPLEN_SMALLER_THAN_HLEN, PACKET, "decoder.ipv4.iplen_smaller_than_hlen") \
    ROW(IPV4_OPT_DUPLICATE, PACKET, "decoder.ipv4.opt_duplicate") \
    ROW(IPV4_OPT_EOL_REQUIRED, PACKET, "decoder.ipv4.opt_eol_required") \
    ROW(IPV4_OPT_INVALID, PACKET, "decoder.ipv4.opt_invalid") \
    ROW(IPV4_OPT_INVALID_LEN, PACKET, "decoder.ipv4.opt_invalid_len") \
    ROW(IPV4_OPT_MALFORMED, PACKET, "decoder.ipv4.opt_malformed") \
    ROW(IPV4_OPT_PAD_REQUIRED, PACKET, "decoder.ipv4.opt_pad_required") \
    ROW(IPV4_PKT_TOO_SMALL, PACKET, "decoder.ipv4.pkt_too_small") \
    ROW(IPV4_TRUNC_PKT, PACKET, "decoder.ipv4.trunc_pkt") \
    ROW(IPV4_WRONG_IP_VERSION, PACKET, "decoder.ipv4.wrong_ip_version") \
    ROW(IPV6_DATA_AFTER_NONE_HEADER, PACKET, "decoder.ipv6.data_after_none_header") \
    ROW(IPV6_DSTOPTS_ONLY_PADDING, PACKET, "decoder.ipv6.dstopts_only_padding") \
    ROW(IPV6_DSTOPTS_UNKNOWN_OPT, PACKET, "decoder.ipv6.dstopts_unknown_opt") \
    ROW(IPV6_EXTHDR_AH_RES_NOT_NULL, PACKET, "decoder.ipv6.exthdr_ah_res_not_null") \
    ROW(IPV6_EXTHDR_DUPL_AH, PACKET, "decoder.ipv6.exthdr_dupl_ah") \
    ROW(IPV6_EXTHDR_DUPL_DH, PACKET, "decoder.ipv6.exthdr_dupl_dh") \
    ROW(IPV6_EXTHDR_DUPL_FH, PACKET, "decoder.ipv6.exthdr_dupl_fh") \
    ROW(IPV6_EXTHDR_DUPL_HH, PACKET, "decoder.ipv6.exthdr_dupl_hh") \
    ROW(IPV6_EXTHDR_DUPL_RH, PACKET, "decoder.ipv6.exthdr_dupl_rh") \
    ROW(IPV6_EXTHDR_INVALID_OPTLEN, PACKET, "decoder.ipv6.exthdr_invalid_optlen") \
    ROW(IPV6_EXTHDR_USELESS_FH, PACKET, "decoder.ipv6.exthdr_useless_fh") \
    ROW(IPV6_FH_NON_ZERO_RESERVED_FIELD, PACKET, "decoder.ipv6.fh_non_zero_reserved_field") \
    ROW(IPV6_FRAG_INVALID_LENGTH, PACKET, "decoder.ipv6.frag_invalid_length") \
    ROW(IPV6_FRAG_OVERLAP, PACKET, "decoder.ipv6.frag_overlap") \
    ROW(IPV6_FRAG_PKT_TOO_LARGE, PACKET, "decoder.ipv6.frag_pkt_too_large") \
    ROW(IPV6_HOPOPTS_ONLY_PADDING, PACKET, "decoder.ipv6.hopopts_only_padding") \
    ROW(IPV6_HOPOPTS_UNKNOWN_OPT, PACKET, "decoder.ipv6.hopopts_unknown_opt") \
    ROW(IPV6_ICMPV4, PACKET, "decoder.ipv6.icmpv4") \
    ROW(IPV6_IPV4_IN_IPV6_TOO_SMALL, PACKET, "decoder.ipv6.ipv4_in_ipv6_too_small") \
    ROW(IPV6_IPV4_IN_IPV6_WRONG_VERSION, PACKET, "decoder.ipv6.ipv4_in_ipv6_wrong_version") \
    ROW(IPV6_IPV6_IN_IPV6_TOO_SMALL, PACKET, "decoder.ipv6.ipv6_in_ipv6_too_small") \
    ROW(IPV6_IPV6_IN_IPV6_WRONG_VERSION, PACKET, "decoder.ipv6.ipv6_in_ipv6_wrong_version") \
    ROW(IPV6_PKT_TOO_SMALL, PACKET, "decoder.ipv6.pkt_too_small") \
    ROW(IPV6_RH_TYPE_0, PACKET, "decoder.ipv6.rh_type_0") \
    ROW(IPV6_TRUNC_EXTHDR, PACKET, "decoder.ipv6.trunc_exthdr") \
    ROW(IPV6_TRUNC_PKT, PACKET, "decoder.ipv6.trunc_pkt") \
    ROW(IPV6_UNKNOWN_NEXT_HEADER, PACKET, "decoder.ipv6.unknown_next_header") \
    ROW(IPV6_WRONG_IP_VERSION, PACKET, "decoder.ipv6.wrong_ip_version") \
    ROW(IPV6_ZERO_LEN_PADN, PACKET, "decoder.ipv6.zero_len_padn") \
    ROW(LTNULL_PKT_TOO_SMALL, PACKET, "decoder.ltnull.pkt_too_small") \
    ROW(LTNULL_UNSUPPORTED_TYPE, PACKET, "decoder.ltnull.unsupported_type") \
    ROW(MPLS_BAD_LABEL_IMPLICIT_NULL, PACKET, "decoder.mpls.bad_label_implicit_null") \
    ROW(MPLS_BAD_LABEL_RESERVED, PACKET, "decoder.mpls.bad_label_reserved") \
    ROW(MPLS_BAD_LABEL_ROUTER_ALERT, PACKET, "decoder.mpls.bad_label_router_alert") \
    ROW(MPLS_HEADER_TOO_SMALL, PACKET, "decoder.mpls.header_too_small") \
    ROW(MPLS_PKT_TOO_SMALL, PACKET, "decoder.mpls.pkt_too_small") \
    ROW(MPLS_UNKNOWN_PAYLOAD_TYPE, PACKET, "decoder.mpls.unknown_payload_type") \
    ROW(PPPOE_MALFORMED_TAGS, PACKET, "decoder.pppoe.malformed_tags") \
    ROW(PPPOE_PKT_TOO_SMALL, PACKET, "decoder.pppoe.pkt_too_small") \
    ROW(PPPOE_WRONG_CODE, PACKET, "decoder.pppoe.wrong_code") \
    ROW(NSH_BAD_HEADER_LENGTH, PACKET, "decoder.nsh.bad_header_length") \
    ROW(NSH_HEADER_TOO_SMALL, PACKET, "decoder.nsh.header_too_small") \
    ROW(NSH_RESERVED_TYPE, PACKET, "decoder.nsh.reserved_type") \
    ROW(NSH_UNKNOWN_PAYLOAD, PACKET, "decoder.nsh.unknown_payload") \
    ROW(NSH_UNSUPPORTED_TYPE, PACKET, "decoder.nsh.unsupported_type") \
    ROW(NSH_UNSUPPORTED_VERSION, PACKET, "decoder.nsh.unsupported_version") \
    ROW(PPP_IP4_PKT_TOO_SMALL, PACKET, "decoder.ppp.ip4_pkt_too_small") \
    ROW(PPP_IP6_PKT_TOO_SMALL, PACKET, "decoder.ppp.ip6_pkt_too_small") \
    ROW(PPP_PKT_TOO_SMALL, PACKET, "decoder.ppp.pkt_too_small") \
    ROW(PPP_UNSUP_PROTO, PACKET, "decoder.ppp.unsup_proto") \
    ROW(PPP_VJU_PKT_TOO_SMALL, PACKET, "decoder.ppp.vju_pkt_too_small") \
    ROW(PPP_WRONG_TYPE, PACKET, "decoder.ppp.wrong_type") \
    ROW(SCTP_PKT_TOO_SMALL, PACKET, "decoder.sctp.pkt_too_small") \
    ROW(SLL2_PKT_TOO_SMALL, PACKET, "decoder.sll2.pkt_too_small") \
    ROW(SLL_PKT_TOO_SMALL, PACKET, "decoder.sll.pkt_too_small") \
    ROW(TCP_HLEN_TOO_SMALL, PACKET, "decoder.tcp.hlen_too_small") \
    ROW(TCP_INVALID_OPTLEN, PACKET, "decoder.tcp.invalid_optlen") \
    ROW(TCP_OPT_DUPLICATE, PACKET, "decoder.tcp.opt_duplicate") \
    ROW(TCP_OPT_INVALID_LEN, PACKET, "decoder.tcp.opt_invalid_len") \
    ROW(TCP_OPT_WSCALE_OVER_MAX, PACKET, "decoder.tcp.opt_wscale_over_max") \
    ROW(TCP_PKT_TOO_SMALL, PACKET, "decoder.tcp.pkt_too_small") \
    ROW(TOO_MANY_LAYERS, PACKET, "decoder.too_many_layers") \
    ROW(UDP_HLEN_TOO_SMALL, PACKET, "decoder.udp.hlen_too_small") \
    ROW(UDP_LEN_INVALID, PACKET, "decoder.udp.len_invalid") \
    ROW(UDP_PKT_TOO_SMALL, PACKET, "decoder.udp.pkt_too_small") \
    ROW(VLAN_HEADER_TOO_SMALL, PACKET, "decoder.vlan.header_too_small") \
    ROW(VLAN_TOO_MANY_LAYERS, PACKET, "decoder.vlan.too_many_layers") \
    ROW(VLAN_UNKNOWN_TYPE, PACKET, "decoder.vlan.unknown_type") \
    ROW(VNTAG_HEADER_TOO_SMALL, PACKET, "decoder.vntag.header_too_small") \
    ROW(VNTAG_UNKNOWN_TYPE, PACKET, "decoder.vntag.unknown_type") \
    ROW(VXLAN_UNKNOWN_PAYLOAD_TYPE, PACKET, "decoder.vxlan.unknown_payload_type") \
    \
    /* streams and protocol detection */ \
    ROW(STREAM_3WHS_ACK_IN_WRONG_DIR, PACKET, "stream.3whs_ack_in_wrong_dir") \
    ROW(STREAM_3WHS_ASYNC_WRONG_SEQ, PACKET, "stream.3whs_async_wrong_seq") \
    ROW(STREAM_3WHS_RIGHT_SEQ_WRONG_ACK_EVASION, PACKET, "stream.3whs_right_seq_wrong_ack_evasion") \
    ROW(STREAM_3WHS_SYNACK_IN_WRONG_DIRECTION, PACKET, "stream.3whs_synack_in_wrong_direction") \
    ROW(STREAM_3WHS_SYNACK_RESEND_WITH_DIFFERENT_ACK, PACKET, "stream.3whs_synack_resend_with_different_ack") \
    ROW(STREAM_3WHS_SYNACK_TFO_DATA_IGNORED, PACKET, "stream.3whs_synack_tfo_data_ignored") \
    ROW(STREAM_3WHS_SYNACK_TOSERVER_ON_SYN_RECV, PACKET, "stream.3whs_synack_toserver_on_syn_recv") \
    ROW(STREAM_3WHS_SYNACK_WITH_WRONG_ACK, PACKET, "stream.3whs_synack_with_wrong_ack") \
    ROW(STREAM_3WHS_SYN_RESEND_DIFF_SEQ_ON_SYN_RECV, PACKET, "stream.3whs_syn_resend_diff_seq_on_syn_recv") \
    ROW(STREAM_3WHS_SYN_TOCLIENT_ON_SYN_RECV, PACKET, "stream.3whs_syn_toclient_on_syn_recv") \
    ROW(STREAM_3WHS_WRONG_SEQ_WRONG_ACK, PACKET, "stream.3whs_wrong_seq_wrong_ack") \
    ROW(STREAM_4WHS_SYNACK_WITH_WRONG_ACK, PACKET, "stream.4whs_synack_with_wrong_ack") \
    ROW(STREAM_4WHS_SYNACK_WITH_WRONG_SYN, PACKET, "stream.4whs_synack_with_wrong_syn") \
    ROW(STREAM_CLOSEWAIT_ACK_OUT_OF_WINDOW, PACKET, "stream.closewait_ack_out_of_window") \
    ROW(STREAM_CLOSEWAIT_INVALID_ACK, PACKET, "stream.closewait_invalid_ack") \
    ROW(STREAM_CLOSEWAIT_PKT_BEFORE_LAST_ACK, PACKET, "stream.closewait_pkt_before_last_ack") \
    ROW(STREAM_EST_INVALID_ACK, PACKET, "stream.est_invalid_ack") \
    ROW(STREAM_EST_PACKET_OUT_OF_WINDOW, PACKET, "stream.est_packet_out_of_window") \
    ROW(STREAM_EST_PKT_BEFORE_LAST_ACK, PACKET, "stream.est_pkt_before_last_ack") \
    ROW(STREAM_EST_SYNACK_RESEND_WITH_DIFFERENT_ACK, PACKET, "stream.est_synack_resend_with_different_ack") \
    ROW(STREAM_EST_SYNACK_RESEND_WITH_DIFF_SEQ, PACKET, "stream.est_synack_resend_with_diff_seq") \
    ROW(STREAM_EST_SYNACK_TOSERVER, PACKET, "stream.est_synack_toserver") \
    ROW(STREAM_EST_SYN_RESEND, PACKET, "stream.est_syn_resend") \
    ROW(STREAM_EST_SYN_RESEND_DIFF_SEQ, PACKET, "stream.est_syn_resend_diff_seq") \
    ROW(STREAM_EST_SYN_TOCLIENT, PACKET, "stream.est_syn_toclient") \
    ROW(STREAM_FIN1_ACK_WRONG_SEQ, PACKET, "stream.fin1_ack_wrong_seq") \
    ROW(STREAM_FIN1_INVALID_ACK, PACKET, "stream.fin1_invalid_ack") \
    ROW(STREAM_FIN_BUT_NO_SESSION, PACKET, "stream.fin_but_no_session") \
    ROW(STREAM_FIN_INVALID_ACK, PACKET, "stream.fin_invalid_ack") \
    ROW(STREAM_FIN_OUT_OF_WINDOW, PACKET, "stream.fin_out_of_window") \
    ROW(STREAM_FIN_SYN, PACKET, "stream.fin_syn") \
    ROW(STREAM_LASTACK_ACK_WRONG_SEQ, PACKET, "stream.lastack_ack_wrong_seq") \
    ROW(STREAM_LASTACK_INVALID_ACK, PACKET, "stream.lastack_invalid_ack") \
    ROW(STREAM_PKT_BROKEN_ACK, PACKET, "stream.pkt_broken_ack") \
    ROW(STREAM_PKT_INVALID_ACK, PACKET, "stream.pkt_invalid_ack") \
    ROW(STREAM_PKT_INVALID_TIMESTAMP, PACKET, "stream.pkt_invalid_timestamp") \
    ROW(STREAM_PKT_SPURIOUS_RETRANSMISSION, PACKET, "stream.pkt_spurious_retransmission") \
    ROW(STREAM_REASSEMBLY_DEPTH_REACHED, PACKET, "stream.reassembly_depth_reached") \
    ROW(STREAM_REASSEMBLY_OVERLAP_DIFFERENT_DATA, PACKET, "stream.reassembly_overlap_different_data") \
    ROW(STREAM_REASSEMBLY_SEQ_GAP, PACKET, "stream.reassembly_seq_gap") \
    ROW(STREAM_REASSEMBLY_URGENT_OOB_LIMIT_REACHED, PACKET, "stream.reassembly_urgent_oob_limit_reached") \
    ROW(STREAM_RST_BUT_NO_SESSION, PACKET, "stream.rst_but_no_session") \
    ROW(STREAM_RST_INVALID_ACK, PACKET, "stream.rst_invalid_ack") \
    ROW(STREAM_SHUTDOWN_SYN_RESEND, PACKET, "stream.shutdown_syn_resend") \
    ROW(STREAM_SUSPECTED_RST_INJECT, PACKET, "stream.suspected_rst_inject") \
    ROW(STREAM_TIMEWAIT_ACK_WRONG_SEQ, PACKET, "stream.timewait_ack_wrong_seq") \
    ROW(STREAM_TIMEWAIT_INVALID_ACK, PACKET, "stream.timewait_invalid_ack") \
    ROW(WRONG_DIRECTION_FIRST_DATA, PACKET, "applayer_wrong_direction_first_data") \
    ROW(PROTOCOL_ONLY_ONE_DIRECTION, PACKET, "applayer_detect_protocol_only_one_direction") \
    ROW(PROTO_DETECTION_SKIPPED, PACKET, "applayer_proto_detection_skipped") \
    ROW(NO_TLS_AFTER_STARTTLS, PACKET, "applayer_no_tls_after_starttls") \
    ROW(UNEXPECTED_PROTOCOL, PACKET, "applayer_unexpected_protocol") \
    ROW(MISMATCH_PROTOCOL, PACKET, "applayer_mismatch_protocol_both_directions") \
    \
    /* HTTP */ \
    ROW(HTTP_100_CONTINUE_ALREADY_SEEN, TRANSACTION, "http.100_continue_already_seen") \
    ROW(HTTP_ABNORMAL_CE_HEADER, TRANSACTION, "http.abnormal_ce_header") \
    ROW(HTTP_COMPRESSION_BOMB, TRANSACTION, "http.compression_bomb") \
    ROW(HTTP_DUPLICATE_CONTENT_LENGTH_FIELD_IN_REQUEST, TRANSACTION, "http.duplicate_content_length_field_in_request") \
    ROW(HTTP_DUPLICATE_CONTENT_LENGTH_FIELD_IN_RESPONSE, TRANSACTION, "http.duplicate_content_length_field_in_response") \
    ROW(HTTP_HOST_HEADER_AMBIGUOUS, TRANSACTION, "http.host_header_ambiguous") \
    ROW(HTTP_INVALID_CONTENT_LENGTH_FIELD_IN_RESPONSE, TRANSACTION, "http.invalid_content_length_field_in_response") \
    ROW(HTTP_INVALID_REQUEST_CHUNK_LEN, TRANSACTION, "http.invalid_request_chunk_len") \
    ROW(HTTP_INVALID_REQUEST_FIELD_FOLDING, TRANSACTION, "http.invalid_request_field_folding") \
    ROW(HTTP_INVALID_RESPONSE_CHUNK_LEN, TRANSACTION, "http.invalid_response_chunk_len") \
    ROW(HTTP_INVALID_RESPONSE_FIELD_FOLDING, TRANSACTION, "http.invalid_response_field_folding") \
    ROW(HTTP_INVALID_TRANSFER_ENCODING_VALUE_IN_REQUEST, TRANSACTION, "http.invalid_transfer_encoding_value_in_request") \
    ROW(HTTP_METHOD_DELIM_NON_COMPLIANT, TRANSACTION, "http.method_delim_non_compliant") \
    ROW(HTTP_MISSING_HOST_HEADER, TRANSACTION, "http.missing_host_header") \
    ROW(HTTP_MULTIPART_INVALID_HEADER, TRANSACTION, "http.multipart_invalid_header") \
    ROW(HTTP_RANGE_INVALID, TRANSACTION, "http.range_invalid") \
    ROW(HTTP_REQUEST_AUTH_UNRECOGNIZED, TRANSACTION, "http.request_auth_unrecognized") \
    ROW(HTTP_REQUEST_BODY_UNEXPECTED, TRANSACTION, "http.request_body_unexpected") \
    ROW(HTTP_REQUEST_CHUNK_EXTENSION, TRANSACTION, "http.request_chunk_extension") \
    ROW(HTTP_REQUEST_FIELD_MISSING_COLON, TRANSACTION, "http.request_field_missing_colon") \
    ROW(HTTP_REQUEST_FIELD_TOO_LONG, TRANSACTION, "http.request_field_too_long") \
    ROW(HTTP_REQUEST_HEADER_HOST_INVALID, TRANSACTION, "http.request_header_host_invalid") \
    ROW(HTTP_REQUEST_HEADER_INVALID, TRANSACTION, "http.request_header_invalid") \
    ROW(HTTP_REQUEST_HEADER_REPETITION, TRANSACTION, "http.request_header_repetition") \
    ROW(HTTP_REQUEST_LINE_LEADING_WHITESPACE, TRANSACTION, "http.request_line_leading_whitespace") \
    ROW(HTTP_REQUEST_LINE_MISSING_PROTOCOL, TRANSACTION, "http.request_line_missing_protocol") \
    ROW(HTTP_REQUEST_TOO_MANY_HEADERS, TRANSACTION, "http.request_too_many_headers") \
    ROW(HTTP_REQUEST_URI_HOST_INVALID, TRANSACTION, "http.request_uri_host_invalid") \
    ROW(HTTP_RESPONSE_ABNORMAL_TRANSFER_ENCODING, TRANSACTION, "http.response_abnormal_transfer_encoding") \
    ROW(HTTP_RESPONSE_CHUNKED_OLD_PROTO, TRANSACTION, "http.response_chunked_old_proto") \
    ROW(HTTP_RESPONSE_CHUNK_EXTENSION, TRANSACTION, "http.response_chunk_extension") \
    ROW(HTTP_RESPONSE_FIELD_MISSING_COLON, TRANSACTION, "http.response_field_missing_colon") \
    ROW(HTTP_RESPONSE_FIELD_TOO_LONG, TRANSACTION, "http.response_field_too_long") \
    ROW(HTTP_RESPONSE_HEADER_INVALID, TRANSACTION, "http.response_header_invalid") \
    ROW(HTTP_RESPONSE_HEADER_REPETITION, TRANSACTION, "http.response_header_repetition") \
    ROW(HTTP_RESPONSE_MULTIPART_BYTERANGES, TRANSACTION, "http.response_multipart_byteranges") \
    ROW(HTTP_RESPONSE_TOO_MANY_HEADERS, TRANSACTION, "http.response_too_many_headers") \
    ROW(HTTP_TOO_MANY_ENCODING_LAYERS, TRANSACTION, "http.too_many_encoding_layers") \
    ROW(HTTP_UNABLE_TO_MATCH_RESPONSE_TO_REQUEST, TRANSACTION, "http.unable_to_match_response_to_request") \
    ROW(HTTP_URI_DELIM_NON_COMPLIANT, TRANSACTION, "http.uri_delim_non_compliant") \
    ROW(HTTP2_AUTHORITY_HOST_MISMATCH, TRANSACTION, "http2.authority_host_mismatch") \
    ROW(HTTP2_DNS_REQUEST_TOO_LONG, TRANSACTION, "http2.dns_request_too_long") \
    ROW(HTTP2_DNS_RESPONSE_TOO_LONG, TRANSACTION, "http2.dns_response_too_long") \
    \
    /* other applications */ \
    ROW(DNS_NOT_REQUEST, TRANSACTION, "dns.not_request") \
    ROW(DNS_NOT_RESPONSE, TRANSACTION, "dns.not_response") \
    ROW(DNS_Z_FLAG_SET, TRANSACTION, "dns.z_flag_set") \
    ROW(DNS_INVALID_OPCODE, TRANSACTION, "dns.invalid_opcode") \
    ROW(DNS_NAME_TOO_LONG, TRANSACTION, "dns.name_too_long") \
    ROW(DNS_INFINITE_LOOP, TRANSACTION, "dns.infinite_loop") \
    ROW(DNS_TOO_MANY_LABELS, TRANSACTION, "dns.too_many_labels") \
    ROW(DNS_INVALID_ADDITIONALS, TRANSACTION, "dns.invalid_additionals") \
    ROW(DNS_INVALID_AUTHORITIES, TRANSACTION, "dns.invalid_authorities") \
    ROW(TLS_INVALID_RECORD_VERSION, TRANSACTION, "tls.invalid_record_version") \
    ROW(TLS_INVALID_RECORD_TYPE, TRANSACTION, "tls.invalid_record_type") \
    ROW(TLS_INVALID_RECORD_LENGTH, TRANSACTION, "tls.invalid_record_length") \
    ROW(TLS_INVALID_HANDSHAKE_MESSAGE, TRANSACTION, "tls.invalid_handshake_message") \
    ROW(TLS_INVALID_SSL_RECORD, TRANSACTION, "tls.invalid_ssl_record") \
    ROW(TLS_OVERFLOW_HEARTBEAT_MESSAGE, TRANSACTION, "tls.overflow_heartbeat_message") \
    ROW(TLS_INVALID_HEARTBEAT_MESSAGE, TRANSACTION, "tls.invalid_heartbeat_message") \
    ROW(TLS_DATALEAK_HEARTBEAT_MISMATCH, TRANSACTION, "tls.dataleak_heartbeat_mismatch") \
    ROW(TLS_MULTIPLE_SNI_EXTENSIONS, TRANSACTION, "tls.multiple_sni_extensions") \
    ROW(TLS_INVALID_SNI_TYPE, TRANSACTION, "tls.invalid_sni_type") \
    ROW(TLS_INVALID_SNI_LENGTH, TRANSACTION, "tls.invalid_sni_length") \
    ROW(TLS_HANDSHAKE_INVALID_LENGTH, TRANSACTION, "tls.handshake_invalid_length") \
    ROW(TLS_INVALID_ALERT_MESSAGE, TRANSACTION, "tls.invalid_alert_message") \
    ROW(TLS_INVALID_CERTIFICATE, TRANSACTION, "tls.invalid_certificate") \
    ROW(TLS_CERTIFICATE_INVALID_SERIAL, TRANSACTION, "tls.certificate_invalid_serial") \
    ROW(TLS_CERTIFICATE_INVALID_ALGORITHM, TRANSACTION, "tls.certificate_invalid_algorithmidentifier") \
    ROW(TLS_CERTIFICATE_INVALID_X509NAME, TRANSACTION, "tls.certificate_invalid_x509name") \
    ROW(TLS_CERTIFICATE_INVALID_DATE, TRANSACTION, "tls.certificate_invalid_date") \
    ROW(TLS_CERTIFICATE_INVALID_EXTENSIONS, TRANSACTION, "tls.certificate_invalid_extensions") \
    ROW(SSH_INVALID_BANNER, TRANSACTION, "ssh.invalid_banner") \
    ROW(SSH_LONG_BANNER, TRANSACTION, "ssh.long_banner") \
    ROW(SSH_INVALID_RECORD, TRANSACTION, "ssh.invalid_record") \
    ROW(SMTP_INVALID_REPLY, TRANSACTION, "smtp.invalid_reply") \
    ROW(SMTP_TLS_REJECTED, TRANSACTION, "smtp.tls_rejected") \
    ROW(SMTP_DATA_COMMAND_REJECTED, TRANSACTION, "smtp.data_command_rejected") \
    ROW(FTP_REQUEST_TOO_LONG, TRANSACTION, "ftp.request_command_too_long") \
    ROW(FTP_RESPONSE_TOO_LONG, TRANSACTION, "ftp.response_command_too_long") \
    ROW(DNS_MALFORMED_DATA, TRANSACTION, "dns.malformed_data")
/* clang-format on */

#define AS_ENUMERATOR(id, scope, name) EVENT_##id,
typedef enum { EVENTS(AS_ENUMERATOR) EVENT_COUNT } Event;
#undef AS_ENUMERATOR

typedef struct {
    EventScope scope;
    const char *name;
} EventInfo;

const EventInfo *event_info(Event event);

/* The first few distinct events of a packet or a transaction. All zeros is empty. */
typedef struct {
    uint8_t count;
    bool overflowed; /* a further one found no room */
    uint16_t of[7];
} EventList;

static inline bool event_list_has(const EventList *list, Event event)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->of[i] == event)
            return true;
    return false;
}

static inline void event_list_add(EventList *list, Event event)
{
    if (event_list_has(list, event))
        return;
    if (list->count < sizeof list->of / sizeof *list->of)
        list->of[list->count++] = (uint16_t)event;
    else
        list->overflowed = true;
}
