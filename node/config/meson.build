node_sources += files(
  'config.c',
  'document.c',
  'loading.c',
  'outputs.c',
  'setting.c',
  'summary.c',
  'table.c',
)
