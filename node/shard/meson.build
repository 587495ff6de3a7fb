node_sources += files(
  'settings.c',
  'worker_pipe.c',
  'map.c',
  'packets.c',
  'results.c',
  'share.c',
)
