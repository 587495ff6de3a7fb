node_sources += files(
  'merge.c',
  'scan.c',
)
