node_sources += files(
  'account.c',
  'attempt.c',
  'explain.c',
  'notation.c',
  'trials.c',
)
