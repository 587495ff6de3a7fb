fuzz_sources = files(
  'capture.c',
  'cluster.c',
  'connections.c',
  'etcd.c',
  'frames.c',
  'gateway.c',
  'input.c',
  'main.c',
  'members.c',
  'protocols.c',
  'requests.c',
  'rules.c',
  'shards.c',
  'site.c',
  'stores.c',
  'texts.c',
  'work.c',
)
# Any other build only compiles the targets, so that they keep up with the code.
if get_option('fuzz')
  executable('picket-fuzz', fuzz_sources, dependencies: support,
             link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=requests_new,--wrap=socket_connect'])
else
  static_library('fuzz', fuzz_sources, dependencies: support)
endif
