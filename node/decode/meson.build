node_sources += files(
  'host_policy.c',
  'settings.c',
)
