# Prometheus alerts for picket. Name this file under `rule_files:`, and the scrape job `picket`.
groups:
  - name: picket
    rules:
      - alert: PicketDown
        expr: up{job="picket"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}

      - alert: PicketNotReady
        expr: picket_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot inspect; its /readyz says why"}

      - alert: PicketMemberDead
        expr: min by (member) (picket_member_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.member }} is dead to at least one member"}

      - alert: PicketMemberLags
        expr: max by (member) (picket_member_lagging) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.member }} lacks the rules that were pushed last"}

      - alert: PicketPushFailed
        expr: picket_last_push_succeeded{result="failed"} == 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "The last push from {{ $labels.instance }} changed nothing"}

      - alert: PicketOverridesMissing
        expr: max by (member) (picket_member_overrides_missing) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.member }} has not confirmed the overrides; `picketctl rules status` says why"}

      - alert: PicketRulesStale
        expr: time() - picket_rules_timestamp_seconds > 3 * 86400
        labels: {severity: warning}
        annotations: {summary: "The rules on {{ $labels.instance }} are over three days old"}

      - alert: PicketDropsPackets
        expr: rate(picket_interface_drops_total[5m]) > 0.001 * rate(picket_interface_packets_total[5m])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} drops over 0.1% of the packets on {{ $labels.interface }}"}

      - alert: PicketLosesRecords
        expr: increase(picket_records_lost_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot write all of its logs"}

      - alert: PicketOffloadLost
        expr: >-
          sum without (peer) (picket_peer_work_links) == 0
          and sum without (peer) (increase(picket_peer_sent_batches_total[1d])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has no peer left to match for it"}

      - alert: PicketVersionMismatch
        expr: picket_version_mismatches > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has lost offload to a peer that runs another release"}

      - alert: PicketGpuFailed
        expr: picket_gpu_errors_total > 0
        labels: {severity: warning}
        annotations: {summary: "A GPU of {{ $labels.instance }} has failed, and is unused until picket restarts"}
