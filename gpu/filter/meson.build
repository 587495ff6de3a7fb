gpu_sources += files(
  'ac.c',
  'b2g.c',
  'build.c',
  'gates.c',
  'keys.c',
  'probes.c',
  'qgram.c',
  'rarity.c',
  'regex_literals.c',
  'sieve.c',
  'sweep.c',
  'tables.c',
  'vector.c',
)
if host_machine.cpu_family() == 'x86_64'
  gpu_sources += files('leads.c', 'overlaps.c', 'stretch.c')
endif
