node_sources += files(
  'braid.c',
  'journal.c',
  'roots.c',
  'series.c',
  'spool.c',
)
