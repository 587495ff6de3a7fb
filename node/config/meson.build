node_sources += files(
  'config.c',
  'document.c',
  'dump.c',
  'leftovers.c',
  'interfaces.c',
  'loading.c',
  'outputs.c',
  'setting.c',
  'summary.c',
  'table.c',
)
