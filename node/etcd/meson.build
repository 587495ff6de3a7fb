node_sources += files(
  'client.c',
  'connection.c',
  'endpoint.c',
  'lease.c',
  'messages.c',
  'mirror.c',
)
