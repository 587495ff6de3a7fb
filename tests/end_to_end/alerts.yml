# For `promtool test rules`: a sensor in trouble, and one that is well.
rule_files: [../../conf/monitoring/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'picket_member_lagging{instance="a",member="full-disk"}', values: 1x15}
      - {series: 'picket_member_lagging{instance="a",member="well"}', values: 1x2 0x13}
      - {series: 'picket_member_up{instance="a",member="gone"}', values: 1x5 0x10}
      - {series: 'picket_member_up{instance="a",member="well"}', values: 1x15}
      - {series: 'picket_interface_packets_total{instance="a",interface="eth1"}', values: 0+10000x15}
      - {series: 'picket_interface_drops_total{instance="a",interface="eth1"}', values: 0+100x15}
      - {series: 'picket_interface_packets_total{instance="b",interface="eth1"}', values: 0+10000x15}
      - {series: 'picket_interface_drops_total{instance="b",interface="eth1"}', values: 0+1x15}
      - {series: 'picket_peer_work_links{instance="a",peer="gone"}', values: 2x5 0x10}
      - {series: 'picket_peer_sent_batches_total{instance="a",peer="gone"}', values: 0+9x5 45x10}
      - {series: 'picket_peer_work_links{instance="b",peer="idle"}', values: 0x15}
      - {series: 'picket_peer_sent_batches_total{instance="b",peer="idle"}', values: 0x15}
      - {series: 'picket_rules_timestamp_seconds{instance="a"}', values: -300000x15}
      - {series: 'picket_rules_timestamp_seconds{instance="b"}', values: 0x15}
    promql_expr_test:
      - expr: count by (alertname, instance, member) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PicketMemberLags",member="full-disk"}', value: 1}
          - {labels: '{alertname="PicketMemberDead",member="gone"}', value: 1}
          - {labels: '{alertname="PicketDropsPackets",instance="a"}', value: 1}
          - {labels: '{alertname="PicketOffloadLost",instance="a"}', value: 1}
          - {labels: '{alertname="PicketRulesStale",instance="a"}', value: 1}
  - interval: 1m
    input_series:
      - {series: 'picket_last_push_succeeded{instance="a",result="failed"}', values: 0x70}
      - {series: 'picket_last_push_succeeded{instance="b",result="partial"}', values: 0x70}
      - {series: 'picket_member_overrides_missing{instance="a",member="old"}', values: 1x70}
      - {series: 'picket_member_overrides_missing{instance="a",member="well"}', values: 0x65 1x4}
      - {series: 'picket_version_mismatches{instance="a"}', values: 1x70}
      - {series: 'picket_version_mismatches{instance="b"}', values: 0x70}
    promql_expr_test:
      - expr: count by (alertname, instance, member) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="PicketPushFailed",instance="a"}', value: 1}
          - {labels: '{alertname="PicketOverridesMissing",member="old"}', value: 1}
          - {labels: '{alertname="PicketVersionMismatch",instance="a"}', value: 1}
