node_sources += files(
  'settings.c',
  'worker_pipe.c',
  'json_check.c',
  'map.c',
  'packets.c',
  'results.c',
  'share.c',
)
