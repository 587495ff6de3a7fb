gpu_sources = files(
  'host_interpreter.c',
  'interpreter/encodings.c',
  'interpreter/regexes.c',
  'interpreter/transforms.c',
  'search.c',
)
gpu_deps = [proto, isal, magic, openssl, pcre2, psl]
gpu = declare_dependency(
  link_with: static_library('gpu', gpu_sources, dependencies: gpu_deps),
  dependencies: gpu_deps,
)
