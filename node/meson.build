# Each stage adds its files to node_sources.
node_sources = []
foreach stage : ['base', 'decode', 'capture', 'parse', 'app', 'session', 'flow', 'decrypt', 'rules', 'output', 'detect',
                 'shard', 'scan', 'series', 'config', 'service', 'explain', 'peers', 'live', 'command', 'web', 'etcd',
                 'cluster', 'control', 'daemon', 'cli']
  subdir(stage)
endforeach

node_deps = [proto, net, gpu, archive, brotli, codecs, isal, jansson, nghttp2, openssl, pcap, yaml, zlib]
node = declare_dependency(
  link_with: static_library('node', node_sources, dependencies: node_deps),
  dependencies: node_deps,
)
