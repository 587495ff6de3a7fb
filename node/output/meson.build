node_sources += files(
  'community_id.c',
  'eve.c',
  'ip_protos.c',
  'rule_members.c',
)
