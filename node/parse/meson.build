node_sources += files(
  'blocks.c',
  'digest.c',
  'pieces.c',
  'records.c',
  'transfer.c',
)
