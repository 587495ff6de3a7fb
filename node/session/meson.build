node_sources += files(
  'probes.c',
  'protocols.c',
  'recognise.c',
  'session.c',
)
