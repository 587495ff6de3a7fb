node_sources += files(
  'daemon.c',
  'host.c',
  'monitor.c',
  'status.c',
  'vitals.c',
)
