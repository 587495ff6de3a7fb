/*
 * Everything that the packet path counts. Each worker has its own Counters, which are summed for a report.
 * A row of kind BLIND is a reason why something was not inspected, and appears under `not_inspected`.
 */
#pragma once

#include <stdint.h>

typedef enum { COUNTER_INFO, COUNTER_BLIND } CounterKind;

/* clang-format off */
#define COUNTERS(ROW) \
    /* capture and decode */ \
    ROW(PACKETS, INFO, "packets", "packets read") \
    ROW(BYTES, INFO, "bytes", "bytes read") \
    ROW(CHUNKS_REREAD, INFO, "chunks_reread", "chunks of a file decoded again after a wrong guess") \
    ROW(FRAGMENTS, INFO, "fragments", "IP fragments") \
    ROW(REASSEMBLED, INFO, "reassembled", "datagrams reassembled from fragments") \
    ROW(KERNEL_DROPS, BLIND, "kernel_drops", "packets that came too fast, and found no room in a capture ring") \
    ROW(FILTERED, BLIND, "filtered", "packets that the BPF filter left out") \
    ROW(CLUSTER_LINKS, BLIND, "cluster_links", "packets of the cluster's own encrypted links") \
    ROW(DAMAGED_BYTES, BLIND, "damaged_bytes", "bytes of a capture after a cut or damage") \
    ROW(SHARD_LOST, BLIND, "shard_lost", "packets of a lost peer's shards that the capture no longer had") \
    ROW(LINK_TYPE, BLIND, "link_type", "packets of a link type that is not decoded") \
    ROW(NOT_IP, BLIND, "not_ip", "frames that carry no IP, such as ARP") \
    ROW(OTHER_IP_PROTOCOL, BLIND, "other_ip_protocol", "payloads of other IP protocols, such as IGMP") \
    ROW(SNAP_LENGTH, BLIND, "snap_length", "packets cut short by a snap length") \
    ROW(MALFORMED_LINK, BLIND, "malformed_link", "packets with a malformed link header") \
    ROW(MALFORMED_IP, BLIND, "malformed_ip", "packets with a malformed IP header") \
    ROW(MALFORMED_TRANSPORT, BLIND, "malformed_transport", "packets with a malformed transport header") \
    ROW(MALFORMED_TUNNEL, BLIND, "malformed_tunnel", "packets with a malformed tunnel header") \
    ROW(TOO_MANY_LAYERS, BLIND, "too_many_layers", "packets nested in too many tags or tunnels") \
    ROW(BAD_CHECKSUM, BLIND, "bad_checksum", "TCP segments with a bad checksum") \
    ROW(FRAGMENTS_INCOMPLETE, BLIND, "fragments_incomplete", "fragments whose datagram was never completed") \
    ROW(EVENT_LIMIT, BLIND, "event_limit", "packets and transactions with more events than are kept") \
    ROW(FRAGMENT_LIMIT, BLIND, "fragment_limit", "fragments of datagrams that were repeated past their limit") \
    ROW(DEFRAG_MEMCAP, BLIND, "defrag_memcap", "fragments dropped at defrag.memcap") \
    \
    /* flows and streams */ \
    ROW(FLOWS, INFO, "flows", "flows") \
    ROW(TCP_FLOWS, INFO, "tcp_flows", "TCP flows") \
    ROW(TCP_NO_HANDSHAKE, BLIND, "tcp_no_handshake", "TCP flows not reassembled for lack of a handshake") \
    ROW(TCP_ONE_SIDED, BLIND, "tcp_one_sided", "TCP flows not reassembled because only one direction was captured") \
    ROW(MIDSTREAM_PASSED, BLIND, "midstream_policy", "packets of flows that stream.midstream-policy passes") \
    ROW(TCP_REJECTED, BLIND, "tcp_rejected", "TCP segments left out of their stream as invalid") \
    ROW(STREAM_GAP, BLIND, "stream_gap", "bytes of TCP streams that the capture lacks") \
    ROW(STREAM_DEPTH, BLIND, "stream_depth", "TCP streams that went past stream.reassembly.depth") \
    ROW(STREAM_SCATTERED, BLIND, "stream_scattered", "TCP segments too far out of order to be reassembled") \
    ROW(STREAM_MEMCAP, BLIND, "stream_memcap", "packets not reassembled or parsed at the memory cap") \
    ROW(FLOW_MEMCAP, BLIND, "flow_memcap", "packets left without a flow at the memory cap") \
    ROW(FLOW_EVICTED, BLIND, "flow_evicted", "flows ended early near the memory cap") \
    ROW(ENCRYPTED_BYTES, BLIND, "encrypted_bytes", "bytes of encrypted payload") \
    ROW(APP_GAP, BLIND, "app_gap", "flows whose parser stopped at a gap") \
    ROW(TRANSACTION_LIMIT, BLIND, "transaction_limit", "transactions past the limit on those open in one flow") \
    \
    /* HTTP */ \
    ROW(HTTP_TRANSACTIONS, INFO, "http_transactions", "HTTP transactions") \
    ROW(HTTP_BODY_LIMIT, BLIND, "http_body_limit", "HTTP bodies cut at request-body-limit or response-body-limit") \
    ROW(HTTP_UNDECODED, BLIND, "http_undecoded", "HTTP bodies whose content coding is unknown or damaged") \
    ROW(HTTP_NAMELESS, BLIND, "http_nameless", "HTTP bodies with no path or file name, which are no file.data") \
    ROW(HTTP_TOO_MANY_FILES, BLIND, "http_too_many_files", "uploaded files past 1,024 in one form") \
    ROW(HTTP_STRAY_BYTES, BLIND, "http_stray_bytes", "bytes after a request of HTTP/0.9, or a CONNECT not yet answered") \
    ROW(HTTP_MALFORMED, BLIND, "http_malformed", "flows whose HTTP was too malformed to follow") \
    ROW(HTTP2_UNDECODED, BLIND, "http2_undecoded", "HTTP/2 headers that could not be decoded to their end") \
    ROW(HTTP2_FIELD_LIMIT, BLIND, "http2_field_limit", "HTTP/2 headers cut at 1,024 fields or 256 KiB") \
    ROW(HTTP2_STREAM_LIMIT, BLIND, "http2_stream_limit", "HTTP/2 streams ended early, past 512 open in one flow") \
    \
    /* other applications */ \
    ROW(DOH_FLOWS, BLIND, "doh_flows", "flows of DNS over HTTP/2, to which rules for http do not apply") \
    ROW(QUIC_UNSUPPORTED, BLIND, "quic_unsupported", "QUIC flows: their JA3 and JA4 are not supported") \
    ROW(SHARE_UNSUPPORTED, BLIND, "share_unsupported", "SMB and NFS flows: their files are not supported") \
    ROW(APP_MALFORMED, BLIND, "app_malformed", "flows whose parser stopped at malformed data") \
    ROW(DNS_MALFORMED, BLIND, "dns_malformed", "malformed DNS messages") \
    ROW(FIELD_LIMIT, BLIND, "field_limit", "names, lines and messages that a parser cut or skipped for their size") \
    ROW(MAIL_LIMIT, BLIND, "mail_limit", "recipients, attachments and nested parts past a mail's limits") \
    ROW(APP_MEMCAP, BLIND, "app_memcap", "flows whose parser reached the memory cap") \
    \
    /* decryption */ \
    ROW(TLS_DECRYPTED, INFO, "tls_decrypted", "TLS connections decrypted") \
    ROW(TLS_CLEAR_BYTES, INFO, "tls_clear_bytes", "bytes of clear text from inside TLS") \
    ROW(TLS_GPU_RECORDS, INFO, "tls_gpu_records", "TLS records opened on a GPU") \
    ROW(TLS_NO_KEY, BLIND, "tls_missing_key", "TLS connections not decrypted for a missing key") \
    ROW(TLS_WRONG_KEY, BLIND, "tls_wrong_key", "TLS connections not decrypted for a wrong key") \
    ROW(TLS_BAD_TAG, BLIND, "tls_failed_tag", "TLS records whose authentication tag failed") \
    ROW(TLS_GAP, BLIND, "tls_gap", "TLS connections not wholly decrypted for a gap in the stream") \
    ROW(TLS_UNSUPPORTED, BLIND, "tls_unsupported_suite", "TLS connections not decrypted for an unsupported cipher suite") \
    ROW(TLS_MALFORMED, BLIND, "tls_malformed", "TLS connections decrypted no further than a malformed record") \
    ROW(TLS_EARLY_REFUSED, BLIND, "tls_early_data_refused", "TLS records of refused early data that could not be decrypted") \
    ROW(TLS_MEMCAP, BLIND, "tls_memcap", "TLS connections decrypted no further at decryption.memcap") \
    \
    /* detection and output */ \
    ROW(ALERTS, INFO, "alerts", "alerts written") \
    ROW(ALERTS_SUPPRESSED, INFO, "alerts_suppressed", "alerts held back by a threshold") \
    ROW(RECORDS, INFO, "records", "lines written to all logs") \
    ROW(RECORDS_LOST, INFO, "records_lost", "lines that a full disk or a stalled reader did not take") \
    ROW(ALERT_LIMIT, BLIND, "packet_alert_max", "alerts past packet-alert-max on one packet") \
    ROW(PASSED, BLIND, "passed_flow", "packets in flows that a pass or drop rule had matched") \
    ROW(FILES_APART, BLIND, "files_apart", "files not tried together with their message's others, by rules with several file.data") \
    ROW(RAW_NOT_REPEATED, BLIND, "raw_repeat_limit", "transactions not tried beside the raw stream, past 32 in one packet") \
    ROW(MARK_MEMCAP, BLIND, "flowbit_memcap", "flowbits and flowints not set at the memory cap") \
    ROW(UNIT_TOO_LARGE, BLIND, "unit_too_large", "buffers cut or left out to fit a batch") \
    ROW(STEP_LIMIT, BLIND, "rule_step_limit", "rule evaluations that ran out of steps") \
    ROW(PCRE_LIMIT, BLIND, "pcre_limit", "regular expressions that reached pcre.match-limit") \
    ROW(THRESHOLD_MEMCAP, BLIND, "threshold_memcap", "thresholds and xbits forgotten at the memory cap")
/* clang-format on */

#define AS_ENUMERATOR(id, kind, name, meaning) COUNT_##id,
typedef enum { COUNTERS(AS_ENUMERATOR) COUNTER_COUNT } Counter;
#undef AS_ENUMERATOR

typedef struct {
    uint64_t of[COUNTER_COUNT];
} Counters;

typedef struct {
    CounterKind kind;
    const char *name;    /* its key in JSON */
    const char *meaning; /* reads after a number: "12 packets with a bad checksum" */
} CounterInfo;

const CounterInfo *counter_info(Counter counter);

/* One thread at a time raises counters, while others may read them. This takes no locked instruction. */
static inline void counters_raise(Counters *counters, Counter counter, uint64_t amount)
{
    __atomic_store_n(&counters->of[counter], counters->of[counter] + amount, __ATOMIC_RELAXED);
}

/* `part` may be that of a worker at work. */
void counters_add(Counters *sum, const Counters *part);
