/* Every setting that picket reads. They are applied in the order of the rows. */
#include "node/config/interfaces.h"
#include "node/config/readers.h"

static const SettingChoice checksum_checks[] = {
    { "auto", CHECKSUMS_AUTO }, { "yes", CHECKSUMS_YES },  { "true", CHECKSUMS_YES },
    { "no", CHECKSUMS_NO },     { "false", CHECKSUMS_NO }, { NULL },
};

static const SettingChoice verifications[] = {
    { "kernel", VERIFY_UNLESS_OFFLOADED },
    { "auto", VERIFY_UNLESS_OFFLOADED },
    { "yes", VERIFY_ALL },
    { "true", VERIFY_ALL },
    { "no", VERIFY_NONE },
    { "false", VERIFY_NONE },
    { NULL },
};

/* Rings are merged by time, so any way of spreading is as right as another. */
static const SettingChoice spreads[] = {
    { "cluster_flow", SPREAD_BY_FLOW },        { "cluster_cpu", SPREAD_BY_CPU },
    { "cluster_qm", SPREAD_BY_QUEUE },         { "cluster_ebpf", SPREAD_BY_FLOW },
    { "cluster_round_robin", SPREAD_BY_FLOW }, { "cluster_random", SPREAD_BY_FLOW },
    { "cluster_rollover", SPREAD_BY_FLOW },    { NULL },
};

static const SettingChoice engines[] = {
    { "auto", ENGINE_AUTO },
    { "cpu", ENGINE_CPU },
    { "gpu", ENGINE_GPU },
    { "peers", ENGINE_PEERS },
    { NULL },
};

static const SettingChoice shard_policies[] = {
    { "auto", SHARDS_AUTO },
    { "all", SHARDS_ALL },
    { "none", SHARDS_NONE },
    { "no", SHARDS_NONE },
    { "false", SHARDS_NONE },
    { "off", SHARDS_NONE },
    { NULL },
};

static const SettingChoice filters[] = {
    { "auto", FILTER_AUTO }, { "qgram", FILTER_QGRAM }, { "ac", FILTER_AC },      { "b2g", FILTER_B2G },
    { "hs", FILTER_AUTO },   { "ac-ks", FILTER_AUTO },  { "ac-bs", FILTER_AUTO }, { NULL },
};

/* A node that is not inline can neither drop nor reject. */
static const SettingChoice midstream_policies[] = {
    { "auto", MIDSTREAM_INSPECT },
    { "ignore", MIDSTREAM_INSPECT },
    { "pass-flow", MIDSTREAM_PASS },
    { "bypass", MIDSTREAM_PASS },
    { "pass-packet", MIDSTREAM_INSPECT },
    { "drop-flow", MIDSTREAM_INSPECT },
    { "drop-packet", MIDSTREAM_INSPECT },
    { "reject", MIDSTREAM_INSPECT },
    { NULL },
};

static const SettingChoice urgent_policies[] = {
    { "oob", URGENT_OUT_OF_BAND },
    { "inline", URGENT_INLINE },
    { "drop", URGENT_DROP },
    { "gap", URGENT_GAP },
    { NULL },
};

static const SettingChoice log_levels[] = {
    { "none", LEVEL_NONE },      { "emergency", LEVEL_ERROR }, { "alert", LEVEL_ERROR },
    { "critical", LEVEL_ERROR }, { "error", LEVEL_ERROR },     { "warning", LEVEL_WARNING },
    { "notice", LEVEL_NOTICE },  { "info", LEVEL_INFO },       { "perf", LEVEL_INFO },
    { "config", LEVEL_INFO },    { "debug", LEVEL_INFO },      { NULL },
};

static const SettingChoice message_types[] = { { "regular", false }, { "json", true }, { NULL } };

static const SettingChoice socket_modes[] = {
    { "auto", true }, { "yes", true },    { "true", true }, { "on", true }, { "1", true },
    { "no", false },  { "false", false }, { "off", false }, { "0", false }, { NULL },
};

/* clang-format off */
#define MESSAGE_OUTPUT(name, medium) \
    { SETTING("logging.outputs.*." name ".enabled", read_bool, service.messages.outputs[medium].enabled) }, \
    { SETTING("logging.outputs.*." name ".level", read_choice, service.messages.outputs[medium].level), .choices = log_levels }, \
    { SETTING("logging.outputs.*." name ".type", read_choice, service.messages.outputs[medium].json), .choices = message_types }, \
    { SETTING("logging.outputs.*." name ".format", read_text, service.messages.outputs[medium].format) }
/* clang-format on */

#define PROTOCOLS "app-layer.protocols."
#define HTTP PROTOCOLS "http.libhtp.default-config."
#define SMTP_FILES PROTOCOLS "smtp.inspected-tracker."

