%YAML 1.1
---
# The settings that people change most, each at its default. picket needs no file, and also takes a
# suricata.yaml as it is. docs/usage.md lists every setting.

vars:
  address-groups:
    HOME_NET: "[192.168.0.0/16,10.0.0.0/8,172.16.0.0/12]"
    EXTERNAL_NET: "!$HOME_NET"
  port-groups:
    HTTP_PORTS: "80"

# -S replaces these rules, and -s adds to them.
#default-rule-path: /var/lib/suricata/rules
#rule-files: [suricata.rules]
#threshold-file: /etc/picket/threshold.config

# Where batches are matched: auto, cpu, gpu or peers.
engine: auto

outputs:
  - eve-log:
      filename: eve.json
      community-id: no

stream:
  checksum-validation: yes # no, for captures made on the sending host
  midstream: no            # yes follows connections that began before the capture
  async-oneside: no        # yes follows connections of which one direction was captured
  memcap: 1 GiB
  reassembly:
    memcap: 2 GiB
    depth: 1 MiB           # of each side of a connection; 0 for no limit

flow:
  memcap: 1 GiB

flow-timeouts:
  tcp: {new: 60, established: 600, closed: 60}
  udp: {new: 30, established: 300}

app-layer:
  protocols:
    http:
      libhtp:
        default-config:
          request-body-limit: 100 KiB # 0 for no limit
          response-body-limit: 100 KiB
    dns:
      detection-ports: {dp: 53}
    tls:
      detection-ports: {dp: 443}

# See docs/decryption.md.
#decryption:
#  keylog: /var/lib/proxy/keys.log
#  key-wait-ms: 3000
#  send-to-peers: no

# For a node; see docs/cluster.md.
#cluster:
#  name: sensor-1
#  listen: 0.0.0.0:7400
#  shards: auto                # all, or none to inspect every capture's flows on this node
#  shard-memcap: 4 GiB         # for each peer's shards here
#  max-send-rate: 200 Mbit
#  scan-roots: [/srv/captures] # for `picketctl scan --on`
#  token-file: /etc/picket/token # this and the rest: see docs/fleet.md
#  zone: east
#  etcd:
#    endpoints: [https://etcd-1:2379, https://etcd-2:2379, https://etcd-3:2379]
#    ca-file: /etc/picket/etcd-ca.pem

# Metrics and a status page; see docs/monitoring.md.
#monitoring:
#  listen: 127.0.0.1:7480
#  hosts: [sensor-1.example.org]
