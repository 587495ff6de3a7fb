node_sources += files(
  'community_id.c',
  'eve.c',
  'rule_members.c',
)
