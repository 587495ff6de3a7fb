node_sources += files(
  'edition.c',
  'merge.c',
  'scan.c',
)
