node_sources += files(
  'deputy.c',
  'docket.c',
  'edition.c',
  'foreman.c',
  'merge.c',
  'own_links.c',
  'scan.c',
  'staff.c',
  'understudy.c',
)
