node_sources += files(
  'config.c',
  'document.c',
  'loading.c',
  'setting.c',
  'summary.c',
  'table.c',
)
