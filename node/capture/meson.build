node_sources += files(
  'chunk.c',
  'feed.c',
  'filter.c',
  'format.c',
  'pcap.c',
  'pcapng.c',
  'playlist.c',
  'reader.c',
  'sequencer.c',
  'source.c',
)
