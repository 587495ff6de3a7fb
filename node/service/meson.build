node_sources += files(
  'messages.c',
  'service.c',
  'signals.c',
)
