node_sources += files(
  'daemon.c',
  'monitor.c',
  'status.c',
)
