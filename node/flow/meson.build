node_sources += files(
  'agenda.c',
  'application.c',
  'connection.c',
  'flows.c',
  'history.c',
  'index.c',
  'key.c',
  'moments.c',
  'record.c',
  'settings.c',
  'stream.c',
  'tcp.c',
)
