node_sources += files(
  'remote_worker.c',
  'assignment.c',
  'edition.c',
  'shard_router.c',
  'merge.c',
  'own_links.c',
  'scan.c',
  'owners.c',
  'replay_worker.c',
)
