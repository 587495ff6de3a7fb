node_sources += files(
  'channel.c',
  'connections.c',
  'decryptor.c',
  'delivery.c',
  'held.c',
  'keylog.c',
  'keyring.c',
  'keys.c',
  'revelation.c',
  'schedule.c',
  'splice.c',
  'traffic_key.c',
)
