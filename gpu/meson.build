gpu_sources = files(
  'dispatch/dispatcher.c',
  'dispatch/pool.c',
  'dispatch/queue.c',
  'dispatch/schedule.c',
  'dispatch/work.c',
  'finder.c',
  'host_interpreter.c',
  'interpreter/encodings.c',
  'interpreter/regexes.c',
  'interpreter/transforms.c',
  'matcher.c',
  'search.c',
)
gpu_deps = [proto, isal, magic, openssl, pcre2, psl]
gpu_c_args = []
subdir('filter')
subdir('cuda')
subdir('cipher')

gpu = declare_dependency(
  link_with: static_library('gpu', gpu_sources, c_args: gpu_c_args, dependencies: gpu_deps),
  dependencies: gpu_deps,
)
