gpu_sources += files(
  'ac.c',
  'b2g.c',
  'build.c',
  'keys.c',
  'probes.c',
  'qgram.c',
  'rarity.c',
  'sieve.c',
  'tables.c',
  'vector.c',
)
