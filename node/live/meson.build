node_sources += files(
  'privileges.c',
  'sensor.c',
)
