node_sources += files(
  'binding.c',
  'crew.c',
  'endpoint.c',
  'guest.c',
  'line.c',
  'origin.c',
  'peers.c',
  'sender.c',
  'tally.c',
  'task.c',
)
