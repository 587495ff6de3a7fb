gpu_sources = files(
  'search.c',
)
gpu_deps = [proto, magic, openssl, pcre2, psl]
gpu = declare_dependency(
  link_with: static_library('gpu', gpu_sources, dependencies: gpu_deps),
  dependencies: gpu_deps,
)
