node_sources += files(
  'check.c',
  'configure.c',
  'explain.c',
  'facts.c',
  'live.c',
  'node.c',
  'options.c',
  'profile.c',
  'scan.c',
  'serve.c',
  'watch.c',
)
picket_main = files('main.c')
