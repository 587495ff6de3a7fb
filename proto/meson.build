proto_sources = files(
  'batch.c',
  'batch_builder.c',
  'buffers.c',
  'bundle.c',
  'duration.c',
  'brief.c',
  'eve_line.c',
  'fields.c',
  'frame.c',
  'messages.c',
  'report.c',
  'work.c',
)
proto_deps = [base_deps, openssl]
proto = declare_dependency(
  link_with: static_library('proto', proto_sources, include_directories: root, dependencies: proto_deps),
  include_directories: root,
  dependencies: proto_deps,
)
