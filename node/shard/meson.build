node_sources += files(
  'charter.c',
  'conduit.c',
  'json_check.c',
  'map.c',
  'packets.c',
  'results.c',
  'share.c',
)
