node_sources += files(
  'counters.c',
  'events.c',
  'json.c',
  'memory.c',
  'spelling.c',
  'zone.c',
)
