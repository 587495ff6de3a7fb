node_sources += files(
  'braid.c',
  'journal.c',
  'places.c',
  'roots.c',
  'series.c',
  'spool.c',
)
