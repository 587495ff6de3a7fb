# The configuration of every pod.
cluster:
  resume-at-start: yes # undoes the drain that comes before a pod stops
  prune-after: 24h # the admin removes the sensors of hosts that are gone
