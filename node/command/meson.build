node_sources += files(
  'backlog.c',
  'requests.c',
  'server.c',
  'target.c',
)
