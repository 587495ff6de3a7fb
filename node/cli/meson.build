node_sources += files(
  'check.c',
  'options.c',
  'scan.c',
  'watch.c',
)
picket_main = files('main.c')
