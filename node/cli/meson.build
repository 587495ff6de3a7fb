node_sources += files(
  'check.c',
  'explain.c',
  'options.c',
  'scan.c',
  'watch.c',
)
picket_main = files('main.c')
