node_sources += files(
  'deputy.c',
  'docket.c',
  'edition.c',
  'foreman.c',
  'merge.c',
  'scan.c',
  'staff.c',
  'understudy.c',
)
