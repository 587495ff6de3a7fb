node_sources += files(
  'config.c',
  'cores.c',
  'document.c',
  'dump.c',
  'interfaces.c',
  'leftovers.c',
  'loading.c',
  'outputs.c',
  'readers.c',
  'setting.c',
  'summary.c',
  'table.c',
)
