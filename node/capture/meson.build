node_sources += files(
  'chunk.c',
  'feed.c',
  'filter.c',
  'format.c',
  'ledger.c',
  'pcap.c',
  'pcapng.c',
  'playlist.c',
  'reader.c',
  'source.c',
)
