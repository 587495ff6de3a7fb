support_sources = files(
  'dialogue.c',
  'etcd.c',
  'folder.c',
  'nodes.c',
  'rules.c',
  'scanning.c',
  'script.c',
  'seeds.c',
  'tls.c',
  'traffic.c',
  'wire.c',
)
support = declare_dependency(
  link_with: static_library('support', support_sources, dependencies: node),
  dependencies: [node, dependency('libbrotlienc')],
)