/* clang-format off */
const Setting config_settings[] = {
    /* rules */
    { SETTING("vars.address-groups.*.*", read_variable_element, rules.address_groups) },
    { SETTING("vars.address-groups.*", read_variable, rules.address_groups) },
    { SETTING("vars.port-groups.*.*", read_variable_element, rules.port_groups) },
    { SETTING("vars.port-groups.*", read_variable, rules.port_groups) },
    { SETTING("default-rule-path", read_text, rule_folder) },
    { SETTING("rule-files.*", read_rule_file, rule_files) },
    { SETTING("classification-file", read_text, classification_file) },
    { SETTING("reference-config-file", read_text, reference_file) },
    { SETTING("threshold-file", read_text, threshold_file) },

    /* capture and decode */
    { SETTING("bpf-filter", read_text, scan.capture.filter) },
    { SETTING("stream.checksum-validation", read_bool, scan.capture.decode.verify_checksums) },
    { SETTING("pcap-file.checksum-checks", read_choice, scan.capture.checksum_checks), .choices = checksum_checks },
    { SETTING("decoder.geneve.enabled", read_bool, scan.capture.decode.geneve.enabled) },
    { SETTING("decoder.geneve.ports", read_tunnel_ports, scan.capture.decode.geneve) },
    { SETTING("decoder.geneve.ports.*", read_tunnel_ports, scan.capture.decode.geneve) },
    { SETTING("decoder.teredo.enabled", read_bool, scan.capture.decode.teredo.enabled) },
    { SETTING("decoder.teredo.ports", read_tunnel_ports, scan.capture.decode.teredo) },
    { SETTING("decoder.teredo.ports.*", read_tunnel_ports, scan.capture.decode.teredo) },
    { SETTING("decoder.vxlan.enabled", read_bool, scan.capture.decode.vxlan.enabled) },
    { SETTING("decoder.vxlan.ports", read_tunnel_ports, scan.capture.decode.vxlan) },
    { SETTING("decoder.vxlan.ports.*", read_tunnel_ports, scan.capture.decode.vxlan) },
    { SETTING("defrag.memcap", read_size, scan.capture.decode.defrag_memcap) },
    { SETTING("defrag.timeout", read_number, scan.capture.decode.defrag_timeout_s) },
    { SETTING("host-os-policy.*", read_host_network, scan.capture.decode.host_policy) },
    { SETTING("host-os-policy.*.*", read_host_network, scan.capture.decode.host_policy) },

    /* live traffic */
    { SETTING("af-packet.*.interface", read_listed_text, live.af_packet[0].name) },
    { SETTING("af-packet.*.threads", read_listed_count, live.af_packet[0].rings) },
    { SETTING("af-packet.*.cluster-type", read_listed_choice, live.af_packet[0].spread), .choices = spreads },
    { SETTING("af-packet.*.ring-size", read_listed_number, live.af_packet[0].ring_packets) },
    { SETTING("af-packet.*.block-size", read_listed_size, live.af_packet[0].block_size) },
    { SETTING("af-packet.*.block-timeout", read_listed_number, live.af_packet[0].block_timeout_ms) },
    { SETTING("af-packet.*.disable-promisc", read_listed_bool, live.af_packet[0].spares_promiscuity) },
    { SETTING("af-packet.*.checksum-checks", read_listed_choice, live.af_packet[0].verification), .choices = verifications },
    { SETTING("af-packet.*.bpf-filter", read_listed_text, live.af_packet[0].filter) },
    { SETTING("af-packet.*.copy-mode", read_listed_text, live.af_packet[0].copy_mode) },
    { SETTING("pcap.*.interface", read_listed_text, live.pcap[0].name) },
    { SETTING("pcap.*.buffer-size", read_listed_size, live.pcap[0].buffer_size) },
    { SETTING("pcap.*.promisc", read_listed_opposite, live.pcap[0].spares_promiscuity) },
    { SETTING("pcap.*.checksum-checks", read_listed_choice, live.pcap[0].verification), .choices = verifications },
    { SETTING("pcap.*.bpf-filter", read_listed_text, live.pcap[0].filter) },
    { SETTING("pcap-file.continuous", read_bool, live.watches_folder) },
    { SETTING("pcap-file.recursive", read_bool, live.folder.recursive) },
    { SETTING("pcap-file.delay", read_number, live.folder.delay_s) },
    { SETTING("run-as.user", read_text, live.user) },
    { SETTING("run-as.group", read_text, live.group) },

    /* flows and streams */
    { SETTING("flow.memcap", read_size, scan.flow.flow_memcap) },
    { SETTING("flow-timeouts.default.new", read_number, scan.flow.default_timeouts.new_s) },
    { SETTING("flow-timeouts.default.established", read_number, scan.flow.default_timeouts.established_s) },
    { SETTING("flow-timeouts.default.closed", read_number, scan.flow.default_timeouts.closed_s) },
    { SETTING("flow-timeouts.icmp.new", read_number, scan.flow.icmp_timeouts.new_s) },
    { SETTING("flow-timeouts.icmp.established", read_number, scan.flow.icmp_timeouts.established_s) },
    { SETTING("flow-timeouts.tcp.new", read_number, scan.flow.tcp_timeouts.new_s) },
    { SETTING("flow-timeouts.tcp.established", read_number, scan.flow.tcp_timeouts.established_s) },
    { SETTING("flow-timeouts.tcp.closed", read_number, scan.flow.tcp_timeouts.closed_s) },
    { SETTING("flow-timeouts.udp.new", read_number, scan.flow.udp_timeouts.new_s) },
    { SETTING("flow-timeouts.udp.established", read_number, scan.flow.udp_timeouts.established_s) },
    { SETTING("vlan.use-for-tracking", read_bool, scan.flow.track_vlans) },
    { SETTING("stream.memcap", read_size, scan.flow.stream_memcap) },
    { SETTING("stream.midstream", read_bool, scan.flow.midstream) },
    { SETTING("exception-policy", read_choice, scan.flow.midstream_policy), .choices = midstream_policies },
    { SETTING("stream.midstream-policy", read_choice, scan.flow.midstream_policy), .choices = midstream_policies },
    { SETTING("stream.async-oneside", read_bool, scan.flow.async_oneside) },
    { SETTING("stream.reassembly.memcap", read_size, scan.flow.reassembly_memcap) },
    { SETTING("stream.reassembly.depth", read_size, scan.flow.depth) },
    { SETTING("stream.reassembly.toserver-chunk-size", read_size, scan.flow.chunk_size[TO_SERVER]) },
    { SETTING("stream.reassembly.toclient-chunk-size", read_size, scan.flow.chunk_size[TO_CLIENT]) },
    { SETTING("stream.reassembly.randomize-chunk-size", read_bool, scan.flow.randomize_chunk_size) },
    { SETTING("stream.reassembly.randomize-chunk-range", read_number, scan.flow.randomize_chunk_percent) },
    { SETTING("stream.reassembly.urgent.policy", read_choice, scan.flow.urgent_policy), .choices = urgent_policies },

    /* HTTP */
    { SETTING(HTTP "request-body-limit", read_size, scan.app.http.request_body.limit) },
    { SETTING(HTTP "request-body-minimal-inspect-size", read_size, scan.app.http.request_body.minimal_size) },
    { SETTING(HTTP "request-body-inspect-window", read_size, scan.app.http.request_body.window) },
    { SETTING(HTTP "response-body-limit", read_size, scan.app.http.response_body.limit) },
    { SETTING(HTTP "response-body-minimal-inspect-size", read_size, scan.app.http.response_body.minimal_size) },
    { SETTING(HTTP "response-body-inspect-window", read_size, scan.app.http.response_body.window) },
    { SETTING(HTTP "response-body-decompress-layer-limit", read_number, scan.app.http.layer_limit) },
    { SETTING(HTTP "double-decode-path", read_bool, scan.app.http.double_decode_path) },
    { SETTING(HTTP "double-decode-query", read_bool, scan.app.http.double_decode_query) },

    /* other applications */
    { SETTING(PROTOCOLS "*.enabled", read_protocol_mode, scan.app.modes) },
    { SETTING(PROTOCOLS "*.tcp.detection-ports.dp", read_detection_ports, scan.app.ports) },
    { SETTING(PROTOCOLS "*.udp.detection-ports.dp", read_detection_ports, scan.app.ports) },
    { SETTING(PROTOCOLS "*.detection-ports.dp", read_detection_ports, scan.app.ports) },
    { SETTING(PROTOCOLS "ftp.follow-auth-tls", read_bool, scan.app.ftp_follow_auth_tls) },
    { SETTING(SMTP_FILES "content-limit", read_size, scan.app.smtp_files.limit) },
    { SETTING(SMTP_FILES "content-inspect-min-size", read_size, scan.app.smtp_files.minimal_size) },
    { SETTING(SMTP_FILES "content-inspect-window", read_size, scan.app.smtp_files.window) },

    /* decryption */
    { SETTING("decryption.keylog", read_text, scan.decrypt.keylog) },
    { SETTING("decryption.key-wait-ms", read_number, scan.decrypt.key_wait_ms) },
    { SETTING("decryption.max-keys", read_number, scan.decrypt.max_keys) },
    { SETTING("decryption.memcap", read_size, scan.decrypt.memcap) },
    { SETTING("decryption.send-to-peers", read_bool, scan.decrypt.send_to_peers) },

    /* matching */
    { SETTING("engine", read_choice, engine), .choices = engines },
    { SETTING("mpm-algo", read_choice, matcher.filter), .choices = filters },
    { SETTING("pcre.match-limit", read_number, matcher.pcre_match_limit) },
    { SETTING("pcre.match-limit-recursion", read_number, matcher.pcre_depth_limit) },
    { SETTING("magic-file", read_text, matcher.magic_file) },

    /* the process */
    { SETTING("default-log-dir", read_text, log_folder) },
    { SETTING("pid-file", read_text, service.pid_file) },
    { SETTING("runmode", read_text, service.runmode) },
    { SETTING("unix-command.enabled", read_choice, service.takes_commands), .choices = socket_modes },
    { SETTING("unix-command.filename", read_text, service.command_socket) },
    { SETTING("logging.default-log-level", read_choice, service.messages.level), .choices = log_levels },
    { SETTING("logging.default-log-format", read_text, service.messages.format) },
    MESSAGE_OUTPUT("console", TO_CONSOLE),
    MESSAGE_OUTPUT("file", TO_FILE),
    MESSAGE_OUTPUT("syslog", TO_SYSLOG),
    { SETTING("logging.outputs.*.file.filename", read_text, service.messages.outputs[TO_FILE].filename) },
    { SETTING("logging.outputs.*.syslog.facility", read_choice, service.messages.outputs[TO_SYSLOG].facility), .choices = syslog_facilities },

    /* the cluster */
    { SETTING("cluster.name", read_text, cluster.name) },
    { SETTING("cluster.listen", read_text, cluster.listen) },
    { SETTING("cluster.advertise", read_text, cluster.advertise) },
    { SETTING("cluster.shards", read_choice, scan.shards), .choices = shard_policies },
    { SETTING("cluster.shard-memcap", read_size, cluster.shard_memcap) },
    { SETTING("cluster.send-to", read_names, cluster.send_to) },
    { SETTING("cluster.send-to.*", read_names, cluster.send_to) },
    { SETTING("cluster.zone", read_text, cluster.zone) },
    { SETTING("cluster.max-workers", read_number, cluster.max_workers) },
    { SETTING("cluster.keep-workers", read_bool, cluster.keeps_workers) },
    { SETTING("cluster.token-file", read_text, cluster.token_file) },
    { SETTING("cluster.prune-after", read_text, cluster.prune_after) },
    { SETTING("cluster.resume-at-start", read_bool, cluster.resumes_at_start) },
    { SETTING("cluster.etcd.endpoints", read_urls, cluster.etcd.urls) },
    { SETTING("cluster.etcd.endpoints.*", read_urls, cluster.etcd.urls) },
    { SETTING("cluster.etcd.prefix", read_text, cluster.etcd.prefix) },
    { SETTING("cluster.etcd.ca-file", read_text, cluster.etcd.ca_file) },
    { SETTING("cluster.etcd.cert-file", read_text, cluster.etcd.cert_file) },
    { SETTING("cluster.etcd.key-file", read_text, cluster.etcd.key_file) },
    { SETTING("cluster.etcd.user", read_text, cluster.etcd.user) },
    { SETTING("cluster.etcd.password-file", read_text, cluster.etcd.password_file) },
    { SETTING("cluster.etcd.lease", read_number, cluster.etcd.lease_s) },
    { SETTING("cluster.max-send-rate", read_rate, cluster.max_send_rate) },
    { SETTING("cluster.scan-roots", read_paths, cluster.scan_roots) },
    { SETTING("cluster.scan-roots.*", read_list, cluster.scan_roots) },
    { SETTING("cluster.recent-alerts", read_number, cluster.recent_alerts) },

    /* monitoring */
    { SETTING("monitoring.listen", read_text, monitoring.listen) },
    { SETTING("monitoring.hosts", read_names, monitoring.hosts) },
    { SETTING("monitoring.hosts.*", read_names, monitoring.hosts) },

    /* detection and output */
    { SETTING("packet-alert-max", read_number, scan.detect.packet_alert_max) },
    { SETTING("detect.thresholds.memcap", read_size, scan.detect.threshold_memcap) },
    { SETTING("sensor-name", read_text, scan.output.sensor_name) },
    { SETTING("stats.enabled", read_bool, scan.output.stats_enabled) },
    { SETTING("stats.interval", read_number, scan.output.stats_interval_s) },

    { NULL },
};
/* clang-format on */
