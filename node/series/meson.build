node_sources += files(
  'time_merge.c',
  'journal.c',
  'places.c',
  'roots.c',
  'series.c',
  'spool.c',
)
