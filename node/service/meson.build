node_sources += files(
  'messages.c',
  'service.c',
)
