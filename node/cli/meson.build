node_sources += files(
  'check.c',
  'explain.c',
  'node.c',
  'options.c',
  'scan.c',
  'watch.c',
)
picket_main = files('main.c')
