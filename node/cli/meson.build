node_sources += files(
  'check.c',
  'configure.c',
  'explain.c',
  'facts.c',
  'node.c',
  'options.c',
  'scan.c',
  'serve.c',
  'watch.c',
)
picket_main = files('main.c')
