net_sources = files(
  'gather.c',
  'http.c',
  'identity.c',
  'inputs.c',
  'link.c',
  'listener.c',
  'log.c',
  'loop.c',
  'process.c',
  'socket.c',
  'throttle.c',
  'transport.c',
)
net_deps = [proto, archive, event, jansson, openssl]
net = declare_dependency(
  link_with: static_library('net', net_sources, dependencies: net_deps),
  dependencies: net_deps,
)
