fuzz_sources = files(
  'capture.c',
  'cluster.c',
  'connections.c',
  'etcd.c',
  'input.c',
  'main.c',
  'members.c',
  'protocols.c',
  'shards.c',
  'site.c',
  'texts.c',
  'work.c',
)
# Any other build only compiles the targets, so that they keep up with the code.
if get_option('fuzz')
  executable('picket-fuzz', fuzz_sources, link_args: '-fsanitize=fuzzer', dependencies: support)
else
  static_library('fuzz', fuzz_sources, dependencies: support)
endif
