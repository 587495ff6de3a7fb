node_sources += files(
  'session.c',
)
