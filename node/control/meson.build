node_sources += files(
  'daemon.c',
  'desk.c',
  'jobs.c',
  'library.c',
  'lookout.c',
  'members.c',
  'mesh.c',
  'monitor.c',
  'rules.c',
  'status.c',
  'watchlist.c',
)
