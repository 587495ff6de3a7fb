node_sources += files(
  'check.c',
  'configure.c',
  'decrypt.c',
  'explain.c',
  'facts.c',
  'live.c',
  'node.c',
  'options.c',
  'profile.c',
  'progress.c',
  'scan.c',
  'serve.c',
)
picket_main = files('main.c')
