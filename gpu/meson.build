gpu_sources = files(
  'dispatch/dispatcher.c',
  'dispatch/pool.c',
  'dispatch/queue.c',
  'dispatch/schedule.c',
  'dispatch/work.c',
  'interpreter/encodings.c',
  'interpreter/host_interpreter.c',
  'interpreter/regexes.c',
  'interpreter/search.c',
  'interpreter/transforms.c',
  'matcher/finder.c',
  'matcher/matcher.c',
)
gpu_deps = [proto, magic, openssl, pcre2, psl, zlib]
gpu_c_args = []
subdir('filter')
subdir('cuda')
subdir('cipher')

gpu = declare_dependency(
  link_with: static_library('gpu', gpu_sources, c_args: gpu_c_args, dependencies: gpu_deps),
  dependencies: gpu_deps,
)
